import numpy as np
import pytest

from roadbed.evolution import Genome, Ladder, Problem, Tier
from roadbed.evolution.algorithms.lifespan_ga import LifespanSettings, lifespan_ga
from roadbed.evolution.problems.studies import load_study


def search(study):
    problem, generations = study.problem(), []
    ladder = Ladder(problem, study.seed)
    genes = ladder.run(study.search(problem, np.random.default_rng(study.seed)), generations.append)
    return study.design(genes), generations, ladder.evaluator.spent


def on_the_ring(**changes):
    study = load_study("paper-ring", algorithm="lifespan-ga", **changes)
    layout, generations, spent = search(study)
    return study.tests.score(layout, "coverage").fitness[0], layout, generations, spent


def test_the_papers_settings_stop_near_95_percent_of_the_optimum():
    runs = [on_the_ring(seed=seed) for seed in range(3)]
    assert 0.92 < np.mean([run[0] for run in runs]) / 0.8 < 0.97
    for _, _, generations, _ in runs:
        best = [generation.scores.max() for generation in generations]
        assert len(best) == 201
        assert np.all(np.diff(best) >= 0)
        assert generations[-1].spread < generations[0].spread / 2


@pytest.mark.parametrize(
    "options",
    [
        {"parent_selection": "rank", "crossover": "two-point"},
        {"parent_selection": "elitist", "crossover": "one-point", "mutation": "gaussian"},
        {"survivor_selection": "roulette", "crossover": "sector"},
    ],
)
def test_every_option_improves_on_the_first_generation(options):
    _, _, generations, _ = on_the_ring(lifespan_ga={"generations": 60, **options})
    assert generations[-1].scores.mean() > generations[0].scores.max()


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_fixed_number_of_sensors_stays(symmetric):
    _, layout, _, _ = on_the_ring(mounts={"count": [20, 20], "symmetric": symmetric}, lifespan_ga={"generations": 20})
    assert len(layout.sensors) == 20


def test_the_budget_counts_evaluations():
    _, _, generations, spent = on_the_ring(budget=1000)
    assert 700 < spent["coverage"].evaluations <= 1000 + 50  # and the final test
    assert generations[-1].progress > 0.95


@pytest.mark.parametrize(("statistic", "over_a_life"), [("worst", np.min), ("mean", np.mean)])
def test_parents_are_judged_on_their_whole_life_and_the_finalists_on_100_spans(statistic, over_a_life):
    days, generations = [], []

    def measure(candidates, cases):
        days.append(cases % 1000)
        return {"fitness": np.array(candidates) + days[-1]}

    problem = Problem(Genome.of([0], [1]), [Tier("luck", measure, cost=1e-9)], maximise=True)
    settings = LifespanSettings(generations=9, statistic=statistic, p_mutation=0, p_crossover=0)
    winner = Ladder(problem).run(lifespan_ga(problem, np.random.default_rng(0), settings), generations.append)
    assert [len(cases) for cases in days] == [1] * 10 + [100]
    assert generations[-1].scores.max() == pytest.approx(winner[0] + over_a_life(days[:10]))
