"""What a released version stored must always open. Never rewrite these files: add a folder for a new format."""

import json
import shutil
from pathlib import Path

import pytest

from roadbed.envs.inputs import built_in
from roadbed.evolution import evolve, resume, runs
from roadbed.evolution.problems.designs import open_design
from roadbed.evolution.problems.studies import load_study

STORED = sorted((Path(__file__).parent / "stored").iterdir())
EXAMPLES = sorted((built_in("studies")["crossing"].parents[1] / "designs").glob("*.json"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole(folder, tmp_path):
    run = resume(shutil.copytree(folder, tmp_path / "run"))
    assert run.result == json.loads((folder / "result.json").read_text())
    assert run.design.model_dump(mode="json", exclude_none=True) == json.loads((folder / "design.json").read_text())
    assert open_design(folder)[0] == run.design


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_a_shipped_design_opens_in_its_own_study(path):
    assert open_design(path)[0].kind == json.loads(path.read_text())["kind"]


def test_a_run_that_an_older_version_left_unfinished_is_finished(tmp_path, monkeypatch):
    def stop(generation):
        raise KeyboardInterrupt

    study = load_study(STORED[0] / "study.toml")
    with monkeypatch.context() as older:
        older.setattr(runs, "VERSION", "0.0.1")
        assert evolve(study, out=tmp_path, watch=stop).interrupted
    assert resume(tmp_path).design == evolve(study).design
