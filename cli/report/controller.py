"""Report sections on a crossing controller."""

from collections.abc import Mapping
from contextlib import closing

import numpy as np

from roadbed.cli.report.controller_clips import clip, open_junction, snapshots
from roadbed.cli.report.controller_figures import case_map, membership_figure, trace_figure
from roadbed.cli.report.page import Section
from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import COLUMNS, free_runs
from roadbed.envs.crossing.controllers import Controller
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.setting import TIERS, Crossing
from roadbed.envs.crossing.tiers import Trial
from roadbed.envs.crossing.traces import trace
from roadbed.envs.crossing.wording import sentences
from roadbed.envs.views import Camera, Chase
from roadbed.evolution.problems.crossing import CrossingStudy
from roadbed.evolution.problems.crossing_validation import unseen_cases
from roadbed.evolution.study import Figures

__all__ = ["clip", "sections"]

MAPPED_CASES = {"analytic": 2000, "kinematic": 2000, "embodied": 600}
LEAST_SHARE = 0.002  # of the decisions, for a rule to be listed
CAMERA = Camera(eye=(10, -58, 40), target=(0, -14, 0), fov_deg=66, frame="world")
RUN_TITLES = ("No collision ahead", "Lateral collision ahead", "Frontal collision ahead")
GAP_INPUTS = (
    "Margin is the time between one vehicle leaving the conflict area and the other entering it, at the present "
    "speeds. Gap is by how much the controlled vehicle would be there first. Reserve is the margin that going first "
    "would have after speeding up."
)
INPUTS = {
    "fuzzy-controller": "d_a and s_a are the controlled vehicle's distance to the exit of the conflict area and its "
    "speed; d_m and s_m are the crossing vehicle's.",
    "gap-controller": f"{GAP_INPUTS} Faster and slower count from its first speed, within 0 to 50 km/h.",
    "wary-controller": f"{GAP_INPUTS} Blind is its distance to the exit while it knows of no vehicle that is still to "
    "cross, and 0 while it does.",
}


def sections(study: CrossingStudy, design: Controller, validation: Mapping[str, Figures]) -> list[Section]:
    rules = rules_section(design, _decisions(study.crossing, design, study.seed))
    described = [rules, Section("Membership functions", figure=membership_figure(design))]
    if not validation:
        return described
    tier = max(validation, key=TIERS.index)
    figures, trial, road = validation[tier], Trial(study.crossing, tier), open_junction()
    cases = unseen_cases(trial.model, study.seed, min(figures["cases"], MAPPED_CASES[tier]))
    attack = figures.get("attack", {})
    worst = (
        attack
        if attack.get("failing_cases") or attack.get("least_margin_s", np.inf) < figures["least_margin_s"]
        else figures
    )

    outcomes = free_runs(trial.model, cases)[0]
    shown = {title: cases[np.argmax(outcomes == outcome)] for outcome, title in enumerate(RUN_TITLES)}
    shown["The worst case"] = np.array([worst["worst_case"][name] for name in COLUMNS])
    with Episodes(study.crossing, tier) as episodes:
        traces = {title: trace(episodes, road, design, case) for title, case in shown.items()}
    with closing(Chase(road, camera=CAMERA)) as view:
        frames = [view.draw(snapshot) for snapshot in snapshots(traces["The worst case"])]

    rows = trial(design.rule_base(), cases)["row"][0]
    failing, attacked = (np.reshape(found.get("failing_cases", []), (-1, len(COLUMNS))) for found in (figures, attack))
    return [
        Section("The worst case", _worst_text(tier, worst["worst_case"], worst is attack), animation=frames),
        *described,
        Section("Speed traces", f"Unseen cases on the {tier} tier.", trace_figure(traces)),
        Section(
            "Where it fails" if len(failing) + len(attacked) else "The search for failures",
            f"The map shows the {tier} tier. The search breeds cases towards the least margin, so its counts show "
            "whether failures exist, not how common they are. The paper wants a lateral collision avoided by "
            "speeding up, and a frontal one by slowing down.",
            case_map(cases, rows, failing, attacked, trial.model),
            _failure_table(validation),
        ),
    ]


def rules_section(design: Controller, observations: Array) -> Section:
    worded = sentences(design, observations)
    listed = [sentence for sentence in worded if sentence.share >= LEAST_SHARE]
    text = INPUTS[design.kind]
    if len(listed) < len(worded):
        text += f" {len(worded) - len(listed)} more rules weigh under {LEAST_SHARE:.1%} each, and are left out."
    rows = [[sentence.condition, sentence.action, f"{sentence.share:.1%}"] for sentence in listed]
    return Section("The rules", text, table=[["If", "Then", "Weight in its decisions"], *rows])


def _decisions(crossing: Crossing, design: Controller, seed: int, cases: int = 300) -> Array:
    """The observations on which the controller decides in some runs."""
    episodes, seen = Episodes(crossing, "analytic", cases), []
    observations = episodes.reset(unseen_cases(episodes.model, seed, cases))
    while not episodes.done.all():
        seen.append(observations[~episodes.done])
        observations = episodes.step(design.reference_kmh(observations))
    return np.concatenate(seen)


def _worst_text(tier: str, case: Mapping[str, float], by_search: bool) -> str:
    return (
        f"The worst {'that the search for failures found' if by_search else 'of the unseen cases'} on the {tier} tier. "
        f"The controlled vehicle starts {case['d_a']:.1f} m from the exit at {case['s_a']:.1f} km/h, and the other "
        f"{case['d_m']:.1f} m from it at {case['s_m']:.1f} km/h."
    )


def _failure_table(validation: Mapping[str, Figures]) -> list[list[str]]:
    table = [["Tier", "Cases", "Number", "Collisions", "Stalls", "Least margin", "Least clearance"]]
    for tier, figures in validation.items():
        for source, found in ("unseen", figures), ("searched for", figures.get("attack")):
            if found:
                counts = (f"{found[name]:,}" for name in ("cases", "collisions", "stalls"))
                clearance = f"{found['least_clearance_m']:.2f} m" if "least_clearance_m" in found else "–"
                table.append([tier, source, *counts, f"{found['least_margin_s']:.2f} s", clearance])
    return table
