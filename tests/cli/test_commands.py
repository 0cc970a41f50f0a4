"""The commands as a user types them, on a study small enough to take seconds."""

import json
import re
import subprocess
import sys
import tomllib

import pytest
from PIL import Image

from roadbed.cli.main import main
from roadbed.envs.inputs import built_in
from roadbed.evolution.problems.studies import load_study

SMALL = """
budget = 3000
parts = ["ars408", "fisheye"]
spans = { seconds = 2, recorded = 4, validation = 4 }
auto = { generations = 4, final_spans = 2 }
requirements.zones = [{ name = "<b>$left$", y_m = [1, 9] }]
"""
TIERS = ["static", "quasi-static", "coverage", "replay", "embodied"]


@pytest.fixture
def roadbed(capfd, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and gives its exit status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    return lambda *words: (main([str(word) for word in words]), *capfd.readouterr())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evolved")
    (folder / "small.toml").write_text(SMALL)
    assert main(["evolve", str(folder / "small.toml"), "--out", str(folder / "run")]) == 0
    return folder / "run"


def test_a_run_leaves_its_files_and_a_self_contained_report(run):
    assert {path.name for path in run.iterdir()} == {
        *("design.json", "result.json", "report.html", "study.toml", "checkpoint.sqlite", "front")
    }
    result, report = json.loads((run / "result.json").read_text()), (run / "report.html").read_text()
    assert list(result["tiers"]) == list(result["validation"]) == TIERS
    assert all(spent["evaluations"] > 0 and spent["seconds"] > 0 for spent in result["tiers"].values())
    top = result["validation"]["embodied"]
    assert top["coverage_ci95"][0] <= top["coverage"] <= top["coverage_ci95"][1]
    assert top["fitness"] == pytest.approx((1 - top["price"]) * top["coverage"])
    assert all(json.loads((run / point["file"]).read_text())["format"] == 1 for point in result["front"])
    assert f"{top['coverage']:.1%}" in report
    assert "data:image/webp" in report
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]{5})', report))
    assert "&lt;b&gt;$left$" in report and "<b>$left" not in report


def test_the_stored_study_gives_the_same_design_with_two_workers(roadbed, run):
    status, out, _ = roadbed("evolve", run / "study.toml", "--workers", 2, "--json")
    result = json.loads(out)
    assert (status, result["folder"]) == (0, "runs/study")
    assert result["design"] == json.loads((run / "design.json").read_text())
    assert result["validation"] == json.loads((run / "result.json").read_text())["validation"]


def test_validate_repeats_the_runs_figures_and_another_seed_gives_others(roadbed, run):
    stored = json.loads((run / "result.json").read_text())["validation"]["embodied"]["coverage"]

    def coverage(*more):
        out = roadbed("validate", run / "design.json", "--tiers", "embodied", "--json", *more)[1]
        return json.loads(out)["validation"]["embodied"]["coverage"]

    assert coverage() == stored != coverage("--seed", 1)


def test_watch_writes_a_gif_where_there_is_no_display_and_keeps_an_older_one(roadbed, run, tmp_path):
    (tmp_path / "watch.gif").write_text("mine")
    assert roadbed("watch", run)[:2] == (0, "Wrote watch-2.gif\n")
    assert (tmp_path / "watch.gif").read_text() == "mine"
    assert Image.open(tmp_path / "watch-2.gif").n_frames == 20


@pytest.mark.parametrize("name", built_in("studies"))
def test_init_writes_the_same_study_with_comments(roadbed, tmp_path, name):
    assert roadbed("init", name)[0] == 0
    text = (tmp_path / f"{name}.toml").read_text()
    assert load_study(tmp_path / f"{name}.toml").model_dump() == load_study(name).model_dump()
    assert tomllib.loads(text)["format"] == 1
    assert text.count("\n# ") > 20


def test_a_studys_paths_count_from_its_own_folder(tmp_path):
    (tmp_path / "mine.toml").write_text('traffic = ["data/a.csv"]\nscenario = { host = "van", road = "roads/b.toml" }')
    study = load_study(tmp_path / "mine.toml")
    assert study.traffic == (str(tmp_path / "data/a.csv"),)
    assert (study.scenario.host, study.scenario.road) == ("van", str(tmp_path / "roads/b.toml"))


