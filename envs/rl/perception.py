"""What an agent's sensors make of the bodies around it, by the detection model of `roadbed.envs.sensing`.

Under kinematic physics the model's rays are cast at exact solids. Under Bullet they are queued for Bullet to cast.
"""

import math

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, record_type
from roadbed.envs.rl.course import Course
from roadbed.envs.sensing.detection import first_sight
from roadbed.envs.sensing.rays import RAYS, Axes, aim, in_reach, look, origin, outline_radius, overlap
from roadbed.envs.world.bodies import Vector, along, axis, centre, direction_in, dot, point_in
from roadbed.envs.world.kinematic import fill_body
from roadbed.envs.world.state import Worlds

QUEUED = record_type(  # a ray for Bullet
    start=(np.float64, 3),  # m, in the world
    end=(np.float64, 3),
    direction=(np.float64, 2),  # in the agent's frame
    length=np.float64,
    beam=np.int64,
    target=np.int64,  # a row of Course.near
)

_LEVEL_GROUND = (0.0, 0.0, 1.0, 0.0)


@inline
def gather(course: Course, worlds: Worlds, world: int, row: int, slot: int, posed: Array | None) -> None:
    """List the bodies within an agent's reach, in its frame.

    `posed` holds the bodies as Bullet has them. With None, they are level.
    """
    vehicles, count, reach = worlds.vehicles[world], worlds.clocks[world].count, course.task[0].reach
    own, found = vehicles[row], 0
    for index in range(count + len(worlds.buildings)):
        near, nearby = course.near[slot, found], course.nearby[slot, found]
        if index < count:
            other = vehicles[index]
            x, y = other.x - own.x, other.y - own.y
            if x * x + y * y > (reach + other.half_length + other.half_width) ** 2 or index == row:
                continue
            fill_body(worlds.kinds[other.kind], other, near)
            cos, sin, speed, side_speed = other.cos, other.sin, other.speed, other.side_speed
        else:
            building = worlds.buildings[index - count]
            x, y = building.centre[0] - own.x, building.centre[1] - own.y
            if x * x + y * y > (reach + outline_radius(building)) ** 2:
                continue
            course.near[slot, found] = building
            cos, sin, speed, side_speed = building.axes[0, 0], building.axes[0, 1], 0.0, 0.0
        nearby.row, nearby.vehicle, nearby.detected = index, index < count, False
        nearby.x, nearby.y = x * own.cos + y * own.sin, y * own.cos - x * own.sin
        cos, sin = cos * own.cos + sin * own.sin, sin * own.cos - cos * own.sin
        nearby.cos, nearby.sin = cos, sin
        nearby.vx = speed * cos - side_speed * sin - own.speed
        nearby.vy = speed * sin + side_speed * cos - own.side_speed
        if posed is None:
            near.centre[0], near.centre[1] = nearby.x, nearby.y
            near.axes[0, 0], near.axes[0, 1], near.axes[1, 0], near.axes[1, 1] = cos, sin, -sin, cos
        else:
            _write(near.centre, along(point_in(posed[row], centre(posed[index])), centre(course.host[0]), 1.0))
            for number in range(3):
                _write(near.axes[number], direction_in(posed[row], axis(posed[index], number)))
        found += 1
    course.agents[world, row].found = found


@inline
def _write(out: Array, vector: Vector) -> None:
    out[0], out[1], out[2] = vector


@inline
def _on_ray(cone: Record, axes: Axes, body: Record) -> bool:
    """`in_reach` for a single ray, which can afford to be tight: most rays pass close by several bodies."""
    offset = along(centre(body), origin(cone), -1.0)
    aside = abs(dot(axes[1], offset))
    if aside > body.half[0] + body.half[1]:
        return False
    extent = body.half[0] * abs(dot(axes[1], axis(body, 0))) + body.half[1] * abs(dot(axes[1], axis(body, 1)))
    ahead, radius = dot(axes[0], offset), body.half[0] + body.half[1]
    return (body.round | (aside <= extent)) & (-radius < ahead) & (ahead < cone.far + radius)


@inline
def scan(course: Course, worlds: Worlds, world: int, row: int, slot: int, queue: Array | None) -> int:
    """Point every beam at the bodies that `gather` found. With a queue, return how many rays now wait in it.

    A single ray reports whatever it meets first. A wider beam reports the nearest vehicle that it detects.
    """
    task, clock, near, waiting = course.task[0], worlds.clocks[world], course.near[slot], 0
    found, frame = course.agents[world, row].found, clock.steps * course.agents.shape[1] + row
    for beam in range(len(course.cones)):
        cone, echo = course.cones[beam], course.echoes[slot, beam]
        echo.distance, echo.closing = math.inf, 0.0
        axes = look(cone, clock.key, frame, task.noise) if task.noise > 0.0 else look(cone, 0, 0, 0.0)
        single = cone.half_fov <= task.ray_half_fov
        for target in range(found):
            body, right, left, rays = near[target], 0.0, 0.0, 1
            if single:
                if not _on_ray(cone, axes, body):
                    continue
            elif course.nearby[slot, target].vehicle and in_reach(cone, axes, body):
                (right, left), rays = overlap(cone, axes, body), RAYS
            else:
                continue
            if queue is None:
                host = course.host[0]
                distance, way = first_sight(cone, axes, near, target, 0, found, host, _LEVEL_GROUND, right, left, rays)
                if distance < math.inf:
                    _note(echo, course.nearby[slot, target], distance, way[0], way[1])
            else:
                for number in range(rays if right <= left else 0):
                    exists, way = aim(cone, axes, body, right, left, number)
                    if exists:
                        ray, offset = queue[waiting], along(centre(body), origin(cone), -1.0)
                        ray.length = min(cone.far, math.sqrt(dot(offset, offset)) + outline_radius(body) + body.half[2])
                        _write(ray.start, origin(cone))
                        _write(ray.end, along(origin(cone), way, ray.length))
                        ray.direction[0], ray.direction[1], ray.beam, ray.target = way[0], way[1], beam, target
                        waiting += 1
    return waiting


@inline
def to_world(course: Course, own: Record, point: Array) -> None:
    """Move a point from the frame of the agent whose BODY is `own` into the world's."""
    local, moved = along((point[0], point[1], point[2]), centre(course.host[0]), -1.0), centre(own)
    for number in range(3):
        moved = along(moved, axis(own, number), local[number])
    _write(point, moved)


@inline
def read_hits(course: Course, slot: int, queue: Array, rows: Array, fractions: Array) -> None:
    """Take in what Bullet made of the first rays in a queue. Of a beam's rays at one body, the first to hit counts."""
    beam = target = -1
    for index in range(len(rows)):
        ray = queue[index]
        nearby, distance = course.nearby[slot, ray.target], fractions[index] * ray.length
        fresh = ray.beam != beam or ray.target != target
        if fresh and rows[index] == nearby.row and distance >= course.cones[ray.beam].near:
            beam, target = ray.beam, ray.target
            _note(course.echoes[slot, beam], nearby, distance, ray.direction[0], ray.direction[1])


@inline
def _note(echo: Record, nearby: Record, distance: float, x: float, y: float) -> None:
    nearby.detected = True
    if distance < echo.distance:
        echo.distance, echo.closing = distance, -(nearby.vx * x + nearby.vy * y)
