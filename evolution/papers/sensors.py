"""The experiments of Martinoli, Zhang, Prakash, Antonsson and Olney: their Figs. 6, 8, 9 and 10, and tier costs."""

import itertools
import warnings
from collections.abc import Callable, Mapping
from concurrent.futures import as_completed
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import loky
import numpy as np

from roadbed.envs.compiled import Array, cores
from roadbed.evolution.folders import CHECKPOINT
from roadbed.evolution.journal import Journal
from roadbed.evolution.papers import sensors_jobs as jobs
from roadbed.evolution.papers.sensors_analysis import conclusions
from roadbed.evolution.papers.sensors_jobs import Variant
from roadbed.evolution.tiers import draw_seeds, unseen_seeds

TESTS = ("static", "quasi-static", "coverage", "embodied")
PUBLISHED_COSTS = {"static": 1, "quasi-static": 5, "coverage": 3, "embodied": 6685}  # §3.2
SHAPES = tuple(itertools.product((True, False), (False, True)))  # symmetric, variable
VARIANTS = (
    *(Variant(test, "traffic", *shape) for test in TESTS for shape in SHAPES),
    *(Variant("coverage", "uniform", *shape) for shape in SHAPES),
    Variant("coverage", "traffic", False, True, "auto"),
    Variant("coverage", "uniform", False, True, "auto"),
    Variant("embodied", "traffic", False, True, "auto"),
)


@dataclass(frozen=True)
class Scale:
    """The paper's own (§4), unless a smaller one is asked for."""

    runs: int = 20
    generations: int = 200
    embodied_runs: int = 5
    embodied_generations: int = 100
    density_spans: int = 5000
    final_spans: int = 100


class Job(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    effort: float  # about its seconds, for the progress bar and to start with the longest


def reproduce(
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
    folder: Path | None = None,
    scale: Scale = Scale(),
) -> dict[str, Any]:
    """All the results as JSON. With a `folder`, a second call goes on from where the first was stopped."""
    rng, final_seeds = np.random.default_rng(seed), unseen_seeds(seed, scale.final_spans)
    with ExitStack() as stack:
        origins = {"Roadbed's version": version("roadbed"), "the seed": seed, "the scale": asdict(scale)}
        journal = stack.enter_context(Journal(folder / CHECKPOINT if folder else ":memory:", origins))
        executor = loky.ProcessPoolExecutor(cores(), env={"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"})
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "A worker was restarted")  # loky takes compiled kernels for a leak
        stack.callback(executor.shutdown, kill_workers=True)

        def carry_out(work: Mapping[Any, Job], start: float, end: float) -> dict[Any, Any]:
            waiting = sorted((key for key in work if not journal.holds(str(key))), key=lambda key: -work[key].effort)
            running = {executor.submit(work[key].function, *work[key].arguments): key for key in waiting}
            left, whole = sum(work[key].effort for key in waiting), sum(job.effort for job in work.values())
            for future in as_completed(running):
                journal.once(str(running[future]), future.result)
                left -= work[running[future]].effort
                progress(end - (end - start) * left / whole)
            return {key: journal.once(str(key), dict) for key in work}

        counted = carry_out(_density_jobs(rng, scale), 0.0, 0.02)
        steady, changing = (
            np.sum([counts for key, counts in counted.items() if key[1] == lane_changes], axis=0).tolist()
            for lane_changes in (False, True)
        )
        runs = carry_out(_run_jobs(rng, scale, steady), 0.02, 0.96)
        checked = carry_out(_check_jobs([run["rows"] for run in runs.values()], steady, final_seeds), 0.96, 0.99)
        timing = Job(jobs.time_tests, (list(TESTS), steady, 50, draw_seeds(rng, 10).tolist()), 1)
        seconds = carry_out({"seconds": timing}, 0.99, 1.0)["seconds"]

    result = {
        "format": 1,
        "seed": seed,
        "scale": asdict(scale),
        "figure6": {"without_lane_changes": steady, "with_lane_changes": changing},
        "variants": _variants(runs, checked),
        "costs": {
            test: {"alone_s": a, "in_population_s": b, "paper": PUBLISHED_COSTS[test]}
            for test, (a, b) in seconds.items()
        },
    }
    return result | {"conclusions": conclusions(result)}


def _density_jobs(rng: np.random.Generator, scale: Scale) -> dict[Any, Job]:
    chunks = np.array_split(draw_seeds(rng, scale.density_spans), -(-scale.density_spans // 250))
    return {
        ("density", lane_changes, number): Job(jobs.count_sightings, (lane_changes, seeds.tolist()), len(seeds))
        for lane_changes in (False, True)
        for number, seeds in enumerate(chunks)
    }


def _run_jobs(rng: np.random.Generator, scale: Scale, counts: list[int]) -> dict[Any, Job]:
    work = {}
    for variant in VARIANTS:
        costly = variant.test == "embodied"
        repetitions = scale.embodied_runs if costly or variant.algorithm == "auto" else scale.runs
        generations = scale.embodied_generations if costly else scale.generations
        for repetition, seed in enumerate(draw_seeds(rng, repetitions).tolist()):
            arguments = (variant, counts, generations, scale.final_spans, seed)
            work["run", variant, repetition] = Job(jobs.evolve_once, arguments, 25 if costly else 0.3)
    return work


def _check_jobs(winners: list[Any], counts: list[int], seeds: Array) -> dict[Any, Job]:
    """All the winners meet the same unseen cases, so one rollout serves them all."""
    work = {
        ("check", "static", 0): Job(jobs.cross_check, ("static", None, winners, [0]), 0.1),
        ("check", "quasi-static", 0): Job(jobs.cross_check, ("quasi-static", counts, winners, seeds.tolist()), 1),
        ("check", "coverage", 0): Job(jobs.cross_check, ("coverage", counts, winners, [0]), 0.1),
        ("check", "uniform coverage", 0): Job(jobs.cross_check, ("coverage", None, winners, [0]), 0.1),
    }
    for number, chunk in enumerate(np.array_split(seeds, -(-len(seeds) // 4))):
        work["check", "embodied", number] = Job(jobs.cross_check, ("embodied", None, winners, chunk.tolist()), 5)
    return work


def _variants(runs: Mapping[Any, Any], checked: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """For each variant and each of its runs: the winner, and its least and its mean fitness on every test."""
    fitness = {
        test: np.hstack([np.array(values, float) for key, values in checked.items() if key[1] == test])
        for test in dict.fromkeys(key[1] for key in checked)
    }
    found = []
    for variant in VARIANTS:
        places = [place for place, key in enumerate(runs) if key[1] == variant]
        own = [run for key, run in runs.items() if key[1] == variant]
        found.append(
            variant._asdict()
            | {
                "sensors": [len(run["rows"]) for run in own],
                "worst": {test: np.nanmin(values[places], axis=1).tolist() for test, values in fitness.items()},
                "mean": {test: np.nanmean(values[places], axis=1).tolist() for test, values in fitness.items()},
                "bound": max(run["bound"] or 0 for run in own) or None,
                "best_by_generation": np.mean([np.array(run["course"])[:, 0] for run in own], axis=0).tolist()
                if variant.algorithm != "auto"
                else None,
                "first_run": {"course": own[0]["course"], "rows": own[0]["rows"]},
            }
        )
    return found
