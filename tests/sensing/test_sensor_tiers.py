"""The five tests, on the paper's ring, in the simulated world and on real recordings."""

import pickle

import numpy as np
import pytest

from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.tiers import TIERS
from roadbed.evolution.problems.studies import load_study

SHORT = {"seconds": 4, "recorded": 3, "validation": 3}


def spokes(count, first_deg=0.0):
    angles = first_deg + np.arange(count) * 18.0
    places = zip(np.cos(np.radians(angles)), np.sin(np.radians(angles)), angles, strict=True)
    sensors = [{"part": "proximity", "x": x, "y": y, "z": 0.5, "yaw_deg": yaw} for x, y, yaw in places]
    return Layout.of({"vehicle": "robot", "sensors": sensors}, "test")


def random_rig(study, count):
    return study.coding.rig(study.coding.genome.random_rows(np.random.default_rng(1), count))


@pytest.mark.parametrize("count", [1, 7, 20])
def test_on_the_ring_each_spoke_sees_one_static_object_and_18_degrees(count):
    tests, expected = load_study("paper-ring").tests, (1 - 0.01 * count) * count / 20
    assert tests.score(spokes(count), "static").fitness[0] == pytest.approx(expected)
    assert tests.score(spokes(count, 0.5), "coverage").fitness[0] == pytest.approx(expected)


def test_no_sensor_sees_two_static_objects():
    study = load_study("paper-ring")
    bits = study.tests.bitsets(study.coding.rig(study.coding.every_row()), "static").bits
    assert np.bitwise_count(bits).sum(axis=1).max() == 1


@pytest.mark.parametrize("name", ["paper-traffic", "car-highway"])
def test_quasi_static_draws_average_to_full_coverage(name):
    study = load_study(name, spans=SHORT)
    layout = study.design(study.coding.genome.random_rows(np.random.default_rng(2), 6))
    drawn = [study.tests.score(layout, "quasi-static", seed).coverage[0, 0] for seed in range(300)]
    assert np.std(drawn) > 0.01
    assert np.mean(drawn) == pytest.approx(study.tests.score(layout, "coverage").coverage[0, 0], abs=0.01)


def agreement(study):
    tests, rig = study.held_out, random_rig(study, 40)
    pairs = [[tests.watch(rig, tier, int(seed)).seen for tier in ("embodied", "replay")] for seed in tests.source.cases]
    bullet, compiled = (np.hstack(each) for each in zip(*pairs, strict=True))
    assert 200 < bullet.sum() < bullet.size / 2
    return (bullet & compiled).sum() / (bullet | compiled).sum()  # misses that they share do not count


@pytest.mark.parametrize("name", ["car-highway", "car-intersection", "paper-ring"])
def test_compiled_rays_agree_with_bullets(name):
    assert agreement(load_study(name, spans=SHORT)) >= 0.995


def test_they_agree_on_a_recording_played_in_pybullet(shared_data):
    assert (
        agreement(load_study("car-highway", traffic=[shared_data / "ngsim/i80-first-minute.csv"], spans=SHORT)) >= 0.995
    )


@pytest.mark.parametrize("tier", TIERS)
def test_a_layout_scores_the_same_alone_in_a_batch_from_its_file_and_in_another_process(tier):
    fixed = [{"part": "camera", "x": 2.25, "y": 0, "z": 1.2}]
    mounts = {"fixed": fixed, "symmetric": True, "spacing_m": 0, "count": [2, 8]}
    study = load_study("car-highway", tiers=[tier], spans=SHORT, mounts=mounts)
    problem, rng, cases = study.problem(), np.random.default_rng(0), np.array([5, 6])
    layouts, measure = [problem.genome.random(rng) for _ in range(5)], problem.tiers[0].measure
    together = measure(layouts, cases)["fitness"]
    assert len(np.unique(together)) >= 4
    assert np.array_equal(measure(layouts[3:4], cases[1:])["fitness"][0], together[3, 1:])
    assert np.array_equal(pickle.loads(pickle.dumps(measure))(layouts, cases)["fitness"], together)
    stored = Layout.model_validate_json(study.design(layouts[3]).model_dump_json())
    assert study.tests.score(stored, tier, 6).fitness[0] == pytest.approx(together[3, 1], abs=1e-12)


def test_remembered_sensors_score_as_fresh_ones_do():
    fixed = [{"part": "wide", "x": 1, "y": 0, "z": 0.5}]
    study, rng = load_study("paper-ring", mounts={"fixed": fixed}), np.random.default_rng(0)
    measure, layouts = study.problem().tiers[0].measure, [study.coding.genome.random(rng) for _ in range(30)]
    measure(layouts[:10], np.zeros(1, int))
    expected = [study.tests.score(study.design(genes), "coverage").fitness[0] for genes in layouts]
    assert measure(layouts, np.zeros(1, int))["fitness"][:, 0] == pytest.approx(expected)


def test_validation_spans_are_none_of_the_searchs():
    study = load_study("car-highway", spans=SHORT)
    searched, unseen = (
        {tests.source.scenes(int(seed)).bodies["centre"].tobytes() for seed in tests.source.cases}
        for tests in (study.tests, study.held_out)
    )
    assert len(searched) == len(unseen) == 3
    assert not searched & unseen


def test_a_recording_is_cut_by_time_unless_another_file_validates(shared_data, tmp_path):
    path, copy = shared_data / "ngsim/i80-first-minute.csv", tmp_path / "copy.csv"
    copy.write_bytes(path.read_bytes())

    def times(tests):
        origins = [spans.origin(index) for spans in tests.source.spans for index in range(len(spans))]
        return min(origin.start_s for origin in origins), max(origin.stop_s for origin in origins)

    for validation in ([], [copy]):
        study = load_study("car-highway", traffic=[path], validation_traffic=validation)
        assert times(study.tests)[1] <= times(study.held_out)[0]
    whole = load_study("car-highway", validation_traffic=[path]).held_out
    assert times(whole) == (times(study.tests)[0], times(study.held_out)[1])


def test_spans_take_turns_among_situations():
    junction = {"scenario": {"road": "intersection"}, "region": {"radius_m": 50}}
    source = load_study("car-highway", spans=SHORT, more_situations=[junction]).tests.source
    assert [source.footage(int(seed))[0].has_junction for seed in source.cases] == [False, True] * 2


def test_an_empty_road_is_named_as_the_cause():
    with pytest.raises(InputError, match="no vehicle ever enters"):
        load_study("car-highway", spans=SHORT, scenario={"vehicles": 0}).problem()


def test_a_layout_without_sensors_covers_nothing():
    study = load_study("car-highway", spans=SHORT)
    for tier in TIERS:
        assert study.tests.bitsets(Rig.of(Layout(sensors=()), study.host), tier).bits.shape[0] == 0
        assert study.tests.score(Layout(sensors=()), tier).fitness[0] == 0
