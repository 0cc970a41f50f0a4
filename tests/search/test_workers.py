import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from search.toy_problems import BOX, bowl_study, numbered, outcome, slow_bowl, table_problem, treacherous

from roadbed.evolution import InputError, Ladder, Tier, custom_study, evolve, function_tier
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.pieces import EvaluationError, cut
from roadbed.evolution.workers import open_workers


@given(st.integers(1, 300), st.integers(1, 300), st.floats(1e-7, 10), st.sampled_from([0, 1e-4, 1]))
def test_pieces_cover_a_batch_once_and_add_little(candidates, cases, cost, case_cost):
    tier = Tier("any", None, cost, case_cost)
    rows, columns = cut(tier, candidates, cases)
    for shares, count in ((rows, candidates), (columns, cases)):
        assert [item for share in shares for item in range(count)[share]] == list(range(count))
    price = sum(tier.price(row.stop - row.start, cases) for row in rows)
    assert price <= 1.25 * tier.price(candidates, cases)


def test_two_workers_give_the_same_run():
    assert outcome(evolve(bowl_study(), workers=2)) == outcome(evolve(bowl_study()))


def test_costly_batches_go_to_workers_that_keep_their_state():
    calls = []

    def measure(candidates, cases):
        calls.append(1)
        time.sleep(0.05)
        shape = len(candidates), len(cases)
        return {"fitness": np.full(shape, os.getpid()), "calls": np.full(shape, len(calls))}

    with open_workers(2) as workers:
        evaluator = Evaluator(workers)
        for _ in range(2):
            metrics = evaluator.evaluate(Tier("shared", measure, 1e-4, case_cost=1), numbered(1, 2), np.arange(4))
        assert len(set(metrics["fitness"].ravel()) - {os.getpid()}) == 2
        assert (metrics["calls"][0] == metrics["calls"][1]).all()
        assert metrics["calls"].max() >= 4
        assert evaluator.evaluate(Tier("cheap", measure, 1e-6), numbered(1), np.arange(1))["fitness"] == os.getpid()
        lock = threading.Lock()
        with pytest.raises(InputError, match="cannot be sent"):
            evaluator.evaluate(function_tier(lambda genes: lock.locked()), numbered(1), np.arange(1))
        with pytest.raises(InputError, match="must return a number"):
            evaluator.screen(function_tier(lambda genes: None), numbered(1), np.arange(1))
        with pytest.raises(EvaluationError, match="no luck"):
            evaluator.evaluate(function_tier(treacherous), numbered(0), np.arange(1))


def check_failures(workers):
    ladder = Ladder(table_problem(function_tier(treacherous, cost=0.015)), evaluator=Evaluator(workers))
    ranking = ladder.rank(numbered(0, 9, 3, 1, 8, 4, 2, 7))
    assert ranking.order[:3].tolist() == [7, 4, 1]
    assert {failure.genes[0]: failure.cause for failure in ladder.evaluator.failures} == {
        0: "raised ZeroDivisionError('no luck')",
        1: "ran past the time limit of 0.5 s",
        2: "killed its worker",
        3: "returned NaN or infinity",
        4: "returned NaN or infinity",
    }


def test_every_kind_of_failure_is_reported_and_spares_the_rest():
    with open_workers(2, time_limit_s=0.5) as workers:
        check_failures(workers)


def test_workers_end_with_a_parent_that_is_killed():
    psutil = pytest.importorskip("psutil")
    script = (
        "import os, time; from roadbed.evolution import *\n"
        "hang = lambda genes: print(os.getpid(), flush=True) or time.sleep(600)\n"
        "evolve(custom_study(Genome.of(0, 1), [hang], time_limit_s=500))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        parent.stdout.read()  # ends once the worker has closed the pipe too
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE or worker.wait(5) is None


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback: the scheduler's file, and the workers' processes."""
    distributed = pytest.importorskip("distributed")
    file = str(tmp_path / "scheduler.json")
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}

    def start(*arguments):
        options = [
            "--scheduler-file",
            file,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        command = [sys.executable, "-m", "dask", *arguments, *options]
        return subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", nanny) for nanny in ("--no-nanny", "--nanny")]
    try:
        with distributed.Client(scheduler_file=file, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield file, address, processes[1:]
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait(30)


def test_a_dask_cluster_gives_the_same_run_though_a_worker_is_lost(cluster):
    file, address, workers = cluster
    study, killer = bowl_study(slow_bowl, budget=250), threading.Timer(0.05, workers[0].kill)

    def lose_a_worker(generation):
        if generation.progress > 0.3 and killer.ident is None:
            killer.start()

    run = evolve(study, scheduler=address, watch=lose_a_worker)
    assert workers[0].poll() is not None
    assert outcome(run) == outcome(evolve(study))
    with open_workers(scheduler=file, time_limit_s=0.5) as remaining:
        check_failures(remaining)


def test_bad_choices_of_workers(tmp_path):
    pytest.importorskip("distributed")
    study = custom_study(BOX, [sum])
    with pytest.raises(InputError, match="not both"):
        evolve(study, workers=2, scheduler="somewhere")
    with pytest.raises(InputError, match="No such file"):
        evolve(study, scheduler=str(tmp_path / "absent.json"))
    with pytest.raises(InputError, match="scheduler nonsense://"):
        evolve(study, scheduler="nonsense://127.0.0.1")
