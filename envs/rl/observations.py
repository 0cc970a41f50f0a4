"""An agent's observation as a row of numbers in [−1, 1]: its own state, then its ranges or its neighbours."""

import math

import numpy as np
from gymnasium import Space, spaces

from roadbed.envs.compiled import Array, Record, inline
from roadbed.envs.rl.actions import clip, full_lock
from roadbed.envs.rl.course import DETECTED, NEIGHBOURS, RANGES, Course
from roadbed.envs.rl.driving_settings import DrivingSettings
from roadbed.envs.rl.judging import lane_offset
from roadbed.envs.world.state import Worlds
from roadbed.envs.world.tracking import nearest_sample

OWN = (
    "speed",
    "reference_speed",
    "offset",
    "drift",
    "heading_error",
    "yaw_rate",
    "curvature",
    "curvature_soon",
    "curvature_later",
    "lanes_left",
    "lanes_right",
    "to_junction",
    "turn",
    "to_goal",
)
COLUMNS = ("present", "x", "y", "vx", "vy", "cos", "sin", "length")
_OWN, _COLUMNS = len(OWN), len(COLUMNS)

SOON_S, LATER_S, HORIZON_S = 0.3, 1.0, 4.0  # distances ahead, in seconds at the limit
LONGEST_M = 20.0


def observation_names(settings: DrivingSettings, beams: int) -> tuple[str, ...]:
    """The name of each number in a row. With a camera, the row holds the agent's own state alone."""
    if settings.observation == "ranges":
        return (*OWN, *(f"{name}_{beam}" for name in ("range", "closing") for beam in range(beams)))
    places = range(0 if settings.observation == "camera" else settings.neighbours)
    return (*OWN, *(f"{name}_{place}" for place in places for name in COLUMNS))


def observation_space(settings: DrivingSettings, beams: int) -> Space:
    if settings.observation == "camera":
        return spaces.Box(0, 255, (*settings.camera_size[::-1], 3), np.uint8)
    return spaces.Box(-1.0, 1.0, (len(observation_names(settings, beams)),), np.float32)


@inline
def observe(course: Course, worlds: Worlds, world: int, row: int, slot: int, out: Array) -> None:
    """Fill one agent's row, after its sensors have scanned the bodies around it."""
    task = course.task[0]
    _own_state(task, worlds, course.agents[world, row], worlds.vehicles[world, row], out)
    if task.observation == RANGES:
        beams = len(course.cones)
        for beam in range(beams):
            echo, share, closing = course.echoes[slot, beam], 1.0, 0.0
            if echo.distance < math.inf:
                share, closing = min(echo.distance / course.cones[beam].far, 1.0), clip(echo.closing / task.limit)
            out[_OWN + beam], out[_OWN + beams + beam] = share, closing
    elif task.observation in (NEIGHBOURS, DETECTED):
        _table(task, course.near[slot], course.nearby[slot], course.agents[world, row].found, out[_OWN:])


@inline
def _own_state(task: Record, worlds: Worlds, agent: Record, vehicle: Record, out: Array) -> None:
    rules, leg = worlds.rules[0], worlds.legs[vehicle.leg]
    per_speed, per_lock = 1.0 / task.limit, 1.0 / full_lock(rules, worlds.kinds[0], vehicle.speed)
    steered = abs(vehicle.speed) * per_speed
    out[0] = clip(vehicle.speed * per_speed - 1.0)
    out[1] = clip(vehicle.reference_speed * per_speed - 1.0)
    out[2] = clip(lane_offset(worlds, vehicle) / (0.5 * rules.lane_width + rules.shoulder))
    out[3] = clip((vehicle.speed * vehicle.heading_error + vehicle.side_speed) / rules.lane_width)
    out[4] = clip(2.0 * vehicle.heading_error)
    out[5] = clip(vehicle.yaw_rate * per_lock * per_speed / max(steered, 0.1))
    out[6] = clip(vehicle.curvature * per_lock)
    out[7] = clip(_curvature_ahead(worlds, vehicle, SOON_S * task.limit) * per_lock)
    out[8] = clip(_curvature_ahead(worlds, vehicle, LATER_S * task.limit) * per_lock)
    out[9] = 0.5 * min(leg.first_lane + leg.lanes - 1 - vehicle.lane, 2)
    out[10] = 0.5 * min(vehicle.lane - leg.first_lane, 2)
    out[11] = clip(vehicle.to_junction * per_speed / HORIZON_S)
    out[12] = 0.0
    if vehicle.crossing >= 0:
        crossing = worlds.legs[vehicle.crossing]
        first, last = worlds.samples[crossing.first_sample], worlds.samples[crossing.first_sample + crossing.steps]
        out[12] = clip(last.sin * first.cos - last.cos * first.sin)
    out[13] = clip((agent.goal - agent.reached) * per_speed / HORIZON_S)


@inline
def _curvature_ahead(worlds: Worlds, vehicle: Record, metres: float) -> float:
    index, station = vehicle.leg, vehicle.station + metres
    while station > worlds.legs[index].length and not worlds.legs[index].last:
        station -= worlds.legs[index].length
        index += 1
    return nearest_sample(worlds, worlds.legs[index], station)[2]


@inline
def _table(task: Record, near: Array, nearby: Array, found: int, out: Array) -> None:
    """The nearest vehicles first, and then rows of zeros."""
    for index in range(len(out)):
        out[index] = 0.0
    floor, previous = -1.0, -1
    for place in range(task.neighbours):
        least, chosen = task.table_range**2, -1
        for index in range(found):
            other = nearby[index]
            squared = other.x**2 + other.y**2
            listed = other.vehicle and (other.detected or task.observation == NEIGHBOURS)
            if listed and squared < least and (squared > floor or (squared == floor and index > previous)):
                least, chosen = squared, index
        if chosen < 0:
            break
        floor, previous = least, chosen
        other, entry = nearby[chosen], out[place * _COLUMNS :]
        entry[0], entry[1], entry[2] = 1.0, other.x / task.table_range, other.y / task.table_range
        entry[3], entry[4] = clip(0.5 * other.vx / task.limit), clip(0.5 * other.vy / task.limit)
        entry[5], entry[6] = clip(other.cos), clip(other.sin)
        entry[7] = clip(2.0 * near[chosen].half[0] / LONGEST_M)
