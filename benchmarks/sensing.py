"""Detection: the two casters' agreement, the `coverage` tier's rate, and what a shared rollout saves."""

import time

import numpy as np
from figures import figure, rate

from roadbed.evolution.problems.studies import load_study

rng = np.random.default_rng(7)


def agreement(name):
    study = load_study(name, spans={"validation": 10})
    tests, rig = study.held_out, study.coding.rig(study.coding.genome.random_rows(rng, 60))
    pairs = [[tests.watch(rig, tier, int(seed)).seen for tier in ("embodied", "replay")] for seed in tests.source.cases]
    bullet, compiled = (np.hstack(each) for each in zip(*pairs, strict=True))
    share = 100 * (bullet & compiled).sum() / (bullet | compiled).sum()
    figure(f"{name}: detections by either caster that both make", share, "%", at_least=99.5)


def coverage_rate(name, batch):
    study = load_study(name, spans={"recorded": 20})
    measure, case = study.problem().tiers[0].measure, np.zeros(1, int)
    # Uniformly random layouts, of which none comes twice.
    layouts = study.coding.genome.random_rows(rng, 500_000 * 20).reshape(-1, batch, 20, 5)
    load_study("paper-ring").problem().tiers[0].measure(layouts[0, :2], case)  # compiles
    start = time.perf_counter()
    for population in layouts:
        measure(population, case)
    speed = 500_000 / (time.perf_counter() - start)
    figure(f"{name}: new 20-sensor layouts, from cold, in batches of {batch:,}", speed, "/s", at_least=500_000)
    if name == "paper-ring":
        figure("  the same, warm, in batches of 50", rate(lambda: len(measure(layouts[0, :50], case)["fitness"])), "/s")


def shared_rollout():
    study = load_study("car-highway", tiers=["embodied"], mounts={"spacing_m": 0})
    measure, case = study.problem().tiers[0].measure, np.array([11])
    distinct = study.coding.genome.random_rows(rng, 80)  # a fifth of 50 layouts × 8 sensors
    layouts = distinct[rng.permutation(400) % 80].reshape(50, 8, 5)
    together, start = measure(layouts, case)["fitness"], time.perf_counter()
    alone = np.vstack([measure(layout[None], case)["fitness"] for layout in layouts])
    seconds_alone = time.perf_counter() - start
    saving = seconds_alone * rate(lambda: len(measure(layouts, case)) and 1)
    figure("embodied: 50 car layouts on one rollout, against a rollout each", saving, "×", at_least=10)
    figure("  layouts that score otherwise than alone", int((together != alone).sum()), at_most=0)


if __name__ == "__main__":
    for name in ("car-highway", "car-intersection", "paper-ring"):
        agreement(name)
    for name in ("paper-ring", "paper-traffic"):
        coverage_rate(name, 10_000)
    shared_rollout()
