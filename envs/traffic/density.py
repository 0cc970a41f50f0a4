"""The occurrence density: how often other vehicles stand at each angle, distance and heading from the host."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.traffic.scenes import Scenes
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
        slots: dict[int, int] = {}
        firsts: list[Array] = []
        counts = np.zeros(0, np.int64)
        for span in spans:
            cells, first, count = np.unique(_cells(span.sightings), return_index=True, return_counts=True)
            slot = np.array([slots.setdefault(cell, len(slots)) for cell in cells.tolist()], np.int64)
            firsts.append(span.sightings[first[slot >= len(counts)]])
            counts = np.pad(counts, (0, len(slots) - len(counts)))
            counts[slot] += count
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


def _nearest_bin(angles: Array, bins: int) -> Array:
    return np.rint(angles * bins / (2 * np.pi)).astype(np.int64) % bins


def _angle_bins(bodies: Array) -> Array:
    return _nearest_bin(np.arctan2(bodies["centre"][:, 1], bodies["centre"][:, 0]), ANGLE_BINS)


def _cells(bodies: Array) -> Array:
    distances = (np.hypot(bodies["centre"][:, 0], bodies["centre"][:, 1]) / DISTANCE_STEP_M).astype(np.int64)
    headings = _nearest_bin(np.arctan2(bodies["axes"][:, 0, 1], bodies["axes"][:, 0, 0]), HEADING_BINS)
    return (distances * ANGLE_BINS + _angle_bins(bodies)) * HEADING_BINS + headings
