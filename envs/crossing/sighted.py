"""The crossing with sensors in the loop: the controller is told only what its vehicle's tracks hold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array, Record, inline, kernel, record_type, spread
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.fuzzy import OBSERVATION, Observation, spare_times
from roadbed.envs.crossing.junction import CROSSING_ROUTES, BulletJunction, KinematicJunction, meeting_point
from roadbed.envs.crossing.runs import RUN
from roadbed.envs.crossing.setting import KMH, Crossing
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.sensing.perception import SENSES, TRACK, Perception, forget, perceive
from roadbed.envs.sensing.rigs import CONE, Rig
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.kinematic import fill_body
from roadbed.envs.world.state import Worlds
from roadbed.envs.world.vehicles import load_vehicle

TIERS = ("kinematic", "embodied")
NOBODY_M = 50.0  # with no vehicle to heed, the controller is told of one that stands this far away
SLOWEST_KMH = 0.1  # so a vehicle that is tracked is never said to stand

LANE = record_type(  # of the crossing road: the map, which a controller may know
    own_exit=np.float64,  # m along A's route, where it has left this lane's conflict area
    x=np.float64,  # m, where a vehicle in this lane has left it
    y=np.float64,
    cos=np.float64,  # of the lane's heading
    sin=np.float64,
)
VIEW = record_type(senses=SENSES, host=BODY, lanes=(LANE, len(CROSSING_ROUTES)), level=np.bool_)
EYES = record_type(
    first=np.int64,  # its cones
    last=np.int64,
    looked=np.int64,  # the step of its last look
)


class Sight(Perception):
    """What stands between a crossing vehicle and the controller's knowledge of it."""

    buildings: bool = True
    """Whether buildings stand at the four corners, 8 m from the middle of each road."""


class SightedEpisodes(Episodes):
    """Episodes whose observations come from tracks. Give the runs their sensors with `equip` before a reset."""

    def __init__(self, crossing: Crossing, sight: Sight, tier: str = "kinematic", count: int = 1) -> None:
        if tier not in TIERS:
            raise InputError(unknown("tier", tier, TIERS))
        super().__init__(crossing, tier, count)
        assert self.junction is not None
        road, vehicles = self.junction.road, crossing.stream + 1
        self.buildings = road.buildings[: None if sight.buildings else 0]
        self.bodies = np.zeros((count, vehicles + len(self.buildings)), BODY)  # as of each run's last look
        self.bodies[:, vehicles:] = self.buildings
        self.tracks = np.zeros((count, vehicles), TRACK)
        # Each run as it stood when it first knew of each vehicle; `steps` is −1 until then.
        self.first_known = np.zeros((count, vehicles), RUN)

        self._view = view = np.zeros(1, VIEW)
        view["senses"], view["host"] = sight.senses(crossing.step_s), load_vehicle(crossing.host).body()
        view["level"] = tier == "kinematic"
        for lane, name in enumerate(CROSSING_ROUTES):
            own, other = meeting_point(road, name) + np.r_[self.model["area_a"], self.model["area_m"]] / 2
            x, y, heading = road.poses(road.route(name), other)
            view["lanes"][0, lane] = own, x, y, np.cos(heading), np.sin(heading)
        self._eyes, self._scratch = np.zeros(count, EYES), self.bodies.copy()
        self._observations = np.zeros((count, len(OBSERVATION)))
        self._cones = np.zeros(0, CONE)
        self._shell: Any = None

    def equip(self, rigs: Sequence[Rig], chosen: ArrayLike = 0) -> None:
        """Run i carries `rigs[chosen[i]]`."""
        bounds, chosen = np.cumsum([0, *(len(rig.cones) for rig in rigs)]), np.asarray(chosen)
        self._cones, self._shell = np.concatenate([rig.cones for rig in rigs], dtype=CONE), rigs[0].tree
        self._eyes["first"], self._eyes["last"] = bounds[chosen], bounds[chosen + 1]

    def reset(self, cases: ArrayLike, which: ArrayLike | None = None) -> Array:
        self._eyes["looked"][slice(None) if which is None else np.asarray(which)] = -1
        return super().reset(cases, which)

    def observe(self) -> Array:
        if isinstance(self.junction, KinematicJunction):
            self._look(self.junction.world.arrays, slice(None))
        elif isinstance(self.junction, BulletJunction):
            for run, world in enumerate(self.junction.worlds):
                if self._eyes["looked"][run] != self.runs["steps"][run]:
                    self.bodies[run, : self.tracks.shape[1]] = world.bodies()
                    self._look(world.arrays, slice(run, run + 1))
        return self._observations.copy()

    def _look(self, worlds: Worlds, part: slice) -> None:
        own = (self.runs, self._eyes, self.tracks, self.first_known, self.bodies, self._scratch, self._observations)
        shared = (self.model, self._view, self._cones, self._shell, worlds.kinds, worlds.clocks, worlds.vehicles)
        # Long runs are few, and not worth waking a thread for.
        grain = 150 if self.count > 1 and np.count_nonzero(~self.runs["done"]) > 200 else self.count
        spread(_look, len(worlds.clocks), shared, tuple(array[part] for array in own), grain=grain)


@kernel
def _look(start: int, stop: int, shared: tuple[Any, ...], own: tuple[Array, ...]) -> None:
    models, views, cones, shell, kinds, clocks, vehicles = shared
    runs, eyes, tracks, first_known, bodies, scratch, observations = own
    view = views[0]
    for i in range(start, stop):
        run, eye, others = runs[i], eyes[i], vehicles[i]
        if eye.looked == run.steps:
            continue
        if eye.looked < 0:
            forget(tracks[i])
            for row in range(len(others)):
                first_known[i, row].steps = -1
        eye.looked = run.steps
        for row in range(len(others) if view.level else 0):
            fill_body(kinds[others[row].kind], others[row], bodies[i, row])
        beams, key = cones[eye.first : eye.last], clocks[i].key
        perceive(tracks[i], view.senses, beams, view.host, others, bodies[i], 0, key, run.steps, scratch[start], shell)
        for row in range(len(others)):
            if tracks[i, row].known and first_known[i, row].steps < 0 and not run.done:
                first_known[i, row] = run
        for column, value in enumerate(_told(run, models[0], view.lanes, others[0].distance, tracks[i])):
            observations[i, column] = value


@inline
def _told(run: Record, model: Record, lanes: Array, station: float, tracks: Array) -> Observation:
    """Of the tracked vehicles still to cross, the one with the least time to spare.

    `run.distance` counts to the lane that M really is in, and would give that away; `station` is A's alone.
    """
    nearer = min(lanes[0].own_exit, lanes[1].own_exit)
    told, least = (nearer - station, run.speed, NOBODY_M, 0.0, run.cruise, model.area_a, model.area_m), np.inf
    for row in range(len(tracks)):
        track = tracks[row]
        if track.known:
            lane = lanes[0] if _beside(lanes[0], track) < _beside(lanes[1], track) else lanes[1]
            d_m = (lane.x - track.x) * lane.cos + (lane.y - track.y) * lane.sin
            s_m = max((track.vx * lane.cos + track.vy * lane.sin) * KMH, SLOWEST_KMH)
            seen = (lane.own_exit - station, run.speed, d_m, s_m, run.cruise, model.area_a, model.area_m)
            first, second = spare_times(seen)
            if d_m > 0.0 and max(first, second) < least:
                told, least = seen, max(first, second)
    return told


@inline
def _beside(lane: Record, track: Record) -> float:
    return abs((track.y - lane.y) * lane.cos - (track.x - lane.x) * lane.sin)
