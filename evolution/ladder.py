"""Chains tiers, cheap to costly, and promotes only the promising."""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.search import Generation, Ranking, Request, Search, Survey
from roadbed.evolution.tiers import Metrics, Problem, take


class LadderSettings(Settings):
    promote: float = Field(0.25, gt=0, le=1)
    """Share of a tier's candidates that climbs to the next."""


class Ladder:
    def __init__(
        self,
        problem: Problem,
        seed: int | np.random.SeedSequence = 0,
        settings: LadderSettings | None = None,
        evaluator: Evaluator | None = None,
    ) -> None:
        self.problem = problem
        self.settings = settings or LadderSettings()
        self.evaluator = evaluator or Evaluator()
        self._rng = np.random.default_rng(seed)

    def run(self, search: Search, watch: Callable[[Generation], None] = lambda generation: None) -> Array:
        """Answer an algorithm until it returns its winner."""
        answer = None
        while True:
            try:
                asked = search.send(answer)
            except StopIteration as end:
                return end.value
            if isinstance(asked, Survey):
                answer = self.evaluator.survey(self.problem.tiers[asked.tier], asked.candidates, asked.cases)
            else:
                answer = self.answer(asked) if isinstance(asked, Request) else watch(asked)

    def answer(self, request: Request) -> Ranking:
        tiers, count = self.problem.tiers, len(request.candidates)
        levels = range(len(tiers)) if request.tier is None else [request.tier % len(tiers)]
        scores, reached = np.full((len(tiers), count), np.nan), np.zeros(count, int)
        metrics: list[Metrics] = [{} for _ in tiers]
        order, climbing, cases = np.arange(count), count, request.cases
        for level in levels:
            chosen = order[:climbing].copy()
            if cases is None:
                cases = self.problem.draw_cases(self._rng, tiers[level].cases)
            for name, values in self.evaluator.evaluate(tiers[level], take(request.candidates, chosen), cases).items():
                metrics[level][name] = np.full((count, len(cases)), np.nan)
                metrics[level][name][chosen] = values
            scores[level], reached[chosen] = metrics[level]["fitness"].mean(axis=1), level
            order[:climbing] = chosen[np.argsort(self.problem.loss(scores[level, chosen]), kind="stable")]
            climbing, cases = math.ceil(climbing * self.settings.promote), None
        return Ranking(order, reached, scores, metrics)
