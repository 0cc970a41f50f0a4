"""Detection in pybullet: the model's rays, cast by Bullet at the bodies that it holds."""

import math
from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from roadbed.envs.compiled import Array, inline, kernel, record_type
from roadbed.envs.sensing.rays import RAYS, aim, in_reach, look, origin, outline_radius, overlap
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.shell import shell_distance
from roadbed.envs.traffic.region import Region
from roadbed.envs.traffic.scenes import Scenes, host_origins
from roadbed.envs.world.bodies import Vector, along, centre, dot, slab
from roadbed.envs.world.vehicles import VehicleKind

RAY = record_type(
    start=(np.float64, 3),  # m, in the world
    end=(np.float64, 3),
    blind=np.float64,  # the share of it that is nearer than the beam's least range
    sensor=np.int64,
    sighting=np.int64,
)


class Stage(Protocol):
    """A pybullet world at one instant."""

    def bodies(self) -> Array:
        """BODY in world coordinates; row 0 is the host."""

    def cast(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The row that each ray hits (negative for none, or the ground), and how far along it."""


def detect_live(
    rig: Rig, frames: Iterable[Stage], host: VehicleKind, region: Region, seed: int, noise_deg: float
) -> tuple[Scenes, Array]:
    """What was there to be seen, and which sightings each sensor detects, bool (sensors, sightings)."""
    spans, columns, rays = [], [np.zeros((len(rig), 0), bool)], np.empty(0, RAY)
    shell, box = rig.tree, host.body()
    for frame, stage in enumerate(frames):
        bodies = stage.bodies()
        scene = Scenes.around(bodies[:1], bodies[1:], np.zeros(len(bodies) - 1, np.int64), host, region)
        targets, seen = scene.sightings, np.zeros((len(rig), len(scene.sightings)), bool)
        if len(rays) < (most := len(rig.cones) * len(targets) * (RAYS - 1)):
            rays = np.empty(most, RAY)
        pose = np.concatenate([bodies["axes"][0], host_origins(bodies[:1], host)])
        # Most targets stop the first ray, so the others are cast only at those that did not.
        for first, last in ((0, 1), (1, RAYS)):
            turn = (int(seed), frame, math.radians(noise_deg), first, last)
            count = _aim(rig.cones, targets, pose, shell, box, *turn, seen, rays)
            if count:
                rows, fractions = stage.cast(rays["start"][:count], rays["end"][:count])
                _mark(rays[:count], rows.astype(np.int64, copy=False), fractions, bodies, targets, seen)
        spans.append(scene)
        columns.append(seen)
    return join_frames(spans), np.hstack(columns)


def join_frames(frames: list[Scenes]) -> Scenes:
    """One span from scenes of one frame each."""
    return Scenes(
        bodies=np.concatenate([frame.bodies for frame in frames], dtype=frames[0].bodies.dtype),
        starts=np.cumsum([0, *(len(frame.bodies) for frame in frames)]),
        sighted=np.concatenate([frame.sighted for frame in frames]),
        ground=np.concatenate([frame.ground for frame in frames]),
    )


@inline
def _place(pose: Array, point: Vector, out: Array) -> None:
    for k in range(3):
        out[k] = pose[3, k] + point[0] * pose[0, k] + point[1] * pose[1, k] + point[2] * pose[2, k]


@inline
def past_host(shell: Any, host: Array, start: Vector, direction: Vector) -> float:
    """How far along a ray Bullet takes over; infinite if the host's real surface stops it.

    Bullet holds the box around that surface, which must not stop a ray that passes over the bonnet.
    """
    if shell is None:
        return 0.0
    if shell_distance(shell, start, direction) < math.inf:
        return math.inf
    enter, leave = 0.0, math.inf
    for k in range(3):
        first, last = slab(start[k] - host[0].centre[k], direction[k], host[0].half[k] + 0.005)
        enter, leave = max(enter, first), min(leave, last)
    return leave if enter <= leave else 0.0


@kernel
def _aim(
    cones: Array,
    targets: Array,
    pose: Array,  # (4, 3): the host's axes and origin in the world
    shell: Any,
    host: Array,
    seed: int,
    frame: int,
    noise: float,
    first_ray: int,
    last_ray: int,
    seen: Array,
    rays: Array,
) -> int:
    count = 0
    for index in range(len(cones)):
        cone = cones[index]
        axes, start = look(cone, seed, frame, noise), origin(cone)
        for sighting in range(len(targets)):
            body = targets[sighting]
            if seen[cone.sensor, sighting] or not in_reach(cone, axes, body):
                continue
            right, left = overlap(cone, axes, body)
            offset = along(centre(body), start, -1.0)
            length = min(cone.far, math.sqrt(dot(offset, offset)) + outline_radius(body) + body.half[2])
            for number in range(first_ray, last_ray if right <= left else first_ray):
                exists, direction = aim(cone, axes, body, right, left, number)
                skip = past_host(shell, host, start, direction) if exists else math.inf
                if skip < length:
                    ray = rays[count]
                    _place(pose, along(start, direction, skip), ray.start)
                    _place(pose, along(start, direction, length), ray.end)
                    ray.blind, ray.sensor, ray.sighting = (cone.near - skip) / (length - skip), cone.sensor, sighting
                    count += 1
    return count


@kernel
def _mark(rays: Array, rows: Array, fractions: Array, bodies: Array, targets: Array, seen: Array) -> None:
    for index in range(len(rays)):
        ray, row = rays[index], rows[index]
        target = targets[ray.sighting]
        if row > 0 and bodies[row].id == target.id and bodies[row].kind == target.kind:
            seen[ray.sensor, ray.sighting] |= fractions[index] >= ray.blind
