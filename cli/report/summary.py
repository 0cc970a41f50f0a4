"""Validated figures in words, for the terminal and for the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from roadbed.evolution.study import Figures

# A figure's key, its name, and its format.
COLUMNS = (
    ("coverage", "Coverage", ".1%"),
    ("safe", "Safe", ".2%"),
    ("collision_free", "Collision-free", ".2%"),
    ("delay_s", "Delay (s)", ".3f"),
    ("fitness", "Fitness", ".4g"),
    ("worst_fitness", "Worst span", ".4g"),
    ("aasd", "AASD", ".3f"),
    ("throughput_per_h", "Vehicles an hour", ",.0f"),
    ("throughput_gain", "Over an all-way stop", ".2f"),
)


class Headline(NamedTuple):
    label: str
    value: str
    note: str = ""


def interval(figures: Figures, key: str, style: str) -> str:
    low, high = figures[f"{key}_ci95"]
    return f"{low:{style}} to {high:{style}}"


def with_interval(figures: Figures, key: str, style: str) -> str:
    if figures.get(key) is None:
        return "–"
    return f"{figures[key]:{style}}" + (f" ({interval(figures, key, style)})" if figures.get(f"{key}_ci95") else "")


def validation_table(validation: Mapping[str, Figures]) -> list[list[str]]:
    columns = [column for column in COLUMNS if any(column[0] in figures for figures in validation.values())]
    rings = any("even_ring" in figures for figures in validation.values())
    rows = [["Tier", *(name for _, name, _ in columns), *["Coverage of an even ring"] * rings]]
    for tier, figures in validation.items():
        ring = [with_interval(figures.get("even_ring", {}), "coverage", ".1%")] * rings
        rows.append([tier, *(with_interval(figures, key, style) for key, _, style in columns), *ring])
    return rows


def highest(validation: Mapping[str, Figures]) -> Figures:
    """The figures of the highest tier that was validated, if any was."""
    return next(reversed(list(validation.values())), {})


def unmet(validation: Mapping[str, Figures]) -> list[str]:
    """The requirements that are broken on the highest tier."""
    return highest(validation).get("unmet", [])


def headline(result: Mapping[str, Any]) -> list[Headline]:
    """The main figures of the highest tier that was validated."""
    if not result["validation"]:
        return []
    tier, figures = list(result["validation"].items())[-1]
    cards = [
        Headline(
            f"{name}, {tier}",
            f"{figures[key]:{style}}",
            f"95% interval {interval(figures, key, style)}" if figures.get(f"{key}_ci95") else "exact",
        )
        for key, name, style in COLUMNS
        if key in ("coverage", "safe", "delay_s", "fitness", "throughput_gain") and figures.get(key) is not None
    ]
    if "sensors" in figures:
        cards.append(Headline("Sensors", str(figures["sensors"]), f"at a price of {figures['price']:.4g}"))
    if bound := result.get("bound"):
        cards.append(Headline("Below the upper bound", f"{bound['gap']:.2%}", f"on the {bound['tier']} tier"))
    return cards
