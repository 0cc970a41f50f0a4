"""`roadbed init` and `roadbed export`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from roadbed.cli.places import write_new
from roadbed.envs.inputs import InputError, unknown
from roadbed.evolution.problems.designs import open_design
from roadbed.evolution.problems.studies import load_study


def init(name: str, out: Path | None) -> None:
    text, out = load_study(name).toml(), out or Path(f"{Path(name).stem}.toml")
    write_new(out, text)
    print(f"Wrote {out}. Edit it, then: roadbed evolve {out}")


def export(path: Path, to: str, study_name: str | None, out: Path | None) -> None:
    design, study = open_design(path, study_name)
    if study.kind == "team":
        raise InputError(f"{path}: a team has no other format; its parameters stand by name in the file itself")
    writers = _writers(study)
    if to.lower() not in writers:
        raise InputError(f"--to: {unknown(f'format for a {study.kind}', to, writers)}")
    text = writers[to.lower()](design)
    if out:
        write_new(out, text)
    else:
        sys.stdout.write(text)


def _writers(study: Any) -> dict[str, Callable[[Any], str]]:
    if study.kind == "layout":
        from roadbed.envs.sensing.export import WRITERS

        return {name: partial(writer, host=study.host) for name, writer in WRITERS.items()}
    from roadbed.envs.crossing.export import to_fis, to_fll

    if study.kind == "co-design":  # the format says which half is meant
        from roadbed.envs.sensing.export import WRITERS

        layouts = {name: partial(writer, host=study.task.host) for name, writer in WRITERS.items()}
        halves: dict[str, Any] = {"layout": layouts, "controller": {"fll": to_fll, "fis": to_fis}}
        return {name: partial(_of_half, half, write) for half, own in halves.items() for name, write in own.items()}
    return {"fll": to_fll, "fis": to_fis} if study.kind == "controller" else {}


def _of_half(half: str, write: Callable[[Any], str], pair: Any) -> str:
    return write(getattr(pair, half))
