"""Every id on every physics or tier, with settings that keep its episodes short."""

import gymnasium as gym
import numpy as np
import pytest

import roadbed.envs  # noqa: F401

_SMALL_STUDY = {"spans": {"seconds": 0.5, "recorded": 3}, "mounts": {"count": (1, 4)}}

# name: id, settings, and more settings that shorten an episode
CASES = {
    **{
        f"{road.lower()}-{physics}": (f"roadbed/{road}-v0", {"physics": physics}, {"time_limit_s": 4})
        for road in ("Highway", "Intersection")
        for physics in ("kinematic", "bullet")
    },
    **{
        f"crossing-{tier}": ("roadbed/Crossing-v0", {"tier": tier}, {})
        for tier in ("analytic", "kinematic", "embodied")
    },
    **{
        f"placement-{tier}": ("roadbed/SensorPlacement-v0", {"tier": tier, **_SMALL_STUDY}, {})
        for tier in ("static", "quasi-static", "coverage", "replay", "embodied")
    },
}

every_case = pytest.mark.parametrize("case", CASES)


def settings_of(case, shortened=True):
    env_id, settings, shorter = CASES[case]
    return env_id, settings | (shorter if shortened else {})


def make(case, shortened=True, **changes):
    env_id, settings = settings_of(case, shortened)
    return gym.make(env_id, **settings | changes)


def make_vec(case, num_envs=3, **changes):
    env_id, settings = settings_of(case)
    return gym.make_vec(env_id, num_envs, **settings | changes)


def play(env, seed, steps, between=lambda: None):
    """All that `reset` and `step` return under seeded random actions, resetting without a seed after each episode."""
    generator, trace = np.random.default_rng(seed), [env.reset(seed=seed)]
    for _ in range(steps):
        between()
        trace.append(env.step(generator.uniform(-1, 1, env.action_space.shape).astype(np.float32)))
        if trace[-1][2] or trace[-1][3]:
            trace.append(env.reset())
    return trace
