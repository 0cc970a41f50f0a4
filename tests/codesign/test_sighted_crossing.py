"""The crossing with sensors in the loop, against the all-knowing one and against geometry."""

from importlib import resources

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.crossing.cases import draw_cases
from roadbed.envs.crossing.controllers import WaryController
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.pairs import Policy
from roadbed.envs.crossing.setting import Crossing
from roadbed.envs.crossing.sighted import NOBODY_M, Sight, SightedEpisodes
from roadbed.envs.crossing.sighted_trial import SEEN, SightedTrial
from roadbed.envs.crossing.wording import degrees
from roadbed.envs.inputs import InputError
from roadbed.envs.rl.crossing import controller_policy
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.world.vehicles import load_vehicle
from roadbed.evolution.problems.designs import open_design

CROSSING = Crossing(stall_s=20)
EXACT = Sight(position_noise_m=0, speed_noise_mps=0, aim_noise_deg=0, delay_s=0)
CASES = draw_cases(CROSSING.model(), np.arange(60))
GAP = open_design(str(resources.files("roadbed.assets") / "designs" / "crossing.json"))[0]
HEEDLESS = Policy(lambda observations: 2 * observations[:, 4] - 1)  # keeps its first speed


def rig(**figures):
    sensor = {"x": 0, "y": 0, "z": 1.6, "range_m": 300, "fov_deg": 360, "vertical_fov_deg": 90, "price": 0} | figures
    return Rig.of(Layout(sensors=[sensor]), load_vehicle("car"))


ALL_ROUND, BLIND = rig(), Rig.of(Layout(sensors=[]), load_vehicle("car"))


@pytest.mark.parametrize("stream", [1, 3])
def test_perfect_sensors_in_the_open_tell_the_truth(stream):
    crossing, compared = CROSSING.but(stream=stream), 0
    knowing = Episodes(crossing, "kinematic", len(CASES))
    sighted = SightedEpisodes(crossing, EXACT.but(buildings=False), count=len(CASES))
    sighted.equip([rig(z=3.4, vertical_fov_deg=170)])
    truth, told = knowing.reset(CASES), sighted.reset(CASES)
    for _ in range(12):
        coming = (truth[:, 2] > 1e-6) & sighted.tracks["detected"][:, 1:].all(axis=1)
        assert told[coming] == pytest.approx(truth[coming], abs=1e-6)
        compared += coming.sum()
        truth, told = knowing.step(30), sighted.step(30)
    assert compared > 400


def test_a_vehicle_comes_into_view_past_the_corner():
    episodes = SightedEpisodes(CROSSING, EXACT.but(memory_s=0), count=len(CASES))
    episodes.equip([ALL_ROUND])
    told, sure = episodes.reset(CASES), []
    for _ in range(15):
        (x, y), (other_x, other_y) = episodes.bodies["centre"][:, :2, :2].transpose(1, 2, 0)
        side = np.where(other_y < 0, -1, 1)  # it comes from the west on the southern lane
        edge = side * x + (8 - side * x) * (other_y - y) / (-8 - y)  # where the line past the corner meets its lane
        beyond, before = side * other_x - 2.25 - edge, (y < -12) & (side * other_x > 0)
        sure += [told[before & (beyond > 2), 3] == 0, told[before & (beyond < -1), 3] > 0]
        told = episodes.step(25)
    assert np.concatenate(sure).all()
    assert min(sum(map(len, sure[::2])), sum(map(len, sure[1::2]))) > 50


def test_a_blind_controller_learns_nothing_of_the_other_vehicle():
    episodes = SightedEpisodes(CROSSING, Sight(), count=2)
    episodes.equip([BLIND])
    # Both start at the same place: the exit of the farther lane is 3.5 m further on.
    west, east = episodes.reset([(40, 30, 35, 45, 4, 0), (43.5, 30, 48, 22, 4, 1)])
    assert west == pytest.approx(east)
    assert west[:4] == pytest.approx([40, 30, NOBODY_M, 0])


