"""Views that draw a snapshot into an array, with no display."""

import functools
import math

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.views import landscape
from roadbed.envs.views.beams import beam_triangles, reach
from roadbed.envs.views.cameras import Camera, Sight, level_axes, named_camera
from roadbed.envs.views.canvas import Canvas, pose
from roadbed.envs.views.captions import write_caption
from roadbed.envs.views.marks import badge, halo
from roadbed.envs.views.meshes import box, mesh, unit
from roadbed.envs.views.raster import FLAT, SHADOW, SHEER, SOLID, SUN
from roadbed.envs.views.scenery import Scenery
from roadbed.envs.views.snapshot import Snapshot
from roadbed.envs.views.staging import Stage, host_of, stage
from roadbed.envs.world.bodies import BUILDING
from roadbed.envs.world.roads import Road

_ONTO_GROUND = np.array([(1, 0, 0), (0, 1, 0), (-SUN[0] / SUN[2], -SUN[1] / SUN[2], 0)])  # along the sun's rays
_SMALL_PIXELS = 32  # a body that looks shorter casts the shadow of a box, which is quicker
_BLOCK = mesh(box((-0.9, 0.9), (-0.9, 0.9), (-1, 0.6), landscape.ASPHALT))


class _View:
    def __init__(self, road: Road | None, size: tuple[int, int], samples: int) -> None:
        self._open: tuple[Canvas, Scenery] | None = Canvas(size, samples), Scenery(road)
        self.road, self.size = road, size

    def close(self) -> None:
        """Free the buffers. A second call does nothing."""
        self._open = None

    def _paint(self, snapshot: Snapshot, sight: Sight, *, horizon: bool, with_host: bool = True) -> Array:
        if self._open is None:
            raise RuntimeError("this view is closed")
        canvas, scenery = self._open
        visibility = landscape.VISIBILITY_M if horizon else math.inf
        bodies = snapshot.bodies
        shown = self._in_sight(bodies, sight, visibility)
        shown[0] &= with_host
        staged, tile = stage(snapshot, shown), scenery.around(*sight.eye[:2])
        pixel = np.maximum((staged.bodies["centre"] - sight.eye) @ sight.axes[2], 0.1) / sight.focal  # m, at each body

        canvas.begin(*sight, visibility)
        if horizon:
            canvas.draw(landscape.sky(), pose(sight.eye), FLAT)
        canvas.draw(landscape.ground(paved=self.road is None), pose(sight.eye * (1, 1, 0)), FLAT)
        at_tile = pose(tile.origin)
        for layer in tile.flat:
            canvas.draw(layer, at_tile, FLAT)
        canvas.draw(tile.upright, pose(tile.origin, _ONTO_GROUND), SHADOW)
        _draw_under_bodies(canvas, staged, pixel)
        canvas.draw(tile.upright, at_tile, SOLID)
        for body_mesh, body_pose in zip(staged.meshes, staged.poses, strict=True):
            canvas.draw(body_mesh, body_pose, SOLID)
        if snapshot.beams is not None:
            stroke = functools.partial(_stroke, sight, max(1.0, self.size[0] / 640))
            canvas.draw(mesh(*beam_triangles(snapshot.beams, bodies, sight.eye, stroke)), pose(sight.eye), SHEER)
        _draw_badges(canvas, staged, sight, pixel * max(1.0, self.size[0] / 640))
        picture = canvas.picture()
        if snapshot.caption:
            write_caption(picture, snapshot.caption)
        return picture

    def _in_sight(self, bodies: Array, sight: Sight, visibility: float) -> Array:
        """Which bodies may be in the picture, or cast a shadow into it."""
        local = (bodies["centre"] - sight.eye) @ sight.axes.T
        radius = 3 * bodies["half"].max(axis=1, keepdims=True) + 1
        slope = np.array(self.size) / 2 / sight.focal
        within = np.abs(local[:, :2]) - slope * local[:, 2:] < radius * np.hypot(1, slope)
        return within.all(axis=1) & (local[:, 2] - radius[:, 0] < visibility)


