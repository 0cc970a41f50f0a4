"""Whole commands, as a user runs them: wall time and peak memory."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from figures import figure

I80 = Path(__file__).resolve().parents[2] / "shared/data/ngsim/i80-first-minute.csv"
ROADBED = Path(sys.executable).with_name("roadbed")


def timed(words, seconds=None, gigabytes=None, label=""):
    """Run a command, print its figures, and return what it printed."""
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        process = subprocess.Popen([ROADBED, *words.split()], stdout=out, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit(f"roadbed {words} failed")
        figure(f"roadbed {words.replace(str(I80), I80.name)}{label}", time.perf_counter() - start, "s", at_most=seconds)
        if gigabytes:
            figure("  peak memory", usage.ru_maxrss / 1e6, "GB", at_most=gigabytes)
        out.seek(0)
        return out.read()


def evolved(words, seconds=None, gigabytes=None, label=""):
    result = json.loads(timed(f"{words} --json", seconds, gigabytes, label))
    top, replay = result["validation"]["embodied"], result["validation"]["replay"]
    low, high = top["coverage_ci95"]
    figure(f"  embodied coverage ({low:.1%} to {high:.1%}), {top['sensors']} sensors", 100 * top["coverage"], "%")
    ring = replay["even_ring"]["coverage"]
    figure(
        f"  its lead in replay over an even ring at {ring:.1%}",
        100 * (replay["coverage"] - ring),
        "points",
        at_least=0 if "--traffic" in words else None,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--papers", action="store_true", help="also time `reproduce sensors`, which takes minutes")
    papers = parser.parse_args().papers
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder) / "compiled")
        timed("--help", 0.5)
        evolved("evolve --seed 1", 120, 1, " (compiling)")
        evolved("evolve --out run", 60, 1)
        evolved("evolve car-intersection")
        if I80.exists():
            evolved(f"evolve --traffic {I80}")
            timed(f"traffic {I80}")
        for words in ("validate run", "watch run --out run.gif", "export run --to urdf", "init car-highway"):
            timed(words)
        if papers:
            timed("reproduce sensors", 900)
