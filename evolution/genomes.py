"""The space that a search moves in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError


@dataclass(frozen=True, eq=False)
class Genome:
    """Bounded genes. A candidate is a float array: one row of genes, (genes,), or several, (rows, genes)."""

    lower: Array
    upper: Array
    integer: Array  # (genes,) bool: whole numbers from lower to upper, both included
    periodic: Array  # (genes,) bool: wraps round, like an angle
    rows: tuple[int, int] | None = None  # the fewest and the most

    @classmethod
    def of(
        cls,
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        integer: ArrayLike = False,
        periodic: ArrayLike = False,
        rows: tuple[int, int] | None = None,
    ) -> Self:
        """A genome with one gene for each bound. `integer` and `periodic` hold for all genes, or one by one."""
        try:
            low, high, whole, wraps = np.broadcast_arrays(np.atleast_1d(lower), upper, integer, periodic)
        except ValueError:
            raise InputError("genome: lower, upper, integer and periodic must have one value for each gene") from None
        if low.ndim != 1 or not np.all(np.isfinite(low) & np.isfinite(high) & (low <= high)):
            raise InputError("genome: the bounds must be lists of finite numbers, with lower ≤ upper")
        if rows is not None and not 1 <= rows[0] <= rows[1]:
            raise InputError(f"genome: rows must be (fewest, most) with 1 ≤ fewest ≤ most, not {rows}")
        return cls(low.astype(float), high.astype(float), whole.astype(bool), wraps.astype(bool), rows)

    @property
    def width(self) -> Array:
        """The length of each gene's range, in which every whole number has an equal share."""
        return self.upper - self.lower + self.integer

    def random_rows(self, rng: np.random.Generator, count: int) -> Array:
        """Uniform rows of genes, (count, genes)."""
        return self.from_unit(rng.random((count, len(self.lower))))

    def random(self, rng: np.random.Generator) -> Array:
        """A uniform candidate, with a uniform number of rows."""
        if self.rows is None:
            return self.random_rows(rng, 1)[0]
        return self.random_rows(rng, int(rng.integers(self.rows[0], self.rows[1] + 1)))

    def from_unit(self, unit: Array) -> Array:
        """Genes from coordinates in [0, 1]."""
        return self.repair(self.lower - self.integer / 2 + unit * self.width)

    def repair(self, genes: Array) -> Array:
        """The nearest valid genes."""
        genes = np.where(self.integer, np.rint(genes), genes)
        if self.periodic.any():
            genes = np.where(self.periodic, self.lower + (genes - self.lower) % np.maximum(self.width, 1e-300), genes)
        return np.clip(genes, self.lower, self.upper) + 0.0  # adding zero turns −0 into 0, so equal genes hash alike
