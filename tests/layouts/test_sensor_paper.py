"""The analysis of `reproduce sensors`, on figures whose verdicts are plain, and its pieces."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from roadbed.cli.report.page import page
from roadbed.cli.report.sensors import sections
from roadbed.evolution.papers import sensors, sensors_jobs
from roadbed.evolution.papers.sensors import Scale, reproduce
from roadbed.evolution.papers.sensors_analysis import conclusions

TINY = Scale(runs=2, generations=5, embodied_runs=1, embodied_generations=1, density_spans=4, final_spans=2)


class InProcess(ThreadPoolExecutor):
    """Stands in for the pool of processes."""

    def __init__(self, *_, **__):
        super().__init__(1)

    def shutdown(self, **_):
        super().shutdown(cancel_futures=True)


@pytest.fixture(scope="module")
def quick():
    """Short spans and small searches, in this process."""
    usual, small = sensors_jobs.load_study, {"spans": {"seconds": 1, "recorded": 3}}

    def load(name, **changes):
        return usual(name, **changes, **small, budget=300 if changes.get("algorithm") == "auto" else None)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sensors.loky, "ProcessPoolExecutor", InProcess)
        patch.setattr(sensors_jobs, "load_study", load)
        yield


@pytest.fixture(scope="module")
def result(quick):
    return reproduce(1, scale=TINY)


def test_a_stopped_reproduction_goes_on_to_the_same_figures(quick, result, tmp_path):
    def stop(share):
        if share > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        reproduce(1, stop, tmp_path, TINY)
    shares = []
    again = reproduce(1, shares.append, tmp_path, TINY)
    assert shares[0] > 0.3
    assert again["variants"] == result["variants"]


def test_every_winner_meets_every_test_and_the_report_shows_the_four_figures(result):
    for variant in result["variants"]:
        assert set(variant["worst"]) == {"static", "quasi-static", "coverage", "uniform coverage", "embodied"}
        assert all(np.all(np.array(variant["worst"][test]) <= variant["mean"][test]) for test in variant["worst"])
        assert variant["variable"] or set(variant["sensors"]) == {20}
    assert page("", "", sections(result)).count("<img") == 4


def test_a_verdict_follows_the_figures(result):
    def holds(quasi_static):
        variants = [
            variant | {"worst": variant["worst"] | {"coverage": [score] * len(variant["sensors"])}}
            for variant in result["variants"]
            for score in [quasi_static if variant["test"] == "quasi-static" else 0.8]
        ]
        verdicts = conclusions(result | {"variants": variants})
        return next(verdict["holds"] for verdict in verdicts if "interchangeable" in verdict["claim"])

    assert holds(0.79)
    assert not holds(0.7)
