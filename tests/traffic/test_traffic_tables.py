"""Layouts, units, headings, and files as people save them."""

import gzip

import numpy as np
import pytest
from traffic.made_traffic import (
    CAR,
    FOOT,
    HIGHWAY,
    NGSIM_HEADER,
    PLAIN,
    ROW,
    filmed,
    highway,
    ngsim_cells,
    streams,
    write_cells,
    write_plain,
)

from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.files import TableFormat, read_recording
from roadbed.envs.world.bodies import CATEGORIES

ROWS = filmed(highway(4.0))
CELLS = ngsim_cells(ROWS)
HEADER = NGSIM_HEADER.split(",")
VEHICLES = len(np.unique(ROWS["id"]))


def headings(bodies):
    return bodies["axes"][:, 0, 0] + 1j * bodies["axes"][:, 0, 1]


def places(bodies):
    return bodies["centre"][:, 0] + 1j * bodies["centre"][:, 1]


def assert_shows(recording, rows, turned=1, frame=20):
    bodies, truth = recording.frames(frame / 10, (frame + 1) / 10)[0], rows[rows["frame"] == frame]
    bodies = bodies[np.argsort([int(recording.tracks.names[i]) for i in bodies["id"]])]
    assert np.allclose(places(bodies), truth["place"] * turned, atol=0.01)
    assert np.allclose(headings(bodies), np.exp(1j * truth["heading"]) * turned, atol=0.01)


def each(change):
    return [[change(cell) for cell in row] for row in CELLS]


SAVED = {
    "commas": {"cells": CELLS},
    "lined up with spaces": {"cells": each(lambda cell: cell.rjust(14)), "separator": " "},
    "tabs": {"cells": CELLS, "separator": "\t"},
    "arterial": {"cells": [[*row[:14], *"123456", *row[14:]] for row in CELLS], "separator": "  "},
    "header": {"cells": [HEADER, *CELLS]},
    "other case and order": {"cells": [row[::-1] for row in [[name.upper() for name in HEADER], *CELLS[::-1]]]},
    "decimal commas": {"cells": each(lambda cell: cell.replace(".", ",")), "separator": ";"},
    "grouped digits": {"cells": [HEADER, *each(lambda cell: f'"{float(cell):,}"'.replace('.0"', '"'))]},
    "title and blank rows": {"cells": [HEADER, *CELLS[:9], [], [""] * 18, *CELLS[9:]], "above": ["I-80, day 1", ""]},
    "mark and CRLF": {"cells": [HEADER, *CELLS], "encoding": "utf-8-sig", "newline": "\r\n"},
    "UTF-16": {"cells": [HEADER, *CELLS], "separator": "\t", "encoding": "utf-16"},
    "Windows title": {"cells": [HEADER, *CELLS], "above": ["Straße"], "encoding": "cp1252"},
    "repeated rows and header": {"cells": [HEADER, *CELLS, HEADER, *CELLS[:50]]},
}


@pytest.mark.parametrize("how", SAVED)
def test_ngsim_as_people_save_it(how, tmp_path):
    recording = read_recording(write_cells(tmp_path / "it's [1]*.txt", **SAVED[how]))
    assert_shows(recording, ROWS, turned=1j)
    summary = recording.summary()
    assert (summary["vehicles"], summary["duration_s"]) == (VEHICLES, 4.0)
    assert summary["median_speed_mps"] == pytest.approx(np.median(ROWS["speed"]), abs=0.01)
    assert np.allclose(recording.frames()[0]["half"][:, :2], [7.5 * FOOT, 3 * FOOT])


def test_a_gzipped_file(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(write_cells(tmp_path / "a.csv", CELLS).read_bytes()))
    assert_shows(read_recording(tmp_path / "a.csv.gz"), ROWS, turned=1j)


