"""The crossing among bodies: runs carried out on the shared world's intersection, under either physics."""

import math
from typing import TYPE_CHECKING

import numpy as np

from roadbed.envs.compiled import Array, kernel, record_type, spread
from roadbed.envs.crossing.cases import SEED
from roadbed.envs.crossing.fuzzy import clip
from roadbed.envs.crossing.runs import follow, move
from roadbed.envs.crossing.setting import KMH, Crossing
from roadbed.envs.draws import jitter, mix
from roadbed.envs.inputs import InputError
from roadbed.envs.world.gaps import swept_gap, vehicle_outline
from roadbed.envs.world.kinematic import KinematicWorld, step_world
from roadbed.envs.world.roads import Road
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.spawning import add_vehicle, clear_world
from roadbed.envs.world.state import DIRECT, Worlds
from roadbed.envs.world.world import Placement, World

if TYPE_CHECKING:
    pass

OWN_ROUTE = "south-in > north-out"
CROSSING_ROUTES = ("west-in > east-out", "east-in > west-out")  # a case's seed picks one
PHYSICS_HZ = 20

TRACK = record_type(
    seed=np.int64,
    exits=(np.float64, 2),  # m along A's and M's routes, where a vehicle's centre is once it has left the area
    other_speed=np.float64,  # m/s, which M holds
    clearance=np.float64,  # m: the least distance so far between A's body and another
)


class Junction:
    """`count` worlds, each of which carries one run."""

    def __init__(self, crossing: Crossing, model: Array, count: int, worlds: list[World]) -> None:
        self.road, self.model, self.noise = worlds[0].road, model, crossing.actuator_noise_mps2
        self.tracks = np.zeros(count, TRACK)
        self._worlds, self._each = worlds, count // len(worlds)
        self._repeats = round(crossing.step_s * worlds[0].scenario.decision_hz)
        areas = np.r_[model["area_a"], model["area_m"]]
        self._exits = np.array([meeting_point(self.road, name) + areas / 2 for name in CROSSING_ROUTES])

    def reset(self, which: Array, runs: Array, cases: Array) -> None:
        """Place the vehicles of the runs `which`, which have just begun."""
        seeds, started = cases[:, SEED].astype(np.int64), runs[which]
        exits = self._exits[seeds % 2]
        queue = started["other_distance"][:, None] + started["spacing"][:, None] * np.arange(self.model["stream"][0])
        stations = np.column_stack([exits[:, 0] - started["distance"], exits[:, 1:] - queue])
        if stations.min() < 0 or stations.max() > 2 * self._exits.min():
            raise InputError(f"a case must have all its vehicles within {self._exits.min():.0f} m of the junction")
        speeds = np.column_stack([started["speed"], started["other_speed"]]) / KMH
        tracks = self.tracks
        tracks["seed"][which], tracks["exits"][which], tracks["other_speed"][which] = seeds, exits, speeds[:, 1]
        tracks["clearance"][which] = np.inf
        self._place(which, seeds, stations, speeds)

    def step(self, runs: Array, references: Array) -> None:
        """One decision of every run that is not done."""
        for number, world in enumerate(self._worlds):
            part = slice(number * self._each, (number + 1) * self._each)
            own, tracks, vehicles = runs[part], self.tracks[part], world.arrays.vehicles
            _command(self.model, own, tracks, vehicles, references[part], self.noise)
            for left in reversed(range(self._repeats)):
                self._advance(number, own)
                _sense(self.model, own, tracks, vehicles, left == 0)

    def bodies(self, run: int) -> Array:
        """BODY records of one run's vehicles, the controlled one first."""
        raise NotImplementedError

    def close(self) -> None:
        """Free the physics engine, if there is one."""

    def _place(self, which: Array, seeds: Array, stations: Array, speeds: Array) -> None:
        raise NotImplementedError

    def _advance(self, number: int, runs: Array) -> None:
        raise NotImplementedError


class KinematicJunction(Junction):
    def __init__(self, crossing: Crossing, model: Array, count: int) -> None:
        self.world = KinematicWorld(_scenario(crossing), count)
        super().__init__(crossing, model, count, [self.world])
        self._routes = np.array([self.road.route(name) for name in (OWN_ROUTE, *CROSSING_ROUTES)])

    def bodies(self, run: int) -> Array:
        return self.world.bodies()[run]

    def _place(self, which: Array, seeds: Array, stations: Array, speeds: Array) -> None:
        _put(self.world.arrays, which, seeds, self._routes, stations, speeds, DIRECT)

    def _advance(self, number: int, runs: Array) -> None:
        spread(_advance_unfinished, len(runs), self.world.arrays, runs, grain=500)


