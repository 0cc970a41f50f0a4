import numpy as np
import pytest
from crossing import plain_crossing
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.crossing import analytic
from roadbed.envs.crossing.cases import as_cases, draw_cases, free_runs
from roadbed.envs.crossing.controllers import FuzzyController
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.outcomes import OUTCOMES
from roadbed.envs.crossing.setting import Crossing
from roadbed.envs.crossing.tiers import Trial
from roadbed.envs.inputs import InputError

PAPER = Crossing(paper_model=True)
PENALTIES = {1: 0, 2: 0, 3: 0, 4: 1, 5: 1, 6: 2, 7: 3}


def run(genes, cases, crossing=PAPER):
    return Trial(crossing, "analytic")(FuzzyController.rule_bases(np.atleast_2d(genes)), as_cases(cases))


def constant(speed):
    return np.r_[[10, 25, 40] * 4, [speed] * 81]


def assert_like_reference(genes, cases):
    results = run(genes, cases)
    for i, case in enumerate(cases):
        row, aasd, stalled = plain_crossing.run(list(genes), case[:4])
        assert (results["row"][0, i], results["stalled"][0, i]) == (row, stalled), case
        assert results["fitness"][0, i] == pytest.approx(PENALTIES[row] + aasd, abs=1e-6), case
    return set(results["row"][0].tolist())


def test_random_controllers_match_the_plain_reference_in_every_row_of_table_1():
    rng, rows = np.random.default_rng(0), set()
    for _ in range(12):
        rows |= assert_like_reference(rng.uniform(0, 50, 93), draw_cases(PAPER.model(), rng.integers(2**50, size=24)))
    assert rows == set(range(1, 8))


AWKWARD = [
    (40, 0, 30.1, 31.3),  # at rest
    (3, 0, 20.1, 31.3),  # at rest inside the area
    (3, 20, 4.5, 20),  # both inside
    (4.5, 20, 3, 20),
    (40, 30, 2, 0),  # the other stands in the area
    (40, 30, 20, 0),
    (20, 45, -10.1, 31.3),  # the other has gone
    (120, 80, 130.1, 91.3),  # out of range
]


@given(st.lists(st.sampled_from([0.0, 12.5, 25.0, 50.0]), min_size=12, max_size=12), st.integers(0, 1000))
def test_equal_points_and_awkward_cases_match_the_plain_reference(points, seed):
    assert_like_reference(np.r_[points, np.random.default_rng(seed).uniform(5, 50, 81)], AWKWARD)


def test_a_vehicle_that_waits_for_ever_is_collision_free_but_stalled():
    assert_like_reference(constant(0), [(40, 30, 40, 30)])
    results = run(constant(0), [(40, 30, 40, 30)])
    assert results["stalled"].all() and not results["collided"].any()


def test_a_vehicle_that_has_crossed_already_scores_nothing():
    assert run(constant(0), [(-1, 30, 2, 30)])["fitness"] == 0


def test_crawling_is_safe_but_unfit():
    results = run(constant(5), draw_cases(PAPER.model(), np.arange(2001)))
    assert not results["collided"].any() and not results["stalled"].any()
    assert results["fitness"].mean() == pytest.approx(0.94, abs=0.02)


def test_three_quarters_of_plain_cases_are_clear_and_a_third_of_balanced_ones():
    model, seeds = PAPER.model(), np.arange(9000)
    assert np.mean(free_runs(model, draw_cases(model, seeds, balanced=False))[0] == 0) == pytest.approx(0.75, abs=0.02)
    cases = draw_cases(model, seeds)
    outcomes = free_runs(model, cases)[0]
    assert np.bincount(outcomes).tolist() == [3000] * 3
    for (d_a, s_a, d_m, s_m), outcome in zip(cases[:60, :4], outcomes, strict=False):
        times = plain_crossing.steady_times(d_a, s_a, 5), plain_crossing.steady_times(d_m, s_m, 5)
        assert OUTCOMES[outcome] == plain_crossing.outcome(*times)


def test_ranges_that_allow_no_balance_are_refused():
    with pytest.raises(InputError, match="no case whose free run is"):
        draw_cases(Crossing(distance_m=(40, 40), speed_kmh=(30, 30)).model(), np.arange(3))


def test_results_do_not_depend_on_batch_or_threads(monkeypatch):
    genes, cases = np.random.default_rng(1).uniform(0, 50, (7, 93)), draw_cases(PAPER.model(), np.arange(500))
    monkeypatch.setattr(analytic, "cores", lambda: 3)
    together = run(genes, cases)["fitness"]
    monkeypatch.setattr(analytic, "cores", lambda: 1)
    assert np.array_equal(together, [run(one, cases[::-1])["fitness"][0, ::-1] for one in genes])


@pytest.mark.parametrize(("crossing", "hardest"), [(PAPER, 17.3), (Crossing(), 6.0)])
def test_braking_is_limited_except_in_the_papers_model(crossing, hardest):
    episodes = Episodes(crossing)
    speeds = [episodes.reset([(500, 50, 0, 0)])[0, 1], *(episodes.step(0)[0, 1] for _ in range(30))]
    assert -np.diff(speeds).min() / 3.6 / 0.2 == pytest.approx(hardest, abs=0.1)
    assert min(speeds) == 0


def test_a_limited_acceleration_does_not_wind_up():
    episodes = Episodes(Crossing())
    speeds = [episodes.reset([(500, 0, 0, 0)])[0, 1], *(episodes.step(50)[0, 1] for _ in range(100))]
    assert np.diff(speeds).max() / 3.6 / 0.2 == pytest.approx(3.0)
    assert max(speeds) < 55 and speeds[-1] == pytest.approx(50 * 1.0054, abs=0.01)


def test_the_second_vehicle_of_a_stream_is_watched_and_can_be_hit():
    case = [(50, 36, 20, 36, 3.0)]  # the first is gone after 2 s; the second and A both leave at 5 s
    assert not run(constant(36), case, Crossing())["collided"]
    assert run(constant(36), case, Crossing(stream=2))["collided"]
    assert Episodes(Crossing(stream=3)).reset(case)[0, 2] == pytest.approx(50)


@pytest.mark.parametrize("rows", [[(1, 2, 3)], [(30, -5, 30, 30)], [(30, np.nan, 30, 30)], "fast"])
def test_bad_cases_are_refused(rows):
    with pytest.raises(InputError, match="cases"):
        as_cases(rows)
