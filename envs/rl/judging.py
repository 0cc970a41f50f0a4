"""The driving task under either physics: where an episode starts, what each step is paid, and when it ends."""

import math

from roadbed.envs.compiled import Record, inline
from roadbed.envs.rl.course import Course
from roadbed.envs.world.state import SCRIPTED, Worlds

HEADWAY_S = 1.0


@inline
def begin(course: Course, worlds: Worlds, world: int, seed: int) -> None:
    """Hand the first vehicles of a world that has just started to its agents, and set their goals."""
    task = course.task[0]
    for row in range(course.agents.shape[1]):
        agent, vehicle = course.agents[world, row], worlds.vehicles[world, row]
        route, goal = worlds.routes[vehicle.route], vehicle.distance + task.goal
        if route.last_leg > route.first_leg:
            goal = max(worlds.legs[route.last_leg].start, vehicle.distance) + task.goal_beyond_junction
        if not worlds.legs[route.last_leg].closed:  # where the road or its traffic ends, the goal comes just before
            goal = min(goal, route.exit - 2.0 * worlds.rules[0].decision_s * worlds.kinds[0].top_speed)
        agent.seed, agent.id, agent.wanted_lane = seed, vehicle.id, vehicle.lane
        agent.start = agent.reached = vehicle.distance
        agent.goal, agent.terminated, agent.truncated = goal, False, False
        vehicle.control, vehicle.reference_speed, vehicle.cruise_speed = task.control, vehicle.speed, task.limit


@inline
def judge(course: Course, worlds: Worlds, world: int, row: int, stepped: bool, outcome: Record) -> None:
    """Write one agent's OUTCOME. Nothing is paid at the start of its episode, or after the end."""
    task, rules, kind = course.task[0], worlds.rules[0], worlds.kinds[0]
    agent, vehicle = course.agents[world, row], worlds.vehicles[world, row]
    weights, terms, running = task.weights, outcome.rewards, not (agent.terminated or agent.truncated)
    same = vehicle.id == agent.id  # an agent that strays too far from the others is taken off the road
    paid = 1.0 if stepped and running and same else 0.0
    seconds, moved = paid * rules.decision_s, paid * (vehicle.distance - agent.reached)
    if abs(moved) > 0.5 * rules.lap:  # on a circuit, distances are kept within half a lap of the first agent's
        lap = math.copysign(rules.lap, moved)
        agent.start, agent.reached, agent.goal = agent.start + lap, agent.reached + lap, agent.goal + lap
        moved -= lap
    agent.reached += moved

    crashed = vehicle.crashed
    off_road = vehicle.off_road and not crashed
    arrived = agent.reached >= agent.goal and not (crashed or off_road)
    safe_gap = kind.standstill_gap + HEADWAY_S * max(vehicle.speed, 0.0)
    stopping = vehicle.speed**2 / (2.0 * max(vehicle.to_junction, 1.0)) if vehicle.giving_way else 0.0  # m/s²
    effort = (vehicle.drive**2 + (vehicle.bend * vehicle.speed**2) ** 2) / rules.grip**2
    terms.progress = weights.progress * min(moved / task.limit, seconds)
    terms.time = weights.time * seconds
    terms.speeding = weights.speeding * seconds * max(vehicle.speed / task.limit - 1.0, 0.0)
    terms.lane = weights.lane * seconds * (2.0 * lane_offset(worlds, vehicle) / rules.lane_width) ** 2
    terms.headway = weights.headway * seconds * _share(1.0 - vehicle.gap / safe_gap)
    terms.give_way = weights.give_way * seconds * _share(stopping / kind.usual_braking - 1.0)
    terms.comfort = weights.comfort * seconds * effort
    terms.goal = weights.goal * paid * arrived
    terms.crash = weights.crash * paid * crashed
    terms.off_road = weights.off_road * paid * off_road
    manners = terms.speeding + terms.lane + terms.headway + terms.give_way + terms.comfort
    outcome.reward = terms.progress + terms.time + manners + terms.goal + terms.crash + terms.off_road

    if stepped and running:
        agent.terminated = same and (crashed or off_road or arrived)
        agent.truncated = not agent.terminated and (not same or worlds.clocks[world].steps >= task.step_limit)
        if agent.terminated or agent.truncated:
            vehicle.control = SCRIPTED
            for other in range(course.agents.shape[1] - 1, -1, -1):
                if not (course.agents[world, other].terminated or course.agents[world, other].truncated):
                    worlds.clocks[world].focus = other
    outcome.terminated, outcome.truncated = agent.terminated, agent.truncated
    outcome.is_success, outcome.crashed, outcome.off_road = agent.terminated and arrived, crashed, off_road
    outcome.seed, outcome.speed, outcome.distance = agent.seed, vehicle.speed, agent.reached - agent.start


@inline
def _share(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inline
def lane_offset(worlds: Worlds, vehicle: Record) -> float:
    """Metres to the left of the centre of the lane that it is in, which is not its route's during a lane change."""
    return vehicle.offset - (vehicle.lane - worlds.legs[vehicle.leg].lane) * worlds.rules[0].lane_width
