"""The study collective: safety and throughput in pybullet, beside the world's own junction rules.

With `--policies`, it also compares the credit assignment policies over several seeds, which takes about 15 minutes.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from figures import figure

from roadbed.cli.report.run import write_report
from roadbed.envs.collective.episodes import kind_names
from roadbed.envs.collective.teams import Team
from roadbed.envs.world.roads import load_road
from roadbed.envs.world.vehicles import load_vehicle
from roadbed.evolution import runs
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.problems.collective import COMPARED
from roadbed.evolution.problems.designs import open_design, validate
from roadbed.evolution.problems.studies import load_study

EXAMPLE = Path(__file__).parents[1] / "assets" / "designs" / "collective.json"
POLICY_BUDGET, POLICY_SEEDS = 2400, range(3)


def show(name, found, targets=False):
    def target(**limit):
        return limit if targets else {}

    figure(f"{name}: crossings with 8 or more present", found["crowded_crossings"], **target(at_least=2000))
    figure(f"{name}: contacts", found["contacts"], **target(at_most=0))
    figure(f"{name}: deadlocks", found["deadlocks"], **target(at_most=0))
    figure(f"{name}: throughput", found["throughput_per_h"], "an hour")
    figure(f"{name}: over an all-way stop", found["throughput_gain"], "×", **target(at_least=1.5))
    figure(f"{name}: delay", found["delay_s"], "s")


def embodied(team, study):
    return validate(team, study, ["embodied"])["embodied"]


def brisk(study, driver, folder):
    """The study in which the world's own drivers accelerate and follow as an evolved one does."""
    habits = {"usual_acceleration_mps2": driver.acceleration_mps2, "headway_s": driver.headway_s}
    files = {name: folder / f"{name}.json" for name in kind_names(study.junction)}
    for name, file in files.items():
        kind = load_vehicle(name).but(standstill_gap_m=driver.standstill_m, **habits)
        file.write_text(kind.model_dump_json(exclude_none=True))
    mix = {str(files[name]): share for name, share in load_road(study.junction.scenario.road).traffic.mix.items()}
    return study.but(junction={"scenario": {"host": str(files["car"]), "mix": mix}})


def main():
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run = runs.evolve("collective", out=Path(folder) / "run")
        write_report(run)
        figure("The study collective, with its report", time.perf_counter() - start, "s", at_most=300)
        found = run.result["validation"]["embodied"]
        show("Its winner", found, targets=True)
        for rule, baseline in found["baselines"].items():
            figure(f"Human-like drivers, {rule}: throughput", baseline["throughput_per_h"], "an hour")
            figure(f"Human-like drivers, {rule}: delay", baseline["delay_s"], "s")
        show("Unevolved", embodied(Team(), run.study))
        gain = embodied(run.design, brisk(run.study, run.design.drivers[0], Path(folder)))["throughput_gain"]
        figure("Its winner, over an all-way stop whose drivers are as brisk", gain, "×")

    team, study = open_design(EXAMPLE, seed=1)
    show("The example, in 240 episodes", embodied(team, study.but(validation={"cases": 240})))
    show("The example, half of the vehicles evolved", embodied(team, study.but(junction={"share": 0.5})))

    for name in COMPARED if "--policies" in sys.argv else ():
        tried = [load_study("collective", seed=s).try_policy(name, POLICY_BUDGET, Evaluator()) for s in POLICY_SEEDS]
        figure(f"{name}: mean fitness", np.mean([each["fitness"] for each in tried]))
        figure(f"{name}: mean throughput", np.mean([each["throughput_per_h"] for each in tried]), "an hour")
        figure(f"{name}: contacts and deadlocks", sum(each["contacts"] + each["deadlocks"] for each in tried))


if __name__ == "__main__":
    main()
