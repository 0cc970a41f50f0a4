"""Native vector environments against Gymnasium's own loop over single ones."""

import os
import signal
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from rl.env_cases import make, make_vec

from roadbed.envs import compiled
from roadbed.envs.inputs import InputError

MODES = pytest.mark.parametrize("mode", list(AutoresetMode), ids=lambda mode: mode.name)


def assert_same_info(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, value in theirs.items():
        if isinstance(value, dict):
            assert_same_info(ours[key], value)
        elif key.startswith("_"):
            assert (ours[key] == value).all()
        else:
            assert all(np.array_equal(ours[key][index], value[index]) for index in np.flatnonzero(theirs[f"_{key}"]))


def assert_same_episodes(envs, reference, steps):
    def both(call):
        (*ours, our_info), (*theirs, their_info) = call(envs), call(reference)
        assert data_equivalence(ours, theirs, exact=True)
        assert_same_info(our_info, their_info)
        return ours

    both(lambda each: each.reset(seed=11))
    envs.action_space.seed(0)
    endings = 0
    for _ in range(steps):
        actions = envs.action_space.sample()
        _, _, terminated, truncated = both(lambda each, actions=actions: each.step(actions))
        endings += (over := terminated | truncated).sum()
        if over.any() and envs.metadata["autoreset_mode"] is AutoresetMode.DISABLED:
            both(lambda each, over=over: each.reset(options={"reset_mask": over}))
    assert endings >= envs.num_envs


def check(case, mode, steps, vector_settings=None, **settings):
    with (
        closing(make_vec(case, 3, autoreset_mode=mode, **settings, **vector_settings or {})) as envs,
        closing(SyncVectorEnv([lambda: make(case, **settings)] * 3, autoreset_mode=mode)) as reference,
    ):
        assert not isinstance(envs, SyncVectorEnv)
        assert (envs.observation_space, envs.action_space) == (reference.observation_space, reference.action_space)
        assert_same_episodes(envs, reference, steps)


@MODES
@pytest.mark.parametrize(
    "case", ["highway-kinematic", "intersection-kinematic", "crossing-analytic", "crossing-kinematic"]
)
def test_compiled_batches_give_the_episodes_of_single_envs(case, mode):
    check(case, mode, 90)


@MODES
@pytest.mark.parametrize("case", ["intersection-bullet", "crossing-embodied", "placement-quasi-static"])
def test_lineups_give_the_episodes_of_single_envs(case, mode):
    check(case, mode, 12 if "placement" in case else 60, {"workers": 1})


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.DISABLED], ids=lambda mode: mode.name)
def test_workers_give_the_episodes_of_single_envs(mode):
    check("highway-bullet", mode, 60, {"workers": 2})


@pytest.mark.parametrize("settings", [{"observation": "camera", "camera_size": (32, 24)}, {"action": "manoeuvre"}])
def test_other_spaces_do_too(settings):
    check("highway-kinematic", AutoresetMode.SAME_STEP, 12, time_limit_s=0.5, **settings)


def test_the_thread_count_changes_nothing(monkeypatch):
    traces = []
    for threads in (1, 3):
        monkeypatch.setattr(compiled, "cores", lambda threads=threads: threads)
        envs = make_vec("intersection-kinematic", 200, time_limit_s=1)
        envs.reset(seed=0)
        traces.append([envs.step(envs.scripted_action())[:4] for _ in range(25)])
    assert data_equivalence(*traces, exact=True)


def test_a_bad_action_names_its_env_and_changes_nothing():
    envs, twin, actions = make_vec("highway-kinematic"), make_vec("highway-kinematic"), np.zeros((3, 2))
    envs.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(InputError, match=r"action\[2\]: must be finite"):
        envs.step([[0, 0], [0, 0], [0, np.nan]])
    with pytest.raises(InputError, match=r"shape \(3, 2\)"):
        envs.step(actions.T)
    assert data_equivalence(envs.step(actions), twin.step(actions), exact=True)


def test_an_ended_env_must_be_reset_when_autoreset_is_disabled():
    envs = make_vec("highway-kinematic", autoreset_mode="disabled", max_episode_steps=1)
    envs.reset(seed=[5, 6, 7])
    assert envs.step(np.zeros((3, 2)))[3].all()
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(np.zeros((3, 2)))


def test_gymnasiums_vector_wrappers_work():
    envs = make_vec("highway-kinematic", time_limit_s=0.5)
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.wrappers.vector.NormalizeObservation(envs))
    envs = gym.wrappers.vector.DictInfoToList(envs)
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((3, 2))) for _ in range(5)]
    assert steps[-1][4][1]["episode"]["r"] == pytest.approx(sum(step[1][1] for step in steps))


def test_workers_draw_and_advise_and_their_death_is_an_error():
    settings = {"render_mode": "rgb_array", "render_size": (48, 32)}
    with (
        closing(make_vec("highway-bullet", 2, workers=2, **settings)) as envs,
        make("highway-bullet", **settings) as single,
    ):
        envs.reset(seed=0), single.reset(seed=1)
        assert np.array_equal(envs.render()[1], single.render())
        assert np.array_equal(envs.scripted_action()[1], single.unwrapped.scripted_action())
        os.kill(envs.batch._processes[0].pid, signal.SIGTERM)
        envs.batch._processes[0].join()
        with pytest.raises(RuntimeError, match="worker process has died"):
            envs.step(np.zeros((2, 2)))
