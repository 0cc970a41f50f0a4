"""Bitset scoring against plain arithmetic on booleans."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.sensing.bitsets import Bitsets, Packing
from roadbed.envs.sensing.requirements import Requirements
from roadbed.envs.sensing.scoring import Pool, Rules, score
from roadbed.envs.world.vehicles import load_vehicle

ZONES = [{"name": "ahead", "x_m": [0, 50], "weight": 3}, {"name": "left", "y_m": [5, 50], "weight": 0.5}]


def scored(seen, x, y, asked=None, counts=None, prices=None, positions=None, spacing=0.0):
    asked = Requirements.parse(asked or {}, "test")
    bitsets = Packing(load_vehicle("car").bodies(x, y, 0 * x), asked.zones, counts).pack(seen)
    prices = np.full(len(seen), 0.01) if prices is None else prices
    pool = Pool.of(bitsets, prices, np.zeros((len(seen), 3)) if positions is None else positions)
    return score(pool, Rules.of(asked, spacing), np.arange(len(seen)), np.array([0, len(seen)]))


@given(st.integers(0, 10**6), st.integers(1, 300), st.sampled_from(["none", "double", "any-one-lost"]))
def test_equation_1_with_counts_zones_and_redundancy(seed, sightings, redundancy):
    rng = np.random.default_rng(seed)
    seen, prices = rng.random((5, sightings)) < 0.3, rng.uniform(0, 0.1, 5)
    (x, y), counts = rng.uniform(-20, 20, (2, sightings)), rng.integers(1, 1000, sightings)
    found = scored(seen, x, y, {"zones": ZONES, "redundancy": redundancy}, counts, prices)

    def coverage(weights):
        if redundancy == "any-one-lost":
            return min(np.delete(seen, lost, 0).any(axis=0) @ weights for lost in range(5)) / weights.sum()
        return (seen.sum(axis=0) >= 1 + (redundancy == "double")) @ weights / weights.sum()

    overall = coverage(counts * np.where(y >= 5, 0.5, np.where(x >= 0, 3, 1)))
    assert found.fitness[0] == pytest.approx((1 - prices.sum()) * overall)
    for measure, inside in ((1, x >= 0), (2, y >= 5)):
        expected = coverage(counts * inside) if inside.any() else np.nan
        assert found.coverage[0, measure] == pytest.approx(expected, nan_ok=True)


def test_fitness_stops_at_zero():
    assert scored(np.ones((3, 1), bool), np.ones(1), np.ones(1), prices=np.full(3, 0.5)).fitness[0] == 0


def test_a_span_with_no_sighting_has_no_score():
    assert np.isnan(scored(np.zeros((2, 0), bool), np.zeros(0), np.zeros(0)).fitness[0])


def test_each_broken_requirement_costs_and_a_met_one_does_not():
    seen, x, y = np.array([[True, False], [True, False]]), np.array([5.0, 9.0]), np.zeros(2)
    apart = np.array([[0, 0, 0], [0, 0.2, 0.0]])

    def penalty(spacing=0.2, least=0.5, max_price=0.02):
        asked = {"max_price": max_price, "zones": [ZONES[0] | {"min_coverage": least}]}
        return scored(seen, x, y, asked, positions=apart, spacing=spacing).penalty[0]

    assert penalty() == 0
    assert 0 < penalty(least=0.6) < penalty(least=1.0) < min(penalty(spacing=0.21), penalty(max_price=0.019))


def test_spans_count_by_their_length_and_an_empty_one_not_at_all():
    def span(*seen):
        bodies = load_vehicle("car").bodies(*np.ones((3, len(seen))))
        return Packing(bodies, ()).pack(np.array([seen], bool))

    joined = Bitsets.mean([span(True), span(), span(True, False, False, False)], np.array([1, 50, 3]))
    assert np.bitwise_count(joined.bits[0]) @ joined.weights[0] / joined.totals[0] == pytest.approx((1 + 3 / 4) / 4)
