"""Where a task's spans come from: the simulated world, or files. A seed names one span."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.embodied import Stage
from roadbed.envs.sensing.playback import play_back
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.traffic.density import Density
from roadbed.envs.traffic.region import Region
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.traffic.spans import Spans
from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.kinematic import KinematicWorld
from roadbed.envs.world.roads import Road

KEPT_SPANS = 250  # held in memory, at about half a megabyte each
BODIES_AT_ONCE = 150_000  # over the frames of the worlds that are recorded together: 20 MB


class Source(Protocol):
    cases: Array
    """One seed for each span that it has, or has recorded."""
    blocks: dict[str, tuple[float, float]]
    """The files that they come from, each with the shares of its time at which its block starts and ends."""

    def scenes(self, seed: int) -> Scenes:
        """A recorded span."""

    def play(self, seed: int) -> Iterator[Stage]:
        """A span in pybullet, frame by frame."""

    def footage(self, seed: int) -> tuple[Road | None, list[Array]]:
        """What `play` shows, to be drawn: the road, and each frame's BODY in world coordinates, the host first."""

    def region(self, seed: int) -> Region: ...

    def frame_count(self, seed: int) -> int: ...

    def density(self) -> Density: ...


def open_source(task: SensingTask, unseen: Array | None = None) -> Source:
    """The spans of a search or, given `unseen` seeds, those of validation."""
    paths = task.traffic if unseen is None else task.validation_traffic or task.traffic
    if not paths:
        return Simulated(task, unseen)
    # A file that serves both is cut by time, never by car: neighbours share frames.
    cut = 1.0 - task.spans.held_out_share
    own = (0.0, cut) if unseen is None else (cut, 1.0)
    blocks = [own if not task.validation_traffic or task.on_both_sides(path) else (0.0, 1.0) for path in paths]
    return Recorded(task, paths, blocks, unseen)


