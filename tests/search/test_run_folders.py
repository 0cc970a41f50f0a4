import json
import sqlite3
import subprocess
import sys
import time
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from search.toy_problems import BOX, bowl, bowl_study, noisy_bowl, outcome, slow_bowl

from roadbed.evolution import InputError, custom_study, evolve, resume
from roadbed.evolution.journal import Journal
from roadbed.evolution.pieces import EvaluationError
from roadbed.evolution.problems.custom import CustomStudy


def interrupt_at(progress):
    def watch(generation):
        if generation.progress >= progress:
            raise KeyboardInterrupt

    return watch


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_folder_holds_the_run(tmp_path):
    run = evolve(bowl_study(), out=tmp_path / "deep" / "run")
    assert set(contents(run.folder)) == {"design.json", "result.json", "study.toml", "checkpoint.sqlite"}
    assert json.loads((run.folder / "result.json").read_text()) == run.result
    assert json.loads((run.folder / "design.json").read_text()) == {"format": 1, "kind": "genes", "genes": [*run.genes]}
    assert tomllib.loads((run.folder / "study.toml").read_text())["format"] == run.result["format"] == 1
    low, high = run.result["validation"]["noisy_bowl"]["fitness_ci95"]
    assert low < bowl(run.genes) < high < 0.5
    assert run.result["validation_tiers"]["noisy_bowl"]["evaluations"] == 30
    costs = [entry["cost"] for entry in run.result["history"]]
    assert costs == sorted(costs)
    assert outcome(run) == outcome(evolve(bowl_study())) != outcome(evolve(bowl_study(seed=1)))


@pytest.mark.parametrize("name", ["design.json", "result.json", "study.toml", "report.html", "checkpoint.sqlite"])
def test_nothing_is_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="already holds"):
        evolve(bowl_study(), out=tmp_path)
    with pytest.raises(InputError, match="is a file"):
        evolve(bowl_study(), out=tmp_path / name / "run")
    assert contents(tmp_path) == {name: b"mine"}


def test_a_run_that_cannot_start_leaves_no_folder(tmp_path):
    with pytest.raises(EvaluationError, match="IndexError"):
        evolve(custom_study(BOX, [lambda genes: genes[9]], population=60), out=tmp_path / "run")
    with pytest.raises(EvaluationError, match="IndexError"):
        evolve(custom_study(BOX, [bowl, lambda genes: genes[9]]), out=tmp_path / "run")
    with pytest.raises(InputError, match="must return a number"):
        evolve(custom_study(BOX, [lambda genes: genes]), out=tmp_path / "run")
    with pytest.raises(InputError, match="workers"):
        evolve(bowl_study(), out=tmp_path / "run", workers=0)
    assert not contents(tmp_path)


@pytest.mark.parametrize("algorithm", ["cma-es", "ga"])
def test_ctrl_c_leaves_the_best_so_far_and_resume_repeats_no_call(tmp_path, algorithm):
    calls = []

    def counted(genes, seed):
        calls.append(seed)
        return noisy_bowl(genes, seed)

    study = bowl_study(counted, algorithm=algorithm)
    whole, whole_calls = evolve(study), len(calls)
    calls.clear()
    broken = evolve(study, out=tmp_path, watch=interrupt_at(0.6))
    assert broken.interrupted
    assert json.loads((tmp_path / "design.json").read_text())["genes"] == [*broken.genes]
    assert list(broken.result["validation"]) == ["rough_bowl"]  # the other would take 30 nominal seconds
    assert outcome(resume(tmp_path, study, watch=interrupt_at(0.2))) == outcome(broken)
    assert outcome(resume(tmp_path, study)) == outcome(whole)
    before = contents(tmp_path)
    assert outcome(resume(tmp_path, study)) == outcome(whole)
    assert (len(calls), contents(tmp_path)) == (whole_calls, before)


def test_a_run_killed_outright_resumes_to_the_same_result(tmp_path):
    script = (
        "import sys; from search.toy_problems import *; from roadbed.evolution import evolve\n"
        "evolve(bowl_study(slow_bowl), out=sys.argv[1], watch=lambda g: print(g.progress, flush=True))"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE) as process:
        while float(process.stdout.readline()) < 0.4:
            pass
        time.sleep(0.02)
        process.kill()
    assert not (tmp_path / "result.json").exists()
    assert outcome(resume(tmp_path, bowl_study(slow_bowl))) == outcome(evolve(bowl_study(slow_bowl)))


def test_a_running_folder_is_not_resumed(tmp_path):
    def meddle(generation):
        with pytest.raises(InputError, match="still going"):
            resume(tmp_path, bowl_study())
        raise KeyboardInterrupt

    assert evolve(bowl_study(), out=tmp_path, watch=meddle).interrupted


def test_a_changed_study_is_refused(tmp_path, monkeypatch):
    data, folder = tmp_path / "data.csv", tmp_path / "run"
    data.write_text("1")
    monkeypatch.setattr(CustomStudy, "input_files", lambda self: [data])
    evolve(bowl_study(), out=folder, watch=interrupt_at(0.2))
    before = contents(folder)
    with pytest.raises(InputError, match="seed has changed"):
        resume(folder, bowl_study(seed=1))
    edited = lambda genes, seed: 0.0  # noqa: E731
    edited.__name__ = "noisy_bowl"
    with pytest.raises(InputError, match="functions has changed"):
        resume(folder, bowl_study(edited))
    with pytest.raises(InputError, match="Python functions"):
        resume(folder)
    with pytest.raises(InputError, match="holds no run"):
        resume(tmp_path)
    data.write_text("2")
    with pytest.raises(InputError, match=r"data\.csv has changed"):
        resume(folder, bowl_study())
    assert contents(folder) == before


def test_a_journal_on_its_own(tmp_path):
    path = tmp_path / "notes.sqlite"
    for value in (1.5, 99):
        with Journal(path, {"seed": 1}) as journal:
            assert journal.once("figure", lambda value=value: {"curve": np.array([value])}) == {"curve": [1.5]}
    with closing(sqlite3.connect(path)) as file, file:
        file.execute("update notes set value = '2' where name = 'format'")
    with pytest.raises(InputError, match="has format 2"):
        Journal(path)
    path.write_text("not a database " * 20)
    with pytest.raises(InputError, match="not a usable checkpoint"):
        Journal(path)


def test_importing_the_package_loads_no_library():
    script = "import sys, roadbed.evolution; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
