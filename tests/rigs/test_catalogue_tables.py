"""Catalogues as spreadsheets save them."""

import re
from pathlib import Path

import pytest

from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.parts import load_catalogue

EXAMPLE = Path(__file__).parents[2] / "examples" / "catalogues" / "parts.csv"
CLEAN = EXAMPLE.read_text()


def test_rows_of_one_part_are_its_beams():
    parts = load_catalogue(EXAMPLE)
    assert list(parts) == ["front-radar", "corner-radar", "scanner", "parking"]
    assert [(beam.range_m, beam.fov_deg) for beam in parts["front-radar"].beams] == [(70, 90), (200, 18)]
    assert (parts["scanner"].kind, parts["scanner"].price, parts["scanner"].resolution_deg) == ("lidar", 0.08, 0.25)


@pytest.mark.parametrize(
    "content",
    [
        re.sub(r"(\d)\.(\d)", r"\1,\2", CLEAN.replace(",", ";")).encode("cp1252"),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("Our parts\n\n" + CLEAN.replace(",radar", ",Radar") + "Total,,0.114,390,503\n").encode(),
        CLEAN.replace("part,kind,price,range_m,fov_deg", "Name,Type,PRICE,Range (m),FOV (°)").encode(),
        CLEAN.replace("\n", "\n,,$,m,°\n", 1).encode(),
        CLEAN.replace("front-radar,,", ",,").encode(),  # merged cells
    ],
)
def test_a_table_as_people_save_it_gives_the_same_parts(tmp_path, content):
    (tmp_path / "parts.CSV").write_bytes(content)
    assert load_catalogue(tmp_path / "parts.CSV") == load_catalogue(EXAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("vertical_fov_deg", "vfov", "unknown column 'vfov'"),
        ("range_m,fov", "range (ft),fov", "unknown column 'range \\(ft\\)'"),
        (",35,", ",far,", "'corner-radar': range_m is 'far'"),
        (",35,", ",,", "corner-radar.range_m: Field required"),
        ("0.012", "450", "corner-radar.price"),
        ("front-radar,,,", "front-radar,,0.03,", "another price"),
        ("notes", "Price", "both give the price"),
        (CLEAN, "", "empty"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, cause):
    (tmp_path / "parts.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=cause):
        load_catalogue(tmp_path / "parts.csv")


def test_a_line_break_within_a_cell_is_read(tmp_path):
    path = tmp_path / "parts.csv"
    path.write_text('part,price,range_m,fov_deg,notes\nradar,0.02,70,90,"two\nlines"\ncam,0.01,50,40,one\n')
    assert {name: part.range_m for name, part in load_catalogue(path).items()} == {"radar": 70, "cam": 50}
