"""Teams on the junction, under either physics."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from roadbed.envs.collective.driving import SELF, SIGHTING
from roadbed.envs.collective.fleet import HUMAN, MIND, Fleet, decide
from roadbed.envs.collective.judging import ACCOUNT, EPISODE, WARM_UP_S, is_over, judge
from roadbed.envs.collective.setting import TIERS, Junction, standard_layout
from roadbed.envs.collective.teams import DRIVER, PARAMETERS
from roadbed.envs.compiled import Array, kernel, spread
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.sensing.layouts import load_layout
from roadbed.envs.sensing.perception import TRACK
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.kinematic import KinematicWorld, fill_bodies, step_world
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.state import Worlds
from roadbed.envs.world.world import World

BATCH = 8  # kinematic worlds at a time
RISK_COST = 20.0  # in seconds lost, for each second of risk
FAILURE_COST = 300.0  # in seconds lost, for each vehicle in a contact or a deadlock


@dataclass(frozen=True)
class Trial:
    """Runs every team on every seed, on one of TIERS. A result depends on its team and its seed alone."""

    junction: Junction
    tier: str
    seconds: float  # that count, after the warm-up
    by_kind: bool = False  # a team has one driver for each of `kind_names`; else they are dealt in turn
    scripted: bool = False  # the world's own drivers drive every vehicle, whatever the team

    def __post_init__(self) -> None:
        if self.tier not in TIERS:
            raise InputError(unknown("tier", self.tier, TIERS))

    def __call__(self, teams: Any, seeds: Array) -> dict[str, Array]:
        """`teams` are alike in shape, (drivers, parameters). Each metric is (teams, seeds)."""
        teams, kinds = np.asarray(teams, float), len(kind_names(self.junction))
        if teams.ndim != 3 or teams.shape[2] != len(PARAMETERS) or (self.by_kind and teams.shape[1] != kinds):
            shape = f"(teams, {kinds if self.by_kind else 'drivers'}, {len(PARAMETERS)})"
            raise InputError(f"teams must have the shape {shape}, not {teams.shape}")
        genes = np.repeat(teams, len(seeds), axis=0)
        each, size = np.tile(seeds, len(teams)), BATCH if self.tier == "kinematic" else 1
        run = self._kinematic if self.tier == "kinematic" else self.embodied
        parts = [run(genes[at : at + size], each[at : at + size]) for at in range(0, len(each), size)]
        return {name: np.concatenate([p[name] for p in parts]).reshape(len(teams), -1) for name in parts[0]}

    def embodied(
        self, genes: Array, seeds: Array, watch: Callable[[BulletWorld, Fleet], None] | None = None
    ) -> dict[str, Array]:
        """One team on one seed in pybullet. `watch` is called after each decision."""
        with BulletWorld(self.junction.scenario) as world:
            _level_host(world).reset(int(seeds[0]))
            fleet, episodes, accounts = self.begin(world, genes, seeds)
            for _ in range(self._steps):
                if not self.scripted:
                    fleet.bodies[0, 0] = world.bodies()
                    decide(world.arrays, 0, fleet)
                world.step()
                judge(world.arrays, 0, episodes, accounts)
                if watch:
                    watch(world, fleet)
                if is_over(episodes[0]):
                    break
        return self._metrics(fleet, episodes, accounts)

    def _kinematic(self, genes: Array, seeds: Array) -> dict[str, Array]:
        world = copy.copy(_template(self.junction.model_dump_json()))
        world.arrays = Worlds(*(array.copy() for array in world.arrays))
        world.reset(np.resize(seeds, BATCH))
        fleet, episodes, accounts = self.begin(world, genes, seeds)
        spread(_run, len(seeds), world.arrays, fleet, episodes, accounts, self._steps)
        return self._metrics(fleet, episodes, accounts)

    @property
    def _steps(self) -> int:
        return round((WARM_UP_S + self.seconds) * self.junction.scenario.decision_hz)

    def begin(self, world: World, genes: Array, seeds: Array) -> tuple[Fleet, Array, Array]:
        """Seat one team in each of some worlds that have just been reset. Returns what `decide` and `judge` need."""
        count, rows, junction = len(seeds), self.junction.scenario.vehicles + 1, self.junction
        minds, names = np.zeros((count, rows), MIND), kind_names(junction)
        by_kind = np.array([names.index(kind.name) for kind in world.kinds])[world.arrays.vehicles["kind"][:count]]
        evolved = np.array([np.random.default_rng(seed).random(rows) for seed in seeds]) < junction.share
        seats = by_kind if self.by_kind else np.arange(rows) % genes.shape[1]
        minds["seat"], minds["id"] = np.where(evolved & (not self.scripted), seats, HUMAN), -1
        fleet = Fleet(
            *_equipment(junction.model_dump_json()),
            drivers=np.ascontiguousarray(genes).view(DRIVER)[..., 0].copy(),
            minds=minds,
            tracks=np.zeros((count, rows, rows), TRACK),
            bodies=np.zeros((count, 2, rows + len(world.arrays.buildings)), BODY),
            sightings=np.zeros((count, rows), SIGHTING),
            selves=np.zeros(count, SELF),
        )
        episodes = np.zeros(count, EPISODE)
        episodes["clearance_m"] = 2.0
        return fleet, episodes, np.zeros((count, rows), ACCOUNT)

    def _metrics(self, fleet: Fleet, episodes: Array, accounts: Array) -> dict[str, Array]:
        """Fitness is the share of its time that a vehicle loses, with its risks and failures counted as more time."""
        metrics = {name: episodes[name].astype(float) for name in EPISODE.names or () if name != "still_s"}
        own = (accounts["lost_s"] + RISK_COST * accounts["risky_s"] + FAILURE_COST * accounts["failed"]) / self.seconds
        own += np.maximum(1 - episodes["counted_s"] / self.seconds, 0)[:, None]  # after a failure, all time is lost
        metrics |= {"fitness": own.mean(axis=1), "lost_s": accounts["lost_s"].sum(axis=1)}
        for seat in range(fleet.drivers.shape[1]):
            taken = fleet.minds["seat"] == seat
            mean = (own * taken).sum(axis=1) / np.maximum(taken.sum(axis=1), 1)
            metrics[f"seat {seat}"] = np.where(taken.any(axis=1), mean, metrics["fitness"])
        return metrics


def kind_names(junction: Junction) -> tuple[str, ...]:
    """The kinds of vehicle on the road. This also refuses a junction that cannot be run."""
    _equipment(junction.model_dump_json())
    return tuple(dict.fromkeys(kind.name for kind in _template(junction.model_dump_json()).kinds))


@kernel
def _run(start: int, stop: int, worlds: Worlds, fleet: Fleet, episodes: Array, accounts: Array, steps: int) -> None:
    for world in range(start, stop):
        for _ in range(steps):
            fill_bodies(worlds, world, fleet.bodies[world, 0])
            decide(worlds, world, fleet)
            step_world(worlds, world)
            judge(worlds, world, episodes, accounts)
            if is_over(episodes[world]):
                break


def _level_host(world: Any) -> Any:
    """The host drives as far as any other vehicle, so that demand does not depend on who drives it."""
    routes = world.arrays.routes
    routes["host_entry"], routes["host_exit"] = routes["entry"], routes["exit"]
    return world


@lru_cache(maxsize=8)
def _template(junction: str) -> KinematicWorld:
    scenario: Scenario = Junction.model_validate_json(junction).scenario
    world = KinematicWorld(scenario, BATCH)
    legs = world.arrays.legs
    if any(len(route.lanes) != 3 for route in world.road.routes) or (legs["steps"][legs["connector"] < 0] > 1).any():
        raise InputError(f"{scenario.road}: every route must be a straight, one junction and another straight")
    return _level_host(world)


@lru_cache(maxsize=8)
def _equipment(text: str) -> tuple[Array, Array, Array, Array]:
    """The fields of a Fleet that all worlds share."""
    junction, world = Junction.model_validate_json(text), _template(text)
    given = {}
    for path in junction.layouts:
        layout = load_layout(path)
        if layout.vehicle in given or all(kind.name != layout.vehicle for kind in world.kinds):
            cause = "already has a layout" if layout.vehicle in given else "is not on the road"
            raise InputError(f"{path}: made for the vehicle {layout.vehicle!r}, which {cause}")
        given[layout.vehicle] = layout, path
    cones, beams, first = [], [], 0
    for kind in world.kinds:
        layout, source = given.get(kind.name) or (standard_layout(kind), kind.name)
        cones.append(Rig.of(layout, kind, source).cones)
        beams.append((first, first + (len(cones[-1]) if kind.name in given else 1), first + len(cones[-1])))
        first += len(cones[-1])
    hosts = np.concatenate([kind.body() for kind in world.kinds], dtype=BODY)
    senses = junction.perception.senses(1 / junction.scenario.decision_hz)
    return senses, np.concatenate(cones, dtype=cones[0].dtype), np.array(beams, np.int64), hosts
