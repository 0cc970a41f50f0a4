"""Where and when the road was really observed, worked out from the tracks alone.

The road is a set of spots, a few metres apart, on the vehicles' paths and a little beyond their ends; everywhere else
is verge. Each spot is observed over one interval of time. Only distances between recorded points are used, so the
result moves, turns and mirrors with the recording. docs/traffic.md gives the rules and their reasons.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, KDTree, QhullError

from roadbed.envs.compiled import Array, kernel, record_type
from roadbed.envs.traffic.region import Region, within
from roadbed.envs.traffic.tracks import RATE_HZ, Tracks

# No round numbers, so that evenly spaced data cannot tie with them.
SPACING_M = 1.97  # between spots
PASSING_M = 2.31  # a vehicle passes the spots this near: those of its own lane, and those between two lanes
RIM_M = np.arange(1, 9) * 1.03  # the road goes on beyond a track's ends
COURSE_M = np.arange(1, 61) * 1.03  # the lane ahead of, or behind, a vehicle that the time window cuts off
FAR_M = np.arange(2, 100) * 5.03  # how far a lane is taken to run on out of view
GATE_VEHICLES = 3  # fewer tracks that end at one place may be broken ones
CHUNK = 200_000

SPOT = record_type(place=np.complex128, since=np.float64, until=np.float64)  # observed in frames since to until


def usable_frames(tracks: Tracks, spots: list[Array], region: Region) -> Iterator[tuple[int, int, int]]:
    """Each (host, start, stop): a run of frames in which all road in the host's region is observed."""
    behind, ahead, side = region.extent
    # The edge of the observed road may lie anywhere between two spots of a lane.
    bounds = (behind + SPACING_M, ahead + SPACING_M, side, region.reach + SPACING_M)
    for road, (begin, end) in zip(spots, pairwise(tracks.periods), strict=True):
        opens, closes = _window(tracks, begin, end)
        for host in begin + np.flatnonzero(tracks.vehicles["host"][begin:end]):
            samples, first = tracks.samples(host), int(tracks.vehicles["first"][host])
            frames = first + np.arange(samples.stop - samples.start)
            usable = (frames >= opens) & (frames <= closes)
            doubtful = road[(road["since"] > first) | (road["until"] < frames[-1])]
            _strike_unobserved(tracks.places[samples], tracks.headings[samples], first, doubtful, bounds, usable)
            for start, stop in np.flatnonzero(np.diff(usable, prepend=False, append=False)).reshape(-1, 2):
                yield host, first + start, first + stop


@kernel
def _strike_unobserved(
    places: Array, headings: Array, first: int, spots: Array, bounds: tuple[float, float, float, float], usable: Array
) -> None:
    for index in range(len(places)):
        inward = complex(math.cos(headings[index]), -math.sin(headings[index]))
        for spot in spots:
            if not spot.since <= first + index <= spot.until:
                offset = (spot.place - places[index]) * inward
                if within(offset.real, offset.imag, bounds):
                    usable[index] = False
                    break


def road_spots(tracks: Tracks, begin: int, end: int) -> Array:
    """SPOT for the period that holds the vehicles `begin` to `end`."""
    vehicles, (opens, closes) = tracks.vehicles[begin:end], _window(tracks, begin, end)
    durations = vehicles["stop"] - vehicles["first"]
    heads, tails = vehicles["row"], vehicles["row"] + durations - 1  # each track's first and last sample
    early, late = vehicles["first"] <= opens, vehicles["stop"] > closes
    travelled = np.abs(tracks.places[tails] - tracks.places[heads])
    moved = travelled > 2 * SPACING_M

    # Where no newcomer is recorded, a standing queue may grow unseen. Elsewhere, what never moves may be parked.
    on_road = moved | early.all()
    driven = _thin(tracks.places[heads[0] : tails[-1] + 1], np.zeros(0, complex))
    places = _thin(_Ends.of(tracks, heads[on_road], tails[on_road]).onward(RIM_M), driven)
    tree = _tree(places)
    since, until, seen = _traffic_past(tracks, vehicles, tree)

    # What was on the road unrecorded at the start has left it once the slowest vehicle could have; so too at the end.
    used, longest = seen > 0, durations[moved].max(initial=0)
    since[used] = np.minimum(since[used], opens + longest)
    until[used] = np.maximum(until[used], closes - longest)

    # The lane behind a vehicle of the first frame was in view then, and the lane ahead of one of the last frame.
    trailed = _passes(_Ends.of(tracks, heads[early], tails[:0]).onward(COURSE_M), tree)[1]
    since[trailed[used[trailed]]] = -np.inf
    until[_passes(_Ends.of(tracks, heads[:0], tails[late]).onward(COURSE_M), tree)[1]] = np.inf
    # So was all road amid those vehicles; at the end, only if newcomers were recorded.
    since[_amid(places, tracks.places[heads[early]])] = -np.inf
    if not early.all():
        until[_amid(places, tracks.places[tails[late]])] = np.inf

    # An unrecorded vehicle needs time to reach a spot from the road that was out of view at the start.
    in_view = since <= opens
    if moved.any() and not in_view.all():
        fastest = (travelled[moved] / (durations[moved] - 1)).max()  # m per frame
        depths = _tree(places[~in_view]).query(_points(places[in_view]))[0]
        until[in_view] = np.maximum(until[in_view], opens + depths / fastest)

    # Where more traffic goes by before or after its track than on it, the cameras do not reach.
    ends = _Ends.of(tracks, heads[moved & ~early], tails[moved & ~late])
    missed = np.bincount(_passes(ends.onward(RIM_M), tree)[1], minlength=len(places)) * RIM_M[0]
    since[missed > seen] = np.inf

    # A lane whose traffic keeps leaving the view runs on, perhaps beside one that stays in view.
    gates = (missed > seen) & (missed > GATE_VEHICLES * 2 * PASSING_M)
    outside = tree.query(_points(ends.onward(RIM_M[3:4])))[1]
    firsts = np.sort(np.unique(outside, return_index=True)[1])
    leaving = firsts[gates[outside[firsts]]]
    everywhere = _thin(_Ends(ends.places[leaving], ends.outward[leaving]).onward(FAR_M), places)

    spots = np.zeros(len(everywhere), SPOT)
    spots["place"], spots["since"] = everywhere, np.inf
    spots["since"][: len(places)], spots["until"][: len(places)] = since, until
    return spots


