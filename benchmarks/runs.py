"""Runs that survive and scale: kills at random moments, a lost Dask worker, and two workers on embodied work.

python benchmarks/runs.py [--kills 50] [--only kills|dask|workers]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
from figures import figure

from roadbed.evolution import evolve, resume
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.workers import open_workers


def short_study():
    """A few seconds of search that uses every tier, audits and a final test."""
    shorter = {"lifespan_ga": {"final_spans": 4}, "spans": {"recorded": 8, "validation": 4}}
    return load_study("car-highway", algorithm="lifespan-ga", budget=1500, **shorter)


def same(one, other):
    return all(one.result[key] == other.result[key] for key in ("genes", "validation", "history", "ladder"))


def kills(count, root):
    """Kill a run at a moment drawn evenly from the time between the making of its folder and its end."""
    (root / "study.toml").write_text(short_study().toml())
    script = "import sys; from roadbed.evolution import evolve; evolve(sys.argv[1], out=sys.argv[2])"

    def started(folder):
        process = subprocess.Popen([sys.executable, "-c", script, root / "study.toml", folder])
        while process.poll() is None and not (folder / "study.toml").exists():
            time.sleep(0.001)
        return process

    evolve(root / "study.toml")  # compiles
    process, start = started(root / "whole"), time.perf_counter()
    process.wait()
    length, whole = time.perf_counter() - start, resume(root / "whole")
    rng, identical, killed, tries = np.random.default_rng(0), 0, 0, 0
    while killed < count:
        folder, tries = root / f"killed-{tries}", tries + 1
        process = started(folder)
        time.sleep(rng.uniform(0, length))
        process.kill()
        process.wait()
        if (folder / "result.json").exists() and not json.loads((folder / "result.json").read_text())["interrupted"]:
            continue  # it had finished
        killed += 1
        identical += same(resume(folder), whole) and (
            (folder / "design.json").read_bytes() == (root / "whole" / "design.json").read_bytes()
        )
    figure(f"Of {count} runs killed outright, those that resume to the identical design", identical, at_least=count)


def lost_worker(root):
    file = root / "scheduler.json"

    def start(*arguments):
        place = [
            "--scheduler-file",
            file,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *place], stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0"), *(start("worker", "--nthreads", "1", "--no-nanny") for _ in "ab")]
    killer = threading.Timer(0.05, processes[1].kill)

    def watch(generation):
        if generation.progress > 0.3 and killer.ident is None:
            killer.start()

    study = short_study().but(tiers=["embodied"])
    try:
        alone = evolve(study)
        run = evolve(study, scheduler=str(file), watch=watch)
        assert processes[1].poll() is not None
    finally:
        for process in reversed(processes):
            process.terminate()
            process.wait()
    figure("A run that loses one of two Dask workers is identical to a local one", same(run, alone), at_least=1)


def two_workers():
    """Embodied batches as the studies make them, once the workers have started. One span cannot be shared out."""
    batches = [
        ("car-highway", "a final test: 16 layouts on 40 spans", 16, 40, 1, 1.6),
        ("car-highway", "generations of 50 layouts on one span", 50, 1, 4, None),
        ("crossing", "generations of 24 controllers on 8 cases", 24, 8, 25, 1.6),
    ]
    for name, what, count, cases, repeats, target in batches:
        problem, rng = load_study(name, tiers=["embodied"]).problem(), np.random.default_rng(0)
        candidates, cases = [problem.genome.random(rng) for _ in range(count)], problem.draw_cases(rng, cases)
        seconds, fitness = [], []
        for workers in (1, 2):
            with open_workers(workers) as pool:
                evaluate = partial(Evaluator(pool).evaluate, problem.tiers[-1], candidates)
                evaluate(cases[:4])
                start = time.perf_counter()
                fitness.append([evaluate(cases)["fitness"] for _ in range(repeats)])
                seconds.append(time.perf_counter() - start)
        np.testing.assert_array_equal(*fitness)
        figure(f"Two workers against one, {what}", seconds[0] / seconds[1], "×", at_least=target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--only", choices=["kills", "dask", "workers"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.only in (None, "kills"):
            kills(options.kills, Path(folder))
        if options.only in (None, "dask"):
            lost_worker(Path(folder))
        if options.only in (None, "workers"):
            two_workers()
