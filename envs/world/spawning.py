"""Putting vehicles on the road: at the start, by hand, and again once they have left the stretch in use."""

import math

from roadbed.envs.compiled import Array, Record, inline, kernel
from roadbed.envs.draws import jitter, mix, uniform
from roadbed.envs.world.bodies import turn
from roadbed.envs.world.junctions import STANDING_MPS
from roadbed.envs.world.state import SCRIPTED, Worlds
from roadbed.envs.world.tracking import locate, nearest_sample

TOW_AFTER_S = 5.0  # for a wreck
GRIDLOCK_S = 30.0  # for a vehicle that stands inside a junction
EDGE = 0.1  # vehicles appear in this outer share of the stretch
_ANY_LANE = -1
_CRUISE, _HEADWAY, _ATTENTION, _KIND, _ROUTE, _PLACE, _SECOND_CRUISE = range(7)  # a vehicle's draws


@inline
def clear_world(worlds: Worlds, world: int, seed: int) -> None:
    """Empty a world, ready for `add_vehicle`. Nothing is recycled in it."""
    clock = worlds.clocks[world]
    clock.key, clock.recycling, clock.stale = mix(seed, 0), False, True
    clock.steps = clock.count = clock.spawned = clock.crashes = clock.crossings = clock.towed = 0
    for order in range(worlds.orders.shape[1]):
        for row in range(worlds.orders.shape[2]):
            worlds.orders[world, order, row] = row


@kernel
def add_vehicle(worlds: Worlds, world: int, kind: int, route: int, distance: float, speed: float, control: int) -> None:
    """Fill a world's next row, if it has one. The vehicle's reference and cruise speeds are `speed`, unless that is 0."""
    clock = worlds.clocks[world]
    if clock.count < worlds.vehicles.shape[1]:
        vehicle = worlds.vehicles[world, clock.count]
        vehicle.kind, vehicle.control = kind, control
        _spawn(worlds, world, clock.count, route, distance, speed, speed or worlds.kinds[kind].cruise_speed)
        clock.count += 1


@inline
def _spawn(worlds: Worlds, world: int, row: int, route: int, distance: float, speed: float, cruise: float) -> None:
    """Make a row a new vehicle, of the same kind and under the same control."""
    rules, clock, vehicle = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world, row]
    kind_index, control, key = vehicle.kind, vehicle.control, mix(clock.key, clock.spawned)
    worlds.vehicles[world, row] = worlds.blank[0]
    kind = worlds.kinds[kind_index]
    vehicle.id, vehicle.kind, vehicle.control, vehicle.route = clock.spawned, kind_index, control, route
    vehicle.half_length, vehicle.half_width, vehicle.round = kind.half[0], kind.half[1], kind.round
    vehicle.cruise_speed, vehicle.headway = cruise, kind.headway * (1.0 + 0.2 * jitter(key, _HEADWAY))
    vehicle.inattentive = row > 0 and uniform(key, _ATTENTION) < rules.inattentive
    clock.spawned += 1

    vehicle.leg = worlds.routes[route].first_leg
    while not worlds.legs[vehicle.leg].last and distance > worlds.legs[vehicle.leg + 1].start:
        vehicle.leg += 1
    leg = worlds.legs[vehicle.leg]
    vehicle.station = distance - leg.start
    index, base, curvature = nearest_sample(worlds, leg, vehicle.station)
    sample, along = worlds.samples[index], vehicle.station - base
    cos, sin = turn(curvature * along)
    vehicle.cos, vehicle.sin = sample.cos * cos - sample.sin * sin, sample.sin * cos + sample.cos * sin
    vehicle.x = vehicle.last_x = sample.x + 0.5 * along * (sample.cos + vehicle.cos) - leg.shift * vehicle.sin
    vehicle.y = vehicle.last_y = sample.y + 0.5 * along * (sample.sin + vehicle.sin) + leg.shift * vehicle.cos
    vehicle.speed = vehicle.reference_speed = speed
    vehicle.yaw_rate = speed * curvature
    locate(worlds, clock, vehicle, 0.0)


@inline
def _pick(shares: Array, draw: float) -> int:
    """An index drawn by shares that add up to 1."""
    chosen = 0
    for index in range(len(shares)):
        if shares[index] > 0.0 and draw >= 0.0:
            chosen = index
            draw -= shares[index]
    return chosen


