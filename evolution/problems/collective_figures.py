"""Figures of a junction's traffic, from the metrics of its episodes."""

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.intervals import mean_figure, share_figure
from roadbed.evolution.study import Figures
from roadbed.evolution.tiers import Metrics

HOUR_S = 3600


def traffic_figures(found: Metrics, seeds: Array) -> Figures:
    """`found` holds one value for each episode. A contact or a deadlock counts as one crossing that failed."""
    counts = {name: int(found[name].sum()) for name in ("crossings", "crowded_crossings", "contacts", "deadlocks")}
    crossed, contacts, deadlocks = counts["crossings"], counts["contacts"], counts["deadlocks"]
    attempts, failed = np.arange(max(crossed + contacts + deadlocks, 1)), found["contacts"] + found["deadlocks"]
    return {
        **mean_figure("fitness", found["fitness"]),
        **share_figure("safe", attempts >= contacts + deadlocks),
        **share_figure("collision_free", attempts >= contacts),
        **_ratio("throughput_per_h", HOUR_S * found["counted_crossings"], found["counted_s"]),
        **_ratio("delay_s", found["lost_s"], found["counted_crossings"]),
        "cases": len(seeds),
        **counts,
        "least_clearance_m": float(found["clearance_m"].min()),
        "longest_wait_s": float(found["longest_wait_s"].max()),
        "worst_seed": int(seeds[np.lexsort((found["clearance_m"], -failed))[0]]),
        "failing_seeds": seeds[failed > 0].tolist(),
    }


def gain_figure(found: Metrics, baseline: Metrics) -> Figures:
    """Throughput over the baseline's, paired by episode."""
    own, other = (each["counted_crossings"] / np.maximum(each["counted_s"], 1e-9) for each in (found, baseline))
    return _ratio("throughput_gain", own, other)


def _ratio(name: str, above: Array, below: Array) -> Figures:
    """The ratio of two sums, with its interval over the episodes."""
    known = below > 0
    return mean_figure(name, above[known] / below[known], below[known]) if known.any() else {name: None}
