"""What a pair's run costs, and the figures that validation makes of many."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.spatial.distance import pdist

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import COLUMNS
from roadbed.envs.crossing.controllers import WaryController
from roadbed.envs.crossing.pairs import Policy
from roadbed.envs.crossing.setting import TOP_SPEED
from roadbed.envs.crossing.sighted_trial import SEEN, SightedTrial
from roadbed.envs.inputs import Settings
from roadbed.envs.sensing.rigs import Rig
from roadbed.evolution.intervals import mean_figure
from roadbed.evolution.problems.codesign_genes import CARE, PairGenes
from roadbed.evolution.problems.crossing_validation import FAILURES_LISTED
from roadbed.evolution.study import Figures
from roadbed.evolution.tiers import Candidates, Metrics


class Objective(Settings):
    """A run's fitness is its delay plus these costs, all in seconds. Less is better."""

    failure_s: float = Field(20.0, ge=0, le=10**4)
    """For a crash or a stall."""
    price_s: float = Field(5.0, ge=0, le=10**4)
    """For a price of 1. At 5, a sensor at 0.02 must save 0.1 s, or one crash in 200 runs."""
    margin_s: float = Field(0.15, gt=0, le=5)
    """The time wanted between one vehicle leaving the conflict area and the other entering it."""
    near_miss: float = Field(0.25, ge=0, le=1)
    """In the search only: a run with no margin counts for this share of a failure, and one with some for less."""
    smoothness_s: float = Field(0.1, ge=0, le=100)
    """In the search only: for each 50 km/h of speeding up and slowing down."""


@dataclass(frozen=True, eq=False)
class GeneScorer:
    """A tier's `measure` in the search."""

    trial: SightedTrial
    coding: PairGenes
    objective: Objective

    def __call__(self, candidates: Candidates, cases: Array) -> Metrics:
        genes, objective, task = np.asarray(candidates), self.objective, self.coding.task
        rigs = [self.coding.rig(each) for each in genes]
        runs = self.trial(rigs, WaryController.rule_bases(genes[:, :CARE]), np.ascontiguousarray(cases))
        shortfall = objective.near_miss * np.clip(1 - runs["margin_s"] / objective.margin_s, 0, 1)
        failure = np.where(runs["collided"] | runs["stalled"], 1.0, shortfall)
        roughness = objective.smoothness_s * runs["swing_kmh"] / TOP_SPEED
        driving = runs["delay_s"] + genes[:, CARE, None] * objective.failure_s * failure + roughness

        price = np.array([[rig.prices.sum()] for rig in rigs])
        fixed = len(self.coding.sensors.fixed)
        crowded = [[_crowded(rig.positions, fixed, task.mounts.spacing_m)] for rig in rigs]
        broken = (price > (task.requirements.max_price or np.inf) + 1e-9) | crowded
        worst = objective.failure_s + self.trial.crossing.stall_s + objective.price_s
        return {name: runs[name] for name in ("collided", "stalled", "delay_s")} | {
            "fitness": driving + objective.price_s * price + worst * broken,
            "driving": driving,
            "price": np.broadcast_to(price, driving.shape).copy(),
            "broken": np.broadcast_to(broken, driving.shape).copy(),
        }


def _crowded(positions: Array, fixed: int, spacing_m: float) -> bool:
    """Whether a placed sensor is too near another. The fixed ones are as they are."""
    every, among_fixed = (np.count_nonzero(pdist(some) < spacing_m - 1e-9) for some in (positions, positions[:fixed]))
    return bool(every > among_fixed)


@dataclass(frozen=True, eq=False)
class PairScorer:
    """A tier's `measure` for one finished pair, which it holds itself."""

    trial: SightedTrial
    rig: Rig
    driver: Array | Policy
    objective: Objective

    def __call__(self, candidates: Candidates, cases: Array) -> Metrics:
        runs = self.trial([self.rig], self.driver, np.ascontiguousarray(cases), explain=True)
        failure = self.objective.failure_s * (runs["collided"] | runs["stalled"])
        return runs | {"fitness": runs["delay_s"] + failure + self.objective.price_s * self.rig.prices.sum()}

    def figures(self, cases: Array, runs: Metrics) -> Figures:
        """What a pair has beyond a controller's figures."""
        crashes = np.flatnonzero(runs["collided"])
        seen = runs["seen"][crashes].astype(int)
        counts = np.bincount(seen, minlength=len(SEEN)).tolist()
        return {
            **mean_figure("delay_s", runs["delay_s"]),
            "price": float(self.rig.prices.sum()),
            "sensors": len(self.rig),
            "crashes_seen": {name.replace(" ", "_"): count for name, count in zip(SEEN, counts, strict=True)},
            "crashes": [
                {
                    "case": dict(zip(COLUMNS, cases[crash].tolist(), strict=True)),
                    "seen": SEEN[verdict],
                    "known_s": round(float(runs["known_s"][crash]), 3),
                }
                for crash, verdict in zip(crashes[:FAILURES_LISTED], seen, strict=False)
            ],
        }
