"""Evolved ARS 408 radars against the nuScenes car's five, on traffic that the search never saw.

python benchmarks/five_radars.py [SEEDS]
"""

import sys
from importlib import resources
from pathlib import Path

from figures import figure

from roadbed.envs.sensing.layouts import load_layout
from roadbed.evolution import evolve
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.problems.verdicts import compare

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "commonroad"
SEARCHED, UNSEEN = ("USA_US101-13_1_T-1.xml", "USA_US101-23_1_T-1.xml"), "USA_US101-27_1_T-1.xml"


def baselines():
    """The rear pair lies 0.34 m from the car's back and 0.27 m from its sides, so both places are tried."""
    at_back = load_layout(resources.files("roadbed.assets") / "designs" / "five-radars.json")
    rear = [sensor.but(x=-1.91, y=0.9 if sensor.y > 0 else -0.9) for sensor in at_back.sensors[3:]]
    at_sides = at_back.model_copy(update={"sensors": (*at_back.sensors[:3], *rear)})
    return {"rear pair on the back": at_back, "rear pair on the sides": at_sides}


def evolved(count, seed, recorded=True):
    settings = {"parts": ["ars408"], "mounts": {"count": [count, count]}, "auto": {"front_share": 0}, "seed": seed}
    files = {"traffic": [DATA / name for name in SEARCHED], "validation_traffic": [DATA / UNSEEN]}
    return evolve(load_study("car-highway", **settings, **(files if recorded else {}))).design


def main(seeds):
    rivals = baselines()
    targets, designs = {}, {}
    for count, least in ((3, -2), (5, 0)):
        for seed in range(seeds):
            name = f"{count} evolved, seed {seed}"
            designs[name], targets[name] = evolved(count, seed), least
    # A control, which tells what the search can do from what is lost between a jam and a free road.
    designs["5 evolved in simulation"] = evolved(5, 0, recorded=False)
    recorded = load_study("car-highway", validation_traffic=[DATA / UNSEEN])
    for place, study, tier in (
        ("US101-27, replay", recorded, "replay"),
        ("US101-27 in pybullet", recorded, "embodied"),
        ("Live highway in pybullet", load_study("car-highway"), "embodied"),
    ):
        by_hand = compare(rivals, study, [tier], analysis=False)["designs"]
        coverage = {name: each["validation"][tier]["coverage"] for name, each in by_hand.items()}
        for name in rivals:
            figure(f"{place}: five by hand, {name}", 100 * coverage[name], "%")
        best = max(coverage, key=coverage.get)  # it comes first, so that leads are over it
        found = compare({best: rivals[best]} | designs, study, [tier], analysis=False)["designs"]
        for name in designs:
            lead = found[name]["differences"][tier]
            low, high = (100 * end for end in lead["coverage_ci95"])
            figure(
                f"{place}: {name}, lead ({low:+.2f} to {high:+.2f})",
                100 * lead["coverage"],
                "points",
                at_least=targets.get(name),
            )


if __name__ == "__main__":
    if not DATA.is_dir():
        sys.exit("The recordings in ../shared/data are absent.")
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
