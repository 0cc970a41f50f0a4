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
from pathlib import Path

import numpy as np
from figures import figure

from roadbed.evolution import evolve, resume
from roadbed.evolution.problems.studies import load_study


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
    """Whole runs, the start of the workers included."""
    studies = {
        "car-highway": short_study().but(tiers=["embodied"]),
        "crossing": load_study("crossing").but(tiers=["embodied"], budget=3000),
    }
    for name, study in studies.items():
        evolve(study.but(budget=200))  # compiles
        runs, seconds = [], []
        for workers in (1, 2):
            start = time.perf_counter()
            runs.append(evolve(study, workers=workers))
            seconds.append(time.perf_counter() - start)
        assert same(*runs)
        figure(
            f"{name}, embodied: two workers against one ({seconds[0]:.0f} s)",
            seconds[0] / seconds[1],
            "×",
            at_least=1.6,
        )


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
