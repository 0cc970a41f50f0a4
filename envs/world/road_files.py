"""What a road file may say."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from roadbed.envs.inputs import Settings, unknown

Coordinate = Annotated[float, Field(ge=-1e7, le=1e7)]
Mix = Annotated[dict[str, Annotated[float, Field(ge=0, le=1e6)]], Field(min_length=1, max_length=12)]


class Piece(Settings):
    """A straight, or a bend of constant radius."""

    straight_m: float | None = Field(None, ge=1, le=1e6)
    radius_m: float | None = Field(None, ge=3, le=1e5)
    turn_deg: float | None = Field(None, ge=-360, le=360)
    """Positive to the left."""

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        bend = (self.radius_m, self.turn_deg)
        if not (bend == (None, None) if self.straight_m else all(bend)):
            raise ValueError("give either straight_m, or radius_m and a turn_deg other than 0")
        return self


class SectionPlan(Settings):
    """A one-way carriageway of parallel lanes. Its start and its path are those of its middle."""

    name: str
    start_m: tuple[Coordinate, Coordinate] = (0.0, 0.0)
    heading_deg: float = 0.0
    lanes: int = Field(1, ge=1, le=12)
    path: list[Piece] = Field(min_length=1, max_length=1000)
    leads_to: list[str] = Field([], max_length=8)
    """The sections that can be reached from its end, across a junction."""


class BuildingPlan(Settings):
    centre_m: tuple[Coordinate, Coordinate]
    length_m: float = Field(gt=0, le=1000)
    width_m: float = Field(gt=0, le=1000)
    height_m: float = Field(10.0, gt=0, le=1000)
    heading_deg: float = 0.0


class UsualTraffic(Settings):
    """The traffic that a scenario gets on this road unless it asks for another."""

    mix: Mix = Field({"car": 0.72, "van": 0.14, "truck": 0.08, "motorcycle": 0.06})
    density_per_km: float = Field(16.0, ge=0.1, le=2000)
    sight_m: float = Field(80.0, gt=0, le=5000)
    settle_s: float = Field(2.0, ge=0, le=600)


class RoadPlan(Settings):
    format: Literal[1] = 1
    name: str
    speed_limit_mps: float = Field(ge=0.2, le=70)
    lane_width_m: float = Field(3.5, ge=1, le=10)
    shoulder_m: float = Field(1.0, ge=0, le=20)
    traffic: UsualTraffic = Field(default_factory=UsualTraffic)
    sections: list[SectionPlan] = Field(min_length=1, max_length=100)
    buildings: list[BuildingPlan] = Field([], max_length=1000)

    @model_validator(mode="after")
    def _check_sections(self) -> Self:
        names = [section.name for section in self.sections]
        for index, section in enumerate(self.sections):
            if section.name in names[:index]:
                raise ValueError(f"sections[{index}].name: {section.name!r} is used twice")
            for place, target in enumerate(section.leads_to):
                if target not in names:
                    raise ValueError(f"sections[{index}].leads_to: {unknown('section', target, names)}")
                if target in section.leads_to[:place]:
                    raise ValueError(f"sections[{index}].leads_to: {target!r} is named twice")
            half_width = section.lanes * self.lane_width_m / 2
            if any(piece.radius_m and piece.radius_m <= half_width for piece in section.path):
                raise ValueError(f"sections[{index}].path: radius_m must exceed half the road's width, {half_width} m")
        return self
