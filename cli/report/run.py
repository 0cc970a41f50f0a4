"""The report on a run, or on one design's validation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadbed.cli.report import search
from roadbed.cli.report.findings import verdict_finding
from roadbed.cli.report.page import Section, page, report_style
from roadbed.cli.report.summary import headline, unmet, validation_table
from roadbed.envs.inputs import InputError
from roadbed.evolution import folders
from roadbed.evolution.runs import Run

TITLES = {
    "team": "Drivers that share a junction",
    "layout": "Sensor layout",
    "controller": "Crossing controller",
    "co-design": "Sensors and controller",
}


def write_report(run: Run, path: str | Path | None = None) -> Path:
    """Write a run's report, by default to report.html in its folder."""
    if path is None and run.folder is None:
        raise InputError("this run has no folder; give the report's path")
    path = Path(path or run.folder / folders.REPORT)  # type: ignore[operator]
    folders.write_whole(path, design_page(run.study, run.design, run.result))
    return path


def design_page(study: Any, design: Any, result: Mapping[str, Any]) -> str:
    with report_style():
        sections = (
            [Section("Requirements that are not met", "\n".join(broken))]
            if (broken := unmet(result["validation"]))
            else []
        )
        sections = verdict_sections(result) + sections + _own_sections(study, design, result)
        if result["validation"]:
            text = "Means over cases that no search met, with 95% intervals. Scores of two tiers are not alike."
            sections.append(Section("On every tier", text, table=validation_table(result["validation"])))
        summary = validation_summary(result) if "cases" in result else f"Validated with seed {study.seed}."
        if "history" in result:
            sections += search.sections(result)
            summary = f"Evolved by {study.algorithm} with seed {study.seed}, through {', '.join(study.tiers)}."
        if result.get("interrupted"):
            summary += " The run was stopped early: this is the best so far."
        return page(TITLES.get(study.kind, "Evolved design"), headline(result), sections, summary)


def validation_summary(result: Mapping[str, Any]) -> str:
    study = f" in the study {Path(result['study']).name}" if "study" in result else ""
    return f"Validated{study} with seed {result['seed']}, on {result['cases']}."


def verdict_sections(result: Mapping[str, Any]) -> list[Section]:
    if "required" not in result:
        return []
    return [Section("Passed" if result["passed"] else "Failed", table=verdict_finding(result).table)]


def _own_sections(study: Any, design: Any, result: Mapping[str, Any]) -> list[Section]:
    if study.kind == "layout":
        from roadbed.cli.report import layout

        return layout.sections(study, design, result)
    if study.kind == "team":
        from roadbed.cli.report import collective

        return collective.sections(study, design, result)
    if study.kind == "controller":
        from roadbed.cli.report import controller

        return controller.sections(study, design, result["validation"])
    if study.kind == "co-design":
        from roadbed.cli.report import codesign

        return codesign.sections(study, design, result)
    return [Section("Winner", table=[["Genes"], [str(result["genes"])]])]
