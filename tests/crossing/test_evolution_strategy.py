import numpy as np
import pytest

from roadbed.envs.inputs import InputError
from roadbed.evolution.algorithms.strategy import Prior, evolution_strategy
from roadbed.evolution.genomes import Genome
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.tiers import Problem, Tier


def solve(function, genome, budget, noise=0.0, maximise=False, prior=None, seed=0):
    def measure(candidates, seeds):
        draws = [[np.random.default_rng([s, *genes.view(np.uint64)]).normal() for s in seeds] for genes in candidates]
        return {"fitness": function(np.asarray(candidates))[:, None] + noise * np.array(draws)}

    problem = Problem(genome, [Tier("test", measure, 1e-7, noisy=noise > 0)], maximise)
    ladder = Ladder(problem, seed)
    winner = ladder.run(evolution_strategy(problem, np.random.default_rng(seed), budget, prior=prior))
    assert ladder.evaluator.spent["test"].evaluations <= budget + 20
    return winner


def bowl(genes):
    return np.square(genes - 1).sum(axis=1)


def test_it_follows_rosenbrocks_valley():
    def rosenbrock(x):
        return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)

    assert solve(rosenbrock, Genome.of([-2] * 4, 2), 3000) == pytest.approx(1, abs=1e-4)


def test_it_maximises_up_to_a_bound_with_whole_and_periodic_genes():
    genome = Genome.of([0, -9, 0], [2, 9, 360], integer=[False, True, False], periodic=[False, False, True])
    winner = solve(lambda x: x[:, 0] - (x[:, 1] - 3.2) ** 2 + np.cos(np.radians(x[:, 2] - 359)), genome, 2000, 0, True)
    assert winner == pytest.approx([2, 3, 359], abs=0.01)


def test_it_averages_noise_out():
    assert bowl(solve(bowl, Genome.of([-5] * 3, 5), 2000, noise=0.5)[None]) < 0.25


def test_many_genes_take_the_diagonal_form():
    assert bowl(solve(bowl, Genome.of([-5] * 120, 5), 6000)[None]) < 1


def test_it_moves_only_in_a_priors_directions():
    prior = Prior(np.array([0.0, 2.0, 4.0]), np.array([[1.0, 1.0, 0.0]]))
    assert solve(bowl, Genome.of([-5] * 3, 5), 500, prior=prior) == pytest.approx([0, 2, 4], abs=1e-3)


def test_one_seed_gives_one_winner():
    first, again, other = (solve(bowl, Genome.of([-5] * 3, 5), 100, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_variable_length_is_refused():
    with pytest.raises(InputError, match="fixed length"):
        solve(bowl, Genome.of([0], [1], rows=(1, 3)), 100)
