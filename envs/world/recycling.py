"""Keeping the traffic from running dry: whoever leaves the stretch in use comes back as a new vehicle.

On a road of one section the stretch is a ring that travels with the host. The first vehicle in each lane follows the
last, so one that leaves at either end has room at the other, and the density holds. On any other road, vehicles leave
at the end of their routes, and wait for a gap at an entry.
"""

import math

from roadbed.envs.compiled import Record, inline
from roadbed.envs.draws import jitter, mix, uniform
from roadbed.envs.world.junctions import STANDING_MPS
from roadbed.envs.world.spawning import ANY_LANE, cruise_speed, open_road_speed, pick_route, safe_speed, spawn
from roadbed.envs.world.state import SCRIPTED, Worlds

TOW_AFTER_S = 5.0  # for a wreck
GRIDLOCK_S = 30.0  # for a vehicle that stands inside a junction
_EDGE = 0.1  # the outer share of the stretch, in which a gap is looked for
_CRUISE, _ROUTE, _PLACE = range(3)  # draws


@inline
def recycle(worlds: Worlds, world: int) -> None:
    rules, clock, vehicles = worlds.rules[0], worlds.clocks[world], worlds.vehicles[world]
    host = vehicles[clock.focus]
    length = worlds.legs[host.leg].length
    # Near the end of an open road, the whole ring starts again from its beginning.
    at_end = clock.ring < rules.lap == math.inf and host.distance > length - 0.55 * clock.ring
    rewind = host.distance - 0.55 * clock.ring if at_end and host.control == SCRIPTED else 0.0
    centre = host.distance
    for row in range(clock.count):
        vehicle = vehicles[row]
        shift = rewind
        if abs(vehicle.distance - centre) > 0.5 * clock.ring:
            shift += clock.ring * round((vehicle.distance - centre) / clock.ring)
            if clock.ring == rules.lap:  # half a lap ahead is half a lap behind, and nothing need move
                vehicle.station = vehicle.distance = vehicle.distance - shift
                shift = 0.0
        blocking = vehicle.to_junction < 0.0 and vehicle.speed < STANDING_MPS
        vehicle.stranded_s = vehicle.stranded_s + rules.decision_s if vehicle.crashed or blocking else 0.0
        stranded = vehicle.stranded_s > (TOW_AFTER_S if vehicle.crashed else GRIDLOCK_S) and vehicle.control == SCRIPTED
        if not clock.recycling or not (shift != 0.0 or stranded or _has_left(worlds, clock, vehicle, row)):
            continue

        kind, key = worlds.kinds[vehicle.kind], mix(mix(mix(clock.key, -4), clock.steps), row)
        route, distance, cruise = (
            vehicle.route,
            vehicle.distance - shift,
            cruise_speed(rules, kind, jitter(key, _CRUISE)),
        )
        keeps_place = shift != 0.0 and not vehicle.crashed
        if not keeps_place:
            route = pick_route(worlds, vehicle.kind, ANY_LANE, uniform(key, _ROUTE))
            distance = _entry(worlds, clock, route, row, centre - rewind, uniform(key, _PLACE))
        leg = worlds.legs[worlds.routes[route].first_leg]
        speed = min(max(vehicle.speed, 0.0) if keeps_place else cruise, open_road_speed(worlds, kind, leg, distance))
        if rewind == 0.0 or not keeps_place:
            speed = _speed_in_gap(worlds, world, row, leg.lane, distance, speed, keeps_place)
        if speed >= 0.0:
            clock.towed += stranded
            spawn(worlds, world, row, route, distance, speed, cruise)


@inline
def _has_left(worlds: Worlds, clock: Record, vehicle: Record, row: int) -> bool:
    route = worlds.routes[vehicle.route]
    end = route.host_exit if row == 0 and vehicle.control == SCRIPTED else route.exit
    return clock.ring == math.inf and vehicle.distance > end


@inline
def _entry(worlds: Worlds, clock: Record, route_index: int, row: int, centre: float, draw: float) -> float:
    """A distance along a route at which to try a new vehicle."""
    route = worlds.routes[route_index]
    if clock.ring < math.inf:
        return (
            centre
            + clock.ring * _EDGE * (draw - 0.5)
            + (0.0 if row == 0 else math.copysign(0.5, 0.5 - draw) * clock.ring)
        )
    if row == 0:  # near the junction, or further out if a queue reaches there
        return route.host_entry + draw**4 * (route.entry - route.host_entry)
    return route.entry + draw * _EDGE * (worlds.legs[route.first_leg].length - route.entry)


@inline
def _speed_in_gap(
    worlds: Worlds, world: int, row: int, lane: int, station: float, speed: float, keeps_place: bool
) -> float:
    """The speed, up to `speed`, at which a row's vehicle can appear in a lane; negative if there is no room.

    One that keeps its place on the ring has had its neighbours all along, and needs only to be clear of them.
    """
    clock, vehicles = worlds.clocks[world], worlds.vehicles[world]
    kind, wanted, least2 = worlds.kinds[vehicles[row].kind], speed, 0.0
    for other_row in range(clock.count):
        other = vehicles[other_row]
        if other_row == row or not other.low_lane <= lane <= other.high_lane:
            continue
        ahead = other.station - station
        if abs(ahead) > 0.5 * clock.ring:
            ahead -= math.copysign(clock.ring, ahead)
        other_kind, gap = worlds.kinds[other.kind], abs(ahead) - other.half_length - kind.half[0]
        if gap < (0.25 if keeps_place else 1.0) * max(kind.standstill_gap, other_kind.standstill_gap):
            return -1.0
        if keeps_place:
            continue
        if ahead > 0.0:
            speed = min(speed, safe_speed(kind, gap, other.speed))
            if speed < 0.8 * min(other.speed, wanted):  # it would start a jam of its own
                return -1.0
        else:
            room = gap - other_kind.standstill_gap
            if room < 0.7 * other_kind.headway * other.speed:
                return -1.0
            least2 = max(least2, other.speed**2 - other_kind.usual_braking * room)
    return speed if speed * speed >= least2 else -1.0
