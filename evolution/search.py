"""What an algorithm asks and is told.

An algorithm is a generator. It yields a Request or a Survey and is sent the answer; it may yield a Generation to say
how it stands; and it returns the winner's genes. It never calls a simulator, and draws only from the generator it is
given.
"""

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.tiers import Candidates, Metrics


@dataclass(frozen=True, eq=False)
class Request:
    """Candidates to rank."""

    candidates: Candidates
    keep: int = 1
    """How many of them selection will keep. The ladder promotes to get that choice right."""
    cases: Array | None = None
    """Cases for the first tier that is run. The ladder draws all others."""
    tier: int | None = None
    """Run this tier alone (−1 is the top)."""
    statistic: Literal["mean", "worst"] = "mean"
    """How a candidate's cases on one tier make its fitness there."""
    remember: bool = False
    """Count a candidate's earlier cases too, for as long as each request in a row holds it: its life span."""


@dataclass(frozen=True, eq=False)
class Survey:
    """Candidates to look into on one tier. The answer is whatever that tier's `survey` returns."""

    candidates: Candidates
    tier: int
    cases: Array


@dataclass(frozen=True, eq=False)
class Ranking:
    """The answer. Fitnesses of different tiers are not alike, so only `order` compares all candidates."""

    order: Array  # (n,) candidates, best first
    reached: Array  # (n,) the highest tier that each one was run on
    scores: Array  # (tiers, n) fitness on each tier; NaN where it was not run there, or failed
    metrics: list[Metrics]  # per tier, name → (n, cases), NaN where it was not run; empty for a tier not run at all
    audit_pairs: int = 0  # pairs of a candidate and a case that the ladder ran besides, to learn from

    @property
    def fitness(self) -> Array:
        """Each candidate's fitness on the tier it reached."""
        return self.scores[self.reached, np.arange(len(self.order))]

    @property
    def places(self) -> Array:
        """Each candidate's place in the order, from 0."""
        return np.argsort(self.order)


@dataclass(frozen=True, eq=False)
class Generation:
    """How a search stands, for the progress bar, the report, and a run that is stopped early."""

    progress: float  # share of the budget that is spent
    best: Array  # the genes it would return now
    scores: Array  # (tiers, n) the population's fitness, as in a Ranking
    spread: float = np.nan  # the population's mean distance from its centre, with each gene's range as 1
    kept: Mapping[str, Candidates] = field(default_factory=dict)  # more for the study's findings, such as a front


Search: TypeAlias = Generator[Request | Survey | Generation, Any, Array]
