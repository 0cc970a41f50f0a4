"""The GABF paper's statistics (Tables 3 and 4) and conclusions, from any Table 2.

A technique is an algorithm with one N_c. Arrays are (algorithms, N_c), with the three plain GAs first.
"""

from typing import Any

import numpy as np
from scipy import stats

from roadbed.envs.compiled import Array
from roadbed.evolution.papers.gabf_published import CASE_COUNTS, CRITICAL_T

STATIC, DYNAMIC, COEVOL, DIRECT, SIMILAR = range(5)
PLAIN, GABF = slice(STATIC, DIRECT), slice(DIRECT, None)


def significance(means: Array, deviations: Array, repetitions: int) -> Array:
    """Table 3 by Eq. 8, indexed (algorithm, N_c, algorithm, N_c): 1 where the first is better, −1 where it is worse."""
    rows, columns = (means[..., None, None], deviations[..., None, None]), (means, deviations)
    t = stats.ttest_ind_from_stats(*rows, repetitions, *columns, repetitions).statistic
    return (t > CRITICAL_T).astype(int) - (t < -CRITICAL_T)


def rankings(signs: Array) -> dict[str, Array]:
    """Table 4. Techniques are ranked by wins, then by ties; equal ones share a rank, and no rank is skipped."""
    wins, ties = (signs > 0).sum(axis=(2, 3)), (signs == 0).sum(axis=(2, 3))
    deficit = -(wins * 100 + ties)
    return {
        "wins": wins,
        "ties": ties,
        "rank": stats.rankdata(deficit, "dense").reshape(wins.shape).astype(int),
        "partial_rank": stats.rankdata(deficit, "dense", axis=0).astype(int),
    }


def verdicts(means: Array, signs: Array) -> dict[str, tuple[bool, str]]:
    """For each conclusion of §4.2: whether these results bear it out, and the evidence."""
    ranks = rankings(signs)
    order = np.lexsort((-means.ravel(), ranks["rank"].ravel())) // len(CASE_COUNTS)  # algorithms, best first
    alike = np.einsum("anbn->abn", signs)  # at equal N_c
    lead = means[GABF].mean(axis=0) - means[PLAIN].mean(axis=0)

    declines = int((np.tril(np.einsum("anam->anm", signs)) < 0).sum())
    top, bottom = int((order[:5] >= DIRECT).sum()), int((order[-5:] >= DIRECT).sum())
    differences = int((alike[PLAIN, PLAIN] > 0).sum())
    static_leads = int((means[STATIC] > means[DYNAMIC]).sum())
    direct_leads = int((means[DIRECT] > means[SIMILAR]).sum())
    wins, losses = int((alike[GABF, PLAIN] > 0).sum()), int((alike[GABF, PLAIN] < 0).sum())
    held = int((signs[GABF, :2, PLAIN, 3:] >= 0).sum())
    return {
        "More cases never make an algorithm significantly worse.": (
            declines == 0,
            f"{declines} of 50 comparisons show a significant decline",
        ),
        "GABF's mean is above the GAs' at every N_c.": (
            bool((lead > 0).all()),
            f"it is above at {(lead > 0).sum()} of 5",
        ),
        "GABF's lead is greatest with few cases.": (
            bool(lead[:2].mean() > max(lead[3:].mean(), 0)),
            f"{lead[:2].mean():+.3f} at N_c = 3 and 6, {lead[3:].mean():+.3f} at 24 and 48",
        ),
        "At equal N_c, GABF is significantly better than a GA in most comparisons, and never worse.": (
            wins > 15 and losses == 0,
            f"better in {wins} of 30, worse in {losses}",
        ),
        "GABF takes at least three of the top five ranks, and none of the bottom five.": (
            top >= 3 and bottom == 0,
            f"{top} of the top five, {bottom} of the bottom five",
        ),
        "At equal N_c, the three GAs do not differ significantly.": (
            differences == 0,
            f"{differences} of 15 pairs differ",
        ),
        "The static GA mostly beats the dynamic one.": (static_leads >= 3, f"at {static_leads} of 5 values of N_c"),
        "Direct inheritance mostly beats inheritance by similarity.": (
            direct_leads >= 3,
            f"at {direct_leads} of 5 values of N_c",
        ),
        "GABF with few cases (3, 6) mostly matches or beats the GAs with many (24, 48).": (
            held > 12,
            f"in {held} of 24 comparisons",
        ),
    }


def conclusions(means: Array, signs: Array, paper_means: Array, paper_signs: Array) -> list[dict[str, Any]]:
    """Each conclusion, judged alike on our results and on the paper's own Table 2."""
    theirs = verdicts(paper_means, paper_signs)
    return [
        {
            "claim": claim,
            "holds": holds,
            "evidence": evidence,
            "holds_in_paper": theirs[claim][0],
            "paper_evidence": theirs[claim][1],
        }
        for claim, (holds, evidence) in verdicts(means, signs).items()
    ]
