"""Where paths across a junction meet, found by sweeping each kind of body along each connector."""

import numpy as np

from roadbed.envs.compiled import Array, kernel, record_type
from roadbed.envs.world.gaps import may_touch, outline, swept_gap
from roadbed.envs.world.roads import Road

CONFLICT = record_type(enter=np.float64, clear=np.float64)  # m of the centre past the stop line
CLEAR_M = 0.5  # a vehicle has left the junction when its tail is this far beyond it
_MARGIN_M = 0.3  # round each body, for the errors of its driver
_POSES = 64


def conflict_table(road: Road, kinds: Array) -> Array:
    """CONFLICT (n, n): between which points sweep a is in the way of sweep b; from ∞ to −∞ if it never is.

    A sweep is one kind on one connector, numbered kind × connectors + connector.
    """
    connectors = [lane for lane in road.lanes if lane.connector]
    sweeps: Array = np.zeros((len(kinds), len(connectors), _POSES, 5))  # distance, x, y, cos, sin
    for kind, row in zip(kinds, sweeps, strict=True):
        for lane, sweep in zip(connectors, row, strict=True):
            distances = np.linspace(-kind["half"][0], lane.length + kind["half"][0] + CLEAR_M, _POSES)
            x, y, _ = lane.poses(distances)
            heading = lane.poses(distances - kind["axle"])[2]  # a body points as the path did at its rear axle
            sweep[:] = np.column_stack([distances, x, y, np.cos(heading), np.sin(heading)])
    table = np.zeros((len(kinds) * len(connectors),) * 2, CONFLICT)
    table["enter"], table["clear"] = np.inf, -np.inf
    if connectors:
        sweeps = sweeps.reshape(-1, _POSES, 5)
        sizes = np.repeat(kinds, len(connectors))
        reach = (np.hypot(*sizes["half"][:, :2].T) + 2 * _MARGIN_M)[:, None]
        low, high = sweeps[..., 1:3].min(axis=1) - reach, sweeps[..., 1:3].max(axis=1) + reach
        _find_overlaps(
            np.argwhere((low[:, None] <= high).all(axis=2) & (low <= high[:, None]).all(axis=2)), sweeps, sizes, table
        )
    return table


@kernel
def _find_overlaps(pairs: Array, sweeps: Array, sizes: Array, table: Array) -> None:
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        conflict, own, other = table[a, b], sizes[a], sizes[b]
        step = sweeps[a, 1, 0] - sweeps[a, 0, 0]
        for i in range(_POSES):
            p = sweeps[a, i]
            first = outline(p[1], p[2], p[3], p[4], own.half[0] + _MARGIN_M, own.half[1] + _MARGIN_M, own.round)
            for j in range(_POSES):
                q = sweeps[b, j]
                second = outline(
                    q[1], q[2], q[3], q[4], other.half[0] + _MARGIN_M, other.half[1] + _MARGIN_M, other.round
                )
                if may_touch(first, second, 0.0, 0.0) and swept_gap(first, second, 0.0, 0.0) == 0.0:
                    # Whoever waits at the line must count as out of the way.
                    conflict.enter = min(conflict.enter, max(p[0] - step, sweeps[a, 0, 0]))
                    conflict.clear = p[0] + step
                    break
