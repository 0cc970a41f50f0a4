"""Design files, and the study that each is judged in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from roadbed.envs.inputs import InputError, built_in, read_document, unknown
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
    path = Path(path) / folders.DESIGN if Path(path).is_dir() else Path(path)
    document = read_document(path)
    kind = document.get("kind", "layout" if "sensors" in document else None)
    if not isinstance(kind, str) or kind not in HOMES:
        raise InputError(f"{path}: kind: {unknown('kind of design', kind, HOMES)}")
    judge: Any = study.but(**changes) if isinstance(study, Study) and changes else study
    if not isinstance(judge, Study):
        judge = load_study(judge, **changes) if judge else _usual_study(path, document, kind, changes)
    if judge.kind != HOMES[kind][0]:
        raise InputError(f"{path}: holds a {kind}, but the study evolves a {judge.kind}")
    if kind == "co-design":
        from roadbed.envs.crossing.pairs import Pair
        from roadbed.envs.sensing.rigs import Rig

        pair = Pair.of(document, path, judge.task.all_parts)
        Rig.of(pair.layout, judge.task.host, path)
        return pair, judge
    if kind == "team":
        from roadbed.envs.collective.teams import Team

        return Team.parse(document, path), judge
    if kind != "layout":
        from roadbed.envs.crossing.controllers import CONTROLLER_KINDS

        return CONTROLLER_KINDS[kind].parse(document, path), judge
    from roadbed.envs.sensing.layouts import Layout
    from roadbed.envs.sensing.rigs import Rig

    layout = Layout.of(document, path, judge.all_parts)
    Rig.of(layout, judge.host, path)  # refuses it on another vehicle
    return layout, judge


def _usual_study(path: Path, document: dict[str, Any], kind: str, changes: dict[str, Any]) -> Study:
    run = path.resolve().parent
    run = run.parent if run.name == folders.FRONT else run
    if (run / folders.STUDY).is_file() and read_document(run / folders.STUDY).get("kind") == HOMES[kind][0]:
        return load_study(run / folders.STUDY, **changes)
    vehicle = document.get("vehicle", "car") if kind == "layout" else "car"
    if vehicle == "robot":
        return load_study("paper-ring", **changes)
    if vehicle != "car" and isinstance(vehicle, str):
        if vehicle not in built_in("vehicles"):
            raise InputError(f"{path}: {vehicle!r} is no built-in vehicle; name a study whose host it is, with --study")
        changes = {"scenario": {"host": vehicle}, **changes}
    return load_study(HOMES[kind][1], **changes)


def validate(design: Any, study: Study, tiers: Sequence[str] | None = None, workers: int = 1) -> dict[str, Figures]:
    """A design's figures on each tier, from cases that no search meets."""
    for name in tiers or ():
        if name not in study.TIERS:
            raise InputError(f"tiers: {unknown('tier', name, study.TIERS)}")
    if tiers is not None and not tiers:
        raise InputError(f"tiers: name at least one of {', '.join(study.TIERS)}")
    chosen = [name for name in study.TIERS if name in (tiers or study.validation_tiers())]
    with open_workers(workers, None, study.time_limit_s) as pool:
        return study.validate_design(design, chosen, Evaluator(pool))
