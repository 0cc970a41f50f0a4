"""The five policies on a commons: each member gains from taking, and everyone pays more than that for it."""

import numpy as np
import pytest

from roadbed.evolution.algorithms.strategy import StrategySettings
from roadbed.evolution.algorithms.teams import POLICIES, evolve_team
from roadbed.evolution.genomes import Genome
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.tiers import Problem, Tier

SEATS, BUDGET = 4, 1000
TASTES = np.array([0.2, 0.4, 0.6, 0.8])


def commons(teams, cases):
    teams = np.asarray(teams)
    taken, chosen = np.broadcast_to(teams, (len(teams), SEATS, 2)).transpose(2, 0, 1)
    own = 1.5 * taken.mean(axis=1, keepdims=True) - taken + 4 * (chosen - TASTES) ** 2
    metrics = {"fitness": own.mean(axis=1)} | {f"seat {seat}": own[:, seat] for seat in range(SEATS)}
    return {name: np.tile(values[:, None], len(cases)) for name, values in metrics.items()}


def winner(name):
    problem = Problem(Genome.of([0, 0], 1, rows=(1, SEATS)), [Tier("commons", commons, 1e-6)])
    ladder, start = Ladder(problem), np.full((SEATS, 2), 0.5)
    settings = StrategySettings(population=16, step=0.15)
    team = ladder.run(evolve_team(problem, np.random.default_rng(0), BUDGET, settings, POLICIES[name], start))
    assert 0.8 * BUDGET < ladder.evaluator.spent["commons"].evaluations <= BUDGET
    return team


@pytest.mark.parametrize("name", POLICIES)
def test_individual_credit_breeds_greed_and_group_credit_restraint(name):
    taken = winner(name)[:, 0].mean()
    assert taken > 0.8 if name.startswith("individual") else taken < 0.2


@pytest.mark.parametrize("name", ["individual-private", "group-private", "group-public"])
def test_members_with_their_own_genes_specialise(name):
    assert winner(name)[:, 1] == pytest.approx(TASTES, abs=0.1)


def test_members_that_share_one_genome_or_one_pool_end_alike():
    assert winner("homogeneous")[:, 1] == pytest.approx([TASTES.mean()], abs=0.05)
    assert np.ptp(winner("individual-public"), axis=0).max() == 0
