"""Roads as lane graphs, read from `assets/roads` or from a user's file."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, locate, read_document, unknown
from roadbed.envs.world.bodies import BUILDING, upright_bodies
from roadbed.envs.world.lines import Line
from roadbed.envs.world.road_files import RoadPlan, UsualTraffic

MAX_CONNECTORS = 100
MAX_ROUTES = 2000
TURN_RAD = math.radians(35)  # a connector that bends more is a turn, and is taken from the outer lane


@dataclass(frozen=True, eq=False)
class Lane:
    """One lane. Those of a section share its middle line, along which their distances are measured."""

    section: str
    line: Line
    shift: float  # m, of the lane's centre to the left of the line
    width: float  # m
    left: int | None = None  # the neighbours that run the same way, as indices into Road.lanes
    right: int | None = None
    successors: tuple[int, ...] = ()
    connector: bool = False  # it crosses a junction, and has no markings

    @property
    def length(self) -> float:
        return self.line.length

    @cached_property
    def centre(self) -> Array:
        """The centre polyline, (n, 2). A straight lane has two points, however long it is."""
        return self.line.beside(self.shift)

    def poses(self, distances: ArrayLike, offset: float = 0.0) -> tuple[Array, Array, Array]:
        """x, y and heading at distances along the lane, `offset` metres to the left of its centre."""
        return self.line.poses(distances, self.shift + offset)


@dataclass(frozen=True)
class Route:
    """The lanes from where traffic enters the road to where it leaves."""

    name: str  # "south-in > west-out"; lanes of a wider section count from the right, as in "main:0"
    lanes: tuple[int, ...]
    length: float  # m
    junction_m: float  # the distance along it of the first stop line; infinite if it has none
    turn: str  # "left", "straight" or "right", at the first junction


@dataclass(frozen=True, eq=False)
class Road:
    name: str
    lanes: tuple[Lane, ...]  # section by section, each from right to left; then the connectors
    routes: tuple[Route, ...]
    buildings: Array  # BODY (n,), with negative ids
    speed_limit_mps: float
    shoulder_m: float
    traffic: UsualTraffic

    @property
    def has_junction(self) -> bool:
        return self.lanes[-1].connector

    @cached_property
    def stop_lines(self) -> Array:
        """The two ends of the line across each lane that enters a junction, (n, 2, 2)."""
        entering = [lane for lane in self.lanes if lane.successors and not lane.connector]
        ends = [[lane.poses(lane.length, side * lane.width / 2)[:2] for side in (-1, 1)] for lane in entering]
        return np.array(ends, float).reshape(-1, 2, 2)

    def route(self, name: str) -> int:
        """The index of the route with this name."""
        names = [route.name for route in self.routes]
        if name not in names:
            raise InputError(f"{self.name}: {unknown('route', name, names)}")
        return names.index(name)

    def poses(self, route: int, distances: ArrayLike) -> tuple[Array, Array, Array]:
        """x, y and heading at distances along a route."""
        lanes = [self.lanes[index] for index in self.routes[route].lanes]
        along = np.asarray(distances, float)
        poses, start = np.array(lanes[0].poses(along)), lanes[0].length
        for lane in lanes[1:]:
            poses = np.where(along >= start, lane.poses(along - start), poses)
            start += lane.length
        return poses[0], poses[1], poses[2]


def load_road(name: str | Path) -> Road:
    """A built-in road by name, or the road in a TOML file."""
    path = locate(name, "roads", "road")
    plan = RoadPlan.parse(read_document(path), path)
    try:
        lanes = _connected(plan, _section_lanes(plan))
        routes = _routes(lanes)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return Road(plan.name, tuple(lanes), routes, _buildings(plan), plan.speed_limit_mps, plan.shoulder_m, plan.traffic)


def _section_lanes(plan: RoadPlan) -> list[Lane]:
    lanes: list[Lane] = []
    for index, section in enumerate(plan.sections):
        try:
            line = Line.of_pieces(section.start_m, math.radians(section.heading_deg), section.path)
        except ValueError as error:
            raise ValueError(f"sections[{index}].path: {error}") from None
        if line.closed and len(plan.sections) > 1:
            raise ValueError(f"sections[{index}].path: a closed circuit must be the road's only section")
        for place in range(section.lanes):
            shift = (place - (section.lanes - 1) / 2) * plan.lane_width_m
            left, right = len(lanes) + 1 if place < section.lanes - 1 else None, len(lanes) - 1 if place else None
            lanes.append(Lane(section.name, line, shift, plan.lane_width_m, left, right))
    return lanes


def _turn(start_heading: float, end_heading: float) -> str:
    angle = math.remainder(end_heading - start_heading, math.tau)
    return "straight" if abs(angle) < TURN_RAD else "left" if angle > 0 else "right"


def _links(plan: RoadPlan, lanes: list[Lane]) -> Iterator[tuple[int, int]]:
    """The pairs of lanes that a connector joins. Turns leave from the outer lane, and from any with no other way on."""
    members = {s.name: [i for i, lane in enumerate(lanes) if lane.section == s.name] for s in plan.sections}
    for section in plan.sections:
        own = members[section.name]
        for place, source in enumerate(own):
            ways, proper = [], []
            for targets in (members[name] for name in section.leads_to):
                turn = _turn(lanes[source].line.headings[-1], lanes[targets[0]].line.headings[0])
                inward = len(own) - 1 - place if turn == "left" else place
                ways.append((targets[::-1] if turn == "left" else targets)[min(inward, len(targets) - 1)])
                if turn == "straight" or inward == 0:
                    proper.append(ways[-1])
            yield from ((source, target) for target in proper or ways)


def _connected(plan: RoadPlan, lanes: list[Lane]) -> list[Lane]:
    links = list(_links(plan, lanes))
    if len(links) > MAX_CONNECTORS:
        raise ValueError(f"its junctions have {len(links)} connectors; the limit is {MAX_CONNECTORS}")
    for source, target in links:
        before, after = lanes[source], lanes[target]
        name, span = f"{before.section} > {after.section}", math.dist(before.centre[-1], after.centre[0])
        if not 1.0 <= span <= 200.0:
            raise ValueError(f"{name}: a junction must be 1 to 200 m across, not {span:.1f} m")
        line = Line.joining(before.centre[-1], before.line.headings[-1], after.centre[0], after.line.headings[0])
        if np.abs(line.curvatures).max() > 1.0:
            raise ValueError(f"{name}: no smooth curve joins them; check start_m and heading_deg of {after.section!r}")
        lanes[source] = replace(before, successors=(*before.successors, len(lanes)))
        lanes.append(Lane(name, line, 0.0, before.width, successors=(target,), connector=True))
    return lanes


def _routes(lanes: list[Lane]) -> tuple[Route, ...]:
    def onward(path: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        """Every way on from `path`, until it ends or meets itself."""
        successors = () if path[-1] in path[:-1] else lanes[path[-1]].successors
        if not successors:
            yield path
        for successor in successors:
            yield from onward((*path, successor))

    def label(lane: Lane) -> str:
        place = sum(other.line is lane.line and other.shift < lane.shift for other in lanes)
        return lane.section if lane.left is None and lane.right is None else f"{lane.section}:{place}"

    fed = {lanes[successor].section for lane in lanes for successor in lane.successors}
    entries = [index for index, lane in enumerate(lanes) if lane.section not in fed]
    paths = list(islice((path for entry in entries for path in onward((entry,))), MAX_ROUTES + 1))
    if len(paths) > MAX_ROUTES:
        raise ValueError(f"it has more routes than the limit of {MAX_ROUTES}")
    labels, routes = [label(lane) for lane in lanes], []
    for path in (path for path in paths if not lanes[path[-1]].successors):
        name, length = " > ".join(labels[index] for index in path[::2]), sum(lanes[index].length for index in path)
        if len(path) == 1:
            routes.append(Route(name, path, length, math.inf, "straight"))
        else:
            routes.append(
                Route(name, path, length, lanes[path[0]].length, _turn(*lanes[path[1]].line.headings[[0, -1]]))
            )
    if not routes:
        raise ValueError("traffic needs a way from a section that nothing leads to, to one that leads nowhere")
    return tuple(routes)


def _buildings(plan: RoadPlan) -> Array:
    rows = [(*b.centre_m, math.radians(b.heading_deg), b.length_m, b.width_m, b.height_m) for b in plan.buildings]
    table = np.array(rows, float).reshape(-1, 6)
    bodies = upright_bodies(table[:, 0], table[:, 1], table[:, 2], table[:, 3:], 0.0)
    bodies["kind"], bodies["id"] = BUILDING, -1 - np.arange(len(bodies))
    return bodies
