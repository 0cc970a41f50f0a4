"""The checkpoint: results that were costly to get, each under a digest of what was asked.

A search is a function of its seed and of the answers it gets. So it is resumed by running it again from the start,
with the costly answers read from here.
"""

import hashlib
import json
import math
import sqlite3
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.evolution.pieces import Outcome
from roadbed.evolution.tiers import Candidates, gene_keys

FORMAT = 1
# An exclusive lock keeps other processes out, and spares the log the shared memory that network disks lack.
_SETUP = """
pragma locking_mode = exclusive; pragma journal_mode = wal; pragma synchronous = normal;
begin exclusive;
create table if not exists notes (name text primary key, value text not null);
create table if not exists pieces (tier text, digest blob, header text, data blob, primary key (tier, digest));
commit;
"""


class Journal:
    """An SQLite file that one process holds at a time. Every entry is written whole or not at all."""

    def __init__(self, path: str | Path, depends_on: Mapping[str, Any] | None = None) -> None:
        """`depends_on` names what the results hold for, as JSON values. A journal begun with others is refused."""
        self.path = Path(path)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = sqlite3.connect(path, timeout=0, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{path}: cannot be opened: {error}") from None
        try:
            self._open(depends_on or {})
        except BaseException:
            self._file.close()
            raise

    def _open(self, depends_on: Mapping[str, Any]) -> None:
        try:
            self._file.executescript(_SETUP)
            if (found := self.once("format", lambda: FORMAT)) != FORMAT:
                raise InputError(f"{self.path}: has format {found}, and this version reads format {FORMAT}")
            self._earlier_tiers = {tier for (tier,) in self._file.execute("select distinct tier from pieces")}
            then, now = self.once("depends on", lambda: dict(depends_on)), json.loads(json.dumps(dict(depends_on)))
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "in use by a run that is still going" if busy else f"not a usable checkpoint: {error}"
            raise InputError(f"{self.path}: {cause}") from None
        for name in now | then:
            if now.get(name) != then.get(name):
                raise InputError(f"{self.path}: {name} has changed since the run began; restore it, or start a new run")

    def holds(self, name: str) -> bool:
        return self._file.execute("select 1 from notes where name = ?", (name,)).fetchone() is not None

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        """The JSON value that is noted under `name`; `compute()` gives it the first time."""
        row = self._file.execute("select value from notes where name = ?", (name,)).fetchone()
        if row is None:
            row = (json.dumps(compute(), default=lambda array: array.tolist()),)
            self._file.execute("insert into notes values (?, ?)", (name, *row))
        return json.loads(row[0])

    def read(self, tier: str, candidates: Candidates, cases: Array) -> Outcome | None:
        """A piece's outcome, if the journal held it when it was opened."""
        if tier not in self._earlier_tiers:
            return None
        query = "select header, data from pieces where tier = ? and digest = ?"
        row = self._file.execute(query, (tier, _digest(candidates, cases))).fetchone()
        if row is None:
            return None
        header, metrics, offset = json.loads(row[0]), {}, 0
        for name, (kind, shape) in header["metrics"].items():
            metrics[name] = np.frombuffer(row[1], kind, math.prod(shape), offset).reshape(shape).copy()
            offset += metrics[name].nbytes
        return Outcome(metrics, header["seconds"], dict(header["causes"]))

    def write(self, tier: str, candidates: Candidates, cases: Array, outcome: Outcome) -> None:
        shapes = {name: (values.dtype.str, values.shape) for name, values in outcome.metrics.items()}
        header = json.dumps({"metrics": shapes, "seconds": outcome.seconds, "causes": list(outcome.causes.items())})
        data = b"".join(values.tobytes() for values in outcome.metrics.values())
        entry = tier, _digest(candidates, cases), header, data
        self._file.execute("insert or ignore into pieces values (?, ?, ?, ?)", entry)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()


def _digest(candidates: Candidates, cases: Array) -> bytes:
    keys = gene_keys(candidates)
    sizes = np.array([len(keys), len(cases), *map(len, keys)], np.int64)
    return hashlib.sha256(b"".join([sizes.tobytes(), *keys, np.asarray(cases).tobytes()])).digest()[:16]
