"""Pictures from above, with the vehicle facing right: a layout, the traffic around it, and its misses."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Polygon, Rectangle, Wedge

from roadbed.cli.report.page import COLOURS, GREY, INK
from roadbed.envs.compiled import Array
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.shell import shell_of
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.traffic.density import Density
from roadbed.envs.traffic.region import Region

CELLS = 100  # along a map's length


def layout_figure(task: SensingTask, layout: Layout) -> Figure:
    behind, ahead, side = task.region.extent
    shape = min((behind + ahead) / (2 * side), 2.4)
    figure = Figure((9, min(9 / (shape + 1), 4.3) + 0.7))
    far, near = figure.subplots(1, 2, width_ratios=[shape, 1])
    for axes in (far, near):
        draw_beams(axes, task, layout)
    frame(far, task, "Fields of view, and the detection region", margin=0.08)
    far.set_ylim(np.array([-1, 1]) * max(1.08 * side, 0.58 * (behind + ahead) / shape))
    reach = 0.8 * task.host.length_m
    frame(near, task, "Mounts")
    near.set(xlim=(-reach, reach), ylim=(-reach, reach), ylabel="")
    colours = _colours(layout)
    for number, sensor in enumerate(layout.sensors, 1):
        near.plot(sensor.x, sensor.y, "o", ms=5, color=colours[sensor.part], mec="white", mew=0.6, zorder=6)
        offset = 11 * np.array([np.cos(np.radians(sensor.yaw_deg)), np.sin(np.radians(sensor.yaw_deg))])
        near.annotate(str(number), (sensor.x, sensor.y), offset, textcoords="offset points", ha="center", va="center")
    keys = [Patch(color=colour, alpha=0.6, label=name or "sensor") for name, colour in colours.items()]
    figure.legend(handles=keys, loc="outside lower center", ncols=max(len(keys), 1))
    return figure


def draw_beams(axes: Axes, task: SensingTask, layout: Layout) -> None:
    """Each beam from above, less what the host's own body hides of it."""
    colours, rig = _colours(layout), Rig.of(layout, task.host)
    for index, sensor in enumerate(layout.sensors):
        for beam in sensor.beams:
            angles = np.radians(sensor.yaw_deg + np.linspace(-0.5, 0.5, 2 + int(4 * beam.fov_deg)) * beam.fov_deg)
            rays = np.column_stack([np.cos(angles), np.sin(angles)])
            blocked = _inside(task, np.array([sensor.x, sensor.y]) + 0.1 * rays) & (sensor.z <= task.host.height_m)
            if rig.shell:
                start = rig.part(index, index + 1).cones["origin"][0]
                blocked = np.isfinite(rig.shell.distances(start, np.pad(rays, ((0, 0), (0, 1)))))
            outline = np.vstack([[0, 0], rays * beam.range_m * ~blocked[:, None]]) + np.array([sensor.x, sensor.y])
            colour = colours[sensor.part]
            axes.add_patch(Polygon(outline, facecolor=(colour, 0.16), edgecolor=(colour, 0.75), lw=0.7))


def frame(axes: Axes, task: SensingTask, title: str, margin: float = 0.02) -> None:
    """The host, the region and its zones, to scale."""
    host, (behind, ahead, side) = task.host, task.region.extent
    x, y = host.length_m / 2, host.width_m / 2
    body = Circle((0, 0), x) if host.round else Rectangle((-x, -y), 2 * x, 2 * y)
    if shell := shell_of(host):  # its heights, seen from above
        above = np.dstack(np.meshgrid(np.linspace(-x, x, 160), np.linspace(-y, y, 80), [host.height_m + 1]))
        drops = np.ma.masked_invalid(shell.distances(above, np.array([0.0, 0.0, -1.0])))
        shades = LinearSegmentedColormap.from_list("", [GREY, INK])
        axes.imshow(drops, shades, origin="lower", extent=(-x, x, -y, y), vmax=1 + 0.7 * host.height_m, zorder=4)
    else:
        axes.add_patch(body).set(color=INK, zorder=4, lw=0)
    axes.add_patch(Wedge((0.55 * x, 0), 0.8 * y, 150, 210, color="white", zorder=5, lw=0))
    axes.plot(*_outline(task.region), color=INK, lw=0.9, ls="--")
    for zone in task.requirements.zones:
        (left, right), (low, high) = np.clip(zone.x_m, -behind, ahead), np.clip(zone.y_m, -side, side)
        axes.add_patch(Rectangle((left, low), right - left, high - low, fill=False, ec=GREY, lw=0.9, zorder=3))
        axes.text(left, high, f" {zone.name}", fontsize=7, color=INK, va="top", clip_on=True)
    pad = margin * (behind + ahead)
    axes.set(xlim=(-behind - pad, ahead + pad), ylim=(-side - pad, side + pad), aspect="equal", title=title)
    axes.set(xlabel="Ahead (m)", ylabel="Left (m)")


def traffic_figure(task: SensingTask, centres: Array, detected: Array) -> Figure:
    """Where vehicles' centres were, and where they were missed."""
    behind, ahead, side = task.region.extent
    wide = behind + ahead > 3 * side
    figure = Figure((9, 2 * (7.6 * 2 * side / (behind + ahead) + 0.75)) if wide else (9, 4.1))
    cell = (behind + ahead) / (CELLS if wide else CELLS / 2)
    edges = [np.arange(-behind, ahead + cell, cell), np.arange(-side, side + cell, cell)]
    x, y = centres[:, :2].T
    panels = (
        ("Occurrence density", np.ones(len(x)), "Blues"),
        (f"Misses: {1 - detected.mean():.1%} of sightings", ~detected, "Oranges"),
    )
    for axes, (title, weights, colours) in zip(figure.subplots(*((2, 1) if wide else (1, 2))), panels, strict=True):
        shares = 100 * np.histogram2d(x, y, edges, weights=weights)[0].T / len(x)
        mesh = axes.pcolormesh(
            *edges, np.ma.masked_equal(shares, 0), cmap=colours, norm=PowerNorm(0.5, 0, shares.max() or 1)
        )
        figure.colorbar(mesh, ax=axes, label="% of all sightings", shrink=0.8, pad=0.015)
        frame(axes, task, title)
    return figure


def ring_figure(density: Density) -> Figure:
    figure = Figure((9, 2.3))
    axes, shares = figure.subplots(), 100 * density.by_angle() / density.counts.sum()
    axes.stairs(shares, np.arange(len(shares) + 1) - 0.5, fill=True)
    axes.set(xlabel="Angle of approach, to the left from the front (°)", ylabel="% per degree", xlim=(0, 360))
    axes.set_xticks(range(0, 361, 45))
    return figure


def _colours(layout: Layout) -> dict[str | None, str]:
    names = dict.fromkeys(sensor.part for sensor in layout.sensors)
    return {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(names)}


def _inside(task: SensingTask, points: Array) -> Array:
    scaled = points / [task.host.length_m / 2, task.host.width_m / 2]
    return np.linalg.norm(scaled, 2 if task.host.round else np.inf, axis=1) < 1 - 1e-6


def _outline(region: Region) -> tuple[Array, Array]:
    angles, (behind, ahead, side) = np.linspace(0, 2 * np.pi, 721), region.extent
    return np.clip(region.reach * np.cos(angles), -behind, ahead), np.clip(region.reach * np.sin(angles), -side, side)
