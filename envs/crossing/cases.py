"""Cases: rows of d_a (m), s_a (km/h), d_m, s_m, the headway within a stream (s), and the seed of the noise."""

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array, kernel
from roadbed.envs.crossing.outcomes import OUTCOMES, free_meeting
from roadbed.envs.draws import uniform
from roadbed.envs.inputs import InputError

COLUMNS = ("d_a", "s_a", "d_m", "s_m", "headway_s", "seed")
HEADWAY, SEED = 4, 5
ANY_OUTCOME = -1
MOST_DRAWS = 100_000  # for one case


def draw_cases(model: Array, seeds: Array, *, balanced: bool = True) -> Array:
    """One case for each seed. If balanced, their free runs end in each of the three outcomes in turn."""
    seeds = np.asarray(seeds, np.int64)
    cases = np.empty((len(seeds), len(COLUMNS)))
    turns = (np.arange(len(seeds)) + seeds[:1] % 3) % 3
    missing = _draw(model, seeds, turns if balanced else np.full(len(seeds), ANY_OUTCOME), cases)
    if missing != ANY_OUTCOME:
        raise InputError(f"crossing: distance_m and speed_kmh allow no case whose free run is {OUTCOMES[missing]}")
    return cases


def as_cases(rows: ArrayLike) -> Array:
    """Checked cases, (n, 6), from rows of d_a, s_a, d_m and s_m. The headway and the seed may be left out."""
    try:
        given = np.atleast_2d(np.asarray(rows, float))
    except (TypeError, ValueError):
        raise InputError(f"cases: expected rows of numbers: {', '.join(COLUMNS)}") from None
    if given.ndim != 2 or not 4 <= given.shape[1] <= len(COLUMNS):
        raise InputError(f"cases: expected rows of 4 to 6 numbers ({', '.join(COLUMNS)}), not shape {given.shape}")
    cases = np.tile([0.0, 0.0, 0.0, 0.0, 4.0, 0.0], (len(given), 1))
    cases[:, : given.shape[1]] = given
    if not np.isfinite(cases).all() or (cases[:, [1, 3, HEADWAY, SEED]] < 0).any():
        raise InputError("cases: all numbers must be finite, and only distances may be negative")
    return cases


def free_runs(model: Array, cases: Array) -> tuple[Array, Array]:
    """If the controlled vehicle keeps its speed: each case's outcome, as an index into OUTCOMES, and its margin (s)."""
    outcomes, margins = np.empty(len(cases), np.int64), np.empty(len(cases))
    _run_freely(model, cases, outcomes, margins)
    return outcomes, margins


@kernel
def _draw(models: Array, seeds: Array, wanted: Array, cases: Array) -> int:
    """Fill `cases` by rejection. Returns an outcome that could not be found, if there is one."""
    model = models[0]
    for i in range(len(seeds)):
        case, found = cases[i], False
        case[SEED] = seeds[i]
        for attempt in range(MOST_DRAWS):
            for column in range(SEED):
                share = uniform(seeds[i], attempt * SEED + column)
                case[column] = model.lowest[column] + share * (model.highest[column] - model.lowest[column])
            found = wanted[i] == ANY_OUTCOME or wanted[i] == free_meeting(model, case)[0]
            if found:
                break
        if not found:
            return wanted[i]
    return ANY_OUTCOME


@kernel
def _run_freely(models: Array, cases: Array, outcomes: Array, margins: Array) -> None:
    for i in range(len(cases)):
        outcomes[i], margins[i] = free_meeting(models[0], cases[i])
