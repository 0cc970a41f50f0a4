"""Selection, crossover and mutation, as plain functions. Selection takes losses: less is better."""

import numpy as np
from scipy.stats import rankdata

from roadbed.envs.compiled import Array
from roadbed.evolution.genomes import Genome
from roadbed.evolution.tiers import Candidates


def roulette_chances(losses: Array, scaling: float) -> Array:
    """Linear scaling: the best is `scaling` times as likely as the mean one, or less if the worst would go under 0."""
    valid = np.isfinite(losses)
    if not valid.any():
        return np.full(len(losses), 1 / len(losses))
    lead = np.where(valid, losses[valid].mean() - losses, 0.0)
    slope = min((scaling - 1) / lead.max(), -1 / lead.min()) if lead.max() > 0 > lead.min() else 0.0
    weights = np.maximum(1 + slope * lead, 0.0) * valid
    return weights / weights.sum()


def roulette_selection(rng: np.random.Generator, losses: Array, count: int, scaling: float) -> Array:
    return rng.choice(len(losses), count, p=roulette_chances(losses, scaling))


def rank_selection(rng: np.random.Generator, losses: Array, count: int, scaling: float) -> Array:
    return roulette_selection(rng, rankdata(losses), count, scaling)


def elitist_selection(losses: Array, count: int, elite: int) -> Array:
    """The best `elite`, repeated in turn to make `count`."""
    return np.resize(np.argsort(losses, kind="stable")[:elite], count)


def binary_tournament(rng: np.random.Generator, losses: Array, count: int) -> Array:
    first, second = rng.integers(len(losses), size=(2, count))
    return np.where(losses[first] <= losses[second], first, second)


def point_crossover(rng: np.random.Generator, first: Array, second: Array, points: int) -> tuple[Array, Array]:
    """Swap genes after one cut, or between two. Cuts fall within the shorter parent."""
    shared = min(first.size, second.size)
    cuts = np.sort(rng.choice(np.arange(1, shared), min(points, shared - 1), replace=False))
    one, other = first.ravel(), second.ravel()
    for cut in cuts:
        one, other = np.r_[one[:cut], other[cut:]], np.r_[other[:cut], one[cut:]]
    return one.reshape(-1, *first.shape[1:]), other.reshape(-1, *first.shape[1:])


def sector_crossover(rng: np.random.Generator, genome: Genome, first: Array, second: Array) -> tuple[Array, Array]:
    """Swap the rows whose first gene lies past one random value, so that the number of rows is conserved.

    With an angle around a body as that gene, this swaps a sector (the sensor paper's Fig. 7). A cut that would leave a
    child too few or too many rows changes nothing.
    """
    assert genome.rows is not None
    cut = genome.random_rows(rng, 1)[0, 0]
    one = np.concatenate([first[first[:, 0] < cut], second[second[:, 0] >= cut]])
    other = np.concatenate([second[second[:, 0] < cut], first[first[:, 0] >= cut]])
    fits = all(genome.rows[0] <= len(child) <= genome.rows[1] for child in (one, other))
    return (one, other) if fits else (first, second)


def blend_crossover(rng: np.random.Generator, genome: Genome, first: Array, second: Array, alpha: float) -> Array:
    """BLX-α: one child for each pair of parents, given as two arrays of one shape."""
    return genome.repair(first + (second - first) * rng.uniform(-alpha, 1 + alpha, first.shape))


def one_gene(rng: np.random.Generator, genome: Genome, genes: Array) -> Array:
    """A mask that picks one gene, among those that have more than one value."""
    mask = np.zeros(genes.shape, bool)
    free = np.flatnonzero(np.broadcast_to(genome.upper > genome.lower, genes.shape))
    mask.flat[rng.choice(free, min(1, len(free)))] = True
    return mask


def uniform_mutation(rng: np.random.Generator, genome: Genome, genes: Array, mask: Array) -> Array:
    """Random resetting: draw the masked genes anew from their whole range."""
    return np.where(mask, genome.from_unit(rng.random(genes.shape)), genes)


def gaussian_mutation(
    rng: np.random.Generator, genome: Genome, genes: Array, mask: Array, sigma: Array | float
) -> Array:
    """Move the masked genes; `sigma` is a share of each gene's range."""
    return genome.repair(genes + mask * sigma * genome.width * rng.standard_normal(genes.shape))


def insertion(rng: np.random.Generator, genome: Genome, genes: Array) -> Array:
    """Add a random row at a random place, if there is room."""
    if genome.rows is None or len(genes) >= genome.rows[1]:
        return genes
    return np.insert(genes, rng.integers(len(genes) + 1), genome.random_rows(rng, 1), axis=0)


def deletion(rng: np.random.Generator, genome: Genome, genes: Array) -> Array:
    """Remove a random row, if one can be spared."""
    if genome.rows is None or len(genes) <= genome.rows[0]:
        return genes
    return np.delete(genes, rng.integers(len(genes)), axis=0)


def genetic_spread(genome: Genome, population: Candidates) -> float:
    """Mean distance from the population's centre of mass, per gene, with each gene's range as 1.

    Rows are matched in order; a gene's centre is taken over the candidates that are long enough to have it.
    """
    scaled = [(genes / np.maximum(genome.width, 1e-300)).ravel() for genes in population]
    padded = np.full((len(scaled), max(map(len, scaled))), np.nan)
    for row, genes in zip(padded, scaled, strict=True):
        row[: len(genes)] = genes
    return float(np.sqrt(np.nanmean((padded - np.nanmean(padded, axis=0)) ** 2, axis=1)).mean())
