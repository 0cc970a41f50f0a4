"""A run's folder. Every file appears whole or not at all."""

import os
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from roadbed.envs.inputs import InputError

STUDY, CHECKPOINT, DESIGN, RESULT, REPORT = (
    "study.toml",
    "checkpoint.sqlite",
    "design.json",
    "result.json",
    "report.html",
)
FRONT = "front"  # a folder of further designs


def refuse_if_taken(folder: Path, names: tuple[str, ...] = (CHECKPOINT, STUDY, DESIGN, RESULT, REPORT, FRONT)) -> None:
    """Raise an InputError if a run could not be written to `folder` without overwriting something."""
    try:
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        taken = [name for name in names if os.path.lexists(folder / name)]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, not a folder")
    if CHECKPOINT in taken:
        raise InputError(f"{folder}: already holds a run; resume it, or choose another folder")
    if taken:
        raise InputError(f"{folder}: already holds {taken[0]}; choose another folder")


def claim(folder: Path, study: str) -> None:
    """Begin a run in `folder` by writing its study. Of two processes that try at once, one is refused."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        draft = _draft(folder / STUDY, study)
        try:
            os.link(draft, folder / STUDY)  # unlike a rename, this fails if the name is taken
        except OSError:  # or if the disk has no hard links
            refuse_if_taken(folder)
            draft.replace(folder / STUDY)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None


def release(folder: Path) -> None:
    """Undo `claim`, for a run that failed before it had anything to keep."""
    for name in (CHECKPOINT, STUDY):
        (folder / name).unlink()
    if not any(folder.iterdir()) and not folder.samefile("."):
        folder.rmdir()


def write_whole(path: Path, text: str) -> None:
    """Write or replace a file in one step."""
    _draft(path, text).replace(path)


def write_design(path: Path, design: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    write_whole(path, design.model_dump_json(indent=1, exclude_none=True) + "\n")


def _draft(path: Path, text: str) -> Path:
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    return draft


def json_text(value: Any) -> str:
    """Strict JSON, with arrays as lists and null for NaN."""
    return to_json(value, indent=1, inf_nan_mode="null", fallback=lambda array: array.tolist()).decode() + "\n"
