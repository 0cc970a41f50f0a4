"""Which road, which traffic, and how finely it is simulated."""

from typing import Literal, Self

from pydantic import Field, model_validator

from roadbed.envs.inputs import Settings
from roadbed.envs.world.road_files import Mix

MAX_VEHICLES = 5000


class Scenario(Settings):
    """A road and its traffic. A setting that is left out takes the road's own value."""

    road: str = "highway"
    """highway, curved-highway, robot-highway, intersection, or a road file."""
    host: str = "car"
    """The test vehicle: car, van, truck, motorcycle, robot, or a vehicle file."""
    host_route: str | None = None
    """The route that the host starts on, such as "south-in > west-out"; by default any."""
    vehicles: int = Field(20, ge=0, le=MAX_VEHICLES)
    """How many other vehicles there are."""
    mix: Mix | None = None
    """Their kinds, by name or file, each with its share; by default the road's."""
    density_per_km: float | None = Field(None, ge=0.1, le=2000)
    """Vehicles per kilometre of lane, which sets the stretch that they fill; by default the road's."""
    sight_m: float | None = Field(None, gt=0, le=5000)
    """That stretch's least reach from the host or the junction; by default the road's, unless a density is set."""
    settle_s: float | None = Field(None, ge=0, le=600)
    """How long the traffic runs before an episode starts; by default the road's."""
    speed_spread: float = Field(0.15, ge=0, le=0.5)
    """Drivers' cruise speeds lie within this share of their kind's mean."""
    lane_changes: bool = True
    """Whether drivers overtake."""
    wheel_speed_noise: float = Field(0.1, ge=0, le=0.5)
    """The largest error of a set wheel speed, as a share of it; drawn anew at each decision."""
    junction_rule: Literal["give-way", "all-way-stop"] = "give-way"
    """give-way: first come, first served. all-way-stop: the same, after a full stop at the line."""
    turning: float = Field(0.4, ge=0, le=1)
    """The share of drivers who turn at a junction, where they have the choice."""
    inattentive: float = Field(0.0, ge=0, le=1)
    """The share of the other drivers who never give way at a junction."""
    approach_m: float = Field(60.0, gt=0, le=5000)
    """About how far before a junction the host starts."""
    buildings: bool = True
    """Whether the road's buildings stand."""
    friction: float = Field(0.9, ge=0.05, le=1.5)
    """Between tyre and road: about 0.9 when dry, 0.5 when wet and 0.2 on snow."""
    physics_hz: int = Field(20, ge=20, le=2000)
    """Physics steps a second; a multiple of decision_hz."""
    decision_hz: int = Field(10, ge=5, le=2000)
    """Decisions a second."""

    @model_validator(mode="after")
    def _check_rates(self) -> Self:
        if self.physics_hz % self.decision_hz:
            raise ValueError(f"physics_hz ({self.physics_hz}) must be a multiple of decision_hz ({self.decision_hz})")
        return self
