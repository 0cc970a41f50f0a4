"""What the two physics share: a scenario's tables, the vehicles' state, and the ways to control them."""

import operator
from collections.abc import Sequence
from itertools import product
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from roadbed.envs.compiled import Array, spread
from roadbed.envs.inputs import InputError, Settings, unknown
from roadbed.envs.world import state
from roadbed.envs.world.conflicts import conflict_table
from roadbed.envs.world.road_files import UsualTraffic
from roadbed.envs.world.roads import load_road
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.spawning import add_vehicle, populate
from roadbed.envs.world.stepping import advance
from roadbed.envs.world.stretch import plan_stretch, route_shares
from roadbed.envs.world.tables import bend_braking, kind_table, road_tables, rows
from roadbed.envs.world.vehicles import load_vehicle

_CONTROLS = {
    "scripted": state.SCRIPTED,
    "direct": state.DIRECT,
    "reference-speed": state.REFERENCE_SPEED,
    "manoeuvre": state.MANOEUVRE,
}


class Placement(Settings):
    """One vehicle, put on the road by hand."""

    route: str
    """A name from `Road.routes`."""
    distance_m: float = Field(ge=0)
    """Of its centre along the route."""
    speed_mps: float = Field(0.0, ge=0, le=90)
    """Also its reference speed and, unless it is 0, its driver's cruise speed."""
    vehicle: str | None = None
    """The name of a kind in the scenario's mix; by default the host's kind."""
    control: Literal["scripted", "direct", "reference-speed", "manoeuvre"] = "scripted"
    """With "reference-speed" it holds its speed, whatever is in its way."""


