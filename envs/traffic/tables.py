"""Trajectory tables: find the layout, check the cells, and hand out one vehicle's rows at a time."""

import math
import re
import statistics
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.traffic import formats
from roadbed.envs.traffic.formats import TableFormat
from roadbed.envs.traffic.sheet import Sheet, open_sheet, plain, quoted
from roadbed.envs.traffic.tracks import MAX_VEHICLES, Trace

CHUNK_ROWS = 500_000
_NUMBERS = ("time", "x", "y", "heading", "speed", "length", "width")
_BLANKS = "('', 'na', 'n/a', '#n/a', 'nan', 'null', 'none', '-')"


def read_table(path: Path, table: TableFormat | None) -> Iterator[Trace]:
    """Each id's rows, in order of time and in SI units."""
    with open_sheet(path) as sheet:
        table, header_row, cells = _find_layout(sheet, table or TableFormat())
        classes = _companion(path, "tracksMeta", table.vehicle, "class")
        _load(sheet, table, header_row, cells)
        yield from _traces(sheet, table, classes)


def _find_layout(sheet: Sheet, given: TableFormat) -> tuple[TableFormat, int, dict[str, str]]:
    """The format, the number of rows above the data, and the SQL of each key's cell."""
    amendments = given.model_dump(exclude_none=True)
    optional: tuple[str, ...] = ()
    if given.columns:
        layouts = [amendments]
    else:
        for rate in _companion(sheet.path, "recordingMeta", "frameRate", "frameRate"):
            amendments.setdefault("frame_rate_hz", rate.replace(",", "."))
        layouts, optional = [layout | amendments for layout in formats.LAYOUTS.values()], formats.OPTIONAL_KEYS
    for index, row in enumerate(sheet.head):
        filled = max((i + 1 for i, cell in enumerate(row) if cell), default=0)
        numeric = filled > 3 and all(re.fullmatch(r"[-+]?\d[\d.,\s]*([eE][-+]?\d+)?", cell) for cell in row[:4])
        if numeric and any(_is_header(above, filled) for above in sheet.head[:index]):
            break  # the header is another data set's
        names = [plain(name) for name in (formats.NGSIM_HEADERS.get(filled, []) if numeric else row)]
        for layout in layouts:
            wanted = {key: plain(layout[key]) for key in formats.COLUMN_KEYS if key in layout}
            absent = [key for key, name in wanted.items() if name not in names]
            if set(absent) <= set(optional):
                if twice := [layout[key] for key, name in wanted.items() if names.count(name) > 1]:
                    raise InputError(f"{sheet.path}: two columns are named {twice[0]!r}")
                table = TableFormat.parse(layout | dict.fromkeys(absent), sheet.path)
                return table, index + (not numeric), {k: sheet.cells[names.index(wanted[k])] for k in table.columns}
        if numeric:
            break
    raise InputError(f"{sheet.path}: {_why_unknown(sheet.head[: index + 1] if sheet.head else [[]], given)}")


def _is_header(row: list[str], columns: int) -> bool:
    return abs(sum(cell[:1].isalpha() for cell in row) - columns) < columns / 4


def _why_unknown(rows: list[list[str]], given: TableFormat) -> str:
    header = [name for name in max(rows, key=lambda row: sum(cell[:1].isalpha() for cell in row)) if name]
    if sum(name[0].isalpha() for name in header) < 4:
        columns = max((i + 1 for i, cell in enumerate(rows[-1]) if cell), default=0)
        return f"no header, and {columns} columns where NGSIM has 18 or 24; add a row of column names"
    for name in given.columns.values():
        if plain(name) not in map(plain, header):
            return unknown("column", name, header)
    return (
        f"not a known layout ({', '.join(formats.LAYOUTS)}), so its units are unknown; in a table format, name the "
        f"columns vehicle, time, x and y, and give length_unit and time_unit (it has {', '.join(header):.300})"
    )


def _companion(path: Path, suffix: str, key: str | None, value: str) -> dict[str, str]:
    """Two columns of the file that highD and its kin keep beside NN_tracks.csv; empty if there is none."""
    beside = path.with_name(path.name.replace("tracks.", f"{suffix}."))
    if beside == path or not beside.is_file():
        return {}
    wanted = [plain(key or ""), plain(value)]
    with open_sheet(beside) as sheet:
        for index, row in enumerate(sheet.head):
            names = [plain(name) for name in row]
            if set(wanted) <= set(names):
                cells = ", ".join(f"trim({sheet.cells[names.index(name)]})" for name in wanted)
                pairs = sheet.database.sql(f"SELECT {cells} FROM {sheet.source} OFFSET {index + 1}").fetchall()
                return dict(pair for pair in pairs if all(pair))
    raise InputError(f"{beside}: expected the columns {key} and {value}")


