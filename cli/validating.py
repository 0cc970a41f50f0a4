"""`roadbed validate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roadbed.cli.pairing import Opener
from roadbed.cli.report import findings
from roadbed.cli.report.codesign_findings import pair_findings
from roadbed.cli.report.summary import unmet, validation_table
from roadbed.cli.terminal import progress, report_back
from roadbed.evolution import folders
from roadbed.evolution.problems.designs import study_name
from roadbed.evolution.problems.verdicts import compare, open_designs


def validate(
    paths: list[Path],
    study_file: str | None,
    changes: dict[str, Any],
    out: Path | None,
    as_json: bool,
    opener: Opener,
    **options: Any,
) -> bool:
    """Whether all that is required holds. `options` go to `compare`."""
    designs, study = open_designs(paths, study_file, opener, **changes)
    if out:
        folders.refuse_if_taken(out)
    with progress("Validating on unseen cases") as move:
        result = compare(designs, study, **options)
        result["study"] = study_file or study_name(paths[0], study)
        if out:
            move(None, "Drawing the report")
            text = _page(study, designs, result)
            out.mkdir(parents=True, exist_ok=True)
            folders.write_whole(out / folders.RESULT, folders.json_text(result))
            folders.write_whole(out / folders.REPORT, text)
    parts = _words(result) + ([f"Report: {out / folders.REPORT}"] if out else [])
    report_back(result, parts + _verdict(result), as_json)
    return bool(result.get("passed", True))


def _page(study: Any, designs: Mapping[str, Any], result: Mapping[str, Any]) -> str:
    from roadbed.cli.report.comparison import comparison_page
    from roadbed.cli.report.run import design_page

    if len(designs) > 1:
        return comparison_page(study, designs, result)
    return design_page(study, next(iter(designs.values())), result)


def _words(result: Mapping[str, Any]) -> list[Any]:
    parts: list[Any] = [f"Study: {result['study']}, with seed {result['seed']}", f"Traffic: {result['cases']}"]
    if "designs" in result:
        found, last = findings.comparison_findings(result["designs"]), []
        for name, own in result["designs"].items():
            last += [f"Not met by {name}: {cause}" for cause in unmet(own["validation"])]
        parts.append("")
    else:
        found, last = [], [f"Not met: {cause}" for cause in unmet(result["validation"])]
        parts.append(validation_table(result["validation"]))
        if analysis := result.get("analysis"):
            found, last = findings.analysis_findings(analysis), [findings.blind_words(analysis), *last]
    found += pair_findings(result)
    found += [findings.verdict_finding(result)] if "required" in result else []
    for title, text, table in found:
        parts += [f"{title}. {text}".strip(), table]
    return parts + last


def _verdict(result: Mapping[str, Any]) -> list[str]:
    if result.get("passed"):
        return ["Passed."]
    failed = [each for each in result.get("required", ()) if not each["passed"]]
    return [f"Failed: {each['design']}: {each['condition']}, but it is {findings.measured(each)}" for each in failed]
