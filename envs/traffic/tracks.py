"""Tracks: each recorded vehicle's centre and heading on one clock of 10 Hz, made from a file's raw rows."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.headings import borrowed_heading, path_headings
from roadbed.envs.world.bodies import CATEGORIES, upright_bodies
from roadbed.envs.world.vehicles import VehicleKind, load_vehicle

RATE_HZ = 10
MAX_SAMPLES = 20_000_000  # at 10 Hz: about 2 GB while reading. A 15-minute NGSIM recording has 1.2 million
MAX_VEHICLES = 200_000
MIN_STEP_S, MAX_STEP_S = 0.0009, 10.0  # between two rows of one vehicle
PAUSE_S = 60.0  # with no vehicle for this long, the cameras were off

VEHICLE = record_type(
    first=np.int64,  # its first frame
    stop=np.int64,  # the frame after its last
    row=np.int64,  # of its first sample in `places` and `headings`
    size=(np.float64, 3),  # m: length, width, height
    clearance=np.float64,
    kind=np.int32,  # index into CATEGORIES
    host=np.bool_,  # a car or van whose front is known
)


class Trace(NamedTuple):
    """One id's rows in order of time, in SI units. NaN or "" stands for what the file does not say."""

    name: str
    time: Array
    place: Array  # complex: x + iy
    heading: Array
    speed: Array
    length: Array
    width: Array
    category: Array  # str: one of CATEGORIES, or "ignore"
    lead: float = 0.0  # lengths by which `place` lies ahead of the centre
    site: str = ""

    def rows(self, which: Array | slice) -> "Trace":
        return Trace(*(field[which] if isinstance(field, np.ndarray) else field for field in self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Tracks:
    """All vehicles, in order of appearance. Sites, and periods between pauses, follow one another on the clock."""

    vehicles: Array  # VEHICLE
    places: Array  # complex (samples,): the centre, x + iy
    headings: Array  # (samples,)
    names: list[str]  # the file's id of each vehicle
    periods: Array  # (periods + 1,): period p holds vehicles[periods[p]:periods[p + 1]]
    sites: list[str]  # of each period
    step_s: float  # between a vehicle's rows in the file
    median_speed_mps: float

    @cached_property
    def _reached(self) -> Array:
        return np.maximum.accumulate(self.vehicles["stop"])

    @cached_property
    def _firsts(self) -> Array:
        return self.vehicles["first"].copy()

    @property
    def frames(self) -> int:
        return int(self._reached[-1])

    def samples(self, vehicle: int) -> slice:
        """One vehicle's part of `places` and `headings`."""
        first, stop, row = self.vehicles[vehicle].item()[:3]
        return slice(row, row + stop - first)

    def during(self, start: int, stop: int) -> Array:
        """The vehicles that appear in frames start to stop."""
        near = np.arange(np.searchsorted(self._reached, start, side="right"), np.searchsorted(self._firsts, stop))
        return near[self.vehicles["stop"][near] > start]

    def present(self, start: int, stop: int) -> tuple[Array, Array]:
        """Each (vehicle, frame) that is recorded in frames start to stop, frame by frame."""
        near, frames = self.during(start, stop), np.arange(start, stop)[:, None]
        frame, which = np.nonzero((frames >= self.vehicles["first"][near]) & (frames < self.vehicles["stop"][near]))
        return near[which], frame + start

    def rows(self, vehicles: Array | int, frames: Array | int) -> Array:
        return self.vehicles["row"][vehicles] + frames - self.vehicles["first"][vehicles]

    def bodies(self, vehicles: Array, places: Array, headings: Array) -> Array:
        """BODY for each of `vehicles`, put at the given places."""
        records = self.vehicles[vehicles]
        bodies = upright_bodies(places.real, places.imag, headings, records["size"], records["clearance"])
        bodies["id"], bodies["kind"] = vehicles, records["kind"]
        return bodies

    def head_counts(self) -> Array:
        """How many vehicles each frame holds."""
        entries, exits = (np.bincount(self.vehicles[end], minlength=self.frames + 1) for end in ("first", "stop"))
        return np.cumsum(entries - exits)[:-1]


@dataclass
class _Track:
    site: str
    first: int
    name: str
    places: Array
    headings: Array | None
    kind: VehicleKind
    length: float
    width: float
    lead: float
    step_s: float
    speeds: Array  # float32, from the positions
    stated_speed: float  # the file's own mean, or NaN
    oriented: bool = True


def make_tracks(traces: Iterable[Trace], path: Path) -> Tracks:
    """Resample the traces, or raise an InputError that says why they are no picture of traffic."""
    tracks: list[_Track] = []
    clashes: list[tuple[float, str, int]] = []
    samples = 0
    for trace in traces:
        again = np.diff(trace.time, prepend=-np.inf) == 0
        if len(moved := np.unique(trace.time[again & (np.abs(trace.place - np.roll(trace.place, 1)) > 0.01)])):
            clashes.append((moved[0], " of ".join(filter(None, [trace.name, trace.site])), len(moved)))
        for part in _visits(trace.rows(~again), path):
            samples += int(np.ptp(part.time) * RATE_HZ) + 1
            if samples > MAX_SAMPLES or len(tracks) >= MAX_VEHICLES:
                raise InputError(f"{path}: over the limit of {MAX_VEHICLES:,} vehicles or {MAX_SAMPLES:,} samples")
            if track := _resample(part):
                tracks.append(track)
    if not tracks:
        raise InputError(f"{path}: holds no vehicles")
    tracks.sort(key=lambda track: (track.site, track.first, len(track.name), track.name))
    for _, neighbours in groupby(tracks, key=lambda track: track.site):
        _orient_standing(list(neighbours), path)
    faults = _clash_faults(clashes) or _unit_faults(tracks)
    joined = _join(tracks)
    if np.median((counts := joined.head_counts())[counts > 0]) <= 1:
        faults.insert(
            0,
            f"a median of one vehicle per instant ({len(set(joined.names))} ids in all), so hosts have almost no "
            "neighbours: it looks like a sample of rows, and all rows of a stretch of time are needed",
        )
    if faults:
        raise InputError(f"{path}: {'; also, '.join(faults)}")
    return joined


def _visits(trace: Trace, path: Path) -> Iterator[Trace]:
    """Split an id's rows where it comes back later, or somewhere it could not have driven to."""
    steps, moves = np.diff(trace.time), np.abs(np.diff(trace.place))
    usual = float(np.median(steps)) if len(steps) else 0.0
    if not MIN_STEP_S <= usual <= MAX_STEP_S and len(steps) >= 20 and steps.max() < 1.5 * usual:
        raise InputError(f"{path}: vehicle {trace.name} has a row every {usual:.3g} s; check time_unit")
    breaks = (steps > np.clip(3 * usual, 2.0, MAX_STEP_S)) | (moves > 30.0 + 100.0 * steps)
    for start, stop in pairwise([0, *np.flatnonzero(breaks) + 1, len(trace.time)]):
        yield trace.rows(slice(start, stop))


@cache
def _kind(category: str) -> VehicleKind:
    return load_vehicle(category)


def _typical(sizes: Array) -> float:
    return float(np.median(known)) if len(known := sizes[sizes > 0]) else math.nan


def _category(trace: Trace, length: float, width: float) -> str:
    if named := str(trace.category[len(trace.category) // 2]):
        return named
    if not trace.length.any():  # drone data sets give people a size of zero
        return "ignore"
    if length < 3.0 and not width > 1.2:
        return "motorcycle"
    return "truck" if length > 7.0 else "van" if length > 5.5 else "car"


def _resample(trace: Trace) -> _Track | None:
    length, width = _typical(trace.length), _typical(trace.width)
    if (category := _category(trace, length, width)) == "ignore":
        return None
    kind = _kind(category)
    first = math.ceil(trace.time[0] * RATE_HZ - 1e-3)
    times = np.arange(first, max(first, math.floor(trace.time[-1] * RATE_HZ + 1e-3)) + 1) / RATE_HZ
    places = np.interp(times, trace.time, trace.place)
    given, stated = np.isfinite(trace.heading), trace.speed[np.isfinite(trace.speed)]
    # Over two frames, since positions jitter from one to the next.
    lag = min(2, len(places) - 1)
    speeds = np.abs(places[lag:] - places[: len(places) - lag]) * RATE_HZ / lag if lag else np.zeros(0)
    return _Track(
        site=trace.site,
        first=first,
        name=trace.name,
        places=places,
        headings=(
            np.interp(times, trace.time[given], np.unwrap(trace.heading[given]))
            if given.any()
            else path_headings(places)
        ),
        kind=kind,
        length=length if length > 0 else kind.length_m,
        width=width if width > 0 else kind.width_m,
        lead=trace.lead,
        step_s=float(np.median(np.diff(trace.time))) if len(trace.time) > 1 else 0.0,
        speeds=speeds.astype(np.float32),
        stated_speed=float(stated.mean()) if len(stated) else math.nan,
    )


def _orient_standing(tracks: list[_Track], path: Path) -> None:
    """Give the vehicles of one site that never move a heading."""
    moving = [(track.places, track.headings) for track in tracks if track.headings is not None]
    if len(moving) == len(tracks):
        return
    if not moving:
        raise InputError(f"{path}: no vehicle moves, so headings are unknown; check length_unit and time_unit")
    every = 1 + sum(len(places) for places, _ in moving) // 50_000
    places = np.concatenate([places[::every] for places, _ in moving])
    directions = np.exp(1j * np.concatenate([headings[::every] for _, headings in moving]))
    for track in tracks:
        if track.headings is None:
            heading, track.oriented = borrowed_heading(track.places.mean(), places, directions)
            track.headings = np.full(len(track.places), heading)


def _clash_faults(clashes: list[tuple[float, str, int]]) -> list[str]:
    if not clashes:
        return []
    time, name, _ = min(clashes)
    return [
        f"{sum(count for *_, count in clashes)} (id, time) pairs occur twice at different places, first vehicle "
        f"{name} at {time:.1f} s: two recording periods on one clock, or rounded times; keep one period to a file"
    ]


def _unit_faults(tracks: list[_Track]) -> list[str]:
    lengths = [track.length for track in tracks if track.kind.category == "car"]
    length = np.median(lengths or [track.length for track in tracks])
    if not (2.5 < length < 8.0 if lengths else 1.0 < length < 25.0):
        return [f"its median vehicle is {length:.1f} m long; check length_unit"]
    pairs = np.array([(track.speeds.mean(), track.stated_speed) for track in tracks if len(track.speeds)]).reshape(
        -1, 2
    )
    if len(pairs) and (speed := np.median(pairs[:, 0])) > 70.0:
        return [f"its median vehicle drives at {speed:.0f} m/s; check length_unit and time_unit"]
    moved, stated = pairs[pairs[:, 1] > 2.0].T
    if len(moved) and not 0.85 < (ratio := np.median(moved / stated)) < 1.18:
        return [f"positions change {ratio:.2f} times as fast as the speed column says; check the units"]
    return []


def _join(tracks: list[_Track]) -> Tracks:
    vehicles = np.zeros(len(tracks), VEHICLE)
    periods: list[int] = []
    shift = reached = row = 0
    for index, track in enumerate(tracks):
        if not index or track.site != tracks[index - 1].site or track.first + shift > reached + PAUSE_S * RATE_HZ:
            periods.append(index)
            shift = reached - track.first
        first, count, kind = track.first + shift, len(track.places), track.kind
        host = kind.category in ("car", "van") and track.oriented
        size = (track.length, track.width, kind.height_m)
        vehicles[index] = first, first + count, row, size, kind.clearance_m, CATEGORIES.index(kind.category), host
        reached, row = max(reached, first + count), row + count
        track.places -= track.lead * track.length * np.exp(1j * np.asarray(track.headings))
    speeds = np.concatenate([track.speeds for track in tracks])
    return Tracks(
        vehicles=vehicles,
        places=np.concatenate([track.places for track in tracks]),
        headings=np.concatenate([np.asarray(track.headings) for track in tracks]),
        names=[track.name for track in tracks],
        periods=np.array([*periods, len(tracks)]),
        sites=[tracks[index].site for index in periods],
        step_s=float(np.median([track.step_s for track in tracks])),
        median_speed_mps=float(np.median(speeds, overwrite_input=True)) if len(speeds) else 0.0,
    )