def test_traffic_describes_a_recording(roadbed, shared_data):
    status, out, err = roadbed("traffic", shared_data / "ngsim/i80-first-minute.csv", "--json")
    result = json.loads(out)
    assert (status, result["vehicles"], round(result["duration_s"])) == (0, 77, 60)
    assert sum(result["density"]["by_degree"]) == result["density"]["sightings"] > 1000
    assert "77 vehicles" in err


def test_on_real_traffic_the_layout_beats_an_even_ring_on_unseen_time(roadbed, shared_data):
    path = (shared_data / "ngsim/i80-first-minute.csv").resolve()
    result = json.loads(roadbed("evolve", "--traffic", path, "--tiers", "replay", "--budget", 1500, "--json")[1])
    assert result["blocks"] == {"search": {str(path): [0, 0.7]}, "validation": {str(path): [0.7, 1]}}
    replay = result["validation"]["replay"]
    assert replay["coverage"] > replay["even_ring"]["coverage"] + 0.03


@pytest.mark.parametrize(
    ("words", "content", "cause"),
    [
        ("evolve bad.toml", "budgt = 5", "bad.toml: unknown key 'budgt'; did you mean 'budget'?"),
        ("evolve bad.toml", "[scenario]\nvehicles = -1", "bad.toml: scenario.vehicles: Input should be greater"),
        ("evolve bad.toml", "seed = = 1", "bad.toml: not valid TOML"),
        ("evolve bad.toml", 'parts = ["ars480"]', "unknown part 'ars480'; did you mean 'ars408'?"),
        ("evolve bad.toml", 'kind = "layuot"', "did you mean 'layout'?"),
        ("evolve bad.toml", "format = 2", "bad.toml: format"),
        ("evolve bad.toml", "", "bad.toml: holds no settings"),
        ("evolve bad.toml", "spans.seconds = 600\nscenario.vehicles = 5000", "over the limit of 2,000,000"),
        ("evolve missing.toml", "", "missing.toml: No such file"),
        ("evolve car-hihgway", "", "did you mean 'car-highway'?"),
        ("evolve --tiers static,embodid", "", "did you mean 'embodied'?"),
        ("evolve --algorithm gabf-direct", "", "unknown algorithm 'gabf-direct'"),
        ("evolve --budget 0", "", "budget: Input should be greater than 0"),
        ("evolve paper-ring --budget 5", "", "budget: `auto` needs at least"),
        ("evolve --budget many", "", "--budget"),
        ("evolve --sede 1", "", "--sede"),
        ("evolve --traffic missing.csv", "", "missing.csv: No such file"),
        ("evolve --traffic bad.toml", "just some words", "bad.toml"),
        ("evolve crossing --traffic bad.toml", "", "--traffic"),
        ("evolve --out bad.toml", "", "bad.toml: is a file"),
        ("resume .", "", "holds no run"),
        ("validate missing.json", "", "missing.json: No such file"),
        ("validate bad.toml", "kind = 'rig'", "bad.toml: kind: unknown"),
        ("init car-highway --out bad.toml", "mine", "bad.toml: already exists"),
        ("traffic bad.toml", "", "bad.toml: the file is empty"),
        ("reproduce sensor", "", "did you mean 'sensors'?"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(roadbed, tmp_path, words, content, cause):
    (tmp_path / "bad.toml").write_text(content)
    status, out, err = roadbed(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["bad.toml"]
    assert (tmp_path / "bad.toml").read_text() == content


def test_a_folder_that_holds_a_run_is_refused(roadbed, run):
    before = {path: path.read_bytes() for path in run.rglob("*") if path.is_file()}
    for words in (["evolve"], ["validate", run], ["reproduce", "gabf"]):
        status, _, err = roadbed(*words, "--out", run)
        assert (status, "already holds a run" in err) == (2, True)
    assert {path: path.read_bytes() for path in run.rglob("*") if path.is_file()} == before


def test_help_imports_nothing_heavy():
    code = "import sys; from roadbed.cli.main import main; main(['--help']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=True).stdout
    assert "evolve" in out
    assert not {"numpy", "pydantic", "gymnasium"} & set(out.split())
