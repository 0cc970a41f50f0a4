"""Runs that are stepped from outside, one decision at a time, on any tier."""

from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array, kernel
from roadbed.envs.crossing.cases import as_cases
from roadbed.envs.crossing.fuzzy import OBSERVATION, clip
from roadbed.envs.crossing.outcomes import RESULT, metrics_of
from roadbed.envs.crossing.runs import RUN, begin, glide, judge, observe
from roadbed.envs.crossing.setting import TIERS, TOP_SPEED, Crossing
from roadbed.envs.inputs import InputError, unknown

if TYPE_CHECKING:
    from roadbed.envs.crossing.junction import Junction


class Episodes:
    """`count` independent runs. One that is done stands still until it is reset.

    Observations are rows of OBSERVATION, as `Controller.reference_kmh` takes them. On the embodied tier each run has
    a Bullet world of its own.
    """

    def __init__(self, crossing: Crossing, tier: str = "analytic", count: int = 1) -> None:
        if tier not in TIERS:
            raise InputError(unknown("tier", tier, TIERS))
        self.crossing, self.tier, self.count = crossing.on(tier), tier, count
        self.model = self.crossing.model()
        self.runs, self.cases = np.zeros(count, RUN), as_cases(np.zeros((count, 4)))
        self.runs["done"] = True
        self.junction: Junction | None = None
        if tier != "analytic":
            from roadbed.envs.crossing.junction import BulletJunction, KinematicJunction

            physics = KinematicJunction if tier == "kinematic" else BulletJunction
            self.junction = physics(self.crossing, self.model, count)

    @property
    def done(self) -> Array:
        """For each run: whether it has crossed, run out of time or, among bodies, touched another."""
        return self.runs["done"].copy()

    def reset(self, cases: ArrayLike, which: ArrayLike | None = None) -> Array:
        """Begin the runs `which` (indices or a mask; by default all), each on its case. Returns all observations."""
        cases, chosen = as_cases(cases), np.arange(self.count)
        chosen = chosen if which is None else np.atleast_1d(chosen[np.asarray(which)])
        if len(cases) != len(chosen):
            raise InputError(f"expected {len(chosen)} cases, one for each run, not {len(cases)}")
        self.cases[chosen] = cases
        _begin(self.model, self.runs, self.cases, chosen)
        if self.junction is not None and len(chosen):
            self.junction.reset(chosen, self.runs, cases)
        return self.observe()

    def step(self, reference_kmh: ArrayLike) -> Array:
        """Follow a reference speed for one step; it is clipped to 0–50 km/h. Returns the new observations."""
        references = np.empty(self.count)
        try:
            references[:] = reference_kmh
        except (TypeError, ValueError):
            references[:] = np.nan
        if not _clip_references(references):
            raise InputError(f"expected {self.count} finite reference speeds, not {reference_kmh!r:.60}")
        if self.junction is None:
            _glide(self.model, self.runs, references)
        else:
            self.junction.step(self.runs, references)
        return self.observe()

    def observe(self) -> Array:
        observations = np.empty((self.count, len(OBSERVATION)))
        _observe(self.model, self.runs, observations)
        return observations

    def results(self) -> dict[str, Array]:
        """Each run's fields of RESULT as far as it has come, and among bodies its `clearance_m`."""
        results = np.empty(self.count, RESULT)
        if self.junction is None:
            _judge(self.model, self.runs, self.cases, False, np.zeros(self.count, bool), results)
            return metrics_of(results)
        clearance = self.junction.tracks["clearance"].copy()
        _judge(self.model, self.runs, self.cases, True, clearance == 0, results)
        return metrics_of(results) | {"clearance_m": clearance}

    def close(self) -> None:
        if self.junction is not None:
            self.junction.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@kernel
def _begin(models: Array, runs: Array, cases: Array, which: Array) -> None:
    for i in which:
        begin(runs[i], models[0], cases[i])


@kernel
def _clip_references(references: Array) -> bool:
    """Returns whether all were finite."""
    finite = True
    for i in range(len(references)):
        finite &= np.isfinite(references[i])
        references[i] = clip(references[i], 0.0, TOP_SPEED)
    return finite


@kernel
def _glide(models: Array, runs: Array, references: Array) -> None:
    for i in range(len(runs)):
        if not runs[i].done:
            glide(runs[i], models[0], references[i])


@kernel
def _observe(models: Array, runs: Array, observations: Array) -> None:
    for i in range(len(runs)):
        for column, value in enumerate(observe(runs[i], models[0])):
            observations[i, column] = value


@kernel
def _judge(models: Array, runs: Array, cases: Array, with_bodies: bool, touched: Array, results: Array) -> None:
    for i in range(len(runs)):
        judge(results[i], runs[i], models[0], cases[i], with_bodies, touched[i])
