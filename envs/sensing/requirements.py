"""What a layout is asked to do, beyond covering much for little."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings


class Block(Settings):
    """A box in the vehicle's frame, as the least and the most of each coordinate."""

    x_m: tuple[float, float] = (-1000.0, 1000.0)
    y_m: tuple[float, float] = (-1000.0, 1000.0)
    z_m: tuple[float, float] = (-1000.0, 1000.0)

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for name in ("x_m", "y_m", "z_m"):
            if getattr(self, name)[0] > getattr(self, name)[1]:
                raise ValueError(f"{name} must be [least, most], not {list(getattr(self, name))}")
        return self

    def holds(self, points: Array) -> Array:
        """Which of the points, (..., 3), lie in it."""
        low, high = np.transpose([self.x_m, self.y_m, self.z_m])
        return np.all((points >= low - 1e-9) & (points <= high + 1e-9), axis=-1)


class Zone(Block):
    """A part of the detection region. A sighting is in it when the vehicle's centre is."""

    name: str = Field(min_length=1, max_length=60)
    weight: float = Field(1.0, ge=0, le=1e6)
    """What a sighting here counts for; one elsewhere counts 1. Where zones overlap, the last one's holds."""
    min_coverage: float = Field(0.0, ge=0, le=1)
    """The share of its sightings that must be detected."""


class Requirements(Settings):
    max_price: float | None = Field(None, gt=0)
    """The budget: the most that all the sensors may cost, fixed ones included."""
    price_weight: float = Field(1.0, ge=0, le=100)
    """Fitness is (1 − price_weight × Σ price) × coverage. With 0, it is the most coverage that max_price buys."""
    redundancy: Literal["none", "double", "any-one-lost"] = "none"
    """`double` counts only what two sensors detect; `any-one-lost`, what is left after the worst loss of one."""
    zones: tuple[Zone, ...] = Field((), max_length=16)
    """Such as { name = "blind-left", x_m = [-8, 1], y_m = [1.5, 6], weight = 3, min_coverage = 0.95 }."""

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        if len({zone.name for zone in self.zones}) < len(self.zones):
            raise ValueError("two zones have the same name")
        return self
