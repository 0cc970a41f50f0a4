"""Whose place in the selection is settled, and whose could still change.

Each rule takes candidates best first, of whom `keep` will be selected, and gives a verdict for each.
"""

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit
from scipy.stats import rankdata

from roadbed.envs.compiled import Array

KEPT, OPEN, DROPPED = -1, 0, 1
MOST_AGREEMENT = 0.99  # a sample never proves more


def by_agreement(losses: Array, keep: int, agreement: float, risk: float) -> Array:
    """Verdicts from one tier's losses, given its rank correlation with the next.

    The two tiers' normal scores are taken as jointly Gaussian. A candidate is settled once the chance that the next
    tier would say otherwise is under `risk`, or under a smaller figure on the side where few end up.
    """
    count = len(losses)
    share = keep / count
    scores = ndtri((rankdata(np.where(np.isnan(losses), np.inf, losses)) - 0.5) / count)
    slope = min(max(agreement, 0.0), MOST_AGREEMENT)
    chance = ndtr((ndtri(share) - slope * scores) / np.sqrt(1 - slope**2))
    return _verdicts(1 - chance < risk * min(1, 2 - 2 * share), chance < risk * min(1, 2 * share), keep)


def by_race(losses: Array, keep: int, risk: float) -> Array:
    """Verdicts from losses on common cases, (candidates, cases): a paired t-test against the last one that is kept.

    Leaders race on, since their order counts too, and a rare disaster may still await them.
    """
    count, cases = losses.shape
    if cases < 2:
        return np.full(count, OPEN)
    lags = losses - losses[keep - 1]
    clear = lags.mean(axis=1) > stdtrit(cases - 1, 1 - risk) * lags.std(axis=1, ddof=1) / np.sqrt(cases)
    return _verdicts(np.zeros(count, bool), clear, keep)


def _verdicts(kept: Array, dropped: Array, keep: int) -> Array:
    inside = np.arange(len(kept)) < keep
    if kept[inside].all() or dropped[~inside].all():  # one side has no one left to swap
        return np.where(inside, KEPT, DROPPED)
    return np.where(kept & inside, KEPT, np.where(dropped & ~inside, DROPPED, OPEN))
