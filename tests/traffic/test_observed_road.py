"""The edge rule, against traffic that is known beyond what was recorded."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from traffic.made_traffic import CAR, HIGHWAY, PLAIN, crossroads, filmed, highway, seen_in, streams, write_plain

from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.density import Density
from roadbed.envs.traffic.files import read_recording
from roadbed.envs.traffic.region import Region

CUTS = {
    "whole": lambda rows: rows,
    "fills": lambda rows: rows[~seen_in(rows, 0)],
    "drains": lambda rows: rows[~seen_in(rows, rows["frame"].max())],
    "fills and drains": lambda rows: rows[~seen_in(rows, 0) & ~seen_in(rows, rows["frame"].max())],
    "no newcomers": lambda rows: rows[seen_in(rows, 0)],
    "no newcomers, cut short": lambda rows: rows[seen_in(rows, 0) & (rows["frame"] < 60)],
}


def true_and_counted(truth, recorded, region, path):
    """Over all spans: the sightings that the real traffic held, and those that the spans hold."""
    spans = read_recording(write_plain(path, recorded), PLAIN).spans(CAR, region)
    frames = {frame: truth[truth["frame"] == frame] for frame in np.unique(truth["frame"])}
    real = 0
    for origin in map(spans.origin, range(len(spans))):
        for frame in recorded["frame"].min() + np.arange(round(origin.start_s * 10), round(origin.stop_s * 10)):
            rows = frames[frame]
            (host,) = rows[rows["id"] == int(origin.vehicle)]
            offsets = (rows["place"] - host["place"]) * np.exp(-1j * host["heading"])
            real += region.holds(offsets.real, offsets.imag).sum() - 1
    return real, Density.of(spans).counts.sum()


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(("road", "region"), [(highway, HIGHWAY), (crossroads, Region(radius_m=50))])
def test_no_unrecorded_vehicle_is_in_any_hosts_region(road, region, cut, seed, tmp_path):
    truth = road(60.0, seed)
    real, counted = true_and_counted(truth, CUTS[cut](filmed(truth)), region, tmp_path / "cut.csv")
    assert counted == real > 1000


def test_a_short_arm_keeps_hosts_away_from_the_junction(tmp_path):
    truth = crossroads()
    recorded = filmed(truth, 150)
    recorded = recorded[recorded["place"].imag < 25]
    real, counted = true_and_counted(truth, recorded, Region(radius_m=40), tmp_path / "arm.csv")
    assert counted == real > 1000


def test_a_carriageway_that_is_filmed_for_a_shorter_stretch_limits_both(tmp_path):
    truth = streams([(0j, 0.0, 14.9), (9j, np.pi, 13.1)], 40.0)
    recorded = filmed(truth, 250)
    recorded = recorded[(recorded["heading"] == 0) | (recorded["place"].real < 0)]
    real, counted = true_and_counted(truth, recorded, HIGHWAY, tmp_path / "half.csv")
    assert counted == real > 1000


def test_evenly_spaced_traffic_gives_its_known_density(tmp_path):
    rows = filmed(streams([(0j, 0.0, 12.3)], 60.0, gaps=(17.0, 17.0)))
    spans = read_recording(write_plain(tmp_path / "even.csv", CUTS["fills"](rows)), PLAIN).spans(CAR, HIGHWAY)
    frames, by_angle = round(spans.host_seconds * 10), Density.of(spans).by_angle()
    assert (by_angle[0], by_angle[180], by_angle.sum()) == (3 * frames, 2 * frames, 5 * frames)


@pytest.mark.parametrize(("gaps", "share"), [((12.0, 45.0), 0.9), ((30.0, 300.0), 0.75)])
def test_the_verge_and_gaps_in_traffic_cost_no_frames(gaps, share, tmp_path):
    rows = filmed(highway(120.0, gaps=gaps))
    recording = read_recording(write_plain(tmp_path / "whole.csv", rows), PLAIN)
    ideal = ((rows["place"].real > -80) & (rows["place"].real < 60)).sum() / 10
    assert share * ideal < recording.host_seconds(HIGHWAY) <= ideal


def test_a_bend_and_a_broken_track_cost_few_frames(tmp_path):
    rows = filmed(highway(60.0))
    straight = read_recording(write_plain(tmp_path / "straight.csv", rows), PLAIN).host_seconds(HIGHWAY)
    rows["place"] = (rows["place"].imag - 200) * 1j * np.exp(1j * rows["place"].real / 200)
    victim = rows["id"][(rows["frame"] == 300) & (np.abs(rows["place"].real) < 25)][0]
    rows["id"][(rows["id"] == victim) & (rows["frame"] > 300)] = 9999
    assert read_recording(write_plain(tmp_path / "bend.csv", rows), PLAIN).host_seconds(HIGHWAY) > 0.9 * straight


def wandering():
    rows = CUTS["fills"](filmed(highway(35.0)))
    rows["place"] += 0.9j * np.sin(rows["place"].real / 23 + rows["id"])
    return rows


@settings(max_examples=6)
@given(angle=st.floats(0, 6.28), east=st.floats(-1e6, 1e6), north=st.floats(-1e6, 1e6), mirrored=st.booleans())
def test_moving_turning_and_mirroring_change_nothing_but_the_side(tmp_path_factory, angle, east, north, mirrored):
    path, rows = tmp_path_factory.mktemp("moved") / "rows.csv", wandering()
    before = read_recording(write_plain(path, rows), PLAIN).spans(CAR, HIGHWAY)
    rows["place"] = (rows["place"].conj() if mirrored else rows["place"]) * np.exp(1j * angle) + complex(east, north)
    after = read_recording(write_plain(path, rows), PLAIN).spans(CAR, HIGHWAY)
    assert np.array_equal(after.turns, before.turns)
    expected = Density.of(before).by_angle()
    assert not np.array_equal(expected, np.roll(expected[::-1], 1))
    assert np.array_equal(Density.of(after).by_angle(), np.roll(expected[::-1], 1) if mirrored else expected)


def test_a_stretch_shorter_than_the_region_is_refused_with_one_that_fits(tmp_path):
    recording = read_recording(write_plain(tmp_path / "short.csv", filmed(highway(), 42)), PLAIN)
    with pytest.raises(InputError, match=r"short\.csv: no car ever .* fits is ahead_m = 42, behind_m = 28"):
        recording.spans(CAR, HIGHWAY)
    assert len(recording.spans(CAR, recording.fitted(HIGHWAY)))


def test_ragged_edges_leave_out_few_vehicles(tmp_path):
    truth = highway(90.0)
    starts, ends = np.random.default_rng(0).uniform(108, 120, (2, truth["id"].max() + 1))[:, truth["id"]]
    recorded = truth[(truth["place"].real > -starts) & (truth["place"].real < ends)]
    real, counted = true_and_counted(truth, recorded, HIGHWAY, tmp_path / "ragged.csv")
    assert 0.998 * real < counted <= real
