"""Report sections on what a layout still misses: its analysis, a map of its blind spots, and clips."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from roadbed.cli.report.findings import analysis_findings, blind_words, place_words
from roadbed.cli.report.layout_clips import clip
from roadbed.cli.report.layout_maps import frame
from roadbed.cli.report.page import RED, Section
from roadbed.envs.sensing.blind_spots import blind_maps
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.sensing.tiers import SensorTests
from roadbed.envs.views import MISSED, PLAIN, Camera, Chase
from roadbed.evolution.study import Figures

CLIP_SIZE = (720, 320)
SHADES = {"Blind": RED, "One sensor": "#d5e7f3", "Two or more": "#8fbfdf"}


def sections(tests: SensorTests, layout: Layout, analysis: Figures, clips: int, frames: int) -> list[Section]:
    found = [Section(title, text, table=table) for title, text, table in analysis_findings(analysis)]
    found.insert(1, blind_section(tests.task, layout, analysis))
    return found + clip_sections(tests, layout, analysis["worst_misses"][:clips], frames)


def blind_section(task: SensingTask, layout: Layout, analysis: Figures) -> Section:
    maps = blind_maps(task, Rig.of(layout, task.host)).values()
    shapes = [np.ptp(each.x) / np.ptp(each.y) for each in maps]
    shapes[1] = max(shapes[1], shapes[0] / 2.3)
    figure = Figure((9, float(np.clip(7.8 / sum(shapes), 2.3, 4.0)) + 1.25))
    for axes, each in zip(figure.subplots(1, 2, width_ratios=shapes), maps, strict=True):
        counts = np.ma.masked_less(np.minimum(each.sensors, 2), 0)
        axes.pcolormesh(each.x, each.y, counts, cmap=ListedColormap(list(SHADES.values())), vmin=0, vmax=2)
        frame(axes, task, f"A {each.target}")
    axes.set(xlim=each.x[[0, -1]], ylim=each.y[[0, -1]], ylabel="")
    keys = [Patch(color=colour, label=label) for label, colour in SHADES.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return Section("Blind spots", blind_words(analysis), figure)


def clip_sections(tests: SensorTests, layout: Layout, misses: list[Figures], frames: int) -> list[Section]:
    """Each miss in pybullet, around the moment at which the vehicle is nearest."""
    found = []
    for number, miss in enumerate(misses, 1):
        road, snapshots = clip(tests, layout, int(tests.cases("replay")[miss["span"]]))
        first = max(min(miss["nearest"]["frame"] - frames // 2, len(snapshots) - frames), 0)
        with closing(Chase(road, CLIP_SIZE, _camera(miss, tests.task.host.length_m))) as view:
            pictures = []
            for each in snapshots[first : first + frames]:
                marks = np.where(each.bodies["id"] == miss["vehicle"], np.asarray(each.marks), PLAIN)
                pictures.append(view.draw(replace(each, marks=marks, caption="Missed" * (MISSED in marks))))
        text = (
            f"The marked {miss['kind']} is missed for {miss['duration_s']:.1f} s; at its nearest, {place_words(miss)}."
        )
        found.append(Section(f"Miss {number}", text, animation=pictures))
    return found


def _camera(miss: Figures, host_length: float) -> Camera:
    """Across the line between host and vehicle, and steep, so that what stands between them hides neither."""
    x, y = miss["nearest"]["x"], miss["nearest"]["y"]
    away = 0.75 * np.hypot(x, y) + 3.2 * host_length
    bearing = np.arctan2(y, x) + np.copysign(np.pi / 2, y - x)  # from the right, or from behind
    eye = (x / 2 + 0.7 * away * np.cos(bearing), y / 2 + 0.7 * away * np.sin(bearing), 0.85 * away)
    return Camera(eye=eye, target=(x / 2, y / 2, 0.5), fov_deg=62)
