"""The sensor paper's Eq. 1 over bitsets, and what a layout loses for a requirement that it breaks."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from roadbed.envs.compiled import Array, inline, kernel, spread
from roadbed.envs.sensing.bitsets import Bitsets, count_bits
from roadbed.envs.sensing.requirements import Requirements

SINGLE, DOUBLE, ANY_ONE_LOST = range(3)
SHORTFALL_PENALTY = 10.0  # a point missing in a required zone costs as much as ten points anywhere
BREACH_PENALTY = 1000.0  # over budget or too close together: worse than any layout that can be built


class Rules(NamedTuple):
    """Requirements as kernels read them."""

    price_weight: float
    max_price: float
    spacing: float  # m
    redundancy: int
    required: Array  # (measures,) least coverage

    @classmethod
    def of(cls, asked: Requirements, spacing_m: float = 0.0) -> Self:
        redundancy = ("none", "double", "any-one-lost").index(asked.redundancy)
        required = np.array([0.0, *(zone.min_coverage for zone in asked.zones)])
        return cls(float(asked.price_weight), asked.max_price or math.inf, float(spacing_m), redundancy, required)


class Pool(NamedTuple):
    """Sensors to make layouts of: their Bitsets, with their prices and positions."""

    bits: Array
    weights: Array
    totals: Array
    prices: Array
    positions: Array

    @classmethod
    def of(cls, bitsets: Bitsets, prices: Array, positions: Array) -> Self:
        return cls(bitsets.bits, bitsets.weights, bitsets.totals, prices, positions)


@dataclass(frozen=True, eq=False)
class Scores:
    """Some layouts on one span. Fitness and coverage are NaN where there was no sighting."""

    fitness: Array  # (layouts,) Eq. 1
    penalty: Array  # (layouts,) 0 if every requirement is met
    coverage: Array  # (layouts, measures)


def score(pool: Pool, rules: Rules, members: Array, starts: Array) -> Scores:
    """Score layouts. Layout i holds the pool's sensors members[starts[i]:starts[i + 1]]."""
    count = len(starts) - 1
    scores = Scores(np.empty(count), np.empty(count), np.empty((count, len(pool.totals))))

    def share(start: int, stop: int) -> None:
        unions = np.empty((2, pool.bits.shape[1]), np.uint64)
        _score(start, stop, pool, rules, members, starts, unions, scores.fitness, scores.penalty, scores.coverage)

    spread(share, count, grain=1 + 30_000 // (1 + pool.bits.shape[1]))
    return scores


@inline
def too_close(pool: Pool, one: int, other: int, spacing: float) -> bool:
    squared = 0.0
    for k in range(3):
        squared += (pool.positions[one, k] - pool.positions[other, k]) ** 2
    return squared < spacing * spacing - 1e-9


@inline
def equation_1(rules: Rules, price: float, coverage: float) -> float:
    return max(1.0 - rules.price_weight * price, 0.0) * coverage


@kernel
def judge(pool: Pool, rules: Rules, members: Array, unions: Array, coverage: Array) -> tuple[float, float, float]:
    """One layout's fitness, penalty and price. Fills its coverage, and `unions`: what it detects once, and twice."""
    words, price, breaches = pool.bits.shape[1], 0.0, 0.0
    once, twice = unions[0], unions[1]
    for word in range(words):
        once[word] = twice[word] = 0
    for place in range(len(members)):
        bits = pool.bits[members[place]]
        price += pool.prices[members[place]]
        for word in range(words):
            twice[word] |= once[word] & bits[word]
            once[word] |= bits[word]
        for earlier in range(place if rules.spacing > 0.0 else 0):
            breaches += too_close(pool, members[place], members[earlier], rules.spacing)
    if price > rules.max_price + 1e-9:
        breaches += price / rules.max_price

    penalty, counted = BREACH_PENALTY * breaches, twice if rules.redundancy == DOUBLE else once
    for measure in range(len(coverage)):
        weights, detected, worst_loss = pool.weights[measure], 0.0, 0.0
        for word in range(words):
            detected += weights[word] * count_bits(counted[word])
        for place in range(len(members) if rules.redundancy == ANY_ONE_LOST else 0):
            loss = 0.0
            for word in range(words):
                loss += weights[word] * count_bits(pool.bits[members[place], word] & ~twice[word])
            worst_loss = max(worst_loss, loss)
        coverage[measure] = (detected - worst_loss) / pool.totals[measure]
        if coverage[measure] < rules.required[measure]:
            penalty += SHORTFALL_PENALTY * (rules.required[measure] - coverage[measure])
    return equation_1(rules, price, coverage[0]), penalty, price


@kernel
def _score(
    start: int,
    stop: int,
    pool: Pool,
    rules: Rules,
    members: Array,
    starts: Array,
    unions: Array,
    fitness: Array,
    penalty: Array,
    coverage: Array,
) -> None:
    for layout in range(start, stop):
        own = members[starts[layout] : starts[layout + 1]]
        fitness[layout], penalty[layout], _ = judge(pool, rules, own, unions, coverage[layout])
