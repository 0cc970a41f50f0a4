"""How a run ends, and its partial fitness (the paper's Table 1)."""

import math

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, record_type
from roadbed.envs.crossing.setting import KMH, TOP_SPEED

CLEAR, LATERAL, FRONTAL = range(3)  # no collision; a collision after A entered first; after M did
OUTCOMES = ("clear", "lateral", "frontal")
CREEP = 1e-9  # km/h: stands in for rest, so that times are huge but ordered
WIDEST_MARGIN = 10.0  # s

RESULT = record_type(
    fitness=np.float64,
    aasd=np.float64,
    margin_s=np.float64,  # from one vehicle leaving the area to the other entering; negative if both were in it
    swing_kmh=np.float64,  # all speeding up and slowing down, added; in AASD the two cancel
    row=np.int8,  # of Table 1, from 1
    collided=np.bool_,
    stalled=np.bool_,
)


def metrics_of(results: Array) -> dict[str, Array]:
    """RESULT records as an array for each field."""
    return {name: results[name] for name in RESULT.names or ()}


@inline
def pace(speed: float) -> float:
    """Seconds for one metre."""
    return KMH / max(speed, CREEP)


@inline
def meeting(model: Record, entry: float, exit: float, d_m: float, s_m: float, headway: float) -> tuple[int, float]:
    """The outcome and the least margin, if A is in the area from `entry` to `exit`. Times count from the start."""
    outcome, least, pace_m = CLEAR, WIDEST_MARGIN, pace(s_m)
    for follower in range(model.stream):
        exit_m = d_m * pace_m + follower * headway
        entry_m = (d_m - model.area_m) * pace_m + follower * headway
        if min(exit, exit_m) > 0.0:
            margin = max(entry, entry_m) - min(exit, exit_m)
            if outcome == CLEAR and margin < 0.0:
                outcome = LATERAL if entry < entry_m else FRONTAL
            least = min(least, max(margin, -WIDEST_MARGIN))
    return outcome, least


@inline
def free_meeting(model: Record, case: Array) -> tuple[int, float]:
    """The outcome and the least margin if A keeps its speed."""
    d_a, s_a, d_m, s_m, headway = case[0], case[1], case[2], case[3], case[4]
    exit = min(d_a * pace(s_a), model.steps * model.step)
    return meeting(model, (d_a - model.area_a) * pace(s_a), exit, d_m, s_m, headway)


@inline
def score(result: Record, free: int, collided: bool, speed_change: float) -> None:
    """Table 1, from the free outcome and the controlled run's mean speed less the free one's."""
    if collided:
        row, penalty = (7, 3.0) if free == CLEAR else (6, 2.0)
    elif free == CLEAR:
        row, penalty = 1, 0.0
    elif free == LATERAL:
        row, penalty = (2, 0.0) if speed_change > 0.0 else (4, 1.0)
    else:
        row, penalty = (3, 0.0) if speed_change < 0.0 else (5, 1.0)
    result.row, result.collided = row, collided
    result.aasd = math.fabs(speed_change) / TOP_SPEED
    result.fitness = penalty + result.aasd
