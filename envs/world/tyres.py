"""Tyre forces, the same under both physics: a single-track model, linear in slip up to the friction circle."""

import math

from roadbed.envs.compiled import Record, inline
from roadbed.envs.world.state import GRAVITY

CORNERING_STIFFNESS = 15.0  # side force per unit of static load and radian of slip; equal axles steer neutrally


@inline
def slide_time(kind: Record, speed: float) -> float:
    """Seconds in which the tyres cancel a sideways slide. The floor keeps a step stable at low speed."""
    return max(abs(speed) * (1.0 / (CORNERING_STIFFNESS * GRAVITY)), kind.tyre_lag)


@inline
def _within_grip(forward: float, side: float, grip: float) -> tuple[float, float]:
    squared = forward * forward + side * side
    if squared <= grip * grip:
        return forward, side
    scale = grip / math.sqrt(squared)
    return forward * scale, side * scale


@inline
def tyre_forces(kind: Record, vehicle: Record, grip: float, front: float, rate: float) -> tuple[float, float, float]:
    """Forward force, side force and yaw torque, per unit mass.

    `grip` is µ times the load per unit mass, `front` the front axle's share of it, and `rate` the steps a second.
    """
    speed, drive = vehicle.speed, vehicle.drive
    if drive < 0.0:  # brakes stop a vehicle, and never reverse it
        drive = min(max(-speed * rate, drive), -drive)
    stiffness = 1.0 / slide_time(kind, speed)
    if vehicle.round:
        forward, side = _within_grip(drive, -stiffness * vehicle.side_speed, grip)
        torque = kind.yaw_inertia * stiffness * (speed * vehicle.bend - vehicle.yaw_rate)
        most = 0.5 * grip * vehicle.half_width
        return forward, side, min(max(torque, -most), most)
    cos, sin, swing = vehicle.wheel_cos, vehicle.wheel_sin, kind.axle * vehicle.yaw_rate
    front_slide, rear_slide = (vehicle.side_speed + swing) * cos - speed * sin, vehicle.side_speed - swing
    push, hold = _within_grip(drive * front, -0.5 * stiffness * front_slide, grip * front)
    rear_push, rear_hold = _within_grip(drive * (1.0 - front), -0.5 * stiffness * rear_slide, grip * (1.0 - front))
    front_side = hold * cos + push * sin
    return push * cos - hold * sin + rear_push, front_side + rear_hold, kind.axle * (front_side - rear_hold)
