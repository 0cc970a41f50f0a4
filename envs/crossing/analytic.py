"""The analytic tier: every pair of a rule base and a case, run to its end in one kernel."""

import numpy as np

from roadbed.envs.compiled import Array, cores, kernel, spread
from roadbed.envs.crossing.fuzzy import reference_speed
from roadbed.envs.crossing.outcomes import RESULT
from roadbed.envs.crossing.runs import RUN, begin, glide, judge, observe

# Each step of a run waits for the one before. Taking several runs in turn lets the processor overlap them.
LANES = 4
PAIRS_FOR_A_THREAD = 1000


def simulate(model: Array, bases: Array, cases: Array) -> Array:
    """RESULT records, (rule bases, cases)."""
    results = np.empty(len(bases) * len(cases), RESULT)
    shares = max(1, min(cores(), len(results) // PAIRS_FOR_A_THREAD))
    runs = np.empty((shares, 2 * LANES), RUN)  # half are padding, which keeps threads off each other's cache lines
    spread(_simulate, shares, model, bases, cases, runs, results)
    return results.reshape(len(bases), len(cases))


@kernel
def _simulate(start: int, stop: int, models: Array, bases: Array, cases: Array, runs: Array, results: Array) -> None:
    model, lanes = models[0], runs[start]
    waiting, last = len(results) * start // len(runs), len(results) * stop // len(runs)
    unfinished = last - waiting
    for lane in range(LANES):
        lanes[lane].pair, lanes[lane].done = -1, True
    while unfinished:
        for lane in range(LANES):
            run = lanes[lane]
            if not run.done:
                glide(run, model, reference_speed(bases[run.base], observe(run, model)))
                continue
            if run.pair >= 0:
                judge(results[run.pair], run, model, cases[run.pair % len(cases)], False, False)
                run.pair = -1
                unfinished -= 1
            if waiting < last:
                begin(run, model, cases[waiting % len(cases)])
                run.pair, run.base = waiting, waiting // len(cases)
                waiting += 1
