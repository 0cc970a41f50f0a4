"""`auto` for layouts: against the proven optimum, the paper's GA and pymoo, and its front against NSGA-II's."""

import argparse
import time
from pathlib import Path

import numpy as np
from figures import figure
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.problem import Problem
from pymoo.indicators.hv import HV
from pymoo.optimize import minimize
from pymoo.termination.max_time import TimeBasedTermination

from roadbed.envs.sensing.scoring import Pool, score
from roadbed.evolution import Ladder
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.problems.layout_checks import check_layouts
from roadbed.evolution.problems.studies import load_study

I80 = Path(__file__).resolve().parents[2] / "shared/data/ngsim/i80-first-minute.csv"
CASE = np.zeros(1, int)
SLOTS = 12  # NSGA-II's most sensors; auto's fronts use as many
REFERENCE_PRICE = 0.3


def search(study, seed):
    """The winner, what the search kept, and its seconds. Each call surveys its sensors anew."""
    problem, generations, start = study.problem(), [], time.perf_counter()
    genes = Ladder(problem, seed).run(study.search(problem, np.random.default_rng(seed)), generations.append)
    return genes, generations[-1].kept, time.perf_counter() - start


def fitness(study, genes):
    return study.tests.score(study.design(genes), "coverage").fitness[0]


def optimum(label, study, seeds):
    runs = [search(study, seed) for seed in seeds]
    best = max(runs, key=lambda run: fitness(study, run[0]))
    bound = study.bound(best[0], best[1]["pool"])["fitness"]
    reached = 100 * np.mean([fitness(study, genes) for genes, _, _ in runs]) / bound
    figure(f"{label}: auto, of the bound {bound:.4f}", reached, "%", at_least=99.5)
    figure("  its longest search", max(seconds for _, _, seconds in runs), "s", at_most=2)
    return bound, len(best[0]), np.mean([seconds for _, _, seconds in runs])


class FixedCount(Problem):
    """The ring for pymoo, which is told the right number of sensors."""

    def __init__(self, study, count):
        super().__init__(2 * count, xl=0, xu=1)
        self.genome, self.measure = study.coding.genome, study.problem().tiers[0].measure

    def _evaluate(self, x, out):
        unit = np.zeros((len(x), self.n_var // 2, 5))
        unit[:, :, [0, 2]] = x.reshape(len(x), -1, 2)
        out["F"] = -self.measure(self.genome.from_unit(unit), CASE)["fitness"]


def peers(name, bound, count, seconds, seeds):
    paper = load_study(name, algorithm="lifespan-ga")
    reached = np.mean([fitness(paper, search(paper, seed)[0]) for seed in seeds])
    figure("  the paper's GA, for its 200 generations", 100 * reached / bound, "%")
    problem = FixedCount(paper, count)
    found = [-minimize(problem, GA(50), TimeBasedTermination(seconds), seed=seed).F[0] for seed in seeds]
    figure("  pymoo's GA in auto's time, told the number of sensors", 100 * np.mean(found) / bound, "%")


class Front(Problem):
    """Price against coverage on the very sightings that guide auto. A sensor met before is not cast again."""

    def __init__(self, study):
        super().__init__(6 * SLOTS, n_obj=2, n_ieq_constr=1, xl=0, xu=1)
        self.study, self.tier, self.known = study, study.problem().tiers[-1], {}

    def layouts(self, x):
        slots = x.reshape(len(x), SLOTS, 6)
        on = slots[:, :, 5] >= np.minimum(slots[:, :, 5].max(axis=1, keepdims=True), 0.65)
        return [self.study.coding.genome.from_unit(own[used, :5]) for own, used in zip(slots, on, strict=True)]

    def _evaluate(self, x, out):
        coding, layouts = self.study.coding, self.layouts(x)
        keys, members = np.unique(coding.keys(np.concatenate(layouts)), return_inverse=True)
        new = np.array([key for key in keys.tolist() if key not in self.known] or keys[:1])
        found = self.tier.survey(coding.rows(new), self.study.tests.source.cases if self.tier.noisy else CASE)
        self.known.update(zip(new.tolist(), found.bits, strict=True))
        rig, starts = coding.rig(coding.rows(keys)), np.cumsum([0, *map(len, layouts)])
        pool = Pool(
            np.array([self.known[key] for key in keys.tolist()]), found.weights, found.totals, rig.prices, rig.positions
        )
        scores = score(pool, self.study.tests.rules, members, starts)
        out["F"] = np.column_stack([np.add.reduceat(rig.prices[members], starts[:-1]), -scores.coverage[:, 0]])
        out["G"] = scores.penalty


def hypervolume(study, layouts):
    """On unseen traffic, as a share of the box up to REFERENCE_PRICE."""
    checked = check_layouts(study.held_out, [study.design(each) for each in layouts], study.tiers[-1], Evaluator())
    points = np.array([[each["price"], -each["coverage"]] for each in checked])
    return HV(ref_point=np.array([REFERENCE_PRICE, 0]))(points) / REFERENCE_PRICE


def fronts(label, study, seeds):
    ours, theirs = [], []
    for seed in seeds:
        _, kept, seconds = search(study, seed)
        problem = Front(study)
        result = minimize(problem, NSGA2(100), TimeBasedTermination(10 * seconds), seed=seed)
        ours.append(hypervolume(study, kept["front"]))
        theirs.append(hypervolume(study, problem.layouts(np.atleast_2d(result.X))))
    name = f"{label}: hypervolume {np.mean(ours):.4f} in {seconds:.1f} s, over NSGA-II's in 10×"
    figure(name, np.mean(ours) / np.mean(theirs), "×", at_least=1)


def other_range(metres):
    study = load_study("paper-ring")
    study.offered_parts["proximity"] = study.offered_parts["proximity"].but(range_m=metres)
    return study


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["optimum", "recording", "front"])
    parser.add_argument("--seeds", type=int, default=10, help="for the optimum and the recording; a fifth for fronts")
    options = parser.parse_args()
    seeds = range(100, 100 + options.seeds)
    search(load_study("paper-ring", budget=2000), 0)  # compiles
    if "optimum" in options.parts:
        for name in ("paper-ring", "paper-traffic"):
            peers(name, *optimum(name, load_study(name), seeds), seeds)
        for radius in (4, 5.5, 7.8):
            optimum(f"ring of {radius} m", load_study("paper-ring", cheap_tests={"ring_radius_m": radius}), seeds)
        optimum("range of 5.5 m", other_range(5.5), seeds)
        changes = {"scenario": {"lane_changes": True}, "cheap_tests": {"ring_radius_m": 6}, "spans": {"recorded": 30}}
        optimum("lane changes, ring of 6 m", load_study("paper-traffic", **changes), seeds)
    cheap = ["static", "quasi-static", "coverage"]
    if "recording" in options.parts and I80.exists():
        for tiers in (cheap, [*cheap, "replay"]):
            study = load_study("car-highway", traffic=[I80], tiers=tiers)
            gaps = [
                study.bound(genes, kept["pool"])["gap"] for genes, kept, _ in (search(study, seed) for seed in seeds)
            ]
            figure(
                f"I-80, {tiers[-1]}: below the bound (at worst {max(gaps):.2%})", 100 * np.mean(gaps), "%", at_most=2
            )
    if "front" in options.parts:
        fronts("car-highway, coverage", load_study("car-highway", tiers=cheap), seeds[::5])
        if I80.exists():
            fronts("I-80, replay", load_study("car-highway", traffic=[I80], tiers=[*cheap, "replay"]), seeds[::5])
