"""A host's real surface as rays meet it: its triangles, under a tree of bounding boxes."""

import functools
import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array, inline, kernel, spread
from roadbed.envs.sensing.host_mesh import placed_mesh
from roadbed.envs.world.bodies import Vector, along, dot, slab
from roadbed.envs.world.vehicles import VehicleKind

LEAF = 4  # triangles
SKIN_M = 0.01
ROOF_SHARE = 0.85  # of the height: what lies above is the roof
_AROUND = np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)], float)
_AROUND /= np.linalg.norm(_AROUND, axis=1, keepdims=True)


class Shell:
    """No method relies on the mesh being closed, or on the way its triangles are wound."""

    def __init__(self, host: VehicleKind) -> None:
        self.host, self.triangles = host, placed_mesh(host).triangles
        self.tree = _tree(self.triangles)
        self._span = 2 * math.hypot(host.length_m, host.width_m, host.height_m) + 5.0  # m: beyond all of it

    def __reduce__(self) -> tuple[Any, ...]:
        return shell_of, (self.host,)  # a worker reads the file once, and is not sent the triangles with each piece

    def distances(self, starts: Array, directions: Array) -> Array:
        """How far each ray of unit direction goes to the surface; infinite for a miss. Shapes (..., 3) broadcast."""
        starts, directions = np.broadcast_arrays(starts, directions)
        found = np.empty(starts.shape[:-1])
        rays = (np.array(each, float, order="C").reshape(-1, 3) for each in (starts, directions))
        spread(_distances, found.size, self.tree, *rays, found.reshape(-1), grain=2000)
        return found

    def surfaced(self, points: Array, standoff: float) -> tuple[Array, Array]:
        """How deep each point lies under the outer skin (0 or less if not), and the point moved clear of it."""
        cover = np.maximum(self._cover(points[:, None], _AROUND), 0.0)
        skyward = np.where(_AROUND[:, 2] >= 0, cover, np.inf)  # many meshes have no floor
        depths, shortest = skyward.min(axis=1), _AROUND[skyward.argmin(axis=1)]
        # Outward is the mean of the ways that lead out soon.
        outward = (cover <= 2 * depths[:, None] + 1e-3) @ _AROUND + 1e-6 * shortest
        outward /= np.linalg.norm(outward, axis=1, keepdims=True)
        outward = np.where((self._cover(points, outward) <= 2 * depths + 1e-3)[:, None], outward, shortest)
        return depths, points + outward * np.maximum(self._cover(points, outward) + standoff, 0.0)[:, None]

    def side_points(self, outline: Array, z: float) -> Array:
        """The surface at a height, going inward from each point of the host's outline; NaN where there is none."""
        middle, half = self._section(z)
        return self.surface_toward(middle + half * self._unit(outline), middle, z)

    def surface_toward(self, plan: Array, middle: Array, z: float) -> Array:
        """The outer skin at a height, on the way from points (n, 2) to a middle; NaN if that way leads into a hole."""
        outer = np.column_stack([middle + 1.01 * (plan - middle), np.full(len(plan), z)])
        inward = np.r_[middle, z] - outer
        lengths = np.linalg.norm(inward, axis=1)
        shares = np.minimum(self.distances(outer, inward / lengths[:, None]) / lengths, 1.0)
        points = outer + inward * shares[:, None]
        return np.where(((shares < 1) & (self.surfaced(points, 0.0)[0] < SKIN_M))[:, None], points, np.nan)

    def roof_points(self, outline: Array) -> Array:
        """The roof's surface at points of the host's plan, which is shrunk to the roof; NaN where there is none."""
        top = self.host.height_m
        middle, half = self._section(ROOF_SHARE * top)
        above = np.column_stack([middle + 0.95 * half * self._unit(outline), np.full(len(outline), top + 1.0)])
        above[:, 2] -= self.distances(above, np.array([0.0, 0.0, -1.0]))
        return np.where(above[:, 2:] >= ROOF_SHARE * top, above, np.nan)

    def _unit(self, outline: Array) -> Array:
        return 2 * outline / [self.host.length_m, self.host.width_m]

    def _cover(self, points: Array, directions: Array) -> Array:
        """How far from each point, along a direction, the last surface lies; negative if it is behind."""
        return self._span - self.distances(points + self._span * directions, -directions)

    def _section(self, z: float) -> tuple[Array, Array]:
        """The middle and the half sizes of the rectangle around the body's cut at a height."""
        over = self.triangles[..., 2] > z - 1e-6
        cut = over.any(axis=1) & ~over.all(axis=1)
        ones, others = self.triangles[cut], np.roll(self.triangles[cut], 1, axis=1)
        crossing = over[cut] != np.roll(over[cut], 1, axis=1)
        one, other = ones[crossing], others[crossing]
        if not len(one):
            return np.zeros(2), np.array([self.host.length_m, self.host.width_m]) / 2
        points = one[:, :2] + (other - one)[:, :2] * np.clip((z - one[:, 2:]) / (other - one)[:, 2:], 0, 1)
        return (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0) / 2 + 1e-6


