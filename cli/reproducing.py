"""`roadbed reproduce`."""

from importlib import import_module
from pathlib import Path

from roadbed.cli.places import unused
from roadbed.cli.report.page import page, report_style
from roadbed.cli.terminal import progress, report_back
from roadbed.envs.inputs import InputError, read_document, unknown
from roadbed.evolution import folders

NOTE = "reproduction.json"  # says what a folder was begun for, so that it can be resumed
TITLES = {
    "gabf": "GABF: Genetic Algorithm with Base Fitness, reproduced",
    "sensors": "Towards Evolutionary Design of Intelligent Transportation Systems, reproduced",
}


def resume(folder: Path, as_json: bool) -> None:
    note = read_document(folder / NOTE)
    if note.get("format") != 1 or not isinstance(note.get("paper"), str) or not isinstance(note.get("seed"), int):
        raise InputError(f"{folder / NOTE}: not a note of format 1")
    if (folder / folders.RESULT).exists():
        report_back(read_document(folder / folders.RESULT), [f"Finished. Report: {folder / folders.REPORT}"], as_json)
    else:
        reproduce(note["paper"], note["seed"], folder, as_json)


def reproduce(paper: str, seed: int, out: Path | None, as_json: bool) -> None:
    if paper not in TITLES:
        raise InputError(unknown("paper", paper, TITLES))
    if seed < 0:
        raise InputError(f"--seed: must be 0 or more, not {seed}")
    out = out or unused(Path("runs") / f"reproduce-{paper}")
    note = {"format": 1, "paper": paper, "seed": seed}
    if not (out / NOTE).is_file() or read_document(out / NOTE) != note or (out / folders.RESULT).exists():
        folders.refuse_if_taken(out)
        folders.refuse_if_taken(out, (NOTE,))
        out.mkdir(parents=True, exist_ok=True)
        folders.write_whole(out / NOTE, folders.json_text(note))
    experiments = import_module(f"roadbed.evolution.papers.{paper}")
    with progress("Running the paper's experiments") as move, report_style():
        more = {"folder": out} if paper == "sensors" else {}  # it takes minutes, so it keeps a checkpoint
        result = experiments.reproduce(seed, lambda share: move(share, "Running the paper's experiments"), **more)
        sections = import_module(f"roadbed.cli.report.{paper}").sections(result)
        held = sum(conclusion["holds"] for conclusion in result["conclusions"])
        text = page(TITLES[paper], f"{held} of its {len(result['conclusions'])} conclusions hold here.", sections)
    folders.write_whole(out / folders.REPORT, text)
    folders.write_whole(out / folders.RESULT, folders.json_text(result))
    tables = [part for section in sections if section.table for part in (section.title, section.table)]
    report_back(result, [*tables, f"Report: {out / folders.REPORT}"], as_json)
