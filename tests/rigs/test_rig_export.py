"""Exports, read back by the tools that they are for."""

import csv
import io
import json
from importlib import resources
from pathlib import Path

import numpy as np
import pytest
import xacro
import yourdfpy

from roadbed.cli.main import main
from roadbed.envs.sensing.export import link_names, to_carla, to_csv, to_urdf, to_xacro
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.world.client import Client, pybullet
from roadbed.envs.world.vehicles import load_vehicle

CAR = load_vehicle("car")
SALOON = Path(__file__).parents[2] / "examples" / "vehicles" / "saloon.toml"
HOSTILE = '=1+1;@A1 "--><x/> ${1/0} $(env HOME) Würfel'
SENSORS = [
    {"part": "ars408", "x": 2.25, "y": 0.4, "z": 0.5, "yaw_deg": 30, "pitch_deg": 10},
    {"part": "vlp16", "x": 0, "y": 0, "z": 1.7},
    {"part": "camera", "x": -2.25, "y": -0.2, "z": 1, "yaw_deg": -170, "pitch_deg": -4},
    {"part": HOSTILE, "x": 0, "y": -0.9, "z": 0.6, "yaw_deg": -90, "range_m": 5, "fov_deg": 60, "price": 0.01},
]
LAYOUT = Layout.of({"sensors": SENSORS}, "test")


def forward(sensor):
    """Where a layout's sensor looks: a positive pitch is downward."""
    yaw, pitch = np.radians([sensor.yaw_deg, sensor.pitch_deg])
    return [np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), -np.sin(pitch)]


@pytest.mark.parametrize("writer", [to_urdf, to_xacro])
def test_urdf_poses_are_right_in_pybullet_and_yourdfpy(tmp_path, writer):
    path = tmp_path / "rig.urdf"
    path.write_text(writer(LAYOUT, CAR.but(name=HOSTILE)))
    if writer is to_xacro:
        path.write_text(xacro.process_file(str(path)).toxml())
    model, client = yourdfpy.URDF.load(str(path)), Client()
    assert model.validate()
    body = client.loadURDF(str(path))
    links = {client.getJointInfo(body, i)[12].decode(): i for i in range(client.getNumJoints(body))}
    for name, sensor in zip(link_names(LAYOUT), LAYOUT.sensors, strict=True):
        pose = model.get_transform(name, "base_link")
        place, turn = client.getLinkState(body, links[name], computeForwardKinematics=True)[4:6]
        for found in (pose[:3, 3], place):
            np.testing.assert_allclose(found, sensor.pose[:3], atol=1e-6)
        for axes in (pose[:3, :3], np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3))):
            np.testing.assert_allclose(axes[:, 0], forward(sensor), atol=1e-6)
            assert axes[2, 1] == pytest.approx(0, abs=1e-6)  # no roll


def test_the_macro_fits_the_urdf_that_the_host_came_from(tmp_path):
    bumper = Layout.of({"vehicle": "saloon", "sensors": [{"part": "esr", "x": 2.3, "y": 0, "z": 0.5}]}, "test")
    (tmp_path / "rig.xacro").write_text(to_xacro(bumper, load_vehicle(SALOON)))
    (tmp_path / "car.xacro").write_text(
        '<robot name="car" xmlns:xacro="http://www.ros.org/wiki/xacro"><link name="axle"/>'
        '<xacro:arg name="standalone" default="false"/><xacro:include filename="rig.xacro"/>'
        '<xacro:sensor_rig parent="axle"/></robot>'
    )
    model = yourdfpy.URDF.load(io.StringIO(xacro.process_file(str(tmp_path / "car.xacro")).toxml()))
    np.testing.assert_allclose(model.get_transform("sensor_1_esr", "axle")[:3, 3], [3.7, 0, 0.18], atol=1e-4)


def test_carla_gets_a_left_handed_frame_and_a_sensor_for_each_beam():
    sensors = {each["id"]: each for each in json.loads(to_carla(LAYOUT, CAR))["sensors"]}
    assert len(sensors) == 6
    for name, sensor in zip(link_names(LAYOUT), LAYOUT.sensors, strict=True):
        own = sensors[name]
        yaw, pitch = np.radians([own["yaw"], own["pitch"]])
        carlas = np.array([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)])
        np.testing.assert_allclose(carlas * [1, -1, 1], forward(sensor), atol=1e-12)
        assert (own["x"], -own["y"], own["z"]) == sensor.pose[:3]
    assert sensors["sensor_1_ars408_beam_2"]["attributes"] == {"range": 250, "horizontal_fov": 18, "vertical_fov": 14}
    lidar = sensors["sensor_2_vlp16"]["attributes"]
    assert (lidar["channels"], lidar["lower_fov"], lidar["points_per_second"]) == (16, -15, 16 * 1800 * 10)


def test_csv_keeps_figures_as_numbers_and_names_as_text():
    rows = list(csv.DictReader(io.StringIO(to_csv(LAYOUT, CAR).removeprefix("\ufeff"))))
    assert sum(float(row["price"]) for row in rows) == pytest.approx(LAYOUT.price)
    assert (rows[2]["yaw_deg"], rows[0]["beam_3_fov_deg"], rows[1]["beam_2_range_m"]) == ("-170.0", "120.0", "")
    assert rows[3]["part"].startswith("'=1+1;'@A1")


def test_the_command_writes_a_new_file_only(tmp_path, capsys):
    design = str(resources.files("roadbed.assets") / "designs" / "five-radars.json")
    command = ["export", design, "--to", "URDF", "--out", str(tmp_path / "rig.urdf")]
    assert [main(command), main(command), main(["export", design, "--to", "fll"])] == [0, 2, 2]
    assert len(yourdfpy.URDF.load(command[-1]).link_map) == 6
