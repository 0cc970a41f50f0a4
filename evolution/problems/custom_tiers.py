"""Plain Python functions as tiers."""

import hashlib
import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import CodeType
from typing import Any

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings
from roadbed.evolution.tiers import Candidates, Metrics, Tier


class TierTerms(Settings):
    """What a tier is said to cost, and what it runs."""

    cost: float = Field(gt=0)
    cases: int = Field(ge=1, le=10**6)
    code: str = ""


@dataclass(frozen=True)
class Calls:
    """A tier's measure that calls a function once for each pair of a candidate and a seed."""

    name: str
    function: Callable[..., Any]
    seeded: bool
    whole: bool = False  # hand the genes over as integers

    def __call__(self, candidates: Candidates, seeds: Array) -> Metrics:
        metrics: Metrics = {}
        for row, genes in enumerate(candidates):
            for column, seed in enumerate(seeds):
                copy = genes.astype(int if self.whole else float)  # the function may change it
                returned = self.function(copy, int(seed)) if self.seeded else self.function(copy)
                for name, value in self._numbers(returned).items():
                    if name not in metrics:
                        metrics[name] = np.full((len(candidates), len(seeds)), np.nan)
                    metrics[name][row, column] = value
        # A function has no empty cases: its NaN is a failure, even if every candidate gets one.
        metrics["fitness"][np.isnan(metrics["fitness"])] = math.inf
        return metrics

    def _numbers(self, returned: Any) -> dict[str, float]:
        named = returned if isinstance(returned, Mapping) else {"fitness": returned}
        try:
            return {str(name): float(np.asarray(named[name]).item()) for name in ("fitness", *named)}
        except (TypeError, ValueError, KeyError):
            shown = " ".join(repr(returned).split())
            raise InputError(
                f"tier {self.name!r}: must return a number, or a dict of numbers with a 'fitness', not {shown:.60}"
            ) from None


def function_tier(function: Callable[..., Any], cost: float = 1.0, cases: int = 1, name: str | None = None) -> Tier:
    """A tier from `function(genes)`, or from `function(genes, seed)` if its result is random.

    It returns a fitness, or a dict of numbers that holds "fitness". `cost` is the rough number of seconds for one
    call, and `cases` the number of seeds that make one evaluation.
    """
    name = name or str(getattr(function, "__name__", "function")).strip("<>")
    terms = TierTerms.parse({"cost": cost, "cases": cases}, f"tier {name!r}")
    if not callable(function):
        raise InputError(f"a tier must be a function, not {function!r:.60}")
    seeded = _takes_seed(function)
    return Tier(name, Calls(name, function, seeded), terms.cost, cases=terms.cases if seeded else 1, noisy=seeded)


def _takes_seed(function: Callable[..., Any]) -> bool:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-in functions have no signature
        return False
    placed = [one for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    if "seed" in [one.name for one in parameters if one not in placed[1:2]]:
        raise InputError(
            f"tier {getattr(function, '__name__', function)!r}: seed must be its second positional argument"
        )
    return len(placed) > 1 and (placed[1].name == "seed" or placed[1].default is placed[1].empty)


def code_digest(function: Any) -> str:
    """Changes with a function's own code, but not with its comments, its place in a file or the data that it reads."""
    while isinstance(function, Calls | partial):
        function = function.function if isinstance(function, Calls) else function.func
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return hashlib.sha256(repr(_essence(code)).encode()).hexdigest()[:12]


def _essence(value: Any) -> Any:
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_essence(constant) for constant in value.co_consts]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value
