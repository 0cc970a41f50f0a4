"""Figures for finished layouts, evolved or written by hand, on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.scoring import Pool, score
from roadbed.envs.sensing.shell import shell_of
from roadbed.envs.sensing.tiers import STEADY_TIERS, SensorTests
from roadbed.envs.world.vehicles import VehicleKind
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.intervals import mean_figure
from roadbed.evolution.problems.layout_tiers import COSTS
from roadbed.evolution.study import Figures
from roadbed.evolution.tiers import Candidates, Metrics, Tier

RING_TURNS = 8
RING_HEIGHT_M = 0.5


@dataclass(frozen=True, eq=False)
class _Check:
    """A tier's `measure`, whose candidates are places in a list of rigs."""

    tests: SensorTests
    tier: str
    rigs: Sequence[Rig]

    def __call__(self, candidates: Candidates, cases: Array) -> Metrics:
        rigs = [self.rigs[int(place[0])] for place in candidates]
        rig, starts = Rig.join(rigs), np.cumsum([0, *map(len, rigs)])
        pools = (
            Pool.of(self.tests.bitsets(rig, self.tier, seed), rig.prices, rig.positions) for seed in cases.tolist()
        )
        scores = [score(pool, self.tests.rules, np.arange(len(rig)), starts) for pool in pools]
        coverage = np.stack([each.coverage for each in scores], axis=-1)
        by_measure = {f"coverage {measure}": coverage[:, measure] for measure in range(coverage.shape[1])}
        return {"fitness": np.column_stack([each.fitness for each in scores]), **by_measure}


def check_layouts(
    tests: SensorTests, layouts: Sequence[Layout], tier: str, evaluator: Evaluator, account: str = ""
) -> list[Figures]:
    """Each layout's Eq. 1 and coverage on one tier: means over its spans, of which an empty one is left out."""
    check = _Check(tests, tier, [Rig.of(layout, tests.task.host) for layout in layouts])
    cases = np.zeros(1, np.int64) if tier in STEADY_TIERS else tests.cases(tier)
    metrics = evaluator.evaluate(Tier(account or tier, check, *COSTS[tier]), np.arange(len(layouts))[:, None], cases)
    if np.isnan(metrics["fitness"]).all():
        raise InputError(f"{tier}: no vehicle ever enters the detection region, or a zone with a weight above 0")
    return [
        _figures(tests, layout, {name: values[place] for name, values in metrics.items()}, tests.lengths(tier, cases))
        for place, layout in enumerate(layouts)
    ]


def _figures(tests: SensorTests, layout: Layout, metrics: Metrics, lengths: Array) -> Figures:
    fitness = metrics["fitness"][np.isfinite(metrics["fitness"])]
    figures = _share("fitness", metrics["fitness"], lengths) | _share("coverage", metrics["coverage 0"], lengths)
    figures |= {"worst_fitness": float(fitness.min()), "spans": len(fitness)}
    figures |= {"sensors": len(layout.sensors), "price": round(layout.price, 9)}
    asked, unmet = tests.task.requirements, []
    for measure, zone in enumerate(asked.zones, 1):
        found = _share("coverage", metrics[f"coverage {measure}"], lengths)
        figures.setdefault("zones", {})[zone.name] = found
        if zone.min_coverage and found["coverage"] is None:
            unmet.append(f"zone {zone.name!r}: no vehicle entered it, so its coverage is unknown")
        elif zone.min_coverage and found["coverage"] < zone.min_coverage:
            unmet.append(f"zone {zone.name!r}: coverage {found['coverage']:.4f} is under {zone.min_coverage}")
    if layout.price > (asked.max_price or np.inf) + 1e-9:
        unmet.append(f"max_price: {layout.price:.4g} is over {asked.max_price}")
    places = np.array([sensor.pose[:3] for sensor in layout.sensors]).reshape(-1, 3)
    close = np.triu(np.linalg.norm(places[:, None] - places, axis=2) < tests.rules.spacing - 1e-6, 1)
    for one, other in np.argwhere(close)[:1]:
        unmet.append(f"spacing_m: sensors {one + 1} and {other + 1} are nearer than {tests.rules.spacing} m")
    return figures | {"unmet": unmet}


def _share(name: str, values: Array, lengths: Array) -> dict[str, Any]:
    if not (known := np.isfinite(values)).any():
        return {name: None}
    return {key: np.clip(each, 0, 1).tolist() for key, each in mean_figure(name, values[known], lengths[known]).items()}


def even_rings(layout: Layout, host: VehicleKind) -> list[Layout]:
    """The baseline: the same parts in the same order, evenly spaced and looking outward, at several rotations."""
    sensors = sorted(layout.sensors, key=lambda sensor: sensor.yaw_deg % 360)
    if not sensors:
        return []
    even = np.arange(len(sensors)) * 2 * np.pi / len(sensors)
    # The rotations lie about the one that is nearest to the layout's own directions, and include straight ahead.
    own = np.angle(np.exp(1j * (np.radians([sensor.yaw_deg for sensor in sensors]) - even)).sum())
    step = 2 * np.pi / len(sensors) / (RING_TURNS // 2)
    rings = []
    for turn in (round(own / step) + np.arange(RING_TURNS) - RING_TURNS // 2) * step:
        x, y = np.cos(even + turn), np.sin(even + turn)
        to_box = 1 / np.maximum(np.abs(x) / host.length_m, np.abs(y) / host.width_m)
        radius = (np.full(len(x), host.length_m) if host.round else to_box) / 2
        z = min(max(RING_HEIGHT_M, host.clearance_m + 0.1), host.height_m)
        if shell := shell_of(host):
            skin = shell.surface_toward(np.column_stack([radius * x, radius * y]), np.zeros(2), z)
            radius = np.fmin(radius, np.hypot(skin[:, 0], skin[:, 1]))
        poses = zip(sensors, radius * x, radius * y, np.degrees(np.arctan2(y, x)), strict=True)
        changes = [(sensor, {"x": x, "y": y, "z": z, "yaw_deg": yaw, "pitch_deg": 0.0}) for sensor, x, y, yaw in poses]
        rings.append(Layout(vehicle=layout.vehicle, sensors=tuple(s.model_copy(update=new) for s, new in changes)))
    return rings