def shell_of(host: VehicleKind) -> Shell | None:
    """The host's shell, or None if it is a plain box or cylinder."""
    return _shell(host, Path(host.mesh).stat().st_mtime_ns) if host.mesh else None


@functools.lru_cache(maxsize=2)
def _shell(host: VehicleKind, stamp: int) -> Shell:
    return Shell(host)


def _tree(triangles: Array) -> tuple[Array, Array]:
    """Boxes (centre, half sizes), of which number k holds 2k and 2k + 1; and triangles (corner, edge, edge) by leaf."""
    leaves = 1 << max(math.ceil(math.log2(len(triangles) / LEAF)), 0)
    order = np.arange(leaves * LEAF) * len(triangles) // (leaves * LEAF)  # some come twice, to fill the leaves
    centres = triangles.mean(axis=1).T.astype(np.float32)
    for level in range(leaves.bit_length() - 1):  # each node is halved across its longest side
        nodes = order.reshape(1 << level, -1)
        places = np.take(centres, nodes, axis=1)
        keys = places[np.ptp(places, axis=2).argmax(axis=0), np.arange(len(nodes))]
        order = np.take_along_axis(nodes, np.argpartition(keys, nodes.shape[1] // 2), axis=1).ravel()
    ordered = triangles[order]
    low, high = np.zeros((2, 2 * leaves, 3))
    low[leaves:], high[leaves:] = ordered.reshape(leaves, -1, 3).min(axis=1), ordered.reshape(leaves, -1, 3).max(axis=1)
    for first in (leaves >> level for level in range(1, leaves.bit_length())):
        low[first : 2 * first] = low[2 * first : 4 * first].reshape(-1, 2, 3).min(axis=1)
        high[first : 2 * first] = high[2 * first : 4 * first].reshape(-1, 2, 3).max(axis=1)
    ordered[:, 1:] -= ordered[:, :1]
    return np.stack([(low + high) / 2, (high - low) / 2 + 1e-7], axis=1), ordered


@inline
def _cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@inline
def _row(rows: Array, index: int, part: int) -> Vector:
    return (rows[index, part, 0], rows[index, part, 1], rows[index, part, 2])


@kernel
def shell_distance(tree: tuple[Array, Array], start: Vector, direction: Vector) -> float:
    """How far a ray of unit direction goes to the nearest triangle (by Möller and Trumbore's test)."""
    boxes, triangles = tree
    leaves, node, nearest = len(boxes) // 2, 1, math.inf
    while node:
        enter, leave = 0.0, nearest
        for k in range(3):
            first, last = slab(start[k] - boxes[node, 0, k], direction[k], boxes[node, 1, k])
            enter, leave = max(enter, first), min(leave, last)
        if enter <= leave and node < leaves:
            node *= 2
            continue
        for index in range((node - leaves) * LEAF, (node - leaves + (enter <= leave)) * LEAF):
            one, other = _row(triangles, index, 1), _row(triangles, index, 2)
            offset = along(start, _row(triangles, index, 0), -1.0)
            across, up = _cross(direction, other), _cross(offset, one)
            facing = dot(one, across)
            u, v, distance = dot(offset, across) / facing, dot(direction, up) / facing, dot(other, up) / facing
            if abs(facing) > 1e-14 and u >= -1e-9 and v >= -1e-9 and u + v <= 1 + 1e-9 and 0.0 <= distance < nearest:
                nearest = distance
        while node & 1:
            node >>= 1
        node += node > 0
    return nearest


@kernel
def _distances(start: int, stop: int, tree: tuple[Array, Array], starts: Array, directions: Array, out: Array) -> None:
    for ray in range(start, stop):
        origin, direction = starts[ray], directions[ray]
        out[ray] = shell_distance(tree, (origin[0], origin[1], origin[2]), (direction[0], direction[1], direction[2]))
