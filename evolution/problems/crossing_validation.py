"""Testing a finished controller: on unseen cases, and against a search for cases that break it."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import COLUMNS, SEED, draw_cases
from roadbed.envs.crossing.controllers import Controller
from roadbed.envs.inputs import Settings
from roadbed.evolution.evaluator import Evaluator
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


def validate_on(
    tier: Tier, model: Array, design: Controller, settings: Validation, seed: int, evaluator: Evaluator
) -> Figures:
    """Unbiased figures, and under "attack" what a search for failures found."""
    genes = design.genes()[None]
    cases = unseen_cases(model, seed, settings.cases)
    results = _only(evaluator.evaluate(tier, genes, cases))
    figures: Figures = {
        "cases": len(cases),
        **mean_figure("fitness", results["fitness"]),
        **share_figure("safe", ~_failed(results)),
        **share_figure("collision_free", results["collided"] == 0),
        **mean_figure("aasd", results["aasd"]),
        "table1_rows": np.bincount(results["row"].astype(int), minlength=8)[1:].tolist(),
        **_findings(cases, results),
    }
    if count := min(settings.attack_cases, int(settings.attack_cost_s / tier.cost)) // ROUNDS:
        attacker = replace(tier, name=f"{tier.name} attack")
        figures["attack"] = _attack(attacker, model, genes, cases, results, count, seed, evaluator)
    return figures


def _attack(
    tier: Tier, model: Array, genes: Array, cases: Array, results: Metrics, count: int, seed: int, evaluator: Evaluator
) -> Figures:
    """Evolve cases towards the least margin, within the study's ranges, from the nearest misses so far."""
    rng, genome, known = np.random.default_rng([seed, 1]), case_genome(model), len(cases)
    for sigma in np.geomspace(0.2, 0.005, ROUNDS):
        nearest = np.argsort(_safety(results), kind="stable")[: max(1, count // 8)]
        trials = gaussian_mutation(rng, genome, cases[rng.choice(nearest, count)], np.array(True), sigma)
        trials[:, SEED] = unseen_seeds(int(rng.integers(2**63)), count)
        found = _only(evaluator.evaluate(tier, genes, trials))
        cases, results = np.vstack([cases, trials]), {name: np.r_[results[name], found[name]] for name in results}
    tried = {name: values[known:] for name, values in results.items()}
    return {"cases": len(cases) - known, **_findings(cases[known:], tried)}


def _findings(cases: Array, results: Metrics) -> Figures:
    order = np.argsort(_safety(results), kind="stable")
    findings = {
        "collisions": int(np.count_nonzero(results["collided"])),
        "stalls": int(np.count_nonzero(results["stalled"])),
        "least_margin_s": float(results["margin_s"].min()),
        "worst_case": dict(zip(COLUMNS, cases[order[0]].tolist(), strict=True)),
        "failing_cases": cases[_failed(results)][:FAILURES_LISTED].tolist(),
    }
    if "clearance_m" in results:
        findings["least_clearance_m"] = float(results["clearance_m"].min())
    return findings


def _only(metrics: Metrics) -> Metrics:
    return {name: values[0] for name, values in metrics.items()}


def _failed(results: Metrics) -> Array:
    return (results["collided"] != 0) | (results["stalled"] != 0)


def _safety(results: Metrics) -> Array:
    """The margin in seconds, with stalls below every safe run and collisions below those."""
    return results["margin_s"] - 100.0 * results["stalled"] - 200.0 * results["collided"]
