"""Where a view looks from."""

import math
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, model_validator

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings, unknown
from roadbed.envs.world.roads import Road

Point = tuple[float, float, float]


class Sight(NamedTuple):
    eye: Array  # m, in the world
    axes: Array  # rows: right, down and forward
    focal: float  # pixels


class Camera(Settings):
    """An eye and the point it looks at. The horizon stays level, and no picture depends on the one before."""

    eye: Point
    target: Point
    fov_deg: float = Field(60.0, gt=0, lt=170)
    """Across a picture of 16:9 or narrower. A wider picture shows more at the sides."""
    frame: Literal["host", "body", "world"] = "host"
    """`host`: metres along its heading, from the ground under it. `body`: half sizes from its centre, pitching with
    it; the host is not drawn. `world`: fixed."""

    @model_validator(mode="after")
    def _check_aim(self) -> "Camera":
        if self.eye[:2] == self.target[:2]:
            raise ValueError("eye and target must differ in x or y; Above looks straight down")
        return self

    def sight(self, host: Array, size: tuple[int, int]) -> Sight:
        points = np.array([self.eye, self.target])
        if self.frame == "host":
            points = host["centre"] * (1, 1, 0) + points @ level_axes(host["axes"])
        elif self.frame == "body":
            points = host["centre"] + points * host["half"] @ host["axes"]
        x, y, z = (points[1] - points[0]) / math.dist(*points)
        level = max(math.hypot(x, y), 1e-9)
        axes = np.array([(y / level, -x / level, 0), (x * z / level, y * z / level, -level), (x, y, z)])
        return Sight(points[0], axes, min(size[0], size[1] * 16 / 9) / 2 / math.tan(math.radians(self.fov_deg) / 2))


def level_axes(axes: Array) -> Array:
    """A body's axes without its pitch and roll."""
    heading = math.atan2(axes[0, 1], axes[0, 0])
    cos, sin = math.cos(heading), math.sin(heading)
    return np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])


CAMERAS = ("chase", "high", "junction", "driver")


def named_camera(name: str, road: Road | None, host: Array | None = None) -> Camera:
    """One of CAMERAS. The chase camera stands further off from a host that is longer than a car."""
    if name == "chase":
        scale = 1.0 if host is None else max(1.0, math.sqrt(host["half"][0] / 2.25))
        return Camera(eye=(-13.5 * scale, 3.0 * scale, 5.4 * scale), target=(10, -0.8, 0.8), fov_deg=64)
    if name == "high" and road is not None and len(road.buildings):  # steep, to see down into a street
        return Camera(eye=(-30, 0, 115), target=(5, 0, 0), fov_deg=76)
    if name == "high":
        return Camera(eye=(-60, -38, 35), target=(-12, 0, 0), fov_deg=54)
    if name == "driver":
        return Camera(eye=(0.2, 0, 0.75), target=(40, 0, -4), fov_deg=80, frame="body")
    if name != "junction":
        raise InputError(unknown("camera", name, CAMERAS))
    if road is None or not road.has_junction:
        raise InputError("the camera 'junction' needs a road with a junction")
    ends = road.stop_lines.reshape(-1, 2)
    x, y = ends[np.linalg.norm(ends - ends[0], axis=1) < 60].mean(axis=0)
    return Camera(eye=(x + 2, y - 26, 74), target=(x, y - 2, 0), fov_deg=66, frame="world")
