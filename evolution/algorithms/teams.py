"""Evolving a team whose members act together, under the credit assignment policies of Zhang et al.'s Fig. 1.

A candidate is a team, (seats, genes). A tier's fitness is the group's, and its metric "seat k" is member k's own.
Every policy uses the same CMA-ES, so they differ only in who shares a gene pool and whose score counts.
"""

from dataclasses import dataclass

import numpy as np
from cmaes import CMA

from roadbed.envs.compiled import Array
from roadbed.evolution.algorithms.strategy import StrategySettings, pairs_run
from roadbed.evolution.operators import genetic_spread
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem, distinct

FINALISTS = 4
FINAL_SHARE = 0.15  # of the budget, for choosing among them


@dataclass(frozen=True)
class Policy:
    individual: bool  # a member is scored by its own result, and not by the group's
    public: bool  # members share their genes, and do not each have a gene pool of their own
    alike: bool = False  # one genome is copied into every member


POLICIES = {
    "individual-private": Policy(individual=True, public=False),  # Fig. 1a
    "individual-public": Policy(individual=True, public=True),  # 1b
    "group-private": Policy(individual=False, public=False),  # 1c
    "group-public": Policy(individual=False, public=True),  # 1d: one genome holds the whole team
    "homogeneous": Policy(individual=False, public=True, alike=True),  # 1e
}


def evolve_team(
    problem: Problem, rng: np.random.Generator, budget: int, settings: StrategySettings, policy: Policy, start: Array
) -> Search:
    """Spend about `budget` pairs of a team and a case, from the team `start`.

    Generations run on the first tier, which alone affords the cases that rare failures need. The centres of the late
    ones then climb the ladder, to find the winner.
    """
    genome, cases, teams = problem.genome, problem.tiers[0].cases, max(4, settings.population)
    origin = (start[:1] if policy.alike else start) - genome.lower
    seats, count = origin.shape
    # Each optimiser fills its own seats of every team, with one sample or with one for each seat.
    places = [slice(None)] if policy.public else [slice(seat, seat + 1) for seat in range(seats)]
    whole = policy.public and not policy.individual
    size = teams * seats if policy.public and policy.individual else teams
    optimisers = [
        CMA(np.zeros(count * seats if whole else count), settings.step, seed=int(seed), population_size=size)
        for seed in rng.integers(2**32, size=len(places))
    ]

    def genes(points: list[Array]) -> Array:
        unit = origin / genome.width + np.concatenate(points, axis=-2)
        return genome.from_unit(1 - np.abs(unit % 2 - 1))  # mirrored at the bounds, so that no region is flat

    generations = max(1, int((1 - FINAL_SHARE) * budget) // (teams * cases))
    centres, spent = [], 0
    for generation in range(generations):
        samples = [np.array([optimiser.ask() for _ in range(size)]) for optimiser in optimisers]
        candidates = genes([points.reshape(teams, -1, count) for points in samples])
        ranking: Ranking = yield Request(candidates, keep=teams // 2, tier=0)
        spent += pairs_run(ranking)
        losses = _credit(problem, ranking, policy, seats)
        for optimiser, points, place in zip(optimisers, samples, places, strict=True):
            optimiser.tell(list(zip(points, losses[:, 0] if whole else losses[:, place].ravel(), strict=True)))
        centres.append(genes([optimiser.mean.reshape(-1, count) for optimiser in optimisers]))
        spread = genetic_spread(genome, list(candidates))
        yield Generation((1 - FINAL_SHARE) * (generation + 1) / generations, centres[-1], ranking.scores, spread)

    late = np.linspace(generations - 1, 0.7 * (generations - 1), FINALISTS).round().astype(int)
    finalists = distinct([centres[index] for index in late])
    if len(finalists) > 1:
        final_cases = problem.draw_cases(rng, max(1, (budget - spent) // len(finalists)))
        ranking = yield Request(np.array(finalists), cases=final_cases)
        finalists = [finalists[ranking.order[0]]]
    yield Generation(1.0, finalists[0], ranking.scores)
    return finalists[0]


def _credit(problem: Problem, ranking: Ranking, policy: Policy, seats: int) -> Array:
    """Each member's loss, (teams, seats)."""
    if policy.individual:
        own = [ranking.metrics[0][f"seat {seat}"].mean(axis=1) for seat in range(seats)]
        return problem.loss(np.column_stack(own))
    return np.tile(problem.loss(ranking.scores[0])[:, None], seats)
