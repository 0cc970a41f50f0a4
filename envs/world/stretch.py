"""Which part of a road the traffic fills, and who may take which route."""

import math
from dataclasses import dataclass

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.world.road_files import UsualTraffic
from roadbed.envs.world.roads import Road
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.state import ROUTE, STRIP
from roadbed.envs.world.tables import rows
from roadbed.envs.world.vehicles import VehicleKind

_RARE = 1e-9  # the share of a route that is taken only for want of another


@dataclass(frozen=True, eq=False)
class Stretch:
    ring: float  # m around the host, on a road of one section; infinite on any other
    cell: float  # m of lane that the longest of the other kinds needs
    routes: Array  # ROUTE
    strips: Array  # STRIP
    kind_shares: Array  # (strips, kinds)


def route_shares(scenario: Scenario, road: Road, kinds: tuple[VehicleKind, ...], table: Array) -> Array:
    """(kinds, routes): how often each is taken. A kind takes no bend in which it would swing into the next lane."""
    radii = np.array([1 / max(np.abs(lane.line.curvatures).max(), 1e-9) - abs(lane.shift) for lane in road.lanes])
    tightest = np.array([radii[list(route.lanes)].min() for route in road.routes])
    turns = np.array([route.turn != "straight" for route in road.routes])
    usual = np.where(turns, scenario.turning / max(turns.sum(), 1), (1 - scenario.turning) / max((~turns).sum(), 1))
    shares, width = np.zeros((len(kinds), len(road.routes))), road.lanes[0].width
    for index, (kind, row) in enumerate(zip(kinds, table, strict=True)):
        if kind.width_m > 0.9 * width:
            raise InputError(
                f"{scenario.road}: a {kind.name} is {kind.width_m} m wide, too wide for lanes of {width} m"
            )
        rear = np.sqrt(np.maximum(tightest**2 - row["axle"] ** 2, 0.0))
        swing = np.hypot(rear + row["half"][1], 0.0 if kind.round else row["axle"] + row["half"][0]) - tightest
        shares[index] = np.maximum(usual, _RARE) * ((swing < 0.6 * width) & (rear * row["max_bend"] > 1.0))
        if not shares[index].any():
            raise InputError(f"{scenario.road}: every route has a bend that is too tight for a {kind.name}")
    if scenario.host_route is not None:
        route = road.route(scenario.host_route)
        if not shares[0, route]:
            raise InputError(f"host_route: {scenario.host_route!r} has a bend that is too tight for a {kinds[0].name}")
        shares[0] = np.arange(len(road.routes)) == route
    return shares


def plan_stretch(scenario: Scenario, road: Road, traffic: UsualTraffic, kinds: Array, shares: Array) -> Stretch:
    """`kinds` is the KIND table, and `shares` the result of `route_shares`."""
    around_host = all(lane.line is road.lanes[0].line for lane in road.lanes)
    entries, exits = (dict.fromkeys(route.lanes[end] for route in road.routes) for end in (0, -1))
    lanes = list(entries | exits)
    wanted = 1000 * (scenario.vehicles + 1) / traffic.density_per_km / len(lanes) / (2 if around_host else 1)
    # Too few vehicles cannot give both the density and the sight. What the scenario asks for beats the road's default.
    dense = scenario.density_per_km is not None and scenario.sight_m is None
    reach = wanted if dense else max(wanted, traffic.sight_m)
    if around_host:
        reach = min(reach, road.lanes[0].length * (0.5 if road.lanes[0].line.closed else 0.3))
    else:
        reach = max(reach, 1.5 * scenario.approach_m)
    run_up = kinds[0]["cruise_speed"] * traffic.settle_s

    strips = np.zeros(len(lanes), STRIP)
    for strip, index in zip(strips, lanes, strict=True):
        length = road.lanes[index].length
        if around_host:
            span = 0.25 * reach, 2.25 * reach, 1.25 * reach
        elif index in entries and index in exits:
            span = 0.0, length, 0.0
        elif index in entries:
            span = max(length - reach, 0.0), length, length - scenario.approach_m - run_up
        else:
            span = 0.0, min(reach, length), 0.0
        strip["lane"], strip["low"], strip["high"], strip["host_at"] = index, *span

    uses = np.array([[index in (route.lanes[0], route.lanes[-1]) for route in road.routes] for index in lanes])
    kind_shares = (uses @ shares.T > 0) * np.array([0.0, *(share for share in traffic.mix.values() if share)])
    usable = kind_shares.any(axis=1)
    kind_shares[usable] /= kind_shares[usable].sum(axis=1, keepdims=True)
    lengths = strips["high"] - strips["low"]
    needs = 2 * kinds["half"][:, 0] + kinds["standstill_gap"]
    cell, hosts = needs[1:].max(), (uses @ shares[0] > 0) & np.isin(lanes, list(entries))
    room = np.maximum((lengths - hosts * needs.max()) // cell, 0) * usable
    if room.sum() < scenario.vehicles:
        raise InputError(
            f"{scenario.road}: the road is too full: {scenario.vehicles} vehicles at {traffic.density_per_km:g} per km "
            f"of lane, each needing {cell:g} m; ask for fewer vehicles, a lower density_per_km or shorter kinds"
        )
    strips["count"] = np.diff(np.ceil(np.cumsum([0, *room]) * scenario.vehicles / max(room.sum(), 1)))
    return Stretch(
        2 * reach if around_host else math.inf, cell, _route_table(scenario, road, reach), strips, kind_shares
    )


def _route_table(scenario: Scenario, road: Road, reach: float) -> Array:
    table, first = [], 0
    for route in road.routes:
        entry, host_entry, leave, host_leave = 0.0, 0.0, route.length, route.length
        if math.isfinite(route.junction_m):
            beyond = route.length - road.lanes[route.lanes[-1]].length
            entry, host_entry = max(route.junction_m - reach, 0.0), max(route.junction_m - scenario.approach_m, 0.0)
            leave, host_leave = min(beyond + reach, route.length), min(beyond + scenario.approach_m / 2, route.length)
        # Taken off a second early, so that no one is seen beyond the end of the road.
        margin = road.speed_limit_mps
        table.append(
            {
                "first_leg": first,
                "last_leg": first + len(route.lanes) - 1,
                "entry": min(entry, host_entry),
                "exit": min(leave, route.length - margin),
                "host_entry": host_entry,
                "host_exit": min(host_leave, route.length - margin),
            }
        )
        first += len(route.lanes)
    return rows(ROUTE, table)
