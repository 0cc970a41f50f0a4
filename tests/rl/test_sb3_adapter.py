import warnings

import numpy as np
import pytest
from rl.env_cases import every_case, make, settings_of

pytest.importorskip("stable_baselines3")

from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from roadbed.envs.inputs import InputError
from roadbed.envs.rl.sb3 import make_vec_env


def checked(env):
    with env, warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env, skip_render_check=False)


@every_case
def test_sb3_checker_passes_without_warnings(case):
    checked(make(case, render_mode="rgb_array", render_size=(64, 36)))


@pytest.mark.parametrize(
    ("observation", "action"), [("neighbours", "manoeuvre"), ("detected", "speed"), ("camera", "continuous")]
)
def test_and_with_other_spaces(observation, action):
    checked(make("intersection-bullet", observation=observation, action=action))


@pytest.mark.parametrize("case", ["intersection-kinematic", "crossing-analytic"])
def test_the_vec_env_matches_sb3s_own(case):
    env_id, settings = settings_of(case)
    ours, theirs = make_vec_env(env_id, 4, seed=5, **settings).venv, DummyVecEnv([lambda: make(case)] * 4)
    theirs.seed(5)
    assert np.array_equal(ours.reset(), theirs.reset())
    generator, endings = np.random.default_rng(0), set()
    for _ in range(130):
        actions = generator.uniform(-1, 1, (4, *ours.action_space.shape)).astype(np.float32)
        (*mine, my_infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal((mine, my_infos, ours.reset_infos), (expected, their_infos, theirs.reset_infos))
        endings |= {info["TimeLimit.truncated"] for info in my_infos if "terminal_observation" in info}
    assert endings == ({False} if "crossing" in case else {False, True})


def test_ppo_trains_on_it():
    envs = make_vec_env("roadbed/Highway-v0", 8, physics="kinematic", time_limit_s=2, render_size=(64, 36))
    model = PPO("MlpPolicy", VecNormalize(envs), n_steps=32, n_epochs=1, seed=0).learn(256)
    assert [episode["l"] for episode in model.ep_info_buffer] == [20] * 8
    assert evaluate_policy(model, envs, 8, return_episode_rewards=True)[1] == [20] * 8
    assert envs.render().shape == (3 * 36, 3 * 64, 3)
    with pytest.raises(InputError, match="fixed when"):
        envs.set_attr("vehicles", 3)
