"""`roadbed validate`."""

from pathlib import Path
from typing import Any

from roadbed.cli.report.summary import unmet, validation_table
from roadbed.cli.terminal import progress, report_back
from roadbed.evolution import folders
from roadbed.evolution.problems import designs
from roadbed.evolution.runs import FORMAT


def validate(
    path: Path,
    study_name: str | None,
    changes: dict[str, Any],
    tiers: list[str] | None,
    workers: int,
    out: Path | None,
    as_json: bool,
) -> None:
    design, study = designs.open_design(path, study_name, **changes)
    if out:
        folders.refuse_if_taken(out)
    with progress("Validating on unseen cases") as move:
        result = {"format": FORMAT, "validation": designs.validate(design, study, tiers, workers)}
        if out:
            from roadbed.cli.report.run import design_page

            move(None, "Drawing the report")
            text = design_page(study, design, result)
            out.mkdir(parents=True, exist_ok=True)
            folders.write_whole(out / folders.RESULT, folders.json_text(result))
            folders.write_whole(out / folders.REPORT, text)
    validation: Any = result["validation"]
    parts = [validation_table(validation), *(f"Not met: {cause}" for cause in unmet(validation))]
    report_back(result, parts + ([f"Report: {out / folders.REPORT}"] if out else []), as_json)