def _draw_under_bodies(canvas: Canvas, staged: Stage, pixel: Array) -> None:
    bodies = staged.bodies
    large = (2 * bodies["half"].max(axis=1) > _SMALL_PIXELS * pixel) | bodies["round"]
    poses = staged.poses.copy()
    poses[~large, :3] = (bodies["axes"] * bodies["half"][..., None])[~large]
    poses[~large, 3] = bodies["centre"][~large]
    for body_mesh, is_large, flattened in zip(staged.meshes, large, poses @ _ONTO_GROUND, strict=True):
        canvas.draw(body_mesh if is_large else _BLOCK, flattened, SHADOW)
    for index in np.flatnonzero((large | (staged.marks > 0)) & (bodies["kind"] != BUILDING)):
        body = bodies[index]
        half_length, half_width = (round(half, 1) for half in body["half"][:2].tolist())
        ring = halo(half_length, half_width, bool(body["round"]), int(staged.marks[index]))
        canvas.draw(ring, pose(body["centre"] * (1, 1, 0), level_axes(body["axes"])), SHEER)


def _draw_badges(canvas: Canvas, staged: Stage, sight: Sight, pixel: Array) -> None:
    """Signs over marked bodies, far ones first. Nothing hides them: a missed body is often a hidden one."""
    for index in sorted(np.flatnonzero(staged.marks), key=lambda index: -pixel[index]):
        body, radius = staged.bodies[index], min(max(0.25, 5.5 * pixel[index]), 7.5 * pixel[index])
        lift = 1.5 * radius + abs(sight.axes[2, 2]) * np.abs(body["axes"][:2] @ sight.axes[1]) @ body["half"][:2] * 0.8
        above = body["centre"] + (0, 0, body["half"][2]) - lift * sight.axes[1]
        canvas.draw(badge(int(staged.marks[index])), pose(above, sight.axes * [[radius], [-radius], [0]]), FLAT)


def _stroke(sight: Sight, scale: float, starts: Array, ends: Array, pixels: float) -> Array:
    """Lines between points given from the eye, as quadrilaterals that are equally wide all over the picture."""
    across = unit(np.cross(starts, ends)) * pixels * scale / 2 / sight.focal
    first, second = (across * (points @ sight.axes[2])[:, None] for points in (starts, ends))
    return np.stack([starts - first, ends - second, ends + second, starts + first], axis=1)


def _in_the_open(sight: Sight, bodies: Array) -> Sight:
    """Move the eye towards the host, until no building stands between them."""
    host, buildings = bodies["centre"][0], bodies[bodies["kind"] == BUILDING]
    if not len(buildings):
        return sight
    buildings["half"] += 0.5
    back = unit(sight.eye - host)
    return sight._replace(eye=host + back * reach(host, back[None], [math.dist(sight.eye, host)], buildings))


class Chase(_View):
    """A 3D view. `camera` is "chase", "high", "junction", "driver" or a Camera; `samples` (1, 2, 4) smooths edges."""

    def __init__(
        self, road: Road | None, size: tuple[int, int] = (640, 360), camera: str | Camera = "chase", samples: int = 2
    ) -> None:
        super().__init__(road, size, samples)
        self._camera = camera if isinstance(camera, Camera) else named_camera(camera, road)
        self._chases = camera == "chase"

    def draw(self, snapshot: Snapshot) -> Array:
        """A new uint8 array of shape (height, width, 3)."""
        host = host_of(snapshot)
        if not self._chases:
            sight = self._camera.sight(host, self.size)
            return self._paint(snapshot, sight, horizon=True, with_host=self._camera.frame != "body")
        sight = named_camera("chase", self.road, host).sight(host, self.size)
        return self._paint(snapshot, _in_the_open(sight, snapshot.bodies), horizon=True)


class Above(_View):
    """A view straight down on the host, `metres` wide, with x to the right; or its heading, if the view may `turn`."""

    def __init__(
        self,
        road: Road | None,
        size: tuple[int, int] = (640, 240),
        metres: float = 100.0,
        turn: bool = False,
        samples: int = 2,
    ) -> None:
        super().__init__(road, size, samples)
        if not 1 <= metres <= 1000:
            raise InputError(f"metres must be from 1 to 1000, not {metres!r}")
        self._metres, self._turn = metres, turn

    def draw(self, snapshot: Snapshot) -> Array:
        """A new uint8 array of shape (height, width, 3)."""
        host, height = host_of(snapshot), 10_000.0  # from so far up, perspective is less than a pixel
        axes = (level_axes(host["axes"]) if self._turn else np.eye(3)) * [[1], [-1], [-1]]
        sight = Sight(np.array([*host["centre"][:2], height]), axes, self.size[0] * height / self._metres)
        return self._paint(snapshot, sight, horizon=False)
