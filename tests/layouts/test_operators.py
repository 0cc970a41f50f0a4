import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.evolution import operators
from roadbed.evolution.genomes import Genome

GENOME = Genome.of([0, -5], [399, 5], integer=[True, False], periodic=[True, False], rows=(1, 30))
seeds = st.integers(0, 10**6)


def test_scaling_makes_the_best_twice_as_likely_as_the_mean_one():
    chances = operators.roulette_chances(np.array([0.0, 3, 4, 4, 4]), 2.0)
    assert chances[0] == pytest.approx(2 / 5)
    assert chances[1] == pytest.approx(1 / 5)  # it has the mean loss


@given(st.lists(st.floats(-1e6, 1e6) | st.just(np.inf), min_size=1, max_size=20))
def test_chances_sum_to_one_and_never_favour_the_worse(losses):
    chances = operators.roulette_chances(np.sort(losses), 2.0)
    assert chances.sum() == pytest.approx(1)
    assert chances.min() >= 0
    assert np.all(np.diff(chances) <= 1e-12)


def test_rank_selection_ignores_the_size_of_a_lead():
    def drawn(losses):
        return np.bincount(operators.rank_selection(np.random.default_rng(0), np.array(losses), 30_000, 2.0), None, 3)

    assert np.array_equal(drawn([-1e9, 1, 2]), drawn([0.9, 1, 2]))
    assert drawn([0, 1, 2]) / 30_000 == pytest.approx([2 / 3, 1 / 3, 0], abs=0.01)


def test_elitist_selection_copies_the_best():
    assert operators.elitist_selection(np.array([3.0, 1, 2, 4]), 5, 2).tolist() == [1, 2, 1, 2, 1]


@given(seeds, st.sampled_from([1, 2]))
def test_point_crossover_cuts_as_often_as_asked(seed, points):
    one, other = operators.point_crossover(np.random.default_rng(seed), np.zeros((5, 2)), np.ones((5, 2)), points)
    assert np.count_nonzero(np.diff(one.ravel())) == points
    assert np.all(one + other == 1)


@given(seeds)
def test_sector_crossover_conserves_the_sensors(seed):
    rng = np.random.default_rng(seed)
    parents = GENOME.random_rows(rng, 11), GENOME.random_rows(rng, 5)
    children = operators.sector_crossover(rng, GENOME, *parents)
    assert sorted(np.concatenate(children).tolist()) == sorted(np.concatenate(parents).tolist())
    inherited = np.isin(children[0][:, 1], parents[0][:, 1])
    assert children[0][inherited, 0].max(initial=-1) < children[0][~inherited, 0].min(initial=400)


@given(seeds)
def test_mutations_change_at_most_one_gene_and_stay_in_bounds(seed):
    rng = np.random.default_rng(seed)
    genes = GENOME.random(rng)
    mask = operators.one_gene(rng, GENOME, genes)
    for child in (
        operators.uniform_mutation(rng, GENOME, genes, mask),
        operators.gaussian_mutation(rng, GENOME, genes, mask, 0.5),
    ):
        assert np.count_nonzero(child != genes) <= 1
        assert np.all((child >= GENOME.lower) & (child <= GENOME.upper))
        assert np.all(child[:, 0] % 1 == 0)


@pytest.mark.parametrize(("rows", "longer", "shorter"), [(1, 2, 1), (7, 8, 6), (30, 30, 29)])
def test_insertion_and_deletion_keep_to_the_limits(rows, longer, shorter):
    rng = np.random.default_rng(0)
    genes = GENOME.random_rows(rng, rows)
    assert len(operators.insertion(rng, GENOME, genes)) == longer
    assert len(operators.deletion(rng, GENOME, genes)) == shorter


def test_spread_is_the_distance_from_the_centre_of_mass():
    genome = Genome.of([0, 0], [10, 10])
    assert operators.genetic_spread(genome, [np.array([0.0, 0]), np.array([10.0, 10])]) == pytest.approx(0.5)
    assert operators.genetic_spread(genome, [np.ones(2)] * 3) == pytest.approx(0)
