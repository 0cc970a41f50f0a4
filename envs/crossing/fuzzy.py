"""Zero-order Takagi-Sugeno-Kang inference over three terms an input, and the inputs of each kind of controller."""

from typing import TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from roadbed.envs.compiled import Array, Record, inline, kernel, record_type
from roadbed.envs.crossing.outcomes import pace
from roadbed.envs.crossing.setting import KMH, TOP_SPEED

OBSERVATION = ("d_a", "s_a", "d_m", "s_m", "cruise", "area_a", "area_m")  # m and km/h; A wants to keep `cruise`
Observation: TypeAlias = tuple[float, float, float, float, float, float, float]

SEPARATION = 1e-4  # an outer membership point keeps this far from the middle one, where the middle term alone holds
HORIZON = 10.0  # s: the gap controller's inputs are clipped to ± this
PLANNED_LAG, PLANNED_ACCELERATION, PLANNED_SPEED = 0.2, 2.5, 48.0  # s, m/s², km/h: what the input `reserve` counts on

RULE_BASE = record_type(
    points=(np.float64, (4, 3)),
    slopes=(np.float64, (4, 2)),  # 1 / the distance from each point to the next
    cells=(np.float64, (16, 16)),  # km/h: by which half of each input holds, the consequents of the rules that fire
    over_gaps=np.bool_,  # the inputs are `gap_inputs`, and the output is a change from the cruising speed
    wary=np.bool_,  # the inputs are `gap_inputs` and `blind_distance`
)
_CELL_RULES = sliding_window_view(np.arange(81).reshape(3, 3, 3, 3), (2, 2, 2, 2)).reshape(16, 16)


def ordered_points(points: Array) -> Array:
    """Membership points, (…, 3), sorted and strictly rising."""
    points = np.sort(points, axis=-1)
    np.minimum(points[..., 0], points[..., 1] - SEPARATION, out=points[..., 0])
    np.maximum(points[..., 2], points[..., 1] + SEPARATION, out=points[..., 2])
    return points


def rule_bases(points: Array, consequents: Array, over_gaps: bool) -> Array:
    """Records for kernels, from points (n, inputs, 3) and consequents (n, 3 ** inputs).

    Inputs short of four are padded with ones that no consequent depends on.
    """
    bases = np.zeros(len(points), RULE_BASE)
    bases["points"] = (0.0, 1.0, 2.0)
    bases["points"][:, : points.shape[1]] = ordered_points(points)
    bases["slopes"] = 1 / np.diff(bases["points"])
    bases["cells"] = consequents[:, _CELL_RULES // (81 // consequents.shape[1])]
    bases["over_gaps"] = over_gaps
    return bases


@inline
def clip(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@inline
def _both(first: float, second: float) -> float:
    """Fuzzy AND. Unlike `min` it need not look for NaN, and so is one instruction."""
    return first if first < second else second


@inline
def _fuzzify(base: Record, number: int, value: float) -> tuple[np.uint64, float, float]:
    """At most two neighbouring terms hold: the lower one's index, its degree and the upper one's."""
    term = np.uint64(value > base.points[number, 1])
    upper = clip((value - base.points[number, term]) * base.slopes[number, term], 0.0, 1.0)
    return term, 1.0 - upper, upper


@inline
def infer(base: Record, inputs: tuple[float, float, float, float]) -> float:
    """The weighted mean of the 16 rules that can fire."""
    a, a0, a1 = _fuzzify(base, 0, inputs[0])
    b, b0, b1 = _fuzzify(base, 1, inputs[1])
    c, c0, c1 = _fuzzify(base, 2, inputs[2])
    d, d0, d1 = _fuzzify(base, 3, inputs[3])
    cell = np.uint64(8) * a + np.uint64(4) * b + np.uint64(2) * c + d
    first = (_both(a0, b0), _both(a0, b1), _both(a1, b0), _both(a1, b1))
    second = (_both(c0, d0), _both(c0, d1), _both(c1, d0), _both(c1, d1))
    total = weights = 0.0
    for i in range(4):
        w0, w1 = _both(first[i], second[0]), _both(first[i], second[1])
        w2, w3 = _both(first[i], second[2]), _both(first[i], second[3])
        rules = base.cells[cell, 4 * i :]
        total += (w0 * rules[0] + w1 * rules[1]) + (w2 * rules[2] + w3 * rules[3])  # in pairs, which can overlap
        weights += (w0 + w1) + (w2 + w3)
    return total / weights


@inline
def spare_times(seen: Observation) -> tuple[float, float]:
    """Seconds to spare at the present speeds if A crosses first, and if it crosses second."""
    d_a, s_a, d_m, s_m, _, area_a, area_m = seen
    pace_a, pace_m = pace(s_a), pace(s_m)
    return (d_m - area_m) * pace_m - d_a * pace_a, (d_a - area_a) * pace_a - d_m * pace_m


@inline
def gap_inputs(seen: Observation) -> tuple[float, float, float, float]:
    """The margin, the gap and the reserve, in seconds; see GapController."""
    d_a, s_a, d_m, s_m, _, _, area_m = seen
    if d_m <= 0.0:
        return HORIZON, -HORIZON, -HORIZON, 0.0
    first, second = spare_times(seen)
    speed = s_a / KMH
    peak = min(PLANNED_SPEED / KMH, np.sqrt(speed * speed + 2 * PLANNED_ACCELERATION * max(d_a, 0.0)))
    # The plan is gentler than the vehicle, so the reserve grows once it goes, and it does not change its mind late.
    gain = max(peak - speed, 0.0)
    earliest_exit = (d_a + gain * (PLANNED_LAG + gain * (0.5 / PLANNED_ACCELERATION))) / max(peak, 1e-9)
    reserve = (d_m - area_m) * pace(s_m) - earliest_exit
    margin, gap = max(first, second), (first - second) / 2
    return clip(margin, -HORIZON, HORIZON), clip(gap, -HORIZON, HORIZON), clip(reserve, -HORIZON, HORIZON), 0.0


@inline
def blind_distance(seen: Observation) -> float:
    """A's distance while it knows of no vehicle that is still to cross, and 0 while it does."""
    return max(seen[0], 0.0) if seen[2] <= 0.0 or seen[3] <= 0.0 else 0.0


@inline
def rule_inputs(base: Record, seen: Observation) -> tuple[float, float, float, float]:
    if not base.over_gaps | base.wary:
        return seen[0], seen[1], seen[2], seen[3]
    margin, gap, reserve, padding = gap_inputs(seen)
    return margin, gap, reserve, blind_distance(seen) if base.wary else padding


@inline
def reference_speed(base: Record, seen: Observation) -> float:
    """What a controller of any kind asks for, in km/h."""
    output = infer(base, rule_inputs(base, seen))
    return clip(seen[4] + output, 0.0, TOP_SPEED) if base.over_gaps else output


@inline
def observation_in(row: Array) -> Observation:
    return row[0], row[1], row[2], row[3], row[4], row[5], row[6]


@kernel
def fill_references(start: int, stop: int, bases: Array, which: Array, observations: Array, references: Array) -> None:
    """`which` names each observation's rule base, unless there is only one. What is not finite gives NaN."""
    for i in range(np.uint64(start), np.uint64(stop)):
        seen = observation_in(observations[i])
        references[i] = reference_speed(bases[which[i] if len(bases) > 1 else 0], seen) + 0.0 * sum(seen)


@kernel
def fill_inputs(bases: Array, observations: Array, inputs: Array) -> None:
    for i in range(len(observations)):
        row = inputs[i]
        row[0], row[1], row[2], row[3] = rule_inputs(bases[0], observation_in(observations[i]))
