"""Driving under kinematic physics: action, step, sensors, reward and reset of all worlds in one threaded call."""

import numpy as np

from roadbed.envs.compiled import Array, kernel, spread
from roadbed.envs.rl.actions import act
from roadbed.envs.rl.batches import HOLD, RESET, STEP, Frames, next_seed
from roadbed.envs.rl.course import DETECTED, RANGES, Course
from roadbed.envs.rl.driving_batch import BEGIN, LOOK, DrivingBatch
from roadbed.envs.rl.driving_settings import DrivingSettings
from roadbed.envs.rl.judging import begin, judge
from roadbed.envs.rl.observations import observe
from roadbed.envs.rl.perception import gather, scan
from roadbed.envs.rl.recruiting import recruit
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.kinematic import KinematicWorld, all_bodies
from roadbed.envs.world.spawning import populate
from roadbed.envs.world.state import Worlds
from roadbed.envs.world.stepping import advance
from roadbed.envs.world.world import Placement

_ROWS_PER_THREAD = 1000  # vehicles; fewer are not worth waking a thread for


@kernel
def _run(
    start: int,
    stop: int,
    course: Course,
    worlds: Worlds,
    seeds: Array,
    orders: Array,
    actions: Array,
    frames: Frames,
    final: Frames,
    restart: bool,
    agents: int,  # how many of each world's get frames
) -> None:
    observation = course.task[0].observation
    for world in range(start, stop):
        order = orders[world]
        while order != HOLD:
            if order == STEP:
                act(course, worlds, world, actions)
            if order == RESET:
                populate(world, world + 1, worlds, seeds, order == RESET)
            if order in (STEP, RESET):
                advance(world, world + 1, worlds, 1 if order == STEP else worlds.rules[0].settle_steps)
            if order in (RESET, BEGIN):
                begin(course, worlds, world, seeds[world])
                seeds[world] = next_seed(seeds[world])
            for row in range(agents):
                index = world * course.agents.shape[1] + row
                judge(course, worlds, world, row, order == STEP, frames.outcomes[index])
                gather(course, worlds, world, row, start, None)
                if observation in (RANGES, DETECTED) or order == LOOK:
                    scan(course, worlds, world, row, start, None)
                observe(course, worlds, world, row, start, frames.observations[index])

            stepped, order, outcome = order == STEP, HOLD, frames.outcomes[world]
            if restart and stepped:
                final.outcomes[world] = outcome
                if outcome.terminated or outcome.truncated:
                    order = RESET
                    for column in range(frames.observations.shape[1]):
                        final.observations[world, column] = frames.observations[world, column]


class KinematicBatch(DrivingBatch):
    world: KinematicWorld

    def __init__(self, settings: DrivingSettings, count: int = 1, agents: int = 1) -> None:
        super().__init__(settings, KinematicWorld(settings, count), agents)
        self._grain = _ROWS_PER_THREAD // (settings.vehicles + 1)

    def advance_and_restart(self, orders: Array, actions: Array, frames: Frames, final: Frames) -> None:
        if self.settings.observation == "camera":
            super().advance_and_restart(orders, actions, frames, final)
        else:
            self._advance(orders, actions, frames, final)

    def bodies(self, world: int) -> Array:
        arrays, one = self.world.arrays, slice(world, world + 1)
        bodies = np.zeros((1, arrays.clocks["count"][world] + len(arrays.buildings)), BODY)
        all_bodies(arrays._replace(clocks=arrays.clocks[one], vehicles=arrays.vehicles[one]), bodies)
        return bodies[0]

    def _advance(self, orders: Array, actions: Array, frames: Frames, final: Frames | None = None) -> None:
        if self.agents > 1 and orders[0] == RESET:
            self._set_up(None)
            orders = np.array([BEGIN], np.int8)
        arguments = self.course, self.world.arrays, self.seeds, orders, actions, frames, final or frames
        if self.count == 1:
            _run(0, 1, *arguments, final is not None, self.agents)
        else:
            spread(_run, self.count, *arguments, final is not None, self.agents, grain=self._grain)

    def _look(self, world: int, agent: int) -> None:
        rows, orders = self.count * self.agents, np.full(self.count, LOOK, np.int8)
        spare = Frames(np.empty((rows, len(self.observation_names)), np.float32), np.empty(rows, self.outcome))
        tables = self.course, self.world.arrays, self.seeds
        _run(world, world + 1, *tables, orders, self.no_actions(), spare, spare, False, agent + 1)

    def _set_up(self, placements: list[Placement] | None) -> None:
        self.world.reset(self.seeds, placements)
        if self.agents > 1 and placements is None:
            recruit(self.world, self.agents)