def test_the_portals_locations_never_meet(tmp_path):
    cells = [[*HEADER, "Location"]] + [[*row, site] for row in CELLS for site in ("us-101", "i-80")]
    path = write_cells(tmp_path / "portal.csv", cells)
    both, one = read_recording(path), read_recording(path, TableFormat(only_site="I-80"))
    assert (both.summary()["vehicles"], both.summary()["sites"]) == (2 * VEHICLES, ["i-80", "us-101"])
    assert np.array_equal(both.density(CAR, HIGHWAY).counts, 2 * one.density(CAR, HIGHWAY).counts)
    with pytest.raises(InputError, match="unknown site 'i80'; did you mean 'i-80'"):
        read_recording(path, TableFormat(only_site="i80"))


@pytest.mark.parametrize(("frames", "periods"), [(100, 1), (36_000, 2)])
def test_an_id_that_comes_back_is_another_vehicle(frames, periods, tmp_path):
    later = ROWS.copy()
    later["frame"] += frames
    summary = read_recording(write_plain(tmp_path / "a.csv", np.concatenate([ROWS, later])), PLAIN).summary()
    assert (summary["vehicles"], summary["periods"]) == (2 * VEHICLES, periods)


def test_vehicles_sampled_in_turn_are_put_on_one_clock(tmp_path):
    rows = streams([(0j, 0.0, 11.3), (3.6j, 0.0, 14.9)], 4.0, reach=900.0)
    rows = rows[np.bincount(rows["id"])[rows["id"]] == 41]
    assert_shows(
        read_recording(write_plain(tmp_path / "a.csv", rows[(rows["frame"] + rows["id"]) % 5 == 0]), PLAIN), rows
    )


def test_queued_and_parked_vehicles_face_along_their_lane(tmp_path):
    rng, way = np.random.default_rng(0), np.exp(0.7j)
    frames = np.arange(400)
    stop_and_go = np.interp(frames, [0, 50, 350, 399], [0, 40, 40, 80])
    paths = [stop_and_go, 100 + 4j - frames / 4, np.full(400, -8.0), np.full(400, 30 + 7j)]
    rows = np.zeros((4, 400), ROW)
    rows["id"], rows["frame"] = np.arange(4)[:, None], frames
    rows["place"] = np.array(paths) * way + rng.normal(0, 0.05, (4, 400)) + 1j * rng.normal(0, 0.05, (4, 400))
    recording = read_recording(write_plain(tmp_path / "a.csv", rows.ravel()), PLAIN)
    for bodies in recording.frames():
        assert np.allclose(headings(bodies), np.array([1, -1, 1, -1]) * way, atol=0.08)
    assert recording.tracks.vehicles["host"].tolist() == [True, True, True, False]


def test_trucks_and_motorcycles_have_their_heights_and_are_no_hosts(tmp_path):
    cells = [[*row[:10], str(1 + int(row[0]) % 3), *row[11:]] for row in CELLS]
    recording = read_recording(write_cells(tmp_path / "a.csv", cells))
    for body in recording.frames()[0]:
        expected = [("motorcycle", 1.5), ("car", 1.5), ("truck", 3.8)][int(recording.tracks.names[body["id"]]) % 3]
        assert (CATEGORIES[body["kind"]], round(body["centre"][2] + body["half"][2], 6)) == expected
    spans = recording.spans(CAR, HIGHWAY)
    assert {int(spans.origin(i).vehicle) % 3 for i in range(len(spans))} == {1}


TWO_WAY = filmed(streams([(0j, 0.0, 25.0), (9j, np.pi, 30.0)], 4.0))


def test_highd_boxes_with_the_files_beside_them(tmp_path):
    cells = [["frame", "id", "x", "y", "width", "height", "xVelocity"]]
    for id_, frame, place, heading, speed in TWO_WAY.tolist():
        cells.append(map(str, [frame, id_, place.real - 2.4, -place.imag - 1, 4.8, 2, speed * np.cos(heading)]))
    path = write_cells(tmp_path / "01_tracks.csv", cells)
    with pytest.raises(InputError, match=r"2\.50 times as fast"):
        read_recording(path)
    write_cells(tmp_path / "01_recordingMeta.csv", [["id", "frameRate"], ["1", "10"]])
    write_cells(tmp_path / "01_tracksMeta.csv", [["id", "class"], [str(TWO_WAY["id"][0]), "Truck"]])
    assert_shows(read_recording(path), TWO_WAY)
    assert read_recording(path).summary()["kinds"]["truck"] == 1


