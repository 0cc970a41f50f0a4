"""`roadbed validate` as a user runs it: several designs, conditions, and the report."""

import json
import re
from importlib import resources

import pytest

from roadbed.cli.main import main
from roadbed.envs.inputs import InputError
from roadbed.evolution.problems.conditions import Condition, known_figures
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.problems.verdicts import compare

FIVE = str(resources.files("roadbed.assets") / "designs" / "five-radars.json")
STUDY = """
spans = { validation = 4, seconds = 3 }
requirements.zones = [{ name = "blind-left", x_m = [-30, 30], y_m = [1, 9] }, { name = "verge", y_m = [14.9, 15] }]
"""


@pytest.fixture
def validate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(STUDY)
    one = {"part": "<b>x</b>", "x": 2.25, "y": 0, "z": 0.5, "range_m": 70, "fov_deg": 20, "price": 0.02}
    (tmp_path / "one.json").write_text(json.dumps({"sensors": [one]}))

    def run(*arguments):
        status = main(["validate", *arguments, "--study", "small.toml", "--json"])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else None, err

    return run


def test_a_design_scores_the_same_alone_and_beside_another(validate, tmp_path):
    _, alone, words = validate("one.json", "--tiers", "replay,embodied", "--out", "alone")
    status, both, _ = validate(FIVE, "one.json", "--tiers", "replay,embodied", "--out", "both")
    assert status == 0
    assert "Study: small.toml" in words
    assert "4 spans of 3 s, simulated on highway" in words
    beside = both["designs"]["one"]
    assert beside["analysis"] == alone["analysis"]
    for tier, figures in alone["validation"].items():
        assert beside["validation"][tier]["coverage"] == figures["coverage"]
        lead = beside["differences"][tier]
        assert lead["coverage"] == pytest.approx(figures["coverage"] - both["validation"][tier]["coverage"])
        assert lead["coverage_ci95"][0] < lead["coverage"] < min(lead["coverage_ci95"][1], 0)
    for folder in ("alone", "both"):
        page = (tmp_path / folder / "report.html").read_text()
        assert "<b>x</b>" not in page
        assert re.search(r"iss 1</h2>.*?data:image/webp", page, re.DOTALL)
        assert "lind spots</h2>" in page


def test_a_condition_that_fails_is_named_and_sets_the_exit_status(validate):
    asked = ["--tiers", "replay", "--require", "coverage>=80%", "--require", "price<=0.1"]
    assert validate(FIVE, *asked, "--require", "zone.blind-left >= 0.5", "--require", "unmet<=0")[0] == 0
    status, result, words = validate(FIVE, "one.json", *asked)
    assert (status, result["passed"]) == (1, False)
    assert [each["passed"] for each in result["required"]] == [True, True, False, True]
    assert "Failed: one: coverage>=0.8" in words


def test_what_was_never_measured_fails(validate):
    status, _, words = validate(FIVE, "--tiers", "replay", "--require", "zone.verge>=0", "--require", "kind.robot>=0")
    assert status == 1
    assert words.count("but it is not measured") == 2


def test_the_mean_is_judged_unless_confidence_is_asked_for():
    design = {"validation": {"replay": {"coverage": 0.96, "coverage_ci95": [0.94, 0.98]}}}
    for text in ("coverage>=0.95", "coverage<0.97"):
        condition = Condition.parse(text, known_figures(load_study("car-highway")))
        assert [condition.judge(design, confident)["passed"] for confident in (False, True)] == [True, False]


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("covrage>=0.9", "did you mean 'coverage'"),
        ("zone.blind-lft>=0.9", "did you mean 'zone.blind-left'"),
        ("safe>=0.9", "unknown figure"),
        ("coverage", "in quotes"),
        ("coverage>=95", "between 0 and 1"),
        ("coverage>=0.9.1", "not a number"),
        ("longest_gap_s<=1", "replay or embodied"),
    ],
)
def test_a_bad_condition_is_refused_before_any_work(validate, monkeypatch, condition, cause):
    monkeypatch.setattr("roadbed.evolution.problems.verdicts.open_workers", None)
    status, result, words = validate(FIVE, "--tiers", "static", "--require", condition)
    assert (status, result) == (2, None)
    assert cause in words


def test_controllers_are_compared_case_by_case():
    from roadbed.envs.crossing.controllers import CONTROLLER_KINDS

    def steady(kmh):
        memberships = {name: [10, 25, 40] for name in ("d_a", "s_a", "d_m", "s_m")}
        return CONTROLLER_KINDS["fuzzy-controller"].parse(
            {"memberships": memberships, "consequents_kmh": [kmh] * 81}, ""
        )

    study = load_study("crossing-paper", validation={"cases": 300, "attack_cases": 0})
    result = compare({"crawl": steady(5), "rush": steady(35)}, study, ["analytic"], require=["safe>=0.99"])
    crawl, rush = (result["designs"][name]["validation"]["analytic"] for name in ("crawl", "rush"))
    assert [each["passed"] for each in result["required"]] == [True, False]
    assert result["designs"]["rush"]["differences"]["analytic"]["safe"] == pytest.approx(rush["safe"] - crawl["safe"])
    with pytest.raises(InputError, match="unknown figure 'coverage'"):
        compare({"crawl": steady(5)}, study, require=["coverage>=0.9"])
