"""The five GAs and their parts, on a problem that has nothing to do with vehicles: fitting a line to sampled points."""

import numpy as np
import pytest

from roadbed.envs.inputs import InputError
from roadbed.evolution.algorithms.base_fitness import BaseFitness, BaseFitnessSettings
from roadbed.evolution.algorithms.case_ga import CASE_GAS, CaseGaSettings, case_ga
from roadbed.evolution.algorithms.case_selection import CaseSelector, CaseSettings, CaseTraits
from roadbed.evolution.genomes import Genome
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.tiers import Problem, Tier

TRAITS = CaseTraits(
    kind=lambda cases: cases[:, 0] > 0.7, difficulty=lambda cases: cases[:, 0], genome=Genome.of([-1], [1])
)


def line_problem(maximise=False, seen=None):
    def measure(lines, points):
        if seen is not None:
            seen.append(points.copy())
        error = (lines[:, :1] * points.T + lines[:, 1:2] - (2 * points.T - 1)) ** 2
        return {"fitness": -error if maximise else error}

    genome = Genome.of([-5] * 20, 5)  # two genes matter
    return Problem(genome, [Tier("fit", measure, 1e-7)], maximise, lambda rng, n: rng.uniform(-1, 1, (n, 1)))


def solve(name, problem, budget=6000, count=3, **settings):
    settings = CaseGaSettings().but(cases={"count": count}).but(**settings)
    return Ladder(problem).run(case_ga(name, problem, np.random.default_rng(0), budget, settings, TRAITS))


@pytest.mark.parametrize("maximise", [False, True])
@pytest.mark.parametrize("name", CASE_GAS)
def test_each_algorithm_finds_the_line(name, maximise):
    assert solve(name, line_problem(maximise), 12000, 6)[:2] == pytest.approx([2, -1], abs=0.2)


@pytest.mark.parametrize(
    "settings",
    [
        {"base_fitness": {"similarity": "nearest-parent"}},
        {"base_fitness": {"similarity": "nearest-in-pool", "memory": [0.5, 0.3, 0.2]}},
        {"cases": {"selection": "random", "final_count": 9}},
        {"cases": {"selection": "easy-to-hard"}},
        {"cases": {"selection": "register"}, "population": 31},
    ],
)
def test_each_option_finds_the_line(settings):
    assert solve("gabf-similar", line_problem(), 12000, **settings)[:2] == pytest.approx([2, -1], abs=0.2)


@pytest.mark.parametrize(("count", "generations"), [(3, 67), (6, 34), (12, 17), (24, 9), (48, 5)])
def test_the_budget_gives_the_papers_generations(count, generations):
    seen = []
    solve("gabf-direct", line_problem(seen=seen), 10_000, count)
    assert [len(cases) for cases in seen] == [count] * generations


def test_static_cases_stay_dynamic_ones_change_and_coevolved_ones_grow_hard():
    seen = {name: [] for name in CASE_GAS[:3]}
    for name, log in seen.items():
        solve(name, line_problem(seen=log), 20_000, 40)
    assert np.array_equal(seen["ga-static"][0], seen["ga-static"][-1])
    assert not np.isin(seen["ga-dynamic"][0], seen["ga-dynamic"][-1]).any()
    assert np.abs(seen["ga-coevol"][-1]).mean() > 0.75  # a wrong line errs most at the ends


PARENTS = np.array([[0.0], [1.0], [0.6]])
CHILDREN, DESCENT = np.array([[0.0], [0.65], [0.1]]), np.array([[0, 0], [0, 1], [2, 1]])


@pytest.mark.parametrize(
    ("inheritance", "donors"),
    [("direct", (1, 4)), ("nearest-parent", (2, 4)), ("nearest-in-pool", (4, 1)), ("nearest-fitness", (1, 2))],
)
def test_inheritance_and_equation_1_by_hand(inheritance, donors):
    base = BaseFitness(BaseFitnessSettings(), inheritance)
    assert base.update(np.array([1.0, 2.0, 4.0])).tolist() == [1, 2, 4]
    base.breed(PARENTS, CHILDREN, DESCENT)
    survivor = 0.25 * 3 + 0.75 * 1
    assert base.update(np.array([3.0, 0.0, 0.0])) == pytest.approx([survivor, *(0.75 * 1.1 * np.array(donors))])


def test_degradation_worsens_a_maximised_fitness_too():
    base = BaseFitness(BaseFitnessSettings(weight=0.5), "direct")
    base.update(np.array([-2.0, -2.0, -2.0]))
    base.breed(PARENTS, CHILDREN, DESCENT)
    assert base.update(np.array([-2.0, -2.0, -2.0])) == pytest.approx([-2, -1 - 1 / 1.1, -1 - 1 / 1.1])


def test_equation_2_weighs_the_last_scores_and_forgets_older_ones():
    base = BaseFitness(BaseFitnessSettings(memory=(3, 2, 1)), "direct")
    merged = [base.update(np.array([score]))[0] for score in (6.0, 1.0, 2.0, 4.0)]
    assert merged == pytest.approx([6, (3 + 12) / 5, (6 + 2 + 6) / 6, (12 + 4 + 1) / 6])


def test_a_failure_is_not_handed_down():
    base = BaseFitness(BaseFitnessSettings(), "direct")
    assert base.update(np.array([np.inf, 1.0, 1.0]))[0] == np.inf
    base.breed(PARENTS, CHILDREN, DESCENT)
    assert base.update(np.array([1.0, 2.0, np.inf])).tolist() == [1, 2, np.inf]


def selector(traits=TRAITS, **settings):
    return CaseSelector(line_problem(), CaseSettings(**settings), traits, np.random.default_rng(0))


def test_case_selection():
    assert np.sum(selector(count=20).choose(0) > 0.7) == 10
    assert [len(selector(count=4, final_count=12).choose(progress)) for progress in (0, 0.5, 1)] == [4, 8, 12]
    rising = selector(count=20, selection="easy-to-hard")
    assert rising.choose(0).max() < 0.2 and rising.choose(1).min() > -0.2
    register = selector(count=6, selection="register")
    first = register.choose(0)
    register.record(first, first[:, 0])
    assert np.isin(first, register.choose(0)).ravel().tolist() == (first > np.median(first)).ravel().tolist()


def test_options_that_a_problem_cannot_serve_are_refused():
    with pytest.raises(InputError, match="difficulty"):
        selector(CaseTraits(), selection="easy-to-hard")
    with pytest.raises(InputError, match="genome"):
        next(case_ga("ga-coevol", line_problem(), np.random.default_rng(0), 100))
