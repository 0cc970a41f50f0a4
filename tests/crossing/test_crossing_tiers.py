import pickle

import numpy as np
import pytest

from roadbed.envs.crossing.cases import as_cases, draw_cases
from roadbed.envs.crossing.controllers import FuzzyController
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.setting import TIERS, Crossing
from roadbed.envs.crossing.tiers import Trial
from roadbed.envs.inputs import InputError

BODIES = TIERS[1:]
QUIET = Crossing(actuator_noise_mps2=0)


def holding(speed):
    """A rule base whose reference, after Eq. 3's gain, keeps this speed."""
    return FuzzyController.rule_bases([np.r_[[10, 25, 40] * 4, [speed / 1.0054] * 81]])


@pytest.mark.parametrize("tier", BODIES)
@pytest.mark.parametrize(
    "crossing", [QUIET, QUIET.but(stream=3), QUIET.but(step_s=0.3), QUIET.but(other_vehicle="truck", host="van")]
)
def test_bodies_agree_with_the_analytic_tier(tier, crossing):
    bases = FuzzyController.rule_bases(np.random.default_rng(0).uniform(10, 50, (2, 93)))
    cases = draw_cases(crossing.model(), np.arange(45))
    points, bodies = Trial(crossing, "analytic")(bases, cases), Trial(crossing, tier)(bases, cases)
    plain = np.abs(points["margin_s"]) > 0.06
    assert 0.1 < points["collided"].mean() < 0.9
    assert np.array_equal(points["collided"][plain], bodies["collided"][plain])
    clear = plain & ~points["collided"]
    assert bodies["aasd"][clear] == pytest.approx(points["aasd"][clear], abs=0.01)


@pytest.mark.parametrize("tier", BODIES)
@pytest.mark.parametrize("seed", [0, 1])  # from the left and from the right
def test_least_clearance_matches_geometry(tier, seed):
    # At equal speeds, M is 2 m short of the area as A leaves it; their corners are nearest a little later.
    results = Trial(QUIET, tier)(holding(36), as_cases([(40, 36, 48.3, 36, 4, seed)]))
    assert results["clearance_m"][0, 0] == pytest.approx(np.sqrt(2), abs=0.1)
    assert results["margin_s"][0, 0] == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("tier", BODIES)
def test_a_graze_between_two_steps_is_a_contact(tier):
    # The corners overlap for 0.02 s, which is less than a step of the physics, wherever the steps fall.
    cases = as_cases([(distance, 45, distance + 6.3 - 0.25, 45) for distance in np.linspace(40, 42.5, 9)])
    assert Trial(QUIET, tier)(holding(45), cases)["collided"].all()
    cases[:, 2] += 0.5
    assert not Trial(QUIET, tier)(holding(45), cases)["collided"].any()


@pytest.mark.parametrize("tier", BODIES)
def test_a_result_depends_on_its_own_case_and_seed_alone(tier, evolved):
    trial, cases = Trial(Crossing(), tier), draw_cases(Crossing().model(), np.arange(12))
    together = trial(evolved.rule_base(), cases)["fitness"][0]
    apart = [
        pickle.loads(pickle.dumps(trial))(evolved.rule_base(), case[None])["fitness"][0, 0] for case in cases[::-1]
    ]
    assert together.tolist() == apart[::-1]
    cases[:, 5] += 2
    assert (trial(evolved.rule_base(), cases)["fitness"][0] != together).all()


@pytest.mark.parametrize("tier", TIERS)
def test_stepping_from_outside_gives_the_tiers_result(tier, evolved):
    cases = draw_cases(Crossing().model(), np.arange(3))
    with Episodes(Crossing(), tier, 3) as episodes:
        episodes.reset(cases[::-1])
        episodes.step(0)
        episodes.reset(cases[0], 0)
        observations = episodes.reset(cases[1:], [False, True, True])
        while not episodes.done.all():
            observations = episodes.step(evolved.reference_kmh(observations))
        stepped = episodes.results()
    for name, values in Trial(Crossing(), tier)(evolved.rule_base(), cases).items():
        assert np.array_equal(stepped[name], values[0]), name


@pytest.mark.parametrize("tier", TIERS)
def test_a_stall_ends_at_the_time_limit(tier):
    results = Trial(Crossing(stall_s=8), tier)(holding(0), as_cases([(40, 30, 40, 30)]))
    assert results["stalled"].all() and not results["collided"].any()


@pytest.mark.parametrize("reference", [np.nan, np.inf, [1, 2], "fast", None])
def test_a_bad_reference_is_refused_and_changes_nothing(reference):
    episodes = Episodes(Crossing())
    before = episodes.reset([(40, 30, 40, 30)])
    with pytest.raises(InputError, match="finite reference"):
        episodes.step(reference)
    assert np.array_equal(episodes.observe(), before)


def test_what_the_world_cannot_hold_is_refused():
    with pytest.raises(InputError, match="would overlap"):
        Episodes(Crossing(stream=2, headway_s=(1, 2), other_vehicle="truck"))
    with pytest.raises(InputError, match="of the junction"):
        Episodes(Crossing(), "kinematic").reset([(900, 30, 40, 30)])
