"""Testing a finished controller: on unseen cases, and against a search for cases that break it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import COLUMNS, SEED, draw_cases
from roadbed.envs.crossing.controllers import Controller
from roadbed.envs.inputs import Settings
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.genomes import Genome
from roadbed.evolution.intervals import mean_figure, share_figure
from roadbed.evolution.operators import gaussian_mutation
from roadbed.evolution.problems.crossing_genes import case_genome
from roadbed.evolution.study import Figures
from roadbed.evolution.tiers import Metrics, Tier, unseen_seeds

ROUNDS = 10  # of the search for failures
FAILURES_LISTED = 200


class Validation(Settings):
    cases: int = Field(2000, ge=3, le=10**6)
    """Unseen balanced cases on each tier."""
    attack_cases: int = Field(100_000, ge=0, le=10**7)
    """The most cases that the search for failures tries on a tier. With 0 there is no such search."""
    attack_cost_s: float = Field(2.0, ge=0, le=10**5)
    """The most that this search spends on a tier, in nominal seconds."""


def unseen_cases(model: Array, seed: int, count: int) -> Array:
    """Balanced cases that no search draws."""
    return draw_cases(model, unseen_seeds(seed, count))


def validate_controller(
    design: Controller | None,  # None if the tiers hold it themselves
    tiers: Sequence[Tier],
    models: Sequence[Array],
    settings: Validation,
    seed: int,
    evaluator: Evaluator,
    more_figures: Callable[[Array, Metrics], Figures] = lambda cases, results: {},
) -> dict[str, Figures]:
    """For each tier: unbiased figures, and under "attack" what a search for failures found.

    That search also starts from the worst cases of the tier before, which could afford to try more.
    """
    validation, leads = {}, np.empty((0, len(COLUMNS)))
    for tier, model in zip(tiers, models, strict=True):
        cases = unseen_cases(model, seed, settings.cases)
        results = _run(evaluator, tier, design, cases)
        validation[tier.name] = figures = _unbiased(results) | _findings(cases, results)
        figures |= more_figures(cases, results)
        if count := min(settings.attack_cases, int(settings.attack_cost_s / tier.cost)) // ROUNDS:
            attempt = partial(_run, evaluator, replace(tier, name=f"{tier.name} attack"), design)
            starts = np.vstack([leads[: count // 2], cases[_worst_first(results)]])[:count]
            cases, results = _attack(attempt, case_genome(model), starts, count, np.random.default_rng([seed, 1]))
            figures["attack"], leads = _findings(cases, results), cases[_worst_first(results)]
    return validation


def _unbiased(results: Metrics) -> Figures:
    return {
        **mean_figure("fitness", results["fitness"]),
        **share_figure("safe", ~_failed(results)),
        **share_figure("collision_free", results["collided"] == 0),
        **mean_figure("aasd", results["aasd"]),
        **mean_figure("swing_kmh", results["swing_kmh"]),
        "table1_rows": np.bincount(results["row"].astype(int), minlength=8)[1:].tolist(),
    }


def _attack(
    attempt: Callable[[Array], Metrics], genome: Genome, cases: Array, count: int, rng: np.random.Generator
) -> tuple[Array, Metrics]:
    """Evolve cases towards the least margin, within the study's ranges. Returns all that were tried."""
    results = attempt(cases)
    for sigma in np.geomspace(0.2, 0.005, ROUNDS - 1):
        parents = rng.choice(_worst_first(results)[: max(1, count // 8)], count)
        trials = gaussian_mutation(rng, genome, cases[parents], np.array(True), sigma)
        trials[:, SEED] = unseen_seeds(int(rng.integers(2**63)), count)
        found = attempt(trials)
        cases, results = np.vstack([cases, trials]), {name: np.r_[results[name], found[name]] for name in results}
    return cases, results


def _findings(cases: Array, results: Metrics) -> Figures:
    findings = {
        "cases": len(cases),
        "collisions": int(np.count_nonzero(results["collided"])),
        "stalls": int(np.count_nonzero(results["stalled"])),
        "least_margin_s": float(results["margin_s"].min()),
        "worst_case": dict(zip(COLUMNS, cases[_worst_first(results)[0]].tolist(), strict=True)),
        "failing_cases": cases[_failed(results)][:FAILURES_LISTED].tolist(),
    }
    if "clearance_m" in results:
        findings["least_clearance_m"] = float(results["clearance_m"].min())
    return findings


def _run(evaluator: Evaluator, tier: Tier, design: Controller | None, cases: Array) -> Metrics:
    genes = design.genes() if design else np.zeros(1)
    return {name: values[0] for name, values in evaluator.evaluate(tier, genes[None], cases).items()}


def _failed(results: Metrics) -> Array:
    return (results["collided"] != 0) | (results["stalled"] != 0)


def _worst_first(results: Metrics) -> Array:
    """Collisions, then stalls, then the rest; each by its margin."""
    return np.lexsort((results["margin_s"], results["stalled"] == 0, results["collided"] == 0))
