"""95% intervals for validated figures."""

import numpy as np
from scipy import stats

from roadbed.envs.compiled import Array


def mean_figure(name: str, values: Array) -> dict[str, float | list[float]]:
    """The mean of independent values and, if there are several, its Student interval."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return {name: mean}
    half = float(stats.t.ppf(0.975, len(values) - 1) * np.std(values, ddof=1) / np.sqrt(len(values)))
    return {name: mean, f"{name}_ci95": [mean - half, mean + half]}


def share_figure(name: str, outcomes: Array) -> dict[str, float | list[float]]:
    """The share of true outcomes, and its exact binomial interval, which stays honest at 0 and at 1."""
    interval = stats.binomtest(int(np.sum(outcomes)), len(outcomes)).proportion_ci()
    return {name: float(np.mean(outcomes)), f"{name}_ci95": [float(interval.low), float(interval.high)]}
