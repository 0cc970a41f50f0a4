"""A delimited text file as DuckDB reads it: rows of text cells, and the SQL that makes numbers of them."""

import glob
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb

from roadbed.envs.compiled import cores
from roadbed.envs.inputs import InputError, decoded

HEAD_ROWS = 200  # the header must lie within these
HEAD_BYTES = 1 << 16
PARALLEL_BYTES = 30_000_000  # a larger file is read in parallel, which rules out a line break within a cell


def quoted(text: object) -> str:
    """A string literal in SQL."""
    return "'" + str(text).replace("'", "''") + "'"


def plain(name: str) -> str:
    """A column's name without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]+", "", name).casefold()


class Sheet:
    """`source` is SQL for the rows, `cells[i]` for a row's i-th cell, and `head` holds the first rows."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        settings = {"memory_limit": "600MB", "temp_directory": str(scratch), "autoinstall_known_extensions": False}
        self.database = duckdb.connect(config={**settings, "threads": min(cores(), 4)})  # type: ignore[dict-item]
        self.database.execute("SET enable_progress_bar = false")
        file = quoted(glob.escape(str(_as_utf8(path, scratch).resolve())))
        options = "header=false, comment='', quote='\"', escape='\"', null_padding=true, strict_mode=false"
        sniff = f"sniff_csv({file}, {options}, all_varchar=true, sample_size=2048)"
        ((separator, count),) = self.database.sql(f"SELECT Delimiter, len(Columns) FROM {sniff}").fetchall()
        # The sniffer would also skip the rows that it takes for a title, and so shift the numbers of the others.
        self.cells = [f"cell{i}" for i in range(count)]
        self.source = (
            f"read_csv({file}, {options}, delim={quoted(separator)}, columns={dict.fromkeys(self.cells, 'VARCHAR')}, "
            f"auto_detect=false, hive_partitioning=false, parallel={path.stat().st_size > PARALLEL_BYTES})"
        )
        rows: list[Any] = self.database.sql(f"FROM {self.source} LIMIT {HEAD_ROWS}").fetchall()
        # Columns lined up with spaces, as in NGSIM's downloads, come as one cell.
        self.spaced = sum(any(row[1:]) for row in rows) < len(rows) / 4
        if self.spaced:
            words = "list_filter(string_split(cell0, ' '), lambda word: word <> '')"
            self.source = f"(SELECT {words} AS words FROM {self.source})"
            rows = [(row[0] or "").split() for row in rows]
            self.cells = [f"words[{i + 1}]" for i in range(max(map(len, rows)))]
        self.head = [[(cell or "").strip() for cell in row] for row in rows]

    @cached_property
    def _marks(self) -> tuple[str, str]:
        """The decimal mark and the one that groups digits. In 1,234 the comma may be either, so that counts least."""
        values = [value for row in self.head for value in row if re.fullmatch(r"[-+]?[\d.,]+", value)]

        def evidence(mark: str) -> tuple[int, int]:
            once = [value.split(mark) for value in values if value.count(mark) == 1]
            decimals = [(whole, part) for whole, part in once if part.isdigit()]
            return sum(len(part) != 3 or len(whole.lstrip("+-")) > 3 for whole, part in decimals), len(decimals)

        return (",", ".") if evidence(",") > evidence(".") else (".", ",")

    def number(self, cell: str) -> str:
        """SQL for a cell's value, NULL if it is no number."""
        mark, group = self._marks
        usual = cell if mark == "." else f"replace(replace({cell}, '.', '?'), ',', '.')"
        typeset = rf"\s*[-+−]?(\d+|[1-9]\d{{0,2}}([{group}\pZ]\d{{3}})+)([{mark}]\d*)?\s*"
        bare = rf"translate(regexp_replace({cell}, '[{group}\pZ]', '', 'g'), '−{mark}', '-.')"
        return (
            f"coalesce(TRY_CAST({usual} AS DOUBLE), "
            f"CASE WHEN regexp_full_match({cell}, '{typeset}') THEN TRY_CAST({bare} AS DOUBLE) END)"
        )


@contextmanager
def open_sheet(path: Path) -> Iterator[Sheet]:
    """The file as a Sheet. What DuckDB cannot read, then or later, becomes an InputError."""
    with tempfile.TemporaryDirectory(prefix="roadbed-") as scratch:
        try:
            sheet = Sheet(path, Path(scratch))
            with sheet.database:
                yield sheet
        except duckdb.Error as error:
            cause = " ".join(str(error).split("\n\n")[0].split(": ", 1)[-1].split())
            raise InputError(f"{path}: not a readable table: {cause:.200}") from None


def _as_utf8(path: Path, scratch: Path) -> Path:
    """The file, or a copy of it in the one encoding that DuckDB reads fast. It unpacks gzip by itself."""
    if path.suffix == ".gz":
        return path
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    whole_lines = head[: head.rfind(b"\n") + 1] if len(head) == HEAD_BYTES and b"\0" not in head else head
    if (text := decoded(whole_lines or head)) is None:
        raise InputError(f"{path}: not a text file; unpack it, or save it as CSV")
    if text.encoding == "utf_8":
        return path
    copy = scratch / "utf8.csv"
    with path.open(encoding=text.encoding, errors="replace") as original, copy.open("w", encoding="utf-8") as target:
        shutil.copyfileobj(original, target)
    return copy
