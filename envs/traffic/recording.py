"""A recording of real traffic: what it holds, its frames, and the spans that its cars see as hosts."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.density import Density
from roadbed.envs.traffic.observed import road_spots, usable_frames
from roadbed.envs.traffic.region import Region
from roadbed.envs.traffic.spans import Spans
from roadbed.envs.traffic.tracks import RATE_HZ, Tracks
from roadbed.envs.world.bodies import CATEGORIES
from roadbed.envs.world.vehicles import VehicleKind

SHORTEST_RUN_S = 0.5  # a host whose region only grazes the observed road takes no turn


@dataclass(frozen=True, eq=False)
class Recording:
    """Times count from the first frame. Places are the file's own, in metres and right-handed."""

    path: Path
    tracks: Tracks
    _runs: dict[Region, Array] = field(default_factory=dict, repr=False)

    def summary(self) -> dict[str, Any]:
        """What the recording holds, ready for JSON."""
        tracks, counts = self.tracks, self.tracks.head_counts()
        kinds = np.bincount(tracks.vehicles["kind"]).tolist()
        return {
            "vehicles": len(tracks.vehicles),
            "duration_s": (tracks.frames - len(tracks.sites)) / RATE_HZ,
            "median_speed_mps": round(tracks.median_speed_mps, 3),
            "kinds": {name: count for name, count in zip(CATEGORIES, kinds, strict=False) if count},
            "median_vehicles_at_once": int(np.median(counts)),
            "most_vehicles_at_once": int(counts.max()),
            "periods": len(tracks.sites),
            "sites": sorted(set(tracks.sites) - {""}),
        }

    def frames(self, start_s: float = 0.0, stop_s: float = math.inf) -> list[Array]:
        """BODY in world coordinates for each frame from `start_s` up to, and without, `stop_s`."""
        tracks = self.tracks
        start, stop = (math.ceil(np.clip(time * RATE_HZ - 1e-6, 0, tracks.frames)) for time in (start_s, stop_s))
        found = []
        for begin in range(start, stop, 100):
            end = min(begin + 100, stop)
            vehicles, frames = tracks.present(begin, end)
            rows = tracks.rows(vehicles, frames)
            bodies = tracks.bodies(vehicles, tracks.places[rows], tracks.headings[rows])
            found += np.split(bodies, np.searchsorted(frames, np.arange(begin + 1, end)))
        return found

    def host_seconds(self, region: Region) -> float:
        """The time, summed over hosts, in which `region` lies on observed road. With none, `spans` refuses."""
        runs = self._usable(region)
        return float((runs[:, 2] - runs[:, 1]).sum() / RATE_HZ)

    def fitted(self, region: Region) -> Region | None:
        """`region` if it leaves any spans; else the largest copy, scaled by tenths, that does; else None."""
        for tenths in range(10, 0, -1):
            sizes = region.model_dump(exclude_none=True)
            scaled = region.but(**{key: metres * tenths / 10 for key, metres in sizes.items()})
            if self.host_seconds(scaled):
                return scaled
        return None

    def spans(
        self, host: VehicleKind, region: Region, span_s: float = 30.0, block: tuple[float, float] = (0.0, 1.0)
    ) -> Spans:
        """Spans of at most `span_s`, in which `host` stands in for each recorded car in turn.

        `block` is a share of the usable host-time. It is cut by time, so blocks that do not overlap share no frame.
        """
        if not 0.0 <= block[0] < block[1] <= 1.0:
            raise InputError(f"{self.path}: a block runs from a share to a larger one within 0 to 1, not {block}")
        if not span_s * RATE_HZ >= 1:
            raise InputError(f"{self.path}: a span lasts at least {1 / RATE_HZ} s, not {span_s}")
        runs = self._usable(region)
        if not len(runs):
            smaller = self.fitted(region)
            advice = f"the largest that fits is {_sizes(smaller)}" if smaller else "use a longer stretch, with cars"
            cause = f"no car ever has its whole region ({_sizes(region)}) on recorded road"
            raise InputError(f"{self.path}: {cause}; {advice}")
        entries, exits = (np.bincount(runs[:, end], minlength=self.tracks.frames + 1) for end in (1, 2))
        elapsed = np.concatenate([[0], np.cumsum(np.cumsum(entries - exits))])  # host-frames before each frame
        opens, closes = np.searchsorted(elapsed, np.multiply(block, elapsed[-1]))
        turns = []
        for vehicle, start, stop in np.column_stack([runs[:, 0], runs[:, 1:].clip(opens, closes)]).tolist():
            if frames := stop - start:
                parts = math.ceil(frames / int(min(span_s * RATE_HZ + 1e-6, frames)))
                turns += [(vehicle, *cut) for cut in pairwise(start + frames * i // parts for i in range(parts + 1))]
        if not turns:
            raise InputError(f"{self.path}: too short to hold a frame in the block {block}")
        return Spans(self.path, self.tracks, host, region, np.array(turns, np.int64))

    def density(self, host: VehicleKind, region: Region, block: tuple[float, float] = (0.0, 1.0)) -> Density:
        """The occurrence density of a block."""
        return self.spans(host, region, block=block).density()

    @cached_property
    def road(self) -> list[Array]:
        """For each period, its `observed.SPOT`: the points of the road, and the frames in which each was observed."""
        return [road_spots(self.tracks, begin, end) for begin, end in pairwise(self.tracks.periods)]

    def _usable(self, region: Region) -> Array:
        if region not in self._runs:
            runs = np.array(list(usable_frames(self.tracks, self.road, region)), np.int64).reshape(-1, 3)
            self._runs[region] = runs[runs[:, 2] - runs[:, 1] >= SHORTEST_RUN_S * RATE_HZ]
        return self._runs[region]


def _sizes(region: Region) -> str:
    return ", ".join(f"{key} = {metres:g}" for key, metres in region.model_dump(exclude_none=True).items())
