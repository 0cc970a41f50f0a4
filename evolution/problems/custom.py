"""A user's own problem: a genome, and Python functions from cheap to costly."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import tomlkit
from pydantic import Field, PrivateAttr, field_validator

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings, unknown
from roadbed.evolution.algorithms.strategy import StrategySettings, evolution_strategy
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.genomes import Genome
from roadbed.evolution.intervals import mean_figure
from roadbed.evolution.problems.custom_search import checked, genetic_search
from roadbed.evolution.problems.custom_tiers import Calls, TierTerms, code_digest, function_tier
from roadbed.evolution.search import Search
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.tiers import Problem, Tier, unseen_seeds

COST_STEP = 30.0  # with no costs given, each tier is taken to cost this many times the one before
GA_POPULATION = 20


class Genes(Settings):
    """The design of a custom study."""

    format: Literal[1] = 1
    kind: Literal["genes"] = "genes"
    genes: list[Any]


class CustomStudy(Study):
    """Made by `custom_study`."""

    ALGORITHMS: ClassVar[tuple[str, ...]] = ("auto", "cma-es", "ga")

    kind: Literal["custom"] = "custom"
    maximise: bool = False
    population: int = Field(0, ge=0, le=100_000)
    """Candidates in a generation. With 0 the algorithm chooses."""
    validation_cases: int = Field(30, ge=1, le=10**6)
    """Unseen seeds on which each noisy tier judges the winner."""
    genome: dict[str, Any]
    """For the record, like `functions`: a run is resumed only if both are unchanged."""
    functions: dict[str, TierTerms]
    _genome: Genome = PrivateAttr()
    _tiers: dict[str, Tier] = PrivateAttr()

    @field_validator("tiers")
    @classmethod
    def _check_tiers(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return names

    def but(self, **changes: Any) -> Self:
        return super().but(**changes).bound(self._genome, self._tiers)

    def bound(self, genome: Genome, tiers: dict[str, Tier]) -> Self:
        """Attach what no file can hold."""
        for name in self.tiers:
            if name not in tiers:
                raise InputError(unknown("tier", name, tiers))
        self._genome, self._tiers = genome, tiers
        return self

    def problem(self) -> Problem:
        return Problem(self._genome, [tier for name, tier in self._tiers.items() if name in self.tiers], self.maximise)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        real = problem.genome.rows is None and not problem.genome.integer.any()
        if self.algorithm == "cma-es" or (self.algorithm == "auto" and real):
            return checked(evolution_strategy(problem, rng, self.budget, StrategySettings(population=self.population)))
        return checked(genetic_search(problem, rng, self.budget, self.population or GA_POPULATION))

    def design(self, genes: Array) -> Genes:
        return Genes(genes=(genes.astype(int) if self._genome.integer.all() else genes).tolist())

    def validation_tiers(self) -> Sequence[str]:
        return list(self._tiers)

    def read_design(self, document: Mapping[str, Any], source: object) -> Genes:
        return Genes.parse(document, source)

    def validate_design(self, design: Genes, tiers: Sequence[str], evaluator: Evaluator) -> dict[str, Figures]:
        figures: dict[str, Figures] = {}
        for name in tiers:
            seeds = unseen_seeds(self.seed, self.validation_cases if self._tiers[name].noisy else 1)
            metrics = evaluator.screen(self._tiers[name], np.array([design.genes], float), seeds)
            scored = np.isfinite(metrics["fitness"][0])
            figures[name] = {"cases": len(seeds), "failed_cases": int(np.sum(~scored)), "fitness": None}
            for metric, values in metrics.items() if scored.any() else ():
                figures[name] |= mean_figure(metric, values[0, scored])
        return figures

    def toml(self) -> str:
        return "# Its tiers are Python functions, so it is resumed from its script.\n" + tomlkit.dumps(
            self.model_dump()
        )


def custom_study(
    genome: Genome,
    tiers: Sequence[Callable[..., Any] | Tier],
    *,
    costs: Sequence[float] | None = None,
    cases: int = 1,
    budget: int = 2000,
    maximise: bool | None = None,
    **settings: Any,
) -> CustomStudy:
    """A study of functions (see `function_tier`) or ready-made tiers, listed from cheap to costly.

    `costs` gives the rough seconds for one call of each, and `budget` the number of calls over all tiers. Fitness is
    minimised, unless the top tier is a policy's return. `settings` are any others of a study, such as `seed`.
    """
    if not isinstance(genome, Genome):
        raise InputError("custom_study: the first argument must be a genome, such as Genome.of(lower, upper)")
    if not isinstance(tiers, Sequence) or not tiers:
        raise InputError("custom_study: tiers must be a list of one or more functions, from cheap to costly")
    if costs is not None and len(costs) != len(tiers):
        raise InputError(f"custom_study: {len(costs)} costs for {len(tiers)} tiers")
    named: dict[str, Tier] = {}
    for level, given in enumerate(tiers):
        guess = COST_STEP ** (level + 1 - len(tiers))
        tier = given if isinstance(given, Tier) else function_tier(given, guess, cases)
        name = f"{tier.name}-{level + 1}" if tier.name in named else tier.name
        measure = tier.measure
        if isinstance(measure, Calls):
            measure = replace(measure, whole=bool(genome.integer.all()))
        named[name] = replace(tier, name=name, measure=measure, cost=tier.cost if costs is None else costs[level])
    if maximise is None:
        maximise = getattr(getattr(measure, "function", None), "maximise", False)
    record = {
        "tiers": list(named),
        "genome": {name: np.asarray(value).tolist() for name, value in vars(genome).items() if value is not None},
        "functions": {
            name: {"cost": tier.cost, "cases": tier.cases, "code": code_digest(tier.measure)}
            for name, tier in named.items()
        },
    }
    study = CustomStudy.parse({**record, "budget": budget, "maximise": maximise, **settings}, "custom_study")
    prices = [tier.price(1, 1) for tier in named.values()]
    if prices[-1] < max(prices):
        raise InputError(
            f"custom_study: tiers go from cheap to costly, but they cost {prices}; reorder them, or give costs"
        )
    return study.bound(genome, named)
