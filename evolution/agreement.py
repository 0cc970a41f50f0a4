"""What audits show: how well each tier ranks candidates, and so which tiers can stand in for the top one.

An audit runs some candidates on every tier, twice, on two sets of cases. A tier's ranking on one set is compared with
the top tier's on the other, and so is the top tier's own. So a cheap tier is not blamed for the top tier's noise.
"""

import math

import numpy as np
from scipy.stats import rankdata

from roadbed.envs.compiled import Array

# A tier is seen on all its cases and, if it has as many as the top tier, on just those that the top tier ran. With a
# few cases, the top tier misses rare disasters in both sets alike, and a tier that does meet them would look wrong.
WHOLE, MATCHED = 0, 1
MEMORY = 30.0  # evidence fades by a factor e with every so many candidates that are audited after it
STALE_WEIGHT = 0.25  # of the evidence from before a change
CASE_LUCK = 0.15  # variance that the choice of one case adds to a correlation, however many candidates meet it
# Standard errors by which the evidence must be clear. Audits are many, so a tier once found wanting needs more.
TO_GAIN, TO_REGAIN, TO_DOUBT, TO_LOSE, TO_CONTRADICT = 1.5, 3.0, 0.4, 1.0, 1.5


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
        self._refuted = np.zeros(tiers, bool)
        self.recent = np.zeros((tiers, tiers))  # rank correlation of two tiers on the same cases
        self.overall = np.zeros((tiers, tiers))  # the same, over all audits
        self.foresight = np.zeros(tiers)  # rank correlation with the top tier on other cases
        self._across = np.zeros((2, tiers))  # the same, in each view
        self._weight = self._overall_weight = self._cases = 0.0

    def add(self, losses: Array, repeats: float, cases: float, stale: bool) -> None:
        """Learn from mean losses, (set of cases, view, tier, candidate). The views are WHOLE and MATCHED.

        A whole evaluation on the top tier has `repeats` times the cases of one set. `cases` counts both sets, and is
        infinite if that tier has no noise. `stale` says that earlier audits saw another population.
        """
        tiers, weight = losses.shape[2], losses.shape[3] - 1
        pairs = rank_correlations(losses.reshape(4 * tiers, -1)).reshape(2, 2, tiers, 2, 2, tiers)[..., WHOLE, :]
        if np.isnan(losses[:, WHOLE, -1]).all():  # the cheap tiers have led to where the top one fails
            self.trusted[:-1] = self.doubted[:-1] = False
        if pairs[0, WHOLE, -1, 0, -1] == pairs[1, WHOLE, -1, 1, -1] == 0:  # the top tier ties them all
            return
        alike = (pairs[0, WHOLE, :, 0] + pairs[1, WHOLE, :, 1]) / 2
        across = (pairs[0, :, :, 1, -1] + pairs[1, :, :, 0, -1]) / 2
        fading = math.exp(-weight / MEMORY) * (STALE_WEIGHT if stale or self._contradicted(across, weight) else 1)
        self._weight, self._cases = self._weight * fading + weight, self._cases * fading + cases
        self._overall_weight += weight
        self.recent += (alike - self.recent) * weight / self._weight
        self.overall += (alike - self.overall) * weight / self._overall_weight
        self._across += (across - self._across) * weight / self._weight
        self._judge(repeats)

    def _contradicted(self, across: Array, weight: int) -> bool:
        """Whether a trusted tier did too badly in this audit for chance (Fisher's z), so that something has changed."""
        before, now = np.arctanh(0.99 * self._across[WHOLE]), np.arctanh(0.99 * across[WHOLE])
        return bool(((before - now) * math.sqrt(max(weight - 2, 0)) > TO_CONTRADICT)[:-1][self.trusted[:-1]].any())

    def _judge(self, repeats: float) -> None:
        retest = max(self._across[WHOLE, -1], 0.0)
        gain = math.sqrt(repeats / (1 + (repeats - 1) * retest))  # from one set to a whole evaluation (Spearman–Brown)
        self.foresight = np.clip(np.maximum(self._across[WHOLE], gain * self._across[MATCHED]), -1, 1)
        needed = self._trust * gain * retest
        error = (1 - self.foresight**2 * self._weight / (self._weight + 3)) / math.sqrt(self._weight)
        wide_error = np.sqrt(error**2 + CASE_LUCK / self._cases)
        shortfall = (needed - self.foresight) / wide_error
        gains = (shortfall <= 0) & (self.foresight > np.where(self._refuted, TO_REGAIN, TO_GAIN) * error)
        self.trusted[:-1] = (gains | (self.trusted & (shortfall < TO_LOSE)))[:-1]
        self.doubted[:-1] = (self.trusted & (shortfall > TO_DOUBT))[:-1]
        self._refuted |= shortfall >= TO_LOSE
