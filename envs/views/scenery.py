"""A road as meshes. Roads can be hundreds of kilometres long, so each stretch is built when it comes into view."""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.views.landscape import ASPHALT, UP, VISIBILITY_M, tree
from roadbed.envs.views.meshes import Mesh, box, cells, faces, finish, mesh, moved
from roadbed.envs.world.roads import Lane, Road

STRETCH_M = 240.0
TILE_M = 200.0
DASH_M, DASH_PERIOD_M = 3.0, 12.0

_FIELDS = [finish(code, glow=1.0) for code in ("#7ea262", "#93b06c", "#a3b572", "#779c60", "#b4b97a")]
_GRAVEL, _PAVEMENT, _KERB = (finish(code, glow=1.0) for code in ("#a9ab8c", "#b4b4b0", "#d2d2cd"))
_WORN, _JOINT = finish("#474c55", glow=1.0), finish("#5f656f", glow=1.0)
_WHITE, _YELLOW = finish("#eef0f0", glow=1.0), finish("#ecc552", glow=1.0)
_STEEL, _POST = finish("#c3c8ce"), finish("#7d838b")


class Layers(NamedTuple):
    """Triangles in the order in which they cover each other. All but `upright` lie on the ground."""

    fields: list[Array]
    verges: list[Array]
    kerbs: list[Array]
    asphalt: list[Array]
    markings: list[Array]
    upright: list[Array]


class Tile(NamedTuple):
    """All that can be seen from one square of the ground, in metres from `origin`."""

    origin: Array
    flat: tuple[Mesh, ...]  # from the lowest layer up
    upright: Mesh


class _Stretch(NamedTuple):
    lanes: tuple[Lane, ...]  # side by side, from right to left
    start: float  # m along them
    end: float

    @property
    def half_width(self) -> float:
        return sum(lane.width for lane in self.lanes) / 2

    def stations(self) -> Array:
        """Distances close enough for bends to look round, and for haze to look even."""
        headings = self.lanes[0].poses(np.linspace(self.start, self.end, 50))[2]
        bend = np.abs(np.diff(np.unwrap(headings))).max() * 49
        return np.linspace(self.start, self.end, math.ceil(max((self.end - self.start) / 10, bend / 0.08)) + 1)

    def points(self, distances: Array, shift: Array | float, z: float = 0.0) -> Array:
        """Points beside the middle line, in metres from its point at `start`."""
        line = self.lanes[0].line
        x, y, heading = line.poses(distances)
        x0, y0, _ = line.poses(self.start)
        return np.stack([x - x0 - shift * np.sin(heading), y - y0 + shift * np.cos(heading), 0 * x + z], axis=-1)

    def ribbon(self, distances: Array, shift: float, width: float, surface: Array) -> Array:
        """A strip along the last axis of `distances`."""
        edges = [self.points(distances, shift + side * width / 2) for side in (-1, 1)]
        return faces(cells(np.stack(edges, axis=-3)), surface, UP)


