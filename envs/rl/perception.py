"""What an agent's sensors make of the bodies around it, by the detection model of `roadbed.envs.sensing`.

Under kinematic physics the model's rays are cast at exact solids. Under Bullet they are queued for Bullet to cast.
"""

import math

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, record_type
from roadbed.envs.rl.course import BEAM_GROUP, Course
from roadbed.envs.sensing.bitsets import count_bits
from roadbed.envs.sensing.detection import first_sight
from roadbed.envs.sensing.embodied import past_host
from roadbed.envs.sensing.rays import RAYS, aim, in_reach, look, origin, outline_radius, overlap, sensor_axes
from roadbed.envs.world.bodies import Vector, along, axis, centre, direction_in, dot, point_in
from roadbed.envs.world.kinematic import fill_body
from roadbed.envs.world.state import Worlds

QUEUED = record_type(  # a ray for Bullet
    start=(np.float64, 3),  # m, in the world
    end=(np.float64, 3),
    direction=(np.float64, 2),  # in the agent's frame
    skipped=np.float64,  # m from the sensor to `start`
    length=np.float64,  # and to `end`
    beam=np.int64,
    target=np.int64,  # a row of Course.near
)

_LEVEL_GROUND = (0.0, 0.0, 1.0, 0.0)
_ROUNDING_M = 0.002  # of single precision, at a sensor's greatest range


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
def _beams_on(wedges: Array, first: int, body: Record) -> np.uint32:
    """A bit for each of the BEAM_GROUP beams from `first` whose wedge touches a body. It has no branch, for speed."""
    single = np.float32
    x, y = single(body.centre[0]), single(body.centre[1])
    length, width, height = body.half[0], body.half[1], body.half[2]
    long_x, long_y = single(length * body.axes[0, 0]), single(length * body.axes[0, 1])
    wide_x, wide_y = single(width * body.axes[1, 0]), single(width * body.axes[1, 1])
    pad = single(height * (abs(body.axes[2, 0]) + abs(body.axes[2, 1])) + _ROUNDING_M)  # for a body that leans
    bits = np.uint32(0)
    for bit in range(BEAM_GROUP):
        beam = np.uint64(first + bit)
        off_x, off_y, cos, sin = x - wedges[0, beam], y - wedges[1, beam], wedges[2, beam], wedges[3, beam]
        ahead, aside = off_x * cos + off_y * sin, abs(off_y * cos - off_x * sin)
        deep = abs(long_x * cos + long_y * sin) + abs(wide_x * cos + wide_y * sin) + pad
        broad = abs(long_y * cos - long_x * sin) + abs(wide_y * cos - wide_x * sin) + pad
        front = ahead + deep + wedges[5, beam]
        inside = (front >= 0) & (aside - broad <= front * wedges[4, beam]) & (ahead - deep <= wedges[6, beam])
        bits = np.uint32(bits | np.uint32(np.uint32(inside) << np.uint32(bit)))
    return bits


@inline
def scan(course: Course, worlds: Worlds, world: int, row: int, slot: int, queue: Array | None) -> int:
    """Point every beam at the bodies that `gather` found. With a queue, return how many rays now wait in it.

    A single ray reports whatever it meets first. A wider beam reports the nearest vehicle that it detects.
    """
    task, clock, near, waiting = course.task[0], worlds.clocks[world], course.near[slot], 0
    found, frame = course.agents[world, row].found, clock.steps * course.agents.shape[1] + row
    host = course.host[0]
    for beam in range(len(course.cones)):
        course.echoes[slot, beam].distance = math.inf
    for target in range(found):
        body, nearby = near[target], course.nearby[slot, target]
        for first in range(0, len(course.cones), BEAM_GROUP):
            bits = np.int64(_beams_on(course.wedges, first, body))
            while bits:
                beam = first + int(count_bits(np.uint64((bits & -bits) - 1)))
                bits &= bits - 1
                cone, right, left, rays = course.cones[beam], 0.0, 0.0, 1
                axes = sensor_axes(cone.yaw[0], cone.yaw[1], cone.pitch[0], cone.pitch[1])
                if task.noise > 0.0:
                    axes = look(cone, clock.key, frame, task.noise)
                if cone.half_fov > task.ray_half_fov:
                    if not (nearby.vehicle and in_reach(cone, axes, body)):
                        continue
                    (right, left), rays = overlap(cone, axes, body), RAYS
                if queue is None:
                    distance, way = first_sight(
                        cone, axes, near, target, 0, found, host, _LEVEL_GROUND, right, left, rays, course.shell
                    )
                    _note(course.echoes[slot, beam], nearby, distance, way[0], way[1])
                else:
                    for number in range(rays if right <= left else 0):
                        exists, way = aim(cone, axes, body, right, left, number)
                        queue[waiting].beam, queue[waiting].target = beam, target
                        waiting += exists and _plan_ray(course, cone, body, way, queue[waiting])
    return waiting


@inline
def _plan_ray(course: Course, cone: Record, body: Record, way: Vector, ray: Record) -> bool:
    """Write a ray that is just long enough to reach a body, in the agent's frame. False if it cannot get there."""
    start = origin(cone)
    offset = along(centre(body), start, -1.0)
    ray.skipped = past_host(course.shell, course.host, start, way)
    ray.length = min(cone.far, math.sqrt(dot(offset, offset)) + outline_radius(body) + body.half[2])
    ray.direction[0], ray.direction[1] = way[0], way[1]
    _write(ray.start, along(start, way, ray.skipped))
    _write(ray.end, along(start, way, ray.length))
    return ray.skipped < ray.length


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
        nearby, distance = course.nearby[slot, ray.target], ray.skipped + fractions[index] * (ray.length - ray.skipped)
        fresh = ray.beam != beam or ray.target != target
        if fresh and rows[index] == nearby.row and distance >= course.cones[ray.beam].near:
            beam, target = ray.beam, ray.target
            _note(course.echoes[slot, beam], nearby, distance, ray.direction[0], ray.direction[1])


@inline
def _note(echo: Record, nearby: Record, distance: float, x: float, y: float) -> None:
    nearby.detected |= distance < math.inf
    if distance < echo.distance:
        echo.distance, echo.closing = distance, -(nearby.vx * x + nearby.vy * y)