@pytest.mark.parametrize(("sensors", "seen"), [(ALL_ROUND, "in time"), (rig(range_m=9), "too late"), (BLIND, "never")])
@pytest.mark.parametrize("tier", ["kinematic", "embodied"])
def test_a_crash_says_whether_the_vehicle_was_seen_in_time(sensors, seen, tier):
    cases = np.array([(45, 40, 45, 40, 4, 0), (45, 40, 50, 20, 4, 0)], float)
    runs = SightedTrial(CROSSING, EXACT.but(buildings=False), tier)([sensors], HEEDLESS, cases, explain=True)
    assert runs["collided"].tolist() == [[True, False]]
    assert runs["seen"].tolist() == [[SEEN.index(seen), -1]]
    assert runs["known_s"][0, 0] == pytest.approx({"in time": 3.6, "too late": 0.4, "never": 0}[seen], abs=0.21)


def test_delay_is_the_time_lost_against_the_first_speed():
    trial, case = (
        SightedTrial(CROSSING.but(actuator_noise_mps2=0), EXACT, "kinematic"),
        np.array([(150, 36, 9, 50, 4, 0.0)]),
    )
    delays = [trial([BLIND], Policy(lambda _, kmh=kmh: [kmh / 25 - 1]), case)["delay_s"].item() for kmh in (30, 36, 50)]
    assert delays == pytest.approx([150 / (30 / 3.6) - 15, 0, 0], abs=0.2)


def test_a_run_does_not_depend_on_its_batch_and_a_policy_drives_like_its_controller():
    trial, narrow = SightedTrial(CROSSING, Sight(), "kinematic"), rig(fov_deg=70)
    both = trial([ALL_ROUND, narrow], np.repeat(GAP.rule_base(), 2), CASES)
    alone = trial([narrow], GAP.rule_base(), CASES[::-1][:20].copy())
    assert all(np.array_equal(both[name][1, ::-1][:20], alone[name][0]) for name in alone)
    assert both["collided"][0].sum() < both["collided"][1].sum()
    policy = trial([ALL_ROUND], Policy(controller_policy(GAP)), CASES)
    assert policy["delay_s"][0] == pytest.approx(both["delay_s"][0], abs=0.01)


def test_only_bullet_lets_a_braking_nose_dip_a_flat_beam():
    flat, told = rig(x=2.25, z=0.3, fov_deg=170, vertical_fov_deg=0.5), {}
    for tier in "kinematic", "embodied":
        with SightedEpisodes(CROSSING, EXACT.but(buildings=False, memory_s=0), tier) as episodes:
            episodes.equip([flat])
            told[tier] = [
                episodes.reset((50, 50, 20, 20))[0, 3] > 0,
                [episodes.step(0) for _ in range(3)][-1][0, 3] > 0,
            ]
    assert told == {"kinematic": [True, True], "embodied": [True, False]}


@pytest.mark.parametrize("answer", [None, "go", [np.nan], [0.0, 0.0]])
def test_a_policy_that_gives_no_action_is_refused(answer):
    with pytest.raises(InputError, match="one finite action"):
        SightedTrial(CROSSING, EXACT, "kinematic")([BLIND], Policy(lambda _: answer), CASES[:1])


@given(st.integers(0, 2**32), st.booleans())
def test_a_wary_controller_is_the_weighted_mean_of_its_rules(seed, blind):
    rng = np.random.default_rng(seed)
    design = WaryController.from_genes(np.r_[rng.uniform(-3, 3, 9), rng.uniform(0, 50, 84)])
    told = np.r_[rng.uniform(1, 50, 5) * [1, 1, 1, not blind, 1], 6.3, 6.3]
    inputs = [*GAP.rule_inputs(told)[0], told[0] * blind]
    terms = [degrees(points, [value])[0] for points, value in zip(design.points().values(), inputs, strict=True)]
    weights = np.min(np.meshgrid(*terms, indexing="ij"), axis=0).ravel()
    assert design.reference_kmh(told) == pytest.approx(np.average(design.consequents_kmh, weights=weights))
