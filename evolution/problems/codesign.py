"""The study that evolves a sensor layout and a crossing controller as one genome."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import draw_cases
from roadbed.envs.crossing.pairs import AnyPair, Pair, Policy, PolicyPair
from roadbed.envs.crossing.setting import Crossing
from roadbed.envs.crossing.sighted import TIERS, Sight
from roadbed.envs.crossing.sighted_trial import SightedTrial
from roadbed.envs.inputs import InputError, Settings, locate
from roadbed.envs.sensing.mounts import Mounts, Surface
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.task import SensingTask
from roadbed.evolution.algorithms.strategy import StrategySettings
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.problems.codesign_genes import PairGenes
from roadbed.evolution.problems.codesign_scoring import GeneScorer, Objective, PairScorer
from roadbed.evolution.problems.codesign_search import FrontSettings, PairSearch
from roadbed.evolution.problems.crossing_validation import Validation, validate_controller
from roadbed.evolution.search import Search
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.tiers import Candidates, Problem, Tier, draw_seeds

COSTS = {"kinematic": 2.5e-5, "embodied": 2.3e-3}  # s for one case on one core
FRONT_FIGURES = ("price", "sensors", "safe", "safe_ci95", "delay_s", "delay_s_ci95", "collisions", "crashes_seen")
SURFACES = (Surface(on="sides", z_m=(0.3, 1.0)), Surface(on="roof", kinds=("lidar",)))


class PairCases(Settings):
    kinematic: int = Field(240, gt=2, le=100_000)
    """Fresh cases that score each generation on the kinematic tier."""
    embodied: int = Field(9, gt=2, le=100_000)
    """The same on the embodied tier."""


class PairCrossing(Crossing):
    stall_s: float = Field(20.0, ge=1, le=600)
    """A vehicle that has not crossed by then has stalled."""


class PairStrategy(StrategySettings):
    population: int = Field(16, ge=4, le=100_000)
    """Candidates in a generation."""
    step: float = Field(0.1, gt=0, le=1)
    """The first generation's standard deviation, as a share of each gene's range."""


class PairMounts(Mounts):
    surfaces: tuple[Surface, ...] = Field(SURFACES, min_length=1, max_length=100)
    """Where sensors may go: `on` "sides" or "roof", within x_m, y_m and z_m, for some `kinds` or for all."""
    spacing_m: float = Field(0.1, ge=0, le=10)
    """The least distance between two sensors."""
    count: tuple[int, int] = (1, 4)
    """The fewest and the most sensors to place, besides the fixed ones."""


class CoDesignStudy(Study):
    TIERS = TIERS
    ALGORITHMS = ("auto",)

    kind: Literal["co-design"] = "co-design"
    """What is evolved: a sensor layout, and a crossing controller that knows only what it detects."""
    tiers: tuple[str, ...] = Field(TIERS, min_length=1)
    """The tests that candidates climb, among kinematic and embodied."""
    budget: int = Field(2_400_000, gt=0, le=10**10)
    """Cases to simulate, over all tiers."""
    catalogue: str = "starter"
    """A built-in catalogue of parts, or your own TOML or CSV file."""
    parts: tuple[str, ...] = ()
    """The parts to choose from; all of the catalogue, if empty."""
    max_price: float = Field(0.08, gt=0, le=1000)
    """The most that all the sensors may cost, fixed ones included."""
    mounts: PairMounts = PairMounts()
    """Where sensors may go, and how many."""
    crossing: PairCrossing = PairCrossing()
    """The situation that the pair faces."""
    sight: Sight = Sight()
    """What stands between a crossing vehicle and the controller's knowledge of it."""
    objective: Objective = Objective()
    """A run's fitness is its delay plus these costs, all in seconds. Less is better."""
    front: FrontSettings = FrontSettings()
    """The points of the front of price against safety and delay."""
    strategy: PairStrategy = PairStrategy()
    """The evolution strategy that tunes each point."""
    cases: PairCases = PairCases()
    """How thoroughly a candidate is tested."""
    validation: Validation = Validation()
    """The test of a finished design."""

    @cached_property
    def task(self) -> SensingTask:
        """The vehicle, the parts and the mounts, as a study of a layout has them."""
        shared = self.model_dump(include={"catalogue", "parts", "mounts"})
        place = {"scenario": {"road": "intersection", "host": self.crossing.host}, "region": {"radius_m": 50}}
        return SensingTask.parse(shared | place | {"requirements": {"max_price": self.max_price}}, "study")

    @cached_property
    def coding(self) -> PairGenes:
        return PairGenes(self.task)

    def trial(self, tier: str) -> SightedTrial:
        return SightedTrial(self.crossing, self.sight, tier)

    def problem(self) -> Problem:
        most = max(3, self.budget // 1500)  # a small budget is spread over enough generations to learn from
        tiers = [
            Tier(
                name,
                GeneScorer(self.trial(name), self.coding, self.objective),
                self._cost(name),
                cases=min(getattr(self.cases, name), most),
            )
            for name in self.tiers
        ]
        return Problem(self.coding.genome, tiers, draw_cases=partial(_draw, self.trial(self.tiers[-1]).model))

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        return PairSearch(problem, self.coding, self.strategy, rng).run(self.budget, self.front)

    def design(self, genes: Array) -> Pair:
        return self.coding.pair(genes)

    def read_design(self, document: Mapping[str, Any], source: object) -> Pair:
        pair = Pair.of(document, source, self.task.all_parts)
        Rig.of(pair.layout, self.task.host, source)  # refuses it on another vehicle
        return pair

    def describe_cases(self) -> str:
        return f"{self.validation.cases:,} simulated crossings"

    def validate_design(self, design: AnyPair, tiers: Sequence[str], evaluator: Evaluator) -> dict[str, Figures]:
        if not isinstance(design, Pair | PolicyPair):
            raise InputError(f"a co-design study validates a pair, not a {getattr(design, 'kind', design)}")
        return self._validate(design, {name: name for name in tiers}, self.validation, evaluator)

    def findings(self, genes: Array, kept: Mapping[str, Candidates], evaluator: Evaluator) -> dict[str, Any]:
        front, designs, tier, plain = [], {}, self.tiers[0], self.validation.but(attack_cases=0)
        for number, own in enumerate(kept.get("front", []), 1):
            design = self.design(own)
            name = f"{number:02}-price-{design.layout.price:.4g}.json"
            (figures,) = self._validate(design, {f"front {number}": tier}, plain, evaluator).values()
            point = {"file": f"front/{name}", "tier": tier, "winner": np.array_equal(own, genes)}
            point["parts"] = [sensor.part for sensor in design.layout.sensors]
            front.append(point | {key: figures[key] for key in FRONT_FIGURES})
            designs[name] = design
        return {"front": front, "front_designs": designs}

    def input_files(self) -> list[Path]:
        return [*self.task.files(), locate(self.crossing.other_vehicle, "vehicles", "vehicle")]

    def scorer(self, design: AnyPair, tier: str) -> PairScorer:
        driver = design.controller if isinstance(design.controller, Policy) else design.controller.rule_base()
        return PairScorer(self.trial(tier), Rig.of(design.layout, self.task.host), driver, self.objective)

    def _validate(
        self, design: AnyPair, tiers: Mapping[str, str], settings: Validation, evaluator: Evaluator
    ) -> dict[str, Figures]:
        """`tiers` are by the name of their account, which a journal tells designs apart by."""
        scorers = {account: self.scorer(design, tier) for account, tier in tiers.items()}
        tests = [Tier(account, scorer, self._cost(tiers[account])) for account, scorer in scorers.items()]
        models, figures = [scorer.trial.model for scorer in scorers.values()], self.scorer(design, TIERS[0]).figures
        return validate_controller(None, tests, models, settings, self.seed, evaluator, figures)

    def _cost(self, tier: str) -> float:
        return COSTS[tier] * (1 + self.crossing.stream) / 2


def _draw(model: Array, rng: np.random.Generator, count: int) -> Array:
    return draw_cases(model, draw_seeds(rng, count))
