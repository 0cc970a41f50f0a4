"""The five tests of sensors, behind one call: which sightings of one case does each sensor detect?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, unknown
from roadbed.envs.sensing.bitsets import Bitsets, Packing
from roadbed.envs.sensing.detection import detect, detect_each
from roadbed.envs.sensing.embodied import detect_live
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.scoring import Pool, Rules, Scores, score
from roadbed.envs.sensing.sources import Source, open_source
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.traffic.density import ANGLE_BINS, Density
from roadbed.envs.traffic.scenes import Scenes

TIERS = ("static", "quasi-static", "coverage", "replay", "embodied")
STEADY_TIERS = ("static", "coverage")  # the same result for every seed
SPAN_TIERS = ("replay", "embodied")
_CHUNK_PAIRS = 20_000_000  # of a sensor and a sighting, held unpacked at one time


@dataclass(frozen=True, eq=False)
class Sighted:
    """One span, and what each sensor made of it."""

    scenes: Scenes
    seen: Array  # bool (sensors, sightings)


class SensorTests:
    """A task's five tests, on the traffic that a search may use."""

    def __init__(self, task: SensingTask) -> None:
        self.task, self.rules = task, Rules.of(task.requirements, task.mounts.spacing_m)
        self._host = task.host.body()
        self._unseen: Array | None = None
        self._searched = self

    def held_out(self, unseen_seeds: Array) -> "SensorTests":
        """The same tests on traffic that no search meets: spans of these seeds, or the held-out recordings."""
        tests = SensorTests(self.task)
        tests._unseen, tests._searched = unseen_seeds, self
        return tests

    @cached_property
    def source(self) -> Source:
        return open_source(self.task, self._unseen)

    def score(self, layout: Layout, tier: str, seed: int = 0) -> Scores:
        """One layout on one case."""
        rig = Rig.of(layout, self.task.host)
        pool = Pool.of(self.bitsets(rig, tier, seed), rig.prices, rig.positions)
        return score(pool, self.rules, np.arange(len(rig)), np.array([0, len(rig)]))

    def bitsets(self, rig: Rig, tier: str, seed: int = 0, every: int = 1) -> Bitsets:
        """What each sensor detects. Of a span, one frame in `every` is looked at."""
        if tier in SPAN_TIERS:
            sighted = self.watch(rig, tier, seed, every)
            return Packing(sighted.scenes.sightings, self.task.requirements.zones).pack(sighted.seen)
        bodies, packing = self._objects(tier, seed)
        step = max(_CHUNK_PAIRS // max(len(bodies), 1), 1)
        chunks = [rig.part(first, first + step) for first in range(0, len(rig), step)] if len(rig) > step else [rig]
        bits = [packing.pack(detect_each(chunk, bodies, self._host)).bits for chunk in chunks]
        return Bitsets(np.concatenate(bits), packing.weights, packing.totals)

    def watch(self, rig: Rig, tier: str, seed: int, every: int = 1) -> Sighted:
        """A span of `replay` or `embodied`, sighting by sighting."""
        noise = self.task.spans.beam_noise_deg
        if tier == "replay":
            scenes = _thinned(self.source.scenes(seed), every)
            return Sighted(scenes, detect(rig, scenes, self._host, seed, noise))
        frames = (stage for frame, stage in enumerate(self.source.play(seed)) if frame % every == 0)
        return Sighted(*detect_live(rig, frames, self.task.host, self.source.region(seed), seed, noise))

    def sightings(self, tier: str, seed: int = 0) -> tuple[Array, Packing]:
        """All that one case holds to be detected, as BODY in the host's frame, and where each has its bits."""
        if tier not in SPAN_TIERS:
            return self._objects(tier, seed)
        bare = Rig.of(Layout(vehicle=self.task.host.name, sensors=()), self.task.host)
        bodies = self.watch(bare, tier, seed).scenes.sightings
        return bodies, Packing(bodies, self.task.requirements.zones)

    def cases(self, tier: str) -> Array:
        """The seeds that make one whole test on a noisy tier."""
        return self.source.cases if tier in SPAN_TIERS or self._unseen is None else self._unseen

    def lengths(self, tier: str, cases: Array) -> Array:
        """The frames in each case, by which it counts in a mean: a recording's spans are of any length."""
        return np.array([self.source.frame_count(seed) if tier in SPAN_TIERS else 1 for seed in cases.tolist()])

    @property
    def ring_radius_m(self) -> float:
        behind, ahead, side = self.task.region.extent
        return self.task.cheap_tests.ring_radius_m or 7 / 8 * min(behind or ahead, ahead, side)

    @cached_property
    def density(self) -> Density:
        kind = self.task.cheap_tests.density
        if kind == "recorded":
            return self.source.density()
        if self._searched is not self and not self.task.validation_traffic:
            return self._searched.density  # a ring's density is part of the problem's statement, and no sample
        counts = np.ones(ANGLE_BINS) if kind == "ring-uniform" else self.source.density().by_angle()
        return Density.ring(self.task.host, self.ring_radius_m, counts)

    def _objects(self, tier: str, seed: int) -> tuple[Array, Packing]:
        if tier == "quasi-static":
            draws = np.random.default_rng(seed).random(self.task.cheap_tests.quasi_static_objects)
            bodies = self.density.bodies[np.searchsorted(self._shares, draws, "right")]
            return bodies, Packing(bodies, self.task.requirements.zones)
        if tier not in STEADY_TIERS:
            raise InputError(unknown("tier", tier, TIERS))
        return self._static if tier == "static" else self._coverage

    @cached_property
    def _shares(self) -> Array:
        return np.cumsum(self.density.counts) / self.density.counts.sum()

    @cached_property
    def _static(self) -> tuple[Array, Packing]:
        ring = Density.ring(self.task.host, self.ring_radius_m, np.ones(self.task.cheap_tests.static_objects))
        return ring.bodies, Packing(ring.bodies, self.task.requirements.zones)

    @cached_property
    def _coverage(self) -> tuple[Array, Packing]:
        return self.density.bodies, Packing(self.density.bodies, self.task.requirements.zones, self.density.counts)


def _thinned(scenes: Scenes, every: int) -> Scenes:
    if every == 1:
        return scenes
    sizes = np.diff(scenes.starts)
    rows = np.repeat(np.arange(len(sizes)) % every == 0, sizes)
    return Scenes(scenes.bodies[rows], np.cumsum([0, *sizes[::every]]), scenes.sighted[rows], scenes.ground[::every])
