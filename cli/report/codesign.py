"""Report sections on a layout and a controller together."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from roadbed.cli.report.codesign_clips import SightedTrace, frames, junction, traces
from roadbed.cli.report.codesign_findings import crash_finding, front_finding
from roadbed.cli.report.controller import rules_section
from roadbed.cli.report.controller_figures import membership_figure
from roadbed.cli.report.layout import parts_table
from roadbed.cli.report.layout_maps import layout_figure
from roadbed.cli.report.page import BLUE, COLOURS, GREY, INK, ORANGE, RED, Section
from roadbed.envs.crossing.cases import COLUMNS, free_runs
from roadbed.envs.crossing.pairs import AnyPair, Pair
from roadbed.envs.crossing.sighted import TIERS
from roadbed.envs.views import Camera, Chase
from roadbed.evolution.problems.codesign import CoDesignStudy
from roadbed.evolution.problems.crossing_validation import unseen_cases
from roadbed.evolution.study import Figures

CAMERA = Camera(eye=(2, -34, 62), target=(0, -11, 0), fov_deg=76, frame="world")  # steep, to see down into the streets
TRACED_CASES, LISTED_CRASHES = 60, 10


def sections(study: CoDesignStudy, design: AnyPair, result: Mapping[str, Any]) -> list[Section]:
    cases = unseen_cases(study.trial(TIERS[0]).model, study.seed, TRACED_CASES)
    runs = traces(study, design, TIERS[0], cases)
    text = "Yaw is to the left of straight ahead, and a positive pitch looks down."
    found = [Section("The layout", text, layout_figure(study.task, design.layout), parts_table(design.layout))]
    if isinstance(design, Pair):
        found.append(rules_section(design.controller, np.concatenate([run.observations[:-1] for run in runs])))
        found.append(Section("Membership functions", figure=membership_figure(design.controller)))
    found.append(Section("How it approaches", f"{len(runs)} unseen cases on the {TIERS[0]} tier.", _approaches(runs)))
    if result.get("front"):
        title, text, table = front_finding(result["front"])
        found.insert(0, Section(title, text, _front_figure(result["front"]), table))
    if not result["validation"]:
        return found

    tier = max(result["validation"], key=TIERS.index)
    figures = result["validation"][tier]
    title, text, table = crash_finding({"": result})
    if attack := figures.get("attack"):
        text += (
            f" A search for failures on the {tier} tier found {attack['collisions']:,} in {attack['cases']:,} tries."
        )
    found.append(Section(title, text, table=table))
    if figures["crashes"]:
        text = f"On the {tier} tier. Distances are to the exit of the conflict area, at the start."
        found.append(Section("The first crashes", text, table=_crash_table(figures["crashes"][:LISTED_CRASHES])))
    usual = cases[np.argmin(free_runs(study.trial(tier).model, cases)[1])]
    shown = traces(study, design, tier, np.array([usual, [figures["worst_case"][name] for name in COLUMNS]]))
    with closing(Chase(junction(study), camera=CAMERA)) as view:
        pictures = [view.draw(frame) for run in shown for frame in frames(study, design, run)]
    text = (
        f"On the {tier} tier: a case that would end in a collision at the first speeds, then the worst of the unseen "
        "cases. The crossing vehicle is marked as detected while the controller knows of it."
    )
    return [Section("At the junction", text, animation=pictures), *found]


def _crash_table(crashes: Sequence[Figures]) -> list[list[str]]:
    rows = [["The controlled vehicle", "The crossing vehicle", "Seen", "Known of for"]]
    for crash in crashes:
        starts = (f"{crash['case'][f'd_{who}']:.1f} m at {crash['case'][f's_{who}']:.0f} km/h" for who in "am")
        rows.append([*starts, crash["seen"], "–" if crash["seen"] == "never" else f"{crash['known_s']:.1f} s"])
    return rows


def _approaches(runs: Sequence[SightedTrace]) -> Figure:
    figure = Figure((9, 3.2))
    axes = figure.subplots()
    for run in runs:
        place, speed = run.bodies["centre"][:, 0, 1], run.observations[:, 1]  # it drives north, through the origin
        told = (run.observations[:, 3] > 0) | np.roll(run.observations[:, 3] > 0, 1) & (np.arange(len(place)) > 0)
        axes.plot(place, speed, color=BLUE, lw=0.7, alpha=0.6)
        axes.plot(place, np.where(told, speed, np.nan), color=ORANGE, lw=1)
        axes.plot(place[-1], speed[-1] if run.result["collided"] else np.nan, "x", color=RED)
    keys = axes.lines[:3]
    figure.legend(keys, ["knows of no vehicle", "knows of one", "crash"], loc="outside lower center", ncols=3)
    axes.set(xlabel="Its centre, from the middle of the junction (m)", ylabel="Speed (km/h)", ylim=(0, None))
    return figure


def _front_figure(front: Sequence[Figures]) -> Figure:
    figure = Figure((9, 3.6))
    axes = figure.subplots()
    for place, price in enumerate(sorted({round(point["price"], 9) for point in front})):
        points = sorted((each for each in front if round(each["price"], 9) == price), key=lambda each: each["delay_s"])
        failed = 100 * (1 - np.array([(each["safe"], *each["safe_ci95"]) for each in points])).T
        errors, delays = np.abs(failed[:0:-1] - failed[0]), [each["delay_s"] for each in points]
        colour, label = COLOURS[place % len(COLOURS)], f"price {price:.4g}"
        axes.errorbar(
            delays, failed[0], errors, fmt="o-", ms=4, lw=1, elinewidth=0.7, color=colour, ecolor=GREY, label=label
        )
    for point in (each for each in front if each["winner"]):
        axes.plot(point["delay_s"], 100 * (1 - point["safe"]), "o", mfc="none", color=INK, ms=12, label="the winner")
    axes.set_yscale("symlog", linthresh=0.1, linscale=0.4)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="Mean delay (s)", ylabel="Crashes and stalls (%)", ylim=(-0.03, 100))
    figure.legend(loc="outside right upper")
    return figure
