"""Driving under Bullet, which moves the bodies and casts the sensors' rays. Each world has a client of its own."""

import numpy as np

from roadbed.envs.compiled import Array, kernel
from roadbed.envs.rl.actions import act
from roadbed.envs.rl.batches import HOLD, RESET, STEP, Frames, next_seed
from roadbed.envs.rl.course import DETECTED, RANGES, Course
from roadbed.envs.rl.driving_batch import BEGIN, LOOK, DrivingBatch
from roadbed.envs.rl.driving_settings import DrivingSettings
from roadbed.envs.rl.judging import begin, judge
from roadbed.envs.rl.observations import observe
from roadbed.envs.rl.perception import QUEUED, gather, read_hits, scan, to_world
from roadbed.envs.rl.recruiting import recruit
from roadbed.envs.sensing.rays import RAYS
from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.state import Worlds
from roadbed.envs.world.world import Placement

_NO_HITS = np.zeros(0, np.int64), np.zeros(0)


@kernel
def _act(course: Course, worlds: Worlds, actions: Array) -> None:
    act(course, worlds, 0, actions)


@kernel
def _aim(course: Course, worlds: Worlds, seeds: Array, order: int, row: int, bodies: Array, queue: Array) -> int:
    """Queue one agent's rays, and return their number."""
    if order in (RESET, BEGIN) and row == 0:
        begin(course, worlds, 0, seeds[0])
        seeds[0] = next_seed(seeds[0])
    gather(course, worlds, 0, row, 0, bodies)
    if course.task[0].observation not in (RANGES, DETECTED) and order != LOOK:
        return 0
    waiting = scan(course, worlds, 0, row, 0, queue)
    for index in range(waiting):
        to_world(course, bodies[row], queue[index].start)
        to_world(course, bodies[row], queue[index].end)
    return waiting


@kernel
def _report(
    course: Course, worlds: Worlds, order: int, row: int, queue: Array, hits: tuple[Array, Array], frames: Frames
) -> None:
    judge(course, worlds, 0, row, order == STEP, frames.outcomes[row])
    read_hits(course, 0, queue, hits[0], hits[1])
    observe(course, worlds, 0, row, 0, frames.observations[row])


class BulletBatch(DrivingBatch):
    """One world. `Lineup` and `WorkerPool` make larger batches of it."""

    world: BulletWorld

    def __init__(self, settings: DrivingSettings, agents: int = 1) -> None:
        super().__init__(settings, BulletWorld(settings), agents)
        self._queue = np.zeros(0, QUEUED)

    def bodies(self, world: int) -> Array:
        return self.world.bodies()

    def close(self) -> None:
        super().close()
        self.world.close()

    def _advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        order = orders.item()
        if order == STEP:
            _act(self.course, self.world.arrays, actions)
            self.world.step()
        elif order == RESET:
            self._set_up(None)
        if order != HOLD:
            self._sense(order, range(self.agents), frames)

    def _sense(self, order: int, rows: range, frames: Frames) -> None:
        course, world, bodies = self.course, self.world, self.world.bodies()
        if len(self._queue) < (most := RAYS * len(course.cones) * len(bodies)):
            self._queue = np.empty(most, QUEUED)
        for row in rows:
            rays = self._queue[: _aim(course, world.arrays, self.seeds, order, row, bodies, self._queue)]
            hits = world.client.cast(rays["start"], rays["end"]) if len(rays) else _NO_HITS
            _report(course, world.arrays, order, row, rays, hits, frames)

    def _look(self, world: int, agent: int) -> None:
        observations = np.empty((self.agents, len(self.observation_names)), np.float32)
        self._sense(LOOK, range(agent, agent + 1), Frames(observations, np.empty(self.agents, self.outcome)))

    def _set_up(self, placements: list[Placement] | None) -> None:
        self.world.reset(int(self.seeds[0]), placements)
        if self.agents > 1 and placements is None:
            recruit(self.world, self.agents)
            self.world.restage()
