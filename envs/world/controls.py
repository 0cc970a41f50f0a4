"""From whoever controls a vehicle to what is asked of its tyres."""

import math

import numpy as np

from roadbed.envs.compiled import Record, inline
from roadbed.envs.draws import jitter, mix
from roadbed.envs.world.state import DIRECT, FASTER, KEEP, LEFT, MANOEUVRE, RIGHT, SCRIPTED, SLOWER, Worlds
from roadbed.envs.world.tracking import changeable, shift_route

# A reference speed is followed with this time constant, within these accelerations.
SPEED_RESPONSE_S = 0.4
SPEED_BRAKING = 6.0  # m/s²
SPEED_ACCELERATION = 3.0
SPEED_STEP = 0.1  # of its kind's cruise speed, for "faster" and "slower"
_SWERVE_GRIP = 0.1  # the share of its grip that noise may take from a robot; it binds above about 3 m/s


@inline
def noise_key(clock: Record) -> np.uint64:
    """The key of this decision's wheel speed errors."""
    return mix(mix(clock.key, -2), clock.steps)


@inline
def speed_error(rules: Record, vehicle: Record, key: np.uint64, row: int) -> float:
    """The relative error of a vehicle's set speed. A robot's two wheels err apart."""
    if vehicle.round:
        return 0.5 * rules.noise * (jitter(key, 2 * row) + jitter(key, 2 * row + 1))
    return rules.noise * jitter(key, 2 * row)


@inline
def command(worlds: Worlds, world: int) -> None:
    """Begin a decision: set every vehicle's drive and wheel angle."""
    rules, clock, vehicles = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world]
    key = noise_key(clock)
    clock.steps += 1
    clock.stale = True
    for row in range(clock.count):
        vehicle = vehicles[row]
        kind = worlds.kinds[vehicle.kind]
        if vehicle.control == SCRIPTED:
            vehicle.acceleration, vehicle.steering = vehicle.advised_acceleration, vehicle.advised_steering
        if vehicle.control in (SCRIPTED, DIRECT):
            vehicle.reference_speed = vehicle.speed  # where manoeuvres would start from
        else:
            if vehicle.control == MANOEUVRE:
                _manoeuvre(rules, worlds.legs[vehicle.leg], kind, vehicle)
            wanted = vehicle.reference_speed * (1.0 + speed_error(rules, vehicle, key, row))
            acceleration = (wanted - vehicle.speed) / SPEED_RESPONSE_S
            vehicle.acceleration = min(max(acceleration, -SPEED_BRAKING), SPEED_ACCELERATION)
            vehicle.steering = vehicle.advised_steering

        most = kind.max_acceleration if vehicle.speed < kind.top_speed else 0.0
        drive = min(max(vehicle.acceleration, -kind.max_braking), most)
        bend = min(max(vehicle.steering, -kind.max_bend), kind.max_bend)
        if vehicle.round and vehicle.control != DIRECT:
            swerve = rules.noise * (jitter(key, 2 * row + 1) - jitter(key, 2 * row)) / (2.0 * vehicle.half_width)
            limit = _SWERVE_GRIP * rules.grip / (vehicle.speed**2 + 1e-9)
            bend += min(max(swerve, -limit), limit)
        if vehicle.crashed or math.isnan(vehicle.acceleration + vehicle.steering):  # a NaN would end up as an index
            drive, bend = -kind.max_braking, 0.0
        tangent = 2.0 * kind.axle * bend
        vehicle.drive, vehicle.bend, vehicle.wheel_cos = drive, bend, 1.0 / math.sqrt(1.0 + tangent * tangent)
        vehicle.wheel_sin = tangent * vehicle.wheel_cos
        vehicle.last_x, vehicle.last_y = vehicle.x, vehicle.y


@inline
def _manoeuvre(rules: Record, leg: Record, kind: Record, vehicle: Record) -> None:
    side = (vehicle.manoeuvre == LEFT) - (vehicle.manoeuvre == RIGHT)
    # It aims no further than the lane next to the one it is in.
    reachable = abs(leg.lane + side - vehicle.lane) <= 1
    if changeable(leg) and reachable and leg.first_lane <= leg.lane + side < leg.first_lane + leg.lanes:
        shift_route(vehicle, side, rules.lane_width)
    change = ((vehicle.manoeuvre == FASTER) - (vehicle.manoeuvre == SLOWER)) * SPEED_STEP * kind.cruise_speed
    vehicle.reference_speed = min(max(vehicle.reference_speed + change, 0.0), kind.top_speed)
    vehicle.manoeuvre = KEEP
