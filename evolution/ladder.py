"""Chains tiers, cheap to costly, and promotes only the promising."""

import math
from collections.abc import Callable

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings
from roadbed.evolution.climb import Climb, Memory
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.search import Generation, Ranking, Request, Search, Survey
from roadbed.evolution.tiers import Problem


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
        self._memory = Memory()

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
        climb = Climb(self.problem, request, self.evaluator, self._memory)
        tiers = len(self.problem.tiers)
        order, climbing = np.argsort(climb.failed, kind="stable"), climb.count
        for level in range(tiers) if request.tier is None else [request.tier % tiers]:
            chosen = order[:climbing]
            climb.run(level, np.sort(chosen), self._rng)
            order[:climbing] = chosen[np.argsort(climb.losses()[level, chosen], kind="stable")]
            climbing = math.ceil(climbing * self.settings.promote)
        return climb.ranking(order)
