"""What finished layouts still miss, and why: figures with intervals from their breakdowns of unseen spans."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.blind_spots import blind_maps
from roadbed.envs.sensing.breakdown import Breakdown, Dissector, Upsets, group_names
from roadbed.envs.sensing.detection import detect_each
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.tiers import SensorTests
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.traffic.tracks import RATE_HZ
from roadbed.envs.world.bodies import CATEGORIES
from roadbed.evolution.intervals import mean_figure
from roadbed.evolution.study import Figures

WORST_MISSES = 5
SHARES = ("coverage", "in_sight", "ceiling")


def analyse(
    tests: SensorTests, layouts: Sequence[Layout], upsets: Upsets, seed: int, most_spans: int | None = None
) -> list[Figures]:
    """Each layout's analysis on the spans of `replay`, each of which counts by its length."""
    task, cases = tests.task, tests.cases("replay")[:most_spans]
    rigs, lengths = [Rig.of(layout, task.host) for layout in layouts], tests.lengths("replay", cases)
    steps = np.full(len(cases), 1 / RATE_HZ) if tests.source.blocks else _simulated_steps(tests, cases)
    dissect, spans, misses = Dissector(task, rigs, upsets, seed), [], []
    host = task.host.body()
    for number, case in enumerate(cases.tolist()):
        scenes = tests.source.scenes(case)
        spans.append(dissect(scenes, case))
        pairs = zip(rigs, spans[-1], strict=True)
        misses.append([_worst_miss(scenes, rig, host, each, number, steps[number]) for rig, each in pairs])
    found = []
    for place, (layout, rig) in enumerate(zip(layouts, rigs, strict=True)):
        own = [span[place] for span in spans]
        coverage = np.array([each.shares["all", "all"][1] for each in own])
        figures: Figures = {"tier": "replay", **_group(own, ("all", "all"), lengths)}
        for group, names in group_names(task).items():
            rows = {name: _group(own, (group, name), lengths) for name in names}
            figures[f"by_{group}"] = {name: row for name, row in rows.items() if row["sightings"] or group == "zone"}
        figures["timing"] = _timing(own, steps)
        figures["sensors"] = [
            {"part": sensor.part, "price": sensor.price}
            | _mean("alone", [each.alone[index] for each in own], lengths)
            | _mean("adds", coverage - [each.without[index] for each in own], lengths, least=-1)
            for index, sensor in enumerate(layout.sensors)
        ]
        askew, braking = np.array([each.askew for each in own]), np.array([each.braking for each in own])
        draws = [_mean("coverage", draw, lengths)["coverage"] for draw in askew.T]
        figures["mount_error"] = {"up_to_deg": upsets.mount_error_deg, "draws": len(draws)}
        figures["mount_error"] |= _upset(askew.mean(axis=1), coverage, lengths)
        figures["mount_error"]["worst_draw"] = None if None in draws else min(draws)
        figures["braking"] = {"pitch_deg": upsets.braking_pitch_deg, **_upset(braking, coverage, lengths)}
        maps = blind_maps(task, rig).items()
        figures["blind_spots"] = {name: {"target": each.target, "share": each.blind_share} for name, each in maps}
        worst = sorted(filter(None, (span[place] for span in misses)), key=lambda miss: -miss["severity"])
        found.append(figures | {"worst_misses": worst[:WORST_MISSES]})
    return found


def _simulated_steps(tests: SensorTests, cases: Array) -> Array:
    situations = (tests.task, *tests.task.more_situations)
    return 1 / np.array([situation.scenario.decision_hz for situation in situations])[cases % len(situations)]


def _mean(name: str, values: Any, weights: Array, least: float = 0.0, most: float = 1.0) -> Figures:
    """A weighted mean over the spans that have a value, with its interval."""
    values = np.asarray(values, float)
    if not (known := np.isfinite(values)).any():
        return {name: None}
    figures = mean_figure(name, values[known], weights[known])
    return {key: np.clip(each, least, most).tolist() for key, each in figures.items()}


def _group(spans: Sequence[Breakdown], key: tuple[str, str], lengths: Array) -> Figures:
    counts, *shares = np.transpose([each.shares.get(key, [0, np.nan, np.nan, np.nan]) for each in spans])
    figures: Figures = {"sightings": int(counts.sum())}
    for name, values in zip(SHARES, shares, strict=True):
        figures |= _mean(name, values, lengths)
    return figures


def _upset(upset: Array, coverage: Array, lengths: Array) -> Figures:
    return _mean("coverage", upset, lengths) | _mean("change", upset - coverage, lengths, least=-1)


def _timing(spans: Sequence[Breakdown], steps: Array) -> Figures:
    """Every visit counts alike. Those of one span share its traffic, so intervals rest on the spans."""
    visits = [each.followed.visits for each in spans]
    waits = [step * own["wait"][own["entered"] & own["detected"]] for own, step in zip(visits, steps, strict=True)]
    gaps = [step * own["longest_gap"] for own, step in zip(visits, steps, strict=True)]
    figures: Figures = {
        "visits": sum(map(len, visits)),
        "never_detected": sum(int(np.count_nonzero(~own["detected"])) for own in visits),
    }
    for name, seconds in (("first_detection_s", waits), ("longest_gap_s", gaps)):
        means, pooled = [each.mean() if len(each) else np.nan for each in seconds], np.concatenate(seconds)
        ends = np.percentile(pooled, [95, 100], method="higher").round(6).tolist() if len(pooled) else [None, None]
        figures[name] = _mean("mean", means, np.array([len(each) for each in seconds]), most=np.inf)
        figures[name] |= {"visits": len(pooled), "p95": ends[0], "max": ends[1]}
    return figures


def _worst_miss(scenes: Scenes, rig: Rig, host: Array, breakdown: Breakdown, span: int, step: float) -> Figures | None:
    if not len(gaps := breakdown.followed.gaps):
        return None
    gap = gaps[gaps["severity"].argmax()]
    body = scenes.sightings[gap["nearest"]]
    frame = np.searchsorted(scenes.starts, np.flatnonzero(scenes.sighted)[gap["nearest"]], "right") - 1
    return {
        "span": span,
        "vehicle": int(body["id"]),
        "kind": CATEGORIES[body["kind"]],
        "start_s": round(float(gap["first"] * step), 6),
        "duration_s": round(float(gap["frames"] * step), 6),
        "nearest": {
            "frame": int(frame),
            "x": round(float(body["centre"][0]), 2),
            "y": round(float(body["centre"][1]), 2),
        },
        "hidden": bool(detect_each(rig, scenes.sightings[[gap["nearest"]]], host).any()),  # seen, were it alone
        "severity": float(gap["severity"] * step),
    }
