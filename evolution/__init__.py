"""Search: tiers, the ladder, algorithms and runs. Each name is imported when first used, so that this is cheap."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadbed.envs.inputs import InputError as InputError
    from roadbed.evolution.genomes import Genome as Genome
    from roadbed.evolution.ladder import Ladder as Ladder
    from roadbed.evolution.problems.custom import custom_study as custom_study
    from roadbed.evolution.problems.custom_tiers import function_tier as function_tier
    from roadbed.evolution.problems.policies import NetworkPolicy as NetworkPolicy
    from roadbed.evolution.problems.policies import policy_tier as policy_tier
    from roadbed.evolution.runs import Run as Run
    from roadbed.evolution.runs import evolve as evolve
    from roadbed.evolution.runs import open_ladder as open_ladder
    from roadbed.evolution.runs import resume as resume
    from roadbed.evolution.tiers import Problem as Problem
    from roadbed.evolution.tiers import Tier as Tier

_HOMES = {
    "InputError": "envs.inputs",
    "Genome": "evolution.genomes",
    "Ladder": "evolution.ladder",
    "custom_study": "evolution.problems.custom",
    "function_tier": "evolution.problems.custom_tiers",
    "NetworkPolicy": "evolution.problems.policies",
    "policy_tier": "evolution.problems.policies",
    "Run": "evolution.runs",
    "evolve": "evolution.runs",
    "open_ladder": "evolution.runs",
    "resume": "evolution.runs",
    "Problem": "evolution.tiers",
    "Tier": "evolution.tiers",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"roadbed.{_HOMES[name]}"), name)
