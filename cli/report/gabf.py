"""Report sections on the reproduction of the GABF paper."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from roadbed.cli.report.page import BLUE, INK, ORANGE, Section


def sections(result: Mapping[str, Any]) -> list[Section]:
    setup = f"{result['repetitions']} runs of {result['budget']:,} simulated cases"
    return [
        Section(
            "The paper's conclusions",
            "Each is put to one test, on our results and on the paper's own Table 2. Significance is Student's t-test "
            "at 95%, as in the paper.",
            table=_conclusions(result),
        ),
        Section(
            "Table 2: collision-free manoeuvres",
            f"Mean, standard deviation and best of {setup}, each tested on the same {result['test_cases']:,} unseen "
            "balanced cases. The paper reports neither mean fitness nor AASD; less is better for both.",
            _table2_figure(result),
            _table2(result),
        ),
        Section(
            "Beyond the paper",
            "A controller that only crawls never collides, so the paper's headline figure needs the mean fitness "
            "beside it. auto has the same controller, model and budget as the paper's algorithms.",
            table=_beyond(result),
        ),
        Section(
            "Table 3: significant differences",
            "Blue where the row's technique is significantly better than the column's, orange where it is worse. "
            "Within each algorithm, N_c runs through 3, 6, 12, 24 and 48. The paper's signs are worked out from its "
            "Table 2.",
            _table3_figure(result),
        ),
        Section(
            "Table 4: rankings",
            "Techniques by how many others they beat, then by how many they tie with. The paper's figure is in "
            "brackets.",
            table=_table4(result),
        ),
        Section(
            "Fig. 3: the speed model",
            "Eq. 3 from 20 and from 40 km/h, for references from 0 to 50 km/h. With our ranges of distance and speed, "
            f"{result['clear_share']:.0%} of random cases have no collision without control; the paper says about 75%.",
            _fig3(result["fig3"]),
        ),
    ]


def _conclusions(result: Mapping[str, Any]) -> list[list[str]]:
    def verdict(holds: bool, evidence: str) -> str:
        return f"{'Holds' if holds else 'Does not hold'}: {evidence}"

    rows = [
        [
            each["claim"],
            verdict(each["holds"], each["evidence"]),
            verdict(each["holds_in_paper"], each["paper_evidence"]),
        ]
        for each in result["conclusions"]
    ]
    return [["Conclusion", "Here", "In the paper's figures"], *rows]


def _table2(result: Mapping[str, Any]) -> list[list[str]]:
    table = [["Algorithm", "N_c", "Here", "Best", "Paper", "Its best", "Fitness", "AASD"]]
    for algorithm, counts in result["table2"].items():
        for count, ours in counts.items():
            both = ours, result["paper"]["table2"][algorithm][count]
            shares = [text for one in both for text in (f"{one['mean']:.3f} ± {one['std']:.3f}", f"{one['best']:.3f}")]
            table.append([algorithm, count, *shares, f"{ours['fitness']:.3f}", f"{ours['aasd']:.3f}"])
    return table


def _table2_figure(result: Mapping[str, Any]) -> Figure:
    figure = Figure(figsize=(9, 3.4))
    here, paper, fitness = figure.subplots(1, 3)
    paper.sharey(here)
    panels = (
        (here, result["table2"], "mean", "Collision-free, here"),
        (paper, result["paper"]["table2"], "mean", "Collision-free, in the paper"),
        (fitness, result["table2"], "fitness", "Mean fitness, here"),
    )
    for axes, table, key, title in panels:
        for algorithm, row in table.items():
            counts = [int(count) for count in row]
            axes.plot(counts, [cell[key] for cell in row.values()], marker="o", markersize=4, label=algorithm)
        if axes is not paper:
            axes.axhline(result["auto"][key], color=INK, linestyle="--", linewidth=1, label="auto")
        axes.set(xscale="log", xlabel="N_c", title=title)
        axes.set_xticks(counts, list(row))
        axes.xaxis.set_minor_locator(NullLocator())
    figure.legend(*here.get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure


def _beyond(result: Mapping[str, Any]) -> list[list[str]]:
    cells = {f"{name}, N_c = {count}": cell for name, row in result["table2"].items() for count, cell in row.items()}
    best = min(cells, key=lambda name: cells[name]["fitness"])
    shown = {
        "auto": result["auto"],
        f"The fittest of the paper's: {best}": cells[best],
        "Always 5 km/h": result["crawl"],
    }
    rows = [
        [name, *(f"{cell[key]:.3f}" for key in ("mean", "safe", "fitness", "aasd"))] for name, cell in shown.items()
    ]
    return [["Controller", "Collision-free", "Safe", "Fitness", "AASD"], *rows]


def _table3_figure(result: Mapping[str, Any]) -> Figure:
    figure, names = Figure(figsize=(9, 4.7)), list(result["table2"])
    tables = {"Here": result["table3"], "In the paper": result["paper"]["table3"]}
    for axes, (title, table) in zip(figure.subplots(1, 2, sharey=True), tables.items(), strict=True):
        size = len(table["signs"])
        axes.pcolormesh(
            table["signs"], cmap=ListedColormap([ORANGE, "#eef0f2", BLUE]), vmin=-1, vmax=1, ec="white", lw=0.5
        )
        edges = np.linspace(0, size, len(names) + 1)
        axes.hlines(edges, 0, size, color=INK, linewidth=0.8)
        axes.vlines(edges, 0, size, color=INK, linewidth=0.8)
        axes.set_xticks((edges[1:] + edges[:-1]) / 2, names, fontsize=8)
        axes.set_yticks((edges[1:] + edges[:-1]) / 2, names, fontsize=8)
        axes.set(title=title, aspect="equal", ylim=(size, 0))
        axes.tick_params(length=0)
    return figure


def _table4(result: Mapping[str, Any]) -> list[list[str]]:
    cells = [(name, count, cell) for name, row in result["table4"].items() for count, cell in row.items()]
    table = [["Algorithm", "N_c", "Beats", "Ties with", "Rank", "Rank at equal N_c"]]
    for name, count, ours in sorted(cells, key=lambda entry: entry[2]["rank"]):
        theirs = result["paper"]["table4"][name][count]
        table.append(
            [name, count, *(f"{ours[key]} ({theirs[key]})" for key in ("wins", "ties", "rank", "partial_rank"))]
        )
    return table


def _fig3(responses: Mapping[str, Any]) -> Figure:
    figure = Figure(figsize=(9, 3))
    starts = sorted({curve["initial_kmh"] for curve in responses["curves"]})
    panels = figure.subplots(1, len(starts), sharey=True)
    for curve in responses["curves"]:
        axes = panels[starts.index(curve["initial_kmh"])]
        axes.plot(responses["time_s"], curve["speed_kmh"], label=f"{curve['reference_kmh']:.0f} km/h")
        axes.set(title=f"From {curve['initial_kmh']:.0f} km/h", xlabel="Time (s)")
    panels[0].set_ylabel("Speed (km/h)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", title="Reference", reverse=True)
    return figure