@pytest.mark.parametrize(
    ("header", "tick", "unit"),
    [("trackId frame xCenter yCenter heading", 1, 180 / np.pi), ("track_id timestamp_ms x y psi_rad", 100, 1)],
)
def test_ind_and_interaction_tracks_without_their_pedestrians(header, tick, unit, tmp_path):
    cells = [[*header.split(), "length", "width"], ["999", str(20 * tick), *"55000"]]
    for id_, frame, place, heading, _ in TWO_WAY.tolist():
        cells.append(map(str, [id_, frame * tick, place.real, place.imag, heading * unit, 4.8, 2]))
    assert_shows(read_recording(write_cells(tmp_path / "a.csv", cells), TableFormat(frame_rate_hz=10)), TWO_WAY)


def changed(row, column, text):
    cells = [list(cells) for cells in [HEADER, *CELLS]]
    cells[row][column] = text
    return cells


BAD = {
    "row 8: Local_X '1.2.3' is not a number": changed(7, 4, "1.2.3"),
    "row 8: Local_Y 'inf' is not a number": changed(7, 5, "inf"),
    "row 8: Global_Time is blank": changed(7, 3, ""),
    "row 8: Vehicle_ID is blank": changed(7, 0, ""),
    f"row {len(CELLS) + 1}: Local_X is blank": [*CELLS, CELLS[0][:4]],
    "two columns are named 'Local_X'": changed(0, 6, "local x"),
    "not a known layout .* length_unit": changed(0, 3, "Clock"),
    "no header, and 17 columns": [row[:17] for row in CELLS],
    "holds no vehicles": [HEADER],
    "the file is empty": [],
    "not a text file": [["\0\1\2\3"] * 99],
    "1 .id, time. pairs occur twice": [*CELLS, [*CELLS[0][:4], "99", *CELLS[0][5:]]],
    "median of one vehicle per instant": [row for row in CELLS if row[0] == CELLS[len(CELLS) // 2][0]],
    "median vehicle is 1.4 m long": [[*row[:8], "4.5", *row[9:]] for row in CELLS],
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_table_gets_its_cause_in_one_line(cause, tmp_path):
    with pytest.raises(InputError, match=rf"^\S*bad\.csv: .*{cause}.*$"):
        read_recording(write_cells(tmp_path / "bad.csv", BAD[cause]))


def test_a_bad_format_or_path_gets_its_cause(tmp_path):
    path = write_plain(tmp_path / "a.csv", ROWS)
    with pytest.raises(InputError, match="unknown column 'ids'; did you mean 'id'"):
        read_recording(path, PLAIN.but(vehicle="ids"))
    with pytest.raises(InputError, match="also give length_unit"):
        PLAIN.but(length_unit=None)
    with pytest.raises(InputError, match="check time_unit"):
        read_recording(path, PLAIN.but(time_unit="frame", frame_rate_hz=0.001))
    with pytest.raises(InputError, match=r"every 0\.0001 s; check time_unit"):
        read_recording(path, PLAIN.but(time_unit="ms"))
    with pytest.raises(InputError, match="row 10: 17 cells"):
        read_recording(write_cells(tmp_path / "a.txt", [*CELLS[:9], CELLS[9][1:], *CELLS[10:]], " "))
    with pytest.raises(InputError, match="No such file"):
        read_recording(tmp_path / "none.csv")
    with pytest.raises(InputError, match="Is a directory"):
        read_recording(tmp_path)


def test_a_recording_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("roadbed.envs.traffic.tracks.MAX_SAMPLES", 100)
    with pytest.raises(InputError, match="over the limit"):
        read_recording(write_plain(tmp_path / "a.csv", ROWS), PLAIN)
