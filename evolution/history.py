"""How a search stood, generation by generation."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.search import Generation
from roadbed.evolution.tiers import Candidates

MAX_ENTRIES = 2000  # past this, every other entry is dropped
LEADERS_KEPT = 100


class History:
    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self.generations = 0
        self.leaders: deque[Array] = deque(maxlen=LEADERS_KEPT)  # the best of each generation, latest first
        self._entries: list[dict[str, Any]] = []
        self._latest: tuple[int, Generation, float] | None = None
        self._stride = 1

    def note(self, generation: Generation) -> None:
        cost = sum(spent.cost for spent in self._ladder.evaluator.spent.values())
        self.leaders.appendleft(generation.best.copy())
        self._latest = self.generations, generation, cost
        if self.generations % self._stride == 0:
            self._entries.append(self._entry(*self._latest))
            if len(self._entries) > MAX_ENTRIES:
                self._entries, self._stride = self._entries[::2], self._stride * 2
        self.generations += 1

    @property
    def kept(self) -> Mapping[str, Candidates]:
        return self._latest[1].kept if self._latest else {}

    def entries(self) -> list[dict[str, Any]]:
        """Evenly spaced generations, and the last."""
        if self._latest is None or self._entries[-1]["generation"] == self._latest[0]:
            return self._entries
        return [*self._entries, self._entry(*self._latest)]

    def _entry(self, number: int, generation: Generation, cost: float) -> dict[str, Any]:
        problem, best, mean = self._ladder.problem, {}, {}
        for tier, scores in zip(problem.tiers, generation.scores, strict=True):
            if (known := scores[np.isfinite(scores)]).size:
                best[tier.name], mean[tier.name] = known.max() if problem.maximise else known.min(), known.mean()
        standing = {"progress": generation.progress, "cost": cost, "spread": generation.spread}
        return {"generation": number, **standing, "best": best, "mean": mean}