class BulletJunction(Junction):
    def __init__(self, crossing: Crossing, model: Array, count: int) -> None:
        from roadbed.envs.world.bullet import BulletWorld  # the cheap tiers never load pybullet

        self.worlds: list[BulletWorld] = [BulletWorld(_scenario(crossing)) for _ in range(count)]
        super().__init__(crossing, model, count, list(self.worlds))

    def bodies(self, run: int) -> Array:
        return self.worlds[run].bodies()

    def close(self) -> None:
        for world in self.worlds:
            world.close()

    def _place(self, which: Array, seeds: Array, stations: Array, speeds: Array) -> None:
        for run, seed, (own, *others), (speed, other_speed) in zip(which, seeds, stations, speeds, strict=True):
            world, route = self.worlds[run], CROSSING_ROUTES[seed % 2]
            host = Placement(route=OWN_ROUTE, distance_m=own, speed_mps=speed, control="direct")
            stream = [
                Placement(
                    route=route, distance_m=at, speed_mps=other_speed, vehicle=world.kinds[1].name, control="direct"
                )
                for at in others
            ]
            world.reset(int(seed), [host, *stream])

    def _advance(self, number: int, runs: Array) -> None:
        if not runs["done"][0]:
            self.worlds[number].step()


def _scenario(crossing: Crossing) -> Scenario:
    """The world decides as seldom as it can, with a whole number of its decisions in one step of the crossing."""
    ticks = math.gcd(round(crossing.step_s * PHYSICS_HZ), 4)
    return Scenario(
        road="intersection",
        host=crossing.host,
        mix={crossing.other_vehicle: 1.0},
        vehicles=crossing.stream,
        buildings=False,  # they only block the view, and this controller is told everything
        decision_hz=PHYSICS_HZ // ticks,
        physics_hz=PHYSICS_HZ,
    )


def meeting_point(road: Road, crossing_route: str) -> Array:
    """How far along A's route and along M's the two straight lines cross."""
    poses = [road.poses(road.route(name), 0.0) for name in (OWN_ROUTE, crossing_route)]
    (x_a, y_a, heading_a), (x_m, y_m, heading_m) = poses
    directions = [[np.cos(heading_a), -np.cos(heading_m)], [np.sin(heading_a), -np.sin(heading_m)]]
    return np.linalg.solve(directions, [x_m - x_a, y_m - y_a])


@kernel
def _put(
    worlds: Worlds, which: Array, seeds: Array, routes: Array, stations: Array, speeds: Array, control: int
) -> None:
    for i in range(len(which)):
        clear_world(worlds, which[i], seeds[i])
        for row in range(stations.shape[1]):
            kind = min(row, 1)
            route = routes[kind * (1 + seeds[i] % 2)]
            add_vehicle(worlds, which[i], kind, route, stations[i, row], speeds[i, kind], control)


@kernel
def _advance_unfinished(start: int, stop: int, worlds: Worlds, runs: Array) -> None:
    for world in range(start, stop):
        if not runs[world].done:
            step_world(worlds, world)


@kernel
def _command(models: Array, runs: Array, tracks: Array, vehicles: Array, references: Array, noise: float) -> None:
    """Each vehicle asks for the acceleration that gives it its wanted speed one step on. A's errs by `noise`."""
    model = models[0]
    for i in range(len(runs)):
        run, track = runs[i], tracks[i]
        if run.done:
            continue
        for row in range(vehicles.shape[1]):
            vehicle = vehicles[i, row]
            vehicle.acceleration = (track.other_speed - vehicle.speed) / model.step
            vehicle.steering = vehicle.advised_steering
        change = clip(follow(run, model, references[i]) - run.speed, -model.most_fall, model.most_rise)
        key = mix(track.seed, -1 - run.steps)
        error = noise * (jitter(key, 0) + jitter(key, 1) + jitter(key, 2))  # nearly normal, with variance 1
        vehicles[i, 0].acceleration = change / (KMH * model.step) + error


@kernel
def _sense(models: Array, runs: Array, tracks: Array, vehicles: Array, step_is_over: bool) -> None:
    """Read the bodies back. A run ends at a contact, be it only a graze between two steps."""
    for i in range(len(runs)):
        run, track, own = runs[i], tracks[i], vehicles[i, 0]
        if run.done:
            continue
        for row in range(1, vehicles.shape[1]):
            other = vehicles[i, row]
            moved_x = own.x - own.last_x - (other.x - other.last_x)
            moved_y = own.y - own.last_y - (other.y - other.last_y)
            gap = swept_gap(vehicle_outline(own), vehicle_outline(other), moved_x, moved_y)
            track.clearance = 0.0 if own.crashed else min(track.clearance, gap)
        if not step_is_over:
            continue
        run.other_distance, run.other_speed = track.exits[1] - vehicles[i, 1].distance, vehicles[i, 1].speed * KMH
        move(run, models[0], track.exits[0] - own.distance, max(own.speed, 0.0) * KMH)
        run.done = run.done or track.clearance == 0.0
