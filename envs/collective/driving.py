"""The controller. It reads its own vehicle, the map and its own sightings, and nothing of anyone else.

A vehicle's *reach* is where its front would come to rest under planned braking, and its *claim* is that plus a bonus
for speed. Both can be seen from outside, so all who see each other work out the same order without a word.
"""

import math

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, record_type
from roadbed.envs.world.state import Worlds

RESPONSE_S = 0.25  # in which a driver takes up the speed that it wants
HARDEST_BRAKING = 7.0  # m/s²
_PAST_STOPPING = 1.25  # times the planned braking: a vehicle that needs more to stay out of the way is let through
_SLOWING = 2.0  # m/s², towards the approach speed

SIGHTING = record_type(  # another vehicle, as one driver believes it to be
    kind=np.int64,  # from its size
    crossing=np.int64,  # the leg of its connector, from its lane and its indicator
    progress=np.float64,  # m of its centre past its stop line
    speed=np.float64,  # m/s along its path
    unseen_s=np.float64,
)

SELF = record_type(  # what a driver knows of its own vehicle
    kind=np.int64,
    crossing=np.int64,
    progress=np.float64,
    speed=np.float64,
    shown_speed=np.float64,  # its speed as others know it, who see it late
    waited_s=np.float64,  # at the head of its lane
    wanted_speed=np.float64,
    speed_cap2=np.float64,  # (m/s)², what the bends allow
)


@inline
def acceleration(road: Worlds, driver: Record, own: Record, sightings: Array) -> float:
    """m/s². Of `road` it reads only the map's tables."""
    kind, leg, speed = road.kinds[own.kind], road.legs[own.crossing], own.speed
    sweep, front = _sweep(road, own.kind, own.crossing), own.progress + kind.half[0]
    best = min(driver.acceleration_mps2, kind.max_acceleration) * (1.0 - ((speed / own.wanted_speed) ** 2) ** 2)
    best = min(best, (own.speed_cap2 - speed * speed) / (2.0 + 0.6 * speed))
    if front < 0.0:
        allowed = math.sqrt(driver.approach_mps**2 - 2.0 * _SLOWING * front)
        best = min(best, max((allowed - speed) / RESPONSE_S, -driver.braking_mps2))
    place = driver.wait_m + min(driver.creep_mps * own.waited_s, driver.creep_m)

    first = _first(road, driver, own, sightings)
    bonus = _alongside(road, driver, own.kind, own.crossing, first)

    for index in range(len(sightings)):
        other = sightings[index]
        other_kind, other_leg = road.kinds[other.kind], road.legs[other.crossing]
        other_sweep = _sweep(road, other.kind, other.crossing)
        ours, theirs = road.conflicts[sweep, other_sweep], road.conflicts[other_sweep, sweep]
        same_exit = road.legs[other.crossing + 1].lane == road.legs[own.crossing + 1].lane
        ahead, lengths = other.progress - own.progress, kind.half[0] + other_kind.half[0]
        if road.legs[other.crossing - 1].lane == road.legs[own.crossing - 1].lane:
            if ahead > 0.0 and (same_exit or other.progress < theirs.clear):
                best = min(best, _follow(driver, speed, ahead - lengths, other.speed))
            continue
        if same_exit:
            ahead += leg.length - other_leg.length
            if other.progress > theirs.enter and ahead > lengths:
                best = min(best, _follow(driver, speed, ahead - lengths, other.speed))
                continue
            if own.progress > ours.enter and ahead < 0.0:
                continue
        if own.progress > ours.clear or other.progress > theirs.clear:
            continue
        room = ours.enter - own.progress
        claim = _claim(driver, other.progress + other_kind.half[0], other.speed) + driver.doubt_mps * other.unseen_s
        claim += _alongside(road, driver, other.kind, other.crossing, first) - bonus
        if _gives_way(driver, own, front, room, claim, theirs.enter - other.progress, other.speed):
            behind = claim - driver.lag_m - driver.momentum_s * speed
            limit = min(max(behind, place), place + driver.advance_m, front + room - driver.buffer_m)
            best = min(best, _give_way(driver, speed, limit - front, room, theirs.clear - other.progress, other.speed))
    return max(best, -min(HARDEST_BRAKING, kind.hard_braking))