@inline
def _pick_route(worlds: Worlds, kind: int, lane: int, draw: float) -> int:
    """A route for a kind, among those that begin or end with a lane."""
    total, chosen = 0.0, 0
    for index in range(len(worlds.routes)):
        route, share = worlds.routes[index], worlds.route_shares[kind, index]
        if share > 0.0 and (lane < 0 or lane in (worlds.legs[route.first_leg].lane, worlds.legs[route.last_leg].lane)):
            total += share
            # One pass: what is left of the draw after each choice is uniform again.
            if draw * total < share:
                chosen, draw = index, draw * total / share
            else:
                draw = (draw * total - share) / (total - share)
    return chosen


@inline
def _cruise_speed(rules: Record, kind: Record, draw: float) -> float:
    return min(kind.cruise_speed * (1.0 + rules.speed_spread * draw), kind.top_speed)


@inline
def _safe_speed(kind: Record, gap: float, leader_speed: float) -> float:
    """The highest speed that keeps the usual headway in a gap, and needs only gentle braking."""
    room = max(gap - kind.standstill_gap, 0.0)
    return min(room / kind.headway, math.sqrt(leader_speed * leader_speed + kind.usual_braking * room))


@inline
def _open_road_speed(worlds: Worlds, kind: Record, leg: Record, station: float) -> float:
    """The highest speed that the bends and the stop line ahead allow."""
    cap2 = worlds.samples[nearest_sample(worlds, leg, station)[0]].speed_cap2
    if not leg.last:
        cap2 = min(cap2, 1.5 * kind.usual_braking * max(leg.length - station - kind.half[0] - 1.0, 0.0))
    return math.sqrt(cap2)


@kernel
def populate(start: int, stop: int, worlds: Worlds, seeds: Array, traffic: bool) -> None:
    """Start each world from its own seed, with traffic or empty."""
    for world in range(start, stop):
        clear_world(worlds, world, seeds[world])
        if traffic:
            fill_world(worlds, world)


@inline
def fill_world(worlds: Worlds, world: int) -> None:
    """Fill an empty world with traffic that has yet to settle. Each vehicle gets a cell of a strip, and a safe speed."""
    rules, clock, vehicles = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world]
    clock.steps, clock.count, clock.recycling = -rules.settle_steps, 1, True
    host_route = _pick_route(worlds, 0, _ANY_LANE, uniform(clock.key, -3))
    host_lane = worlds.legs[worlds.routes[host_route].first_leg].lane
    for index in range(len(worlds.strips)):
        strip = worlds.strips[index]
        cells = strip.count + (strip.lane == host_lane)
        size = (strip.high - strip.low) / max(cells, 1)
        host_cell = min(max(int((strip.high - strip.host_at) / size), 0), cells - 1) if strip.lane == host_lane else -1
        leader_tail, leader_speed = math.inf, 0.0
        for cell in range(cells):
            key = mix(clock.key, clock.spawned)
            row, kind_index, route = 0, 0, host_route
            if cell != host_cell:
                row, kind_index = clock.count, _pick(worlds.kind_shares[index], uniform(key, _KIND))
                route = _pick_route(worlds, kind_index, strip.lane, uniform(key, _ROUTE))
                clock.count += 1
            kind, leg = worlds.kinds[kind_index], worlds.legs[worlds.routes[route].first_leg]
            if leg.lane != strip.lane:
                leg = worlds.legs[worlds.routes[route].last_leg]
            middle, slack = strip.high - (cell + 0.5) * size, 0.5 * (size - kind.standstill_gap) - kind.half[0]
            station = middle + 0.6 * slack * jitter(key, _PLACE)
            if cell == host_cell:
                station = min(max(strip.host_at, middle - 0.6 * slack), middle + 0.6 * slack)
            cruise = _cruise_speed(rules, kind, jitter(key, _CRUISE))
            speed = min(cruise, _safe_speed(kind, leader_tail - station - kind.half[0], leader_speed))
            speed = min(speed, _open_road_speed(worlds, kind, leg, station))
            vehicles[row].kind, vehicles[row].control = kind_index, SCRIPTED
            _spawn(worlds, world, row, route, leg.start + station, speed, cruise)
            leader_tail, leader_speed = station - kind.half[0], speed


