"""`auto` for controllers: an evolution strategy on the ladder, then hardening against the cases that prove hardest."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from roadbed.envs.inputs import Settings
from roadbed.evolution.algorithms.case_selection import CaseSelector, CaseSettings, CaseTraits
from roadbed.evolution.algorithms.strategy import Prior, StrategySettings, evolution_strategy
from roadbed.evolution.search import Generation, Ranking, Request, Search
from roadbed.evolution.tiers import Problem

HARDENING_STEP = 0.25  # of the first stage's
MOST_DECIDING_CASES = 600


class Caution(Settings):
    """Table 1 would accept a rare collision for a slightly smoother ride. Validation counts none of this."""

    margin_s: float = Field(0.25, gt=0, le=5)
    """The time wanted between one vehicle leaving the conflict area and the other entering it."""
    penalty: float = Field(5.0, ge=0, le=1000)
    """Added to the fitness for a collision or a stall, and in part for a margin that falls short."""
    hardening: float = Field(0.5, ge=0, le=0.9)
    """The last share of the budget, spent on the first tier with the hardest cases so far among the fresh ones."""


def cautious_strategy(
    problem: Problem, rng: np.random.Generator, budget: int, settings: StrategySettings, prior: Prior, hardening: float
) -> Search:
    """A costly tier affords too few cases to meet a failure that happens once in thousands; the first tier does.

    The top tier then chooses between the controllers from before and after, in case the first tier has misled.
    """
    deciding = min(MOST_DECIDING_CASES, budget // 100) if len(problem.tiers) > 1 else 0
    hardening_budget = round(hardening * budget) - 2 * deciding
    if hardening_budget < 10 * settings.population * problem.tiers[0].cases:
        return (yield from evolution_strategy(problem, rng, budget, settings, prior))
    first_stage = evolution_strategy(problem, rng, round((1 - hardening) * budget), settings, prior)
    evolved = yield from _stage(first_stage, 0.0, 1 - hardening)

    selector = CaseSelector(
        problem, CaseSettings(count=problem.tiers[0].cases, selection="register"), CaseTraits(), rng
    )
    finer, restart = settings.but(step=HARDENING_STEP * settings.step), replace(prior, start=evolved)
    hardened = yield from _stage(
        evolution_strategy(problem, rng, hardening_budget, finer, restart), 1 - hardening, hardening, selector
    )
    if not deciding:
        return hardened
    hard = selector.choose(1.0)[: deciding // 2]
    cases = np.vstack([hard, problem.draw_cases(rng, deciding - len(hard))])
    ranking: Ranking = yield Request(np.array([hardened, evolved]), cases=cases, tier=-1)
    return (hardened, evolved)[ranking.order[0]]


def _stage(search: Search, start: float, share: float, selector: CaseSelector | None = None) -> Search:
    """Run `search` as a share of the whole; with a selector, on the first tier alone and on the selector's cases."""
    answer = None
    while True:
        try:
            asked = search.send(answer)
        except StopIteration as end:
            return end.value
        if isinstance(asked, Generation):
            answer = yield replace(asked, progress=start + share * asked.progress)
        elif isinstance(asked, Request) and selector is not None:
            cases = selector.choose(0.0)
            answer = yield replace(asked, tier=0, cases=cases)
            selector.record(cases, np.nanmean(answer.metrics[0]["fitness"], axis=0))
        else:
            answer = yield asked
