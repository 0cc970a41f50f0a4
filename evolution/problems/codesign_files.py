"""A pair from two files: a controller or a trained policy, and the layout that it is to see through."""

from pathlib import Path
from typing import Any

from roadbed.envs.crossing.pairs import AnyPair, Pair, pair, unpickle_policy
from roadbed.envs.inputs import InputError, read_document
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.evolution import folders
from roadbed.evolution.problems.codesign import CoDesignStudy
from roadbed.evolution.problems.designs import open_design
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.study import Study


def open_pair(
    path: str | Path,
    study: Study | str | Path | None = None,
    *,
    layout: str | Path | None,
    trust_pickle: bool = False,
    **changes: Any,
) -> tuple[AnyPair, CoDesignStudy]:
    """Like `open_design`, for the driver at `path` on the sensors at `layout`. Either may be half of another pair."""
    if layout is None:
        raise InputError(f"{path}: name the sensors that it drives with, by --layout")
    driver: Any = None
    if Path(path).suffix.lower() != ".zip":
        driver, own = open_design(path)
        if own.kind not in ("controller", "co-design"):
            raise InputError(f"{path}: holds a {driver.kind}, but --layout goes with a crossing controller or a policy")
        driver, study = driver.controller if isinstance(driver, Pair) else driver, study or own
    elif not trust_pickle:
        raise InputError(f"{path}: a saved policy is a pickle, which can run any code; if you trust it, --trust-pickle")
    judge = _judge(study or "co-design", changes)
    sensors = _layout(Path(layout), judge)
    return pair(sensors, driver or unpickle_policy(Path(path))), judge


def _judge(study: Study | str | Path, changes: dict[str, Any]) -> CoDesignStudy:
    """A co-design study. One of a controller lends it its seed, and the crossing and validation that it has set."""
    given: Any = study if isinstance(study, Study) else load_study(study)
    if given.kind not in ("controller", "co-design"):
        raise InputError(f"--study: a pair is judged in a study of a co-design or a controller, not of a {given.kind}")
    if "validation_traffic" in changes:
        raise InputError("recorded traffic (--traffic) serves studies of sensors, not of a co-design")
    if given.kind == "controller":
        given = load_study(
            "co-design", **given.model_dump(include={"seed", "crossing", "validation"}, exclude_defaults=True)
        )
    judge: CoDesignStudy = given.but(**changes) if changes else given
    return judge


def _layout(path: Path, study: CoDesignStudy) -> Layout:
    path = path / folders.DESIGN if path.is_dir() else path
    document, parts = read_document(path), study.task.all_parts
    if (kind := document.get("kind", "layout")) not in ("layout", "co-design"):
        raise InputError(f"{path}: --layout wants a layout or a co-design, not a {kind!s:.60}")
    layout = Layout.of(document, path, parts) if kind == "layout" else Pair.of(document, path, parts).layout
    Rig.of(layout, study.task.host, path)  # refuses it on another vehicle
    return layout
