"""Base fitness (Onieva et al., §2.2 and §2.3): a score on few cases, steadied by the scores of a candidate's ancestors.

It knows nothing of the algorithm around it or of the problem. All scores are losses, so less is better whether the
problem minimises or maximises.
"""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, field_validator
from scipy.spatial.distance import cdist

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings

Inheritance = Literal["direct", "nearest-parent", "nearest-in-pool", "nearest-fitness"]


class BaseFitnessSettings(Settings):
    weight: float = Field(0.25, gt=0, le=1)
    """ω of Eq. 1: the share of the new score in a candidate's base fitness."""
    memory: tuple[NonNegativeFloat, ...] = Field((), max_length=100)
    """ω0, ω1, … of Eq. 2, the weights of this and earlier generations' scores. If given, it replaces Eq. 1."""
    degradation: float = Field(1.1, ge=1)
    """ρ: the factor by which an inherited score is made worse."""
    similarity: Literal["nearest-parent", "nearest-in-pool", "nearest-fitness"] = "nearest-fitness"
    """Whom a child inherits from in gabf-similar: by genes, nearest-parent or nearest-in-pool; or nearest-fitness."""

    @field_validator("memory")
    @classmethod
    def _check_memory(cls, weights: tuple[float, ...]) -> tuple[float, ...]:
        if weights and weights[0] == 0:
            raise ValueError("the first weight, which is the new score's, must be above 0")
        return weights


class BaseFitness:
    """A population's base fitness. Call `breed` when children replace it, and `update` with every new score."""

    def __init__(self, settings: BaseFitnessSettings, inheritance: Inheritance) -> None:
        self.settings, self.inheritance = settings, inheritance
        self.weights = np.array(settings.memory or (settings.weight, 1 - settings.weight))
        self.losses = np.empty(0)
        self._past = np.empty((0, len(self.weights) - 1))  # newest first; NaN where nothing is known
        self._donors: Array | None = None  # (children, choices) indices into the generation before
        self._changed = np.empty(0, bool)

    def breed(self, population: Array, children: Array, parents: Array) -> None:
        """Note descent. Genes are scaled alike; `parents`, (children, 2), indexes `population`.

        A child inherits directly from its first parent. An unchanged survivor keeps its fitness undegraded.
        """
        self._changed = (children != population[parents[:, 0]]).any(axis=1)
        if self.inheritance == "direct":
            donors = parents[:, :1]
        elif self.inheritance == "nearest-parent":
            nearest = np.square(population[parents] - children[:, None]).sum(axis=2).argmin(axis=1)
            donors = np.take_along_axis(parents, nearest[:, None], axis=1)
        elif self.inheritance == "nearest-in-pool":
            pool = np.unique(parents)
            donors = pool[cdist(children, population[pool]).argmin(axis=1), None]
        else:
            donors = parents  # the choice waits for the child's own score
        self._donors = np.where(self._changed[:, None], donors, parents[:, :1])

    def update(self, fresh: Array) -> Array:
        """Merge this generation's losses with the inherited ones, and return the result."""
        scores = np.column_stack([fresh, self._inherited(fresh)])
        known = np.isfinite(scores)  # a failure is not handed down
        with np.errstate(invalid="ignore"):
            mean = np.where(known, scores, 0.0) @ self.weights / (known @ self.weights)
        self.losses = np.where(known[:, 0], mean, np.inf)
        self._past = scores[:, :-1] if self.settings.memory else self.losses[:, None]
        return self.losses

    def _inherited(self, fresh: Array) -> Array:
        if self._donors is None:
            return self._past if len(self._past) else np.full((len(fresh), len(self.weights) - 1), np.nan)
        with np.errstate(invalid="ignore"):
            choice = np.abs(self.losses[self._donors] - fresh[:, None]).argmin(axis=1)
        past, factor = self._past[self._donors[np.arange(len(fresh)), choice]], self.settings.degradation
        self._donors = None
        return np.where(self._changed[:, None], np.where(past > 0, past * factor, past / factor), past)
