"""The search for a problem of unknown structure."""

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.algorithms.strategy import pairs_run
from roadbed.evolution.genomes import Genome
from roadbed.evolution.operators import binary_tournament, deletion, genetic_spread, insertion, one_gene
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem, distinct

STEPS = (1e-3, 0.3)  # a mutation's size is log-uniform between these shares of a gene's range
RESIZING = 0.15  # chance of an insertion, and of a deletion
RUNNERS_UP = 20  # earlier leaders that are tried at one time, the latest first


def genetic_search(problem: Problem, rng: np.random.Generator, budget: int, size: int) -> Search:
    """A (µ + λ) genetic algorithm for any genome. It spends about `budget` pairs of a candidate and a case."""
    genome, noisy = problem.genome, problem.tiers[-1].noisy
    pool = [genome.random(rng) for _ in range(min(2 * size, budget))]
    fresh, spent = len(pool), 0.0
    while True:
        ranking: Ranking = yield Request(pool, keep=size, remember=noisy)
        spent += max(fresh, pairs_run(ranking) * (1 if noisy else fresh / len(pool))) + ranking.audit_pairs
        parents = distinct([pool[place] for place in ranking.order])[:size]
        yield Generation(min(spent / budget, 1.0), parents[0], ranking.scores, genetic_spread(genome, parents))
        if spent >= budget:
            break
        couples = binary_tournament(rng, np.arange(len(parents)), 2 * size).reshape(-1, 2)
        children = [
            _mutated(rng, genome, _crossed(rng, genome, parents[one], parents[other])) for one, other in couples
        ]
        pool, fresh = parents + children, size
    ranking = yield Request(parents, tier=-1, remember=noisy)
    return parents[ranking.order[0]]


def _crossed(rng: np.random.Generator, genome: Genome, first: Array, second: Array) -> Array:
    """Each gene, or each row that both have, from either parent."""
    shared, child = min(len(first), len(second)), first.copy()
    swapped = np.flatnonzero(rng.random(shared) < 0.5)
    if genome.rows is None or rng.random() < 0.5:  # rows that have shifted seldom mix well
        child[swapped] = second[swapped]
    return child


def _mutated(rng: np.random.Generator, genome: Genome, genes: Array) -> Array:
    resizing = rng.random() / RESIZING if genome.rows else np.inf
    if resizing < 2:
        return (insertion if resizing < 1 else deletion)(rng, genome, genes)
    mask = one_gene(rng, genome, genes) | (rng.random(genes.shape) < 1 / genes.size)
    moves = np.exp(rng.uniform(*np.log(STEPS))) * genome.width * rng.standard_normal(genes.shape)
    moves = np.where(
        genome.integer, np.sign(moves) * np.ceil(np.abs(moves)), moves
    )  # a whole number moves by 1 or more
    moved = genes + mask * moves
    blocked = genome.integer & ~genome.periodic & (genome.repair(moved) == genes)
    return genome.repair(np.where(blocked, genes - mask * moves, moved))


def checked(search: Search) -> Search:
    """Run the winner on the top tier, which it may never have met. If it fails there, an earlier leader wins."""
    leaders: list[Array] = []
    answer = None
    try:
        while True:
            asked = search.send(answer)
            if isinstance(asked, Generation) and not (leaders and np.array_equal(leaders[-1], asked.best)):
                leaders.append(asked.best)
            answer = yield asked
    except StopIteration as end:
        winner: Array = end.value
    for rivals in [[winner], *(leaders[max(end - RUNNERS_UP, 0) : end] for end in range(len(leaders), 0, -RUNNERS_UP))]:
        ranking: Ranking = yield Request(rivals, tier=-1)
        if np.isfinite(ranking.fitness[ranking.order[0]]):
            return rivals[ranking.order[0]]
    return winner
