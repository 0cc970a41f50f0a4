import warnings

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from rl.env_cases import make

pytest.importorskip("pettingzoo")

from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

from roadbed.envs.inputs import InputError
from roadbed.envs.rl.parallel import parallel_env

EVERY_WORLD = pytest.mark.parametrize(
    "world",
    [{"road": road, "physics": physics} for road in ("highway", "intersection") for physics in ("kinematic", "bullet")],
    ids=lambda world: "-".join(world.values()),
)


def episode(env, seed, policy):
    trace = [env.reset(seed=seed)]
    while env.agents:
        trace.append(env.step(policy(env)))
    return trace


def last_infos(trace):
    return {name: info for step in trace for name, info in step[-1].items()}


def swerving(seed):
    generator = np.random.default_rng(seed)
    return lambda env: {name: generator.uniform(-1, 1, 2).astype(np.float32) for name in env.agents}


@EVERY_WORLD
def test_pettingzoo_checkers_pass_without_warnings(world):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parallel_api_test(parallel_env(**world), num_cycles=200)
        parallel_seed_test(lambda: parallel_env(**world))
        api_test(parallel_to_aec(parallel_env(**world)), num_cycles=20)


@EVERY_WORLD
def test_whole_episodes_repeat(world):
    fresh, reused = parallel_env(**world, time_limit_s=10), parallel_env(**world, time_limit_s=10)
    episode(reused, 1, swerving(1))
    for seed in (2, None):
        trace = episode(fresh, seed, swerving(2))
        assert len(trace) > 20
        assert data_equivalence(trace, episode(reused, seed, swerving(2)), exact=True)


@EVERY_WORLD
def test_scripted_agents_all_arrive(world):
    env = parallel_env(**world)
    for seed in range(20 if world["physics"] == "kinematic" else 2):
        infos = last_infos(episode(env, seed, parallel_env.scripted_action))
        assert [info["is_success"] for info in infos.values()] == [True] * 4


def test_one_agent_is_the_single_env():
    env, single = parallel_env(agents=1, physics="kinematic"), make("highway-kinematic")
    action = np.array([0.5, 0.1], np.float32)
    for ours, theirs in (
        (env.reset(seed=3), single.reset(seed=3)),
        (env.step({"vehicle_0": action}), single.step(action)),
    ):
        assert data_equivalence(tuple(part["vehicle_0"] for part in ours), theirs, exact=True)


@pytest.mark.parametrize("physics", ["kinematic", "bullet"])
def test_agents_see_each_other_and_are_paid_apart(physics):
    env, coast = parallel_env(agents=3, physics=physics), np.zeros(2, np.float32)
    starts = ("main:0", 1000, 30), ("main:0", 1020, 10), ("main:2", 1000, 30)
    placements = [dict(zip(("route", "distance_m", "speed_mps"), start, strict=True)) for start in starts]
    observations, _ = env.reset(seed=0, options={"placements": placements})
    ahead, behind = (env.observation_names.index(name) for name in ("range_0", "range_10"))
    assert observations["vehicle_0"][ahead] * 100 == pytest.approx(15.49, abs=0.01)
    assert observations["vehicle_1"][behind] * 40 == pytest.approx(15.49, abs=0.01)
    with pytest.raises(InputError, match="vehicle_2 is still driving"):
        env.step({"vehicle_0": coast, "vehicle_1": coast})
    with pytest.raises(InputError, match="vehicle_1: action: must be finite"):
        env.step({"vehicle_0": coast, "vehicle_1": coast * np.nan, "vehicle_2": coast})
    while len(env.agents) == 3:
        rewards = env.step(dict.fromkeys(env.agents, coast))[1]
    assert env.agents == ["vehicle_2"]
    assert [round(reward) for reward in rewards.values()] == [-20, -20, 0]


def test_the_traffic_stays_with_the_agents_that_go_on():
    env = parallel_env(agents=2, physics="kinematic")
    crash_out = {"vehicle_0": np.array([-1, -1], np.float32)}
    infos = last_infos(episode(env, 0, lambda env: env.scripted_action() | crash_out))
    assert not infos["vehicle_0"]["is_success"]
    assert infos["vehicle_1"]["is_success"]


def test_too_many_agents_are_refused():
    with pytest.raises(InputError, match="more than the host and its 2 other"):
        parallel_env(agents=4, vehicles=2, physics="kinematic")
