"""`--layout` and `--trust-pickle`, which change how a command opens its designs."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from roadbed.evolution.problems.designs import open_design

Opener: TypeAlias = Callable[..., tuple[Any, Any]]  # like `open_design`


def opener(paths: Sequence[Path], layout: Path | None, trust_pickle: bool) -> Opener:
    if layout is None and not any(path.suffix.lower() == ".zip" for path in paths):
        return open_design
    from roadbed.evolution.problems.codesign_files import open_pair

    return partial(open_pair, layout=layout, trust_pickle=trust_pickle)
