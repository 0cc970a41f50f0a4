import json
import shutil
import subprocess

import numpy as np
import pytest
from crossing import plain_crossing
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.crossing.controllers import CONTROLLER_KINDS, FuzzyController, GapController
from roadbed.envs.crossing.export import to_fis, to_fll
from roadbed.envs.crossing.wording import sentences
from roadbed.envs.inputs import InputError
from roadbed.evolution.problems.crossing_genes import controller_genome

KINDS = list(CONTROLLER_KINDS.values())


def random_design(kind, seed, tied=False):
    genes = controller_genome(kind).random(np.random.default_rng(seed))
    if tied:
        genes[1], genes[3:6] = genes[0], genes[3]
    return kind.from_genes(genes)


def observations(seed, count):
    rows = np.random.default_rng(seed).uniform([-5, 0, -10, 0, 20], [60, 60, 60, 60, 50], (count, 5))
    return np.column_stack([rows, np.full((count, 2), 6.3)])


@given(st.sampled_from(KINDS), st.integers(0, 10**6), st.booleans())
def test_inference_matches_the_plain_reference(kind, seed, tied):
    design, seen = random_design(kind, seed, tied), observations(seed, 20)
    outputs = np.array([plain_crossing.infer(list(design.genes()), inputs) for inputs in design.rule_inputs(seen)])
    expected = np.clip(seen[:, 4] + outputs, 0, 50) if kind is GapController else outputs
    assert design.reference_kmh(seen) == pytest.approx(expected, abs=1e-9)


def test_a_value_on_equal_points_belongs_to_the_middle_term():
    design = FuzzyController.from_genes(np.r_[[25.0] * 12, np.linspace(0, 50, 81)])
    assert design.reference_kmh([[24.9] * 4, [25] * 4, [25.1] * 4]) == pytest.approx([0, 25, 50])


def test_gap_inputs_by_hand(evolved):
    # At 10 m/s, A is in the area from 2.4 s to 3 s, and M from 3.4 s to 4 s.
    margin, gap, reserve = evolved.rule_inputs([30, 36, 40, 36, 36, 6, 6])[0]
    assert (margin, gap) == pytest.approx((0.4, 1.0))
    top, gain = 48 / 3.6, 12 / 3.6
    assert reserve == pytest.approx(3.4 - (30 + gain * 0.2 + gain**2 / 5) / top)


def test_a_gap_controller_at_rest_drives_on_once_the_way_is_clear(evolved):
    assert evolved.reference_kmh([10, 0, -1, 30, 35, 6.3, 6.3]) == pytest.approx(35)


@pytest.mark.parametrize("kind", KINDS)
def test_designs_survive_json(kind):
    design = random_design(kind, 0)
    document = json.loads(design.model_dump_json())
    assert list(document)[:2] == ["format", "kind"]
    assert CONTROLLER_KINDS[document["kind"]].parse(document, "design.json") == design


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"consequents_kmh": [1.0] * 80}, "expected 81 numbers"),
        ({"consequents_kmh": [1.0] * 80 + [90.0]}, "number 81 is 90"),
        ({"memberships": {"d_a": [30, 20, 10]}}, "memberships.d_a: the three points must be in rising order"),
        ({"memberships": {"da": [1, 2, 3]}}, "did you mean 'd_a'"),
        ({"format": 2}, "format"),
    ],
)
def test_bad_designs_are_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        random_design(FuzzyController, 0).but(**changes)


@pytest.mark.parametrize("seen", [[1, 2, 3, 4], [np.nan] * 7, 3.0])
def test_bad_observations_are_refused(evolved, seen):
    with pytest.raises(InputError, match="7 finite numbers"):
        evolved.reference_kmh(seen)


def test_rules_that_act_alike_are_one_sentence():
    consequents = np.r_[[-20.0] * 3, [10.0] * 6, [-20.0] * 3, [10.0] * 6, [0.0] * 9]
    design = GapController.from_genes(np.r_[[-0.5, 0, 0.5] * 3, consequents])
    worded = sentences(design, observations(0, 200))
    assert {sentence[:2] for sentence in worded} == {
        ("margin is clear", "cruise"),
        ("margin is conflict or tight, and gap is behind", "drive 20 km/h slower"),
        ("margin is conflict or tight, and gap is level or ahead", "drive 10 km/h faster"),
    }
    assert sum(sentence.share for sentence in worded) == pytest.approx(1)


@pytest.mark.skipif(not shutil.which("fuzzylite"), reason="the fuzzylite program is not installed")
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("suffix", "export"), [("fll", to_fll), ("fis", to_fis)])
def test_fuzzylite_gives_the_same_outputs(tmp_path, suffix, export, kind, tied):
    design, seen = random_design(kind, 3, tied), observations(3, 300)
    if kind is FuzzyController:
        seen[:3, :4] = np.transpose(FuzzyController.split(design.genes())[0])  # exactly on the points
    (tmp_path / "engine").write_text(export(design))
    np.savetxt(tmp_path / "inputs.fld", design.rule_inputs(seen))
    arguments = f"-i engine -if {suffix} -o outputs.fld -of fld -d inputs.fld -decimals 9 -dheader false -dinputs false"
    subprocess.run(["fuzzylite", *arguments.split()], cwd=tmp_path, check=True, timeout=60)
    outputs = np.loadtxt(tmp_path / "outputs.fld")
    expected = np.clip(seen[:, 4] + outputs, 0, 50) if kind is GapController else outputs
    assert design.reference_kmh(seen) == pytest.approx(expected, abs=1e-6)
