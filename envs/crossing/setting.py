"""The crossing's settings, and the record in which kernels read them.

The autonomous vehicle (A) and a vehicle that never changes its speed (M) approach on roads at right angles. As in the
paper, speeds are in km/h, and a vehicle's distance is what it must still drive to have left the conflict area.
"""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.inputs import InputError, Settings
from roadbed.envs.world.vehicles import load_vehicle

TIERS = ("analytic", "kinematic", "embodied")
KMH = 3.6  # km/h in one m/s
TOP_SPEED = 50.0  # km/h: the highest reference, and the scale of AASD
ROAD_M = 400.0  # the length of each approach

MODEL = record_type(
    step=np.float64,  # s
    steps=np.int64,  # until the time limit
    area_a=np.float64,  # m that A drives between entering the conflict area and having left it
    area_m=np.float64,
    most_fall=np.float64,  # km/h in one step
    most_rise=np.float64,
    stream=np.int64,  # vehicles on M's road
    lowest=(np.float64, 5),  # of a case's columns
    highest=(np.float64, 5),
)


class Crossing(Settings):
    """The situation that a controller faces."""

    distance_m: tuple[float, float] = (30.0, 50.0)
    """Range of both vehicles' first distances to the exit of the conflict area."""
    speed_kmh: tuple[float, float] = (20.0, 50.0)
    """Range of both vehicles' first speeds."""
    step_s: float = Field(0.2, ge=0.05, le=1, multiple_of=0.05)
    """Time between decisions, and the step of the speed model (Eq. 3)."""
    stall_s: float = Field(60.0, ge=1, le=600)
    """A vehicle that has not crossed by then has stalled."""
    paper_model: bool = False
    """On the analytic tier, take vehicles as points with unlimited acceleration, as the paper does."""
    point_area_m: float = Field(5.0, gt=0, le=50)
    """Length of the conflict area in the paper's model. Bodies conflict wherever their paths overlap."""
    host: str = "car"
    """The controlled vehicle: a built-in kind or a TOML file."""
    other_vehicle: str = "car"
    """The crossing vehicle."""
    braking_mps2: float = Field(6.0, gt=0, le=10)
    """The hardest braking that the speed controller asks for."""
    acceleration_mps2: float = Field(3.0, gt=0, le=10)
    """The hardest acceleration that it asks for."""
    actuator_noise_mps2: float = Field(0.3, ge=0, le=3)
    """Standard deviation of the error in each decision's acceleration, on the kinematic and embodied tiers."""
    stream: int = Field(1, ge=1, le=12)
    """Crossing vehicles, one behind the other at the same speed."""
    headway_s: tuple[float, float] = (3.0, 5.0)
    """Range of the time between the vehicles of a stream."""

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        for name, least, most in ("distance_m", 1, 150), ("speed_kmh", 1, TOP_SPEED), ("headway_s", 1, 20):
            low, high = getattr(self, name)
            if not least <= low <= high <= most:
                raise ValueError(f"{name} must be [low, high] with {least} ≤ low ≤ high ≤ {most:g}")
        if self.distance_m[1] + (self.stream - 1) * self.headway_s[1] * self.speed_kmh[1] / KMH > ROAD_M:
            raise ValueError(f"the stream may reach back beyond the road's {ROAD_M:g} m; lower stream or headway_s")
        return self

    def on(self, tier: str) -> Self:
        """This crossing as a tier has it: only the analytic one can take vehicles as points."""
        return self if tier == "analytic" else self.but(paper_model=False)

    def model(self) -> Array:
        """The record for kernels, shape (1,)."""
        model = np.zeros(1, MODEL)
        model["step"], model["steps"], model["stream"] = (
            self.step_s,
            round(self.stall_s / self.step_s),
            self.stream,
        )
        ranges = [self.distance_m, self.speed_kmh, self.distance_m, self.speed_kmh, self.headway_s]
        model["lowest"], model["highest"] = np.transpose(ranges)
        if self.paper_model:
            model["area_a"] = model["area_m"] = self.point_area_m
            model["most_fall"] = model["most_rise"] = np.inf
        else:
            own, other = load_vehicle(self.host), load_vehicle(self.other_vehicle)
            if self.stream > 1 and self.headway_s[0] * self.speed_kmh[0] / KMH <= other.length_m:
                raise InputError(f"crossing.headway_s: at {self.speed_kmh[0]:g} km/h the stream's bodies would overlap")
            model["area_a"], model["area_m"] = own.length_m + other.width_m, other.length_m + own.width_m
            model["most_fall"] = min(self.braking_mps2, own.max_braking_mps2) * self.step_s * KMH
            model["most_rise"] = min(self.acceleration_mps2, own.max_acceleration_mps2) * self.step_s * KMH
        return model