class Simulated:
    """A search replays a fixed bank, recorded under kinematic physics, and meets a new span at every play."""

    def __init__(self, task: SensingTask, unseen: Array | None) -> None:
        self._task, self._situations, self._banked = task, (task, *task.more_situations), unseen is None
        turns = len(self._situations)
        if unseen is None:
            self.cases = np.arange(-(-task.spans.recorded // turns) * turns)
        else:
            self.cases = unseen - unseen % turns + np.arange(len(unseen)) % turns
        self.blocks: dict[str, tuple[float, float]] = {}
        self._kept: dict[int, Scenes] = {}
        self._worlds: dict[int, BulletWorld] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_kept": {}, "_worlds": {}}

    def scenes(self, seed: int) -> Scenes:
        seed = seed % len(self.cases) if self._banked else seed
        if seed in self._kept:
            return self._kept[seed]
        return self._record_from(seed) if self._banked else self._keep(seed, self.footage(seed)[1])

    def play(self, seed: int) -> Iterator[Stage]:
        # Validation replays the very spans that it plays, so they are recorded on the way.
        recording, frames = not self._banked, []
        for world in self._roll(seed):
            frames += [world.bodies()] if recording else []
            yield world
        if recording:
            self._keep(seed, frames)

    def footage(self, seed: int) -> tuple[Road | None, list[Array]]:
        return self._world(seed).road, [world.bodies() for world in self._roll(seed)]

    def region(self, seed: int) -> Region:
        return self._situations[seed % len(self._situations)].region

    def density(self) -> Density:
        return _checked(Density.of(self.scenes(seed) for seed in self.cases.tolist()), "scenario")

    def _world(self, seed: int) -> BulletWorld:
        turn = seed % len(self._situations)
        if turn not in self._worlds:
            self._worlds[turn] = BulletWorld(self._situations[turn].scenario)
        return self._worlds[turn]

    def frame_count(self, seed: int) -> int:
        scenario = self._situations[seed % len(self._situations)].scenario
        return max(round(self._task.spans.seconds * scenario.decision_hz), 1)

    def _roll(self, seed: int) -> Iterator[BulletWorld]:
        world = self._world(seed)
        world.reset(seed)
        for _ in range(self.frame_count(seed)):
            yield world
            world.step()

    def _record_from(self, first: int) -> Scenes:
        """Record a span of the bank, and with it the next ones of its scenario, for as many as can be kept."""
        turns = len(self._situations)
        scenario = self._situations[first % turns].scenario
        room = min(BODIES_AT_ONCE // (self.frame_count(first) * (scenario.vehicles + 1)), KEPT_SPANS - len(self._kept))
        seeds = self.cases[first::turns][: max(room, 1)].tolist()
        worlds, frames = KinematicWorld(scenario, len(seeds)), []
        worlds.reset(seeds)
        for _ in range(self.frame_count(first)):
            frames.append(worlds.bodies())
            worlds.step()
        recorded = np.stack(frames, axis=1, dtype=frames[0].dtype)
        wanted, *_ = map(self._keep, seeds, recorded)
        return wanted

    def _keep(self, seed: int, frames: Array | list[Array]) -> Scenes:
        bodies = np.stack(frames, dtype=frames[0].dtype) if isinstance(frames, list) else frames
        numbers = np.repeat(np.arange(len(bodies)), bodies.shape[1] - 1)
        scenes = Scenes.around(bodies[:, 0], bodies[:, 1:].ravel(), numbers, self._task.host, self.region(seed))
        if len(self._kept) < KEPT_SPANS:
            self._kept[seed] = scenes
        return scenes


class Recorded:
    """A block of time from each of some files, in which each recorded car takes a turn as host."""

    def __init__(
        self, task: SensingTask, paths: Sequence[str], blocks: Sequence[tuple[float, float]], unseen: Array | None
    ) -> None:
        self._task = task
        self.spans: list[Spans] = [
            task.recording(path).spans(task.host, task.region, task.spans.seconds, block)
            for path, block in zip(paths, blocks, strict=True)
        ]
        self.blocks = dict(zip(paths, blocks, strict=True))
        self._turns = [(spans, index) for spans in self.spans for index in range(len(spans))]
        # A seed picks a frame, and with it a span: a random seed meets a span as often as it is long.
        self._starts = np.cumsum([0, *(stop - start for spans in self.spans for _, start, stop in spans.turns)])
        self.cases = self._starts[:-1]
        if unseen is not None:
            chosen = np.unique(np.linspace(0, len(self._turns) - 1, len(unseen)).round().astype(np.int64))
            self.cases = unseen[: len(chosen)] - unseen[: len(chosen)] % self._starts[-1] + self._starts[chosen]
        self._kept: dict[int, Scenes] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_kept": {}}

    def scenes(self, seed: int) -> Scenes:
        turn = self._turn(seed)
        if turn in self._kept:
            return self._kept[turn]
        spans, index = self._turns[turn]
        scenes = spans[index]
        if len(self._kept) < KEPT_SPANS:
            self._kept[turn] = scenes
        return scenes

    def play(self, seed: int) -> Iterator[Stage]:
        return play_back(self.footage(seed)[1])

    def footage(self, seed: int) -> tuple[Road | None, list[Array]]:
        spans, index = self._turns[self._turn(seed)]
        origin, hosts = spans.origin(index), spans.hosts(index)
        frames = self._task.recording(str(spans.path)).frames(origin.start_s, origin.stop_s)
        near = self._task.region.reach + 60.0  # m: all that can hide something, or show in a picture
        footage = []
        for host, bodies in zip(hosts[:, None], frames, strict=True):
            kept = (bodies["id"] != origin.id) & (np.linalg.norm(bodies["centre"] - host["centre"], axis=1) < near)
            shown = np.concatenate([host, bodies[kept]], dtype=bodies.dtype)
            shown["centre"][:, :2] -= hosts["centre"][0, :2]  # map coordinates are too large for Bullet's tolerances
            footage.append(shown)
        return None, footage

    def region(self, seed: int) -> Region:
        return self._task.region

    def frame_count(self, seed: int) -> int:
        return int(np.diff(self._starts)[self._turn(seed)])

    def density(self) -> Density:
        return _checked(Density.merged(spans.density() for spans in self.spans), ", ".join(self.blocks))

    def _turn(self, seed: int) -> int:
        return int(np.searchsorted(self._starts, seed % self._starts[-1], "right")) - 1


def _checked(density: Density, source: str) -> Density:
    if not density.counts.any():
        raise InputError(f"{source}: no vehicle ever enters the detection region")
    return density
