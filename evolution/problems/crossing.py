"""The study that evolves a fuzzy speed controller for an unregulated crossing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import draw_cases, free_runs
from roadbed.envs.crossing.controllers import CONTROLLER_KINDS, Controller
from roadbed.envs.crossing.setting import TIERS, TOP_SPEED, Crossing
from roadbed.envs.crossing.tiers import Trial
from roadbed.envs.inputs import InputError, Settings, locate, unknown
from roadbed.evolution.algorithms.case_ga import CASE_GAS, CaseGaSettings, case_ga
from roadbed.evolution.algorithms.case_selection import CaseTraits
from roadbed.evolution.algorithms.strategy import StrategySettings
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.problems.crossing_genes import case_genome, controller_genome, prior, sort_points
from roadbed.evolution.problems.crossing_search import Caution, cautious_strategy
from roadbed.evolution.problems.crossing_validation import Validation, validate_controller
from roadbed.evolution.search import Search
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.tiers import Candidates, Metrics, Problem, Tier, draw_seeds

COSTS = {"analytic": 7e-7, "kinematic": 1.6e-5, "embodied": 1.9e-3}  # s for one case on one core


class CasesByTier(Settings):
    analytic: int = Field(480, gt=0, le=100_000)
    """Fresh cases that score each generation of auto on the analytic tier."""
    kinematic: int = Field(48, gt=0, le=100_000)
    """The same on the kinematic tier."""
    embodied: int = Field(8, gt=0, le=100_000)
    """The same on the embodied tier."""


@dataclass(frozen=True, eq=False)
class Scorer:
    """A tier's `measure`."""

    trial: Trial
    kind: type[Controller]
    caution: Caution | None = None

    def __call__(self, candidates: Candidates, cases: Array) -> Metrics:
        metrics = self.trial(self.kind.rule_bases(np.asarray(candidates)), np.ascontiguousarray(cases))
        if self.caution is not None:
            shortfall = np.clip(1 - metrics["margin_s"] / self.caution.margin_s, 0, 1)
            shortfall[metrics["collided"] | metrics["stalled"]] = 1
            roughness = self.caution.smoothness * metrics["swing_kmh"] / TOP_SPEED
            metrics["fitness"] = metrics["fitness"] + self.caution.penalty * shortfall + roughness
        return metrics


class CrossingStudy(Study):
    TIERS = TIERS
    ALGORITHMS = ("auto", *CASE_GAS)

    kind: Literal["controller"] = "controller"
    """What is evolved: a fuzzy speed controller for an unregulated crossing."""
    algorithm: str = "auto"
    """auto (an evolution strategy), or the paper's ga-static, ga-dynamic, ga-coevol, gabf-direct or gabf-similar."""
    tiers: tuple[str, ...] = Field(TIERS, min_length=1)
    """The tests that candidates climb, among analytic, kinematic and embodied."""
    budget: int = Field(2_400_000, gt=0, le=10**10)
    """Cases to simulate, over all tiers."""
    controller: Literal["gap-controller", "fuzzy-controller"] = "gap-controller"
    """gap-controller has 27 rules over gaps in time; fuzzy-controller is the paper's, with 81."""
    crossing: Crossing = Crossing()
    """The situation that the controller faces."""
    strategy: StrategySettings = StrategySettings(population=24, step=0.2)
    """The search of auto."""
    cases: CasesByTier = CasesByTier()
    """How thoroughly auto tests a candidate."""
    caution: Caution = Caution()
    """What auto adds to the paper's fitness. The paper's algorithms use Table 1 alone."""
    ga: CaseGaSettings = CaseGaSettings()
    """The paper's algorithms."""
    validation: Validation = Validation()
    """The test of a finished design."""

    def problem(self) -> Problem:
        kind = CONTROLLER_KINDS[self.controller]
        tiers = [self._tier(name, kind, self.caution if self.algorithm == "auto" else None) for name in self.tiers]
        return Problem(controller_genome(kind), tiers, draw_cases=partial(_draw, self._model(), True))

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        kind, model = CONTROLLER_KINDS[self.controller], self._model()
        if self.algorithm == "auto":
            start = prior(kind, self.crossing)
            return cautious_strategy(problem, rng, self.budget, self.strategy, start, self.caution.hardening)
        traits = CaseTraits(
            draw_plain=partial(_draw, model, False),
            kind=lambda cases: free_runs(model, cases)[0],
            difficulty=lambda cases: -free_runs(model, cases)[1],
            genome=case_genome(model),
        )
        return case_ga(self.algorithm, problem, rng, self.budget, self.ga, traits, partial(sort_points, kind))

    def design(self, genes: Array) -> Controller:
        return CONTROLLER_KINDS[self.controller].from_genes(genes)

    def read_design(self, document: Mapping[str, Any], source: object) -> Controller:
        return CONTROLLER_KINDS[document["kind"]].parse(document, source)

    def describe_cases(self) -> str:
        return f"{self.validation.cases:,} simulated crossings"

    def validate_design(self, design: Controller, tiers: Sequence[str], evaluator: Evaluator) -> dict[str, Figures]:
        if not isinstance(design, Controller):
            raise InputError(f"a crossing study validates a controller, not a {getattr(design, 'kind', design)}")
        for name in tiers:
            if name not in TIERS:
                raise InputError(unknown("tier", name, TIERS))
        models = [self.crossing.on(name).model() for name in tiers]
        tests = [self._tier(name, type(design), None) for name in tiers]
        return validate_controller(design, tests, models, self.validation, self.seed, evaluator)

    def input_files(self) -> list[Path]:
        return [locate(name, "vehicles", "vehicle") for name in (self.crossing.host, self.crossing.other_vehicle)]

    def _tier(self, name: str, kind: type[Controller], caution: Caution | None) -> Tier:
        # A small budget is spread over enough generations to learn from.
        cases = min(getattr(self.cases, name), max(3, self.budget // (40 * max(4, self.strategy.population))))
        cost = COSTS[name] * (1 + self.crossing.stream) / 2
        return Tier(name, Scorer(Trial(self.crossing, name), kind, caution), cost, cases=cases)

    def _model(self) -> Array:
        """The model in which cases are balanced: the top tier's."""
        return self.crossing.on(self.tiers[-1]).model()


def _draw(model: Array, balanced: bool, rng: np.random.Generator, count: int) -> Array:
    return draw_cases(model, draw_seeds(rng, count), balanced=balanced)
