"""A catalogue as a spreadsheet saves it: a row for each beam, of which a part's first also has its kind and price."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roadbed.envs.inputs import MAX_DOCUMENT_BYTES, InputError, unknown
from roadbed.envs.sensing.parts import Beam
from roadbed.envs.traffic.sheet import open_sheet, plain

KEYS = ("part", "kind", "price", *Beam.model_fields)
REQUIRED = ("part", "price", "range_m", "fov_deg")
# Headings without case or punctuation. A degree sign is lost with the latter, so `deg` may be left out.
HEADINGS = {plain(name): key for key in KEYS for name in (key, key.removesuffix("_deg"))} | {
    "name": "part",
    "type": "kind",
}
SUMMARIES = ("total", "sum", "mean", "average")
BLANKS = ("", "-", "–", "na", "n/a", "#n/a")


def read_parts(path: Path) -> dict[str, dict[str, Any]]:
    """Each part's entries, as a TOML catalogue has them."""
    header, rows = _read_rows(path)
    columns = _columns(path, header, rows)
    parts: dict[str, dict[str, Any]] = {}
    name = ""
    for texts, numbers in rows:
        cells = {key: texts[place] for key, place in columns.items() if texts[place].lower() not in BLANKS}
        # Left out: blank rows, notes, rows of units, a header that comes again, and totals.
        figures = [text for key, text in cells.items() if key not in ("part", "kind")]
        label = plain(cells.get("part", ""))
        wordy = not any(map(str.isdigit, "".join(figures)))
        if label in SUMMARIES or (wordy and (label in ("", *HEADINGS) or len(cells) == 1)):
            continue
        if not (name := cells.pop("part", name)):
            raise InputError(f"{path}: the first row under the header names no part")
        entries = {key: text if key == "kind" else numbers[columns[key]] for key, text in cells.items()}
        for key in (key for key, value in entries.items() if value is None):
            raise InputError(f"{path}: part {name!r}: {header[columns[key]]} is {cells[key]!r}, which is not a number")
        if name not in parts:
            parts[name] = entries | {"more_beams": []}
            continue
        for key in ("kind", "price"):
            if (value := entries.pop(key, None)) is not None and str(value).lower() != str(
                parts[name].get(key)
            ).lower():
                raise InputError(f"{path}: part {name!r} has another {key}, {value!r}, in the row of a further beam")
        parts[name]["more_beams"].append(entries)
    return parts


def _read_rows(path: Path) -> tuple[list[str], list[tuple[list[str], Sequence[float | None]]]]:
    """The header, and each row under it as text and as numbers."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if not 0 < size <= MAX_DOCUMENT_BYTES:
        raise InputError(f"{path}: empty, or larger than the limit of {MAX_DOCUMENT_BYTES // 10**6} MB")
    with open_sheet(path) as sheet:
        known = [sum(plain(cell) in HEADINGS for cell in row) for row in sheet.head]
        if max(known, default=0) < 2:
            raise InputError(f"{path}: no header; a catalogue needs the columns {', '.join(REQUIRED)}")
        first, width = known.index(max(known)), len(sheet.cells)
        values = ", ".join([*sheet.cells, *map(sheet.number, sheet.cells)])
        rows = sheet.database.sql(f"SELECT {values} FROM {sheet.source} OFFSET {first + 1}").fetchall()
    return sheet.head[first], [([(cell or "").strip() for cell in row[:width]], row[width:]) for row in rows]


def _columns(path: Path, header: list[str], rows: list[tuple[list[str], Sequence[float | None]]]) -> dict[str, int]:
    """Where each key's column is. Other columns may hold words, but figures are never passed over in silence."""
    columns: dict[str, int] = {}
    for place, heading in enumerate(header):
        key, note = HEADINGS.get(plain(heading)), heading.startswith("#") or plain(heading) in ("note", "notes")
        if key in columns and not note:
            raise InputError(f"{path}: the columns {header[columns[key]]!r} and {heading!r} both give the {key}")
        if key and not note:
            columns[key] = place
        elif not note and (heading or place) and any(numbers[place] is not None for _, numbers in rows):
            raise InputError(f"{path}: {unknown('column', heading, KEYS)} (one that starts with # is passed over)")
    for key in REQUIRED:
        if key not in columns:
            raise InputError(f"{path}: no column {key!r} among {', '.join(filter(None, header)):.200}")
    return columns
