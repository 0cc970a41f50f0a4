"""A batch is cut into pieces, the units that are sent to a worker, journalled, and searched for a culprit."""

import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.evolution.tiers import Candidates, Metrics, Tier

Measure: TypeAlias = Callable[[Candidates, Array], Metrics]

PIECE_COST = 0.03  # nominal seconds: about fifty times what it takes to send a piece to a worker
MAX_PIECES = 1024


class EvaluationError(RuntimeError):
    """An evaluation failed. The first line of the message says how; a traceback may follow."""


@dataclass
class Outcome:
    """What came of one piece. A candidate that failed has an infinite fitness, and NaN for its other metrics."""

    metrics: Metrics
    seconds: float
    causes: dict[int, str] = field(default_factory=dict)  # by the failed candidate's place in the piece


def cut(tier: Tier, candidates: int, cases: int) -> tuple[list[slice], list[slice]]:
    """Shares of the candidates and of the cases; each pair of shares is a piece.

    The cut rests on nominal costs alone, so a journal fits any number of workers. Candidates that share the cost of a
    case stay together, unless repeating that cost adds less than a quarter.
    """
    pieces = min(int(tier.price(candidates, cases) / PIECE_COST), MAX_PIECES, candidates * cases // tier.batch)
    if tier.case_cost:
        columns = max(1, min(cases, pieces))
        rows = max(1, min(candidates, pieces // columns, int(candidates * tier.cost / (4 * tier.case_cost))))
    else:
        rows = max(1, min(candidates, pieces))
        columns = max(1, min(cases, pieces // rows))
    return _shares(candidates, rows), _shares(cases, columns)


def _shares(count: int, shares: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(count * share // shares for share in range(shares + 1))]


def join(parts: Sequence[Metrics], axis: int) -> Metrics:
    """Metrics side by side. A part that lacks one, as a failed candidate does, gets NaN."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate([p[name] if name in p else np.full(p["fitness"].shape, np.nan) for p in parts], axis)
        for name in names
    }


def guarded(measure: Measure, candidates: Candidates, cases: Array) -> Metrics:
    """Run a tier's own code. Whatever goes wrong in it is an EvaluationError, except bad input and Ctrl-C."""
    try:
        return measure(candidates, cases)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if _from_interrupt(error):
            raise KeyboardInterrupt from None
        raise EvaluationError(f"raised {error!r:.200}\n{traceback.format_exc()}") from error


def _from_interrupt(error: BaseException | None) -> bool:
    """Compiled code hands Ctrl-C on as the cause of a SystemError."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _from_interrupt(error.__context__))


def sift(attempt: Measure, candidates: Candidates, cases: Array) -> Outcome:
    """Measure a piece. If that raises an EvaluationError, halve it until the culprits stand alone."""
    start = time.perf_counter()
    try:
        return Outcome(attempt(candidates, cases), time.perf_counter() - start)
    except EvaluationError as error:
        cause = str(error)
    if len(candidates) == 1:
        return Outcome({"fitness": np.full((1, len(cases)), np.inf)}, time.perf_counter() - start, {0: cause})
    half = len(candidates) // 2
    first, second = sift(attempt, candidates[:half], cases), sift(attempt, candidates[half:], cases)
    causes = first.causes | {half + place: cause for place, cause in second.causes.items()}
    return Outcome(join([first.metrics, second.metrics], 0), time.perf_counter() - start, causes)
