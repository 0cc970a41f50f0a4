"""Lines on the ground, sampled at even steps so that a distance along one is an index."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array
from roadbed.envs.world.road_files import Piece

MAX_SAMPLES = 200_000  # of one line


@dataclass(frozen=True, eq=False)
class Line:
    points: Array  # (n, 2) m; a straight line has only its two ends
    headings: Array  # (n,) rad, unwrapped
    length: float  # m

    @property
    def spacing(self) -> float:
        return self.length / (len(self.points) - 1)

    @property
    def curvatures(self) -> Array:
        """(n,) 1/m, positive to the left."""
        return np.gradient(self.headings, self.spacing)

    @property
    def closed(self) -> bool:
        """Whether it ends where and as it starts."""
        turn = math.remainder(self.headings[-1] - self.headings[0], math.tau)
        return math.dist(self.points[0], self.points[-1]) < 0.1 and abs(turn) < 0.01

    def beside(self, shift: float) -> Array:
        """The points `shift` metres to its left, (n, 2)."""
        return self.points + shift * np.column_stack([-np.sin(self.headings), np.cos(self.headings)])

    def poses(self, distances: ArrayLike, shift: float = 0.0) -> tuple[Array, Array, Array]:
        """x, y and heading at distances along it. Beyond its ends it goes straight on, or round again if closed."""
        along = np.asarray(distances, float) % self.length if self.closed else np.asarray(distances, float)
        stations = np.linspace(0.0, self.length, len(self.points))
        x, y, heading = (np.interp(along, stations, values) for values in (*self.points.T, self.headings))
        beyond, cos, sin = along - np.clip(along, 0.0, self.length), np.cos(heading), np.sin(heading)
        return x + beyond * cos - shift * sin, y + beyond * sin + shift * cos, heading

    @classmethod
    def of_pieces(cls, start: Sequence[float], heading: float, pieces: Sequence[Piece]) -> Self:
        turns = np.radians([piece.turn_deg or 0.0 for piece in pieces])
        radii = np.array([piece.radius_m or 0.0 for piece in pieces])
        lengths = np.array([piece.straight_m or 0.0 for piece in pieces]) + radii * np.abs(turns)
        length = float(lengths.sum())
        steps = math.ceil(length / np.clip(radii[radii > 0].min() / 50, 0.25, 4.0)) if turns.any() else 1
        if steps > MAX_SAMPLES:
            raise ValueError(f"too long for its tightest bend: the limit is {MAX_SAMPLES * length / steps:,.0f} m")

        def chords(heading: Array, length: Array, turn: Array) -> Array:
            return length * np.sinc(turn / math.tau) * np.exp(1j * (heading + turn / 2))

        starts, headings = np.cumsum(lengths) - lengths, heading + np.cumsum(turns) - turns
        whole = chords(headings, lengths, turns)
        corners = complex(*start) + np.cumsum(whole) - whole
        stations = np.linspace(0.0, length, steps + 1)
        piece = np.searchsorted(starts, stations, side="right") - 1
        along = stations - starts[piece]
        turned = turns[piece] * along / lengths[piece]
        points = corners[piece] + chords(headings[piece], along, turned)
        return cls(np.column_stack([points.real, points.imag]), headings[piece] + turned, length)

    @classmethod
    def joining(cls, start: Array, start_heading: float, end: Array, end_heading: float) -> Self:
        """A smooth line between two poses: the cubic Bézier curve that is a circular arc wherever one fits."""
        first, last = complex(*start), complex(*end)
        turn = math.remainder(end_heading - start_heading, math.tau)
        handle = abs(last - first) / (3 * math.cos(turn / 4) ** 2)
        second, third = first + handle * np.exp(1j * start_heading), last - handle * np.exp(1j * end_heading)
        cubic = [last - first + 3 * (second - third), 3 * (first - 2 * second + third), 3 * (second - first), first]
        fine = np.linspace(0.0, 1.0, 1001)
        run = np.concatenate([[0.0], np.cumsum(np.abs(np.diff(np.polyval(cubic, fine))))])
        even = np.interp(np.linspace(0.0, run[-1], min(math.ceil(run[-1] / 0.25), 1000) + 1), run, fine)
        points, tangents = np.polyval(cubic, even), np.polyval(np.polyder(cubic), even)
        return cls(np.column_stack([points.real, points.imag]), np.unwrap(np.angle(tangents)), float(run[-1]))
