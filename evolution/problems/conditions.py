"""Conditions on validated figures, such as `coverage>=0.95`, which make validation a pass or fail step."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from roadbed.envs.inputs import InputError, unknown
from roadbed.evolution.study import Figures

SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
TIER, ANALYSIS = "validation", "analysis"


class Figure(NamedTuple):
    """Where a figure stands in a design's result: on the highest tier, or in the analysis."""

    part: str
    keys: tuple[str, ...]
    share: bool = True  # between 0 and 1


PAIR_FIGURES = {name: Figure(TIER, (name,), False) for name in ("delay_s", "price", "sensors")} | {
    f"crashes_seen.{name}": Figure(TIER, ("crashes_seen", name), False) for name in ("in_time", "too_late", "never")
}


def known_figures(study: Any) -> dict[str, Figure]:
    """The figures that a condition may name."""
    if study.kind == "team":
        rates = ("fitness", "throughput_per_h", "throughput_gain", "delay_s", "longest_wait_s", "least_clearance_m")
        known = {name: Figure(TIER, (name,), False) for name in (*rates, "contacts", "deadlocks", "crowded_crossings")}
        return known | {name: Figure(TIER, (name,)) for name in ("safe", "collision_free")}
    if study.kind != "layout":
        plain = ("fitness", "aasd", "collisions", "stalls", "least_margin_s", "least_clearance_m")
        return (
            {name: Figure(TIER, (name,)) for name in ("safe", "collision_free")}
            | {name: Figure(TIER, (name,), False) for name in plain}
            | {f"attack.{name}": Figure(TIER, ("attack", name), False) for name in plain[2:]}
            | (PAIR_FIGURES if study.kind == "co-design" else {})
        )
    from roadbed.envs.sensing.breakdown import group_names

    known = {name: Figure(TIER, (name,)) for name in ("coverage", "fitness", "worst_fitness")}
    known |= {name: Figure(TIER, (name,), False) for name in ("price", "sensors", "unmet")}
    for group, names in group_names(study).items():
        part, table = (TIER, "zones") if group == "zone" else (ANALYSIS, f"by_{group}")
        known |= {f"{group}.{name}": Figure(part, (table, name, "coverage")) for name in names}
    known |= {name: Figure(ANALYSIS, (name, "coverage")) for name in ("mount_error", "braking")}
    known |= {f"blind.{name}": Figure(ANALYSIS, ("blind_spots", name, "share")) for name in ("region", "close")}
    known["never_detected"] = Figure(ANALYSIS, ("timing", "never_detected"), False)
    for name in ("first_detection_s", "longest_gap_s"):  # by itself, a time's name means the worst visit's
        ends = {name: "max", f"{name}.mean": "mean", f"{name}.p95": "p95"}
        known |= {label: Figure(ANALYSIS, ("timing", name, key), False) for label, key in ends.items()}
    return known


@dataclass(frozen=True)
class Condition:
    name: str
    sign: str
    limit: float
    figure: Figure

    @classmethod
    def parse(cls, text: str, known: Mapping[str, Figure]) -> Self:
        match = re.fullmatch(
            r"(.+?)([<>]=?)\s*([-+]?[\d.]+(?:e[-+]?\d+)?)\s*(%?)\s*", text.replace("≥", ">=").replace("≤", "<=")
        )
        if not match:
            raise InputError(f"--require {text!r}: write it as 'coverage>=0.95', in quotes, with >=, <=, > or <")
        name = match[1].strip()
        name = name if name in known else next((each for each in known if each.lower() == name.lower()), name)
        if name not in known:
            if name.startswith("zone.") and not any(each.startswith("zone.") for each in known):
                raise InputError(f"--require {text!r}: the study has no zones; name one that has, with --study")
            raise InputError(f"--require: {unknown('figure', name, known)}")
        try:
            limit = float(match[3]) / (100 if match[4] else 1)
        except ValueError:
            limit = math.nan
        if not math.isfinite(limit):
            raise InputError(f"--require {text!r}: {match[3]!r} is not a number")
        if known[name].share and not 0 <= limit <= 1:
            raise InputError(f"--require {text!r}: {name} is a share between 0 and 1; write 0.95 or 95%")
        return cls(name, match[2], limit, known[name])

    def judge(self, design: Mapping[str, Any], confident: bool) -> Figures:
        """The verdict on a design's result. If `confident`, the whole 95% interval must pass, and not just the mean."""
        tier = design[ANALYSIS]["tier"] if self.figure.part == ANALYSIS else list(design[TIER])[-1]
        figures = design[ANALYSIS] if self.figure.part == ANALYSIS else design[TIER][tier]
        *tables, key = self.figure.keys
        for table in tables:
            figures = figures.get(table, {})
        value, interval = figures.get(key), figures.get(f"{key}_ci95")
        value, judged = len(value) if isinstance(value, list) else value, "mean" if interval else "value"
        verdict = {"condition": f"{self.name}{self.sign}{self.limit:g}", "tier": tier, "value": value, "ci95": interval}
        if confident and interval:
            value, judged = (interval[0], "lower end") if ">" in self.sign else (interval[1], "upper end")
        # A figure that could not be measured fails: nothing has shown that it holds.
        passed = value is not None and SIGNS[self.sign](round(value, 12), round(self.limit, 12))
        return verdict | {"judged": judged, "passed": bool(passed)}
