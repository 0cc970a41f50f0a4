"""The five generational genetic algorithms of Onieva et al. (§4.1), for any problem that is made of cases."""

from collections.abc import Callable

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings, unknown
from roadbed.evolution.algorithms.base_fitness import BaseFitness, BaseFitnessSettings
from roadbed.evolution.algorithms.case_selection import CaseSelector, CaseSettings, CaseTraits
from roadbed.evolution.algorithms.strategy import pairs_run
from roadbed.evolution.genomes import Genome
from roadbed.evolution.operators import binary_tournament, blend_crossover, genetic_spread, uniform_mutation
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem

CASE_GAS = ("ga-static", "ga-dynamic", "ga-coevol", "gabf-direct", "gabf-similar")


class CaseGaSettings(Settings):
    population: int = Field(50, ge=2, le=100_000)
    """Candidates in a generation. The best one survives, and is scored again."""
    alpha: float = Field(0.5, ge=0, le=10)
    """α of the BLX-α crossover."""
    mutations: float = Field(2.0, ge=0)
    """Mean number of a child's genes that are reset at random."""
    cases: CaseSettings = CaseSettings()
    """The cases that score a generation."""
    base_fitness: BaseFitnessSettings = BaseFitnessSettings()
    """For gabf-direct and gabf-similar."""


def case_ga(
    name: str,
    problem: Problem,
    rng: np.random.Generator,
    budget: int,
    settings: CaseGaSettings | None = None,
    traits: CaseTraits | None = None,
    repair: Callable[[Array], Array] = lambda population: population,
) -> Search:
    """Run whole generations until `budget` pairs of a candidate and a case are spent.

    `repair` restores what must hold among a population's genes after they change.
    """
    settings, traits, genome = settings or CaseGaSettings(), traits or CaseTraits(), problem.genome
    if name not in CASE_GAS:
        raise InputError(unknown("algorithm", name, CASE_GAS))
    if genome.rows is not None:
        raise InputError(f"{name} needs a genome of fixed length")
    if name == "ga-coevol" and traits.genome is None:
        raise InputError("ga-coevol needs a problem whose cases have a genome")
    inheritance = settings.base_fitness.similarity if name == "gabf-similar" else "direct"
    base = BaseFitness(settings.base_fitness, inheritance) if name.startswith("gabf") else None
    selector = CaseSelector(problem, settings.cases, traits, rng)
    mutation_chance, scale = settings.mutations / len(genome.lower), np.maximum(genome.width, 1e-300)

    population, cases, spent = repair(genome.random_rows(rng, settings.population)), selector.choose(0.0), 0
    while True:
        ranking: Ranking = yield Request(population, keep=len(population) // 2, cases=cases)
        spent += max(len(population) * len(cases), pairs_run(ranking))
        losses, case_losses = _losses(problem, ranking, len(cases))
        if base is not None:
            losses = base.update(losses)
        best = population[losses.argmin()]
        yield Generation(min(spent / budget, 1.0), best, ranking.scores, genetic_spread(genome, population))
        if spent >= budget:
            return best

        children, parents = _breed(rng, genome, population, losses, settings.alpha, mutation_chance)
        children = repair(children)
        if base is not None:
            base.breed(population / scale, children / scale, parents)
        population = children
        if name == "ga-coevol" and traits.genome is not None:  # Eq. 7: a case is as fit as it makes candidates unfit
            cases, _ = _breed(rng, traits.genome, cases, -case_losses, settings.alpha, mutation_chance)
        elif name != "ga-static":
            selector.record(cases, case_losses)
            cases = selector.choose(spent / budget)


def _breed(
    rng: np.random.Generator, genome: Genome, population: Array, losses: Array, alpha: float, mutation_chance: float
) -> tuple[Array, Array]:
    """The next generation, led by the best of this one, and each child's two parents."""
    couples = binary_tournament(rng, losses, 2 * ((len(population) + 1) // 2)).reshape(-1, 2)
    parents = np.concatenate([couples, couples[:, ::-1]])[: len(population)]
    children = blend_crossover(rng, genome, population[parents[:, 0]], population[parents[:, 1]], alpha)
    children = uniform_mutation(rng, genome, children, rng.random(children.shape) < mutation_chance)
    parents[0] = losses.argmin()
    children[0] = population[parents[0, 0]]
    return children, parents


def _losses(problem: Problem, ranking: Ranking, case_count: int) -> tuple[Array, Array]:
    """Each candidate's loss, and each case's mean loss, on the first tier that was run.

    Higher tiers have scales of their own, so they only decide which candidate gets which of these losses.
    """
    first = next(level for level, metrics in enumerate(ranking.metrics) if metrics)
    losses = np.empty(len(ranking.order))
    losses[ranking.order] = np.sort(problem.loss(ranking.scores[first]))
    by_case = problem.loss(ranking.metrics[first]["fitness"][:, :case_count])
    known = np.isfinite(by_case)
    return losses, np.where(known, by_case, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
