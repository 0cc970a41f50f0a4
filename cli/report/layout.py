"""Report sections on a sensor layout."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from roadbed.cli.report import misses
from roadbed.cli.report.layout_clips import clip, longest_case
from roadbed.cli.report.layout_maps import layout_figure, ring_figure, traffic_figure
from roadbed.cli.report.page import BLUE, GREY, RED, Section
from roadbed.cli.report.summary import highest, with_interval
from roadbed.envs.sensing.breakdown import Upsets
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.views import PLAIN, Chase
from roadbed.evolution.problems.layout import LayoutStudy
from roadbed.evolution.problems.layout_analysis import analyse

CLIP_FRAMES = 80
MAPPED_SPANS = 100
PARTS_HEADER = ["", "Part", "x (m)", "y (m)", "z (m)", "Yaw", "Pitch", "Beams", "Price"]


def sections(study: LayoutStudy, layout: Layout, result: Mapping[str, Any]) -> list[Section]:
    text = "Yaw is to the left of straight ahead, and a positive pitch looks down."
    found = [Section("The layout", text, layout_figure(study, layout), parts_table(layout))]
    if not result.get("interrupted"):  # whoever pressed Ctrl-C does not want to wait for more traffic
        found = [_animation(study, layout), *found, *_traffic(study, layout), *_misses(study, layout, result)]
    if zones := highest(result["validation"]).get("zones"):
        rows = [["Zone", "Weight", "Required", "Coverage"]]
        for zone in study.requirements.zones:
            required = f"{zone.min_coverage:.1%}" if zone.min_coverage else "–"
            rows.append([zone.name, f"{zone.weight:g}", required, with_interval(zones[zone.name], "coverage", ".1%")])
        found.append(Section("Zones", table=rows))
    if result.get("front"):
        found.append(_front(result))
    if bound := result.get("bound"):
        text = (
            f"No layout made of {bound['candidates']} can score more than {bound['fitness']:.4f} on the search's "
            f"{bound['tier']} cases (by scipy's {bound['solver']} solver). The winner scores {bound['winner']:.4f} "
            f"there, {bound['gap']:.2%} less."
        )
        found.append(Section("How near the optimum", text))
    return found


def parts_table(layout: Layout) -> list[list[str]]:
    rows = [PARTS_HEADER]
    for number, sensor in enumerate(layout.sensors, 1):
        beams = ", ".join(f"{beam.range_m:g} m at {beam.fov_deg:g}°" for beam in sensor.beams)
        place = [f"{metres:.2f}" for metres in sensor.pose[:3]] + [f"{degrees:.4g}°" for degrees in sensor.pose[3:]]
        rows.append([str(number), sensor.part or "–", *place, beams, f"{sensor.price:g}"])
    return rows


def _animation(study: LayoutStudy, layout: Layout) -> Section:
    road, snapshots = clip(study.held_out, layout, longest_case(study.held_out))
    sightings = np.array([np.sum(each.marks != PLAIN) for each in snapshots], float)
    busy = np.convolve(sightings, np.ones(CLIP_FRAMES), "valid")
    first = int(np.argmax(busy)) if len(snapshots) > CLIP_FRAMES else 0
    with closing(Chase(road, (880, 440))) as view:
        frames = [view.draw(snapshot) for snapshot in snapshots[first : first + CLIP_FRAMES]]
    text = "An unseen span in pybullet. Each vehicle in the detection region is marked as detected or as missed."
    return Section("In traffic", text, animation=frames)


def _traffic(study: LayoutStudy, layout: Layout) -> list[Section]:
    tests, rig = study.held_out, Rig.of(layout, study.host)
    spans = [tests.watch(rig, "replay", seed) for seed in tests.source.cases[:MAPPED_SPANS].tolist()]
    sightings = np.concatenate([span.scenes.sightings["centre"] for span in spans])
    origin = "simulated traffic"
    if blocks := tests.source.blocks:
        names = [
            Path(path).name + (f" (its last {1 - start:.0%})" if start else "") for path, (start, _) in blocks.items()
        ]
        origin = ", ".join(names) + ". Neighbours in a recording share frames, so its intervals are on the narrow side"
    found = []
    if len(sightings):
        text = f"{len(sightings):,} sightings, with occlusion, in {len(spans)} unseen spans of {origin}."
        detected = np.concatenate([span.seen.any(axis=0) for span in spans])
        found.append(Section("Where the traffic is, and the misses", text, traffic_figure(study, sightings, detected)))
    if study.cheap_tests.density == "ring-traffic":
        text = f"The quasi-static and coverage tests put it on a ring of radius {tests.ring_radius_m:g} m."
        found.append(Section("The density by angle", text, ring_figure(tests.density)))
    return found


def _misses(study: LayoutStudy, layout: Layout, result: Mapping[str, Any]) -> list[Section]:
    if "analysis" in result:
        return misses.sections(study.held_out, layout, result["analysis"], clips=3, frames=40)
    # A run's report is drawn while its user waits for the winner, so it has fewer and shorter clips.
    (analysis,) = analyse(study.held_out, [layout], Upsets(), study.seed, MAPPED_SPANS)
    return misses.sections(study.held_out, layout, analysis, clips=2, frames=20)


def _front(result: Mapping[str, Any]) -> Section:
    front, figure = result["front"], Figure((9, 3.2))
    axes, tier = figure.subplots(), front[0]["tier"]
    prices, coverage = [point["price"] for point in front], [100 * point["coverage"] for point in front]
    if "coverage_ci95" in front[0]:
        low, high = 100 * np.transpose([point["coverage_ci95"] for point in front])
        axes.fill_between(prices, low, high, step="post", color=GREY, alpha=0.25, lw=0, label="95% interval")
    axes.step(prices, coverage, "o-", where="post", color=BLUE, ms=3.5, lw=1, label="A design in front/")
    winner = result["validation"][tier]
    axes.plot(winner["price"], 100 * winner["coverage"], "*", color=RED, ms=13, label="The winner")
    axes.set(xlabel="Price", ylabel="Coverage (%)", xlim=(0, None), ylim=(0, 102))
    axes.legend(loc="lower right")
    text = f"The most coverage that the search found at each price, measured on the {tier} tier's unseen cases."
    return Section("What more or less money buys", text, figure)
