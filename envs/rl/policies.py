"""Baselines for the driving environments, and a fair test of any policy on a fixed set of episodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import gymnasium
import numpy as np

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.rl.actions import TOP_REFERENCE
from roadbed.envs.rl.driving import DrivingVectorEnv
from roadbed.envs.rl.observations import OWN
from roadbed.envs.rl.vector import checked_count
from roadbed.envs.world.state import FASTER, KEEP, SLOWER

Policy: TypeAlias = Callable[[Array], Any]  # observations to actions: one of each, or a batch

EPISODE = record_type(
    seed=np.int64,
    is_success=np.bool_,
    crashed=np.bool_,
    off_road=np.bool_,
    seconds=np.float64,
    distance=np.float64,  # m
    reward=np.float64,
)


def scripted(env: Any) -> Policy:
    """The traffic's own driver, through the action space. It knows every vehicle, seen or not."""
    return lambda _: env.unwrapped.scripted_action()


def blind(env: Any) -> Policy:
    """Keeps to its lane at the limit, slows for turns, and heeds no traffic. It reads only its own state."""
    settings = env.unwrapped.settings
    if settings.observation == "camera":
        raise InputError("the blind policy reads numbers, and cannot take a camera's image")

    def policy(observations: Array) -> Any:
        own = dict(zip(OWN, observations.T, strict=False))
        wanted = np.where((np.abs(own["turn"]) > 0.1) & (own["to_junction"] < 0.6), -0.65, 0.0)  # less the limit
        if settings.action == "manoeuvre":
            short = wanted - own["reference_speed"]
            return np.select([short > 0.06, short < -0.06], [FASTER, SLOWER], KEEP)[()]
        if settings.action == "speed":
            return np.asarray(2 * (1 + wanted) / TOP_REFERENCE - 1, np.float32)[..., None]
        steering = own["curvature"] - 0.6 * own["offset"] - 1.5 * own["drift"]
        return np.stack([2 * (wanted - own["speed"]), steering], axis=-1).clip(-1, 1).astype(np.float32)

    return policy


BASELINES = {"scripted": scripted, "blind": blind}


@dataclass(frozen=True, eq=False)
class Evaluation:
    episodes: Array  # EPISODE

    @property
    def success(self) -> float:
        """The share of episodes that reached the goal without a crash."""
        return float(self.episodes["is_success"].mean())

    @property
    def mean_speed(self) -> float:
        """m/s: all the distance over all the time."""
        return float(self.episodes["distance"].sum() / self.episodes["seconds"].sum())

    def __str__(self) -> str:
        crashed, off_road, reward = (self.episodes[name].mean() for name in ("crashed", "off_road", "reward"))
        return (
            f"{len(self.episodes)} episodes: {self.success:.1%} reached the goal, {crashed:.1%} crashed, "
            f"{off_road:.1%} left the road; {self.mean_speed:.1f} m/s, return {reward:.1f}"
        )


def evaluate(policy: Policy | str, env_id: str, episodes: int = 100, seed: int = 0, **settings: Any) -> Evaluation:
    """Run the episodes of the seeds `seed`, `seed` + 1, … each to its end.

    `policy` maps a batch of observations to a batch of actions, or is the name of a baseline.
    """
    if isinstance(policy, str) and policy not in BASELINES:
        raise InputError(unknown("baseline", policy, BASELINES))
    results = np.zeros(checked_count(episodes, "episodes"), EPISODE)
    count = min(episodes, 256 if settings.get("physics") == "kinematic" else 16)
    envs = gymnasium.make_vec(env_id, count, autoreset_mode="next-step", **settings)
    try:
        if not isinstance(envs, DrivingVectorEnv):
            raise InputError(f"{env_id}: only the driving environments can be evaluated in this way")
        act = BASELINES[policy](envs) if isinstance(policy, str) else policy
        playing, begun = np.arange(count), count  # the episode in each environment; −1 once none is left
        observations, _ = envs.reset(seed=seed)
        while (live := playing >= 0).any():
            observations, rewards, terminated, truncated, info = envs.step(act(observations))
            results["reward"][playing[live]] += rewards[live]
            results["seconds"][playing[live]] += 1 / envs.metadata["render_fps"]
            if (over := live & (terminated | truncated)).any():
                for name in ("seed", "is_success", "crashed", "off_road", "distance"):
                    results[name][playing[over]] = info[name][over]
                numbers = begun + np.arange(over.sum())
                playing[over], begun = np.where(numbers < episodes, numbers, -1), begun + len(numbers)
                seeds = [seed + number if number >= 0 else None for number in playing.tolist()]
                observations, _ = envs.reset(seed=seeds, options={"reset_mask": over})
    finally:
        envs.close()
    return Evaluation(results)
