"""What every environment promises, on every id and physics."""

import copy
import gc
import pickle
import random
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from rl.env_cases import CASES, every_case, make, make_vec, play

from roadbed.envs.inputs import InputError


@every_case
def test_gymnasium_checker_passes_without_warnings(case, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)  # the window has a test of its own
    with make(case, render_size=(64, 36)) as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)


@every_case
def test_a_reused_env_repeats_a_fresh_one_through_later_episodes(case):
    with make(case) as fresh, make(case) as reused:
        play(reused, seed=9, steps=80)
        trace = play(fresh, seed=3, steps=120)
        assert len({step[-1]["seed"] for step in trace}) > 1
        assert data_equivalence(trace, play(reused, seed=3, steps=120), exact=True)


@every_case
def test_the_seed_in_info_replays_an_episode(case):
    with make(case) as env:
        env.reset(seed=1)
        later = env.reset()
        assert later[1]["seed"] != 1
        assert data_equivalence(later, env.reset(seed=later[1]["seed"]), exact=True)


@every_case
def test_a_bad_action_is_refused_and_changes_nothing(case):
    with make(case) as env, make(case) as twin:
        env.reset(seed=2), twin.reset(seed=2)
        good = np.zeros(env.action_space.shape, np.float32)
        for bad, message in ((good * np.nan, "finite"), (good + np.inf, "finite"), (np.zeros(9), "shape")):
            with pytest.raises(InputError, match=message):
                env.step(bad)
        for bad in ("left", None, [[1, 2], [3]], good[None]):
            with pytest.raises(InputError, match="expected numbers of shape"):
                env.step(bad)
        assert data_equivalence(env.step(good), twin.step(good), exact=True)


@every_case
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"])
def test_a_copy_goes_on_alone(case, clone):
    env = make(case, render_mode="rgb_array", render_size=(64, 36))
    env.reset(seed=4)
    env.render()
    twin, action = clone(env), np.zeros(env.action_space.shape, np.float32)
    expected = env.step(action)[0]
    env.close()
    assert twin.step(action)[0] == pytest.approx(expected, abs=1e-5)
    assert twin.render().shape == (36, 64, 3)
    twin.close()


@every_case
def test_the_scripted_baseline_finishes(case):
    with make(case, shortened=False) as env:
        for seed in range(3):
            env.reset(seed=seed)
            terminated = truncated = False
            while not (terminated or truncated):
                action = env.unwrapped.scripted_action()
                assert action in env.action_space
                observation, _, terminated, truncated, info = env.step(action)
                assert observation in env.observation_space
            assert info["is_success"]
            assert not truncated


@pytest.mark.parametrize("case", ["highway-bullet", "intersection-kinematic"])
def test_noisy_envs_are_independent_and_leave_global_state_alone(case):
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    with make(case, beam_noise_deg=3) as one, make(case, beam_noise_deg=3) as other, make(case) as quiet:
        alone = play(one, seed=5, steps=30)
        other.reset(seed=6)
        interleaved = play(one, seed=5, steps=30, between=lambda: other.step(np.zeros(2, np.float32)))
        assert data_equivalence(alone, interleaved, exact=True)
        assert not data_equivalence(alone, play(quiet, seed=5, steps=30))
    assert data_equivalence(before, (random.getstate(), np.random.get_state()), exact=True)  # noqa: NPY002


def test_envs_close_in_any_order():
    first, second, third = (make("highway-bullet") for _ in range(3))
    expected = play(third, seed=0, steps=10)
    first.close()
    newcomer = make("highway-bullet")  # takes the client id that `first` gave up
    first.close()
    del first, second
    gc.collect()
    assert data_equivalence(play(third, seed=0, steps=10), expected, exact=True)
    assert data_equivalence(play(newcomer, seed=0, steps=10), expected, exact=True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_over_a_thousand_bullet_episodes():
    def megabytes():
        with open("/proc/self/statm") as file:  # noqa: PTH123
            return int(file.read().split()[1]) * 4096 / 1e6

    with make("intersection-bullet", vehicles=6, settle_s=0, time_limit_s=0.2) as env:
        play(env, seed=0, steps=100)
        before = megabytes()
        for seed in range(1000):
            env.reset(seed=seed)
            env.step(np.zeros(2, np.float32))
        assert megabytes() - before < 5


@pytest.mark.parametrize(
    ("case", "settings", "message"),
    [
        ("highway-bullet", {"vehicels": 5}, "did you mean 'vehicles'"),
        ("highway-kinematic", {"rewards": {"crahs": -1}}, "did you mean 'crash'"),
        ("highway-kinematic", {"physics": "bulet"}, "'bullet' or 'kinematic'"),
        ("highway-kinematic", {"layout": "missing.json"}, "missing.json"),
        ("highway-kinematic", {"camera_size": (84, 10**6)}, "camera_size"),
        ("highway-kinematic", {"vehicles": 500, "density_per_km": 500}, "too full"),
        ("crossing-analytic", {"teir": "embodied"}, "did you mean 'tier'"),
        ("placement-static", {"study": "car-hihgway"}, "did you mean 'car-highway'"),
    ],
)
def test_a_wrong_setting_is_refused(case, settings, message):
    for factory in (make, make_vec):
        with pytest.raises(InputError, match=message):
            factory(case, **settings)


@pytest.mark.parametrize("case", ["highway-kinematic", "crossing-analytic", "placement-static"])
def test_a_late_setting_is_refused(case):
    with make(case) as env:
        with pytest.raises(InputError, match="option"):
            env.reset(options={"vehicles": 5})
        with pytest.raises(InputError, match="fixed when"):
            env.unwrapped.render_size = (32, 32)
        with pytest.raises(gym.error.ResetNeeded):
            env.unwrapped.step(env.action_space.sample())


def test_importing_registers_every_id_and_loads_nothing_heavy():
    code = "import sys, gymnasium, roadbed.envs; print(*gymnasium.registry, *sys.modules)"
    names = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split())
    assert {env_id for env_id, *_ in CASES.values()} <= names
    assert not {"numba", "pybullet", "pydantic", "torch"} & names
