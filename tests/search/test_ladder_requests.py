import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from search.toy_problems import numbered, table_problem, table_tier

from roadbed.evolution import InputError, Ladder, Tier
from roadbed.evolution.ladder import LadderSettings
from roadbed.evolution.pieces import EvaluationError
from roadbed.evolution.search import Request

NAN = np.nan
BOTH = np.arange(2)


@pytest.mark.parametrize(
    ("maximise", "statistic", "fitness"),
    [(False, "mean", [5, 4]), (False, "worst", [6, 8]), (True, "mean", [5, 4]), (True, "worst", [4, 0])],
)
def test_statistics(maximise, statistic, fitness):
    ladder = Ladder(table_problem(table_tier("only", [[4, 6], [0, 8]]), maximise=maximise))
    ranking = ladder.answer(Request(numbered(0, 1), cases=BOTH, statistic=statistic))
    assert ranking.fitness.tolist() == fitness
    assert ranking.order[0] == (np.argmax if maximise else np.argmin)(fitness)


def test_a_life_span_ends_with_the_first_request_that_lacks_the_candidate():
    ladder = Ladder(table_problem(table_tier("only", [[9, 1, 2], [8, 3, 4]])))

    def worst(numbers, case):
        request = Request(numbered(*numbers), cases=np.array([case]), statistic="worst", remember=True)
        return ladder.answer(request).fitness.tolist()

    assert worst([0, 1], 0) == [9, 8]
    assert worst([0], 1) == [9]
    assert worst([1, 0], 2) == [4, 9]


def test_repeats_are_run_once():
    calls = []
    ladder = Ladder(table_problem(table_tier("only", [5, 3, 4], calls)))
    ranking = ladder.answer(Request(numbered(0, 1, 0, 2, 1)))
    assert calls[0][0] == [0, 1, 2]
    assert ranking.order.tolist() == [1, 4, 3, 0, 2]
    assert ranking.metrics[0]["fitness"].ravel().tolist() == [5, 3, 5, 4, 3]


def test_a_costly_tier_without_noise_runs_one_case_and_no_survivor_again():
    calls = []
    ladder = Ladder(table_problem(table_tier("only", [5, 3, 4], calls, noisy=False, cost=0.02)))
    ladder.answer(Request(numbered(0, 1), cases=np.arange(3)))
    ranking = ladder.answer(Request(numbered(1, 2), cases=np.arange(3)))
    assert calls == [([0, 1], [0]), ([2], [0])]
    assert ranking.metrics[0]["fitness"].tolist() == [[3] * 3, [4] * 3]


def test_an_empty_case_is_left_out_but_a_lone_nan_fails_for_good():
    ladder = Ladder(table_problem(table_tier("only", [[NAN, 0, NAN], [NAN, 2, 4], [NAN, 1, 1]])))
    ranking = ladder.answer(Request(numbered(0, 1, 2), cases=np.arange(3)))
    np.testing.assert_array_equal(ranking.fitness, [NAN, 3, 1])
    assert [(one.genes, one.cause) for one in ladder.evaluator.failures] == [([0], "returned NaN or infinity")]
    assert ladder.answer(Request(numbered(0, 1), cases=np.array([1]))).order.tolist() == [1, 0]


def test_halving_promotes_a_share_and_never_compares_across_tiers():
    cheap, top = table_tier("cheap", [0, 1, 2, 3, 4, 5]), table_tier("top", [NAN, 90, 80, 0, 0, 0])
    ladder = Ladder(table_problem(cheap, top), settings=LadderSettings(policy="halving", promote=0.5))
    ranking = ladder.answer(Request(numbered(*range(6))))
    assert ranking.order.tolist() == [2, 1, 3, 4, 5, 0]
    assert ranking.reached.tolist() == [1, 1, 1, 0, 0, 0]
    assert ladder.summary()["pairs"][0]["promoted"] == 3


def test_a_named_tier_runs_alone_and_in_full():
    ladder = Ladder(table_problem(table_tier("cheap", [0, 1]), table_tier("top", [1, 0], cases=9)))
    assert ladder.answer(Request(numbered(0, 1), tier=-1)).order.tolist() == [1, 0]
    assert {name: spent.evaluations for name, spent in ladder.evaluator.spent.items()} == {"top": 18}


def raising(error, when=lambda genes: True):
    def measure(candidates, cases):
        if any(map(when, candidates)):
            raise error
        values = np.repeat(np.asarray(candidates), len(cases), axis=1)
        return {"fitness": values, "twice": 2 * values}

    return table_problem(Tier("only", measure, cost=1e-6))


def test_the_rest_of_a_batch_is_scored_when_one_raises():
    ladder = Ladder(raising(KeyError("gone"), lambda genes: genes[0] == 2))
    ranking = ladder.answer(Request(numbered(3, 2, 5, 4)))
    assert ranking.order.tolist() == [0, 3, 2, 1]
    np.testing.assert_array_equal(ranking.metrics[0]["twice"].ravel(), [6, NAN, 10, 8])
    assert [one.cause for one in ladder.evaluator.failures] == ["raised KeyError('gone')"]


def test_errors_that_are_no_candidates_fault_stop_the_search():
    with pytest.raises(InputError, match="bad file"):
        Ladder(raising(InputError("bad file"))).answer(Request(numbered(1, 2)))
    with pytest.raises(EvaluationError, match=r"every candidate.*NameError"):
        Ladder(raising(NameError("typo"))).answer(Request(numbered(*range(60))))
    wrapped = SystemError("returned a result with an exception set")
    wrapped.__context__ = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        Ladder(raising(wrapped)).answer(Request(numbered(1, 2)))


@given(
    seed=st.integers(0, 10**6),
    policy=st.sampled_from(["adaptive", "halving"]),
    noisy=st.lists(st.booleans(), min_size=1, max_size=4),
    failing=st.sampled_from([0, 0.05, 0.5]),
)
def test_any_request_gets_a_whole_order_with_the_failed_last(seed, policy, noisy, failing):
    rng = np.random.default_rng(seed)
    truth, tiers = rng.normal(size=(30, 1)), []
    for level, is_noisy in enumerate(noisy):
        table = np.round(
            truth + rng.choice([0.1, 1]) * rng.normal(size=(30, 16 if is_noisy else 1)), rng.choice([0, 5])
        )
        table[rng.random(30) < failing] = np.inf
        table[:, 1:2] = NAN
        tiers.append(
            table_tier(str(level), table, cost=8.0**level / 300, cases=int(rng.choice([1, 8])), noisy=is_noisy)
        )
    ladder = Ladder(table_problem(*tiers), seed, LadderSettings(policy=policy))
    for _ in range(8):
        count = int(rng.integers(1, 25))
        candidates, cases = numbered(*rng.integers(30, size=count)), [None, np.arange(5)][rng.integers(2)]
        keep, statistic = int(rng.integers(1, count + 2)), ["mean", "worst"][rng.integers(2)]
        ranking = ladder.answer(Request(candidates, keep, cases, None, statistic, remember=rng.random() < 0.5))
        assert sorted(ranking.order) == list(range(count))
        failed = [ladder.has_failed(candidates[place]) for place in ranking.order]
        assert failed == sorted(failed)
        assert any(ranking.metrics)
