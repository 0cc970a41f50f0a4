"""The settings of a sensing task: the vehicle and its traffic, the parts on offer, and what is asked of them."""

import filecmp
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from roadbed.envs.inputs import InputError, Settings, locate, unknown
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.mounts import Mounts
from roadbed.envs.sensing.parts import Part, known_parts, load_catalogue
from roadbed.envs.sensing.requirements import Requirements
from roadbed.envs.traffic.files import Recording, TableFormat, read_recording
from roadbed.envs.traffic.region import Region
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.vehicles import VehicleKind, load_vehicle

HIGHWAY_REGION = Region(ahead_m=60, behind_m=40, side_m=15)
MAX_SPAN_BODIES = 2_000_000  # over all of a span's frames; the default has 6,000


class Situation(Settings):
    """Simulated traffic, and where in it vehicles must be detected."""

    scenario: Scenario = Scenario()
    region: Region = HIGHWAY_REGION


class CheapTests(Settings):
    density: Literal["recorded", "ring-traffic", "ring-uniform"] = "recorded"
    """What `quasi-static` draws from and `coverage` weighs by: the traffic as recorded, or the paper's ring."""
    ring_radius_m: float | None = Field(None, gt=0, le=1000)
    """Of the ring; by default 7/8 of the way to the region's nearest edge."""
    static_objects: int = Field(20, ge=1, le=10_000)
    quasi_static_objects: int = Field(100, ge=1, le=100_000)


class SpanSettings(Settings):
    seconds: float = Field(30.0, ge=0.1, le=600)
    """The length of a span."""
    beam_noise_deg: float = Field(1.5, ge=0, le=10)
    """In `replay` and `embodied`, each beam's yaw and pitch are off by up to this much, anew at each step."""
    recorded: int = Field(120, ge=1, le=100_000)
    """Simulated spans that are recorded for `replay`, and counted for the density."""
    validation: int = Field(100, ge=1, le=100_000)
    """Unseen spans on which a layout is validated."""
    held_out_share: float = Field(0.3, gt=0, lt=1)
    """The last block of time in each `traffic` file, which only validation sees."""


class SensingTask(Situation):
    more_situations: tuple[Situation, ...] = Field((), max_length=16)
    """Further scenarios, each with its region. Spans take turns among them all."""
    traffic: tuple[str, ...] = Field((), max_length=1000)
    """Recordings of real traffic, used in place of the scenario's."""
    validation_traffic: tuple[str, ...] = Field((), max_length=1000)
    """Recordings that only validation sees. With these, the search uses the whole of `traffic`."""
    table: TableFormat | None = None
    """The columns and units of those recordings, if their layout is not a known one."""
    catalogue: str = "starter"
    """A built-in catalogue of parts, or your own TOML or CSV file."""
    parts: tuple[str, ...] = ()
    """The parts to choose from; all of the catalogue, if empty."""
    mounts: Mounts = Mounts()
    requirements: Requirements = Requirements()
    cheap_tests: CheapTests = CheapTests()
    spans: SpanSettings = SpanSettings()

    @model_validator(mode="after")
    def _check_hosts(self) -> Self:
        if any(situation.scenario.host != self.scenario.host for situation in self.more_situations):
            raise ValueError(f"more_situations: every scenario must have the same host, {self.scenario.host!r}")
        return self

    @model_validator(mode="after")
    def _check_span_size(self) -> Self:
        for scenario in (self.scenario, *(situation.scenario for situation in self.more_situations)):
            if (bodies := self.spans.seconds * scenario.decision_hz * scenario.vehicles) > MAX_SPAN_BODIES:
                cause = f"seconds × decision_hz × vehicles is {bodies:,.0f}, over the limit of {MAX_SPAN_BODIES:,}"
                raise ValueError(f"spans: {cause}; use shorter spans")
        return self

    @cached_property
    def host(self) -> VehicleKind:
        return load_vehicle(self.scenario.host)

    @cached_property
    def all_parts(self) -> dict[str, Part]:
        return known_parts() | load_catalogue(self.catalogue)

    @cached_property
    def offered_parts(self) -> dict[str, Part]:
        for name in self.parts:
            if name not in self.all_parts:
                raise InputError(f"parts: {unknown('part', name, self.all_parts)}")
        return {name: self.all_parts[name] for name in self.parts or load_catalogue(self.catalogue)}

    @cached_property
    def fixed_layout(self) -> Layout:
        return Layout.of({"vehicle": self.host.name, "sensors": self.mounts.fixed}, "mounts.fixed", self.all_parts)

    @cached_property
    def _recordings(self) -> dict[Path, Recording]:
        return {}

    def recording(self, path: str) -> Recording:
        """A traffic file, read once."""
        if Path(path) not in self._recordings:
            self._recordings[Path(path)] = read_recording(path, self.table)
        return self._recordings[Path(path)]

    def on_both_sides(self, path: str) -> bool:
        """Whether a recording, or a copy of it, is listed both for the search and for validation."""
        sides = (self.traffic, self.validation_traffic)
        exist = [[other for other in side if Path(other).is_file()] for side in sides]
        return Path(path).is_file() and all(any(filecmp.cmp(path, other, False) for other in side) for side in exist)

    def files(self) -> list[Path]:
        """Every file that it reads."""
        roads = [locate(situation.scenario.road, "roads", "road") for situation in (self, *self.more_situations)]
        others = [locate(self.catalogue, "catalogues", "catalogue"), locate(self.scenario.host, "vehicles", "vehicle")]
        others += [Path(self.host.mesh)] if self.host.mesh else []
        return [*roads, *others, *map(Path, self.traffic + self.validation_traffic)]
