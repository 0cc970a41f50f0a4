"""The sensor tests as tiers: a population's distinct sensors are cast once, and each layout is their union."""

from functools import cached_property
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.bitsets import Bitsets
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.scoring import Pool, score
from roadbed.envs.sensing.tiers import SPAN_TIERS, STEADY_TIERS, SensorTests
from roadbed.evolution.problems.layout_genes import LayoutGenes
from roadbed.evolution.tiers import Candidates, Metrics, Tier

# Nominal seconds for one layout on one case, and for a case however many layouts share it.
COSTS = {
    "static": (5e-6, 1e-4),
    "quasi-static": (2e-5, 3e-4),
    "coverage": (1e-4, 2e-4),
    "replay": (2e-4, 1e-3),
    "embodied": (1.5e-3, 0.12),
}
MAX_MEMO_BYTES = 128_000_000
SURVEY_SIGHTINGS = 12_000  # over all of a survey's spans: neighbouring frames say much the same


class LayoutTier:
    def __init__(self, name: str, tests: SensorTests, genes: LayoutGenes) -> None:
        self.name, self.tests, self.genes = name, tests, genes

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_memo"}

    def tier(self) -> Tier:
        cost, case_cost = COSTS[self.name]
        return Tier(self.name, self.measure, cost, case_cost, noisy=self.name not in STEADY_TIERS, survey=self.survey)

    def measure(self, candidates: Candidates, cases: Array) -> Metrics:
        """`fitness` is Eq. 1, less the penalty for any requirement that is broken."""
        genes, fixed = self.genes, len(self.genes.fixed)
        rows, starts = _flattened(candidates)
        keys, starts = genes.keys(genes.with_mirrors(rows)), starts * (1 + genes.symmetric)
        if self._memo is not None:
            members, pool = keys, self._recall(keys)
            pools: Any = [pool] * len(cases)
        else:
            keys, members = np.unique(keys, return_inverse=True)
            rig = Rig.join([genes.fixed, genes.rig(genes.rows(keys))])
            pools = (self._pool(rig, seed) for seed in cases.tolist())
        if fixed:
            own = np.tile(np.arange(fixed), len(candidates))
            members = np.insert(members + fixed, np.repeat(starts[:-1], fixed), own)
            starts = starts + fixed * np.arange(len(starts))
        scores = [score(pool, self.tests.rules, members, starts) for pool in pools]
        return {
            "fitness": np.column_stack([each.fitness - each.penalty for each in scores]),
            "coverage": np.column_stack([each.coverage[:, 0] for each in scores]),
        }

    def survey(self, candidates: Candidates, cases: Array) -> Bitsets:
        """What the fixed sensors detect, and then each candidate: one row of genes, with its mirror image."""
        genes, fixed = self.genes, len(self.genes.fixed)
        rig = Rig.join([genes.fixed, genes.rig(genes.with_mirrors(np.reshape(candidates, (-1, 5))))])
        lengths = self.tests.lengths(self.name, cases)
        every = self._stride(cases, lengths) if self.name in SPAN_TIERS else 1
        found = Bitsets.mean([self.tests.bitsets(rig, self.name, seed, every) for seed in cases.tolist()], lengths)
        if not genes.symmetric:
            return found
        bits = np.concatenate([found.bits[:fixed], found.bits[fixed::2] | found.bits[fixed + 1 :: 2]])
        return Bitsets(bits, found.weights, found.totals)

    def _stride(self, cases: Array, lengths: Array) -> int:
        """One frame in how many gives SURVEY_SIGHTINGS, to judge by the first few spans."""
        sample = [len(self.tests.source.scenes(seed).sightings) for seed in cases[:4].tolist()]
        return max(round(sum(sample) / lengths[:4].sum() * lengths.sum() / SURVEY_SIGHTINGS), 1)

    def _pool(self, rig: Rig, seed: int = 0) -> Pool:
        return Pool.of(self.tests.bitsets(rig, self.name, seed), rig.prices, rig.positions)

    @cached_property
    def _memo(self) -> tuple[Pool, Array] | None:
        """On a steady tier with few possible sensors: a row for each of them, and whether it is filled in yet."""
        if self.name not in STEADY_TIERS:
            return None
        own, count = self._pool(self.genes.fixed), self.genes.key_count
        if count * 8 * (own.bits.shape[1] + 4) > MAX_MEMO_BYTES:
            return None
        bits, prices, positions = (
            np.concatenate([values, np.zeros((count, *values.shape[1:]), values.dtype)])
            for values in (own.bits, own.prices, own.positions)
        )
        return own._replace(bits=bits, prices=prices, positions=positions), np.zeros(count, bool)

    def _recall(self, keys: Array) -> Pool:
        assert self._memo is not None
        pool, known = self._memo
        if len(new := keys[~known[keys]]):
            wanted = np.zeros_like(known)
            wanted[new] = True
            new = np.flatnonzero(wanted)
            found, rows = self._pool(self.genes.rig(self.genes.rows(new))), new + len(self.genes.fixed)
            pool.bits[rows], pool.prices[rows], pool.positions[rows] = found.bits, found.prices, found.positions
            known[new] = True
        return pool


def _flattened(candidates: Candidates) -> tuple[Array, Array]:
    """All the rows of all the candidates, and where each candidate's start."""
    if isinstance(candidates, np.ndarray):
        return candidates.reshape(-1, 5), np.arange(len(candidates) + 1) * candidates.shape[1]
    return np.concatenate(candidates), np.cumsum([0, *map(len, candidates)])