@inline
def recycle(worlds: Worlds, world: int) -> None:
    """Bring back, as new ones, the vehicles that have left the stretch or are stranded. Each waits for a safe gap."""
    rules, clock, vehicles = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world]
    host, host_leg = vehicles[0], worlds.legs[vehicles[0].leg]
    # Near the end of an open road, the whole scene starts again from its beginning.
    at_end = rules.around_host and not host_leg.closed and host.distance > host_leg.length - rules.reach
    rewind = host.distance - rules.reach if at_end and host.control == SCRIPTED else 0.0
    for row in range(clock.count):
        vehicle = vehicles[row]
        blocking = vehicle.to_junction < 0.0 and vehicle.speed < STANDING_MPS
        vehicle.stranded_s = vehicle.stranded_s + rules.decision_s if vehicle.crashed or blocking else 0.0
        stranded = vehicle.stranded_s > (TOW_AFTER_S if vehicle.crashed else GRIDLOCK_S) and vehicle.control == SCRIPTED
        route, distance, speed, cruise = vehicle.route, vehicle.distance - rewind, vehicle.speed, vehicle.cruise_speed
        if rewind == 0.0:
            if not (stranded or _has_left(worlds, host, vehicle, row)):
                continue
            route, distance, speed, cruise = _propose(worlds, world, row)
            if speed < 0.0:
                continue
        clock.towed += stranded
        _spawn(worlds, world, row, route, distance, speed, cruise)


@inline
def _has_left(worlds: Worlds, host: Record, vehicle: Record, row: int) -> bool:
    rules, route = worlds.rules[0], worlds.routes[vehicle.route]
    if not rules.around_host:
        return vehicle.distance > (route.host_exit if row == 0 and vehicle.control == SCRIPTED else route.exit)
    ahead = vehicle.distance - host.distance
    if abs(ahead) <= rules.reach:
        return False
    leg = worlds.legs[vehicle.leg]
    if leg.closed and abs(ahead) > 0.5 * leg.length:  # half a lap ahead is half a lap behind
        vehicle.station = vehicle.distance = vehicle.distance - math.copysign(leg.length, ahead)
    return True


@inline
def _propose(worlds: Worlds, world: int, row: int) -> tuple[int, float, float, float]:
    """A route, distance, speed and cruise speed for a row's next vehicle; the speed is negative if there is no room."""
    rules, clock, vehicles = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world]
    vehicle, key = vehicles[row], mix(mix(mix(clock.key, -4), clock.steps), row)
    kind, pace, place = worlds.kinds[vehicle.kind], jitter(key, _CRUISE), uniform(key, _PLACE)
    index = _pick_route(worlds, vehicle.kind, _ANY_LANE, uniform(key, _ROUTE))
    route = worlds.routes[index]
    leg = worlds.legs[route.first_leg]
    if not rules.around_host:
        usual = route.entry + place * EDGE * (leg.length - route.entry if leg.last else route.host_entry - route.entry)
        # The host comes back near the junction, or further out if a queue reaches there.
        distance = route.host_entry + place**4 * (route.entry - route.host_entry) if row == 0 else usual
    elif row == 0:
        distance = vehicle.distance + (2.0 * place - 1.0) * EDGE * rules.reach
    else:
        # Those who come from behind are mostly fast, and those who are caught up with are mostly slow.
        side = math.copysign(1.0, vehicles[0].distance - vehicle.distance)
        distance = vehicles[0].distance + side * rules.reach * (1.0 - EDGE * place)
        pace = -side * max(-side * pace, jitter(key, _SECOND_CRUISE))
    cruise = _cruise_speed(rules, kind, pace)
    speed, least = min(cruise, _open_road_speed(worlds, kind, leg, distance)), 0.0
    for other_row in range(clock.count):
        other = vehicles[other_row]
        if other_row == row or not other.low_lane <= leg.lane <= other.high_lane:
            continue
        other_kind, gap = worlds.kinds[other.kind], abs(other.station - distance) - other.half_length - kind.half[0]
        if other.station > distance:
            # It may come in no slower than the traffic ahead, or it would start a jam of its own.
            safe = _safe_speed(kind, gap, other.speed)
            if gap < kind.standstill_gap or safe < 0.8 * min(other.speed, cruise):
                return index, distance, -1.0, cruise
            speed = min(speed, safe)
        else:
            room = gap - other_kind.standstill_gap
            if room < 0.7 * other_kind.headway * max(other.speed, 0.0):
                return index, distance, -1.0, cruise
            least = max(least, other.speed**2 - other_kind.usual_braking * room)
    return index, distance, speed if speed * speed >= least else -1.0, cruise
