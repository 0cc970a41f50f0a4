"""Report sections on a search, whatever it evolved: its course, its costs and its ladder."""

from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from roadbed.cli.report.page import COLOURS, GREY, Section


def sections(result: Mapping[str, Any]) -> list[Section]:
    found = [_history(result), _costs(result)]
    if result["ladder"]["pairs"] and result["ladder"]["requests"]:
        found.append(_ladder(result["ladder"]))
    if failures := result["failures"]:
        rows = [["Tier", "Cause"], *([failure["tier"], failure["cause"]] for failure in failures[:20])]
        found.append(Section("Failed evaluations", "None of these could win. result.json has their genes.", table=rows))
    return found


def _history(result: Mapping[str, Any]) -> Section:
    figure, history = Figure((9, 3.1)), result["history"]
    fitness, spread = figure.subplots(1, 2, width_ratios=[2.2, 1])
    for tier, colour in zip(result["tiers"], COLOURS * len(result["tiers"]), strict=False):
        if entries := [entry for entry in history if tier in entry["best"]]:
            numbers, marker = [entry["generation"] for entry in entries], "o" if len(entries) < 40 else None
            fitness.plot(numbers, [e["best"][tier] for e in entries], color=colour, marker=marker, ms=3, label=tier)
            fitness.plot(numbers, [e["mean"][tier] for e in entries], color=colour, ls=":", lw=1)
    fitness.set(title="Fitness: the best, and dotted, the mean", xlabel="Generation")
    if fitness.lines:
        fitness.legend()
    spread.plot([entry["generation"] for entry in history], [entry["spread"] for entry in history], color=GREY)
    spread.set(title="Spread of the genes", xlabel="Generation", ylim=(0, None))
    for axes in (fitness, spread):
        axes.locator_params(axis="x", integer=True)
    return Section(
        "Fitness over time", "Each tier has its own scale: a harder one scores the same design worse.", figure
    )


def _costs(result: Mapping[str, Any]) -> Section:
    rows = [["Tier", "Evaluations in the search", "Seconds", "Per evaluation", "Seconds in validation"]]
    for tier, spent in result["tiers"].items():
        count, seconds = spent["evaluations"], spent["seconds"]
        checking = result["validation_tiers"].get(tier, {}).get("seconds", 0.0)
        each = f"{seconds / count * 1e6:,.1f} µs" if count else "–"
        rows.append([tier, f"{count:,}", f"{seconds:.2f}", each, f"{checking:.2f}"])
    return Section("What each tier cost", "An evaluation is one candidate on one case.", table=rows)


def _ladder(ladder: Mapping[str, Any]) -> Section:
    rows = [["From", "To", "Rank agreement", "Promoted", "The lower tier is"]]
    for pair in ladder["pairs"]:
        agreement = "–" if pair["agreement"] is None else f"{pair['agreement']:.2f}"
        trust = "trusted" if ladder["tiers"][pair["lower"]]["trusted"] else "not trusted to decide"
        rows.append([pair["lower"], pair["upper"], agreement, f"{pair['promoted']:,}", trust])
    text = (
        f"The {ladder['policy']} ladder's counted cost was {ladder['cost']:,.1f} s, audits included, against "
        f"{ladder['top_alone_cost']:,.1f} s for the same candidates on the top tier alone"
    )
    return Section(
        "The ladder", text + (f": a saving of {ladder['saving']:.1%}." if ladder["saving"] > 0 else "."), table=rows
    )
