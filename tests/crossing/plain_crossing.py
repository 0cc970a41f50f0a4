"""The paper's problem in plain Python, written from its text and sharing no code with the kernels."""

import itertools
import math

STEP, LIMIT = 0.2, 60.0


def memberships(value, points):
    x1, x2, x3 = sorted(points)
    if value == x2:
        return 0.0, 1.0, 0.0
    if value <= x1:
        return 1.0, 0.0, 0.0
    if value <= x2:
        return (x2 - value) / (x2 - x1), (value - x1) / (x2 - x1), 0.0
    if value <= x3:
        return 0.0, (x3 - value) / (x3 - x2), (value - x2) / (x3 - x2)
    return 0.0, 0.0, 1.0


def infer(genes, inputs):
    terms = [memberships(value, genes[3 * i : 3 * i + 3]) for i, value in enumerate(inputs)]
    weights = [min(degrees) for degrees in itertools.product(*terms)]
    return sum(w * c for w, c in zip(weights, genes[3 * len(inputs) :], strict=True)) / sum(weights)


def steady_times(distance, speed, area):
    """When a vehicle at constant speed enters and leaves the area."""
    if speed == 0:
        return math.copysign(math.inf, distance - area), math.copysign(math.inf, distance)
    return (distance - area) / speed * 3.6, distance / speed * 3.6


def outcome(own, other):
    if max(own[0], other[0], 0.0) >= min(own[1], other[1], LIMIT):
        return "clear"
    return "lateral" if own[0] < other[0] else "frontal"


def run(genes, case, area=5.0):
    """Table 1's row, the AASD, and whether the vehicle stalled."""
    d_a, s_a, d_m, s_m = case
    speeds, references, distance, time = [s_a] * 3, [s_a] * 3, d_a, 0.0
    entry, exit = steady_times(d_a, s_a, area)[0] if d_a <= area else math.inf, math.inf
    while distance > 0 and time < LIMIT - 1e-6:
        references.append(infer(genes, (distance, speeds[-1], d_m - s_m / 3.6 * time, s_m)))
        forced = 0.2495 * references[-1] - 0.2041 * references[-2] - 5.467e-5 * references[-3]
        speeds.append(max(0.0, forced + 1.697 * speeds[-1] - 0.7421 * speeds[-2]))
        travel = (speeds[-1] + speeds[-2]) / 2 / 3.6 * STEP
        if entry == math.inf and distance - travel < area:
            entry = time + (distance - area) / travel * STEP
        if travel >= distance:
            exit = time + distance / travel * STEP
        distance, time = distance - travel, time + STEP
    change = (d_a - max(distance, 0.0)) / min(exit, LIMIT) * 3.6 - s_a
    other = steady_times(d_m, s_m, area)
    free, controlled = outcome(steady_times(d_a, s_a, area), other), outcome((entry, exit), other)
    if controlled != "clear":
        row = 7 if free == "clear" else 6
    else:
        row = {"clear": 1, "lateral": 2 if change > 0 else 4, "frontal": 3 if change < 0 else 5}[free]
    return row, abs(change) / 50, distance > 0
