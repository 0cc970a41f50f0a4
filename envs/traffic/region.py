"""The detection region: where a vehicle's centre must be to count as a sighting."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from roadbed.envs.compiled import Array, inline
from roadbed.envs.inputs import Settings


class Region(Settings):
    """A rectangle or a disc around the host, or, with both given, what they share."""

    ahead_m: float | None = Field(None, gt=0, le=1000)
    """The rectangle's reach ahead of the host's centre."""
    behind_m: float | None = Field(None, ge=0, le=1000)
    """Its reach behind."""
    side_m: float | None = Field(None, gt=0, le=1000)
    """Its reach to each side."""
    radius_m: float | None = Field(None, gt=0, le=1000)
    """The disc's radius."""

    @model_validator(mode="after")
    def _check_bounded(self) -> Self:
        if self.radius_m is None and None in (self.ahead_m, self.behind_m, self.side_m):
            raise ValueError("give radius_m, or all of ahead_m, behind_m and side_m")
        return self

    @property
    def extent(self) -> tuple[float, float, float]:
        """Metres behind, ahead and to each side."""
        radius = self.radius_m or math.inf
        behind, ahead, side = (
            radius if m is None else min(m, radius) for m in (self.behind_m, self.ahead_m, self.side_m)
        )
        return behind, ahead, side

    @property
    def reach(self) -> float:
        """Metres to the farthest point."""
        behind, ahead, side = self.extent
        return min(math.hypot(max(behind, ahead), side), self.radius_m or math.inf)

    def holds(self, x: Array, y: Array) -> Array:
        """Which points of the host's frame lie in the region."""
        return within(x, y, (*self.extent, self.reach))


@inline
def within(x: Any, y: Any, bounds: tuple[float, float, float, float]) -> Any:
    """`Region.holds` for arrays or, in a kernel, one point. `bounds` is the region's extent and then its reach."""
    behind, ahead, side, reach = bounds
    return (x >= -behind) & (x <= ahead) & (np.abs(y) <= side) & (x * x + y * y <= reach * reach + 1e-9)
