"""The pieces of the sensor paper's experiments. Each is a function of its arguments alone, and returns JSON."""

import functools
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.traffic.density import Density
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.kinematic import KinematicWorld
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.problems.layout import LayoutStudy
from roadbed.evolution.problems.layout_tiers import LayoutTier
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.search import Generation

FIXED_COUNT = 20


class Variant(NamedTuple):
    """One bar of the paper's Figs. 9 and 10."""

    test: str
    density: str  # "traffic" or "uniform"
    symmetric: bool
    variable: bool  # in the number of sensors
    algorithm: str = "lifespan-ga"

    @property
    def name(self) -> str:
        shape = f"{'symmetric' if self.symmetric else 'asymmetric'}, {'variable' if self.variable else FIXED_COUNT}"
        return f"{self.algorithm}: {self.test}, {self.density}, {shape}"


def paper_study(counts: list[int] | None, **changes: Any) -> LayoutStudy:
    """The paper's robot, with `counts` sightings at each degree as its density, or else the uniform one."""
    study = load_study("paper-ring", **changes)
    assert isinstance(study, LayoutStudy)
    if counts is not None:
        study.tests.density = Density.ring(study.host, study.tests.ring_radius_m, np.array(counts))
    return study


def count_sightings(lane_changes: bool, seeds: list[int]) -> list[int]:
    """Sightings at each degree in some spans (Fig. 6). Kinematic physics has the same drivers, and is quicker."""
    study = paper_study(None, scenario={"lane_changes": lane_changes})
    worlds, numbers = (
        KinematicWorld(study.scenario, len(seeds)),
        np.repeat(np.arange(len(seeds)), study.scenario.vehicles),
    )
    worlds.reset(seeds)

    def instants() -> Iterator[Scenes]:
        for _ in range(study.tests.source.frame_count(0)):
            bodies = worlds.bodies()
            yield Scenes.around(bodies[:, 0], bodies[:, 1:].ravel(), numbers, study.host, study.region)
            worlds.step()

    return Density.of(instants()).by_angle().tolist()


def evolve_once(variant: Variant, counts: list[int], generations: int, final_spans: int, seed: int) -> dict[str, Any]:
    """One run: its winner's sensors, and the best, mean, deviation and worst of fitness in each generation."""
    tiers = ["replay", "embodied"] if (variant.algorithm, variant.test) == ("auto", "embodied") else [variant.test]
    mounts = {"symmetric": variant.symmetric} | ({} if variant.variable else {"count": [FIXED_COUNT] * 2})
    study = paper_study(
        counts if variant.density == "traffic" else None,
        algorithm=variant.algorithm,
        tiers=tiers,
        mounts=mounts,
        lifespan_ga={"generations": generations, "final_spans": final_spans},
    )
    problem, course = study.problem(), []
    latest: dict[str, Any] = {}

    def note(generation: Generation) -> None:
        fitness = generation.scores[np.isfinite(generation.scores)]
        course.append(np.round([fitness.max(), fitness.mean(), fitness.std(), fitness.min()], 5).tolist())
        latest.update(generation.kept)

    search_seed, ladder_seed = np.random.SeedSequence(seed).spawn(2)
    genes = Ladder(problem, ladder_seed).run(study.search(problem, np.random.default_rng(search_seed)), note)
    bound = (
        study.bound(genes, latest.get("pool")) if (variant.algorithm, variant.test) == ("auto", "coverage") else None
    )
    return {"rows": study.coding.with_mirrors(genes).tolist(), "course": course, "bound": bound and bound["fitness"]}


def cross_check(test: str, counts: list[int] | None, winners: list[list[list[float]]], seeds: list[int]) -> Any:
    """Every winner's fitness in each of some cases, (winners, cases); None for a span with no sighting.

    The embodied test's spans run in pybullet, but its thousands of sensors are cast by the compiled rays, which agree
    with Bullet's and are far quicker on round bodies.
    """
    study = paper_study(counts)
    test, tests = ("replay", study.tests.held_out(np.array(seeds))) if test == "embodied" else (test, study.tests)
    layouts = [np.array(rows) for rows in winners]
    fitness = LayoutTier(test, tests, study.coding).measure(layouts, np.array(seeds))["fitness"]
    return np.where(np.isnan(fitness), None, fitness).tolist()  # type: ignore[call-overload]


def time_tests(tests: list[str], counts: list[int], population: int, seeds: list[int]) -> dict[str, list[float]]:
    """Seconds for a random 20-sensor layout on one case of each test: alone, and as one of a population."""
    study, rng = paper_study(counts, mounts={"count": [FIXED_COUNT] * 2}), np.random.default_rng(seeds[0])

    def seconds(tier: LayoutTier, size: int) -> float:
        layouts: Array = study.coding.genome.random_rows(rng, size * FIXED_COUNT).reshape(size, FIXED_COUNT, -1)
        start = time.process_time()
        tier.measure(layouts, rng.choice(seeds, 1))
        return (time.process_time() - start) / size

    found = {}
    for test in tests:
        timed = functools.partial(seconds, LayoutTier(test, study.tests, study.coding))
        found[test] = [float(np.median([timed(size) for _ in range(7)])) for size in (1, population)]
    return found
