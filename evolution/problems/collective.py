"""The study that evolves the drivers of many vehicles that share a junction."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from roadbed.envs.collective.episodes import BATCH, Trial, kind_names
from roadbed.envs.collective.judging import WARM_UP_S
from roadbed.envs.collective.setting import TIERS, Junction
from roadbed.envs.collective.teams import LOWER, MAX_DRIVERS, UPPER, Driver, Team
from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings, locate
from roadbed.evolution.algorithms.strategy import StrategySettings
from roadbed.evolution.algorithms.teams import POLICIES, evolve_team
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.genomes import Genome
from roadbed.evolution.ladder import Ladder, LadderSettings
from roadbed.evolution.problems.collective_figures import gain_figure, traffic_figures
from roadbed.evolution.search import Search
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.tiers import Candidates, Metrics, Problem, Tier, unseen_seeds

COSTS = {"kinematic": 2.6e-5, "embodied": 1.1e-4}  # s on one core, for one vehicle and one simulated second
BY_KIND = "by-kind"
COMPARED = (*POLICIES, BY_KIND)
BASELINES = ("all-way-stop", "give-way")


class Episodes(Settings):
    seconds: float = Field(60.0, ge=5, le=3600)
    """How long an episode of the search counts, after 10 s of warm-up."""
    kinematic: int = Field(3, gt=0, le=10_000)
    """Fresh episodes that score each team on the kinematic tier."""
    embodied: int = Field(40, gt=0, le=10_000)
    """The same on the embodied tier, where by default only the finalists run."""


class Validation(Settings):
    cases: int = Field(24, ge=2, le=100_000)
    """Unseen episodes on each tier."""
    seconds: float = Field(120.0, ge=5, le=3600)
    """How long each counts, after the warm-up."""


class CollectiveStudy(Study):
    TIERS = TIERS
    ALGORITHMS = ("auto", *COMPARED)

    kind: Literal["team"] = "team"
    """What is evolved: the drivers of vehicles that share a junction."""
    algorithm: str = "auto"
    """The credit assignment policy: individual-private, individual-public, group-private, group-public, homogeneous
    (which auto is) or by-kind."""
    tiers: tuple[str, ...] = Field(TIERS, min_length=1)
    """The tests that candidates climb, among kinematic and embodied."""
    budget: int = Field(4400, gt=0, le=10**8)
    """Episodes to simulate on the first tier."""
    seats: int = Field(4, ge=2, le=MAX_DRIVERS)
    """Drivers in a team whose members differ. They are dealt to the vehicles in turn."""
    comparison_budget: int = Field(300, ge=0, le=10**8)
    """Episodes that each policy gets in the report's comparison. With 0 there is none."""
    ladder: LadderSettings = LadderSettings(policy="halving", promote=0.5)
    junction: Junction = Junction()
    """The situation that the drivers face."""
    start: Driver = Driver()
    """The driver that the search starts from."""
    strategy: StrategySettings = StrategySettings(population=16, step=0.2)
    """The search, in which a candidate is a team."""
    episodes: Episodes = Episodes()
    """How thoroughly it tests one."""
    validation: Validation = Validation()
    """The test of a finished team."""

    def problem(self) -> Problem:
        kind_names(self.junction)
        trials = [Trial(self.junction, name, self.episodes.seconds, self.algorithm == BY_KIND) for name in self.tiers]
        # A small budget is spread over enough generations to learn from.
        most = max(1, self.budget // (16 * max(4, self.strategy.population)))
        tiers = [replace(_tier(trial), cases=min(getattr(self.episodes, trial.tier), most)) for trial in trials]
        return Problem(Genome.of(LOWER, UPPER, rows=(1, MAX_DRIVERS)), tiers)

    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        policy = POLICIES[{"auto": "homogeneous", BY_KIND: "group-public"}.get(self.algorithm, self.algorithm)]
        seats = len(kind_names(self.junction)) if self.algorithm == BY_KIND else self.seats
        return evolve_team(problem, rng, self.budget, self.strategy, policy, np.tile(self.start.genes(), (seats, 1)))

    def design(self, genes: Array) -> Team:
        return Team.from_genes(genes, kind_names(self.junction) if self.algorithm == BY_KIND else None)

    def trial(self, team: Team, tier: str) -> tuple[Trial, Array]:
        """The validation of a team on one tier, and its genes in the order that this needs."""
        if not isinstance(team, Team):
            raise InputError(f"the study collective validates a team, not a {getattr(team, 'kind', team)}")
        genes, names = team.genes(), kind_names(self.junction)
        if team.vehicles is not None:
            if missing := [name for name in names if name not in team.vehicles]:
                raise InputError(f"vehicles: the team has no driver for a {missing[0]}, which is on the road")
            genes = genes[[team.vehicles.index(name) for name in names]]
        return Trial(self.junction, tier, self.validation.seconds, team.vehicles is not None), genes

    def read_design(self, document: Mapping[str, Any], source: object) -> Team:
        return Team.parse(document, source)

    def describe_cases(self) -> str:
        return f"{self.validation.cases:,} simulated episodes of {self.validation.seconds:g} s at a busy junction"

    def validate_design(self, design: Team, tiers: Sequence[str], evaluator: Evaluator) -> dict[str, Figures]:
        validation = {}
        for tier in tiers:
            trial, genes = self.trial(design, tier)
            found = self._measure(trial, genes, evaluator)
            validation[tier] = figures = traffic_figures(found, self.unseen_seeds())
            for rule in BASELINES if tier == tiers[-1] else ():
                ruled = replace(trial, junction=self.junction.but(scenario={"junction_rule": rule}), scripted=True)
                baseline = self._measure(ruled, genes, evaluator, rule)
                figures.setdefault("baselines", {})[rule] = traffic_figures(baseline, self.unseen_seeds())
                if rule == BASELINES[0]:
                    figures |= gain_figure(found, baseline)
        return validation

    def findings(self, genes: Array, kept: Mapping[str, Candidates], evaluator: Evaluator) -> dict[str, Any]:
        found: dict[str, Any] = {"start": self._figures(Team(drivers=(self.start,)), evaluator, "start")}
        if self.comparison_budget:
            found["policies"] = {name: self.try_policy(name, self.comparison_budget, evaluator) for name in COMPARED}
        return found

    def try_policy(self, name: str, budget: int, evaluator: Evaluator) -> Figures:
        """Search under one policy, on the first tier. Returns its winner's figures there, on unseen episodes."""
        study = self.but(algorithm=name, budget=budget, tiers=self.tiers[:1])
        problem, own = study.problem(), Evaluator(evaluator.workers, evaluator.journal, f"policy {name}")
        search_seed, ladder_seed = np.random.SeedSequence(self.seed).spawn(2)
        winner = Ladder(problem, ladder_seed, self.ladder, own).run(
            study.search(problem, np.random.default_rng(search_seed))
        )
        return self._figures(study.design(winner), evaluator, name)

    def unseen_seeds(self) -> Array:
        return unseen_seeds(self.seed, self.validation.cases)

    def input_files(self) -> list[Path]:
        scenario = self.junction.scenario
        vehicles = [locate(name, "vehicles", "vehicle") for name in (scenario.host, *(scenario.mix or ()))]
        return [locate(scenario.road, "roads", "road"), *vehicles, *map(Path, self.junction.layouts)]

    def _figures(self, team: Team, evaluator: Evaluator, label: str) -> Figures:
        found = self._measure(*self.trial(team, self.tiers[0]), evaluator, label)
        return traffic_figures(found, self.unseen_seeds())

    def _measure(self, trial: Trial, genes: Array, evaluator: Evaluator, label: str = "") -> Metrics:
        tier = replace(_tier(trial), name=f"{trial.tier} {label}".strip())
        return {name: values[0] for name, values in evaluator.evaluate(tier, genes[None], self.unseen_seeds()).items()}


def _tier(trial: Trial) -> Tier:
    cost = COSTS[trial.tier] * (trial.junction.scenario.vehicles + 1) * (WARM_UP_S + trial.seconds)
    return Tier(trial.tier, trial, cost, batch=BATCH if trial.tier == "kinematic" else 1)
