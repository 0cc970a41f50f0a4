"""Springs, dampers and tyres for bodies that Bullet moves in six degrees of freedom."""

import math

from roadbed.envs.compiled import Array, Record, inline, kernel
from roadbed.envs.world.bodies import Vector
from roadbed.envs.world.controls import command
from roadbed.envs.world.kinematic import fill_bodies
from roadbed.envs.world.state import GRAVITY, Worlds
from roadbed.envs.world.tyres import tyre_forces

RIDE_FREQUENCY = 8.0  # rad/s
RIDE_DAMPING = 0.5  # of critical
_ON_ITS_WHEELS = 0.5  # the least upward part of a body's up direction
_SLOW_TURN = 0.05  # the sine of half the angle turned in a step, up to which motions are derived to one part in 10⁹

# A pose is a row of position and quaternion (x, y, z, w); a motion is a row of velocity and angular velocity.


@inline
def _axes(pose: Array) -> tuple[Vector, Vector, Vector]:
    """The body's forward, left and up directions."""
    x, y, z, w = pose[3], pose[4], pose[5], pose[6]
    return (
        (1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + z * w), 2.0 * (x * z - y * w)),
        (2.0 * (x * y - z * w), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + x * w)),
        (2.0 * (x * z + y * w), 2.0 * (y * z - x * w), 1.0 - 2.0 * (x * x + y * y)),
    )


@kernel
def exchange(worlds: Worlds, poses: Array, motions: Array, wrenches: Array, deciding: bool) -> None:
    """Copy Bullet's state into the vehicles' records, and fill `wrenches` (3, rows, 3): force, point and torque."""
    rules = worlds.rules[0]
    if deciding:
        command(worlds, 0)
    for row in range(len(poses)):
        vehicle, pose, motion = worlds.vehicles[0, row], poses[row], motions[row]
        kind = worlds.kinds[vehicle.kind]
        forward, left, up = _axes(pose)
        scale = 1.0 / max(math.sqrt(forward[0] ** 2 + forward[1] ** 2), 1e-9)
        cos, sin = forward[0] * scale, forward[1] * scale
        vehicle.x, vehicle.y, vehicle.cos, vehicle.sin, vehicle.yaw_rate = pose[0], pose[1], cos, sin, motion[5]
        vehicle.speed, vehicle.side_speed = motion[0] * cos + motion[1] * sin, motion[1] * cos - motion[0] * sin

        load, front, roll, pitch = _springs(kind, pose, motion, forward, left)
        if up[2] < _ON_ITS_WHEELS:
            load = roll = pitch = 0.0
        push, side, yaw = tyre_forces(kind, vehicle, rules.grip * load / GRAVITY, front, 1.0 / rules.physics_s)
        roll, pitch = roll + kind.lever * side, pitch - kind.lever * push
        force = (push * cos - side * sin, push * sin + side * cos, load)
        torque = (roll * cos - pitch * sin, roll * sin + pitch * cos, yaw)
        for axis in range(3):
            wrenches[0, row, axis], wrenches[1, row, axis] = kind.mass * force[axis], pose[axis]
            wrenches[2, row, axis] = kind.mass * torque[axis]


@kernel
def motions_between(before: Array, after: Array, rate: int, motions: Array) -> bool:
    """Fill the motions with which Bullet took free bodies from one pose to the next. False if one spins too fast."""
    for row in range(len(before)):
        old, new, motion = before[row], after[row], motions[row]
        cos = new[3] * old[3] + new[4] * old[4] + new[5] * old[5] + new[6] * old[6]  # of half the angle turned
        squared = 0.0
        for axis in range(3):
            own, one, other = 3 + axis, 3 + (axis + 1) % 3, 3 + (axis + 2) % 3
            motion[axis] = (new[axis] - old[axis]) * rate
            motion[own] = old[6] * new[own] - new[6] * old[own] + old[one] * new[other] - old[other] * new[one]
            squared += motion[own] ** 2
        if squared > _SLOW_TURN**2:
            return False
        scale = math.copysign(2.0 * rate, cos) * (1.0 + squared * (1.0 / 6.0 + 0.075 * squared))  # the arcsine's series
        for axis in range(3, 6):
            motion[axis] *= scale
    return True


@inline
def _springs(kind: Record, pose: Array, motion: Array, forward: Vector, left: Vector) -> tuple[float, ...]:
    """The four springs' load, the front axle's share of it, and their roll and pitch torques, per unit mass."""
    load = front = roll = pitch = 0.0
    for corner in range(4):
        x = kind.spring_x if corner < 2 else -kind.spring_x
        y = kind.spring_y if corner % 2 else -kind.spring_y
        rise = pose[2] - kind.centre_height + x * forward[2] + y * left[2]
        rate = motion[2] + motion[3] * (x * forward[1] + y * left[1]) - motion[4] * (x * forward[0] + y * left[0])
        force = 0.25 * max(GRAVITY - RIDE_FREQUENCY * (RIDE_FREQUENCY * rise + 2.0 * RIDE_DAMPING * rate), 0.0)
        if RIDE_FREQUENCY**2 * rise > GRAVITY:  # the wheel hangs in the air
            force = 0.0
        load, roll, pitch = load + force, roll + y * force, pitch - x * force
        front += force if corner < 2 else 0.0
    return load, front / max(load, 1e-9), roll, pitch


@kernel
def posed_bodies(worlds: Worlds, poses: Array, bodies: Array) -> None:
    """Fill a BODY array with the vehicles as Bullet holds them, pitched and rolled, and then the buildings."""
    fill_bodies(worlds, 0, bodies)
    for row in range(len(poses)):
        body, axes = bodies[row], _axes(poses[row])
        for first in range(3):
            body.centre[first] = poses[row, first]
            for second in range(3):
                body.axes[first, second] = axes[first][second]
