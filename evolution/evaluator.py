"""Runs tiers, and counts what they spend."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.pieces import EvaluationError, Outcome, cut, guarded, join, sift
from roadbed.evolution.tiers import Candidates, Metrics, Tier, empty_cases

if TYPE_CHECKING:
    from roadbed.evolution.journal import Journal
    from roadbed.evolution.workers import Pieces, Workers

COSTLY = 0.01  # nominal seconds from which a batch is worth a worker, and a place in the journal
SLOW_S = 0.1  # a piece that took this long is journalled whatever its nominal cost
FAILURES_KEPT = 100
HOPELESS = 50  # a tier that has failed this many candidates and scored none is broken


@dataclass
class Spent:
    """One tier's account."""

    evaluations: int = 0  # pairs of a candidate and a case
    seconds: float = 0.0
    cost: float = 0.0  # nominal seconds
    failures: int = 0  # candidates


@dataclass(frozen=True)
class Failure:
    tier: str
    genes: list[Any]
    cause: str  # one line
    traceback: str


class Evaluator:
    def __init__(self, workers: "Workers | None" = None, journal: "Journal | None" = None, scope: str = "") -> None:
        """Evaluators that share a journal need a `scope` each, if their tiers differ under one name."""
        self.workers, self.journal, self.scope = workers, journal, scope
        self.spent: dict[str, Spent] = defaultdict(Spent)
        self.failures: list[Failure] = []  # the first ones; `spent` counts them all
        self.working: set[str] = set()  # the tiers that have scored a candidate

    def evaluate(self, tier: Tier, candidates: Candidates, cases: Array) -> Metrics:
        """Metrics for every pair. An evaluation that raises, hangs or dies is an error."""
        return self._measure(tier, candidates, cases, forgiving=False)[0]

    def screen(self, tier: Tier, candidates: Candidates, cases: Array) -> Metrics:
        """Like `evaluate`, but a candidate that fails is noted, and has a fitness that is not finite."""
        metrics, causes = self._measure(tier, candidates, cases, forgiving=True)
        scored = np.isfinite(metrics["fitness"])
        if scored.all():
            self.working.add(tier.name)
            return metrics
        failed = np.flatnonzero(~(scored | empty_cases(metrics["fitness"])).all(axis=1))
        for place in failed[: FAILURES_KEPT - len(self.failures)]:
            cause, _, trace = causes.get(place, "returned NaN or infinity").partition("\n")
            self.failures.append(Failure(tier.name, candidates[place].tolist(), cause, trace))
        self.spent[tier.name].failures += len(failed)
        if scored.any():
            self.working.add(tier.name)
        elif tier.name not in self.working and self.spent[tier.name].failures >= HOPELESS:
            cause = next(iter(causes.values()), "returned NaN or infinity")
            raise EvaluationError(f"tier {tier.name!r} has failed on every candidate; the last {cause}")
        return metrics

    def survey(self, tier: Tier, candidates: Candidates, cases: Array) -> Any:
        assert tier.survey is not None
        start = time.perf_counter()
        found = tier.survey(candidates, cases)
        self._count(tier, candidates, cases, time.perf_counter() - start)
        return found

    def _measure(
        self, tier: Tier, candidates: Candidates, cases: Array, forgiving: bool
    ) -> tuple[Metrics, dict[int, str]]:
        start, name = time.perf_counter(), f"{self.scope}/{tier.name}"
        costly = tier.price(len(candidates), len(cases)) >= COSTLY
        rows, columns = cut(tier, len(candidates), len(cases)) if costly else ([slice(0, None)], [slice(0, None)])
        pieces = dict(enumerate((candidates[row], cases[column]) for row in rows for column in columns))
        outcomes: dict[int, Outcome] = {}
        for number, piece in pieces.items():
            if self.journal and (noted := self.journal.read(name, *piece)):
                outcomes[number] = noted
        earlier_s = sum(outcome.seconds for outcome in outcomes.values())
        waiting = {number: piece for number, piece in pieces.items() if number not in outcomes}
        for number, outcome in self._outcomes(tier, waiting, costly, forgiving):
            if outcome.causes and not forgiving:
                raise EvaluationError(f"tier {tier.name!r} {next(iter(outcome.causes.values()))}")
            # Until a tier has worked, its failures may be those of a broken setup, and a resumed run tries again.
            lasting = tier.name in self.working if outcome.causes else costly or outcome.seconds >= SLOW_S
            if self.journal and lasting:
                self.journal.write(name, *pieces[number], outcome)
            outcomes[number] = outcome
        self._count(tier, candidates, cases, earlier_s + time.perf_counter() - start)
        if len(pieces) == 1:
            return outcomes[0].metrics, outcomes[0].causes
        grid = [[outcomes[r * len(columns) + c] for c in range(len(columns))] for r in range(len(rows))]
        causes = {
            row.start + place: cause
            for row, line in zip(rows, grid, strict=True)
            for outcome in line
            for place, cause in outcome.causes.items()
        }
        return join([join([outcome.metrics for outcome in line], 1) for line in grid], 0), causes

    def _outcomes(self, tier: Tier, pieces: "Pieces", costly: bool, forgiving: bool) -> Iterator[tuple[int, Outcome]]:
        # Only another process can be held to a time limit.
        if pieces and self.workers and (costly or self.workers.time_limit_s):
            return self.workers.measure(tier, pieces)
        attempt = partial(guarded, tier.measure) if forgiving else tier.measure
        return ((number, sift(attempt, *piece)) for number, piece in pieces.items())

    def _count(self, tier: Tier, candidates: Candidates, cases: Array, seconds: float) -> None:
        spent = self.spent[tier.name]
        spent.evaluations += len(candidates) * len(cases)
        spent.seconds += seconds
        spent.cost += tier.price(len(candidates), len(cases))
