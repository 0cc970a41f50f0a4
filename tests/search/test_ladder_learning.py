import numpy as np
import pytest
from scipy.stats import spearmanr
from search.toy_problems import BOX, bowl, noisy_bowl, numbered, table_problem, table_tier

from roadbed.evolution import Ladder, custom_study, evolve
from roadbed.evolution.agreement import rank_correlations
from roadbed.evolution.promotion import DROPPED, KEPT, OPEN, by_agreement
from roadbed.evolution.search import Request

RNG = np.random.default_rng(0)
TRUTH = RNG.normal(size=1000)
BLUR = RNG.normal(size=1000)
NOISE = RNG.normal(size=(1000, 64))
TOP = table_tier("top", TRUTH, cost=1, noisy=False)


def cheap(values, name="cheap", cost=1e-4):
    return table_tier(name, values, cost=cost, noisy=False)


def select(ladder, requests=40, count=40, keep=10, pool=range(1000)):
    """The share of the truly best that were selected."""
    rng, hits = np.random.default_rng(1), []
    for _ in range(requests):
        numbers = rng.choice(pool, count, replace=False)
        order = ladder.answer(Request(numbered(*numbers), keep)).order
        hits.append(np.isin(order[:keep], TRUTH[numbers].argsort()[:keep]).mean())
    return np.mean(hits)


def test_rank_correlations_match_scipy():
    values = np.round(NOISE[:3] + NOISE[3])
    np.testing.assert_allclose(rank_correlations(values), spearmanr(values, axis=1).statistic)


@pytest.mark.parametrize(("agreement", "keep"), [(0.7, 25), (0.9, 25), (0.9, 5)])
def test_a_settled_candidate_is_wrong_less_often_than_the_risk(agreement, keep):
    rng, wrong, settled = np.random.default_rng(2), 0, 0
    for _ in range(200):
        low = np.sort(rng.normal(size=50))
        chosen = (agreement * low + np.sqrt(1 - agreement**2) * rng.normal(size=50)).argsort().argsort() < keep
        verdicts = by_agreement(low, keep, agreement, 0.15)
        wrong += np.sum(chosen & (verdicts == DROPPED)) + np.sum(~chosen & (verdicts == KEPT))
        settled += np.sum(verdicts != OPEN)
    assert settled > 200 * 10
    assert wrong / settled < 0.15


def test_a_faithful_tier_decides_alone():
    ladder = Ladder(table_problem(cheap(TRUTH + 0.1 * BLUR), TOP))
    assert select(ladder) > 0.9
    summary = ladder.summary()
    assert summary["saving"] > 0.94
    assert summary["tiers"]["top"]["skipped"] == 40
    assert summary["pairs"][0]["agreement"] > 0.95


def test_a_middling_tier_screens():
    alone = Ladder(table_problem(cheap(TRUTH + BLUR)))
    ladder = Ladder(table_problem(cheap(TRUTH + BLUR), TOP))
    assert select(ladder) > select(alone) + 0.2
    assert 0.15 < ladder.summary()["saving"] < 0.7
    assert ladder.summary()["pairs"][0]["promoted"] > 0


@pytest.mark.parametrize("values", [-TRUTH, BLUR, 0 * BLUR], ids=["reversed", "unrelated", "constant"])
def test_a_misleading_tier_is_skipped(values):
    ladder = Ladder(table_problem(cheap(values), TOP))
    assert select(ladder) > 0.98
    assert ladder.summary()["tiers"]["cheap"]["skipped"] > 30
    assert ladder.summary()["saving"] > -0.25


def test_a_misleading_tier_does_not_hide_a_faithful_one():
    ladder = Ladder(table_problem(cheap(TRUTH), cheap(-TRUTH, "liar", 0.01), TOP))
    assert select(ladder) == 1
    assert ladder.summary()["saving"] > 0.9


@pytest.mark.parametrize("faithful_for", [10, 25, 40, 55])
@pytest.mark.parametrize(("later", "found_within"), [(-TRUTH, 45), (BLUR, 90)], ids=["reversed", "unrelated"])
def test_a_tier_that_turns_misleading_is_found_out(faithful_for, later, found_within):
    ladder = Ladder(table_problem(cheap(np.where(np.arange(1000) < 500, TRUTH, later)), TOP))
    select(ladder, faithful_for, pool=range(500))
    assert ladder.summary()["tiers"]["cheap"]["trusted"]
    select(ladder, found_within, pool=range(500, 1000))
    assert not ladder.summary()["tiers"]["cheap"]["trusted"]
    assert select(ladder, 10, pool=range(500, 1000)) > 0.95


def test_of_two_tiers_that_predict_alike_the_cheaper_decides():
    ladder = Ladder(table_problem(cheap(TRUTH + 0.1 * BLUR), cheap(TRUTH, "finer", 0.05), TOP))
    assert select(ladder) > 0.9
    assert ladder.summary()["tiers"]["finer"]["skipped"] == 40


def test_a_tier_is_not_blamed_for_the_top_tiers_noise():
    ladder = Ladder(table_problem(cheap(TRUTH), table_tier("top", TRUTH[:, None] + 1.2 * NOISE, cost=1)))
    assert select(ladder) > 0.95
    assert ladder.summary()["pairs"][0]["agreement"] < 0.75


def test_leaders_that_a_trusted_tier_cannot_tell_apart_climb():
    ladder = Ladder(table_problem(cheap(np.maximum(TRUTH, -0.8)), TOP))
    assert select(ladder, keep=2) > 0.95
    assert ladder.summary()["saving"] > 0.5


def test_a_race_selects_as_well_on_far_fewer_cases():
    calls = []
    top = table_tier("top", TRUTH[:, None] + 0.5 * NOISE + 5 * NOISE[0], calls, cost=1e-5, cases=32)
    whole, raced = Ladder(table_problem(top)), Ladder(table_problem(cheap(0 * BLUR, cost=1e-9), top))
    assert select(raced) > select(whole) - 0.03
    assert raced.summary()["saving"] > 0.4


def test_a_search_is_not_led_astray():
    def liar(genes):
        return -bowl(genes)

    for seed in range(3):
        run = evolve(custom_study(BOX, [liar, noisy_bowl], costs=[1e-6, 1e-4], budget=800, seed=seed))
        assert bowl(run.genes) < 0.3
