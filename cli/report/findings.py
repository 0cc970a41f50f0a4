"""A validation's analysis, comparison and verdicts as titled tables, for the terminal and for the report alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from roadbed.cli.report.summary import COLUMNS, with_interval
from roadbed.evolution.study import Figures

GROUPS = {"by_zone": "Zone {}", "by_direction": "To the {}", "by_distance": "At {} m", "by_kind": "{}s"}


class Finding(NamedTuple):
    title: str
    text: str
    table: list[list[str]]


def analysis_findings(analysis: Figures) -> list[Finding]:
    tables = [_coverage, _timing, _sensors, _upsets] + [_worst_misses] * bool(analysis["worst_misses"])
    return [table(analysis) for table in tables]


def comparison_findings(designs: Mapping[str, Figures]) -> list[Finding]:
    first = next(iter(designs.values()))
    keys = [column for column in COLUMNS if column[0] in ("coverage", "safe", "delay_s", "fitness")]
    keys = [column for column in keys if column[0] in next(iter(first["validation"].values()))]
    rows = [["Tier", "Design", *(heading for _, name, _ in keys for heading in (name, "Difference"))]]
    for tier in first["validation"]:
        for name, own in designs.items():
            figures, lead = own["validation"][tier], own.get("differences", {}).get(tier, {})
            cells = [
                (
                    with_interval(figures, key, style),
                    _points(lead, key) if "%" in style else with_interval(lead, key, "+.4f"),
                )
                for key, _, style in keys
            ]
            rows.append([tier, name, *(cell for pair in cells for cell in pair)])
    text = f"All on the same cases. Differences are from {next(iter(designs))}, case by case, with 95% intervals."
    found = [Finding("Side by side", text, rows)]
    if "analysis" in first:
        columns = [_digest(own) for own in designs.values()]
        rows = [["", *designs], *([label, *(column[label] for column in columns)] for label in columns[0])]
        found.append(
            Finding("Where they differ", "On the replay tier. Percentages are coverage, except for blind spots.", rows)
        )
    return found


def verdict_finding(result: Mapping[str, Any]) -> Finding:
    several = "designs" in result
    rows = [["", *["Design"] * several, "Condition", "Measured", "Tier", "Judged on"]]
    for each in result["required"]:
        cells = [each["condition"], measured(each), each["tier"], f"the {each['judged']}"]
        rows.append(["pass" if each["passed"] else "FAIL", *[each["design"]] * several, *cells])
    return Finding("Required", "", rows)


def measured(verdict: Figures) -> str:
    if verdict["value"] is None:
        return "not measured"
    return with_interval({"value": verdict["value"], "value_ci95": verdict["ci95"]}, "value", ".6g")


def _points(figures: Figures, key: str) -> str:
    """A difference of shares, in percentage points."""
    if figures.get(key) is None:
        return "–"
    ends = " to ".join(f"{100 * end:+.2f}" for end in figures.get(f"{key}_ci95", ()))
    return f"{100 * figures[key]:+.2f} points" + (f" ({ends})" if ends else "")


def _number(value: float | None, style: str, unit: str = "") -> str:
    return "–" if value is None else f"{value:{style}}{unit}"


def _groups(analysis: Figures) -> dict[str, Figures]:
    named = {
        label.format(name.title() if key == "by_kind" else name): row
        for key, label in GROUPS.items()
        for name, row in analysis[key].items()
    }
    return {"All": analysis, **named}


def _coverage(analysis: Figures) -> Finding:
    rows = [["", "Sightings", "Coverage", "In sight", "Ceiling"]]
    for label, row in _groups(analysis).items():
        limits = [_number(row[key], ".1%") for key in ("in_sight", "ceiling")]
        rows.append([label, f"{row['sightings']:,}", with_interval(row, "coverage", ".1%"), *limits])
    text = (
        "On the replay tier. In sight: some point of the vehicle is in line of sight of a sensor's position, whatever "
        "its range and aim. Ceiling: the same from anywhere on the allowed mounts; no rig on them can detect more."
    )
    return Finding("Coverage, and what occlusion allows", text, rows)


def _timing(analysis: Figures) -> Finding:
    timing, rows = analysis["timing"], [["Seconds", "Visits", "Mean", "95% within", "Worst"]]
    for key, label in (("first_detection_s", "From entering to first detection"), ("longest_gap_s", "Longest gap")):
        own = timing[key]
        ends = [_number(own[end], ".1f") for end in ("p95", "max")]
        rows.append([label, f"{own['visits']:,}", with_interval(own, "mean", ".2f"), *ends])
    text = (
        f"A visit is one vehicle's stay in the region. Of {timing['visits']:,} visits, {timing['never_detected']:,} "
        "were never detected; each of those counts as one gap."
    )
    return Finding("Time to first detection, and gaps", text, rows)


def _sensors(analysis: Figures) -> Finding:
    rows = [["", "Part", "Price", "Detects alone", "Adds to the others"]]
    for number, each in enumerate(analysis["sensors"], 1):
        shares = [_number(each["alone"], ".1%"), _points(each, "adds")]
        rows.append([str(number), each["part"] or "–", f"{each['price']:g}", *shares])
    return Finding("What each sensor adds", "What it adds is the coverage that is lost without it.", rows)


def _upsets(analysis: Figures) -> Finding:
    askew, braking = analysis["mount_error"], analysis["braking"]
    rows = [["", "Coverage", "Change"]]
    for label, own in (
        (f"Yaw and pitch each off by up to {askew['up_to_deg']:g}°, mean of {askew['draws']} draws", askew),
        ("The worst of those draws", {"coverage": askew["worst_draw"]}),
        (f"Nose down by {braking['pitch_deg']:g}° throughout, as in hard braking", braking),
    ):
        rows.append([label, _number(own["coverage"], ".1%"), _points(own, "change")])
    return Finding("Mounting error, and pitch under braking", "", rows)


def _worst_misses(analysis: Figures) -> Finding:
    rows = [["", "Vehicle", "Missed for", "Nearest at", "Because it was", "Span, and time"]]
    for number, miss in enumerate(analysis["worst_misses"], 1):
        cause = "hidden by traffic" if miss["hidden"] else "outside the beams"
        when = f"{miss['span']}, from {miss['start_s']:.1f} s"
        rows.append([str(number), miss["kind"], f"{miss['duration_s']:.1f} s", place_words(miss), cause, when])
    return Finding("The worst misses", "Long gaps near the host rank first, one for each span.", rows)


def place_words(miss: Figures) -> str:
    x, y = miss["nearest"]["x"], miss["nearest"]["y"]
    return f"{abs(x):.1f} m {'behind' if x < 0 else 'ahead'}, {abs(y):.1f} m {'right' if y < 0 else 'left'}"


def blind_words(analysis: Figures) -> str:
    region, close = (analysis["blind_spots"][key] for key in ("region", "close"))
    return (
        f"On an empty road, a {region['target']} is missed in {region['share']:.1%} of the region, "
        f"and a {close['target']} in {close['share']:.1%} of the ground close to the body."
    )


def _digest(design: Figures) -> dict[str, str]:
    """One design's column beside the others."""
    analysis = design["analysis"]
    timing, sensors = analysis["timing"], analysis["sensors"]
    return {
        "Sensors, and price": f"{len(sensors)} at {sum(each['price'] for each in sensors):.4g}",
        **{label: _number(row["coverage"], ".1%") for label, row in _groups(analysis).items()},
        "Ceiling": _number(analysis["ceiling"], ".1%"),
        "With mounting error": _number(analysis["mount_error"]["coverage"], ".1%"),
        "Under braking": _number(analysis["braking"]["coverage"], ".1%"),
        "Mean time to first detection": _number(timing["first_detection_s"]["mean"], ".2f", " s"),
        "Longest gap": _number(timing["longest_gap_s"]["max"], ".1f", " s"),
        "Visits never detected": f"{timing['never_detected']:,} of {timing['visits']:,}",
        **{f"Blind to a {each['target']}": f"{each['share']:.1%}" for each in analysis["blind_spots"].values()},
    }
