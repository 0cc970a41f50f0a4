import json
import pickle

import numpy as np
import pytest

from roadbed.cli.report import controller as report
from roadbed.cli.report.page import page
from roadbed.envs.crossing.controllers import FuzzyController
from roadbed.envs.inputs import InputError
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.ladder import Ladder
from roadbed.evolution.problems.crossing import CrossingStudy
from roadbed.evolution.problems.crossing_validation import unseen_cases
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.tiers import FIRST_UNSEEN_SEED

BRIEF = {"cases": 60, "attack_cases": 200}


def evolve(study):
    problem = study.problem()
    ladder = Ladder(problem, study.seed, study.ladder)
    design = study.design(ladder.run(study.search(problem, np.random.default_rng(study.seed))))
    return design, sum(spent.evaluations for spent in ladder.evaluator.spent.values())


def validate(study, design, tier="analytic"):
    return study.validate_design(design, [tier], Evaluator())[tier]


def test_auto_beats_the_paper_on_its_own_budget():
    figures = []
    for seed in range(20):
        study = load_study("crossing-paper", seed=seed, validation={"attack_cases": 0})
        design, spent = evolve(study)
        assert 9000 < spent <= 10_000
        figures.append(validate(study, design))
    assert np.mean([each["safe"] for each in figures]) >= 0.98
    assert np.mean([each["fitness"] for each in figures]) <= 0.55


def test_a_gap_controller_evolved_on_the_analytic_tier_holds_among_bodies():
    study = load_study("crossing", tiers=["analytic"], budget=1_000_000, validation={"attack_cases": 0})
    figures = validate(study, evolve(study)[0], "kinematic")
    assert figures["safe"] == 1 and figures["fitness"] <= 0.25


def test_the_example_design_holds_in_bullet(evolved):
    figures = validate(CrossingStudy().but(validation={"cases": 300, "attack_cases": 0}), evolved, "embodied")
    assert figures["safe"] == 1 and figures["fitness"] <= 0.25 and figures["least_clearance_m"] > 0.5
    assert figures["safe_ci95"][0] == pytest.approx(0.025 ** (1 / 300))


@pytest.mark.parametrize("algorithm", CrossingStudy.ALGORITHMS)
def test_every_algorithm_climbs_a_ladder_and_repeats(algorithm):
    study = load_study("crossing", tiers=["analytic", "kinematic"], algorithm=algorithm, budget=6000)
    study = study.but(ga={"population": 20, "cases": {"count": 6}})
    (design, spent), (again, _) = evolve(study), evolve(study)
    assert design == again and 3000 <= spent <= 7500


def test_problems_pickle():
    problem = pickle.loads(pickle.dumps(CrossingStudy().problem()))
    assert [tier.name for tier in problem.tiers] == ["analytic", "kinematic", "embodied"]


def test_search_and_validation_never_share_a_case():
    study = CrossingStudy()
    searched = study.problem().draw_cases(np.random.default_rng(study.seed), 500)
    unseen = unseen_cases(study.crossing.model(), study.seed, 500)
    assert searched[:, 5].max() < FIRST_UNSEEN_SEED <= unseen[:, 5].min()
    assert not np.isin(unseen[:, 0], searched[:, 0]).any()


def test_the_attack_finds_a_failure_that_sampling_misses_and_leaves_the_figures_alone():
    # Crawling at 10 km/h is hit only from very near and fast, by a vehicle that is very far and slow.
    crawler = FuzzyController.from_genes(np.r_[[10, 25, 40] * 4, [10.0] * 81])
    study = load_study("crossing-paper", validation={"cases": 90, "attack_cases": 2000})
    figures, plain = validate(study, crawler), validate(study.but(validation={"attack_cases": 0}), crawler)
    attack = figures.pop("attack")
    assert figures == plain and figures["collisions"] == 0 and attack["collisions"] > 0
    cases = np.array(attack["failing_cases"])
    assert (cases[:, :4] >= (30, 20, 30, 20)).all() and (cases[:, :4] <= 50).all()
    assert study.problem().tiers[0].measure(crawler.genes()[None], cases)["collided"].all()


def test_validation_takes_either_kind_and_nothing_else(evolved):
    study = load_study("crossing-paper", validation=BRIEF)
    assert json.loads(json.dumps(validate(study, evolved)))["fitness"] < 0.4
    with pytest.raises(InputError, match="validates a controller"):
        validate(study, "layout")
    with pytest.raises(InputError, match="did you mean 'kinematic'"):
        validate(study, evolved, "kinematik")


@pytest.mark.parametrize(
    ("crossing", "cause"),
    [
        ({"speed_kmh": [50, 20]}, "speed_kmh"),
        ({"stream": 9}, "lower stream"),
        ({"step_s": 0.13}, "step_s"),
        ({"host": "cart"}, "did you mean 'car'"),
    ],
)
def test_bad_settings_are_refused(crossing, cause):
    with pytest.raises(InputError, match=cause):
        load_study("crossing", crossing=crossing).problem()


@pytest.mark.parametrize("name", ["crossing", "crossing-paper"])
def test_the_report_shows_the_failures(name):
    study = load_study(name, validation=BRIEF)
    reckless = FuzzyController.from_genes(np.r_[[10, 25, 40] * 4, [45.0] * 81])
    validation = study.validate_design(reckless, study.tiers, Evaluator())
    sections = {section.title: section for section in report.sections(study, reckless, validation)}
    assert sections["The rules"].table[1:] == [["always", "drive at 45 km/h", "100.0%"]]
    assert sections["Where it fails"].table[1][3] == str(validation["analytic"]["collisions"]) != "0"
    frames = sections["The worst case"].animation
    assert not np.array_equal(frames[0], frames[-1])
    assert page("Controller", "", list(sections.values())).count("data:image") == 4


def test_a_clip_moves_evenly_through_three_cases(evolved):
    _, snapshots = report.clip(CrossingStudy(), evolved, 0)
    assert len({snapshot.caption for snapshot in snapshots if "crossed" in snapshot.caption}) == 3
    steps = np.diff([snapshot.bodies["centre"][1, 0] for snapshot in snapshots[:15]])
    assert steps == pytest.approx(steps[0], abs=0.01) and abs(steps[0]) > 0.5
