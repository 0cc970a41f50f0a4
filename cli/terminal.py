"""What commands print: progress on stderr; results on stdout, as text or as one JSON object."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from roadbed.evolution.folders import json_text


@contextmanager
def progress(first_words: str) -> Iterator[Callable[[float | None, str], None]]:
    """A bar, moved by the function that is yielded: the share that is done (None if unknown), and what is going on."""
    console, words = Console(stderr=True), TextColumn("{task.description}", markup=False)
    columns = (SpinnerColumn(), words, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(first_words, total=None)

        def move(share: float | None, words: str) -> None:
            # Short of 1, at which the clock would stop.
            bar.update(task, completed=min(share or 0.0, 0.999), total=None if share is None else 1, description=words)

        yield move


def report_back(result: Any, parts: Sequence[str | Sequence[Sequence[str]]], as_json: bool) -> None:
    """Print lines and tables (header first). With `as_json` they go to stderr, and `result` to stdout."""
    console = Console(stderr=as_json, markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    for part in parts:
        if isinstance(part, str):
            console.print(part, soft_wrap=True)
        else:
            table = Table(*part[0], box=box.SIMPLE_HEAD, pad_edge=False)
            for row in part[1:]:
                table.add_row(*row)
            console.print(table)
    if as_json:
        sys.stdout.write(json_text(result))
