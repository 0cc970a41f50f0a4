"""A recording's spans: each recorded car takes a turn as host."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, overload

import numpy as np

from roadbed.envs.compiled import Array, kernel, record_type
from roadbed.envs.traffic.density import Density, cell_count, cell_of
from roadbed.envs.traffic.region import Region, within
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.traffic.tracks import RATE_HZ, Tracks
from roadbed.envs.world.vehicles import VehicleKind

# A cell's number of sightings, and the first of them.
TALLY = record_type(count=np.int64, span=np.int64, frame=np.int64, vehicle=np.int64)


class Origin(NamedTuple):
    """Where a span comes from. `Recording.frames(start_s, stop_s)` gives the same frames."""

    path: Path
    vehicle: str  # the host's id in the file
    id: int  # its BODY id in `Recording.frames`
    start_s: float
    stop_s: float


@dataclass(frozen=True, eq=False)
class Spans(Sequence[Scenes]):
    """Spans that are built when they are asked for."""

    path: Path
    tracks: Tracks
    host: VehicleKind
    region: Region
    turns: Array  # int64 (spans, 3): the host's index among the vehicles, its first frame, the frame after its last

    def __len__(self) -> int:
        return len(self.turns)

    @overload
    def __getitem__(self, index: int) -> Scenes: ...
    @overload
    def __getitem__(self, index: slice) -> "Spans": ...
    def __getitem__(self, index: int | slice) -> "Scenes | Spans":
        if isinstance(index, slice):
            return replace(self, turns=self.turns[index])
        tracks, (host, start, stop) = self.tracks, self.turns[index]
        vehicles, frames = tracks.present(start, stop)
        rows = tracks.rows(vehicles, frames)
        # Bodies are large, so those that are sure to be dropped are never built.
        distances = np.abs(tracks.places[rows] - tracks.places[tracks.rows(host, frames)])
        near = (vehicles != host) & (distances < self.region.reach + tracks.vehicles["size"][vehicles, 0] + 20.0)
        others = tracks.bodies(vehicles[near], tracks.places[rows[near]], tracks.headings[rows[near]])
        return Scenes.around(self.hosts(index), others, frames[near] - start, self.host, self.region)

    def hosts(self, index: int) -> Array:
        """The study's vehicle in each frame of a span: BODY in world coordinates, with the recorded car's id."""
        host, start, stop = self.turns[index]
        rows = self.tracks.rows(host, np.arange(start, stop))
        bodies = self.host.bodies(
            self.tracks.places[rows].real, self.tracks.places[rows].imag, self.tracks.headings[rows]
        )
        bodies["id"] = host
        return bodies

    def origin(self, index: int) -> Origin:
        """Which recorded vehicle and times a span is."""
        host, start, stop = self.turns[index].tolist()
        return Origin(self.path, self.tracks.names[host], host, start / RATE_HZ, stop / RATE_HZ)

    @property
    def host_seconds(self) -> float:
        """The spans' summed duration."""
        return float((self.turns[:, 2] - self.turns[:, 1]).sum() / RATE_HZ)

    def density(self) -> Density:
        """The density of these spans, counted straight from the tracks. `Density.of(spans)` calls this."""
        tracks, bounds = self.tracks, (*map(float, self.region.extent), self.region.reach)
        tallies = np.zeros(cell_count(self.region.reach), TALLY)
        for span, (host, start, stop) in enumerate(self.turns.tolist()):
            near = tracks.during(start, stop)
            inward = np.exp(-1j * tracks.headings[tracks.rows(host, np.arange(start, stop))])
            turn = (span, host, start)
            _tally(turn, inward, near[near != host], tracks.vehicles, tracks.places, tracks.headings, bounds, tallies)
        tallies = tallies[tallies["count"] > 0]
        tallies = tallies[np.argsort(tallies["span"], kind="stable")]
        own = tracks.rows(self.turns[tallies["span"], 0], tallies["frame"])
        other = tracks.rows(tallies["vehicle"], tallies["frame"])
        places = (tracks.places[other] - tracks.places[own]) * np.exp(-1j * tracks.headings[own])
        bodies = tracks.bodies(tallies["vehicle"], places, tracks.headings[other] - tracks.headings[own])
        return Density(bodies, tallies["count"].copy())


@kernel
def _tally(
    turn: tuple[int, int, int],
    inward: Array,  # complex, for each frame: turns the world's directions into the host's
    others: Array,
    vehicles: Array,
    places: Array,
    headings: Array,
    bounds: tuple[float, ...],
    tallies: Array,
) -> None:
    span, host, start = turn
    own = vehicles[host].row - vehicles[host].first
    for other in others:
        vehicle = vehicles[other]
        for frame in range(max(start, vehicle.first), min(start + len(inward), vehicle.stop)):
            row = vehicle.row + frame - vehicle.first
            offset = (places[row] - places[own + frame]) * inward[frame - start]
            if within(offset.real, offset.imag, bounds):  # type: ignore[arg-type]
                heading = headings[row] - headings[own + frame]
                tally = tallies[int(cell_of(offset.real, offset.imag, math.cos(heading), math.sin(heading)))]
                if tally.count == 0 or (tally.span == span and frame < tally.frame):
                    tally.span, tally.frame, tally.vehicle = span, frame, other
                tally.count += 1
