"""Sensors as they are sold: beams and a price, listed in a catalogue."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from roadbed.envs.inputs import Settings, built_in, locate, read_document

SensorKind: TypeAlias = Annotated[
    Literal["radar", "lidar", "camera", "ultrasonic", "other"],
    BeforeValidator(lambda kind: kind.lower() if isinstance(kind, str) else kind),
]


class Beam(Settings):
    """A field of view about the sensor's axis."""

    range_m: float = Field(gt=0, le=2000)
    fov_deg: float = Field(gt=0, le=360)
    vertical_fov_deg: float = Field(10.0, gt=0, le=170)
    min_range_m: float = Field(0.0, ge=0)
    resolution_deg: float = Field(0.0, ge=0, le=360)
    """Angle between a scanner's rays, through which a target can slip; 0 for a beam without gaps."""
    vertical_resolution_deg: float = Field(0.0, ge=0, le=170)
    """Angle between its layers."""

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.min_range_m >= self.range_m:
            raise ValueError("min_range_m must be less than range_m")
        return self


class Part(Beam):
    """Its first beam's figures, and any more beams. It detects what any of them does."""

    kind: SensorKind = "other"
    price: float = Field(ge=0, le=1)
    """In the units of the fitness, (1 − Σ price) × coverage."""
    more_beams: tuple[Beam, ...] = Field((), max_length=15)

    @property
    def beams(self) -> tuple[Beam, ...]:
        return (self, *self.more_beams)


class Catalogue(Settings):
    format: Literal[1] = 1
    parts: dict[str, Part] = Field(min_length=1, max_length=200)


def load_catalogue(name: str | Path = "starter") -> dict[str, Part]:
    """The parts of a built-in catalogue, or of a TOML, JSON or CSV file, by name."""
    path = locate(name, "catalogues", "catalogue")
    if path.suffix.lower() in (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".ods"):
        from roadbed.envs.sensing.part_tables import read_parts  # DuckDB is slow to import

        return Catalogue.parse({"parts": read_parts(path)}, path).parts
    return Catalogue.parse(read_document(path), path).parts


def known_parts() -> dict[str, Part]:
    """The parts of all the built-in catalogues."""
    return {name: part for catalogue in built_in("catalogues") for name, part in load_catalogue(catalogue).items()}
