"""A Gymnasium vector environment over a batch."""

import operator
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings, unknown
from roadbed.envs.rl.batches import HOLD, RESET, STEP, Batch, Frames, InfoReader, ended, first_seed
from roadbed.envs.rl.single import FixedSettings, checked_render_mode

_MODES = {mode.name.lower().replace("_", "-"): mode for mode in AutoresetMode}


def checked_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """From Gymnasium's enum, its values, or "next-step", "same-step" and "disabled"."""
    for name, member in _MODES.items():
        if mode in (name, member, member.value):
            return member
    raise InputError(unknown("autoreset_mode", mode, _MODES))


def checked_count(count: Any, name: str = "num_envs", most: int = 1_000_000) -> int:
    if not isinstance(count, int | np.integer) or not 1 <= count <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {count!r}")
    return int(count)


class BatchVectorEnv(FixedSettings, VectorEnv):
    """Environment i of `reset(seed=s)` has the episodes of a single one after `reset(seed=s + i)`."""

    def __init__(self, batch: Batch, settings: Settings, render_mode: str | None, mode: AutoresetMode | str) -> None:
        self.render_mode = checked_render_mode(render_mode, self.metadata)
        self.autoreset_mode = checked_autoreset_mode(mode)
        self.batch, self.settings, self.num_envs = batch, settings, batch.count
        self.metadata = self.metadata | {"render_fps": batch.fps, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space, self.single_action_space = batch.observation_space, batch.action_space
        self.observation_space = batch_space(batch.observation_space, batch.count)
        self.action_space = batch_space(batch.action_space, batch.count)
        self.observation_names = batch.observation_names
        self.info_reader = InfoReader(batch.outcome)
        self._orders = np.full(batch.count, STEP, np.int8)
        self._last: Frames | None = None

    def reset(
        self, *, seed: int | Sequence[int | None] | Array | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """`options={"reset_mask": mask}` starts only those environments anew."""
        mask, seeds, batch = self._mask(options or {}), self._seeds(seed), self.batch
        if seeds[0] is not None:
            super().reset(seed=seeds[0])
        for index in np.flatnonzero(mask).tolist():
            if seeds[index] is not None or self._last is None:
                batch.seeds[index] = first_seed(seeds[index], self.np_random)
        frames = batch.frames() if self._last is None else Frames(*(array.copy() for array in self._last))
        batch.advance(np.where(mask, RESET, HOLD).astype(np.int8), batch.no_actions(), frames)
        self._orders[mask], self._last = STEP, frames
        if self.render_mode == "human":
            self.render()
        return frames.observations, self.info_reader.many(frames.outcomes, mask)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        frames, final = self.step_frames(actions)
        outcomes, info = final.outcomes, self.info_reader.many(frames.outcomes)
        if final is not frames and (over := ended(outcomes)).any():
            last = np.full(self.num_envs, None, object)
            for index, observation in zip(np.flatnonzero(over).tolist(), final.observations[over], strict=True):
                last[index] = observation
            info |= {"final_obs": last, "_final_obs": over}
            info |= {"final_info": self.info_reader.many(outcomes, over), "_final_info": over.copy()}
        reward, terminated, truncated = outcomes["reward"], outcomes["terminated"], outcomes["truncated"]
        return frames.observations, reward.copy(), terminated.copy(), truncated.copy(), info

    def step_frames(self, actions: Any) -> tuple[Frames, Frames]:
        """`step` without the dicts: the frames after any same-step resets, and those before them."""
        batch = self._running()
        checked = batch.checked_actions(actions, (self.num_envs,))
        frames = final = batch.frames()
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            final = batch.frames()
            batch.advance_and_restart(self._orders, checked, frames, final)
        else:
            if self.autoreset_mode is AutoresetMode.DISABLED and RESET in self._orders:
                index = int(np.argmax(self._orders == RESET))
                raise ResetNeeded(f"environment {index} has ended; call reset(options={{'reset_mask': ...}})")
            batch.advance(self._orders, checked, frames)
            self._orders[:] = STEP + (RESET - STEP) * ended(frames.outcomes).view(np.int8)
        self._last = frames
        if self.render_mode == "human":
            self.render()
        return frames, final

    @property
    def last_outcomes(self) -> Array:
        """The records behind the latest `info`."""
        self._running()
        return cast(Frames, self._last).outcomes

    def scripted_action(self) -> Array:
        """What the scripted baseline would do now in each environment."""
        return self._running().scripted_actions()

    def render(self) -> Any:
        """A picture of each environment or, in the mode "human", the first one in the window."""
        if self.render_mode != "rgb_array":
            return self._running().render(0, self.render_mode) if self.render_mode else None
        return tuple(self._running().render(index, self.render_mode) for index in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        self.batch.close()

    def _running(self) -> Batch:
        if self._last is None:
            raise ResetNeeded("call reset() first")
        return self.batch

    def _seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        seeds = range(int(seed), int(seed) + self.num_envs) if isinstance(seed, int | np.integer) else seed
        whole = isinstance(seeds, Sequence | np.ndarray) and all(
            one is None or (isinstance(one, int | np.integer) and one >= 0) for one in seeds
        )
        if not whole or len(seeds) != self.num_envs:
            raise InputError(f"seed must be a whole number from 0 up, or {self.num_envs} of them, not {seed!r:.60}")
        return [None if one is None else operator.index(one) for one in seeds]

    def _mask(self, options: dict[str, Any]) -> Array:
        for key in options.keys() - {"reset_mask"}:
            raise InputError(unknown("option", key, ["reset_mask"]))
        mask = np.asarray(options.get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}")
        if not mask.all():
            self._running()
        return mask
