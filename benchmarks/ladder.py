"""The adaptive ladder against the embodied tier alone, and against successive halving at its best share.

python benchmarks/ladder.py [STUDY]... [--seeds 10] [--generations N]

Every contender runs the same search for the same number of generations: lifespan-ga for layouts, auto's first
stage for crossing. Times are processor seconds on one thread, and include building the cheap tiers. lifespan-ga's
final test is the same work for all, and is timed apart. Winners are judged on embodied cases that no search met.
"""

import argparse
import os
import time
from concurrent.futures import as_completed
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from figures import figure
from loky import ProcessPoolExecutor

from roadbed.evolution import Ladder
from roadbed.evolution.intervals import mean_figure
from roadbed.evolution.journal import Journal
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.tiers import unseen_seeds

GENERATIONS = {"car-highway": 200, "car-intersection": 200, "crossing": 100}  # as the studies have them
# Halving's shares. With five tiers, less than 0.3 saves no more; 0.04 promotes one controller of 24.
SHARES = {"car-highway": (0.3, 0.8), "car-intersection": (0.3, 0.8), "crossing": (0.04, 0.1, 0.3)}
FINAL_SPANS = 6
JUDGED_SPANS, JUDGED_CASES = 12, 300  # for each seed


def contenders(name):
    """What each one changes in the study."""
    halvings = {f"halving {share}": {"ladder": {"policy": "halving", "promote": share}} for share in SHARES[name]}
    return {"alone": {"tiers": ["embodied"]}, "adaptive": {}, "misled": {}, **halvings}


class Result(NamedTuple):
    genes: np.ndarray
    seconds: float
    building_seconds: float
    final_seconds: float
    cost: float


class Enough(Exception):
    """The search has had its generations."""


def misleading(tier):
    def measure(candidates, cases):
        return {"fitness": -tier.measure(candidates, cases)["fitness"]}

    return replace(tier, measure=measure)


def contend(name, contender, seed, generations):
    compile_tiers(name)
    changes = {"seed": seed, **contenders(name)[contender]}
    if name == "crossing":
        changes["budget"] = 10**10
    else:
        changes |= {"algorithm": "lifespan-ga", "lifespan_ga": {"generations": generations, "final_spans": FINAL_SPANS}}
    study, start, marks = load_study(name, **changes), time.process_time(), []
    problem = study.problem()
    building = time.process_time() - start
    if contender == "misled":  # the most faithful cheap tier, upside down
        problem = replace(problem, tiers=[misleading(problem.tiers[-2]), problem.tiers[-1]])
    ladder = Ladder(problem, [seed, 1], study.ladder)

    def watch(generation):
        cost = sum(spent.cost for spent in ladder.evaluator.spent.values())
        marks.append((generation.best, time.process_time() - start, cost))
        if name == "crossing" and len(marks) == generations:
            raise Enough

    try:
        genes = ladder.run(study.search(problem, np.random.default_rng(seed)), watch)
    except Enough:
        genes = marks[-1][0]
    _, seconds, cost = marks[-1]
    return Result(genes, seconds, building, time.process_time() - start - seconds, cost)


def compile_tiers(name):
    problem, rng = load_study(name).problem(), np.random.default_rng(0)
    for tier in problem.tiers:
        tier.measure([problem.genome.random(rng)], problem.draw_cases(rng, 1))


def judge(name, seed, results):
    """For each contender: its winner's fitness and loss on unseen cases, and what the search took."""
    problem, rng = load_study(name).problem(), np.random.default_rng([seed, 2])
    cases = problem.draw_cases(rng, JUDGED_CASES) if name == "crossing" else unseen_seeds(seed, JUDGED_SPANS)
    fitness = np.nanmean(problem.tiers[-1].measure([result.genes for result in results], cases)["fitness"], axis=1)
    return [
        (each, loss, *result[1:]) for each, loss, result in zip(fitness, problem.loss(fitness), results, strict=True)
    ]


def report(name, table):
    """`table` is (seeds, contenders, 6): fitness, loss, and a Result's figures."""
    fitness, losses, seconds, building, finals, costs = (
        dict(zip(contenders(name), column, strict=True)) for column in table.T
    )
    alone = mean_figure("loss", losses["alone"])
    matches, tolerated = {}, alone.get("loss_ci95", [alone["loss"]])[-1]
    for contender in contenders(name):
        lead = mean_figure("lead", losses["alone"] - losses[contender])
        low, high = lead.get("lead_ci95", [lead["lead"]] * 2)
        matches[contender] = losses[contender].mean() <= tolerated
        shown = f"{seconds[contender].mean():.1f} s; better than alone by {low:+.3f} to {high:+.3f}"
        figure(f"{name}, {contender} ({shown}): fitness", fitness[contender].mean())
    time_of = {contender: each.mean() for contender, each in seconds.items()}
    figure(f"{name}: adaptive is inside alone's 95% interval, or better", matches["adaptive"], at_least=1)
    figure(f"{name}: adaptive's time, over alone's", time_of["adaptive"] / time_of["alone"], "×", at_most=0.1)
    if name != "crossing":
        whole = {contender: time_of[contender] + finals[contender].mean() for contender in ("adaptive", "alone")}
        figure(f"{name}: the same with a final test of {FINAL_SPANS} spans", whole["adaptive"] / whole["alone"], "×")
        searching = time_of["adaptive"] - building["adaptive"].mean()
        figure(f"{name}: the same without recording traffic for the cheap tiers", searching / time_of["alone"], "×")
    halvings = [contender for contender in contenders(name) if contender.startswith("halving")]
    tuned = min(halvings, key=lambda each: (not matches[each], time_of[each] if matches[each] else losses[each].mean()))
    figure(f"{name}: adaptive's time, over tuned {tuned}'s", time_of["adaptive"] / time_of[tuned], "×", at_most=0.5)
    figure(f"{name}: misled is inside alone's 95% interval, or better", matches["misled"], at_least=1)
    figure(f"{name}: misled's time, over alone's", time_of["misled"] / time_of["alone"], "×", at_most=1.5)
    figure(f"{name}: misled's nominal cost, over alone's", costs["misled"].mean() / costs["alone"].mean(), "×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="*", default=list(GENERATIONS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--generations", type=int)
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--keep", metavar="FILE", help="a checkpoint, so that a second call goes on from the first")
    options = parser.parse_args()
    environment = {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    seeds = range(options.seeds)

    def job(study, contender, seed):
        return study, contender, seed, options.generations or GENERATIONS[study]

    jobs = [
        job(study, contender, seed) for seed in seeds for study in options.studies for contender in contenders(study)
    ]
    with Journal(options.keep or ":memory:") as kept, ProcessPoolExecutor(options.processes, env=environment) as pool:
        running = {pool.submit(contend, *each): each for each in jobs if not kept.holds(str(each))}
        for future in as_completed(running):
            kept.once(str(running[future]), future.result)
        for study in options.studies:
            results = [
                [Result(*kept.once(str(job(study, each, seed)), list)) for each in contenders(study)] for seed in seeds
            ]
            report(study, np.array(list(pool.map(judge, [study] * len(seeds), seeds, results))))
