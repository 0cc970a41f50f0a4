"""A tier is one test of candidates on cases; a problem is a genome and its tiers, cheap to costly."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.genomes import Genome

Candidates: TypeAlias = Sequence[Array] | Array  # a list of genes, or, if all are alike in shape, one array
Metrics: TypeAlias = dict[str, Array]  # name → (candidates, cases); always holds "fitness"

# A search draws its seeds from below this number and validation from above it, so the two never meet.
FIRST_UNSEEN_SEED = 2**52


@dataclass(frozen=True)
class Tier:
    """One test. A result depends on its candidate and its case alone, never on the rest of the batch."""

    name: str
    measure: Callable[[Candidates, Array], Metrics]
    """Metrics for every pair of a candidate and a case. It must pickle, to reach a worker."""
    cost: float = 1.0
    """Nominal seconds for one pair. Decisions rest on this count, never on the clock."""
    case_cost: float = 0.0
    """Nominal seconds for one case, however many candidates share it."""
    cases: int = 1
    """Cases in one evaluation, where the algorithm does not choose them."""
    noisy: bool = True
    """False if every case gives the same result."""
    survey: Callable[[Candidates, Array], Any] | None = None
    """Finer results than metrics, for an algorithm that knows the problem's structure. Priced like `measure`."""
    batch: int = 1
    """The fewest pairs worth measuring in one call, for a tier that spreads them over threads itself."""

    def price(self, candidates: int, cases: int) -> float:
        """What a batch counts for, in nominal seconds."""
        return cases * (self.case_cost + candidates * self.cost)


def draw_seeds(rng: np.random.Generator, count: int) -> Array:
    """The simplest cases."""
    return rng.integers(FIRST_UNSEEN_SEED, size=count)


def unseen_seeds(seed: int, count: int) -> Array:
    """Seeds that no search draws."""
    return np.random.default_rng(seed).integers(FIRST_UNSEEN_SEED, 2 * FIRST_UNSEEN_SEED, size=count)


@dataclass(frozen=True)
class Problem:
    """What a search is given."""

    genome: Genome
    tiers: Sequence[Tier]
    maximise: bool = False
    draw_cases: Callable[[np.random.Generator, int], Array] = draw_seeds
    """Cases along the first axis, which every tier understands."""

    def loss(self, fitness: Array) -> Array:
        """Fitness with less as better. A failed evaluation (NaN or infinite) is worse than any other."""
        return np.where(np.isfinite(fitness), -fitness if self.maximise else fitness, np.inf)


def take(candidates: Candidates, indices: Array) -> Candidates:
    """Some of the candidates."""
    return candidates[indices] if isinstance(candidates, np.ndarray) else [candidates[i] for i in indices]


def distinct(candidates: Candidates) -> list[Array]:
    """The candidates without their repeats, in order."""
    return list({genes.tobytes(): genes for genes in candidates}.values())


def gene_keys(candidates: Candidates) -> list[bytes]:
    """Each candidate's genes as bytes, by which it is known again."""
    if isinstance(candidates, np.ndarray) and candidates.size:
        rows = np.ascontiguousarray(candidates, float).reshape(len(candidates), -1)
        return rows.view(f"V{rows.shape[1] * 8}").ravel().tolist()
    return [np.asarray(genes, float).tobytes() for genes in candidates]


def empty_cases(fitness: Array) -> Array:
    """Which cases held nothing to score: NaN for all who did not fail outright. Any other NaN is a failure."""
    return np.asarray(np.isnan(fitness).any(axis=0) & ~np.isfinite(fitness).any(axis=0))
