"""A road to draw under a recording, which comes with none."""

from collections.abc import Iterable

import numpy as np

from roadbed.envs.views.snapshot import Snapshot
from roadbed.envs.world.bodies import BODY, BUILDING
from roadbed.envs.world.lines import Line
from roadbed.envs.world.road_files import UsualTraffic
from roadbed.envs.world.roads import Lane, Road

_LANE_WIDTHS_M = np.linspace(2.9, 4.1, 61)
_MAX_LANES = 12
_BEYOND_M = 900.0  # the road runs on into the haze
_MAX_SAMPLES = 20_000


def infer_road(snapshots: Iterable[Snapshot]) -> Road | None:
    """The straight, one-way road whose lanes these vehicles keep; or None, if their paths fit no such road."""
    bodies = np.concatenate([np.zeros(0, BODY), *(snapshot.bodies for snapshot in snapshots)], dtype=BODY)
    places, headings = bodies["centre"][:, :2] @ (1, 1j), bodies["axes"][:, 0, :2] @ (1, 1j)
    vehicle = (bodies["kind"] != BUILDING) & np.isfinite(places + headings)
    every = 1 + vehicle.sum() // _MAX_SAMPLES
    places, headings = places[vehicle][::every], headings[vehicle][::every]
    if not len(places) or abs(headings.mean()) < 0.98:
        return None
    # Lanes show as a period in the positions across the road, which is sharpest for the road's true heading.
    middle, fits = places.mean(), []
    for heading in np.angle(headings.mean()) + np.linspace(-0.02, 0.02, 21):
        across = ((places - middle) * np.exp(-1j * heading)).imag
        counts, edges = np.histogram(across, 400)
        waves = np.exp(1j * np.pi * (edges[:-1] + edges[1:]) / _LANE_WIDTHS_M[:, None]) @ counts / len(across)
        best = np.abs(waves).argmax()
        fits.append((abs(waves[best]), heading, _LANE_WIDTHS_M[best], np.angle(waves[best]) / (2 * np.pi)))
    sharpness, heading, width, phase = max(fits)
    direction = np.exp(1j * heading)
    local = (places - middle) / direction
    numbers = np.round(local.imag / width - phase)
    count = int(np.ptp(numbers)) + 1
    if sharpness < 0.45 or count > _MAX_LANES:
        return None
    shift = ((numbers.min() + numbers.max()) / 2 + phase) * width
    ends = middle + direction * (np.array([local.real.min() - _BEYOND_M, local.real.max() + _BEYOND_M]) + 1j * shift)
    line = Line(np.column_stack([ends.real, ends.imag]), np.full(2, heading), float(abs(ends[1] - ends[0])))
    lanes = tuple(Lane("main", line, (place - (count - 1) / 2) * width, width) for place in range(count))
    return Road("inferred", lanes, (), np.zeros(0, BODY), speed_limit_mps=30, shoulder_m=1.5, traffic=UsualTraffic())
