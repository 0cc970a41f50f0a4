"""The public recordings, against their own columns."""

import csv
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from traffic.made_traffic import CAR, FOOT, HIGHWAY, write_cells

from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.files import TableFormat, read_recording

SONGDO = TableFormat(
    vehicle="Vehicle_ID",
    time="Timestamp",
    x="Local_X",
    y="Local_Y",
    length="Vehicle_Length",
    width="Vehicle_Width",
    speed="Vehicle_Speed",
    category="Vehicle_Class",
    length_unit="m",
    time_unit="date",
    speed_unit="km/h",
    classes={"0": "car", "1": "truck", "2": "truck", "3": "motorcycle"},
)
SCENARIOS = {
    "US101-13_1": 43,
    "US101-23_1": 57,
    "US101-27_1": 46,
    "US101-4_1": 22,
    "Lanker-2_6": 77,
    "Peach-4_2": 19,
    "Peach-4_8": 9,
}


def test_i80_loads_and_leaves_spans_for_search_and_validation(shared_data):
    path = shared_data / "ngsim" / "i80-first-minute.csv"
    recording, rows = read_recording(path), np.loadtxt(path, delimiter=",")
    summary = recording.summary()
    assert (summary["vehicles"], summary["duration_s"]) == (77, 60.0)
    assert summary["median_speed_mps"] == pytest.approx(np.median(rows[:, 11]) * FOOT, rel=0.03)
    for block in [(0, 0.7), (0.7, 1)]:
        spans = recording.spans(CAR, HIGHWAY, block=block)
        assert len(spans) >= 10 and spans.host_seconds > 30
        assert min(spans.origin(i).start_s for i in range(len(spans))) > 30  # the road is still filling before


def test_i80_moved_and_turned_gives_the_same_density(shared_data, tmp_path):
    path = shared_data / "ngsim" / "i80-first-minute.csv"
    rows = np.loadtxt(path, delimiter=",")
    moved = (rows[:, 4] + 1j * rows[:, 5]) * np.exp(2.1j) + 12345.6 - 777j
    rows[:, 4], rows[:, 5] = moved.real, moved.imag
    copy = write_cells(tmp_path / "moved.csv", [map(repr, row) for row in rows.tolist()])
    assert np.array_equal(*(read_recording(file).density(CAR, HIGHWAY).counts for file in (path, copy)))


@pytest.mark.parametrize("name", SCENARIOS)
def test_commonroad_scenarios_load_as_they_are(name, shared_data):
    pytest.importorskip("commonroad")
    path = shared_data / "commonroad" / f"USA_{name}_T-1.xml"
    recording = read_recording(path)
    speeds = [float(exact.text) for exact in ElementTree.parse(path).iterfind("*/trajectory/state/velocity/exact")]
    assert recording.summary()["vehicles"] == SCENARIOS[name]
    assert recording.summary()["median_speed_mps"] == pytest.approx(np.median(speeds), rel=0.05, abs=0.1)
    assert recording.density(CAR, recording.fitted(HIGHWAY)).counts.sum() > 0
    if name in ("US101-13_1", "US101-23_1", "US101-27_1"):
        assert recording.density(CAR, HIGHWAY).counts.sum() > 3000


def test_other_xml_and_a_missing_extra_get_their_cause(tmp_path, monkeypatch):
    path = write_cells(tmp_path / "page.xml", [["<html/>"]])
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "commonroad.common.file_reader", None)
        with pytest.raises(InputError, match=r"roadbed\[commonroad\]"):
            read_recording(path)
    pytest.importorskip("commonroad")
    with pytest.raises(InputError, match="not a CommonRoad scenario"):
        read_recording(path)


def test_songdo_loads_only_once_its_columns_are_named(shared_data):
    path = shared_data / "songdo" / "intersection.csv"
    with pytest.raises(InputError, match="name the columns vehicle, time, x and y, and give length_unit"):
        read_recording(path)
    with pytest.raises(InputError, match="check length_unit"):
        read_recording(path, SONGDO.but(length_unit="ft"))
    with path.open() as file:
        speeds = [float(row["Vehicle_Speed"]) / 3.6 for row in csv.DictReader(file) if row["Vehicle_Speed"]]
    summary = read_recording(path, SONGDO).summary()
    assert summary["vehicles"] == 144
    assert summary["median_speed_mps"] == pytest.approx(np.median(speeds), rel=0.05)


@pytest.mark.parametrize(("columns", "cause"), [(21, r"396 \(id, time\) pairs"), (25, "one vehicle per instant")])
def test_the_peachtree_files_are_refused_with_what_is_wrong(columns, cause, shared_data):
    with pytest.raises(InputError, match=cause):
        read_recording(shared_data / "ngsim" / f"peachtree-{columns}-columns.csv")
