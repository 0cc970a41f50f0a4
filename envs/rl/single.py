"""A Gymnasium environment over a batch of one."""

from typing import Annotated, Any, Literal, TypeAlias

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings, unknown
from roadbed.envs.rl.batches import RESET, STEP, Batch, InfoReader, first_seed

View: TypeAlias = Literal["chase", "high", "junction", "driver", "above"]
_Side: TypeAlias = Annotated[int, Field(ge=16, le=4096)]
Size: TypeAlias = tuple[_Side, _Side]  # width and height, in pixels
RENDERING: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 10}

_STEP, _RESET = np.array([STEP], np.int8), np.array([RESET], np.int8)


def checked_render_mode(mode: str | None, metadata: dict[str, Any]) -> str | None:
    if mode is not None and mode not in metadata["render_modes"]:
        raise InputError(unknown("render_mode", mode, metadata["render_modes"]))
    return mode


def own_metadata(metadata: dict[str, Any], mode: str | None, fps: int) -> dict[str, Any]:
    """An environment's metadata. Checkers try every mode that it lists, so "human" is listed only where it can work."""
    from roadbed.envs.views import has_display

    modes = metadata["render_modes"] if mode == "human" or has_display() else ["rgb_array"]
    return metadata | {"render_modes": modes, "render_fps": fps}


class FixedSettings:
    """Refuses `env.vehicles = 5`, which would otherwise change nothing."""

    settings: Settings

    def __setattr__(self, name: str, value: Any) -> None:
        settings = self.__dict__.get("settings")
        if settings is not None and (name == "settings" or name in settings.__dict__):
            raise InputError(f"{name}: settings are fixed when an environment is made; pass it to make()")
        super().__setattr__(name, value)


class SingleEnv(FixedSettings, gymnasium.Env):
    def __init__(self, batch: Batch, settings: Settings, render_mode: str | None) -> None:
        self.render_mode = checked_render_mode(render_mode, self.metadata)
        self.batch, self.settings = batch, settings
        self.metadata = own_metadata(self.metadata, render_mode, batch.fps)
        self.observation_space, self.action_space = batch.observation_space, batch.action_space
        self.observation_names = batch.observation_names
        self._info, self._started = InfoReader(batch.outcome), False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        batch, frames = self.batch, self.batch.frames()
        if seed is not None or not self._started:
            batch.seeds[0] = first_seed(seed, self.np_random)
        if options:
            batch.reset_with(options, frames)
        else:
            batch.advance(_RESET, batch.no_actions(), frames)
        self._started = True
        if self.render_mode == "human":
            self.render()
        return frames.observations[0], self._info.one(frames.outcomes.item(0))

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        batch = self._running()
        frames = batch.frames()
        batch.advance(_STEP, batch.checked_actions(action, ()), frames)
        if self.render_mode == "human":
            self.render()
        outcome = frames.outcomes.item(0)
        return frames.observations[0], outcome[0], outcome[1], outcome[2], self._info.one(outcome)

    def scripted_action(self) -> Any:
        """What the scripted baseline would do now. It knows the whole world, and not just the observation."""
        return self._running().scripted_actions()[0]

    def render(self) -> Any:
        return self._running().render(0, self.render_mode) if self.render_mode else None

    def close(self) -> None:
        self.batch.close()

    def _running(self) -> Batch:
        if not self._started:
            raise ResetNeeded("call reset() first")
        return self.batch
