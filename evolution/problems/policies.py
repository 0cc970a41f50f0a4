"""Any Gymnasium environment, driven by a policy whose parameters are the genes, as a tier."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.evolution.genomes import Genome
from roadbed.evolution.problems.custom_tiers import function_tier
from roadbed.evolution.tiers import Tier

Policy: TypeAlias = Callable[[Array, Any], Any]  # genes and an observation → an action
EnvSource: TypeAlias = str | Callable[..., gym.Env]  # an id, or a function that makes the environment

MAX_STEPS = 100_000  # ends an episode of an environment that has no limit of its own


def _maker(env: EnvSource, options: dict[str, Any]) -> Callable[[], gym.Env]:
    """An id becomes its whole specification, so that a worker need not have registered it."""
    if not isinstance(env, str):
        if not callable(env):
            raise InputError("give an environment's id, or a function that makes it: each worker needs its own")
        return partial(env, **options)
    try:
        made = gym.make(env, **options)
    except gym.error.Error as error:
        raise InputError(f"{env}: {error}") from None
    made.close()
    assert made.spec is not None
    return partial(gym.make, made.spec)


class Episodes:
    """Plays one seeded episode for each call, in an environment that each process makes once."""

    maximise = True

    def __init__(self, make: Callable[[], gym.Env], policy: Policy, max_steps: int) -> None:
        self.make, self.policy, self.max_steps = make, policy, max_steps

    @cached_property
    def env(self) -> gym.Env:
        return self.make()

    def __reduce__(self) -> tuple[Any, ...]:
        return Episodes, (self.make, self.policy, self.max_steps)

    def __call__(self, genes: Array, seed: int) -> dict[str, float]:
        observation, _ = self.env.reset(seed=seed)
        total, steps, over = 0.0, 0, False
        while not over and steps < self.max_steps:
            observation, reward, terminated, truncated, _ = self.env.step(self.policy(genes, observation))
            total, steps, over = total + float(reward), steps + 1, terminated or truncated
        return {"fitness": total, "steps": steps}


def policy_tier(
    env: EnvSource,
    policy: Policy,
    *,
    cost: float = 1.0,
    cases: int = 1,
    max_steps: int = MAX_STEPS,
    name: str | None = None,
    **options: Any,
) -> Tier:
    """A tier whose fitness is an episode's return. `cost` is the rough seconds for one; `options` go to the env."""
    name = name or (env if isinstance(env, str) else "episodes")
    if max_steps < 1:
        raise InputError(f"tier {name!r}: max_steps must be at least 1, not {max_steps}")
    return function_tier(Episodes(_maker(env, options), policy, max_steps), cost, cases, name)


class NetworkPolicy:
    """A tanh network from an environment's flattened observation to its action. With no hidden layer it is linear."""

    def __init__(self, env: EnvSource, hidden: Sequence[int] = (), limit: float = 2.0, **options: Any) -> None:
        """Its `genome` holds every weight and bias within ±`limit`."""
        with _maker(env, options)() as made:
            self._observations, self._actions = made.observation_space, made.action_space
        if not isinstance(self._actions, spaces.Box | spaces.Discrete):
            raise InputError(f"NetworkPolicy acts in a Box or a Discrete space, not {self._actions}; write a function")
        self._layers = list(pairwise([spaces.flatdim(self._observations), *hidden, spaces.flatdim(self._actions)]))
        self.genome = Genome.of(np.full(sum((inputs + 1) * outputs for inputs, outputs in self._layers), -limit), limit)
        self._bounded = isinstance(self._actions, spaces.Box) and self._actions.is_bounded()

    def __call__(self, genes: Array, observation: Any) -> Any:
        signal, start = np.asarray(spaces.flatten(self._observations, observation)), 0
        for inputs, outputs in self._layers:
            layer = genes[start : start + (inputs + 1) * outputs].reshape(inputs + 1, outputs)
            signal = (np.tanh(signal) if start else signal) @ layer[:-1] + layer[-1]
            start += layer.size
        actions: Any = self._actions
        if isinstance(actions, spaces.Discrete):
            return int(actions.start + signal.argmax())
        action = signal.reshape(actions.shape)
        if self._bounded:
            action = actions.low + (np.tanh(action) + 1) / 2 * (actions.high - actions.low)
        return np.clip(action, actions.low, actions.high).astype(actions.dtype)
