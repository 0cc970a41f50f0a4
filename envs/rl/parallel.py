"""Several agents in one world, as a PettingZoo parallel environment. It needs the extra `pettingzoo`."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Space
from gymnasium.error import ResetNeeded
from gymnasium.utils.seeding import np_random
from pettingzoo import ParallelEnv

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.rl.batches import RESET, STEP, Frames, InfoReader, first_seed
from roadbed.envs.rl.driving import one_world
from roadbed.envs.rl.driving_settings import DrivingSettings
from roadbed.envs.rl.single import RENDERING, FixedSettings, checked_render_mode, own_metadata
from roadbed.envs.rl.vector import checked_count


class ParallelDrivingEnv(FixedSettings, ParallelEnv):
    """`agents` vehicles of the host's kind, each with its own observation, goal and reward.

    They are the host and `agents` − 1 of the `vehicles` others. The other keywords are those of `Highway-v0`.
    """

    metadata = RENDERING | {"name": "roadbed_driving_v0", "is_parallelizable": True}

    def __init__(self, agents: int = 4, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = checked_render_mode(render_mode, self.metadata)
        parsed = DrivingSettings.parse(settings, "settings")
        self.batch = batch = one_world(parsed, checked_count(agents, "agents"))
        self.settings, self.metadata = parsed, own_metadata(self.metadata, render_mode, batch.fps)
        self.possible_agents = [f"vehicle_{row}" for row in range(agents)]
        self.agents: list[str] = []
        self.observation_spaces = {name: copy.deepcopy(batch.observation_space) for name in self.possible_agents}
        self.action_spaces = {name: copy.deepcopy(batch.action_space) for name in self.possible_agents}
        self.observation_names = batch.observation_names
        self._rows = {name: row for row, name in enumerate(self.possible_agents)}
        self._info, self._started = InfoReader(batch.outcome), False

    def observation_space(self, agent: str) -> Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict, dict]:
        batch, frames = self.batch, self.batch.frames()
        if seed is not None or not self._started:
            batch.seeds[0] = first_seed(seed, np_random(seed)[0])
        # PettingZoo's own test passes this key, and expects it to be let through.
        if options := {key: value for key, value in (options or {}).items() if key != "options"}:
            batch.reset_with(options, frames)
        else:
            batch.advance(np.array([RESET], np.int8), batch.no_actions(), frames)
        self.agents, self._started = self.possible_agents.copy(), True
        observations, *_, infos = self._by_agent(frames)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        self._check_started()
        if not isinstance(actions, Mapping):
            raise InputError(f"actions must be a dict with an action for each of {self.agents}, not {actions!r:.60}")
        for name in actions.keys() - self._rows.keys():
            raise InputError(f"actions: {unknown('agent', name, self._rows)}")
        batch, checked, frames = self.batch, self.batch.no_actions(), self.batch.frames()
        for name in self.agents:
            if name not in actions:
                raise InputError(f"actions: {name} is still driving, and has no action")
            try:
                checked[self._rows[name]] = batch.checked_actions(actions[name], ())[0]
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        batch.advance(np.array([STEP], np.int8), checked, frames)
        observations, rewards, terminated, truncated, infos = self._by_agent(frames)
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return observations, rewards, terminated, truncated, infos

    def scripted_action(self) -> dict[str, Any]:
        """What the scripted baseline would do now, for each agent that still drives."""
        self._check_started()
        actions = self.batch.scripted_actions()
        return {name: actions[self._rows[name]] for name in self.agents}

    def render(self) -> Array | None:
        """Follows the first agent that still drives."""
        self._check_started()
        return self.batch.render(0, self.render_mode) if self.render_mode else None

    def close(self) -> None:
        self.batch.close()

    def _check_started(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() first")

    def _by_agent(self, frames: Frames) -> tuple[dict, ...]:
        if self.render_mode == "human":
            self.render()
        outcomes = {name: frames.outcomes.item(self._rows[name]) for name in self.agents}
        return (
            {name: frames.observations[self._rows[name]] for name in self.agents},
            *({name: outcome[field] for name, outcome in outcomes.items()} for field in range(3)),
            {name: self._info.one(outcome) for name, outcome in outcomes.items()},
        )


parallel_env = ParallelDrivingEnv  # PettingZoo's usual name
