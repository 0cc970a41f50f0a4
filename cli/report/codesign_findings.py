"""A pair's crashes and its front as titled tables, for the terminal and for the report alike."""

from collections.abc import Mapping, Sequence
from typing import Any

from roadbed.cli.report.findings import Finding
from roadbed.cli.report.summary import with_interval
from roadbed.evolution.study import Figures


def pair_findings(result: Mapping[str, Any]) -> list[Finding]:
    """Nothing, for a result that is not a pair's."""
    designs = result.get("designs", {"": result})
    if not any("crashes_seen" in figures for figures in result["validation"].values()):
        return []
    return [crash_finding(designs), *([front_finding(result["front"])] if result.get("front") else [])]


def crash_finding(designs: Mapping[str, Mapping[str, Any]]) -> Finding:
    several = len(designs) > 1
    rows = [
        ["Tier", *["Design"] * several, "Cases", "Stalls", "Crashes", "Seen in time", "Seen too late", "Never seen"]
    ]
    for name, own in designs.items():
        for tier, figures in own["validation"].items():
            counts = figures["cases"], figures["stalls"], figures["collisions"], *figures["crashes_seen"].values()
            rows.append([tier, *[name] * several, *(f"{count:,}" for count in counts)])
    text = "In time: once the vehicle was known, braking or speeding up in full would still have avoided it."
    return Finding("Crashes", text, rows)


def front_finding(front: Sequence[Figures]) -> Finding:
    rows = [["Design", "Parts", "Price", "Safe", "Delay (s)"]]
    for point in front:
        parts = ", ".join(part or "sensor" for part in point["parts"])
        figures = with_interval(point, "safe", ".2%"), with_interval(point, "delay_s", ".2f")
        rows.append([point["file"] + " (the winner)" * point["winner"], parts, f"{point['price']:.4g}", *figures])
    return Finding("The front", f"Price against safety and delay, on the {front[0]['tier']} tier's unseen cases.", rows)
