"""Where on a vehicle sensors may go."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.spatial import KDTree

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings
from roadbed.envs.sensing.parts import Part, SensorKind
from roadbed.envs.sensing.requirements import Block
from roadbed.envs.sensing.shell import shell_of
from roadbed.envs.world.vehicles import VehicleKind

STEPS = 400  # around the body, and across the half circle of aim (the sensor paper's §3.1)
HEIGHT_STEP_M = 0.05
ROOF_RINGS = (1.0, 0.5, 0.0)  # a roof has sites along its edge, half-way in, and at its centre
MAST_M = (0.1, 0.2, 0.3)  # over the roof


class Surface(Block):
    """The part of the body's sides, or of its roof, that lies in a box."""

    on: Literal["sides", "roof"] = "sides"
    kinds: tuple[SensorKind, ...] = ()
    """The kinds of sensor that it takes; all, if empty."""


class Mounts(Settings):
    surfaces: tuple[Surface, ...] = Field((Surface(z_m=(0.3, 1.0)),), min_length=1, max_length=100)
    """Where sensors may go: `on` "sides" or "roof", within x_m, y_m and z_m, for some `kinds` or for all."""
    keep_out: tuple[Block, ...] = Field((), max_length=100)
    """Boxes that take no sensor, such as { x_m = [2.2, 2.3], y_m = [-0.3, 0.3] } for a number plate."""
    spacing_m: float = Field(0.0, ge=0, le=10)
    """The least distance between two sensors."""
    max_pitch_deg: int = Field(5, ge=0, le=45)
    """How far a sensor may look up or down."""
    count: tuple[int, int] = (1, 16)
    """The fewest and the most sensors to place, besides the fixed ones."""
    symmetric: bool = False
    """Give each sensor a mirror image on the other side or, for one on the axis, at the other end."""
    fixed: tuple[dict[str, Any], ...] = Field((), max_length=100)
    """Sensors that are already there, written as in a design: { part = "camera", x = 2.25, y = 0, z = 1.2 }."""

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        fewest, most = self.count
        if not 1 <= fewest <= most <= 200:
            raise ValueError(f"count must be [fewest, most] with 1 ≤ fewest ≤ most ≤ 200, not {list(self.count)}")
        if self.symmetric and fewest == most and most % 2:
            raise ValueError(f"a symmetric layout has an even count, not {most}")
        return self


@dataclass(frozen=True, eq=False)
class Sites:
    """A grid of places on a body: STEPS around it, to the left from the front, at each of several levels."""

    points: Array  # (STEPS, levels, 3) m
    normals: Array  # (STEPS,) degrees: the outward direction
    nearest: Array  # (parts, STEPS, levels, 2): the nearest step and level that takes the part

    @classmethod
    def on(cls, host: VehicleKind, mounts: Mounts, parts: Mapping[str, Part]) -> Self:
        outline, normals = _outline(host)
        heights = np.arange(np.ceil(host.clearance_m / HEIGHT_STEP_M), host.height_m / HEIGHT_STEP_M + 1e-6)
        bounds = [z for surface in mounts.surfaces for z in surface.z_m if host.clearance_m <= z <= host.height_m]
        levels = [(1.0, z) for z in np.unique(np.round([*(heights * HEIGHT_STEP_M), *bounds], 4))]
        levels += [(ring, host.height_m + mast) for ring in ROOF_RINGS for mast in MAST_M]
        points = np.stack([np.column_stack([ring * outline, np.full(STEPS, z)]) for ring, z in levels], axis=1)
        on_roof = points[..., 2] > host.height_m + 1e-6
        if shell := shell_of(host):
            for level, (ring, z) in enumerate(levels):
                mast = (0, 0, z - host.height_m)
                on_top = on_roof[0, level]
                points[:, level] = shell.roof_points(ring * outline) + mast if on_top else shell.side_points(outline, z)
        points = points.round(4) + 0.0

        allowed = np.array([_takes(points, on_roof, mounts, part.kind) for part in parts.values()])
        points = np.nan_to_num(points)  # where a mesh has no surface, which is allowed to no part
        if mounts.symmetric:
            allowed &= allowed[:, mirrored_step(np.arange(STEPS))]
        for name, sites in zip(parts, allowed, strict=True):
            if not sites.any():
                raise InputError(f"mounts: no surface of {host.name!r} takes the part {name!r} ({parts[name].kind})")
        used = allowed.any(axis=(0, 1))
        points, allowed = points[:, used], allowed[:, :, used]
        # The roof's centre is one point for every step, so a little of the outline tells its sites apart.
        places = np.dstack([points, np.broadcast_to(1e-3 * outline[:, None], (*points.shape[:2], 2))])
        return cls(points, normals, np.array([np.argwhere(ok)[KDTree(places[ok]).query(places)[1]] for ok in allowed]))


def mirrored_step(steps: Array) -> Array:
    """The step across the long axis or, for a step on that axis, at its other end."""
    return np.where(steps % (STEPS // 2) == 0, STEPS // 2 - steps, STEPS - steps)


def _takes(points: Array, on_roof: Array, mounts: Mounts, kind: SensorKind) -> Array:
    surfaces = [surface for surface in mounts.surfaces if kind in surface.kinds or not surface.kinds]
    offered = _any([surface.holds(points) & (on_roof == (surface.on == "roof")) for surface in surfaces], points)
    return offered & ~_any([block.holds(points) for block in mounts.keep_out], points)


def _any(masks: Sequence[Array], points: Array) -> Array:
    return np.any([np.zeros(points.shape[:2], bool), *masks], axis=0)


def _outline(host: VehicleKind) -> tuple[Array, Array]:
    """Points around the body, (STEPS, 2), with one at each corner, and their outward directions in degrees."""
    steps, x, y = np.arange(STEPS), host.length_m / 2, host.width_m / 2
    if host.round:
        angles = steps * 360 / STEPS
        return x * np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))]), angles
    first = int(np.clip(round(STEPS / 4 * y / (x + y)), 1, STEPS // 4 - 1))
    corners = np.array([first, STEPS // 2 - first, STEPS // 2 + first, STEPS - first])
    outline = [np.interp(steps, corners, ends, period=STEPS) for ends in ([x, -x, -x, x], [y, y, -y, -y])]
    passed = np.searchsorted(corners, steps, "left") + np.searchsorted(corners, steps, "right")
    return np.column_stack(outline), 45.0 * passed
