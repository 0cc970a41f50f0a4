"""The experiments of Onieva, Osaba, Zhang and Perallos, "GABF: Genetic Algorithm with Base Fitness"."""

from collections.abc import Callable
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import as_cases, draw_cases, free_runs
from roadbed.envs.crossing.controllers import FuzzyController
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.outcomes import CLEAR
from roadbed.envs.crossing.setting import Crossing
from roadbed.envs.crossing.tiers import Trial
from roadbed.envs.inputs import locate, read_document
from roadbed.evolution.algorithms.case_ga import CASE_GAS
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.papers import gabf_published as published
from roadbed.evolution.papers.gabf_analysis import conclusions, rankings, significance
from roadbed.evolution.papers.gabf_published import CASE_COUNTS
from roadbed.evolution.problems.crossing import CrossingStudy
from roadbed.evolution.problems.crossing_validation import unseen_cases
from roadbed.evolution.tiers import unseen_seeds

CRAWL_KMH = 5.0


def reproduce(
    seed: int = 0, progress: Callable[[float], None] | None = None, repetitions: int = published.REPETITIONS
) -> dict[str, Any]:
    """Tables 2 to 4, Fig. 3 and the conclusions, beside the paper's, as JSON. `progress` is told the share done."""
    path = locate("crossing-paper", "studies", "study")
    study = CrossingStudy.parse(read_document(path), path).but(seed=seed)
    trial = Trial(study.crossing, "analytic")
    test_cases = unseen_cases(trial.model, seed, study.validation.cases)
    variants = [study.but(algorithm=name, ga={"cases": {"count": n}}) for name in CASE_GAS for n in CASE_COUNTS]

    rows = []
    for number, variant in enumerate([*variants, study], 1):
        rows.append(_summary(trial(FuzzyController.rule_bases(_winners(variant, number, repetitions)), test_cases)))
        if progress is not None:
            progress(number / (len(variants) + 1))
    auto = rows.pop()

    ours = {name: np.reshape([row[name] for row in rows], (len(CASE_GAS), -1)) for name in auto}
    theirs, their_ranks = _arrays(published.TABLE2), _arrays(published.TABLE4)
    signs = significance(ours["mean"], ours["std"], repetitions)
    their_signs = significance(theirs["mean"], theirs["std"], published.REPETITIONS)
    plain_cases = draw_cases(trial.model, unseen_seeds(seed, 20_000), balanced=False)
    return {
        "format": 1,
        "seed": seed,
        "repetitions": repetitions,
        "test_cases": len(test_cases),
        "budget": study.budget,
        "table2": _nested(ours),
        "table3": _table3(signs),
        "table4": _nested(rankings(signs)),
        "fig3": step_responses(study.crossing),
        "clear_share": float(np.mean(free_runs(trial.model, plain_cases)[0] == CLEAR)),
        "auto": auto,
        "crawl": _summary(trial(FuzzyController.rule_bases(np.full((1, 93), CRAWL_KMH)), test_cases)),
        # The paper's Table 3 is worked out from its Table 2, by its own test.
        "paper": {"table2": _nested(theirs), "table3": _table3(their_signs), "table4": _nested(their_ranks)},
        "conclusions": conclusions(ours["mean"], signs, theirs["mean"], their_signs),
    }


def step_responses(crossing: Crossing, seconds: float = 10.0) -> dict[str, Any]:
    """Fig. 3: the speed after the reference jumps."""
    first, reference = (grid.ravel() for grid in np.meshgrid([20.0, 40.0], np.arange(0.0, 51.0, 10.0), indexing="ij"))
    episodes = Episodes(crossing, "analytic", len(first))
    speeds = [episodes.reset(as_cases([(1000.0, speed, 0.0, 0.0) for speed in first]))[:, 1]]
    speeds += [episodes.step(reference)[:, 1] for _ in range(round(seconds / crossing.step_s))]
    return {
        "time_s": (np.arange(len(speeds)) * crossing.step_s).tolist(),
        "curves": [
            {"initial_kmh": float(start), "reference_kmh": float(end), "speed_kmh": curve.tolist()}
            for start, end, curve in zip(first, reference, np.transpose(speeds), strict=True)
        ],
    }


def _winners(study: CrossingStudy, number: int, repetitions: int) -> list[Array]:
    problem, winners = study.problem(), []
    for stream in np.random.SeedSequence([study.seed, number]).spawn(repetitions):
        ladder_seed, search_seed = stream.spawn(2)
        winners.append(Ladder(problem, ladder_seed).run(study.search(problem, np.random.default_rng(search_seed))))
    return winners


def _summary(results: dict[str, Array]) -> dict[str, float]:
    """Table 2's three figures of the collision-free share, and the means that the share alone would hide."""
    shares = 1 - results["collided"].mean(axis=1)
    return {
        "mean": float(shares.mean()),
        "std": float(shares.std(ddof=1)) if len(shares) > 1 else 0.0,
        "best": float(shares.max()),
        "safe": float(1 - (results["collided"] | results["stalled"]).mean()),
        "fitness": float(results["fitness"].mean()),
        "aasd": float(results["aasd"].mean()),
    }


def _arrays(table: dict[str, Any]) -> dict[str, Array]:
    return {name: np.array([table[algorithm][name] for algorithm in CASE_GAS]) for name in table[CASE_GAS[0]]}


def _nested(figures: dict[str, Array]) -> dict[str, Any]:
    """Algorithm → N_c → figure."""
    return {
        algorithm: {
            str(count): {name: values[row, column].tolist() for name, values in figures.items()}
            for column, count in enumerate(CASE_COUNTS)
        }
        for row, algorithm in enumerate(CASE_GAS)
    }


def _table3(signs: Array) -> dict[str, Any]:
    techniques = [[algorithm, count] for algorithm in CASE_GAS for count in CASE_COUNTS]
    return {"techniques": techniques, "signs": signs.reshape(len(techniques), -1).tolist()}