@inline
def _sweep(road: Worlds, kind: int, crossing: int) -> int:
    return kind * road.rules[0].connectors + road.legs[crossing].connector


@inline
def _first(road: Worlds, driver: Record, own: Record, sightings: Array) -> tuple[int, int]:
    """The kind and the crossing of the vehicle whose claim leads, among those not yet a quarter across."""
    first, best = (own.kind, own.crossing), -math.inf
    if own.progress < 0.25 * road.legs[own.crossing].length:
        best = _claim(driver, own.progress + road.kinds[own.kind].half[0], own.speed)
    for index in range(len(sightings)):
        other = sightings[index]
        claim = _claim(driver, other.progress + road.kinds[other.kind].half[0], other.speed)
        if claim > best and other.progress < 0.25 * road.legs[other.crossing].length:
            first, best = (other.kind, other.crossing), claim
    return first


@inline
def _alongside(road: Worlds, driver: Record, kind: int, crossing: int, first: tuple[int, int]) -> float:
    same_lane = road.legs[crossing - 1].lane == road.legs[first[1] - 1].lane
    apart = road.conflicts[_sweep(road, kind, crossing), _sweep(road, first[0], first[1])].enter == math.inf
    return driver.alongside_m if same_lane or apart else 0.0


@inline
def _claim(driver: Record, front: float, speed: float) -> float:
    return front + speed * (0.5 * speed / driver.braking_mps2 + driver.momentum_s)


@inline
def _gives_way(
    driver: Record, own: Record, front: float, room: float, claim: float, other_room: float, other_speed: float
) -> bool:
    """Each room is the distance to the area where the two paths meet, and `claim` is the other's."""
    per_speed2 = 0.5 / (_PAST_STOPPING * driver.braking_mps2)
    bound, other_bound = room < per_speed2 * own.speed**2, other_room < per_speed2 * other_speed**2
    if bound and other_bound:  # whoever is there first
        return other_room / (other_speed + 1.0) < room / (own.speed + 1.0)
    if bound or other_bound:
        return other_bound
    return _claim(driver, front, min(own.speed, own.shown_speed)) - driver.courtesy_s * own.speed < claim


@inline
def _give_way(driver: Record, speed: float, to_limit: float, room: float, to_clear: float, other_speed: float) -> float:
    """Stay able to stop at the limit or, once the other is sure to pass, arrive just after it has."""
    best = max(_keep_within(driver, speed, to_limit, RESPONSE_S), -driver.braking_mps2)
    needed = 0.5 * speed * speed / max(room - 0.5 * driver.buffer_m, 0.01)
    if needed > driver.braking_mps2:
        best = -needed
    if other_speed > 1.0 and to_clear - 0.5 * other_speed**2 / driver.braking_mps2 < driver.trust_m:
        time = to_clear / other_speed + driver.margin_s + 1e-3
        if room > 0.5 * speed * time:  # else it would have stopped by then
            best = max(best, 2.0 * (room - speed * time) / (time * time))
    return best


@inline
def _follow(driver: Record, speed: float, gap: float, leader_speed: float) -> float:
    """Gipps's rule: stay able to stop behind the place where the leader would."""
    distance = gap - driver.standstill_m + 0.5 * leader_speed**2 / driver.braking_mps2
    return _keep_within(driver, speed, distance, driver.headway_s)


@inline
def _keep_within(driver: Record, speed: float, distance: float, lag_s: float) -> float:
    """The acceleration towards the highest speed from which, after a lag, it can stop within a distance."""
    lost = driver.braking_mps2 * lag_s
    return (math.sqrt(lost * lost + 2.0 * driver.braking_mps2 * max(distance, 0.0)) - lost - speed) / RESPONSE_S
