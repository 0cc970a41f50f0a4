"""Design files, and where sensors may go."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.layouts import Layout, load_layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.world.vehicles import load_vehicle
from roadbed.evolution.problems.studies import load_study

RADAR = {"part": "ars408", "x": 2.25, "y": 0, "z": 0.5}


def test_a_saved_design_reads_without_its_catalogue(tmp_path):
    layout = Layout.of({"sensors": [RADAR]}, "test")
    (tmp_path / "design.json").write_text(layout.model_dump_json())
    assert [beam.range_m for beam in layout.sensors[0].beams] == [70, 250, 20]
    assert load_layout(tmp_path / "design.json", catalogue={}) == layout


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"part": "ars480"}, r"sensors\[0\]: unknown part 'ars480'; did you mean 'ars408'"),
        ({"yaw": 10}, r"sensors\[0\]: unknown key 'yaw'; did you mean 'yaw_deg'"),
        ({"fov_deg": 400}, r"sensors\[0\].fov_deg: .*360"),
        ({"x": float("nan")}, r"sensors\[0\].x: .*finite"),
        ({"x": 1.0}, r"sensors\[0\] is 0.30 m inside the body"),
        ({"x": 2250}, r"sensors\[0\] is 2247.75 m away"),
    ],
)
def test_a_mistake_in_a_design_is_named(tmp_path, change, cause):
    path = tmp_path / "design.json"
    path.write_text(json.dumps({"sensors": [RADAR | change]}))
    with pytest.raises(InputError, match=rf"design.json: {cause}"):
        Rig.of(load_layout(path), load_vehicle("car"), path)


def test_a_layout_is_refused_on_another_vehicle():
    with pytest.raises(InputError, match="made for the vehicle 'car', not for 'van'"):
        Rig.of(Layout.of({"sensors": [RADAR]}, "test"), load_vehicle("van"))


def random_sensors(name, seed, count, **mounts):
    study = load_study(name, mounts=mounts)
    return study.design(study.coding.genome.random_rows(np.random.default_rng(seed), count)).sensors


def test_sensors_lie_on_their_surfaces_and_out_of_keep_out_zones():
    surfaces = [
        {"z_m": [0.4, 0.6], "kinds": ["radar", "ultrasonic"]},
        {"x_m": [2, 3], "z_m": [1.2, 1.5], "kinds": ["camera"]},
        {"on": "roof", "kinds": ["lidar"]},
    ]
    sensors = random_sensors("car-highway", 0, 900, surfaces=surfaces, keep_out=[{"x_m": [2, 3], "y_m": [-0.3, 0.3]}])
    assert {sensor.kind for sensor in sensors} == {"radar", "ultrasonic", "camera", "lidar"}
    for sensor in sensors:
        assert not (sensor.x >= 2 and abs(sensor.y) <= 0.3)
        if sensor.kind == "lidar":
            assert sensor.z > 1.5
        else:
            assert max(abs(sensor.x) / 2.25, abs(sensor.y) / 0.9) == pytest.approx(1)
            assert (sensor.x >= 2 and sensor.z >= 1.2) if sensor.kind == "camera" else 0.4 <= sensor.z <= 0.6


def test_a_part_that_no_surface_takes_is_named():
    with pytest.raises(InputError, match="no surface of 'car' takes the part 'vlp16'"):
        random_sensors("car-highway", 0, 1, surfaces=[{"kinds": ["radar", "camera", "ultrasonic"]}])


@given(st.integers(0, 200), st.integers(-200, 200))
def test_a_symmetric_layout_mirrors_sideways_or_on_the_axis_end_to_end(symmetric_robot, step, aim):
    one, other = symmetric_robot.design(np.array([[step, 0, aim, 0, 0]], float)).sensors
    flip = np.array([-1, 1] if step in (0, 200) else [1, -1])
    directions = [np.array([np.cos(yaw), np.sin(yaw)]) for yaw in np.radians([one.yaw_deg, other.yaw_deg])]
    assert [other.x, other.y] == pytest.approx(flip * [one.x, one.y])
    assert directions[1] == pytest.approx(flip * directions[0], abs=1e-6)


@pytest.fixture(scope="module")
def symmetric_robot():
    return load_study("paper-ring", mounts={"symmetric": True})


def test_the_papers_angles_have_400_steps():
    study = load_study("paper-ring")
    (sensor,) = study.design(np.array([[100, 0, -200, 0, 0]], float)).sensors
    assert study.coding.key_count == 400 * 401
    assert sensor.pose == (0, 1, 0.5, 0, 0)  # φ = 90°, θ = −90°
