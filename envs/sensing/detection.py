"""Compiled detection: the model's rays, cast at exact solids."""

import math
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, kernel, spread
from roadbed.envs.sensing.rays import RAYS, Axes, aim, in_reach, look, origin, overlap
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.shell import shell_distance
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.bodies import Vector, along, centre, dot, hit_distance

LEVEL_GROUND = np.array([[0.0, 0.0, 1.0, 0.0]])


def detect(rig: Rig, scenes: Scenes, host: Array, seed: int = 0, noise_deg: float = 0.0) -> Array:
    """Which sightings each sensor detects, bool (sensors, sightings). `host` is the host's BODY in its own frame."""
    return _run(rig, scenes, host, seed, noise_deg, hiding=True)


def detect_each(rig: Rig, bodies: Array, host: Array) -> Array:
    """The same for bodies that stand around the host one at a time, so that none hides another."""
    return _run(rig, Scenes(bodies, np.array([0, len(bodies)]), np.ones(len(bodies), bool), LEVEL_GROUND), host)


def _run(rig: Rig, scenes: Scenes, host: Array, seed: int = 0, noise_deg: float = 0.0, hiding: bool = False) -> Array:
    seen = np.zeros((len(rig), np.count_nonzero(scenes.sighted)), np.bool_)
    scene = (scenes.bodies, scenes.starts, scenes.sighted, np.ascontiguousarray(scenes.ground))
    settings = (host, rig.tree, int(seed), math.radians(noise_deg), hiding)
    spread(_detect, len(rig.cones), rig.cones, *scene, *settings, seen, grain=1 + 30_000 // (1 + seen.shape[1]))
    return seen


@inline
def _blocker(bodies: Array, first: int, last: int, target: int, start: Vector, direction: Vector, reach: float) -> int:
    """A row from `first` up to `last` that stops the ray short of `reach`; −1 if none does."""
    for row in range(first, last):
        body = bodies[row]
        offset = along(centre(body), start, -1.0)
        nearest = min(max(dot(offset, direction), 0.0), reach)
        miss = along(offset, direction, -nearest)
        near_ray = dot(miss, miss) < body.half[0] ** 2 + body.half[1] ** 2 + body.half[2] ** 2
        if near_ray and row != target and hit_distance(body, start, direction) < reach:
            return row
    return -1


@inline
def _to_host(host: Any, shell: Any, start: Vector, direction: Vector) -> float:
    if shell is None:
        return hit_distance(host, start, direction)
    return shell_distance(shell, start, direction)


@inline
def first_sight(
    cone: Record,
    axes: Axes,
    bodies: Array,
    target: int,
    first: int,
    last: int,
    host: Any,
    ground: Any,
    right: float,
    left: float,
    rays: int,
    shell: Any = None,  # Rig.tree, which takes the place of `host`
) -> tuple[float, Vector]:
    """The length and direction of the first of `rays` between two azimuths to reach the target; infinite if none."""
    body, start, blocker = bodies[target], origin(cone), -1
    for ray in range(rays if right <= left else 0):
        exists, direction = aim(cone, axes, body, right, left, ray)
        reach = hit_distance(body, start, direction) if exists else math.inf
        if (
            cone.near <= reach <= cone.far
            and (blocker < 0 or hit_distance(bodies[blocker], start, direction) >= reach)  # it often stops them all
            and dot((ground[0], ground[1], ground[2]), along(start, direction, reach)) + ground[3] >= 0.0
            and _to_host(host, shell, start, direction) > reach
        ):
            blocker = _blocker(bodies, first, last, target, start, direction, reach)
            if blocker < 0:
                return reach, direction
    return math.inf, axes[0]


@inline
def sees(
    cone: Record,
    axes: Axes,
    bodies: Array,
    target: int,
    first: int,
    last: int,
    host: Any,
    ground: Any,
    shell: Any = None,
) -> bool:
    """Whether a beam detects bodies[target], past the host, the ground and bodies[first:last], in the host's frame."""
    right, left = overlap(cone, axes, bodies[target])
    return first_sight(cone, axes, bodies, target, first, last, host, ground, right, left, RAYS, shell)[0] < math.inf


@kernel
def _detect(
    start: int,
    stop: int,
    cones: Array,
    bodies: Array,
    starts: Array,
    sighted: Array,
    ground: Array,
    host: Array,
    shell: Any,
    seed: int,
    noise: float,
    hiding: bool,
    seen: Array,
) -> None:
    for index in range(start, stop):
        cone, column = cones[index], 0
        for frame in range(len(starts) - 1):
            first, last = starts[frame], starts[frame + 1]
            if first == last:
                continue
            axes = look(cone, seed, frame, noise)
            for row in range(first, last):
                if sighted[row]:
                    if (
                        in_reach(cone, axes, bodies[row])
                        and not seen[cone.sensor, column]
                        and sees(
                            cone, axes, bodies, row, first, last if hiding else first, host[0], ground[frame], shell
                        )
                    ):
                        seen[cone.sensor, column] = True
                    column += 1