class World:
    """The base of `BulletWorld` and `KinematicWorld`.

    In the methods that take control of vehicles, `which` is any numpy index into `vehicles`. A command holds until
    the next one, or until a reset.
    """

    def __init__(self, scenario: Scenario, count: int) -> None:
        self.scenario = scenario
        self.road = road = load_road(scenario.road)
        asked = scenario.model_dump(include=set(UsualTraffic.model_fields), exclude_none=True)
        traffic = road.traffic.model_copy(update=asked)
        if not any(traffic.mix.values()):
            raise InputError("mix: at least one share must be above 0")
        mix = [name for name, share in traffic.mix.items() if share]
        self.kinds = tuple(load_vehicle(name) for name in (scenario.host, *mix))
        self._count = size = scenario.vehicles + 1

        kinds = kind_table(scenario, road, self.kinds)
        shares = route_shares(scenario, road, self.kinds, kinds)
        stretch = plan_stretch(scenario, road, traffic, kinds, shares)
        rules = {
            "decision_s": 1 / scenario.decision_hz,
            "physics_s": 1 / scenario.physics_hz,
            "substeps": scenario.physics_hz // scenario.decision_hz,
            "settle_steps": round(traffic.settle_s * scenario.decision_hz),
            "weighing_steps": scenario.decision_hz,
            "lane_width": road.lanes[0].width,
            "shoulder": road.shoulder_m,
            "grip": scenario.friction * state.GRAVITY,
            "bend_braking": bend_braking(scenario),
            "noise": scenario.wheel_speed_noise,
            "speed_spread": scenario.speed_spread,
            "inattentive": scenario.inattentive,
            "ring": stretch.ring,
            "lap": road.lanes[0].length if road.lanes[0].line.closed else np.inf,
            "cell": stretch.cell,
            "connectors": sum(lane.connector for lane in road.lanes),
            "lane_changes": scenario.lane_changes and any(lane.left is not None for lane in road.lanes),
            "all_way_stop": scenario.junction_rule == "all-way-stop",
        }
        blank = np.zeros(1, state.VEHICLE)
        blank[["struck", "crossing", "manoeuvre", "to_junction", "gap", "rank"]] = (-1, -1, state.KEEP, *[np.inf] * 3)
        samples, legs = road_tables(scenario, road)
        self.arrays = state.Worlds(
            rules=rows(state.RULES, [rules]),
            kinds=kinds,
            samples=samples,
            legs=legs,
            routes=stretch.routes,
            route_shares=shares,
            strips=stretch.strips,
            kind_shares=stretch.kind_shares,
            conflicts=conflict_table(road, kinds),
            buildings=road.buildings[: None if scenario.buildings else 0].copy(),
            blank=blank,
            clocks=np.zeros(count, state.CLOCK),
            vehicles=np.zeros((count, size), state.VEHICLE),
            orders=np.zeros((count, 3, size), np.int64),
            keys=np.zeros((count, 2, size)),
            lane_ends=np.zeros((count, 2, len(road.lanes)), np.int64),
        )

    @property
    def vehicles(self) -> Array:
        """The live VEHICLE records."""
        raise NotImplementedError

    def drive(self, which: Any, acceleration: ArrayLike, steering: ArrayLike) -> None:
        """Control by acceleration (m/s²) and steering (the curvature asked for, 1/m, positive to the left)."""
        self._command(which, state.DIRECT, acceleration=acceleration, steering=steering)

    def follow_speed(self, which: Any, speed: ArrayLike) -> None:
        """Control by a reference speed (m/s) along the route."""
        self._command(which, state.REFERENCE_SPEED, reference_speed=speed)

    def manoeuvre(self, which: Any, manoeuvre: ArrayLike) -> None:
        """Control by an index into MANOEUVRES, which is carried out once."""
        if not np.isin(manoeuvre, range(len(state.MANOEUVRES))).all():
            raise InputError(f"manoeuvre must be an index into {state.MANOEUVRES}, not {manoeuvre!r:.60}")
        self._command(which, state.MANOEUVRE, manoeuvre=manoeuvre)

    def release(self, which: Any) -> None:
        """Hand vehicles back to their own drivers."""
        self._command(which, state.SCRIPTED)

    def _command(self, which: Any, control: int, **values: ArrayLike) -> None:
        vehicles = self.vehicles
        shape = np.shape(vehicles["control"][which])
        for name, value in values.items():
            try:
                finite = np.isfinite(np.broadcast_to(value, shape)).all()
            except (TypeError, ValueError):
                finite = False
            if not finite:
                raise InputError(f"{name} must be finite numbers that fit the shape {shape}, not {value!r:.60}")
        for name, value in (values | {"control": control}).items():
            vehicles[name][which] = value

    def _check_started(self) -> None:
        if not self.arrays.clocks["count"][0]:
            raise RuntimeError("call reset() first")

    def _resolve(self, placements: Sequence[Placement]) -> list[tuple[int, int, float, float, int]]:
        """The last arguments of `add_vehicle` for each placement."""
        if not 1 <= len(placements) <= self.scenario.vehicles + 1:
            raise InputError(f"this scenario takes 1 to {self.scenario.vehicles + 1} placements, not {len(placements)}")
        names, resolved = [kind.name for kind in self.kinds], []
        for index, placed in enumerate(placements):
            route, name = self.road.route(placed.route), placed.vehicle or names[0]
            if name not in names:
                raise InputError(f"placements[{index}]: {unknown('vehicle', name, dict.fromkeys(names))}")
            if placed.distance_m > self.road.routes[route].length:
                raise InputError(f"placements[{index}]: the route ends at {self.road.routes[route].length:.1f} m")
            resolved.append((names.index(name), route, placed.distance_m, placed.speed_mps, _CONTROLS[placed.control]))
        return resolved

    def _begin(self, seeds: Sequence[int], placements: Sequence[Placement] | None) -> None:
        """Start every world, with settled traffic or with the placed vehicles alone."""
        if len(seeds) != len(self.arrays.clocks) or not all(0 <= operator.index(seed) < 2**63 for seed in seeds):
            raise InputError(f"each of the {len(self.arrays.clocks)} worlds needs a seed from 0 to 2**63 - 1")
        resolved = None if placements is None else self._resolve(placements)
        spread(populate, len(seeds), self.arrays, np.array(seeds, np.int64), resolved is None, grain=64)
        for arguments, world in product(resolved or (), range(len(seeds))):
            add_vehicle(self.arrays, world, *arguments)
        self._count = len(resolved) if resolved else self.scenario.vehicles + 1
        steps = 0 if resolved else int(self.arrays.rules["settle_steps"][0])
        spread(advance, len(seeds), self.arrays, steps, grain=4)
