"""What the driving batches of both physics share: spaces, the camera, the scripted baseline and pictures."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.rl.actions import action_space, advise_actions
from roadbed.envs.rl.batches import HOLD, Batch, Frames
from roadbed.envs.rl.course import OUTCOME, chosen_layout, plan_course
from roadbed.envs.rl.driving_settings import DrivingSettings
from roadbed.envs.rl.observations import OWN, observation_names, observation_space
from roadbed.envs.rl.recruiting import check_agents
from roadbed.envs.world.world import Placement, World

if TYPE_CHECKING:
    from roadbed.envs.rl.pictures import Studio

# Further orders.
BEGIN = 3  # start an episode in a world that has been set up from outside
LOOK = 4  # scan with the sensors, whatever the observation, and change nothing


class Sensed(NamedTuple):
    """What an agent's layout makes of this moment."""

    detected: Array  # bool, for each row of the world's bodies()
    ranges: Array  # m for each beam; infinite where it meets nothing


class DrivingBatch(Batch):
    def __init__(self, settings: DrivingSettings, world: World, agents: int) -> None:
        super().__init__(len(world.arrays.clocks))
        check_agents(world, agents)
        self.settings, self.world, self.agents = settings, world, agents
        self.layout = chosen_layout(settings, world)
        self.course = plan_course(settings, world, self.layout, agents)
        self.outcome, self.fps = OUTCOME, settings.decision_hz
        self.observation_space = observation_space(settings, len(self.course.cones))
        self.observation_names = observation_names(settings, len(self.course.cones))
        self.action_space = action_space(settings.action)

    @abstractmethod
    def bodies(self, world: int) -> Array:
        """One world's BODY records."""

    @abstractmethod
    def _advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        """`advance`, with observations that are rows of numbers."""

    @abstractmethod
    def _look(self, world: int, agent: int) -> None:
        """Scan for one agent, and leave the result in the world's own scratch rows."""

    @abstractmethod
    def _set_up(self, placements: list[Placement] | None) -> None:
        """Start the only world from its seed, without its episode."""

    def advance(self, orders: Array, actions: Array, frames: Frames) -> None:
        if self.settings.observation != "camera":
            return self._advance(orders, actions, frames)
        states = np.empty((len(frames.outcomes), len(OWN)), np.float32)
        self._advance(orders, actions, Frames(states, frames.outcomes))
        for index in np.flatnonzero(np.repeat(orders != HOLD, self.agents)).tolist():
            world, agent = divmod(index, self.agents)
            frames.observations[index] = self.screen.camera(self.bodies(world), agent, states[index])
        return None

    def reset_with(self, options: dict[str, Any], frames: Frames) -> None:
        for key in options.keys() - {"placements"}:
            raise InputError(unknown("option", key, ["placements"]))
        given = options["placements"]
        if not isinstance(given, list | tuple) or len(given) < self.agents:
            raise InputError(f"placements must be a list that starts with the {self.agents} to be driven")
        placements = [Placement.parse(placed, f"placements[{index}]") for index, placed in enumerate(given)]
        if any(placed.vehicle not in (None, self.world.kinds[0].name) for placed in placements[: self.agents]):
            raise InputError(f"placements: an agent's vehicle must be the host's kind, {self.world.kinds[0].name!r}")
        self._set_up(placements)
        self.advance(np.array([BEGIN], np.int8), self.no_actions(), frames)

    def scripted_actions(self) -> Array:
        actions = self.no_actions()
        advise_actions(self.course, self.world.arrays, actions)
        return actions.astype(self.action_space.dtype).reshape(len(actions), *(self.action_space.shape or ()))

    def sensed(self, world: int = 0, agent: int = 0) -> Sensed:
        """What an agent's layout detects now, under any kind of observation."""
        self._look(world, agent)
        course, arrays = self.course, self.world.arrays
        nearby = course.nearby[world, : course.agents["found"][world, agent]]
        detected = np.zeros(arrays.clocks["count"][world] + len(arrays.buildings), np.bool_)
        detected[nearby["row"]] = nearby["detected"]
        return Sensed(detected, course.echoes["distance"][world].copy())

    def render(self, world: int, mode: str) -> Array | None:
        arrays, agents = self.world.arrays, self.course.agents[world]
        agent = int(np.argmin(agents["terminated"] | agents["truncated"]))  # the first that still drives
        vehicles = arrays.vehicles[world, : arrays.clocks["count"][world]]
        seconds = arrays.clocks["steps"][world] / self.fps
        caption = f"{seconds:.1f} s, {abs(vehicles['speed'][agent]) * 3.6:.0f} km/h"
        moment = self.bodies(world), agent, self.sensed(world, agent), vehicles["crashed"], caption
        return self.screen.show(self.screen.snapshot(*moment), mode)

    @cached_property
    def screen(self) -> "Studio":
        from roadbed.envs.rl.pictures import Studio

        return Studio(self.settings, self.world.road, self.course)
