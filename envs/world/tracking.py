"""Where on its route a vehicle is, and the order of vehicles along the road."""

import math

from roadbed.envs.compiled import Array, Record, inline
from roadbed.envs.world.conflicts import CLEAR_M
from roadbed.envs.world.state import DIRECT, Worlds

ALONG_ROAD, ACROSS_MAP, NEAR_JUNCTION = range(3)  # rows of Worlds.orders
_LANE_MARGIN = 0.05  # of a lane's width: a body this near to the next lane counts as in it


@inline
def nearest_sample(worlds: Worlds, leg: Record, station: float) -> tuple[int, float, float]:
    """The index of the sample nearest a station, its own station, and the curvature; a leg goes on straight."""
    if leg.steps == 1:
        return leg.first_sample, 0.0, 0.0
    laps = math.floor(station / leg.length) * leg.length if leg.closed else 0.0
    wanted = int((station - laps) * leg.per_metre + 0.5)
    index = min(max(wanted, 0), leg.steps)
    curvature = worlds.samples[leg.first_sample + index].curvature if index == wanted else 0.0
    return leg.first_sample + index, laps + index * leg.spacing, curvature


@inline
def changeable(leg: Record) -> bool:
    """Whether lanes may be changed here: on a section that meets no junction, where each lane is a route."""
    return leg.first and leg.last


@inline
def shift_route(vehicle: Record, lanes: int, lane_width: float) -> None:
    """Aim for the lane that lies `lanes` to the left."""
    vehicle.route += lanes
    vehicle.leg += lanes
    vehicle.offset -= lanes * lane_width


@inline
def locate(worlds: Worlds, clock: Record, vehicle: Record, travelled: float) -> None:
    """Project a vehicle on its route, about `travelled` metres on from where it was."""
    rules, leg, station = worlds.rules[0], worlds.legs[vehicle.leg], vehicle.station + travelled
    while station > leg.length and not leg.last:
        station -= leg.length
        vehicle.leg += 1
        leg = worlds.legs[vehicle.leg]

    index, base, curvature = nearest_sample(worlds, leg, station)
    sample = worlds.samples[index]
    x, y = vehicle.x - sample.x, vehicle.y - sample.y
    along, lateral = x * sample.cos + y * sample.sin, y * sample.cos - x * sample.sin
    error = vehicle.sin * sample.cos - vehicle.cos * sample.sin
    if curvature != 0.0:
        scale = 1.0 / max(1.0 - curvature * lateral, 0.5)
        along *= scale
        turned = min(max(curvature * along, -0.1), 0.1)
        lateral -= 0.5 * turned * along
        error -= turned * (vehicle.cos * sample.cos + vehicle.sin * sample.sin)
        curvature /= 1.0 - curvature * leg.shift
    station = base + along
    vehicle.station, vehicle.distance = station, leg.start + station
    vehicle.offset, vehicle.heading_error, vehicle.curvature = lateral - leg.shift, error, curvature
    ahead = max(leg.length - station - 3.0, 0.0)
    vehicle.speed_cap2 = min(sample.speed_cap2, leg.exit_cap2 + 2.0 * rules.bend_braking * ahead)
    past_end = leg.last and not leg.closed and station > leg.length
    vehicle.off_road = past_end or abs(lateral) > 0.5 * leg.lanes * rules.lane_width + rules.shoulder
    _find_lanes(rules, leg, vehicle, lateral)
    if rules.connectors:
        _find_crossing(worlds, clock, leg, vehicle)


@inline
def _find_lanes(rules: Record, leg: Record, vehicle: Record, lateral: float) -> None:
    per_metre, top = 1.0 / rules.lane_width, leg.lanes - 1.0
    place = lateral * per_metre + 0.5 * leg.lanes
    overhang = 0.0 if vehicle.round else vehicle.half_length * abs(vehicle.heading_error)
    extent = (vehicle.half_width + overhang) * per_metre + _LANE_MARGIN
    target = leg.lane
    vehicle.lane = leg.first_lane + int(min(max(place, 0.0), top))
    if vehicle.control == DIRECT and changeable(leg):
        shift_route(vehicle, vehicle.lane - target, rules.lane_width)
        target = vehicle.lane
    vehicle.low_lane = min(leg.first_lane + int(min(max(place - extent, 0.0), top)), target)
    vehicle.high_lane = max(leg.first_lane + int(min(max(place + extent, 0.0), top)), target)


@inline
def _find_crossing(worlds: Worlds, clock: Record, leg: Record, vehicle: Record) -> None:
    leaving = leg.connector < 0 and not leg.first and vehicle.station < vehicle.half_length + CLEAR_M
    crossing = vehicle.leg - 1 if leaving else leg.crossing
    if crossing != vehicle.crossing:
        clock.crossings += vehicle.crossing >= 0
        vehicle.crossing, vehicle.rank, vehicle.giving_way = crossing, math.inf, False
    line = worlds.legs[crossing].start if crossing >= 0 else math.inf
    vehicle.to_junction = line - vehicle.distance - vehicle.half_length


@inline
def sort_rows(order: Array, keys: Array, count: int) -> None:
    """Put `order` in the order of its rows' keys. Little changes in a step, so insertion sort takes linear time."""
    for end in range(1, count):
        row, place = order[end], end
        while place > 0 and keys[order[place - 1]] > keys[row]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = row
