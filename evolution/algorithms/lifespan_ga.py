"""The sensor paper's GA (its Fig. 2): parents are re-evaluated, and compete with their children for a place."""

from typing import Literal, TypeAlias

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings
from roadbed.evolution import operators
from roadbed.evolution.genomes import Genome
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem, distinct

Selection: TypeAlias = Literal["roulette", "rank", "elitist"]


class LifespanSettings(Settings):
    """The defaults are the paper's (§3.3, Table 1). Each probability is per individual."""

    population: int = Field(50, ge=2, le=100_000)
    generations: int = Field(200, ge=1, le=10**7)
    """The length of a run that has no budget."""
    parent_selection: Selection = "roulette"
    survivor_selection: Selection = "elitist"
    """Prunes the pool of parents and children back to the population's size."""
    scaling: float = Field(2.0, ge=1, le=100)
    """In roulette and rank selection, the best is this many times as likely to be drawn as the mean one."""
    elite_share: float = Field(0.2, gt=0, le=1)
    """The share of the population that elitist parent selection copies."""
    crossover: Literal["auto", "one-point", "two-point", "sector"] = "auto"
    """`auto` is one-point for a fixed length, and swaps a sector (Fig. 7) for a variable one."""
    mutation: Literal["uniform", "gaussian"] = "uniform"
    sigma: float = Field(0.05, gt=0, le=1)
    """Of Gaussian mutation, as a share of the gene's range."""
    p_crossover: float = Field(0.2, ge=0, le=1)
    p_mutation: float = Field(0.182, ge=0, le=1)
    p_insertion: float = Field(0.05, ge=0, le=1)
    p_deletion: float = Field(0.05, ge=0, le=1)
    statistic: Literal["worst", "mean"] = "worst"
    """How the evaluations of a life span make one fitness."""
    final_spans: int = Field(100, ge=1, le=100_000)
    """The final test of all distinct individuals, on the top tier. It is not counted in the budget."""


def lifespan_ga(
    problem: Problem, rng: np.random.Generator, settings: LifespanSettings, budget: int | None = None
) -> Search:
    """Search until `budget` evaluations are spent or, without one, for `settings.generations`."""
    genome, size = problem.genome, settings.population
    noisy = any(tier.noisy for tier in problem.tiers)
    pool, spent, generation = [genome.random(rng) for _ in range(size)], 0, 0
    fresh = size
    while True:
        ranking = yield Request(pool, keep=size, statistic=settings.statistic, remember=True)
        losses = _losses(problem, ranking)
        kept = _select(rng, settings, settings.survivor_selection, losses, size, elite=size)
        kept = kept[np.argsort(losses[kept], kind="stable")]
        population = [pool[index] for index in kept]

        # A steady test judges an individual once. A generation counts at least 1, so that a run always ends.
        spent += len(pool) if noisy else max(fresh, 1)
        progress = spent / budget if budget else generation / settings.generations
        spread = operators.genetic_spread(genome, population)
        proven = [index for index in kept if index < size or not noisy] or kept  # a newborn may only have been lucky
        yield Generation(min(progress, 1.0), pool[proven[0]], ranking.scores[:, kept], spread)

        elite = max(round(settings.elite_share * size), 1)
        parents = _select(rng, settings, settings.parent_selection, losses[kept], size, elite)
        children = _breed(rng, genome, settings, [population[index] for index in rng.permutation(parents)])
        pool, fresh, generation = population + children, len(children), generation + 1
        if progress >= 1 or (budget and spent + (len(pool) if noisy else fresh) > budget):
            break

    finalists, cases = distinct(population), problem.draw_cases(rng, settings.final_spans)
    ranking = yield Request(finalists, cases=cases, tier=-1, statistic=settings.statistic)
    return finalists[ranking.order[0]]


def _losses(problem: Problem, ranking: Ranking) -> Array:
    """Fitness where all were judged on one tier; otherwise places, since the scores of two tiers are not alike."""
    alike = np.ptp(ranking.reached) == 0
    return problem.loss(ranking.fitness) if alike else ranking.places.astype(float)


def _select(
    rng: np.random.Generator, settings: LifespanSettings, scheme: Selection, losses: Array, count: int, elite: int
) -> Array:
    if scheme == "elitist":
        return operators.elitist_selection(losses, count, elite)
    select = operators.roulette_selection if scheme == "roulette" else operators.rank_selection
    return select(rng, losses, count, settings.scaling)


def _breed(rng: np.random.Generator, genome: Genome, settings: LifespanSettings, parents: list[Array]) -> list[Array]:
    """The children. A parent that no operator touched is in the pool already, and so is no child."""
    children = list(parents)
    for pair in np.flatnonzero(rng.random(len(parents) // 2) < settings.p_crossover) * 2:
        children[pair : pair + 2] = _cross(rng, genome, settings, parents[pair], parents[pair + 1])
    chances = [settings.p_mutation, settings.p_insertion, settings.p_deletion]
    for index, operator in np.argwhere(rng.random((len(parents), 3)) < chances).tolist():
        genes = children[index]
        if operator > 0:
            children[index] = (operators.insertion if operator == 1 else operators.deletion)(rng, genome, genes)
        elif settings.mutation == "uniform":
            children[index] = operators.uniform_mutation(rng, genome, genes, operators.one_gene(rng, genome, genes))
        else:
            mask = operators.one_gene(rng, genome, genes)
            children[index] = operators.gaussian_mutation(rng, genome, genes, mask, settings.sigma)
    return [child for child, parent in zip(children, parents, strict=True) if child is not parent]


def _cross(
    rng: np.random.Generator, genome: Genome, settings: LifespanSettings, first: Array, second: Array
) -> tuple[Array, Array]:
    variable = genome.rows is not None and genome.rows[0] < genome.rows[1]
    if settings.crossover == "sector" or (settings.crossover == "auto" and variable):
        return operators.sector_crossover(rng, genome, first, second)
    return operators.point_crossover(rng, first, second, 2 if settings.crossover == "two-point" else 1)
