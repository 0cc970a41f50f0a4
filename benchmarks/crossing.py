"""The crossing: simulation beside pyfuzzylite, the two studies, and the paper's reproduction."""

import json
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

import numpy as np
from figures import figure, rate

from roadbed.envs.crossing.controllers import FuzzyController
from roadbed.envs.crossing.export import to_fll
from roadbed.envs.crossing.tiers import Trial
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.problems.crossing_validation import unseen_cases
from roadbed.evolution.problems.studies import load_study

HERE = Path(__file__).resolve().parent
PEER_ENVIRONMENT = HERE.parent / ".venv-peers-fuzzy"  # pyfuzzylite is GPL, and pins numpy below 2
SEEDS = 20


def peer_python():
    python, ready = PEER_ENVIRONMENT / "bin" / "python", PEER_ENVIRONMENT / ".installed"
    if not ready.exists():
        venv.create(PEER_ENVIRONMENT, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "pyfuzzylite>=8"], check=True)
        ready.touch()
    return python


def evolved(name, **changes):
    study = load_study(name, **changes)
    problem = study.problem()
    return study.design(Ladder(problem, study.seed).run(study.search(problem, np.random.default_rng([study.seed, 1]))))


def validated(design, name, tier, seed=0):
    study = load_study(name, seed=seed, validation={"attack_cases": 0})
    return study.validate_design(design, [tier], Evaluator())[tier]


def command(*arguments):
    """The seconds that a command takes, and its JSON."""
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "roadbed.cli", *arguments, "--out", f"{folder}/out", "--json"]
        start = time.perf_counter()
        printed = subprocess.run(line, check=True, capture_output=True, text=True).stdout
        return time.perf_counter() - start, json.loads(printed)


def simulation():
    rng = np.random.default_rng(0)
    bases = FuzzyController.rule_bases(rng.uniform(0, 50, (100, 93)))
    paper = Trial(load_study("crossing-paper").crossing, "analytic")
    cases = unseen_cases(paper.model, 0, 2000)
    cases_a_second = rate(lambda: paper(bases, cases)["fitness"].size)
    figure("Analytic tier, random controllers of the paper's kind", cases_a_second, "cases/s", at_least=2_000_000)
    for tier, count in ("kinematic", 1000), ("embodied", 10):
        trial = Trial(load_study("crossing").crossing, tier)
        speed = rate(lambda trial=trial, count=count: trial(bases[:5], cases[:count])["fitness"].size)
        figure(f"{tier.capitalize()} tier, the same controllers", speed, "cases/s")

    design = FuzzyController.from_genes(rng.uniform(0, 50, 93))
    observations = rng.uniform(0, 50, (1_000_000, 7))
    ours = rate(lambda: len(design.reference_kmh(observations)))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "engine.fll").write_text(to_fll(design))
        np.save(Path(folder, "inputs.npy"), observations[:, :4])
        subprocess.run([peer_python(), HERE / "crossing_peer.py", folder], check=True)
        peer = json.loads(Path(folder, "peer.json").read_text())
    error = np.abs(design.reference_kmh(observations[: len(peer["outputs"])]) - peer["outputs"]).max()
    figure("Inference on 81 rules", ours, "/s")
    figure(f"pyfuzzylite on the same rules, at its best batch ({peer['batch']:,})", peer["rate"], "/s")
    figure("Inference, over pyfuzzylite's", ours / peer["rate"], "×", at_least=500)
    figure("Largest difference between the two", error, "km/h", at_most=1e-9)


def paper_study():
    for algorithm in "auto", "gabf-direct":
        designs = [evolved("crossing-paper", algorithm=algorithm, seed=seed) for seed in range(SEEDS)]
        runs = [validated(design, "crossing-paper", "analytic", seed) for seed, design in enumerate(designs)]
        safe, fitness = (np.mean([run[name] for run in runs]) for name in ("safe", "fitness"))
        ours, title = algorithm == "auto", f"crossing-paper with {algorithm}, mean of {SEEDS} seeds"
        figure(f"{title}: safe", safe, at_least=0.98 if ours else None)
        figure(f"{title}: fitness", fitness, at_most=0.55 if ours else None)
    figure("roadbed reproduce gabf", command("reproduce", "gabf")[0], "s", at_most=30)


def bullet_figures(title, figures, targets=False):
    figure(
        f"{title}: contacts in {figures['cases']:,} Bullet cases", figures["collisions"], at_most=0 if targets else None
    )
    figure(f"{title}: stalls", figures["stalls"], at_most=0 if targets else None)
    figure(f"{title}: fitness", figures["fitness"], at_most=0.25 if targets else None)
    figure(f"{title}: AASD", figures["aasd"])
    figure(f"{title}: least clearance", figures["least_clearance_m"], "m")


def crossing_study():
    seconds, result = command("evolve", "crossing")
    figure("roadbed evolve crossing", seconds, "s", at_most=90)
    bullet_figures("crossing", result["validation"]["embodied"], targets=True)
    for algorithm in "auto", "gabf-direct":
        design = evolved("crossing-paper", algorithm=algorithm)
        bullet_figures(f"crossing-paper, {algorithm}", validated(design, "crossing", "embodied"))


if __name__ == "__main__":
    simulation()
    paper_study()
    crossing_study()
