"""Runs tiers, and counts what they spend."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from roadbed.envs.compiled import Array
from roadbed.evolution.tiers import Candidates, Metrics, Tier


@dataclass
class Spent:
    """One tier's account."""

    evaluations: int = 0  # pairs of a candidate and a case
    seconds: float = 0.0
    cost: float = 0.0  # nominal seconds


class Evaluator:
    def __init__(self) -> None:
        self.spent: dict[str, Spent] = defaultdict(Spent)

    def evaluate(self, tier: Tier, candidates: Candidates, cases: Array) -> Metrics:
        return self._counted(tier.measure, tier, candidates, cases)

    def survey(self, tier: Tier, candidates: Candidates, cases: Array) -> Any:
        return self._counted(tier.survey, tier, candidates, cases)

    def _counted(self, function: Any, tier: Tier, candidates: Candidates, cases: Array) -> Any:
        start = time.perf_counter()
        metrics = function(candidates, cases)
        spent = self.spent[tier.name]
        spent.evaluations += len(candidates) * len(cases)
        spent.seconds += time.perf_counter() - start
        spent.cost += tier.price(len(candidates), len(cases))
        return metrics
