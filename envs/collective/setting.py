"""The junction, its traffic, and what each evolved vehicle senses."""

from typing import Any

from pydantic import Field, field_validator

from roadbed.envs.inputs import Settings, overlay
from roadbed.envs.sensing.layouts import Layout, Sensor
from roadbed.envs.sensing.perception import Perception
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.vehicles import VehicleKind

TIERS = ("kinematic", "embodied")
MAX_VEHICLES = 200  # each keeps a track of every other
_BUSY = {"road": "intersection", "density_per_km": 30.0, "settle_s": 0.0}


class Junction(Settings):
    scenario: Scenario = Scenario(**_BUSY)
    """The road and its traffic. Whoever leaves comes back, so the demand is always more than the junction serves."""
    share: float = Field(1.0, gt=0, le=1)
    """The chance that a vehicle has an evolved driver. The rest have the world's human-like ones."""
    perception: Perception = Perception()
    """How each evolved vehicle's detections become knowledge."""
    layouts: tuple[str, ...] = Field((), max_length=12)
    """Layout files. Each replaces the standard sensors on the kind of vehicle that it was made for."""

    @field_validator("scenario", mode="before")
    @classmethod
    def _keep_busy(cls, values: Any) -> Any:
        return overlay(_BUSY, values) if isinstance(values, dict) else values

    @field_validator("scenario")
    @classmethod
    def _check_scenario(cls, scenario: Scenario) -> Scenario:
        if not 1 <= scenario.vehicles <= MAX_VEHICLES:
            raise ValueError(f"vehicles must be from 1 to {MAX_VEHICLES}, not {scenario.vehicles}")
        if scenario.settle_s != 0:
            raise ValueError("settle_s must be 0: evolved drivers would take over in the middle of the junction")
        return scenario


def standard_layout(kind: VehicleKind) -> Layout:
    """A radar in the nose for the vehicle ahead, and a sensor above the windscreen that looks all round."""
    nose = kind.length_m / 2
    radar = Sensor(x=nose, y=0, z=kind.clearance_m + 0.4, range_m=50, fov_deg=10, vertical_fov_deg=20, price=0)
    setback = min(max(3.0 - kind.height_m, 0.2), nose)  # the taller a vehicle, the shorter its bonnet
    roof = Sensor(x=nose - setback, y=0, z=kind.height_m + 0.3, range_m=35, fov_deg=360, vertical_fov_deg=120, price=0)
    return Layout(vehicle=kind.name, sensors=(radar, roof))