def _load(sheet: Sheet, table: TableFormat, header_row: int, cells: dict[str, str]) -> None:
    """Fill the tables `samples` (sorted by vehicle and time) and `labels`, which DuckDB spills to disk if large."""
    values = {key: sheet.number(cells[key]) for key in _NUMBERS if key in cells}
    if table.time_unit == "date":
        values["time"] = f"epoch_us(TRY_CAST({cells['time']} AS TIMESTAMP))::DOUBLE"
    values |= {key: f"coalesce(trim({cells.get(key, 'NULL')}), '')" for key in ("vehicle", "category", "site")}
    faults = ["WHEN vehicle = '' THEN 'vehicle:'"]
    for key in filter(cells.__contains__, _NUMBERS):
        text = f"coalesce(trim({key}_text), '')"
        excused = "false" if key in ("time", "x", "y") else f"lower({text}) IN {_BLANKS}"
        sound = f"coalesce(abs({key}) < {1e19 if key == 'time' else 1e9}, false)"
        faults.append(f"WHEN NOT {sound} AND NOT {excused} THEN '{key}:' || {text}")
    if sheet.spaced:  # there, a blank cell moves all that follow it
        values["cell_count"] = "len(words)"
        usual = statistics.mode(len(row) for row in sheet.head if row)
        faults.insert(0, f"WHEN cell_count <> {usual} THEN 'cells:' || cell_count")
    parsed = ", ".join([f"{sql} AS {k}" for k, sql in values.items()] + [f"{c} AS {k}_text" for k, c in cells.items()])
    # Left out: blank rows, notes, rows of units, a header that comes again, and totals.
    blank = "time IS NULL AND (x IS NULL AND y IS NULL OR lower(vehicle) IN ('', 'total', 'sum', 'mean', 'average'))"
    sheet.database.execute(
        f"CREATE TABLE cells AS SELECT {', '.join(values)}, ({blank}) AS blank, CASE {' '.join(faults)} END AS fault "
        f"FROM (SELECT {parsed} FROM {sheet.source})"
    )
    rows = f"cells WHERE rowid >= {header_row} AND NOT blank"
    for row, fault in sheet.database.sql(
        f"SELECT rowid, fault FROM {rows} AND fault NOT NULL ORDER BY 1 LIMIT 1"
    ).fetchall():
        key, text = fault.split(":", 1)
        if key == "cells":
            raise InputError(f"{sheet.path}: row {row + 1}: {text} cells, unlike the other rows")
        expected = "a date like 2022-10-07 17:52:13.5" if (key, table.time_unit) == ("time", "date") else "a number"
        cause = f"{text!r:.40} is not {expected}" if text else "is blank"
        raise InputError(f"{sheet.path}: row {row + 1}: {table.columns[key]} {cause}")
    if table.only_site is not None:
        sites = [site for (site,) in sheet.database.sql(f"SELECT DISTINCT site FROM {rows} ORDER BY 1").fetchall()]
        if table.only_site.lower() not in map(str.lower, sites):
            raise InputError(f"{sheet.path}: {unknown('site', table.only_site, sites)}")
        rows += f" AND lower(site) = lower({quoted(table.only_site)})"
    numbers = ", ".join(f"coalesce({key}, 'nan'::DOUBLE) AS {key}" for key in _NUMBERS if key in cells)
    sheet.database.execute(
        f"CREATE TABLE labels AS SELECT DISTINCT hash(site, vehicle) AS owner, hash(category) AS code, site, vehicle, "
        f"category FROM {rows} LIMIT {MAX_VEHICLES + 1};"
        f"CREATE TABLE samples AS SELECT hash(site, vehicle) AS owner, hash(category) AS code, {numbers} FROM {rows} "
        "ORDER BY owner, time; DROP TABLE cells"
    )


def _traces(sheet: Sheet, table: TableFormat, classes: dict[str, str]) -> Iterator[Trace]:
    labels = sheet.database.sql("FROM labels").fetchall()
    if len(labels) > MAX_VEHICLES:
        raise InputError(f"{sheet.path}: more than the limit of {MAX_VEHICLES:,} vehicles")
    owners = {owner: (site, vehicle) for owner, _, site, vehicle, _ in labels}
    meanings = formats.CLASS_WORDS | {code.lower(): meaning for code, meaning in (table.classes or {}).items()}
    categories = {code: meanings.get(re.sub(r"[.,]0+$", "", text.lower()), "") for _, code, _, _, text in labels}
    origin = sheet.database.sql("SELECT min(time) FROM samples").fetchall()[0][0]
    counts = sheet.database.sql("SELECT count(*) AS n FROM samples GROUP BY owner ORDER BY owner").fetchnumpy()["n"]
    starts = np.concatenate([[0], np.cumsum(counts)])
    cuts = np.unique([*np.searchsorted(starts, np.arange(0, starts[-1], CHUNK_ROWS)), len(counts)])
    for first, last in pairwise(cuts):
        query = f"FROM samples WHERE rowid >= {starts[first]} AND rowid < {starts[last]}"
        chunk: dict[str, Any] = sheet.database.sql(query).fetchnumpy()
        for start, stop in pairwise(starts[first : last + 1] - starts[first]):
            rows = {key: column[start:stop] for key, column in chunk.items()}
            site, vehicle = owners[int(rows["owner"][0])]
            codes, index = np.unique(rows["code"], return_inverse=True)
            named = meanings.get(classes.get(vehicle, "").lower(), "")
            category = np.array([categories[code] or named for code in codes.tolist()])[index]
            yield _in_si(rows, table, origin)._replace(name=vehicle, site=site, category=category)


def _in_si(rows: dict[str, Array], table: TableFormat, origin: float) -> Trace:
    blank = np.full(len(rows["time"]), np.nan)
    metres = formats.METRES[table.length_unit or "m"]
    x, y, length, width = (rows.get(key, blank) * metres for key in ("x", "y", "length", "width"))
    if table.position == "corner":
        x, y = x + np.nan_to_num(length) / 2, y + np.nan_to_num(width) / 2
    up = -1.0 if table.y_down else 1.0
    return Trace(
        name="",
        time=(rows["time"] - origin) * table.tick_s,
        place=x + 1j * up * y,
        heading=rows.get("heading", blank) * up * (math.pi / 180 if table.heading_unit == "deg" else 1.0),
        speed=np.abs(rows.get("speed", blank)) * formats.METRES_PER_SECOND[table.speed_unit or "m/s"],
        length=length,
        width=width,
        category=blank,
        lead={"front": 0.5, "rear": -0.5}.get(table.position or "", 0.0),
    )
