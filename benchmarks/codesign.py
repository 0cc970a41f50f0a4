"""Co-design beside a layout and a controller that were evolved apart, at the same price, in pybullet."""

import itertools
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from figures import figure

from roadbed.envs.crossing.pairs import pair
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.problems.crossing_validation import unseen_cases
from roadbed.evolution.problems.designs import open_design
from roadbed.evolution.problems.studies import load_study

SEEDS = 3  # of each separate study; the best of all their combinations is the rival
CHOOSING_SEED, TEST_SEED = 1001, 1002  # of the cases on which pairs are picked, and on which they are then measured
STUDY = load_study("co-design")


def evolved(name, **changes):
    study = load_study(name, **changes)
    problem = study.problem()
    return study.design(Ladder(problem, study.seed).run(study.search(problem, np.random.default_rng([study.seed, 1]))))


def driven(design, tier, seed, count):
    scorer = STUDY.scorer(design, tier)
    runs = scorer([None], unseen_cases(scorer.trial.model, seed, count))
    return {name: values[0] for name, values in runs.items()}


def rated(design):
    """Failures and delay, on the cases that serve for choosing."""
    runs = driven(design, "kinematic", CHOOSING_SEED, 10_000)
    return np.mean(runs["collided"] | runs["stalled"]), runs["delay_s"].mean()


def tested(name, design):
    runs = driven(design, "embodied", TEST_SEED, 2000)
    parts = ", ".join(f"{n} {part}" for part, n in Counter(sensor.part for sensor in design.layout.sensors).items())
    figure(f"{name}: price ({parts})", design.layout.price)
    figure(f"{name}: crashes in 2,000", runs["collided"].sum())
    figure(f"{name}: of those, seen in time", np.sum(runs["seen"] == 0))
    figure(f"{name}: stalls", runs["stalled"].sum())
    figure(f"{name}: mean delay", runs["delay_s"].mean(), "s")
    figure(f"{name}: AASD", runs["aasd"].mean())
    return runs


def co_designed():
    """The winner and the front of `roadbed evolve co-design`."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [sys.executable, "-m", "roadbed.cli", "evolve", "co-design", "--out", folder]
        subprocess.run(command, check=True, capture_output=True)
        figure("co-design: the whole command", time.perf_counter() - start, "s", at_most=300)
        return open_design(folder)[0], [open_design(path)[0] for path in sorted(Path(folder).glob("front/*.json"))]


def main():
    winner, front = co_designed()
    price = winner.layout.price
    budget = {"max_price": price, "price_weight": 0}
    layouts = [evolved("car-intersection", seed=seed, requirements=budget) for seed in range(SEEDS)]
    controllers = [evolved("crossing", seed=seed) for seed in range(SEEDS)]
    rival = min(itertools.starmap(pair, itertools.product(layouts, controllers)), key=rated)
    delay = rated(rival)[1]
    matched = [each for each in front if each.layout.price <= price + 1e-9 and rated(each)[1] <= delay]

    apart = tested("Evolved apart", rival)
    tested("Co-design's winner", winner)
    joint = tested("Co-designed, no more delay", min(matched or [winner], key=rated))
    figure("Crashes, co-designed over evolved apart", joint["collided"].sum() / apart["collided"].sum(), at_most=0.5)
    figure("Delay, co-designed over evolved apart", joint["delay_s"].mean() / apart["delay_s"].mean(), at_most=1)

    # What is owed to the controller alone: it is evolved in the loop, on the rival's sensors. A study places at least
    # one sensor itself, so it gets a parking sensor for nothing.
    mounts = {"fixed": [sensor.model_dump() for sensor in rival.layout.sensors], "count": (1, 1)}
    only = {"parts": ["ultrasonic"], "front": {"cares": []}, "budget": STUDY.budget // 2}
    tested("Layout first, then a controller for it", evolved("co-design", mounts=mounts, **only))


if __name__ == "__main__":
    main()
