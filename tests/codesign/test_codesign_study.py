"""The study and its commands, on a budget of seconds."""

import json
import zipfile
from importlib import resources

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from roadbed.cli.main import main
from roadbed.envs.crossing.pairs import unpickle_policy
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.rigs import Rig
from roadbed.evolution.problems.codesign_search import undominated
from roadbed.evolution.problems.designs import open_design
from roadbed.evolution.problems.studies import load_study
from roadbed.evolution.runs import evolve, resume

SMALL = """
kind = "co-design"
budget = 20000
parts = ["esr", "type153", "vlp16"]
max_price = 0.05
front = { prices = 2, cares = [0.2] }
cases = { embodied = 3 }
validation = { cases = 60, attack_cases = 0 }
"""
EXAMPLES = resources.files("roadbed.assets") / "designs"
CONTROLLER, LAYOUT, PAIR = (str(EXAMPLES / f"{name}.json") for name in ("crossing", "five-radars", "co-design"))
MIRRORED = load_study("co-design", mounts={"symmetric": True, "fixed": [{"part": "esr", "x": 2.25, "y": 0, "z": 0.5}]})


@pytest.fixture
def roadbed(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.toml").write_text(SMALL)
    return lambda *words: (main([str(word) for word in words]), *capfd.readouterr())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    (folder / "small.toml").write_text(SMALL)
    return evolve(folder / "small.toml", out=folder / "run")


def test_a_small_run_finds_a_safe_pair_and_a_front_within_the_budget(run):
    assert run.result["validation"]["embodied"]["safe"] > 0.85  # a third is safe without control
    front = run.result["front"]
    assert len(front) > 1
    assert [point["price"] for point in front] == sorted(point["price"] for point in front)
    for point in front:
        design = open_design(run.folder / point["file"])[0]
        assert design.layout.price == pytest.approx(point["price"])
        assert point["price"] <= 0.05
        assert point["winner"] == (design == run.design)
    (winner,) = (point for point in front if point["winner"])
    assert winner["delay_s"] == run.result["validation"]["kinematic"]["delay_s"]
    assert len({point["delay_s"] for point in front}) == len(front)


def test_a_stopped_run_resumes_to_the_same_result(run, tmp_path):
    def stop(generation):
        if generation.progress > 0.6:
            raise KeyboardInterrupt

    study = run.study.but(budget=1500, validation={"cases": 6})
    assert evolve(study, out=tmp_path / "run", watch=stop).interrupted
    run = evolve(study)
    resumed = resume(tmp_path / "run")
    assert resumed.design == run.design
    assert resumed.result["front"] == run.result["front"]


def test_the_report_holds_the_front_the_rules_and_the_crashes(roadbed, run, monkeypatch):
    monkeypatch.setattr("roadbed.cli.report.controller_clips.LONGEST_S", 0.1)
    status, out, _ = roadbed("resume", run.folder)
    page = (run.folder / "report.html").read_text()
    assert status == 0
    assert all(words in page and words in out for words in ("Seen too late", "(the winner)"))
    assert all(words in page for words in ("blind is near", "Membership functions", "image/webp"))


def test_watch_draws_a_controller_on_a_layout(roadbed, monkeypatch):
    monkeypatch.setattr("roadbed.cli.watching.GIF_FRAMES", 3)
    assert roadbed("watch", CONTROLLER, "--layout", LAYOUT, "--out", "pair.gif")[0] == 0
    with Image.open("pair.gif") as gif:
        assert gif.n_frames == 3


def test_validate_puts_controllers_on_one_layout_and_explains_each_crash(roadbed):
    options = "--study", "small.toml", "--tiers", "kinematic", "--json", "--require", "crashes_seen.too_late<=1"
    status, out, _ = roadbed("validate", CONTROLLER, PAIR, "--layout", PAIR, *options)
    result = json.loads(out)
    apart, together = (result["designs"][name]["validation"]["kinematic"] for name in ("crossing", "co-design"))
    assert (status, [each["passed"] for each in result["required"]]) == (1, [False, True])
    assert sum(apart["crashes_seen"].values()) == len(apart["crashes"]) == apart["collisions"] > together["collisions"]
    lead = result["designs"]["co-design"]["differences"]["kinematic"]["delay_s"]
    assert lead == pytest.approx(together["delay_s"] - apart["delay_s"])


def test_export_writes_either_half(roadbed):
    assert "InputVariable: blind" in roadbed("export", PAIR, "--to", "fll")[1]
    assert open_design(PAIR)[0].layout.sensors[0].part in roadbed("export", PAIR, "--to", "urdf")[1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["policy.zip", "--layout", LAYOUT], "is a pickle"),
        (["policy.zip", "--trust-pickle"], "--layout"),
        (["missing.zip", "--layout", LAYOUT, "--trust-pickle"], "no such file"),
        ([LAYOUT, "--layout", LAYOUT], "holds a layout"),
        ([CONTROLLER, "--layout", CONTROLLER], "wants a layout"),
        ([CONTROLLER, "--layout", LAYOUT, "--study", "car-highway"], "not of a layout"),
        ([PAIR, "--tiers", "analytic"], "unknown tier"),
        ([PAIR, "--traffic", "small.toml"], "recorded traffic"),
    ],
)
def test_bad_input_gets_one_line(roadbed, words, cause):
    zipfile.ZipFile("policy.zip", "w").close()
    status, _, err = roadbed("validate", *words)
    assert (status, err.count("\n")) == (2, 1)
    assert cause in err


def test_a_saved_policy_acts_as_it_did(roadbed, tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    model = sb3.PPO("MlpPolicy", "roadbed/Crossing-v0", device="cpu")
    model.save("policy.zip")
    observations = np.random.default_rng(0).random((5, 7), np.float32)
    assert np.array_equal(
        unpickle_policy(tmp_path / "policy.zip")(observations), model.predict(observations, deterministic=True)[0]
    )
    options = "--study", "small.toml", "--tiers", "kinematic", "--json"
    out = roadbed("validate", "policy.zip", "--layout", LAYOUT, "--trust-pickle", *options)[1]
    assert json.loads(out)["validation"]["kinematic"]["collisions"] > 0  # it has learnt nothing
    sb3.PPO("MlpPolicy", "Pendulum-v1", device="cpu").save("other.zip")
    with pytest.raises(InputError, match="not a policy for"):
        unpickle_policy(tmp_path / "other.zip")


@given(st.integers(0, 2**32))
def test_the_search_scores_the_pair_that_it_writes(seed):
    coding, rng = MIRRORED.coding, np.random.default_rng(seed)
    genes = coding.first(rng)
    for _ in range(5):
        genes = coding.varied(rng, genes, 0.3)
    layout = coding.pair(genes).layout
    assert coding.price(genes) == pytest.approx(layout.price)
    assert len(layout.sensors) in (3, 5)
    assert sorted(coding.rig(genes).cones["key"]) == sorted(Rig.of(layout, MIRRORED.task.host).cones["key"])


def test_the_front_drops_only_what_is_beaten():
    assert undominated(np.array([(1, 2), (2, 1), (2, 2), (1, 2), (0, 9)])).tolist() == [True, True, False, True, True]
