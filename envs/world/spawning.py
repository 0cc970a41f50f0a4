"""Putting vehicles on the road: by hand, or as the traffic that an episode starts with."""

import math

from roadbed.envs.compiled import Array, Record, inline, kernel
from roadbed.envs.draws import jitter, mix, uniform
from roadbed.envs.world.bodies import turn
from roadbed.envs.world.state import SCRIPTED, Worlds
from roadbed.envs.world.tracking import locate, nearest_sample

ANY_LANE = -1
_CRUISE, _HEADWAY, _ATTENTION, _KIND, _ROUTE, _PLACE = range(6)  # a vehicle's draws


@inline
def clear_world(worlds: Worlds, world: int, seed: int) -> None:
    """Empty a world, ready for `add_vehicle`. Nothing is recycled in it."""
    clock = worlds.clocks[world]
    clock.key, clock.recycling, clock.stale = mix(seed, 0), False, True
    clock.ring = worlds.rules[0].lap
    clock.steps = clock.count = clock.spawned = clock.crashes = clock.crossings = clock.towed = clock.focus = 0
    for order in range(worlds.orders.shape[1]):
        for row in range(worlds.orders.shape[2]):
            worlds.orders[world, order, row] = row


@kernel
def add_vehicle(worlds: Worlds, world: int, kind: int, route: int, distance: float, speed: float, control: int) -> None:
    """Fill a world's next row, if it has one. `speed` is also its reference speed and, unless 0, its cruise speed."""
    clock = worlds.clocks[world]
    if clock.count < worlds.vehicles.shape[1]:
        vehicle = worlds.vehicles[world, clock.count]
        vehicle.kind, vehicle.control = kind, control
        spawn(worlds, world, clock.count, route, distance, speed, speed or worlds.kinds[kind].cruise_speed)
        clock.count += 1


@inline
def spawn(worlds: Worlds, world: int, row: int, route: int, distance: float, speed: float, cruise: float) -> None:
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
def pick_route(worlds: Worlds, kind: int, lane: int, draw: float) -> int:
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
def cruise_speed(rules: Record, kind: Record, draw: float) -> float:
    return min(kind.cruise_speed * (1.0 + rules.speed_spread * draw), kind.top_speed)


@inline
def safe_speed(kind: Record, gap: float, leader_speed: float) -> float:
    """The highest speed that keeps the usual headway in a gap, and needs only gentle braking."""
    room = max(gap - kind.standstill_gap, 0.0)
    return min(room / kind.headway, math.sqrt(leader_speed * leader_speed + kind.usual_braking * room))


@inline
def open_road_speed(worlds: Worlds, kind: Record, leg: Record, station: float) -> float:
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
    """Fill an empty world with traffic that has yet to settle. Each vehicle gets a cell of a strip and a safe speed."""
    rules, clock, vehicles = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world]
    clock.steps, clock.count, clock.recycling = -rules.settle_steps, 1, True
    clock.ring = rules.ring
    host_route = pick_route(worlds, 0, ANY_LANE, uniform(clock.key, -3))
    host_lane = worlds.legs[worlds.routes[host_route].first_leg].lane
    for index in range(len(worlds.strips)):
        strip = worlds.strips[index]
        cells = strip.count + (strip.lane == host_lane)
        host_need = 2.0 * worlds.kinds[0].half[0] + worlds.kinds[0].standstill_gap
        extra = max(host_need - rules.cell, 0.0) if strip.lane == host_lane else 0.0
        size, front = (strip.high - strip.low - extra) / max(cells, 1), strip.high
        host_cell = min(max(int((strip.high - strip.host_at) / size), 0), cells - 1) if strip.lane == host_lane else -1
        # On a ring the first vehicle follows the last, which is yet to be placed.
        leader_tail = strip.high + 0.2 * (size - rules.cell) if rules.ring < math.inf and cells > 1 else math.inf
        leader_speed = max(size - rules.cell, 0.0) / 2.0
        for cell in range(cells):
            key = mix(clock.key, clock.spawned)
            row, kind_index, route = 0, 0, host_route
            if cell != host_cell:
                row, kind_index = clock.count, _pick(worlds.kind_shares[index], uniform(key, _KIND))
                route = pick_route(worlds, kind_index, strip.lane, uniform(key, _ROUTE))
                clock.count += 1
            kind, leg = worlds.kinds[kind_index], worlds.legs[worlds.routes[route].first_leg]
            if leg.lane != strip.lane:
                leg = worlds.legs[worlds.routes[route].last_leg]
            own = size + extra if cell == host_cell else size
            middle, slack = front - 0.5 * own, 0.5 * (own - kind.standstill_gap) - kind.half[0]
            front -= own
            station = middle + 0.6 * slack * jitter(key, _PLACE)
            if cell == host_cell:
                station = min(max(strip.host_at, middle - 0.6 * slack), middle + 0.6 * slack)
            cruise = cruise_speed(rules, kind, jitter(key, _CRUISE))
            speed = min(cruise, safe_speed(kind, leader_tail - station - kind.half[0], leader_speed))
            speed = min(speed, open_road_speed(worlds, kind, leg, station))
            vehicles[row].kind, vehicles[row].control = kind_index, SCRIPTED
            spawn(worlds, world, row, route, leg.start + station, speed, cruise)
            leader_tail, leader_speed = station - kind.half[0], speed
