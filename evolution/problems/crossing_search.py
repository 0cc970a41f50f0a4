"""`auto` for controllers: an evolution strategy on the ladder, then hardening on many cheap cases."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from roadbed.envs.inputs import Settings
from roadbed.evolution.algorithms.strategy import Prior, StrategySettings, evolution_strategy
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem

HARDENING_STEP = 0.25  # of the first stage's
FEWEST_GENERATIONS = 10  # that are worth a stage of their own
MOST_DECIDING_CASES = 300
CLEARLY_WORSE = 0.1  # in mean fitness


class Caution(Settings):
    """Table 1 alone would accept a rare collision, and a jerky ride. Validation counts none of this."""

    margin_s: float = Field(0.25, gt=0, le=5)
    """The time wanted between one vehicle leaving the conflict area and the other entering it."""
    penalty: float = Field(5.0, ge=0, le=1000)
    """Added to the fitness for a collision or a stall, and in part for a margin that falls short."""
    smoothness: float = Field(0.15, ge=0, le=100)
    """Added for each 50 km/h of speeding up and slowing down, which cancel each other in AASD."""
    hardening: float = Field(0.5, ge=0, le=0.9)
    """The last share of the budget, which the first tier has to itself, to weed out rare failures."""


def cautious_strategy(
    problem: Problem, rng: np.random.Generator, budget: int, settings: StrategySettings, prior: Prior, hardening: float
) -> Search:
    """A costly tier affords too few cases to meet a failure that happens once in thousands; the first tier does.

    The hardened controller wins unless the top tier finds it clearly worse, which shows that the first tier misled.
    """
    deciding = min(MOST_DECIDING_CASES, budget // 100) if len(problem.tiers) > 1 else 0
    remaining = round(hardening * budget) - 2 * deciding
    if remaining < FEWEST_GENERATIONS * settings.population * problem.tiers[0].cases:
        return (yield from evolution_strategy(problem, rng, budget, settings, prior))

    search = evolution_strategy(problem, rng, round((1 - hardening) * budget), settings, prior)
    evolved = yield from stage(search, 0.0, 1 - hardening, None)
    finer = settings.but(step=HARDENING_STEP * settings.step)
    search = evolution_strategy(problem, rng, remaining, finer, replace(prior, start=evolved))
    hardened = yield from stage(search, 1 - hardening, hardening, 0)
    if not deciding:
        return hardened
    ranking: Ranking = yield Request(np.array([hardened, evolved]), cases=problem.draw_cases(rng, deciding), tier=-1)
    after, before = problem.loss(ranking.scores[-1])
    return evolved if after > before + CLEARLY_WORSE else hardened


def stage(search: Search, start: float, share: float, tier: int | None, **standing: Any) -> Search:
    """Run `search` as a share of the whole, and on `tier` alone if one is given. Its Generations get `standing`."""
    answer = None
    while True:
        try:
            asked = search.send(answer)
        except StopIteration as end:
            return end.value
        if isinstance(asked, Generation):
            asked = replace(asked, progress=start + share * asked.progress, **standing)
        elif isinstance(asked, Request) and asked.tier is None:
            asked = replace(asked, tier=tier)
        answer = yield asked
