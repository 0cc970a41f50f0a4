"""From an agent's action to its vehicle's commands, and from the scripted driver's advice back to an action."""

import numpy as np
from gymnasium import Space, spaces

from roadbed.envs.compiled import Array, Record, inline, kernel
from roadbed.envs.rl.course import Course
from roadbed.envs.world.controls import SPEED_RESPONSE_S, SPEED_STEP
from roadbed.envs.world.drivers import steering_back
from roadbed.envs.world.state import DIRECT, FASTER, KEEP, LEFT, MANOEUVRE, MANOEUVRES, RIGHT, SLOWER, Worlds
from roadbed.envs.world.tracking import changeable

LOCK_GRIP = 0.6  # the share of the tyres' grip that full steering asks for at speed
TOP_REFERENCE = 1.2  # of the limit: the reference speed of the action 1


def action_space(action: str) -> Space:
    if action == "manoeuvre":
        return spaces.Discrete(len(MANOEUVRES))
    return spaces.Box(-1.0, 1.0, (2 if action == "continuous" else 1,), np.float32)


@inline
def clip(value: float) -> float:
    return min(max(value, -1.0), 1.0)


@inline
def full_lock(rules: Record, kind: Record, speed: float) -> float:
    """1/m, the curvature of the action 1. It falls with speed, so that the action's whole range stays of use."""
    return min(kind.max_bend, LOCK_GRIP * rules.grip / (speed * speed + 1e-9))


@inline
def _full_pedal(rules: Record, kind: Record, sign: float) -> float:
    return min(kind.max_acceleration if sign > 0.0 else kind.max_braking, rules.grip)


@inline
def act(course: Course, worlds: Worlds, world: int, actions: Array) -> None:
    """Command the vehicles of a world's agents. `actions` has a row for each agent of every world."""
    task, rules, kind, agents = course.task[0], worlds.rules[0], worlds.kinds[0], course.agents[world]
    for row in range(len(agents)):
        vehicle, action = worlds.vehicles[world, row], actions[world * len(agents) + row]
        if agents[row].terminated or agents[row].truncated:
            continue
        if task.control == DIRECT:
            vehicle.acceleration = clip(action[0]) * _full_pedal(rules, kind, action[0])
            vehicle.steering = clip(action[1]) * full_lock(rules, kind, vehicle.speed)
        elif task.control == MANOEUVRE:
            vehicle.manoeuvre = int(action[0])
        else:
            vehicle.reference_speed = 0.5 * (1.0 + clip(action[0])) * TOP_REFERENCE * task.limit


@kernel
def advise_actions(course: Course, worlds: Worlds, actions: Array) -> None:
    """Fill `actions` with those that come nearest to what each vehicle's own driver would do."""
    task, rules, kind, agents = course.task[0], worlds.rules[0], worlds.kinds[0], course.agents.shape[1]
    for index in range(len(actions)):
        world, row = index // agents, index % agents
        vehicle, agent, action = worlds.vehicles[world, row], course.agents[world, row], actions[index]
        push = vehicle.advised_acceleration
        wanted = vehicle.speed + push * SPEED_RESPONSE_S
        if task.control == DIRECT:
            # Under direct control the route is that of the nearest lane, so a change must be remembered.
            lanes = agent.wanted_lane - vehicle.lane
            if vehicle.advised_lane_change or abs(lanes) != 1 or not changeable(worlds.legs[vehicle.leg]):
                lanes = vehicle.advised_lane_change
            agent.wanted_lane = vehicle.lane + lanes
            steering = steering_back(rules, kind, vehicle, vehicle.offset - lanes * rules.lane_width)
            action[0] = clip(push / _full_pedal(rules, kind, push))
            action[1] = clip(steering / full_lock(rules, kind, vehicle.speed))
        elif task.control == MANOEUVRE:
            steps = (wanted - vehicle.reference_speed) / (SPEED_STEP * kind.cruise_speed)
            if vehicle.advised_lane_change:
                action[0] = LEFT if vehicle.advised_lane_change > 0 else RIGHT
            else:
                stopping = push < 0.0 < vehicle.reference_speed and wanted < SPEED_STEP * kind.cruise_speed
                action[0] = SLOWER if steps < -0.5 or stopping else FASTER if steps > 0.0 and push > 0.0 else KEEP
        else:
            action[0] = clip(2.0 * wanted / (TOP_REFERENCE * task.limit) - 1.0)
