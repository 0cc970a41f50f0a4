"""Chains tiers, cheap to costly, and promotes only the promising."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings
from roadbed.evolution.adaptive import Adaptive
from roadbed.evolution.climb import Climb, Memory
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.promotion import DROPPED, OPEN
from roadbed.evolution.search import Generation, Ranking, Request, Search, Survey
from roadbed.evolution.tiers import Problem, gene_keys


class LadderSettings(Settings):
    policy: Literal["adaptive", "halving"] = "adaptive"
    """adaptive learns which tiers to trust; halving runs them all, and promotes a fixed share."""
    trust: float = Field(0.8, gt=0, le=1)
    """A cheap tier decides alone while it ranks candidates at least this well, with the top tier as 1."""
    risk: float = Field(0.15, gt=0, lt=0.5)
    """A candidate climbs or races on while the chance that its selection would change is above this."""
    audit: float = Field(0.02, gt=0, le=1)
    """What audits may spend, as a share of what the top tier alone would cost."""
    promote: float = Field(0.25, gt=0, le=1)
    """For halving: the share of a tier's candidates that climbs to the next."""


class Ladder:
    def __init__(
        self,
        problem: Problem,
        seed: int | np.random.SeedSequence = 0,
        settings: LadderSettings | None = None,
        evaluator: Evaluator | None = None,
    ) -> None:
        self.problem = problem
        self.settings = settings = settings or LadderSettings()
        self.evaluator = evaluator or Evaluator()
        self._rng = np.random.default_rng(seed)
        self._memory = Memory()
        self._adaptive = Adaptive(problem, self._rng, settings.trust, settings.risk, settings.audit)
        self._requests = 0  # those that left the choice of tiers to the ladder
        self._top_alone = 0.0  # what the top tier would have cost for them
        self._cost = 0.0
        self._entered: Counter[int] = Counter()  # candidates, by tier
        self._promoted: Counter[int] = Counter()  # candidates that came to a tier from a lower one
        self._used: Counter[int] = Counter()  # requests, by tier
        self._surveyed: dict[bytes, int] = {}  # the last tier that each candidate was surveyed on

    def run(self, search: Search, watch: Callable[[Generation], Any] = lambda generation: None) -> Array:
        """Answer an algorithm until it returns its winner."""
        answer = None
        while True:
            try:
                asked = search.send(answer)
            except StopIteration as end:
                return end.value
            if isinstance(asked, Survey):
                answer = self._survey(asked)
            elif isinstance(asked, Request):
                answer = self.answer(asked)
            else:
                watch(asked)
                answer = None

    def rank(self, candidates: Iterable[ArrayLike], keep: int | None = None, tier: int | None = None) -> Ranking:
        """Rank an outside optimiser's candidates, of which it keeps the better half unless `keep` says otherwise."""
        genes, count = [np.array(candidate, float) for candidate in candidates], len(self.problem.genome.lower)
        dimensions = 1 if self.problem.genome.rows is None else 2
        if not genes or any(one.ndim != dimensions or one.shape[-1] != count for one in genes):
            raise InputError(
                f"rank: expected a list of candidates, each with {'rows of ' * (dimensions - 1)}{count} genes"
            )
        batch = np.array(genes) if dimensions == 1 else genes
        return self.answer(Request(batch, keep or max(1, len(genes) // 2), tier=tier))

    def answer(self, request: Request) -> Ranking:
        climb, tiers = Climb(self.problem, request, self.evaluator, self._memory, self._rng), self.problem.tiers
        if request.tier is not None or len(tiers) == 1:
            level = range(len(tiers))[request.tier or 0]
            climb.run(level, tiers[level].cases)
            return climb.ranking()
        top, before = tiers[-1], self._spent()
        cases = 1 if not top.noisy else top.cases if request.cases is None else len(request.cases)
        if self.settings.policy == "adaptive":
            self._adaptive.settle(climb)
        else:
            self._halve(climb)
        self._requests += 1
        self._top_alone += top.price(climb.count, cases)
        self._cost += self._spent() - before
        self._entered.update(climb.entered)
        self._promoted.update(dict(list(climb.entered.items())[1:]))
        self._used.update(climb.entered.keys())
        return climb.ranking()

    def has_failed(self, genes: Array) -> bool:
        return gene_keys([genes])[0] in self._memory.failed

    def summary(self) -> dict[str, Any]:
        """What the ladder learnt and saved, as JSON. Surveys count; requests for one named tier do not."""
        names, adaptive = [tier.name for tier in self.problem.tiers], self._adaptive
        return {
            "policy": self.settings.policy,
            "requests": self._requests,
            "pairs": [
                {
                    "lower": names[level - 1],
                    "upper": names[level],
                    "agreement": float(adaptive.agreement.overall[level - 1, level]) if adaptive.audits else None,
                    "promoted": self._promoted[level],
                }
                for level in range(1, len(names))
            ],
            "tiers": {
                name: {
                    "candidates": self._entered[level],
                    "skipped": self._requests - self._used[level],
                    "trusted": bool(adaptive.agreement.trusted[level]),
                }
                for level, name in enumerate(names)
            },
            "audits": {"count": adaptive.audits, "candidates": adaptive.audited, "cost": adaptive.audit_cost},
            "cost": self._cost,
            "top_alone_cost": self._top_alone,
            "saving": 1 - self._cost / self._top_alone if self._top_alone else 0.0,
        }

    def _survey(self, survey: Survey) -> Any:
        tiers, level, keys = self.problem.tiers, survey.tier, gene_keys(survey.candidates)
        self._requests += 1
        self._top_alone += tiers[-1].price(len(keys), len(survey.cases))
        self._cost += tiers[level].price(len(keys), len(survey.cases))
        self._entered[level] += len(keys)
        self._used[level] += 1
        if level < len(tiers) - 1 or self._surveyed:  # else there is no tier to come from, or to go to
            self._promoted[level] += sum(self._surveyed.get(key, level) < level for key in keys)
            self._surveyed.update(dict.fromkeys(keys, level))
        return self.evaluator.survey(tiers[level], survey.candidates, survey.cases)

    def _halve(self, climb: Climb) -> None:
        for level, tier in enumerate(self.problem.tiers):
            if count := len(climb.open):
                climb.run(level, tier.cases)
                climb.settle(
                    np.where(np.arange(len(climb.open)) < math.ceil(count * self.settings.promote), OPEN, DROPPED)
                )

    def _spent(self) -> float:
        return sum(spent.cost for spent in self.evaluator.spent.values())
