"""The analysis of a rig, against geometry that is worked out by hand and against plain references."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.sensing.blind_spots import blind_maps
from roadbed.envs.sensing.breakdown import Upsets
from roadbed.envs.sensing.ceiling import in_sight, mount_boxes, point_boxes
from roadbed.envs.sensing.detection import detect
from roadbed.envs.sensing.disturbances import askew, nose_down
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.visits import follow
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.bodies import upright_bodies
from roadbed.envs.world.vehicles import load_vehicle
from roadbed.evolution.problems.layout_analysis import analyse
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.problems.verdicts import compare

CAR = load_vehicle("car")
LEFT = {"name": "left", "x_m": [-20, 20], "y_m": [1.5, 15], "weight": 3}


def sensor(x=2.25, y=0.0, z=0.5, **figures):
    return {"x": x, "y": y, "z": z, "range_m": 70, "fov_deg": 90, "price": 0.01, **figures}


def layout(*sensors):
    return Layout.of({"sensors": sensors}, "test")


def scene(*boxes):
    """One frame of boxes (x, y, length, width, height) on the ground, of which the first is the sighting."""
    boxes = np.array(boxes, float)
    bodies = upright_bodies(boxes[:, 0], boxes[:, 1], np.zeros(len(boxes)), boxes[:, 2:], 0.0)
    return Scenes(bodies, np.array([0, len(boxes)]), np.arange(len(boxes)) == 0, np.array([[0, 0, 1.0, 0]]))


def small_study(name="car-highway", **changes):
    return load_study(name, spans={"validation": 4, "seconds": 6}, **changes)


@pytest.mark.parametrize(("height", "visible"), [(2.9, False), (3.1, True)])
def test_the_ceiling_follows_the_shadow_of_a_wall(height, visible):
    # From 1 m up, a wall 2 m high at 10 m hides all that is under 3 m at 20 m.
    scenes = scene((20.05, 0, 0.1, 1, height), (10.05, 0, 0.1, 10, 2))
    assert in_sight(scenes, point_boxes(np.array([[0, 0, 1.0]]))).tolist() == [visible]
    assert in_sight(scenes, np.array([[(0, 0, 0.75), (0.01, 0.9, 0.25)]])).tolist() == [visible]


@pytest.mark.parametrize(("slit", "visible"), [(-0.3, False), (0.002, True)])
def test_two_bodies_hide_together_unless_there_is_a_slit(slit, visible):
    scenes = scene((30, 0, 4, 1.8, 1.5), (10, 2.13 + slit, 0.2, 4, 3), (10.1, -1.87, 0.2, 4, 3))
    assert in_sight(scenes, np.array([[(0, 0, 0.6), (2.25, 0.9, 0.3)]])).tolist() == [visible]


@pytest.mark.parametrize("name", ["car-highway", "car-intersection", "paper-traffic"])
def test_no_sensor_on_the_mounts_detects_what_the_ceiling_calls_hidden(name):
    study = small_study(name, **({"parts": ["ars408", "fisheye"]} if "car" in name else {}))
    coding, hidden = study.coding, 0
    rig = coding.rig(coding.rows(np.random.default_rng(0).integers(coding.key_count, size=400)))
    for tier, seed in [("embodied", 0), *(("replay", seed) for seed in range(8))]:
        sighted = study.tests.watch(rig, tier, seed, every=4)
        ceiling = in_sight(sighted.scenes, mount_boxes(study))
        assert not (sighted.seen.any(axis=0) & ~ceiling).any()
        own = in_sight(sighted.scenes, point_boxes(rig.cones["origin"][:1]))
        assert not (sighted.seen[0] & ~own).any()
        hidden += np.count_nonzero(~own if name != "car-intersection" else ~ceiling)
    assert hidden > 0


@given(st.lists(st.lists(st.sampled_from(" .x"), min_size=8, max_size=8), min_size=1, max_size=3))
def test_visits_and_gaps_agree_with_a_plain_count(rows):
    """Each row is a vehicle over time: absent, missed (.) or detected (x)."""
    grid = np.array(rows).T
    frames, ids = np.nonzero(grid != " ")
    bodies = CAR.bodies(20.0 - frames, np.zeros(len(ids)), np.zeros(len(ids)))
    bodies["id"] = ids
    scenes = Scenes(bodies, np.searchsorted(frames, np.arange(9)), np.ones(len(ids), bool), np.zeros((8, 4)))
    visits, gaps = follow(scenes, grid[frames, ids] == "x")
    stays = ["".join(row).split() for row in rows]
    expected = [
        (number > 0 or row[0] == " ", "x" in stay, len(stay.split("x")[0]), max(map(len, stay.split("x"))))
        for row, own in zip(rows, stays, strict=True)
        for number, stay in enumerate(own)
    ]
    assert visits.tolist() == expected
    assert gaps["frames"].tolist() == [len(gap) for stay in itertools.chain(*stays) for gap in stay.split("x") if gap]
    assert frames[gaps["nearest"]].tolist() == (gaps["first"] + gaps["frames"] - 1).tolist()


def test_braking_tips_a_front_beam_into_the_road_and_a_rear_one_up():
    # Tipped by 3°, the upper edge of a beam 2° high meets the road at about 11 m.
    front, rear = (
        Rig.of(layout(sensor(x, yaw_deg=yaw, vertical_fov_deg=2)), CAR) for x, yaw in ((2.25, 0), (-2.25, 180))
    )
    for rig, x, under_braking in ((front, 12, True), (front, 17, False), (rear, -25, True), (rear, -34, False)):
        scenes = scene((x, 0, 1, 2, 1.5))
        assert detect(rig, scenes, CAR.body()).all()
        assert detect(rig, nose_down(scenes, CAR, 3.0), CAR.body()).all() == under_braking


def test_a_sensor_askew_is_the_sensor_aimed_elsewhere():
    straight, aimed = (Rig.of(layout(sensor(yaw_deg=yaw, pitch_deg=pitch)), CAR) for yaw, pitch in ((20, 1), (23, -1)))
    crooked = askew(straight, np.array([[3.0, -2.0]]))
    for name in ("yaw", "pitch"):
        np.testing.assert_allclose(crooked.cones[name], aimed.cones[name])


def test_the_blind_share_is_the_area_outside_the_beam():
    study = load_study("car-highway", region={"ahead_m": 100, "behind_m": 100, "side_m": 100})
    found = blind_maps(study, Rig.of(layout(sensor(yaw_deg=45, y=0.9, range_m=80, fov_deg=80)), CAR))["region"]
    sector = math.pi * 80**2 * 80 / 360
    assert sector < (1 - found.blind_share) * 200**2 < 1.08 * sector  # a motorcycle is seen by its edges too
    rows, columns = np.nonzero(found.sensors > 0)
    assert found.x[columns].min() > 0
    assert found.y[rows].min() > 0


@pytest.mark.parametrize("redundancy", ["none", "double", "any-one-lost"])
def test_the_analysis_agrees_with_validation_of_the_rig_less_each_sensor(redundancy):
    study = small_study(requirements={"zones": [LEFT], "redundancy": redundancy})
    sensors = [sensor(fov_deg=170), sensor(y=0.5), sensor(-2.25, yaw_deg=180, fov_deg=170)]
    designs = {"all": layout(*sensors)} | {i: layout(*sensors[:i], *sensors[i + 1 :]) for i in range(3)}
    found = compare(designs, study, ["replay"])["designs"]
    analysis, validation = found["all"]["analysis"], found["all"]["validation"]["replay"]
    assert analysis["coverage"] == pytest.approx(validation["coverage"])
    assert analysis["by_zone"]["left"]["coverage"] == pytest.approx(validation["zones"]["left"]["coverage"])
    for index, own in enumerate(analysis["sensors"]):
        lead = found[index]["differences"]["replay"]
        assert own["adds"] == pytest.approx(-lead["coverage"])
        assert own["adds_ci95"] == pytest.approx([-end for end in reversed(lead["coverage_ci95"])])
    for group in ("by_direction", "by_distance", "by_kind"):
        assert sum(row["sightings"] for row in analysis[group].values()) == analysis["sightings"]
        assert all(row["coverage"] <= row["in_sight"] <= row["ceiling"] for row in analysis[group].values())


def test_a_rig_that_looks_ahead_misses_the_rear_and_no_upset_changes_nothing():
    calm = Upsets(mount_error_deg=0, braking_pitch_deg=0)
    ahead, empty = analyse(small_study().held_out, [layout(sensor()), layout()], calm, 0)
    assert ahead["by_direction"]["front"]["coverage"] > 0.7
    assert ahead["by_direction"]["rear"]["coverage"] == 0
    assert [ahead[name]["change"] for name in ("mount_error", "braking")] == pytest.approx([0, 0], abs=1e-12)
    assert not ahead["worst_misses"][0]["hidden"]
    assert (empty["coverage"], empty["timing"]["longest_gap_s"]["max"]) == (0, 6.0)
    assert empty["timing"]["never_detected"] == empty["timing"]["visits"]


def test_the_ceiling_holds_in_a_real_jam(shared_data):
    study = load_study("car-highway", parts=["ars408"], traffic=[shared_data / "ngsim" / "i80-first-minute.csv"])
    rig = study.coding.rig(study.coding.rows(np.random.default_rng(0).integers(study.coding.key_count, size=600)))
    spans = [study.tests.watch(rig, "replay", seed, every=5) for seed in study.tests.cases("replay")[:6].tolist()]
    ceiling = np.concatenate([in_sight(each.scenes, mount_boxes(study)) for each in spans])
    detected = np.concatenate([each.seen.any(axis=0) for each in spans])
    assert not (detected & ~ceiling).any()
    assert 1 - ceiling.mean() > 0.02


def test_a_recordings_spans_count_by_their_length(shared_data):
    study = load_study("car-highway", validation_traffic=[shared_data / "ngsim" / "i80-first-minute.csv"])
    tests, design = study.held_out, layout(sensor())
    spans = [tests.watch(Rig.of(design, CAR), "replay", seed) for seed in tests.cases("replay").tolist()]
    shares, lengths = np.transpose([(each.seen.mean(), len(each.scenes.ground)) for each in spans if each.seen.size])
    (found,) = analyse(tests, [design], Upsets(mount_draws=1), 0)
    assert found["coverage"] == pytest.approx(np.average(shares, weights=lengths))
    assert found["coverage"] != pytest.approx(shares.mean(), abs=1e-3)
