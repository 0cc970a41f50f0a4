"""Validation in full: several designs on the same unseen cases, their differences, and what is required of them."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.evolution import folders
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.intervals import mean_figure
from roadbed.evolution.problems.conditions import ANALYSIS, Condition, known_figures
from roadbed.evolution.problems.designs import open_design
from roadbed.evolution.runs import FORMAT
from roadbed.evolution.study import Figures, Study
from roadbed.evolution.tiers import Candidates, Metrics, Tier
from roadbed.evolution.workers import open_workers

MAX_DESIGNS = 100


class _NotingEvaluator(Evaluator):
    """Keeps each tier's results case by case, which paired differences need."""

    noted: dict[str, tuple[Metrics, Array]]

    def evaluate(self, tier: Tier, candidates: Candidates, cases: Array) -> Metrics:
        self.noted[tier.name] = super().evaluate(tier, candidates, cases), cases
        return self.noted[tier.name][0]


def open_designs(
    paths: Sequence[str | Path],
    study: Study | str | Path | None = None,
    opener: Callable[..., tuple[Any, Any]] = open_design,
    **changes: Any,
) -> tuple[dict[str, Any], Any]:
    """Designs by short, distinct names, and the one study that judges them all: the one given, or the first's."""
    if not 0 < len(paths) <= MAX_DESIGNS:
        raise InputError(f"name between 1 and {MAX_DESIGNS} designs, not {len(paths)}")
    first, judge = opener(paths[0], study, **changes)
    designs = [first, *(opener(path, judge)[0] for path in paths[1:])]
    places = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (a link keeps its own name)
    places = [place.parent if place.name == folders.DESIGN else place for place in places]
    names = [place.name.removesuffix(".json") for place in places]
    if len(set(names)) < len(names):
        names = [str(path) for path in paths]
    if len(set(names)) < len(names):
        raise InputError(f"{max(names, key=names.count)}: named twice")
    return dict(zip(names, designs, strict=True)), judge


def compare(
    designs: Mapping[str, Any],
    study: Any,
    tiers: Sequence[str] | None = None,
    *,
    require: Sequence[str] = (),
    confident: bool = False,
    upsets: Mapping[str, float] | None = None,
    analysis: bool = True,
    workers: int = 1,
) -> dict[str, Any]:
    """Validate designs on the same unseen cases. The result is what `roadbed validate --json` prints."""
    chosen, known = study.chosen_tiers(tiers), known_figures(study)
    conditions = [Condition.parse(text, known) for text in ([require] if isinstance(require, str) else require)]
    if study.kind == "layout":
        from roadbed.envs.sensing.breakdown import Upsets
        from roadbed.envs.sensing.tiers import SPAN_TIERS
        from roadbed.evolution.problems.layout_analysis import analyse

        settings = Upsets.parse(upsets or {}, "validate")
        analysis = analysis and chosen[-1] in SPAN_TIERS
    elif upsets:
        raise InputError(f"{next(iter(upsets))}: only a layout on its own has sensors to upset")
    analysis = analysis and study.kind == "layout"
    for condition in conditions:
        if condition.figure.part == ANALYSIS and not analysis:
            raise InputError(f"--require: {condition.name} needs the analysis, and so the tier replay or embodied")

    with open_workers(workers, None, study.time_limit_s) as pool:
        measure = _layouts if study.kind == "layout" else _controllers
        found = dict(zip(designs, measure(list(designs.values()), study, chosen, _NotingEvaluator(pool)), strict=True))
    if analysis:
        analyses = analyse(study.held_out, list(designs.values()), settings, study.seed)
        for own, figures in zip(found.values(), analyses, strict=True):
            own[ANALYSIS] = figures
    result = {"format": FORMAT, "seed": study.seed, "cases": study.describe_cases(), **next(iter(found.values()))}
    if len(found) > 1:
        result |= {"reference": next(iter(found)), "designs": found}
    if conditions:
        verdicts = [
            {"design": name, **each.judge(own, confident)} for name, own in found.items() for each in conditions
        ]
        result |= {"required": verdicts, "passed": all(verdict["passed"] for verdict in verdicts)}
    return result


def _layouts(layouts: list[Any], study: Any, tiers: list[str], evaluator: _NotingEvaluator) -> list[Figures]:
    from roadbed.evolution.problems.layout_checks import check_layouts

    evaluator.noted = {}
    if len(layouts) == 1:
        return [{"validation": study.validate_design(layouts[0], tiers, evaluator)}]
    # The top tier comes first, since it records the spans for the others.
    checked = {tier: check_layouts(study.held_out, layouts, tier, evaluator) for tier in reversed(tiers)}
    found: list[Figures] = [{"validation": {tier: checked[tier][i] for tier in tiers}} for i in range(len(layouts))]
    for tier in tiers:
        metrics, cases = evaluator.noted[tier]
        values = {"coverage": metrics["coverage 0"], "fitness": metrics["fitness"]}
        _add_differences(found, tier, values, study.held_out.lengths(tier, cases))
    return found


def _controllers(controllers: list[Any], study: Any, tiers: list[str], evaluator: _NotingEvaluator) -> list[Figures]:
    found, noted = [], []
    for controller in controllers:
        evaluator.noted = {}
        found.append({"validation": study.validate_design(controller, tiers, evaluator)})
        noted.append(evaluator.noted)
    for tier in tiers if len(found) > 1 else ():
        shared = set.intersection(*(set(own[tier][0]) for own in noted))  # teams differ in their seats
        values = {name: np.vstack([own[tier][0][name] for own in noted]) for name in shared}
        paired: Metrics = {name: values[name] for name in ("fitness", "aasd", "delay_s") if name in values}
        if study.kind in ("controller", "co-design"):
            free = values["collided"] == 0
            paired |= {"safe": 1.0 * (free & (values["stalled"] == 0)), "collision_free": 1.0 * free}
        _add_differences(found, tier, paired, np.ones(values["fitness"].shape[1]))
    return found


def _add_differences(found: list[Figures], tier: str, values: Metrics, weights: Array) -> None:
    """Give each design after the first its lead over the first, case by case. `values` are (designs, cases)."""
    for place, own in enumerate(found[1:], 1):
        figures = own.setdefault("differences", {}).setdefault(tier, {})
        for name, each in values.items():
            known = np.isfinite(lead := each[place] - each[0])
            figures |= mean_figure(name, lead[known], weights[known])