class _Ends(NamedTuple):
    """Where tracks begin or end, and the direction that leads away from each."""

    places: Array
    outward: Array

    @classmethod
    def of(cls, tracks: Tracks, heads: Array, tails: Array) -> "_Ends":
        rows, signs = np.concatenate([heads, tails]), np.repeat([-1, 1], [len(heads), len(tails)])
        return cls(tracks.places[rows], signs * np.exp(1j * tracks.headings[rows]))

    def onward(self, metres: Array) -> Array:
        return (self.places[:, None] + self.outward[:, None] * metres).ravel()


def _traffic_past(tracks: Tracks, vehicles: Array, spots: KDTree) -> tuple[Array, Array, Array]:
    """For each spot: the first and the last frame in which a vehicle passed it, and the metres driven past it."""
    firsts, lasts, metres = np.full(spots.n, np.inf), np.full(spots.n, -np.inf), np.zeros(spots.n)
    heads = vehicles["row"]
    tails = heads + vehicles["stop"] - vehicles["first"] - 1
    for start in range(heads[0], tails[-1] + 1, CHUNK):
        rows = np.arange(start, min(start + CHUNK, tails[-1] + 1))
        owners = np.searchsorted(heads, rows, side="right") - 1
        frames = (rows - heads[owners] + vehicles["first"][owners]).astype(float)
        steps = np.abs(tracks.places[np.minimum(rows + 1, tails[owners])] - tracks.places[rows])
        sample, spot = _passes(tracks.places[rows], spots)
        np.minimum.at(firsts, spot, frames[sample])
        np.maximum.at(lasts, spot, frames[sample])
        metres += np.bincount(spot, steps[sample], spots.n)
    return firsts, lasts, metres


def _window(tracks: Tracks, begin: int, end: int) -> tuple[int, int]:
    """A period's first and last whole frames: vehicles that are sampled in turn come and go over one step."""
    vehicles, slack = tracks.vehicles[begin:end], max(round(tracks.step_s * RATE_HZ) - 1, 0)
    return int(vehicles["first"][0]) + slack, int(vehicles["stop"].max()) - 1 - slack


def _points(places: Array) -> Array:
    return np.column_stack([places.real, places.imag])


def _tree(places: Array) -> KDTree:
    return KDTree(_points(places), balanced_tree=False, compact_nodes=False)


def _passes(places: Array, spots: KDTree) -> tuple[Array, Array]:
    """The indices of each place and spot that are near each other."""
    pairs = _tree(places).sparse_distance_matrix(spots, PASSING_M, output_type="ndarray")
    return pairs["i"], pairs["j"]


def _thin(places: Array, kept: Array) -> Array:
    """`kept`, and then each of `places` that is a spacing away from all that were kept before it."""
    start = 0
    while start < len(places):
        chunk = places[start : start + min(max(start, 2_000), CHUNK)]
        start += len(chunk)
        chunk = chunk[np.isinf(_tree(kept).query(_points(chunk), distance_upper_bound=SPACING_M)[0])]
        tree, free = _tree(chunk), np.ones(len(chunk), bool)
        for index in range(len(chunk)):
            if free[index]:
                free[tree.query_ball_point(tree.data[index], SPACING_M)] = False
                free[index] = True
        kept = np.concatenate([kept, chunk[free]])
    return kept


def _amid(places: Array, corners: Array) -> Array:
    """Which places lie in the convex hull of `corners`, or in the lanes along its sides."""
    try:
        sides = ConvexHull(_points(corners - corners[:1])).equations
    except (QhullError, ValueError):  # too few, or all in one line
        return np.zeros(len(places), bool)
    offsets = _points(places - corners[0])
    # A sharp corner's sides, moved outward, meet far away.
    near = np.abs(places - corners.mean()) < np.abs(corners - corners.mean()).max() + SPACING_M
    return near & (offsets @ sides[:, :2].T + sides[:, 2] < SPACING_M).all(axis=1)
