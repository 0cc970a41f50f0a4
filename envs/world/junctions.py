"""Giving way. Drivers cross in the order in which they came, and for anyone who can no longer stop.

The order is total and agrees with the order in each lane, so the first driver in it waits for nobody.
"""

import math

from roadbed.envs.compiled import Record, inline
from roadbed.envs.world.drivers import follow
from roadbed.envs.world.state import SCRIPTED, Worlds
from roadbed.envs.world.tracking import NEAR_JUNCTION

STANDING_MPS = 0.2
PATIENCE_S = 2.0  # a driver who does not use the right of way for this long goes to the back of the order
TIME_MARGIN_S = 0.5  # between one vehicle leaving a conflict area and the next reaching it
_SHORT_OF_LINE_M = 0.5
_URGENT = 0.5  # of hard braking: a vehicle that would need more to stay out of the way is let through
_WORRYING = 0.3  # the same, for one that should be giving way and shows no sign of it
_PROMOTION = 1e12  # decisions; moves a vehicle that is caught inside a junction ahead of all who wait outside


@inline
def give_way(worlds: Worlds, world: int, count: int) -> None:
    """Lower the advised acceleration of each vehicle that must wait."""
    rules, vehicles, near = worlds.rules[0], worlds.vehicles[world], worlds.orders[world, NEAR_JUNCTION]
    present = 0
    for row in range(count):
        if _queue(rules, worlds.kinds[vehicles[row].kind], vehicles[row], worlds.clocks[world].steps):
            near[present] = row
            present += 1
    for first in range(present):
        vehicle = vehicles[near[first]]
        kind, leg = worlds.kinds[vehicle.kind], worlds.legs[vehicle.crossing]
        sweep, entry_lane = vehicle.kind * rules.connectors + leg.connector, worlds.legs[vehicle.crossing - 1].lane
        room = math.inf  # m to the nearest conflict area that it must stay out of
        if rules.all_way_stop and vehicle.rank == math.inf and vehicle.to_junction > 0.0:
            room = vehicle.to_junction
        for second in range(present):
            other = vehicles[near[second]]
            other_leg = worlds.legs[other.crossing]
            other_sweep = other.kind * rules.connectors + other_leg.connector
            theirs = worlds.conflicts[other_sweep, sweep]
            if first == second or _past_line(other) > theirs.clear:
                continue
            if worlds.legs[other.crossing - 1].lane == entry_lane:
                _keep_behind(kind, vehicle, other)
                continue
            ours = worlds.conflicts[sweep, other_sweep]
            to_area = ours.enter - _past_line(vehicle)
            if not 0.0 < to_area < room:
                continue
            own_need = _urgency(kind, vehicle, to_area)
            other_need = _urgency(worlds.kinds[other.kind], other, theirs.enter - _past_line(other))
            if other_need > _WORRYING and own_need < 1.0 and _heedless(worlds.kinds[other.kind], other):
                yields = True
            elif max(own_need, other_need) > _URGENT:
                yields = other_need > own_need
            else:
                yields = other.rank < vehicle.rank or (other.rank == vehicle.rank and second < first)
            if yields and not _gone_in_time(kind, vehicle, to_area, other, theirs.clear, other_leg.slowest):
                room = to_area
        vehicle.giving_way = room < math.inf
        if vehicle.giving_way and not vehicle.inattentive:
            at_line = _urgency(kind, vehicle, vehicle.to_junction) < _URGENT
            stop = _stop_within(kind, vehicle.speed, (vehicle.to_junction if at_line else room) - _SHORT_OF_LINE_M)
            if vehicle.to_junction <= 0.0:
                stop = min(stop, 0.0)  # creeping on would block more of the junction
            vehicle.advised_acceleration = max(min(vehicle.advised_acceleration, stop), -kind.hard_braking)


@inline
def _queue(rules: Record, kind: Record, vehicle: Record, now: int) -> bool:
    """Keep a vehicle's place in the order up to date; false if it is still far from any junction."""
    notice = 8.0 * kind.standstill_gap + vehicle.speed * (0.5 + vehicle.speed / (2.0 * kind.usual_braking))
    if vehicle.rank == math.inf and vehicle.to_junction > notice:
        return False
    standing = vehicle.speed < STANDING_MPS
    vehicle.idle_s = vehicle.idle_s + rules.decision_s if standing and not vehicle.giving_way else 0.0
    if vehicle.rank == math.inf:
        stopped_at_line = standing and vehicle.to_junction < 4.0 * _SHORT_OF_LINE_M
        if not rules.all_way_stop or stopped_at_line or vehicle.to_junction <= 0.0:
            vehicle.rank = now
    elif vehicle.idle_s > PATIENCE_S:
        vehicle.rank, vehicle.idle_s = now, 0.0
    elif standing and vehicle.giving_way and vehicle.to_junction < 0.0 and vehicle.rank > -0.5 * _PROMOTION:
        vehicle.rank -= _PROMOTION
    return True


@inline
def _past_line(vehicle: Record) -> float:
    """Metres of its centre past the stop line."""
    return -vehicle.to_junction - vehicle.half_length


@inline
def _keep_behind(kind: Record, vehicle: Record, other: Record) -> None:
    """Follow a vehicle from the same lane until their paths have parted, and come after it in the order."""
    if other.to_junction < vehicle.to_junction:
        if other.to_junction > 0.0:
            vehicle.rank = max(vehicle.rank, other.rank + 0.01)
        _follow_too(kind, vehicle, vehicle.to_junction - other.to_junction - 2.0 * other.half_length, other.speed)


@inline
def _follow_too(kind: Record, vehicle: Record, gap: float, leader_speed: float) -> None:
    """Heed one more leader, after the advice has been given."""
    before = vehicle.pressure
    follow(kind, vehicle, gap, leader_speed)
    slower = vehicle.advised_acceleration - kind.usual_acceleration * (vehicle.pressure - before)
    vehicle.advised_acceleration = max(slower, -kind.hard_braking)


@inline
def _urgency(kind: Record, vehicle: Record, distance: float) -> float:
    """The share of its hardest braking that would stop it within a distance."""
    return vehicle.speed**2 / (2.0 * distance * kind.hard_braking) if distance > 0.0 else math.inf


@inline
def _heedless(kind: Record, vehicle: Record) -> bool:
    unruly = vehicle.inattentive or vehicle.control != SCRIPTED
    return unruly and vehicle.giving_way and vehicle.acceleration > -0.5 * kind.usual_braking


@inline
def _gone_in_time(kind: Record, vehicle: Record, to_area: float, other: Record, clear: float, slowest: float) -> bool:
    """Whether the other will have left the conflict area before this vehicle can reach it."""
    if other.giving_way or other.crashed or other.speed < STANDING_MPS:
        return False
    time = (clear - _past_line(other)) / min(other.speed, slowest) + TIME_MARGIN_S
    mean_speed = min(vehicle.speed + 0.5 * kind.usual_acceleration * time, max(vehicle.speed, vehicle.cruise_speed))
    return mean_speed * time < to_area


@inline
def _stop_within(kind: Record, speed: float, distance: float) -> float:
    """The highest acceleration that leaves a gentle stop within a distance, or else the braking that it takes."""
    spare = 2.0 * kind.usual_braking * distance - speed * speed
    if spare < 0.0:
        return -max(speed * speed / (2.0 * max(distance, 0.01)), kind.usual_braking)
    return spare / (0.5 + 0.6 * abs(speed)) - kind.usual_braking
