"""The scripted driver: IDM (Treiber et al., 2000) for speed, MOBIL (Kesting et al., 2007) for lane changes."""

import math

import numpy as np

from roadbed.envs.compiled import Array, Record, inline
from roadbed.envs.world.controls import speed_error
from roadbed.envs.world.state import SCRIPTED, Worlds
from roadbed.envs.world.tracking import ALONG_ROAD, changeable, shift_route, sort_rows
from roadbed.envs.world.tyres import slide_time

POLITENESS = 0.1
CHANGE_THRESHOLD = 0.08  # the gain that is worth a lane change, as a share of the usual acceleration
KEEP_RIGHT = 0.1  # added to it for a change to the left, and taken off for one to the right
SAFE_BRAKING = 1.5  # the most that a change may force on anyone, as a multiple of their usual braking
_SECTION_KEY = 1e9  # m; keeps the sections apart in one sort key
_NEIGHBOURS = 48  # how far along the order a driver looks for vehicles in the next lane


@inline
def pressure(kind: Record, vehicle: Record, gap: float, leader_speed: float) -> float:
    """IDM's interaction term: the wanted gap over the actual one, squared."""
    moving = vehicle.speed * (vehicle.headway + (vehicle.speed - leader_speed) * kind.anticipation)
    return ((kind.standstill_gap + max(moving, 0.0)) / max(gap, 0.01)) ** 2


@inline
def idm(kind: Record, speed: float, wanted: float, interaction: float) -> float:
    """IDM's acceleration. Above the wanted speed, a free road calls for gentle braking at most."""
    free = max(kind.usual_acceleration * (1.0 - ((speed / wanted) ** 2) ** 2), -kind.usual_braking)
    return free - kind.usual_acceleration * interaction


@inline
def gap_between(follower: Record, leader: Record, between: float) -> float:
    """Metres from bumper to bumper, where the leader's stations start `between` metres after the follower's."""
    return between + leader.station - follower.station - leader.half_length - follower.half_length


@inline
def follow(kind: Record, vehicle: Record, gap: float, leader_speed: float) -> None:
    """Heed one more vehicle ahead."""
    vehicle.pressure = max(vehicle.pressure, pressure(kind, vehicle, gap, leader_speed))
    if gap < vehicle.gap:
        vehicle.gap, vehicle.leader_speed = gap, leader_speed


@inline
def find_leaders(worlds: Worlds, world: int, count: int) -> None:
    """Make each vehicle follow the next one in every lane that it touches, or further along its route."""
    vehicles, order, keys = worlds.vehicles[world], worlds.orders[world, ALONG_ROAD], worlds.keys[world, 0]
    rearmost, foremost, ring = worlds.lane_ends[world, 0], worlds.lane_ends[world, 1], worlds.clocks[world].ring
    for row in range(count):
        keys[row] = worlds.legs[vehicles[row].leg].first_lane * _SECTION_KEY + vehicles[row].station
    sort_rows(order, keys, count)
    for lane in range(len(rearmost)):
        rearmost[lane] = foremost[lane] = -1
    for place in range(count - 1, -1, -1):
        vehicle = vehicles[order[place]]
        vehicle.pressure, vehicle.gap, vehicle.leader_speed = 0.0, math.inf, vehicle.speed
        lane = vehicle.low_lane
        while lane <= vehicle.high_lane:
            if rearmost[lane] >= 0:
                leader = vehicles[rearmost[lane]]
                follow(worlds.kinds[vehicle.kind], vehicle, gap_between(vehicle, leader, 0.0), leader.speed)
            else:
                foremost[lane] = order[place]
            rearmost[lane] = order[place]
            lane += 1
    if ring < math.inf:
        for lane in range(len(rearmost)):
            if foremost[lane] != rearmost[lane]:
                vehicle, leader = vehicles[foremost[lane]], vehicles[rearmost[lane]]
                follow(worlds.kinds[vehicle.kind], vehicle, gap_between(vehicle, leader, ring), leader.speed)
    elif worlds.rules[0].connectors:
        for row in range(count):
            vehicle, leg = vehicles[row], vehicles[row].leg
            while vehicle.gap == math.inf and not worlds.legs[leg].last:
                leg += 1
                if rearmost[worlds.legs[leg].lane] >= 0:
                    leader = vehicles[rearmost[worlds.legs[leg].lane]]
                    between = worlds.legs[leg].start - worlds.legs[vehicle.leg].start
                    follow(worlds.kinds[vehicle.kind], vehicle, gap_between(vehicle, leader, between), leader.speed)


