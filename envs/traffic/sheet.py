"""A delimited text file as DuckDB reads it: rows of text cells, and the SQL that makes numbers of them."""

import glob
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from charset_normalizer import from_bytes

from roadbed.envs.compiled import cores
from roadbed.envs.inputs import InputError

HEAD_ROWS = 200  # the header must lie within these
HEAD_BYTES = 1 << 16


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
        self.source = (
            f"read_csv({quoted(glob.escape(str(_as_utf8(path, scratch).resolve())))}, header=false, all_varchar=true, "
            "null_padding=true, strict_mode=false, hive_partitioning=false, comment='', skip=0, quote='\"', "
            "escape='\"', sample_size=2048)"
        )
        first = self.database.sql(f"FROM {self.source} LIMIT {HEAD_ROWS}")
        self.cells, rows = list(first.columns), first.fetchall()
        if rows and not any(rows[-1][1:]) and sum(any(row[1:]) for row in rows) < len(rows) / 4:
            # Columns lined up with spaces, as in NGSIM's downloads, come as one cell.
            words = f"list_filter(string_split({self.cells[0]}, ' '), lambda word: word <> '')"
            self.source = f"(SELECT {words} AS words FROM {self.source})"
            rows = [(row[0] or "").split() for row in rows]  # type: ignore[misc]
            self.cells = [f"words[{i + 1}]" for i in range(max(map(len, rows)))]
        self.head = [[(cell or "").strip() for cell in row] for row in rows]

    def number(self, cell: str) -> str:
        """SQL for a cell's value, NULL if it is no number. The first rows show which mark is the decimal one."""
        values = [value for row in self.head for value in row if re.fullmatch(r"[-+]?[\d.,]+", value)]
        commas = sum(bool(re.fullmatch(r"[^,]*,(\d{1,2}|\d{4,})|.*\..*,\d+", value)) for value in values)
        points = sum(bool(re.fullmatch(r"[^.]*\.\d+", value)) for value in values)
        if commas or (not points and any(value.count(",") == 1 for value in values)):
            group, text = r"\.", f"replace(replace({cell}, '.', ''), ',', '.')"
            ungrouped = f"CASE WHEN NOT contains({cell}, '.') THEN replace({cell}, ',', '.') END"
        else:
            group, text, ungrouped = ",", f"replace({cell}, ',', '')", cell
        grouped = rf"regexp_full_match({cell}, '\s*[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+([^\d{group}]\d*)?\s*')"
        return f"coalesce(TRY_CAST({ungrouped} AS DOUBLE), CASE WHEN {grouped} THEN TRY_CAST({text} AS DOUBLE) END)"


@contextmanager
def open_sheet(path: Path) -> Iterator[Sheet]:
    """The file as a Sheet. What DuckDB cannot read, then or later, becomes an InputError."""
    with tempfile.TemporaryDirectory(prefix="roadbed-") as scratch:
        try:
            sheet = Sheet(path, Path(scratch))
            with sheet.database:
                yield sheet
        except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException) as error:
            cause = " ".join(str(error).split("\n\n")[0].split(": ", 1)[-1].split())
            raise InputError(f"{path}: not a readable table: {cause:.200}") from None


def _as_utf8(path: Path, scratch: Path) -> Path:
    """The file, or a copy of it in the one encoding that DuckDB reads fast. It unpacks gzip by itself."""
    if path.suffix == ".gz":
        return path
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    text = from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: not a text file; unpack it, or save it as CSV")
    if text.encoding == "utf_8":
        return path
    copy = scratch / "utf8.csv"
    with path.open(encoding=text.encoding, errors="replace") as original, copy.open("w", encoding="utf-8") as target:
        shutil.copyfileobj(original, target)
    return copy
