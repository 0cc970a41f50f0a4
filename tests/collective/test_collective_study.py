import json
from importlib import resources

import numpy as np
import pytest

from roadbed.cli.main import main
from roadbed.envs.collective.setting import standard_layout
from roadbed.envs.collective.teams import Driver, Team
from roadbed.envs.inputs import InputError
from roadbed.envs.world.vehicles import load_vehicle
from roadbed.evolution.problems.designs import open_design, validate
from roadbed.evolution.problems.studies import load_study

EXAMPLE = str(resources.files("roadbed.assets") / "designs" / "collective.json")
SMALL = """
kind = "team"
algorithm = "by-kind"
budget = 12
comparison_budget = 4
strategy.population = 4
episodes.seconds = 5
junction.scenario.vehicles = 8
validation = { cases = 2, seconds = 10 }
"""


def test_the_example_is_safe_and_beats_an_all_way_stop_in_pybullet():
    team, study = open_design(EXAMPLE, validation={"cases": 3, "seconds": 60})
    figures = validate(team, study, ["embodied"])["embodied"]
    assert figures["safe"] == figures["collision_free"] == 1
    assert figures["safe_ci95"][0] == pytest.approx(0.025 ** (1 / figures["crossings"]))
    assert figures["crowded_crossings"] > 120
    assert figures["throughput_gain"] > 1.4
    assert figures["delay_s"] < figures["baselines"]["all-way-stop"]["delay_s"]


def test_a_small_run_from_the_command_line(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("roadbed.cli.report.collective.CLIP_FRAMES", 2)
    monkeypatch.setattr("roadbed.cli.watching.GIF_FRAMES", 2)
    study, run = tmp_path / "small.toml", str(tmp_path / "run")
    study.write_text(SMALL)

    def printed(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    result = printed("evolve", str(study), "--out", run)
    assert result["design"]["vehicles"] == ["car", "van", "truck", "motorcycle"]
    assert len(result["policies"]) == 6
    assert "Credit assignment" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert printed("resume", run)["design"] == result["design"]
    assert printed("validate", run, EXAMPLE, "--require", "crowded_crossings>=0")["validation"] == result["validation"]
    assert main(["watch", run, "--out", str(tmp_path / "clip.gif")]) == 0
    assert main(["export", run, "--to", "fll"]) == 2


def test_drivers_go_with_their_kinds_in_any_order():
    study, names = load_study("collective"), ("motorcycle", "truck", "van", "car")
    team = Team(drivers=tuple(Driver(headway_s=1 + place / 10) for place in range(4)), vehicles=names)
    assert np.array_equal(study.trial(team, "kinematic")[1], team.genes()[::-1])
    with pytest.raises(InputError, match="no driver for a van"):
        study.trial(Team(vehicles=("car",)), "kinematic")


def test_a_layout_replaces_the_standard_sensors(tmp_path):
    layout = standard_layout(load_vehicle("car"))
    (tmp_path / "nose.json").write_text(layout.but(sensors=layout.sensors[:1]).model_dump_json())
    (tmp_path / "study.toml").write_text('kind = "team"\njunction.layouts = ["nose.json"]\nvalidation.cases = 2')
    assert validate(Team(), load_study(tmp_path / "study.toml"), ["kinematic"])["kinematic"]["contacts"] == 2


@pytest.mark.parametrize(
    ("junction", "cause"),
    [
        ({"scenario": {"road": "highway"}}, "one junction"),
        ({"scenario": {"vehicles": 500}}, "from 1 to 200"),
        ({"scenario": {"settle_s": 5}}, "settle_s must be 0"),
        ({"share": 0}, "share"),
    ],
)
def test_a_junction_that_cannot_be_run_is_refused(junction, cause):
    with pytest.raises(InputError, match=cause):
        load_study("collective", junction=junction).problem()