@inline
def advise(rules: Record, kind: Record, vehicle: Record, noise_key: np.uint64, row: int) -> None:
    """Set the acceleration and the steering that keep a vehicle on its route, behind its leaders."""
    speed, wanted = vehicle.speed, vehicle.cruise_speed
    if vehicle.control == SCRIPTED:
        wanted *= 1.0 + speed_error(rules, vehicle, noise_key, row)
    acceleration = idm(kind, speed, wanted, vehicle.pressure)
    if vehicle.speed_cap2 < 4.0 * speed * speed:
        acceleration = min(acceleration, (vehicle.speed_cap2 - speed * speed) / (2.0 + 0.6 * abs(speed)))
    vehicle.advised_acceleration = max(acceleration, -kind.hard_braking)
    vehicle.advised_steering = steering_back(rules, kind, vehicle, vehicle.offset)
    vehicle.advised_lane_change = 0


@inline
def steering_back(rules: Record, kind: Record, vehicle: Record, offset: float) -> float:
    """A damped return to a line that lies `offset` to the right. In a bend the body points off it by its slip angle."""
    speed = vehicle.speed
    per_metre = 1.0 / max(kind.preview, speed * kind.preview_s)
    slip = vehicle.curvature * (kind.axle - speed * slide_time(kind, speed))
    offset = min(max(offset, -0.5 * rules.lane_width), 0.5 * rules.lane_width)
    steering = vehicle.curvature - per_metre * (2.0 * (vehicle.heading_error + slip) + per_metre * offset)
    return min(max(steering, -kind.max_bend), kind.max_bend)


@inline
def weigh_lane_change(worlds: Worlds, world: int, count: int, place: int) -> None:
    """Apply MOBIL to the vehicle at `place` in the order along the road."""
    rules, vehicles, order = worlds.rules[0], worlds.vehicles[world], worlds.orders[world, ALONG_ROAD]
    vehicle, ring = vehicles[order[place]], worlds.clocks[world].ring
    leg, kind = worlds.legs[vehicle.leg], worlds.kinds[vehicle.kind]
    # Too close behind a slow leader, it would come to a halt across both lanes.
    boxed_in = vehicle.gap + 4.0 * vehicle.leader_speed < 2.5 * kind.preview
    if not changeable(leg) or vehicle.low_lane != vehicle.high_lane or vehicle.crashed or boxed_in:
        return
    best, choice = 0.0, 0
    for side in range(-1, 2, 2):
        lane = leg.lane + side
        if not leg.first_lane <= lane < leg.first_lane + leg.lanes:
            continue
        own = imposed = relief = 0.0
        safe = True
        for direction in range(-1, 2, 2):
            row, between = _neighbour(vehicles, order, count, ring, place, direction, lane)
            if row < 0:
                continue
            rear, front = (vehicle, vehicles[row]) if direction > 0 else (vehicles[row], vehicle)
            rear_kind, gap = worlds.kinds[rear.kind], gap_between(rear, front, between)
            felt = pressure(rear_kind, rear, gap, front.speed)
            braking = -idm(rear_kind, rear.speed, rear.cruise_speed, felt)
            safe &= gap > rear_kind.standstill_gap and braking < SAFE_BRAKING * rear_kind.usual_braking
            if direction > 0:
                own = felt
            else:
                imposed = max(felt - rear.pressure, 0.0)
        if not safe:
            continue
        row, between = _neighbour(vehicles, order, count, ring, place, -1, leg.lane)
        if row >= 0:
            rear = vehicles[row]
            gap = gap_between(rear, vehicle, between) + 2.0 * vehicle.half_length + vehicle.gap
            relief = max(rear.pressure - pressure(worlds.kinds[rear.kind], rear, gap, vehicle.leader_speed), 0.0)
        gain = vehicle.pressure - own + POLITENESS * (relief - imposed) - CHANGE_THRESHOLD - side * KEEP_RIGHT
        if gain > best:
            best, choice = gain, side
    vehicle.advised_lane_change = choice
    if vehicle.control == SCRIPTED:
        shift_route(vehicle, choice, rules.lane_width)
        vehicle.low_lane, vehicle.high_lane = leg.lane + min(choice, 0), leg.lane + max(choice, 0)


@inline
def _neighbour(
    vehicles: Array, order: Array, count: int, ring: float, place: int, direction: int, lane: int
) -> tuple[int, float]:
    """The row of the next vehicle in a lane, ahead (1) or behind (−1), or −1; and `ring` if it is across the seam."""
    between = 0.0
    for _ in range(min(count - 1, _NEIGHBOURS)):
        place += direction
        if not 0 <= place < count:
            if ring == math.inf:
                break
            place, between = place - direction * count, ring
        if vehicles[order[place]].low_lane <= lane <= vehicles[order[place]].high_lane:
            return order[place], between
    return -1, between
