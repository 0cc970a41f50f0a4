import json

import numpy as np
import pytest

from roadbed.cli.report import gabf as report
from roadbed.cli.report.page import page
from roadbed.evolution.papers import gabf, gabf_published
from roadbed.evolution.papers.gabf_analysis import rankings, significance, verdicts


def published(table, name):
    return np.array([row[name] for row in table.values()])


MEANS, DEVIATIONS = published(gabf_published.TABLE2, "mean"), published(gabf_published.TABLE2, "std")


@pytest.fixture(scope="module")
def result():
    shares = []
    result = gabf.reproduce(progress=shares.append, repetitions=3)
    assert shares == sorted(shares) and shares[-1] == 1
    return json.loads(json.dumps(result, allow_nan=False))


def test_the_papers_table_4_follows_from_its_table_2():
    ours = rankings(significance(MEANS, DEVIATIONS, 20))
    for name in "wins", "ties":  # Table 2 is rounded, which tips a few close tests
        differences = np.abs(ours[name] - published(gabf_published.TABLE4, name))
        assert differences.max() <= 2 and differences.sum() <= 8


def test_the_papers_ranks_follow_from_its_counts():
    wins, ties = (published(gabf_published.TABLE4, name)[..., None] for name in ("wins", "ties"))
    signs = np.select([np.arange(25) < wins, np.arange(25) < wins + ties], [1, 0], -1).reshape(5, 5, 5, 5)
    ours = rankings(signs)
    # The paper twice ranks equal techniques apart: in places 20 and 21, and among those with N_c = 48.
    theirs = published(gabf_published.TABLE4, "rank")
    assert np.array_equal(ours["rank"], theirs - (theirs > 20))
    assert np.array_equal(ours["partial_rank"][:, :4], published(gabf_published.TABLE4, "partial_rank")[:, :4])


def test_verdicts_follow_the_data():
    def holds(means):
        return [holds for holds, _ in verdicts(means, significance(means, DEVIATIONS, 20)).values()]

    assert holds(MEANS)[:5] == [True] * 5
    assert holds(MEANS[::-1, ::-1])[:5] == [False] * 5


def test_table_2_has_every_technique(result):
    assert list(result["table2"]) == list(gabf_published.TABLE2)
    for row in result["table2"].values():
        assert list(row) == ["3", "6", "12", "24", "48"]
        assert all(0.4 < cell["mean"] <= cell["best"] <= 1 and cell["std"] > 0 for cell in row.values())
    assert result["auto"]["fitness"] < min(c["fitness"] for row in result["table2"].values() for c in row.values())


def test_fig_3_settles_at_the_gain_of_equation_3(result):
    assert len(result["fig3"]["curves"]) == 12
    for curve in result["fig3"]["curves"]:
        assert curve["speed_kmh"][0] == curve["initial_kmh"]
        assert curve["speed_kmh"][-1] == pytest.approx(1.0054 * curve["reference_kmh"], abs=0.05)


def test_the_report_sets_our_figures_beside_the_papers(result):
    text = page("GABF", "", report.sections(result))
    assert "0.577 ± 0.081" in text and f"{result['table2']['ga-static']['3']['mean']:.3f} ±" in text
    assert text.count("data:image") == 3
