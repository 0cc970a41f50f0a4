"""Study files: the built-in ones and users' own, read and written."""

import textwrap
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from roadbed.envs.inputs import InputError, built_in, locate, overlay, read_document, unknown
from roadbed.evolution.study import Study

# Each kind's module and class. They are imported on demand, so that a run compiles only what it uses.
KINDS = {
    "layout": ("layout", "LayoutStudy"),
    "controller": ("crossing", "CrossingStudy"),
    "team": ("collective", "CollectiveStudy"),
    "co-design": ("codesign", "CoDesignStudy"),
}
# Keys that name a file, with the folder of built-in ones that they may name instead.
FILE_KEYS = {"road": "roads", "catalogue": "catalogues", "traffic": "", "validation_traffic": "", "layouts": ""}
FILE_KEYS |= dict.fromkeys(("host", "vehicle", "other_vehicle"), "vehicles")
FIRST_KEYS = ("format", "kind", "seed", "algorithm", "tiers", "budget")


def load_study(name: str | Path = "car-highway", **changes: Any) -> Study:
    """A built-in study or a TOML file, with `changes` laid over it. A file's paths count from its own folder."""
    path = locate(name, "studies", "study")
    document = _anchored(read_document(path), path.parent)
    if not document:
        raise InputError(f"{path}: holds no settings; `roadbed init` writes a study to start from")
    kind = document.get("kind", "layout")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{path}: kind: {unknown('kind', kind, KINDS)}")
    module, model = KINDS[kind]
    study_class: type[Study] = getattr(import_module(f"roadbed.evolution.problems.{module}"), model)
    study = study_class.parse(document, name)
    if not changes:
        return study
    if kind != "layout" and {"traffic", "validation_traffic"} & changes.keys():
        raise InputError(f"{name}: recorded traffic (--traffic) serves studies of sensors, not of a {kind}")
    return study_class.parse(overlay(document, _anchored(changes, Path.cwd())), name)


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Settings in which every path is absolute, so that they mean the same from any folder."""
    if isinstance(value, Mapping) and key == "mix":  # vehicles are its keys
        return {_anchored(name, folder, "host"): share for name, share in value.items()}
    if isinstance(value, Mapping):
        return {name: _anchored(each, folder, name) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_anchored(each, folder, key) for each in value]
    if key not in FILE_KEYS or not isinstance(value, str | Path):
        return value
    path = folder / Path(value).expanduser()
    a_name = FILE_KEYS[key] and (value in built_in(FILE_KEYS[key]) or not (path.suffix or path.is_file()))
    return value if a_name else str(path.resolve())


def study_toml(study: Study) -> str:
    """Every setting of a study, each under its comment."""
    document = tomlkit.document()
    _fill(document, study, _anchored(study.model_dump(mode="json", exclude_none=True), Path.cwd()))
    return tomlkit.dumps(document)


def _fill(table: Any, settings: BaseModel, values: dict[str, Any]) -> None:
    fields = type(settings).model_fields

    def place(name: str) -> tuple[bool, int]:  # TOML wants plain keys before tables
        return isinstance(getattr(settings, name), BaseModel), (*FIRST_KEYS, name).index(name)

    for name in sorted(fields, key=place):
        value, lines = getattr(settings, name), textwrap.wrap(" ".join((fields[name].description or "").split()), 116)
        inner = tomlkit.table() if isinstance(value, BaseModel) else table
        for line in lines:
            inner.add(tomlkit.comment(line))
        if isinstance(value, BaseModel):
            _fill(inner, value, values[name])
            table.add(name, inner)
        elif value is None:
            table.add(tomlkit.comment(f"{name} ="))
        else:
            table.add(name, _inline(values[name]))


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _inline(each) for key, each in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(_inline(each) for each in value)
        return array.multiline(any(isinstance(each, dict) for each in value))
    return value
