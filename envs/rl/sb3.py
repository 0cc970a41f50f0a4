"""The native vector environments as a Stable-Baselines3 `VecEnv`. It needs the extra `sb3`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.rl.batches import ended
from roadbed.envs.rl.vector import BatchVectorEnv


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **settings: Any) -> VecEnv:
    """Like Stable-Baselines3's function of this name: `n_envs` environments that report their episodes."""
    settings = {"render_mode": "rgb_array"} | settings
    envs = RoadbedVecEnv(gymnasium.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **settings))
    if seed is not None:
        envs.seed(seed)
    return VecMonitor(envs)


class RoadbedVecEnv(VecEnv):
    """Wraps what `gymnasium.make_vec(id, n, autoreset_mode="same-step")` returns.

    The environments are one object, so an attribute is the same for all, and a method is called once for all.
    """

    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        if not isinstance(envs, BatchVectorEnv) or envs.autoreset_mode is not AutoresetMode.SAME_STEP:
            raise InputError('envs must be an unwrapped roadbed vector environment with autoreset_mode="same-step"')
        self.envs = envs
        self._actions: Array | None = None
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = {name: envs.metadata[name] for name in ("render_modes", "render_fps")}

    def reset(self) -> Array:
        if any(self._options):
            raise InputError("a roadbed VecEnv takes no options at reset")
        observations, _ = self.envs.reset(seed=self._seeds)
        self.reset_infos = self._infos(self.envs.last_outcomes)
        self._reset_seeds()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        frames, final = self.envs.step_frames(self._actions)
        infos, over = self._infos(final.outcomes), ended(final.outcomes)
        for info, cut_short in zip(infos, final.outcomes["truncated"].tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        restarts = np.flatnonzero(over).tolist(), final.observations[over], self._infos(frames.outcomes[over])
        for index, observation, first_info in zip(*restarts, strict=True):
            infos[index]["terminal_observation"], self.reset_infos[index] = observation, first_info
        return frames.observations, final.outcomes["reward"].astype(np.float32), over, infos

    def get_images(self) -> Sequence[Array | None]:
        return self.envs.render() or [None] * self.num_envs

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise InputError(f"{attr_name}: the environments share their attributes; set it for all of them")
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        if method_name not in ("render", "scripted_action"):
            raise InputError(f"{method_name}: only render and scripted_action can be called for single environments")
        results = self.get_images() if method_name == "render" else self.envs.scripted_action(*args, **kwargs)
        return [results[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _infos(self, outcomes: Array) -> list[dict[str, Any]]:
        return list(map(self.envs.info_reader.one, outcomes.tolist()))
