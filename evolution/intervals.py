"""95% intervals for validated figures."""

import numpy as np
from scipy import stats

from roadbed.envs.compiled import Array


def mean_figure(name: str, values: Array, weights: Array | None = None) -> dict[str, float | list[float]]:
    """The weighted mean of independent values and, if there are several, its Student interval."""
    shares = np.ones(len(values)) / len(values) if weights is None else weights / np.sum(weights)
    mean = float(np.average(values, weights=weights))
    if len(values) < 2:
        return {name: mean}
    freedom = max(1 / np.sum(shares**2) - 1, 1)  # Kish's effective number of values, less one
    half = float(stats.t.ppf(0.975, freedom) * np.sqrt(np.sum((shares * (values - mean)) ** 2) * (1 + 1 / freedom)))
    return {name: mean, f"{name}_ci95": [mean - half, mean + half]}


def share_figure(name: str, outcomes: Array) -> dict[str, float | list[float]]:
    """The share of true outcomes, and its exact binomial interval, which stays honest at 0 and at 1."""
    interval = stats.binomtest(int(np.sum(outcomes)), len(outcomes)).proportion_ci()
    return {name: float(np.mean(outcomes)), f"{name}_ci95": [float(interval.low), float(interval.high)]}
