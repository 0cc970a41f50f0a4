import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from search.toy_problems import BOX, bowl, bowl_study, noisy_bowl, rough_bowl

from roadbed.evolution import (
    Genome,
    InputError,
    NetworkPolicy,
    custom_study,
    evolve,
    function_tier,
    open_ladder,
    policy_tier,
)
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.tiers import FIRST_UNSEEN_SEED
from roadbed.evolution.workers import open_workers

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_real_genes_reach_the_top_tiers_optimum_not_the_cheap_ones():
    run = evolve(custom_study(BOX, [rough_bowl, bowl], budget=1200))
    np.testing.assert_allclose(run.genes, 1, atol=0.005)


def test_integers_solve_a_knapsack():
    weights, values = np.random.default_rng(0).integers(1, 30, size=(2, 14))
    everything = (np.arange(2**14)[:, None] >> np.arange(14)) & 1

    def worth(packed):
        assert packed.dtype.kind == "i"
        return packed @ values if packed @ weights <= 90 else 90 - packed @ weights

    run = evolve(custom_study(Genome.of([0] * 14, 1, integer=True), [worth], maximise=True))
    assert worth(np.array(run.design.genes)) == (everything @ values)[everything @ weights <= 90].max()


def test_a_variable_length_genome_finds_its_length():
    towns = np.array([[1, 1], [8, 2], [5, 9]])

    def expense(depots):
        return np.linalg.norm(towns[:, None] - depots, axis=2).min(axis=1).sum() + len(depots)

    run = evolve(custom_study(Genome.of([0, 0], 10, rows=(1, 8)), [expense]))
    assert len(run.genes) == 3
    assert expense(run.genes) < 3.2


def test_validation_meets_only_unseen_seeds_and_keeps_other_metrics():
    seeds = []

    def spoiling(genes, seed):
        seeds.append(seed)
        fitness, genes[:] = bowl(genes), 0
        return {"fitness": fitness, "mass": 7}

    run = evolve(custom_study(BOX, [spoiling], budget=400, validation_cases=5))
    assert max(seeds[:-5]) < FIRST_UNSEEN_SEED <= min(seeds[-5:])
    assert run.result["validation"]["spoiling"]["mass"] == 7
    assert bowl(run.genes) < 0.01


@pytest.mark.parametrize("algorithm", ["cma-es", "ga"])
@pytest.mark.parametrize("seed", range(6))
def test_a_candidate_that_fails_only_on_the_top_tier_cannot_win(algorithm, seed):
    def fragile(genes):
        return bowl(genes) if bowl(genes) > 0.05 else np.nan

    run = evolve(custom_study(BOX, [bowl, fragile], algorithm=algorithm, seed=seed, budget=1000))
    assert 0.05 < bowl(run.genes) < 0.5
    assert run.result["failures"][0]["tier"] == "fragile"


def test_a_changed_copy_keeps_its_functions():
    run = evolve(bowl_study().but(tiers=["noisy_bowl"], budget=50))
    assert list(run.result["tiers"]) == ["noisy_bowl"]


@pytest.mark.parametrize(
    ("tiers", "settings", "cause"),
    [
        ([], {}, "one or more functions"),
        (bowl, {}, "must be a list"),
        ([3], {}, "must be a function"),
        ([bowl], {"costs": [1, 2]}, "2 costs for 1 tiers"),
        ([bowl], {"costs": [-1]}, "greater than 0"),
        ([bowl, rough_bowl], {"costs": [2, 1]}, "cheap to costly"),
        ([bowl], {"budget": 0}, "budget"),
        ([bowl], {"sede": 1}, "did you mean 'seed'"),
        ([bowl], {"algorithm": "cmaes"}, "did you mean 'cma-es'"),
        ([lambda genes, *, seed: 0], {}, "second positional"),
    ],
)
def test_bad_problems_are_refused(tiers, settings, cause):
    with pytest.raises(InputError, match=cause):
        custom_study(BOX, tiers, **settings)


def test_only_a_seed_makes_a_tier_noisy():
    functions = [bowl, lambda x, scale=2: 0, max, noisy_bowl, lambda x, s: 0, lambda x, seed=0: 0]
    assert [function_tier(function).noisy for function in functions] == [False] * 3 + [True] * 3


def test_an_outside_optimiser_resumes_from_a_checkpoint(tmp_path):
    calls = []

    def counted(genes, seed):
        calls.append(seed)
        return noisy_bowl(genes, seed)

    def climb(steps, checkpoint=None):
        rng, centre = np.random.default_rng(0), np.zeros(4)
        with open_ladder(bowl_study(counted), checkpoint=checkpoint) as ladder:
            for _ in range(steps):
                candidates = centre + 0.3 * rng.standard_normal((12, 4))
                centre = candidates[ladder.rank(candidates, keep=4).order[:4]].mean(axis=0)
            with pytest.raises(InputError, match="each with 4 genes"):
                ladder.rank(centre)
        return centre.tolist()

    whole, whole_calls = climb(12), len(calls)
    climb(6, tmp_path / "ladder.sqlite")
    assert climb(12, tmp_path / "ladder.sqlite") == whole
    assert len(calls) == 2 * whole_calls


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1", "Blackjack-v1"])
def test_a_policy_tier_matches_a_plain_episode(name):
    policy, env = NetworkPolicy(name, hidden=[3]), gym.make(name)
    genes = policy.genome.random(np.random.default_rng(0))
    observation, total, over = env.reset(seed=5)[0], 0.0, False
    while not over:
        action = policy(genes, observation)
        assert action in env.action_space
        observation, reward, terminated, truncated, _ = env.step(action)
        total, over = total + reward, terminated or truncated
    assert policy_tier(name, policy).measure([genes], np.array([4, 5]))["fitness"][0, 1] == total


def test_a_worker_needs_no_registration_of_an_env():
    gym.register("TestsOnly-v0", "gymnasium.envs.classic_control:PendulumEnv", max_episode_steps=20)
    tier = policy_tier("TestsOnly-v0", lambda genes, observation: genes[:1], g=3.0)
    del gym.registry["TestsOnly-v0"]
    here = Evaluator().evaluate(tier, np.ones((1, 1)), np.arange(2))
    with open_workers(time_limit_s=60) as workers:
        np.testing.assert_equal(Evaluator(workers).evaluate(tier, np.ones((1, 1)), np.arange(2)), here)
    assert here["steps"].tolist() == [[20, 20]]
    with pytest.raises(InputError, match="CartPole"):
        policy_tier("CartPol-v1", None)


def test_the_fin_tapers_as_theory_says():
    run = runpy.run_path(EXAMPLES / "own_problem.py")["run"]
    assert (np.diff(run.genes) < 0).all()
    assert run.result["validation"]["fine"]["fitness"] > 1.1 * np.sqrt(2) * np.tanh(np.sqrt(2))  # a uniform fin's heat


def test_the_pole_is_balanced():
    assert runpy.run_path(EXAMPLES / "own_problem_gymnasium.py")["run"].result["validation"]["whole"]["fitness"] > 450


def test_cma_drives_a_ladder():
    pytest.importorskip("cma")
    state = np.random.get_state()  # noqa: NPY002  # cma seeds the global generator
    names = runpy.run_path(EXAMPLES / "own_problem_cma.py")
    np.random.set_state(state)  # noqa: NPY002
    np.testing.assert_allclose(names["optimiser"].mean, 1, atol=0.1)
    assert names["ladder"].summary()["saving"] > 0.3
