"""`roadbed evolve` and `roadbed resume`."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import typer

from roadbed.cli import reproducing
from roadbed.cli.main import INTERRUPTED
from roadbed.cli.places import unused
from roadbed.cli.report.codesign_findings import pair_findings
from roadbed.cli.report.run import write_report
from roadbed.cli.report.summary import headline, unmet, validation_table
from roadbed.cli.terminal import progress, report_back
from roadbed.evolution import folders, runs
from roadbed.evolution.pieces import EvaluationError
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.search import Generation


def evolve(
    name: str, changes: dict[str, Any], out: Path | None, workers: int, scheduler: str | None, as_json: bool
) -> None:
    study = load_study(name, **changes)
    out = out or unused(Path("runs") / Path(name).stem.replace(".", "-"))
    _carry_out(partial(runs.evolve, study, out=out, workers=workers, scheduler=scheduler), out, as_json)


def resume(folder: Path, workers: int, scheduler: str | None, as_json: bool) -> None:
    if (folder / reproducing.NOTE).is_file():
        reproducing.resume(folder, as_json)
    else:
        _carry_out(partial(runs.resume, folder, workers=workers, scheduler=scheduler), folder, as_json)


def _carry_out(start: Callable[..., runs.Run], folder: Path, as_json: bool) -> None:
    with progress("Preparing (a first run also compiles)") as move:

        def note(generation: Generation) -> None:
            move(generation.progress, "Searching" if generation.progress < 0.99 else "Validating on unseen cases")

        try:
            run = start(watch=note)
        except EvaluationError as error:
            print(f"roadbed: {error}", file=sys.stderr)
            raise typer.Exit(1) from None
        report, figures = folder / folders.REPORT, folder / folders.RESULT
        if not report.exists() or report.stat().st_mtime_ns < figures.stat().st_mtime_ns:
            move(1.0, "Drawing the report")
            write_report(run)

    result = run.result
    parts: list[Any] = ["; ".join(f"{card.label}: {card.value} ({card.note})" for card in headline(result)[:1])]
    parts += [validation_table(result["validation"])] if result["validation"] else []
    parts += [part for title, text, table in pair_findings(result) for part in (f"{title}. {text}", table)]
    parts += [f"Not met: {cause}" for cause in unmet(result["validation"])]
    if result["failures"]:
        parts.append(f"{len(result['failures'])} or more evaluations failed, and could not win; see the report.")
    parts += [f"Design: {folder / folders.DESIGN}", f"Report: {folder / folders.REPORT}"]
    if run.interrupted:
        parts.append(f"Stopped early, with the best so far. Continue with: roadbed resume {folder}")
    shown = {name: value for name, value in result.items() if name not in ("history", "genes")}
    report_back(shown | {"folder": str(folder), "design": run.design.model_dump(exclude_none=True)}, parts, as_json)
    if run.interrupted:
        raise typer.Exit(INTERRUPTED)
