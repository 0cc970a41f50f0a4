"""The report of `reproduce sensors`, under the paper's own figure numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from roadbed.cli.report.layout_maps import draw_beams, frame
from roadbed.cli.report.page import BLUE, GREEN, ORANGE, Section
from roadbed.evolution.papers.sensors import SHAPES, TESTS
from roadbed.evolution.papers.sensors_analysis import scores, select
from roadbed.evolution.papers.sensors_jobs import FIXED_COUNT, paper_study

Result = Mapping[str, Any]


def sections(result: Result) -> list[Section]:
    scale = result["scale"]
    verdicts = [
        [each["claim"], "holds" if each["holds"] else "does not hold", each["evidence"]]
        for each in result["conclusions"]
    ]
    method = (
        "{runs} runs of {generations} generations, and for the embodied test {embodied_runs} of "
        "{embodied_generations}. A final test is the worst of {final_spans} unseen spans. The paper sets no "
        "thresholds: we call two means close within 5%, and one better if a Welch test says so at 5%."
    ).format(**scale)
    bars = "Means over the runs, with their standard deviations."
    return [
        Section("The paper's conclusions", method, table=[["Conclusion", "Here it", "Figures"], *verdicts]),
        Section("Beside Roadbed's own search", "Asymmetric, with a variable number of sensors.", table=_beside(result)),
        Section("Fig. 6: occurrences by angle", f"{scale['density_spans']:,} kinematic spans each.", _figure6(result)),
        Section("Fig. 8: one run", "Full coverage, the traffic density, and symmetry.", _figure8(result)),
        Section("Fig. 9: final tests", bars, _figure9(result), _cross_checks(result)),
        Section("Fig. 10: numbers of sensors, and the two densities", bars, _figure10(result)),
        Section(
            "What each test costs",
            "One 20-sensor layout on one case. Alone, a call's overhead is most of a cheap test.",
            table=_costs(result),
        ),
    ]


def _beside(result: Result) -> list[list[str]]:
    rows = [["Evolved and tested on", "The paper's GA", "auto", "Upper bound"]]
    for test, density, on in (
        ("coverage", "uniform", "uniform coverage"),
        ("coverage", "traffic", "coverage"),
        ("embodied", "traffic", "embodied"),
    ):
        wanted = {"test": test, "density": density, "symmetric": False, "variable": True}
        (paper,), (ours,) = select(result, **wanted), select(result, **wanted, algorithm="auto")
        for key in ("worst", "mean") if test == "embodied" else ("worst",):
            name = f"{test}, {density}" if test == "coverage" else f"{test}, the {key} span"
            figures = [f"{np.mean(each[key][on]):.4f}" for each in (paper, ours)]
            rows.append([name, *figures, f"{ours['bound']:.4f}" if ours["bound"] else "–"])
    return rows


def _figure6(result: Result) -> Figure:
    figure = Figure((9, 2.8))
    for axes, (name, counts) in zip(figure.subplots(1, 2, sharey=True), result["figure6"].items(), strict=True):
        axes.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True)
        axes.set(title=name.replace("_", " ").capitalize(), xlabel="Angle of approach (°)", xticks=range(0, 361, 90))
    figure.axes[0].set_ylabel("Sightings")
    return figure


def _figure8(result: Result) -> Figure:
    figure, study = Figure((9, 3.1)), paper_study(None)
    course, *maps = figure.subplots(1, 3, width_ratios=[1.5, 1, 1])
    runs = [select(result, test="coverage", symmetric=True, variable=free)[0]["first_run"] for free in (False, True)]
    best, mean, deviation, worst = np.transpose(runs[1]["course"])
    course.fill_between(range(len(mean)), mean - deviation, mean + deviation, color=BLUE, alpha=0.2, lw=0)
    for values, colour, name in ((best, GREEN, "best"), (mean, BLUE, "mean"), (worst, ORANGE, "worst")):
        course.plot(values, color=colour, lw=1.2, label=name)
    course.set(title="(a) A variable number of sensors", xlabel="Generation", ylabel="Fitness")
    course.legend(loc="lower right")
    for axes, run, letter in zip(maps, runs, "bc", strict=True):
        draw_beams(axes, study, study.design(np.array(run["rows"])))
        frame(axes, study, f"({letter}) {len(run['rows'])} sensors", margin=0.07)
    return figure


def _bars(axes: Axes, title: str, groups: Mapping[str, Sequence[Any]], shapes: Sequence[tuple[bool, bool]]) -> None:
    """One group of bars for each name, with one bar for each shape."""
    for place, (symmetric, variable) in enumerate(shapes):
        values = [group[place] for group in groups.values()]
        axes.bar(
            np.arange(len(groups)) + (place - (len(shapes) - 1) / 2) * 0.8 / len(shapes),
            [each.mean() for each in values],
            0.75 / len(shapes),
            yerr=[each.std() for each in values],
            error_kw={"lw": 0.8},
            color=f"C{SHAPES.index((symmetric, variable))}",
            label=f"{'symmetric' if symmetric else 'asymmetric'}, {'variable' if variable else FIXED_COUNT}",
        )
    axes.set_xticks(range(len(groups)), list(groups), fontsize=8)
    axes.set_title(title)


def _by_shape(result: Result, on: str, shapes: Sequence[tuple[bool, bool]], **wanted: Any) -> list[Any]:
    return [scores(result, on, symmetric=symmetric, variable=variable, **wanted) for symmetric, variable in shapes]


def _figure9(result: Result) -> Figure:
    figure = Figure((9.6, 3.4))
    panels = (("(a) On its own test", None), ("(b) On full coverage", "coverage"), ("(c) Embodied", "embodied"))
    for axes, (title, on) in zip(figure.subplots(1, 3, sharey=True), panels, strict=True):
        _bars(axes, title, {test: _by_shape(result, on or test, SHAPES, test=test) for test in TESTS}, SHAPES)
        axes.set_xlabel("Evolved on")
    figure.axes[0].set_ylabel("Fitness")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _figure10(result: Result) -> Figure:
    figure, free = Figure((9.6, 3.2)), [shape for shape in SHAPES if shape[1]]
    counts, fitness, by_density = figure.subplots(1, 3, width_ratios=[1.4, 1, 1])
    _bars(counts, "(a) Sensors", {test: _by_shape(result, "sensors", free, test=test) for test in TESTS}, free)
    tests = {"traffic": "coverage", "uniform": "uniform coverage"}
    groups = {name: _by_shape(result, on, SHAPES, test="coverage", density=name) for name, on in tests.items()}
    _bars(fitness, "(b) Fitness on full coverage", groups, SHAPES)
    groups = {name: _by_shape(result, "sensors", free, test="coverage", density=name) for name in tests}
    _bars(by_density, "(c) Sensors on full coverage", groups, free)
    figure.legend(*fitness.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _cross_checks(result: Result) -> list[list[str]]:
    rows = [[test, *(f"{scores(result, on, test=test).mean():.3f}" for on in TESTS)] for test in TESTS]
    return [["Evolved on", *(f"On {test}" for test in TESTS)], *rows]


def _costs(result: Result) -> list[list[str]]:
    rows, static = (
        [["Test", "Alone", "Ratio", "In a population of 50", "Ratio", "The paper's ratio"]],
        result["costs"]["static"],
    )
    for test, cost in result["costs"].items():
        cells = [
            (f"{cost[key] * 1e6:,.0f} µs", f"{cost[key] / static[key]:,.1f}") for key in ("alone_s", "in_population_s")
        ]
        rows.append([test, *cells[0], *cells[1], f"{cost['paper']:,}"])
    return rows
