"""Vehicle kinds, read from `assets/vehicles` or from a user's file."""

from pathlib import Path
from typing import Literal, Self, TypeAlias

import numpy as np
from pydantic import Field, field_validator, model_validator

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings, locate, read_document
from roadbed.envs.world.bodies import CATEGORIES, upright_bodies

Direction: TypeAlias = Literal["+x", "-x", "+y", "-y", "+z", "-z"]


class VehicleKind(Settings):
    """A vehicle and its usual driver. Its frame is ISO 8855, with the origin on the ground under its centre."""

    format: Literal[1] = 1
    name: str
    category: Literal["car", "van", "truck", "motorcycle", "robot"]
    """How it is drawn and counted. A robot is round, and steers by its two wheels' speeds."""
    length_m: float = Field(gt=0, le=40)
    width_m: float = Field(gt=0, le=5)
    height_m: float = Field(gt=0, le=6)
    clearance_m: float = Field(ge=0)
    """Rays pass under the body below this height."""
    mesh: str | None = Field(None, min_length=1)
    """A mesh or URDF file of its shape, which gives its dimensions, bears its sensors and blocks their view."""
    mesh_unit: Literal["m", "cm", "mm", "in", "ft"] = "m"
    mesh_forward: Direction | None = None
    """The file's axis that points forward; by default +x, or +z in glTF."""
    mesh_up: Direction | None = None
    """The one that points up; by default +z, or +y in glTF."""
    mass_kg: float = Field(1500.0, ge=0.1, le=1e5)
    wheelbase_m: float | None = Field(None, gt=0)
    """The axles lie evenly about the centre; by default 60% of the length apart."""
    max_steering_deg: float = Field(35.0, ge=5, le=70)
    max_acceleration_mps2: float = Field(4.0, gt=0, le=20)
    max_braking_mps2: float = Field(10.0, ge=0.5, le=20)
    """What the brakes can ask of the tyres; the road's friction may give less."""
    top_speed_mps: float = Field(50.0, gt=0, le=90)
    cruise_share: float = Field(1.0, ge=0.1, le=2)
    """Its drivers' mean cruise speed, as a share of the speed limit."""
    usual_acceleration_mps2: float = Field(1.8, ge=0.05, le=20)
    headway_s: float = Field(1.3, ge=0.5, le=10)
    """The mean time gap that its drivers keep."""
    standstill_gap_m: float = Field(2.0, ge=0.1, le=20)

    @field_validator("mesh_forward", "mesh_up", mode="before")
    @classmethod
    def _add_sign(cls, value: object) -> object:
        return value.lower().rjust(2, "+") if isinstance(value, str) else value

    @field_validator("category", "mesh_unit", mode="before")
    @classmethod
    def _ignore_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if self.clearance_m >= self.height_m:
            raise ValueError("clearance_m must be less than height_m")
        if self.round and self.length_m != self.width_m:
            raise ValueError("a robot is round, so length_m and width_m must be equal")
        if self.wheelbase_m and self.wheelbase_m > self.length_m:
            raise ValueError("wheelbase_m must not exceed length_m")
        return self

    @property
    def round(self) -> bool:
        return self.category == "robot"

    def bodies(self, x: Array, y: Array, heading: Array) -> Array:
        """Level bodies of this kind, at rest over the points (x, y)."""
        bodies = upright_bodies(x, y, heading, np.array([self.length_m, self.width_m, self.height_m]), self.clearance_m)
        bodies["kind"], bodies["round"] = CATEGORIES.index(self.category), self.round
        return bodies

    def body(self) -> Array:
        """This vehicle in its own frame, shape (1,)."""
        return self.bodies(np.zeros(1), np.zeros(1), np.zeros(1))


def load_vehicle(name: str | Path) -> VehicleKind:
    """A built-in kind by name, or the kind in a TOML file."""
    path = locate(name, "vehicles", "vehicle")
    document = read_document(path)
    if document.get("mesh") is not None:
        from roadbed.envs.sensing.host_mesh import with_dimensions

        document = with_dimensions(document, path)
    return VehicleKind.parse(document, path)
