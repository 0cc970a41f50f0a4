"""Where commands write. Nothing that is there is ever overwritten."""

import itertools
import os
from pathlib import Path

from roadbed.envs.inputs import InputError


def unused(path: Path) -> Path:
    """`path` or, if that is taken, the first of name-2, name-3, … that is not."""
    numbered = (path.with_name(f"{path.stem}-{number}{path.suffix}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not os.path.lexists(each))


def refuse_if_there(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path}: already exists; choose another name with --out")
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder")


def write_new(path: Path, content: str | bytes) -> None:
    refuse_if_there(path)
    with path.open("xb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
