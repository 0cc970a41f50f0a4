"""A layout: sensors on a vehicle, as a person writes it and as a run stores it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from roadbed.envs.inputs import InputError, Settings, read_document, unknown
from roadbed.envs.sensing.parts import Part, known_parts

MAX_SENSORS = 1000


class Sensor(Part):
    """A part, placed in the vehicle's frame: x forward, y left, z up, from the ground under the body's centre."""

    part: str | None = None
    """Its name in a catalogue."""
    x: float
    y: float
    z: float = Field(gt=0)
    yaw_deg: float = Field(0.0, ge=-360, le=360)
    """To the left of straight ahead."""
    pitch_deg: float = Field(0.0, ge=-45, le=45)
    """About the sensor's left axis, as in ISO 8855 and URDF: positive looks down."""

    @property
    def pose(self) -> tuple[float, float, float, float, float]:
        return self.x, self.y, self.z, self.yaw_deg, self.pitch_deg


class Layout(Settings):
    format: Literal[1] = 1
    kind: Literal["layout"] = "layout"
    vehicle: str = "car"
    """The name of the vehicle that it was made for."""
    sensors: tuple[Sensor, ...] = Field(max_length=MAX_SENSORS)

    @property
    def price(self) -> float:
        return sum(sensor.price for sensor in self.sensors)

    @classmethod
    def of(cls, document: Mapping[str, Any], source: object, catalogue: Mapping[str, Part] | None = None) -> Self:
        """Validate a design in which a sensor may name a part in place of its figures."""
        sensors = document.get("sensors")
        if isinstance(sensors, list | tuple):
            parts = known_parts() if catalogue is None else catalogue
            filled = [with_figures(sensor, parts, f"{source}: sensors[{i}]") for i, sensor in enumerate(sensors)]
            document = {**document, "sensors": filled}
        return cls.parse(document, source)


def with_figures(sensor: Any, catalogue: Mapping[str, Part], place: str) -> Any:
    """A sensor's entries, with the figures of the part that it names. A saved sensor keeps its own."""
    if not isinstance(sensor, Mapping) or not isinstance(name := sensor.get("part"), str):
        return sensor
    if {"range_m", "fov_deg", "price"} <= sensor.keys():
        return sensor
    if name not in catalogue:
        raise InputError(f"{place}: {unknown('part', name, catalogue)}")
    return {**catalogue[name].model_dump(), **sensor}


def load_layout(path: str | Path, catalogue: Mapping[str, Part] | None = None) -> Layout:
    """The layout in a design file."""
    return Layout.of(read_document(Path(path)), path, catalogue)
