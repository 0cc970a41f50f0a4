"""Sensors in the form that kernels read: one record for each beam."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.parts import Beam, Part
from roadbed.envs.sensing.shell import Shell, shell_of
from roadbed.envs.world.vehicles import VehicleKind

CONE = record_type(
    origin=(np.float64, 3),  # m, in the vehicle's frame
    yaw=(np.float64, 2),  # cosine and sine
    pitch=(np.float64, 2),
    near=np.float64,  # m
    far=np.float64,
    half_fov=np.float64,  # rad
    edge=(np.float64, 2),  # cosine and sine of half_fov
    half_vertical=np.float64,  # rad
    max_slope=np.float64,  # its tangent
    step=np.float64,  # rad between rays; 0 for a beam without gaps
    vertical_step=np.float64,
    key=np.uint64,  # of the sensor's pose: its noise depends on nothing else in the batch
    sensor=np.int64,  # the sensor that it belongs to
)

# A ray that starts inside a body misses it, so rays start this far outside the host, which can then block them.
STANDOFF_M = 0.01
MAX_DEPTH_M = 0.05  # a sensor may be sunk this far into the body
MAX_REACH_M = 2.0  # or stand this far from it


@dataclass(frozen=True, eq=False)
class Rig:
    """Any number of sensors: one layout's, or all the distinct ones of a population."""

    cones: Array  # CONE (beams,), in the order of their sensors
    positions: Array  # (sensors, 3) m
    prices: Array  # (sensors,)
    shell: Shell | None = None  # the host's real surface, if it is no plain solid

    @property
    def tree(self) -> tuple[Array, Array] | None:
        """The shell as kernels read it. With None, they are compiled without any code for it."""
        return self.shell.tree if self.shell else None

    def __len__(self) -> int:
        return len(self.prices)

    @classmethod
    def build(cls, poses: Array, parts: Sequence[Part], chosen: Array, host: VehicleKind) -> Self:
        """Sensors at `poses`, (n, 5) of x, y, z, yaw and pitch in degrees; sensor i is `parts[chosen[i]]`."""
        table = np.array([_cone(beam) for part in parts for beam in part.beams], CONE)
        sizes = np.array([len(part.beams) for part in parts], np.int64)
        sensor = np.repeat(np.arange(len(poses)), sizes[chosen])
        beam = np.arange(len(sensor)) - np.repeat(np.cumsum(sizes[chosen]) - sizes[chosen], sizes[chosen])
        cones = table[(np.cumsum(sizes) - sizes)[chosen][sensor] + beam]
        angles = np.radians(poses[:, 3:])
        turns = np.stack([np.cos(angles), np.sin(angles)], axis=-1)[sensor]
        shell = shell_of(host)
        origins = shell.surfaced(poses[:, :3], STANDOFF_M)[1] if shell else _outside(poses[:, :3], host)
        cones["origin"] = origins[sensor]
        cones["yaw"], cones["pitch"] = turns[:, 0], turns[:, 1]
        cones["key"], cones["sensor"] = _keys(poses)[sensor], sensor
        return cls(cones, np.ascontiguousarray(poses[:, :3]), np.array([part.price for part in parts])[chosen], shell)

    @classmethod
    def of(cls, layout: Layout, host: VehicleKind, source: object = "layout") -> Self:
        """A layout's sensors. It is refused on another vehicle than its own, or with a sensor that is not on it."""
        if layout.vehicle != host.name:
            raise InputError(f"{source}: made for the vehicle {layout.vehicle!r}, not for {host.name!r}")
        poses = np.array([sensor.pose for sensor in layout.sensors]).reshape(-1, 5)
        gaps = _beyond(poses[:, :3], host).max(axis=1)
        if shell := shell_of(host):
            gaps = np.where(gaps > MAX_REACH_M, gaps, -shell.surfaced(poses[:, :3], STANDOFF_M)[0])
        for index, gap in enumerate(gaps):
            if not -MAX_DEPTH_M <= gap <= MAX_REACH_M:
                raise InputError(
                    f"{source}: sensors[{index}] is {abs(gap):.2f} m {'inside' if gap < 0 else 'away from'} the body "
                    f"of {host.name!r} ({host.length_m} × {host.width_m} × {host.height_m} m); "
                    "positions are in metres from the ground under its centre"
                )
        return cls.build(poses, layout.sensors, np.arange(len(poses)), host)

    @classmethod
    def join(cls, rigs: Sequence["Rig"]) -> Self:
        """The sensors of several rigs, in turn."""
        cones = np.concatenate([rig.cones for rig in rigs], dtype=CONE)
        firsts = np.cumsum([0, *map(len, rigs[:-1])])
        cones["sensor"] += np.repeat(firsts, [len(rig.cones) for rig in rigs])
        positions, prices = (np.concatenate([getattr(rig, name) for rig in rigs]) for name in ("positions", "prices"))
        return cls(cones, positions, prices, rigs[0].shell)

    def part(self, start: int, stop: int) -> "Rig":
        """The sensors from `start` up to `stop`."""
        cones = self.cones[slice(*np.searchsorted(self.cones["sensor"], [start, stop]))].copy()
        cones["sensor"] -= start
        return Rig(cones, self.positions[start:stop], self.prices[start:stop], self.shell)


def _cone(beam: Beam) -> tuple[object, ...]:
    half, half_vertical = np.radians([beam.fov_deg, beam.vertical_fov_deg]) / 2
    view = (half, (np.cos(half), np.sin(half)), half_vertical, np.tan(half_vertical))
    steps = np.radians([beam.resolution_deg, beam.vertical_resolution_deg])
    return (0, 0, 0, beam.min_range_m, beam.range_m, *view, *steps, 0, 0)


def _keys(poses: Array) -> Array:
    odd = [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93, 0xFF51AFD7ED558CCD]
    return np.rint(poses * 1e4).astype(np.int64).view(np.uint64) @ np.array(odd, np.uint64)


def _beyond(points: Array, host: VehicleKind) -> Array:
    """How far each point is beyond the body along x, y and z, (n, 3); for a round one, along the radius and z."""
    body = host.body()[0]
    gaps = np.abs(points - body["centre"]) - body["half"]
    if host.round:
        gaps[:, 0] = gaps[:, 1] = np.hypot(points[:, 0], points[:, 1]) - body["half"][0]
    return gaps


def _outside(points: Array, host: VehicleKind) -> Array:
    """Points on or just under the skin, moved out to STANDOFF_M from each face that they are nearest to."""
    gaps = _beyond(points, host)
    moves = np.where(gaps >= gaps.max(axis=1, keepdims=True) - 1e-9, np.maximum(STANDOFF_M - gaps, 0), 0)
    outward = np.sign(points - host.body()[0]["centre"])
    if host.round:
        outward[:, :2] = points[:, :2] / np.maximum(np.hypot(points[:, :1], points[:, 1:2]), 1e-9)
    return points + moves * outward
