"""An evolution strategy for genomes of fixed length: CMA-ES, restarted with twice the population when it settles."""

import math
from dataclasses import dataclass

import numpy as np
from cmaes import CMA, SepCMA
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings
from roadbed.evolution.genomes import Genome
from roadbed.evolution.operators import genetic_spread
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem, distinct

MOST_FULL_DIMENSIONS = 100  # beyond it only each coordinate's own variance is learnt, in linear time


class StrategySettings(Settings):
    population: int = Field(0, ge=0, le=100_000)
    """Candidates in a generation, at least 4. With 0 it follows from the number of genes."""
    step: float = Field(0.25, gt=0, le=1)
    """The first generation's standard deviation, as a share of each gene's range."""


@dataclass(frozen=True, eq=False)
class Prior:
    """What is known of good genes beforehand."""

    start: Array  # (genes,) where the search begins
    directions: Array | None = None  # (k, genes) the only ways it moves, in shares of each gene's range


def evolution_strategy(
    problem: Problem,
    rng: np.random.Generator,
    budget: int,
    settings: StrategySettings | None = None,
    prior: Prior | None = None,
) -> Search:
    """Spend about `budget` pairs of a candidate and a case, counted over all tiers.

    On a noisy problem the winner is the distribution's centre, which averages the noise out; the best candidate seen
    would only be the luckiest.
    """
    settings, genome, first = settings or StrategySettings(), problem.genome, problem.tiers[0]
    if genome.rows is not None:
        raise InputError("the evolution strategy needs a genome of fixed length")
    dimensions = len(genome.lower) if prior is None or prior.directions is None else len(prior.directions)
    size = max(4, settings.population or 4 + int(3 * math.log(dimensions)))
    finalists: list[Array] = []
    record, record_holder = np.inf, None  # on a top tier without noise
    spent = price = 0

    while spent + price <= budget:
        space = _Space(genome, prior or Prior(genome.from_unit(rng.uniform(0.25, 0.75, dimensions))))
        method = CMA if dimensions <= MOST_FULL_DIMENSIONS else SepCMA
        optimiser = method(np.zeros(dimensions), settings.step, seed=int(rng.integers(2**32)), population_size=size)
        finalists.append(space.genes(optimiser.mean))
        while spent + price <= budget:
            points = np.array([optimiser.ask() for _ in range(size)])
            candidates = space.genes(points)
            ranking: Ranking = yield Request(candidates, keep=size // 2)
            # A generation never counts for less than on the first tier, or skipping that tier would stretch the run.
            price = max(size * (first.cases if first.noisy else 1), pairs_run(ranking))
            spent += price
            optimiser.tell(list(zip(points, ranking.places.tolist(), strict=True)))
            finalists[-1] = space.genes(optimiser.mean)

            losses = problem.loss(ranking.scores[-1])
            if not problem.tiers[-1].noisy and losses.min() < record:
                record, record_holder = losses.min(), candidates[losses.argmin()]
            spread = genetic_spread(genome, candidates)
            best = finalists[-1] if record_holder is None else record_holder
            yield Generation(min(spent / budget, 1.0), best, ranking.scores, spread)
            if spread < 1e-9 or optimiser.should_stop():
                break
        size, price = 2 * size, 2 * price

    finalists = distinct(finalists if record_holder is None else [record_holder, *finalists])
    if len(finalists) == 1:
        return finalists[0]
    ranking = yield Request(np.array(finalists), tier=-1)
    return finalists[ranking.order[0]]


class _Space:
    """Maps unbounded points to genes. Single genes are mirrored at their bounds, so that no region is flat."""

    def __init__(self, genome: Genome, prior: Prior) -> None:
        self.genome, self.directions = genome, prior.directions
        self.origin = (prior.start - genome.lower + genome.integer / 2) / np.maximum(genome.width, 1e-300)

    def genes(self, points: Array) -> Array:
        if self.directions is not None:  # a direction moves many genes, and should go on when some reach a bound
            return self.genome.from_unit(self.origin + points @ self.directions)
        unit = self.origin + points
        return self.genome.from_unit(np.where(self.genome.periodic, unit % 1, 1 - np.abs(unit % 2 - 1)))


def pairs_run(ranking: Ranking) -> int:
    """Pairs of a candidate and a case behind a ranking, over all tiers."""
    scored = (np.count_nonzero(~np.isnan(metrics["fitness"])) for metrics in ranking.metrics if metrics)
    return int(sum(scored)) + ranking.audit_pairs
