"""Design files, and the study that each is judged in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roadbed.envs.inputs import InputError, built_in, overlay, read_document, unknown
from roadbed.evolution import folders
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.workers import open_workers

# For each kind of design: the kind of study that judges it, and the built-in one that does so by default.
HOMES = {
    "layout": ("layout", "car-highway"),
    "fuzzy-controller": ("controller", "crossing"),
    "gap-controller": ("controller", "crossing"),
    "team": ("team", "collective"),
    "wary-controller": ("controller", "crossing"),
    "co-design": ("co-design", "co-design"),
}


def open_design(path: str | Path, study: Study | str | Path | None = None, **changes: Any) -> tuple[Any, Any]:
    """The design in a file or a run's folder, and its study: the one given, else its run's, else a built-in one."""
    path = _file(path)
    document, kind = _read(path)
    if isinstance(study, Study):
        judge = study.but(**changes) if changes else study
    else:
        name, needed = (study, {}) if study else _usual_study(path, document, kind)
        judge = load_study(name, **overlay(needed, changes))
    if judge.kind != HOMES[kind][0]:
        raise InputError(f"{path}: holds a {kind}, but the study evolves a {judge.kind}")
    return judge.read_design({**document, "kind": kind}, path), judge


def _file(path: str | Path) -> Path:
    return Path(path) / folders.DESIGN if Path(path).is_dir() else Path(path)


def _read(path: Path) -> tuple[dict[str, Any], str]:
    document = read_document(path)
    kind = document.get("kind", "layout" if "sensors" in document else None)
    if not isinstance(kind, str) or kind not in HOMES:
        raise InputError(f"{path}: kind: {unknown('kind of design', kind, HOMES)}")
    return document, kind


def _run_study(path: Path, kind: str) -> Path | None:
    """The study file of the run that a design lies in, if it is of this kind."""
    run = path.resolve().parent
    own = (run.parent if run.name == folders.FRONT else run) / folders.STUDY
    return own if own.is_file() and read_document(own).get("kind") == kind else None


def _usual_study(path: Path, document: Mapping[str, Any], kind: str) -> tuple[str | Path, dict[str, Any]]:
    """The study of a design's run, or else the built-in one for its kind and vehicle; and what to change in that."""
    if own := _run_study(path, HOMES[kind][0]):
        return own, {}
    vehicle = document.get("vehicle", "car") if kind == "layout" else "car"
    if vehicle == "robot":
        return "paper-ring", {}
    if vehicle == "car" or not isinstance(vehicle, str):
        return HOMES[kind][1], {}
    if vehicle not in built_in("vehicles"):
        raise InputError(f"{path}: {vehicle!r} is no built-in vehicle; name a study whose host it is, with --study")
    return HOMES[kind][1], {"scenario": {"host": vehicle}}


def study_name(path: str | Path, study: Study) -> str:
    """The study that `open_design` chose for a design, as a user would name it."""
    if study.kind == "co-design" and not _run_study(_file(path), study.kind):
        return study.kind  # also for a controller that was paired with a layout
    name, needed = _usual_study(_file(path), *_read(_file(path)))
    return f"{name} with a {needed['scenario']['host']}" if needed else str(name)


def validate(design: Any, study: Study, tiers: Sequence[str] | None = None, workers: int = 1) -> dict[str, Figures]:
    """A design's figures on each tier, from cases that no search meets."""
    chosen = study.chosen_tiers(tiers)
    with open_workers(workers, None, study.time_limit_s) as pool:
        return study.validate_design(design, chosen, Evaluator(pool))
