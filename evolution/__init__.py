"""Search: tiers, the ladder, algorithms and runs. Each name is imported when first used, so that this is cheap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadbed.envs.inputs import InputError as InputError
    from roadbed.evolution.genomes import Genome as Genome
    from roadbed.evolution.runs import Run as Run
    from roadbed.evolution.runs import evolve as evolve
    from roadbed.evolution.runs import resume as resume

_HOMES = {
    "InputError": "envs.inputs",
    "Genome": "evolution.genomes",
    "Run": "evolution.runs",
    "evolve": "evolution.runs",
    "resume": "evolution.runs",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"roadbed.{_HOMES[name]}"), name)
