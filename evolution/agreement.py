"""What audits show: how well each tier ranks candidates, and so which tiers can stand in for the top one.

An audit runs some candidates on every tier, twice, on two sets of cases. A tier's ranking on one set is compared with
the top tier's on the other, and so is the top tier's own. So a cheap tier is not blamed for the top tier's noise.
"""

import math

import numpy as np
from scipy.stats import rankdata

from roadbed.envs.compiled import Array

MEMORY = 30.0  # evidence fades by a factor e with every so many candidates that are audited after it
TO_GAIN, TO_LOSE = 1.5, 1.0  # standard errors by which the evidence must be clear for trust to change


def rank_correlations(losses: Array) -> Array:
    """Spearman's coefficient for each pair of rows. NaN ranks last, and a row of ties agrees with none."""
    ranks = rankdata(np.where(np.isnan(losses), np.inf, losses), axis=1)
    ranks -= ranks.mean(axis=1, keepdims=True)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-12)
    return np.einsum("ik,jk->ij", ranks, ranks)


class Agreement:
    def __init__(self, tiers: int, trust: float) -> None:
        self._trust = trust
        self.trusted = np.arange(tiers) == tiers - 1
        self.doubted = np.zeros(tiers, bool)  # still trusted, but only because the evidence against is not clear
        self.recent = np.zeros((tiers, tiers))  # rank correlation of two tiers on the same cases
        self.overall = np.zeros((tiers, tiers))  # the same, over all audits
        self._foresight = np.zeros(tiers)  # rank correlation with the top tier on other cases
        self._weight = self._overall_weight = 0.0

    def fade(self, factor: float) -> None:
        self._weight *= factor

    def add(self, first: Array, second: Array, repeats: float) -> None:
        """Learn from losses, (tiers, candidates), on two sets of cases.

        A whole evaluation on the top tier has `repeats` times the cases of one set.
        """
        tiers, weight = len(first), first.shape[1] - 1
        both = rank_correlations(np.concatenate([first, second])).reshape(2, tiers, 2, tiers)
        if both[0, -1, 0, -1] == both[1, -1, 1, -1] == 0:  # the top tier ties them all, and so says nothing
            return
        alike, across = (both[0, :, 0] + both[1, :, 1]) / 2, (both[0, :, 1, -1] + both[1, :, 0, -1]) / 2
        self._weight = self._weight * math.exp(-weight / MEMORY) + weight
        self._overall_weight += weight
        self.recent += (alike - self.recent) * weight / self._weight
        self.overall += (alike - self.overall) * weight / self._overall_weight
        self._foresight += (across - self._foresight) * weight / self._weight

        retest = max(self._foresight[-1], 0.0)
        reliability = repeats * retest / (1 + (repeats - 1) * retest)  # Spearman and Brown's formula
        needed = self._trust * math.sqrt(retest * reliability)
        error = (1 - self._foresight**2 * self._weight / (self._weight + 3)) / math.sqrt(self._weight)
        gains = (self._foresight >= needed) & (self._foresight > TO_GAIN * error)
        keeps = self.trusted & (self._foresight >= needed - TO_LOSE * error)
        self.trusted[:-1] = (gains | keeps)[:-1]
        self.doubted[:-1] = (self.trusted & (self._foresight < needed))[:-1]
