"""`auto` and its bound, against known optima and brute force."""

import itertools
import math

import numpy as np
import pytest

from roadbed.envs.inputs import InputError
from roadbed.evolution import Ladder, evolve
from roadbed.evolution.problems.layout_tiers import LayoutTier
from roadbed.evolution.problems.studies import load_study

SMALL = {"tiers": ["coverage"], "budget": 12_000, "spans": {"seconds": 5, "recorded": 6, "validation": 4}}


def search(name, **changes):
    study = load_study(name, **changes)
    problem, generations = study.problem(), []
    ladder = Ladder(problem, study.seed)
    genes = ladder.run(study.search(problem, np.random.default_rng(study.seed)), generations.append)
    return study, genes, generations[-1].kept, ladder.evaluator.spent


def figures(study, genes):
    return study.tests.score(study.design(genes), "coverage")


def test_the_ring_reaches_its_known_optimum_and_proves_it():
    study, genes, kept, _ = search("paper-ring", seed=3)
    assert len(genes) == 20
    assert figures(study, genes).fitness[0] == pytest.approx(0.8)
    assert study.bound(genes, kept["pool"])["fitness"] == pytest.approx(0.8)


def test_another_radius_reaches_the_optimum_that_counting_gives():
    study, genes, _, _ = search("paper-ring", cheap_tests={"ring_radius_m": 5})
    arc = np.bitwise_count(study.tests.bitsets(study.coding.rig(study.coding.every_row()), "coverage").bits)
    widest = int(arc.sum(axis=1).max())
    assert widest == math.ceil(2 * math.degrees(math.asin(1 / 5)) + 1)
    assert figures(study, genes).fitness[0] >= 0.995 * max((1 - n / 100) * min(n * widest / 360, 1) for n in range(40))


def test_the_bound_is_above_every_layout_of_a_small_pool_and_near_the_best():
    study = load_study("car-highway", **SMALL, mounts={"spacing_m": 0, "count": [1, 12]})
    pool = study.coding.genome.random_rows(np.random.default_rng(5), 12)
    layouts = [pool[list(chosen)] for size in range(1, 13) for chosen in itertools.combinations(range(12), size)]
    fitness = LayoutTier("coverage", study.tests, study.coding).measure(layouts, np.zeros(1, int))["fitness"][:, 0]
    assert fitness.max() <= study.bound(layouts[fitness.argmax()], pool)["fitness"] + 1e-6 < fitness.max() + 0.002
    poor = study.bound(layouts[0], pool)
    assert poor["winner"] == pytest.approx(fitness[0])
    assert poor["fitness"] >= fitness.max() - 1e-6


def test_a_budget_of_money_spacing_and_fixed_sensors_are_kept_to():
    fixed = {"part": "camera", "x": 2.25, "y": 0, "z": 1.2}
    asked = {"max_price": 0.07, "price_weight": 0}
    study, genes, kept, _ = search(
        "car-highway", **SMALL, requirements=asked, mounts={"fixed": [fixed], "spacing_m": 1}
    )
    for layout in map(study.design, [genes, *kept["front"]]):
        assert layout.sensors[0].pose == (2.25, 0, 1.2, 0, 0)
        assert layout.price <= 0.07 + 1e-9
        assert all(math.dist(a.pose[:3], b.pose[:3]) >= 1 - 1e-6 for a, b in itertools.combinations(layout.sensors, 2))
    assert figures(study, genes).coverage[0, 0] > 0.9


def test_a_required_zone_is_bought_even_at_a_loss():
    zone = {"name": "beside", "x_m": [-4, 4], "weight": 0}
    free, required = (
        figures(*search("car-highway", **SMALL, requirements={"zones": [zone | {"min_coverage": least}]})[:2])
        for least in (0, 0.99)
    )
    assert free.coverage[0, 1] < 0.99 <= required.coverage[0, 1]
    assert required.fitness[0] < free.fitness[0]


@pytest.mark.parametrize("redundancy", ["double", "any-one-lost"])
def test_a_redundant_layout_survives_the_loss_of_any_sensor(redundancy):
    _, genes, _, _ = search("car-highway", **SMALL, requirements={"redundancy": redundancy})
    plain = load_study("car-highway", **SMALL)
    assert min(figures(plain, np.delete(genes, lost, 0)).coverage[0, 0] for lost in range(len(genes))) > 0.95


def test_a_requirement_that_cannot_be_met_is_named():
    far = {"name": "far", "x_m": [30, 60], "min_coverage": 0.9}
    run = evolve(load_study("car-highway", **SMALL, parts=["ultrasonic"], requirements={"zones": [far]}))
    assert run.result["validation"]["embodied"]["unmet"] == ["zone 'far': coverage 0.0000 is under 0.9"]
    with pytest.raises(InputError, match=r"max_price: 0.01 cannot be met.*cost 0.06"):
        load_study(
            "car-highway", parts=["ars408"], mounts={"count": [3, 5]}, requirements={"max_price": 0.01}
        ).problem()


def test_the_front_rises_with_its_price():
    study, genes, kept, _ = search("car-highway", **SMALL)
    prices = [study.design(each).price for each in kept["front"]]
    coverage = [figures(study, each).coverage[0, 0] for each in kept["front"]]
    assert len(prices) > 8
    assert np.all(np.diff(prices) > 0)
    assert np.all(np.diff(coverage) > 0)
    assert max((1 - np.array(prices)) * coverage) == pytest.approx(figures(study, genes).fitness[0], abs=0.002)


@pytest.mark.parametrize("tiers", [["static"], ["quasi-static"], ["static", "embodied"], ["coverage", "replay"]])
def test_any_tiers_can_guide_a_small_budget(tiers):
    changes = SMALL | {"tiers": tiers, "budget": 600, "auto": {"generations": 4, "final_spans": 2}}
    study, genes, _, spent = search("car-highway", **changes, mounts={"symmetric": True, "count": [4, 4]})
    assert len(study.design(genes).sensors) == 4
    assert list(spent) == tiers
    assert study.tests.score(study.design(genes), tiers[-1]).coverage[0, 0] > 0.7


def test_the_number_of_threads_changes_nothing(monkeypatch):
    usual = search("car-highway", **SMALL)[1]
    monkeypatch.setattr("roadbed.envs.compiled.cores", lambda: 5)
    assert np.array_equal(search("car-highway", **SMALL)[1], usual)
