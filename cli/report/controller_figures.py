"""Figures of a crossing controller."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from roadbed.cli.report.page import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED
from roadbed.envs.compiled import Array
from roadbed.envs.crossing.controllers import Controller
from roadbed.envs.crossing.setting import KMH
from roadbed.envs.crossing.traces import Trace
from roadbed.envs.crossing.wording import degrees


def membership_figure(design: Controller) -> Figure:
    figure = Figure(figsize=(9, 2.5))
    panels = figure.subplots(1, len(design.TERMS), sharey=True)
    for axes, (name, points) in zip(panels, design.points().items(), strict=True):
        room = max(0.25 * np.ptp(points), 0.002 * np.ptp(design.INPUT_RANGE))
        values = np.r_[points[0] - room, points, points[2] + room]
        for term, degree, colour in zip(
            design.TERMS[name], degrees(points, values).T, (BLUE, ORANGE, GREEN), strict=True
        ):
            axes.plot(values, degree, color=colour, label=term)
            axes.fill_between(values, degree, color=colour, alpha=0.12)
        axes.set(xlabel=f"{name} ({design.UNITS[name]})", ylim=(0, 1.3), yticks=(0, 0.5, 1))
        axes.legend(ncols=3, loc="upper center", fontsize=8, handlelength=0.8, columnspacing=0.8, handletextpad=0.4)
    panels[0].set_ylabel("Degree")
    return figure


def trace_figure(traces: Mapping[str, Trace]) -> Figure:
    """For each run its speed, and under it both vehicles' distances to the exit."""
    figure = Figure(figsize=(9, 4.6))
    grid = figure.subplots(2, len(traces), sharex="col", sharey="row", squeeze=False)
    for (speeds, distances), (title, run) in zip(grid.T, traces.items(), strict=True):
        d_a, s_a, d_m, _, cruise, area_a, _ = run.observations.T
        speeds.step(run.times, run.references, where="post", color=GREY, linewidth=1, label="reference")
        speeds.plot(run.times, s_a, color=BLUE, label="speed")
        speeds.set_title(f"{title}\nmargin {run.result['margin_s']:.2f} s", fontsize=9.5)
        distances.axhspan(0, area_a[0], color=RED, alpha=0.12, linewidth=0, label="conflict area")
        distances.plot(run.times, d_a[0] - cruise[0] / KMH * run.times, ":", color=BLUE, label="at its first speed")
        distances.plot(run.times, d_a, color=BLUE, label="controlled")
        distances.plot(run.times, d_m, color=ORANGE, label="crossing")
        distances.set(xlabel="Time (s)")
    grid[1, 0].set_ylim(-3, 1.05 * max(run.observations[:, [0, 2]].max() for run in traces.values()))
    grid[0, 0].set(ylabel="Speed (km/h)", ylim=(-2, None))
    grid[1, 0].set_ylabel("Distance to the exit (m)")
    figure.legend(*_joined_legend(grid[:, 0]), loc="outside lower center", ncols=6)
    return figure


def case_map(cases: Array, rows: Array, failing: Array, attacked: Array, model: Array) -> Figure:
    """Cases by what would happen without control, marked by what happened with it."""
    figure = Figure(figsize=(9, 4))
    groups = (
        (cases[rows <= 3], "handled as the paper wants", {"s": 5, "color": GREY, "alpha": 0.5, "linewidths": 0}),
        (cases[(rows == 4) | (rows == 5)], "avoided the other way", {"s": 7, "color": ORANGE, "linewidths": 0}),
        (attacked, "failure found by search", {"s": 22, "color": PURPLE, "marker": "+", "linewidths": 0.8}),
        (failing, "failure among unseen cases", {"s": 30, "color": RED, "marker": "x", "linewidths": 1.2}),
    )
    by_gap, by_distance = figure.subplots(1, 2, width_ratios=(3, 2))
    for group, label, style in groups:
        if len(group):
            d_a, s_a, d_m, s_m = group[:, :4].T
            gap = KMH * ((d_m - model["area_m"] / 2) / s_m - (d_a - model["area_a"] / 2) / s_a)
            by_gap.scatter(gap, s_a, label=label, **style)
            by_distance.scatter(d_a, d_m, **style)
    by_gap.axvline(0, color=INK, linewidth=0.5)
    by_gap.set(xlabel="Lead over the crossing vehicle at the first speeds (s)", ylabel="First speed (km/h)")
    by_distance.set(xlabel="First distance (m)", ylabel="The crossing vehicle's first distance (m)")
    figure.legend(loc="outside lower center", ncols=4, markerscale=1.8)
    return figure


def _joined_legend(panels: Array) -> tuple[list, list[str]]:
    entries = [axes.get_legend_handles_labels() for axes in panels]
    return [handle for handles, _ in entries for handle in handles], [text for _, texts in entries for text in texts]