class Scenery:
    """The meshes of a road; or, with no road, the joints of an endless paved yard."""

    def __init__(self, road: Road | None) -> None:
        self._road = road
        self._stretches = list(_stretches(road)) if road else []
        self._starts = np.array([(*s.lanes[0].line.poses(s.start)[:2], 0.0) for s in self._stretches]).reshape(-1, 3)
        self._layers: dict[int, Layers] = {}
        self._tile: tuple[tuple[int, int], Tile] | None = None

    def around(self, x: float, y: float) -> Tile:
        """The tile for an eye over (x, y). It depends on nothing else, whatever was drawn before."""
        square = (round(x / TILE_M), round(y / TILE_M))
        if self._tile is None or self._tile[0] != square:
            origin = np.array([*square, 0]) * TILE_M
            self._tile = square, (self._road_tile(self._road, origin) if self._road else Tile(origin, *_yard()))
        return self._tile[1]

    def _near(self, point: Array, metres: float) -> list[int]:
        return np.flatnonzero(np.linalg.norm(self._starts - point, axis=1) < metres).tolist()

    def _road_tile(self, road: Road, origin: Array) -> Tile:
        near = self._near(origin, VISIBILITY_M + TILE_M / 2 + STRETCH_M)
        self._layers = {index: self._layers.get(index) or self._build(road, index) for index in near}
        meshes = [
            mesh(*(moved(part, self._starts[index] - origin) for index in near for part in self._layers[index][layer]))
            for layer in range(len(Layers._fields))
        ]
        return Tile(origin, tuple(meshes[:-1]), meshes[-1])

    def _clearance(self, road: Road, index: int, points: Array, own: bool) -> Array:
        """How far points near a stretch are from any building or lane, with or without the stretch's own section."""
        lanes, origin = self._stretches[index].lanes, self._starts[index]
        clearance = np.full(len(points), np.inf)
        for other in self._near(origin, 2 * STRETCH_M + 100):
            stretch = self._stretches[other]
            if own or not (stretch.lanes is lanes or stretch.lanes[0].connector):
                stations = stretch.stations()
                middles = (stations[1:] + stations[:-1]) / 2
                x, y, heading = stretch.lanes[0].line.poses(middles)
                half = (stations[1] - stations[0]) / 2, stretch.half_width
                clearance = np.minimum(clearance, _from_rectangles(points + origin, x, y, heading, *half))
        if own and len(blocks := road.buildings):
            heading = np.arctan2(blocks["axes"][:, 0, 1], blocks["axes"][:, 0, 0])
            (x, y, _), (half_length, half_width, _) = blocks["centre"].T, blocks["half"].T
            from_walls = _from_rectangles(points + origin, x, y, heading, half_length, half_width)
            clearance = np.minimum(clearance, from_walls)
        return clearance

    def _build(self, road: Road, index: int) -> Layers:
        stretch, layers = self._stretches[index], Layers([], [], [], [], [], [])
        stations, half, lanes = stretch.stations(), stretch.half_width, stretch.lanes
        paved = 2 * (half + road.shoulder_m)
        layers.asphalt.append(stretch.ribbon(stations, 0, paved, ASPHALT))
        if road.has_junction:
            layers.verges.append(stretch.ribbon(stations, 0, paved + 8.0, _PAVEMENT))
            layers.kerbs.append(stretch.ribbon(stations, 0, paved + 0.5, _KERB))
        else:
            layers.verges.append(stretch.ribbon(stations, 0, paved + 2.6, _GRAVEL))
        if lanes[0].connector:
            return layers
        dashes = np.arange(stretch.start, stretch.end - DASH_M, DASH_PERIOD_M)[:, None] + np.linspace(0, DASH_M, 3)
        for lane in lanes:
            layers.markings.extend(stretch.ribbon(stations, lane.shift + side, 0.6, _WORN) for side in (-0.8, 0.8))
        layers.markings.extend(stretch.ribbon(dashes, lane.shift + lane.width / 2, 0.16, _WHITE) for lane in lanes[:-1])
        random = np.random.default_rng(index)
        for side in (-1, 1):
            beside = stretch.points(stations[len(stations) // 2, None], side * (half + 1.0))
            if self._clearance(road, index, beside, own=False)[0] < 0.1:  # the other half of a two-way road
                layers.markings.append(stretch.ribbon(stations, side * (half - 0.13), 0.12, _YELLOW))
                continue
            layers.markings.append(stretch.ribbon(stations, side * half, 0.16, _WHITE))
            if not road.has_junction:
                layers.upright.append(_guard_rail(stretch, side * (paved / 2 + 0.8)))
            layers.fields.append(_fields(stretch, side, paved / 2 + 9, random))
            count = math.ceil((stretch.end - stretch.start) / 11)
            along = np.sort(random.uniform(stretch.start, stretch.end, count))
            spots = stretch.points(along, side * (paved / 2 + 9 + 70 * random.random(count) ** 2.5))
            free = self._clearance(road, index, spots, own=True) > 7
            layers.upright.extend(tree(x, y, random) for x, y, _ in spots[free])
        if stretch.end == lanes[0].length and lanes[0].successors:
            layers.markings.append(stretch.ribbon(stretch.end - np.array([0.5, 0.0]), 0, 2 * half, _WHITE))
        return layers


def _stretches(road: Road) -> Iterable[_Stretch]:
    sections: dict[int, list[Lane]] = {}
    for lane in road.lanes:
        sections.setdefault(id(lane.line), []).append(lane)
    for lanes in map(tuple, sections.values()):
        for start in np.arange(0.0, lanes[0].length - 1e-6, STRETCH_M):
            yield _Stretch(lanes, start, min(start + STRETCH_M, lanes[0].length))


def _from_rectangles(
    points: Array, x: Array, y: Array, heading: Array, half_length: Array | float, half_width: Array | float
) -> Array:
    """The distance from each point to the nearest of some rectangles on the ground."""
    local = (points[:, :1] - x + 1j * (points[:, 1:2] - y)) * np.exp(-1j * heading)
    return np.hypot((abs(local.real) - half_length).clip(0), (abs(local.imag) - half_width).clip(0)).min(axis=1)


def _fields(stretch: _Stretch, side: int, inner: float, random: np.random.Generator) -> Array:
    along, out = np.meshgrid(np.linspace(stretch.start, stretch.end, 9), inner + np.array([0, 30, 70, 120]))
    crops = np.array(_FIELDS)[random.integers(len(_FIELDS), size=(3, 4))].repeat(2, axis=1)
    return faces(cells(stretch.points(along, side * out)), crops[:, :, None], UP)


def _guard_rail(stretch: _Stretch, shift: float) -> Array:
    stations = stretch.stations()
    section = [(0.0, 0.42), (-0.07, 0.57), (0.0, 0.72), (0.07, 0.57), (0.0, 0.42)]
    rail = cells(np.stack([stretch.points(stations, shift + y, z) for y, z in section])).swapaxes(0, 1)
    post = box((-0.05, 0.05), (-0.05, 0.05), (0, 0.5), _POST)[:8]
    feet = stretch.points(np.arange(stretch.start, stretch.end, 6.0), shift)
    posts = np.tile(post, (len(feet), 1, 1, 1))
    posts[..., :3] += feet[:, None, None]
    return np.concatenate([faces(rail, _STEEL), *posts])


@functools.cache
def _yard() -> tuple[tuple[Mesh, ...], Mesh]:
    """Joints every 10 m, which show how the host moves where there is no road."""
    lines, steps = np.arange(-300.0, 301, 10)[:, None, None], np.arange(-300.0, 301, 40)
    x, y = np.broadcast_arrays(lines + np.array([-0.05, 0.05])[:, None], steps)
    joints = [faces(cells(np.stack([*plane, 0 * x], axis=-1)), _JOINT, UP) for plane in ((x, y), (y, x))]
    return (mesh(*joints),), mesh()
