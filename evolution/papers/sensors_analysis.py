"""The sensor paper's conclusions (§3.2 and §4), each put to the reproduction's figures.

The paper gives no thresholds, so these are ours: two means are close within 5%, and one is better when a one-sided
Welch test over the runs says so at 5%.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from roadbed.envs.compiled import Array

CLOSE = 0.05
LEVEL = 0.05


def select(result: Mapping[str, Any], **wanted: Any) -> list[dict[str, Any]]:
    """The variants with some properties; those of the paper's GA in traffic, unless asked otherwise."""
    wanted = {"algorithm": "lifespan-ga", "density": "traffic"} | wanted
    return [variant for variant in result["variants"] if wanted.items() <= variant.items()]


def scores(result: Mapping[str, Any], on: str, **wanted: Any) -> Array:
    """The final test (the worst of its spans) on the test `on`, or the number of sensors, for each chosen run."""
    chosen = select(result, **wanted)
    return np.concatenate([variant["sensors"] if on == "sensors" else variant["worst"][on] for variant in chosen])


def _better(first: Array, second: Array) -> bool:
    if min(len(first), len(second)) < 2 or np.ptp(first) + np.ptp(second) < 1e-12:
        return bool(first.mean() > second.mean() + 1e-12)
    moments = [moment for values in (first, second) for moment in (values.mean(), values.std(ddof=1), len(values))]
    return bool(stats.ttest_ind_from_stats(*moments, equal_var=False, alternative="greater").pvalue < LEVEL)


def _settling(variant: Mapping[str, Any]) -> int:
    """The generation in which the mean of the runs' best fitness has made 90% of its whole gain."""
    best = np.array(variant["best_by_generation"])
    return int(np.argmax(best >= best[0] + 0.9 * (best[-1] - best[0])))


def conclusions(result: Mapping[str, Any]) -> list[dict[str, Any]]:
    found = []

    def judge(claim: str, holds: Any, evidence: str) -> None:
        found.append({"claim": claim, "holds": bool(holds), "evidence": evidence})

    def mean(on: str, **wanted: Any) -> float:
        return float(scores(result, on, **wanted).mean())

    counts = [scores(result, "sensors", test="coverage", symmetric=True, variable=free) for free in (False, True)]
    fixed, free = (
        np.mean(scores(result, "coverage", test="coverage", symmetric=True, variable=free) / (1 - 0.01 * count))
        for free, count in zip((False, True), counts, strict=True)
    )
    judge(
        "A variable number of sensors covers about the same area with fewer of them (Fig. 8).",
        _better(*counts) and free >= (1 - CLOSE) * fixed,
        f"{free:.1%} with {counts[1].mean():.1f} sensors, against {fixed:.1%} with {counts[0].mean():.0f}",
    )

    own, drawn, lived, still = (
        mean("coverage", test=test) for test in ("coverage", "quasi-static", "embodied", "static")
    )
    in_3d = {test: mean("embodied", test=test) for test in ("static", "quasi-static", "coverage", "embodied")}
    judge(
        "The quasi-static and full-coverage tests are almost interchangeable (Fig. 9b).",
        abs(drawn - own) <= CLOSE * own,
        f"on full coverage, their winners score {drawn:.3f} and {own:.3f}",
    )
    judge(
        "Winners of the embodied test do poorly on full coverage (Fig. 9b).",
        lived < (1 - CLOSE) * own,
        f"{lived:.3f}, against {own:.3f} for its own winners",
    )
    judge(
        "Winners of those two tests are at most slightly worse in the embodied test than its own (Fig. 9c).",
        min(in_3d["quasi-static"], in_3d["coverage"]) >= (1 - CLOSE) * in_3d["embodied"],
        f"{in_3d['quasi-static']:.3f} and {in_3d['coverage']:.3f}, against {in_3d['embodied']:.3f}",
    )
    native = mean("static", test="static")
    judge(
        "Winners of the static test lose much fitness on the others (Fig. 9).",
        max(still, in_3d["static"]) < (1 - CLOSE) * native,
        f"{native:.3f} falls to {still:.3f} on full coverage and {in_3d['static']:.3f} embodied",
    )

    tests = list(in_3d)
    ratios = [mean(test, test=test, symmetric=True) / mean(test, test=test, symmetric=False) for test in tests]
    judge(
        "Symmetry makes no major difference to the final fitness (Fig. 9).",
        max(abs(ratio - 1) for ratio in ratios) <= CLOSE,
        "it changes it by "
        + ", ".join(f"{ratio - 1:+.1%} ({test})" for ratio, test in zip(ratios, tests, strict=True)),
    )
    mirrored, plain = (
        np.mean(
            [_settling(each) for test in ("static", "coverage") for each in select(result, test=test, symmetric=both)]
        )
        for both in (True, False)
    )
    judge(
        "Symmetry speeds convergence (§4).",
        mirrored < plain,
        f"on the steady tests, 90% of the gain takes {mirrored:.0f} generations with it and {plain:.0f} without",
    )
    pairs = {test: [scores(result, test, test=test, variable=free) for free in (True, False)] for test in tests}
    judge(
        "A variable number of sensors improves fitness on every test but the static one (Fig. 9a).",
        all(_better(*pair) == (test != "static") for test, pair in pairs.items()),
        ", ".join(f"{free.mean() - fixed.mean():+.3f} ({test})" for test, (free, fixed) in pairs.items()),
    )
    used = {test: mean("sensors", test=test, variable=True) for test in tests}
    judge(
        "The static test keeps about 20 sensors, and the others fewer (Fig. 10a).",
        abs(used["static"] / 20 - 1) <= CLOSE and all(used[test] < (1 - CLOSE) * 20 for test in tests[1:]),
        ", ".join(f"{count:.1f} ({test})" for test, count in used.items()),
    )
    uniform, traffic = (
        scores(result, "sensors", test="coverage", variable=True, density=d) for d in ("uniform", "traffic")
    )
    judge(
        "Traffic needs fewer sensors than a uniform density (Fig. 10c).",
        _better(uniform, traffic),
        f"{traffic.mean():.1f} against {uniform.mean():.1f}",
    )
    alone = {test: cost["alone_s"] for test, cost in result["costs"].items()}
    ratio = alone["embodied"] / alone["static"]
    judge("The embodied test costs thousands of times the static one (§3.2).", ratio >= 1000, f"{ratio:,.0f} times")
    return found
