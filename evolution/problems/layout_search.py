"""`auto` for layouts: evolution over a pool of sensors whose detections are known as bitsets.

Sensors climb the tiers, not layouts. Each tier surveys the pool and weeds it. On the finer ones, a population of
layouts is crossed and then improved by local moves, and its sensors breed the pool's next entries. Only the finalists
meet the top tier.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array, spread
from roadbed.envs.inputs import InputError, Settings
from roadbed.envs.sensing.scoring import Rules
from roadbed.evolution import operators
from roadbed.evolution.problems.layout_genes import LayoutGenes
from roadbed.evolution.problems.layout_moves import Market, Walked, walk
from roadbed.evolution.problems.layout_stock import Guide, Stock, first_rows, neighbours
from roadbed.evolution.search import Generation, Request, Search
from roadbed.evolution.tiers import Problem, distinct

SURVEY_SHARE = 0.5  # of the budget, at most, goes on the first pool and its weeding
WEEDED_SHARE = 0.4  # of a pool is promoted
BASE_STOCK = 600  # sensors of all kinds and directions that stay in the pool, besides those in use
NEW_STOCK = 300  # bred in each generation
CLEAR_LEAD = 1.5  # standard errors
FRONT_STEP = 0.001  # the coverage that a dearer point of the front must add


class AutoSettings(Settings):
    population: int = Field(8, ge=2, le=1000)
    generations: int = Field(14, ge=1, le=10_000)
    """On the last tier that guides the search; a quarter as many on each one before it."""
    front_share: float = Field(0.4, ge=0, le=0.9)
    """The share of the local moves that goes on the front of price against coverage, and not on the winner."""
    final_spans: int = Field(32, ge=1, le=100_000)
    """On which the top tier chooses among the finalists."""


@dataclass(frozen=True, eq=False)
class Point:
    price: float
    coverage: float
    genes: Array


class LayoutSearch:
    def __init__(
        self, problem: Problem, genes: LayoutGenes, rules: Rules, settings: AutoSettings, rng: np.random.Generator
    ) -> None:
        self.problem, self.genes, self.settings, self.rng = problem, genes, settings, rng
        # What is only just met on the search's spans fails on new ones half the time, so it aims a little higher.
        self.rules = rules._replace(required=np.where(rules.required > 0, 0.25 + 0.75 * rules.required, 0.0))
        self.population: list[Array] = []  # best first
        self.merits = np.empty(0)
        self.front: list[Point] = []
        self.spent = 0

    def run(self, guides: Sequence[Guide], budget: int, exhaustive: bool) -> Search:
        """Spend `budget` evaluations: one for a surveyed sensor, and one for the layout that a local move ends in."""
        genome, settings = self.genes.genome, self.settings
        least = 2 * settings.population * len(guides) + 4 * genome.rows[0] if genome.rows else 0
        if budget < least:
            raise InputError(f"budget: `auto` needs at least {least} evaluations here, not {budget}")
        if exhaustive and self.genes.key_count <= 0.8 * budget:
            rows = self.genes.every_row()
        else:
            exhaustive = False
            rows = first_rows(self.rng, self.genes, min(int(SURVEY_SHARE * (1 - WEEDED_SHARE) * budget), 30_000))
        lengths = [settings.generations // 4 * guide.fine for guide in guides[:-1]] + [settings.generations]
        for stage, guide in enumerate(guides):
            if lengths[stage] and not exhaustive:
                rows = rows[: guide.capacity]
            stock = yield from Stock.surveyed(self.genes, guide, np.concatenate([rows, *self._in_use()]))
            self.spent += len(stock)
            if exhaustive:
                stock = stock.undominated()
            else:
                rows = stock.varied()[: max(round(WEEDED_SHARE * len(rows)), BASE_STOCK)]
            starts, self.front = [point.genes for point in self.front], []
            for generation in range(lengths[stage]):
                left = sum(lengths[stage:]) - generation
                share = (budget - self.spent - (len(rows) if stage + 1 < len(guides) else 0)) // left
                if share < settings.population and len(self.merits) and generation:
                    break
                if generation and not exhaustive:
                    stock = yield from self._restock(stock, rows[:BASE_STOCK], guide, min(NEW_STOCK, share // 3))
                    share -= min(NEW_STOCK, share // 3)
                self._improve(stock, max(share, settings.population), starts if generation == 0 else [])
                scores = np.full((len(self.problem.tiers), len(self.merits)), np.nan)
                scores[guide.level] = self.merits
                kept: dict[str, Any] = {"front": [point.genes for point in self.front], "pool": stock.rows}
                variety = operators.genetic_spread(genome, self.population)
                yield Generation(min(self.spent / budget, 1.0), self.population[0], scores, variety, kept)
        return (yield from self._final(guides[-1]))

    def _in_use(self) -> list[Array]:
        return [*self.population, *(point.genes for point in self.front)]

    def _restock(self, stock: Stock, base: Array, guide: Guide, count: int) -> Generator[Any, Any, Stock]:
        """Keep the base, the newest and the sensors in use, and add near copies of the last."""
        parents = [self.population[0]] * len(self.population) + self.population * 2 + self._in_use()
        rows = neighbours(self.rng, self.genes, np.concatenate(parents), count)
        new = yield from Stock.surveyed(self.genes, guide, rows)
        self.spent += len(new)
        return stock.only(np.concatenate([base, stock.newest, *self._in_use()])).plus(new)

    def _improve(self, stock: Stock, evaluations: int, earlier_front: list[Array]) -> None:
        rng, genome, size = self.rng, self.genes.genome, self.settings.population
        assert genome.rows is not None
        market = Market.of(stock.pool, stock.spots, stock.fixed, genome.rows, rng)
        on_front = int(evaluations * self.settings.front_share) // size
        steps = evaluations // size - on_front
        chains = [(self.rules, stock.members(start), steps) for start in self._starts()]
        plain = self.rules._replace(price_weight=0.0, required=np.zeros_like(self.rules.required))
        chains += [(plain, stock.members(genes), 1) for genes in earlier_front]
        for cap in self._caps(stock, min(2 * size, on_front * size)):
            affordable = [point.genes for point in self.front if point.price <= cap][-1:]
            start = stock.members(affordable[0]) if affordable else np.empty(0, np.int64)
            chains.append((plain._replace(max_price=cap), start, max(on_front // 2, 1)))
        heats, seeds = 10 ** rng.uniform(-4.3, -2.7, len(chains)), rng.integers(2**62, size=len(chains))
        walked: dict[int, Walked] = {}
        turns = rng.permutation(len(chains)).tolist()  # long and short chains, evenly over the threads

        def share(first: int, last: int) -> None:
            for chain in turns[first:last]:
                rules, start, length = chains[chain]
                walked[chain] = walk(stock.pool, market, rules, start, length, heats[chain], seeds[chain])

        spread(share, len(chains))
        self.spent += sum(steps for _, _, steps in chains)
        ranked = sorted((walked[chain] for chain in range(size)), key=lambda each: -each.merit)
        self.population = [stock.genes(each.members) for each in ranked]
        self.merits = np.array([each.merit for each in ranked])
        found = [entry for chain in range(len(chains)) for entry in walked[chain].front]
        self._extend_front(stock, found)

    def _starts(self) -> list[Array]:
        """The better half lives on. The others' places go to crossed pairs, and one to a restart."""
        size, nothing = self.settings.population, np.empty((0, 5))
        if not self.population:
            return [nothing] * size
        starts = distinct(self.population)[: size // 2]
        while len(starts) < size - 1:
            first, second = (self.population[i] for i in operators.binary_tournament(self.rng, -self.merits, 2))
            starts.append(operators.sector_crossover(self.rng, self.genes.genome, first, second)[0])
        return [*starts, nothing]

    def _caps(self, stock: Stock, count: int) -> list[float]:
        """Prices for the front's chains, from the cheapest layout to one at which the dearest part has room."""
        prices, own = stock.pool.prices[stock.fixed :], stock.pool.prices[: stock.fixed].sum()
        winner = stock.pool.prices[stock.members(self.population[0])].sum() if self.population else 0.0
        top = min(own + max(3 * winner, 2 * prices.max()), self.rules.max_price, 1.0)
        shares = ((np.arange(count) + self.rng.random(count)) / max(count, 1)) ** 2
        return (own + prices.min() + shares * (top - own - prices.min())).tolist()

    def _extend_front(self, stock: Stock, found: list[tuple[float, Array]]) -> None:
        own = stock.pool.prices[: stock.fixed].sum()
        entries: list[tuple[float, float, Any]] = [(point.price, point.coverage, point) for point in self.front]
        entries += [(round(own + stock.pool.prices[members].sum(), 9), each, members) for each, members in found]
        self.front = []
        for price, coverage, what in sorted(entries, key=lambda entry: (entry[0], -entry[1])):
            if coverage >= FRONT_STEP + (self.front[-1].coverage if self.front else 0.0):
                self.front.append(what if isinstance(what, Point) else Point(price, coverage, stock.genes(what)))

    def _final(self, guide: Guide) -> Search:
        top, finalists = len(self.problem.tiers) - 1, distinct(self.population)
        if guide.level == top:
            ranking = yield Request(finalists, cases=guide.cases, tier=top)
            return finalists[ranking.order[0]]
        # The guide may have misjudged whole families of layouts, so the ladder also picks from the front.
        rivals = distinct(self._in_use())
        ranking = yield Request(rivals, keep=2)
        finalists = distinct([*finalists[:4], *(rivals[index] for index in ranking.order[:2])])
        ranking = yield Request(finalists, cases=self.problem.draw_cases(self.rng, self.settings.final_spans), tier=top)
        # The guide saw more traffic than this, so its favourite stays unless another one is clearly ahead.
        fitness = ranking.metrics[top]["fitness"]
        leads = (fitness - fitness[0])[:, np.isfinite(fitness).all(axis=0)]
        if leads.shape[1] < 2:
            return finalists[ranking.order[0]]
        sure_leads = leads.mean(axis=1) - CLEAR_LEAD * leads.std(axis=1, ddof=1) / np.sqrt(leads.shape[1])
        return finalists[int(np.argmax(sure_leads))]
