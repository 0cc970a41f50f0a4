"""`roadbed reproduce`."""

from importlib import import_module
from pathlib import Path

from roadbed.cli.places import unused
from roadbed.cli.report.page import page, report_style
from roadbed.cli.terminal import progress, report_back
from roadbed.envs.inputs import InputError, unknown
from roadbed.evolution import folders

TITLES = {
    "gabf": "GABF: Genetic Algorithm with Base Fitness, reproduced",
    "sensors": "Towards Evolutionary Design of Intelligent Transportation Systems, reproduced",
}


def reproduce(paper: str, seed: int, out: Path | None, as_json: bool) -> None:
    if paper not in TITLES:
        raise InputError(unknown("paper", paper, TITLES))
    if seed < 0:
        raise InputError(f"--seed: must be 0 or more, not {seed}")
    out = out or unused(Path("runs") / f"reproduce-{paper}")
    folders.refuse_if_taken(out, (folders.STUDY, folders.DESIGN, folders.RESULT, folders.REPORT))
    experiments = import_module(f"roadbed.evolution.papers.{paper}")
    with progress("Running the paper's experiments") as move, report_style():
        more = {"folder": out} if paper == "sensors" else {}  # it takes minutes, so it keeps a checkpoint
        result = experiments.reproduce(seed, lambda share: move(share, "Running the paper's experiments"), **more)
        sections = import_module(f"roadbed.cli.report.{paper}").sections(result)
        held = sum(conclusion["holds"] for conclusion in result["conclusions"])
        text = page(TITLES[paper], f"{held} of its {len(result['conclusions'])} conclusions hold here.", sections)
    out.mkdir(parents=True, exist_ok=True)
    folders.write_whole(out / folders.REPORT, text)
    folders.write_whole(out / folders.RESULT, folders.json_text(result))
    tables = [part for section in sections if section.table for part in (section.title, section.table)]
    report_back(result, [*tables, f"Report: {out / folders.REPORT}"], as_json)
