"""Returns of the two design problems against the tiers that the searches use."""

import json
from importlib import resources

import numpy as np
import pytest
from rl.env_cases import make

from roadbed.envs.crossing.cases import draw_cases
from roadbed.envs.crossing.controllers import FuzzyController, GapController
from roadbed.envs.crossing.setting import TIERS, Crossing
from roadbed.envs.crossing.tiers import Trial
from roadbed.envs.inputs import InputError
from roadbed.envs.rl.crossing import controller_policy
from roadbed.envs.sensing import tiers
from roadbed.envs.sensing.layouts import load_layout

DESIGNS = resources.files("roadbed.assets") / "designs"


def run(env, policy, **reset):
    observation, _ = env.reset(**reset)
    total, terminated, truncated = 0.0, False, False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        total += reward
    return total, truncated, info


@pytest.mark.parametrize("tier", TIERS)
def test_a_controllers_return_is_minus_its_fitness(tier):
    papers = FuzzyController.from_genes(np.random.default_rng(0).uniform(10, 50, 93))
    evolved = GapController.parse(json.loads((DESIGNS / "crossing.json").read_text()), "design")
    with make(f"crossing-{tier}") as env:
        for controller, design in ((papers, papers), (evolved, DESIGNS / "crossing.json")):
            cases = np.concatenate([draw_cases(Crossing().model(), [seed]) for seed in range(9)])
            expected = Trial(Crossing(), tier)(controller.rule_base(), cases)
            results = [run(env, controller_policy(design), seed=seed) for seed in range(9)]
            assert [-total for total, *_ in results] == pytest.approx(expected["fitness"][0], abs=1e-4)
            assert [info["row"] for *_, info in results] == expected["row"][0].tolist()


def test_a_given_case_collides_or_stalls():
    env, case = make("crossing-analytic", stall_s=20), {"case": [40, 25, 41, 25]}
    assert env.reset(options=case)[0][:4] == pytest.approx([0.8, 0.5, 0.82, 0.5])
    total, truncated, info = run(env, lambda _: np.zeros(1, np.float32), options=case)
    assert (total, truncated, info["collided"], info["row"]) == (pytest.approx(-2, abs=0.01), False, True, 6)
    _, truncated, info = run(env, lambda _: -np.ones(1, np.float32), options=case)
    assert (truncated, info["stalled"], info["is_success"]) == (True, True, False)
    with pytest.raises(InputError, match="kind of controller 'layout'"):
        controller_policy(DESIGNS / "five-radars.json")


@pytest.mark.parametrize("tier", tiers.TIERS)
def test_the_return_is_the_fitness_of_the_saved_layout(tier, tmp_path):
    env, generator = make(f"placement-{tier}"), np.random.default_rng(1)
    total, _, info = run(env, lambda _: generator.uniform(-1, [0.2, 1, 1, 1, 1]).astype(np.float32), seed=2)
    (tmp_path / "design.json").write_text(env.unwrapped.layout().model_dump_json())
    scores = tiers.SensorTests(env.unwrapped.settings).score(load_layout(tmp_path / "design.json"), tier, 2)
    assert total > 0
    assert (total, info["fitness"], info["coverage"]) == pytest.approx(
        (*[scores.fitness[0]] * 2, scores.coverage[0, 0])
    )


def test_the_observation_says_where_sightings_are_missed():
    env = make("placement-static", study="paper-ring", cheap_tests={"static_objects": 16}, mounts={"symmetric": False})
    before = env.reset(seed=0)[0]
    assert (before[3:] ** 2).reshape(3, 16)[2] == pytest.approx(np.full(16, 1 / 16))
    after, reward, *_ = env.step(np.array([-1, 0.5, 0, 0, 0], np.float32))  # on the left side, looking out
    assert np.flatnonzero(after[3:] != before[3:]).tolist() == [2 * 16 + 4]
    assert reward == pytest.approx(0.99 / 16)


def test_a_sensor_that_breaks_a_rule_is_refused_and_mirrors_come_in_pairs():
    env = make("placement-static", mounts={"symmetric": True, "count": (2, 10)}, requirements={"max_price": 0.1})
    env.reset(seed=0)
    radar, lidar = np.array([-1, 0.1, -0.5, 0.2, 0], np.float32), np.array([-0.1, 0.5, 1, 0, 0], np.float32)
    infos = [env.step(action)[4] for action in (radar, radar, lidar, np.ones(5, np.float32))]
    assert [info["refused"] for info in infos] == [False, True, True, False]
    assert infos[-1]["is_success"]
    left, right = env.unwrapped.layout().sensors
    assert (left.x, left.y, left.yaw_deg) == (right.x, -right.y, -right.yaw_deg)
