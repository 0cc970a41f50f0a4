"""`auto` for pairs: scout which sensors are worth buying, then tune whole pairs along the front."""

import math
from collections.abc import Generator
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings
from roadbed.evolution.algorithms.strategy import StrategySettings, evolution_strategy
from roadbed.evolution.operators import genetic_spread
from roadbed.evolution.problems.codesign_genes import CARE, PairGenes
from roadbed.evolution.problems.crossing_search import cautious_strategy, stage
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem, distinct

SCOUTING, FAVOURITE = 0.2, 0.4  # shares of the budget; the rest goes on the other points of the front
BANDS, KEPT_IN_A_BAND, CHILDREN = 12, 2, 48
WORTH_ITS_PRICE = 0.9  # a dearer pair must bring the cost of driving down to this share
THOROUGH = 8  # times a generation's cases, for a choice that is final
DECIDING_CASES = 400
CLEAR_LEAD = 2.0  # standard errors


class FrontSettings(Settings):
    prices: int = Field(4, ge=1, le=BANDS)
    """The most price levels that are tuned."""
    cares: tuple[Annotated[float, Field(ge=0, lt=1)], ...] = Field((0.4, 0.2), max_length=10)
    """Each level is tuned again with the cost of a failure times each of these, which trades safety for delay."""


class PairSearch:
    def __init__(
        self, problem: Problem, coding: PairGenes, strategy: StrategySettings, rng: np.random.Generator
    ) -> None:
        self.problem, self.coding, self.strategy, self.rng = problem, coding, strategy, rng
        self.cases = problem.tiers[0].cases

    def run(self, budget: int, front: FrontSettings) -> Search:
        scouted = yield from self._scout(math.ceil(SCOUTING * budget))
        levels = yield from self._levels(scouted, front.prices)
        share = (1 - SCOUTING - FAVOURITE) / (len(levels) * (1 + len(front.cares)))
        begun, leader, tuned = SCOUTING, levels[0], []
        for genes in levels:  # as scouted, they are too rough to choose among
            tuned.append((yield from self._tune(genes, budget, begun, share, leader)))
            begun += share
        leader, *others = yield from self._levels(np.array(tuned), len(levels))

        prior, own = self.coding.prior(leader), math.ceil(FAVOURITE * budget)
        search = cautious_strategy(self.problem, self.rng, own, self.strategy, prior, hardening=0.6)
        leader = yield from stage(search, begun, FAVOURITE, None)
        begun, tuned = begun + FAVOURITE, []
        for genes in leader, *others:
            tuned.append(genes)
            for care in front.cares:  # each goes on from the one before it
                start = np.r_[tuned[-1][:CARE], care, tuned[-1][CARE + 1 :]]
                tuned.append((yield from self._tune(start, budget, begun, share, leader)))
                begun += share
        return (yield from self._choose(tuned))

    def _tune(self, genes: Array, budget: int, begun: float, share: float, leader: Array) -> Search:
        """CMA-ES on the first tier. A run that is stopped meanwhile gives `leader`."""
        prior = self.coding.prior(genes)
        search = evolution_strategy(self.problem, self.rng, math.ceil(share * budget), self.strategy, prior)
        return stage(search, begun, share, 0, best=leader)

    def _test(self, candidates: Any, cases: int, tier: int = 0) -> Request:
        return Request(np.array(candidates), cases=self.problem.draw_cases(self.rng, cases), tier=tier)

    def _scout(self, budget: int) -> Generator[Any, Any, Array]:
        """Breed from the best pairs in each band of price. Parents meet fresh cases beside their children."""
        coding, rng, cases, spent = self.coding, self.rng, max(3, self.cases // 2), 0
        ceiling = coding.task.requirements.max_price or 1.0
        parents, children = [coding.first(rng, cheapest=True)], [coding.first(rng) for _ in range(4 * CHILDREN)]
        while True:
            pool = np.array(parents + [genes for genes in children if coding.price(genes) <= ceiling + 1e-9])
            ranking: Ranking = yield self._test(pool, cases)
            allowed = ranking.metrics[0]["broken"][ranking.order, 0] == 0
            pool, spent = pool[ranking.order[allowed | ~allowed.any()]], spent + len(pool) * cases
            bands = np.ceil([BANDS * coding.price(genes) / ceiling - 1e-9 for genes in pool])
            parents = [genes for place, genes in enumerate(pool) if sum(bands[:place] == bands[place]) < KEPT_IN_A_BAND]
            spread = genetic_spread(coding.genome, pool)
            yield Generation(SCOUTING * min(spent / budget, 1.0), pool[0], ranking.scores, spread)
            if spent >= budget:
                return np.array(parents)
            chosen = rng.integers(len(parents), size=CHILDREN)
            children = [coding.varied(rng, parents[parent], 2 * self.strategy.step) for parent in chosen]

    def _levels(self, scouted: Array, most: int) -> Generator[Any, Any, list[Array]]:
        """The best of the pairs that drive clearly better than any cheaper one, best first."""
        # On common cases, a pair loses to its own copy without a sensor that it never needs.
        scouted = np.array(distinct([*scouted, *(less for genes in scouted for less in self.coding.pruned(genes))]))
        ranking: Ranking = yield self._test(scouted, THOROUGH * self.cases)
        metrics, worthy, least = ranking.metrics[0], [ranking.order[0]], np.inf
        driving = metrics["driving"].mean(axis=1)
        for place in np.lexsort((driving, metrics["price"][:, 0].round(9))):
            if driving[place] < WORTH_ITS_PRICE * least:
                worthy, least = [*worthy, place], driving[place]
        by_price = {round(self.coding.price(scouted[i]), 9): scouted[i] for i in ranking.order[::-1] if i in worthy}
        return list(by_price.values())[::-1][:most]

    def _choose(self, tuned: list[Array]) -> Search:
        """Keep the pairs that none beats in price, safety and delay. The top tier may overrule the first's choice."""
        pool = np.array(tuned)
        pool[:, CARE] = 1.0
        pool = np.array(distinct(pool))
        ranking: Ranking = yield self._test(pool, THOROUGH * self.cases)
        metrics, finalists = ranking.metrics[0], pool[ranking.order[:3]]
        failed = np.maximum(metrics["collided"], metrics["stalled"])
        aims = np.column_stack([each.mean(axis=1) for each in (metrics["price"].round(9), failed, metrics["delay_s"])])
        winner = finalists[0]
        if len(self.problem.tiers) > 1 and len(finalists) > 1:
            top: Ranking = yield self._test(finalists, min(DECIDING_CASES, 2 * self.cases), tier=-1)
            lead = top.metrics[-1]["fitness"][0] - top.metrics[-1]["fitness"][top.order[0]]
            if lead.mean() > CLEAR_LEAD * lead.std(ddof=1) / np.sqrt(len(lead)):
                winner = finalists[top.order[0]]
        kept = (undominated(aims) & (metrics["broken"][:, 0] == 0)) | (pool == winner).all(axis=1)
        front = [pool[place] for place in np.lexsort(aims.T[::-1]) if kept[place]]
        yield Generation(1.0, winner, ranking.scores, kept={"front": front})
        return winner


def undominated(aims: Array) -> Array:
    """Which rows no other matches in every column and beats in one. Less is better."""
    no_worse, better = (aims[:, None] <= aims).all(axis=2), (aims[:, None] < aims).any(axis=2)
    return np.asarray(~(no_worse & better).any(axis=0))
