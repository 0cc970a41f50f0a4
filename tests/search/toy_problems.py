"""Small problems with known answers, for the tests of the search core."""

import os
import signal
import time

import numpy as np

from roadbed.evolution import Genome, Problem, Tier, custom_study

BOX = Genome.of([-5] * 4, 5)


def bowl(genes):
    return float(np.sum((genes - 1) ** 2))


def rough_bowl(genes):
    return float(np.sum((genes - 1.1) ** 2))


def noisy_bowl(genes, seed):
    """Its noise differs between candidates on one seed, so common seeds do not cancel it."""
    return bowl(genes) + 0.3 * np.random.default_rng([seed, int(abs(genes[0]) * 1e9)]).standard_normal()


def slow_bowl(genes, seed):
    time.sleep(0.004)
    return noisy_bowl(genes, seed)


def treacherous(genes):
    """Genes 0 to 4 fail, each in its own way."""
    if genes[0] == 0:
        raise ZeroDivisionError("no luck")
    if genes[0] == 1:
        time.sleep(600)
    if genes[0] == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return {3: np.nan, 4: -np.inf}.get(genes[0], genes[0])


def bowl_study(top=noisy_bowl, **settings):
    return custom_study(BOX, [rough_bowl, top], **{"costs": [0.02, 1], "cases": 2, "budget": 500} | settings)


def table_tier(name, table, calls=None, **terms):
    """A tier in which candidate [i] scores table[i, case % cases]. Its batches are appended to `calls`."""
    table = np.array(table, float).reshape(len(table), -1)

    def measure(candidates, cases):
        rows = [int(genes[0]) for genes in candidates]
        if calls is not None:
            calls.append((rows, list(cases)))
        return {"fitness": table[np.ix_(rows, cases % table.shape[1])]}

    return Tier(name, measure, **{"cost": 1e-6} | terms)


def table_problem(*tiers, maximise=False):
    return Problem(Genome.of(0, 1000, integer=True), tiers, maximise)


def numbered(*numbers):
    return np.array(numbers, float)[:, None]


def outcome(run):
    """All of a result that does not rest on the clock."""
    counts = {name: (spent["evaluations"], spent["failures"]) for name, spent in run.result["tiers"].items()}
    return counts, {key: run.result[key] for key in ("genes", "validation", "history", "ladder", "interrupted")}
