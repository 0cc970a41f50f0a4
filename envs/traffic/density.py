"""The occurrence density: how often other vehicles stand at each angle, distance and heading from the host."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from roadbed.envs.compiled import Array, inline
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.vehicles import VehicleKind

ANGLE_BINS = 360
DISTANCE_STEP_M = 2.0
HEADING_BINS = 12


@dataclass(frozen=True, eq=False)
class Density:
    """Occupied cells, each with one body that stands for its sightings, and their number."""

    bodies: Array  # BODY (cells,), in the host's frame
    counts: Array  # int64 (cells,)

    @classmethod
    def of(cls, spans: Iterable[Scenes]) -> Self:
        """Count the sightings of any number of spans, holding one span at a time.

        A cell's body is its first sighting, so the kinds and sizes of vehicles keep their shares.
        """
        if hasattr(spans, "density"):  # a recording's spans count themselves, without building their scenes
            return spans.density()
        return cls.merged(cls(span.sightings, np.ones(len(span.sightings), np.int64)) for span in spans)

    @classmethod
    def merged(cls, parts: Iterable["Density"]) -> Self:
        """The sum of several densities, such as those of several recordings."""
        slots = np.zeros(0, np.int64)  # of each cell: its place in the result, or −1
        firsts, counts = [np.zeros(0, BODY)], np.zeros(0, np.int64)
        for part in parts:
            cells, first, inverse = np.unique(_cells(part.bodies), return_index=True, return_inverse=True)
            slots = np.pad(slots, (0, max(cells.max(initial=0) + 1 - len(slots), 0)), constant_values=-1)
            new = slots[cells] < 0
            slots[cells[new]] = len(counts) + np.arange(new.sum())
            firsts.append(part.bodies[first[new]])
            counts = np.pad(counts, (0, new.sum()))
            counts[slots[cells]] += np.bincount(inverse, part.counts).astype(np.int64)
        return cls(np.concatenate(firsts), counts)

    @classmethod
    def ring(cls, kind: VehicleKind, radius_m: float, counts: Array) -> Self:
        """The sensor paper's ring: one vehicle at each of len(counts) evenly spaced angles, from the front."""
        angles = np.linspace(0, 2 * np.pi, len(counts), endpoint=False)
        bodies = kind.bodies(radius_m * np.cos(angles), radius_m * np.sin(angles), np.zeros(len(counts)))
        return cls(bodies, np.asarray(counts, np.int64))

    def by_angle(self) -> Array:
        """Sightings per degree of approach, to the left from the front (the sensor paper's Fig. 6)."""
        return np.bincount(_angle_bins(self.bodies), self.counts, ANGLE_BINS).astype(np.int64)


@inline
def _nearest_bin(x: Any, y: Any, bins: int) -> Any:
    nearest = np.rint(np.arctan2(y, x) * bins / (2 * np.pi))
    return nearest + bins * (nearest < 0)


@inline
def cell_of(x: Any, y: Any, forward_x: Any, forward_y: Any) -> Any:
    """The number, as a float, of the cell of a centre and a forward direction; for arrays or in a kernel."""
    distance = np.floor(np.sqrt(x * x + y * y) / DISTANCE_STEP_M + 1e-6)  # rounding must not decide a round distance
    angle, heading = _nearest_bin(x, y, ANGLE_BINS), _nearest_bin(forward_x, forward_y, HEADING_BINS)
    return (distance * ANGLE_BINS + angle) * HEADING_BINS + heading


def cell_count(reach_m: float) -> int:
    """How many cells lie within a distance."""
    return (int(reach_m / DISTANCE_STEP_M) + 2) * ANGLE_BINS * HEADING_BINS


def _angle_bins(bodies: Array) -> Array:
    return _nearest_bin(bodies["centre"][:, 0], bodies["centre"][:, 1], ANGLE_BINS).astype(np.int64)


def _cells(bodies: Array) -> Array:
    centres, forward = bodies["centre"], bodies["axes"][:, 0]
    return cell_of(centres[:, 0], centres[:, 1], forward[:, 0], forward[:, 1]).astype(np.int64)
