"""A host that is a mesh or a URDF: its dimensions, its mounts, and what its shape hides."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import trimesh

from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.detection import detect_each
from roadbed.envs.sensing.embodied import detect_live
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.playback import play_back
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.shell import shell_of
from roadbed.envs.sensing.task import HIGHWAY_REGION
from roadbed.envs.world.bodies import upright_bodies
from roadbed.envs.world.vehicles import load_vehicle
from roadbed.evolution.problems.layout_checks import even_rings
from roadbed.evolution.problems.studies import load_study

SALOON = Path(__file__).parents[2] / "examples" / "vehicles" / "saloon.toml"
HOST = load_vehicle(SALOON)
TRIANGLES = shell_of(HOST).triangles


def as_mesh(triangles):
    return trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles))


def vehicle(folder, triangles=TRIANGLES, file="body.stl", more=""):
    as_mesh(triangles).export(folder / file)
    (folder / "own.toml").write_text(f'name = "own"\ncategory = "car"\nmesh = "{file}"\n{more}')
    return folder / "own.toml"


def rig(host, x, y, z, **figures):
    sensor = {"x": x, "y": y, "z": z, "range_m": 50, "fov_deg": 20, "vertical_fov_deg": 60, "price": 0, **figures}
    return Rig.of(Layout.of({"vehicle": host.name, "sensors": [sensor]}, "test"), host)


def test_a_urdf_gives_the_dimensions():
    assert (HOST.length_m, HOST.width_m, HOST.height_m) == pytest.approx((4.6, 2.02, 1.45), abs=1e-3)


@pytest.mark.parametrize(
    ("file", "triangles", "more"),
    [
        ("a.stl", TRIANGLES + np.array([7, -3, -0.32]), ""),
        ("a.OBJ", TRIANGLES * 1000, 'mesh_unit = "MM"'),
        ("a.glb", TRIANGLES[..., [1, 2, 0]], ""),
        ("a.ply", TRIANGLES[..., [1, 0, 2]] * [1, -1, 1], 'mesh_forward = "-y"'),
        ("a.dae", TRIANGLES[..., [0, 2, 1]] * [1, 1, -1], 'mesh_up = "Y"'),
    ],
)
def test_any_format_unit_and_frame_gives_the_same_shape(tmp_path, file, triangles, more):
    shell = shell_of(load_vehicle(vehicle(tmp_path, triangles, file, more)))
    above = np.random.default_rng(0).uniform([-2.4, -1.1, 2], [2.4, 1.1, 2], (500, 3))
    np.testing.assert_allclose(*(each.distances(above, np.array([0, 0, -1])) for each in (shell, shell_of(HOST))), 1e-3)


@pytest.mark.parametrize(
    ("triangles", "more", "cause"),
    [
        (TRIANGLES * 1000, "", 'mesh_unit = "mm" would fit'),
        (TRIANGLES / 0.0254, "", 'mesh_unit = "in" would fit'),
        (TRIANGLES[..., [1, 0, 2]], "", 'set mesh_forward = "\\+y"'),
        (TRIANGLES[..., [0, 2, 1]], "", 'lie on its side; set mesh_up = "\\+y"'),
        (TRIANGLES, 'mesh_up = "-x"', "must be different axes"),
        (TRIANGLES, "length_m = 4.0", "length_m is 4.0, but the mesh's is 4.6"),
        (TRIANGLES, 'mesh_units = "m"', "did you mean 'mesh_unit'"),
    ],
)
def test_wrong_units_and_axes_are_named(tmp_path, triangles, more, cause):
    with pytest.raises(InputError, match=cause):
        load_vehicle(vehicle(tmp_path, triangles, more=more))


def test_a_urdfs_meshes_are_found_in_its_package_or_named_as_missing(tmp_path):
    (tmp_path / "urdf").mkdir()
    own = vehicle(tmp_path, TRIANGLES * 100)
    own.write_text(own.read_text().replace("body.stl", "urdf/car.urdf"))
    text = (
        '<robot name="r"><link name="a"><collision><geometry>'
        '<mesh filename="package://car/body.stl" scale="0.01 0.01 0.01"/></geometry></collision></link></robot>'
    )
    (tmp_path / "urdf" / "car.urdf").write_text(text)
    assert load_vehicle(own).length_m == 4.6
    for broken, cause in ((text.replace("body", "hull"), "hull.stl' is not in"), ("<robot", "car.urdf: ")):
        (tmp_path / "urdf" / "car.urdf").write_text(broken)
        with pytest.raises(InputError, match=cause):
            load_vehicle(own)


def test_rays_meet_the_shell_where_trimesh_says():
    rng = np.random.default_rng(1)
    starts, directions = rng.uniform([-3, -2, 0], [3, 2, 2], (400, 3)), trimesh.unitize(rng.normal(size=(400, 3)))
    points, rays, _ = trimesh.ray.ray_triangle.RayMeshIntersector(as_mesh(TRIANGLES)).intersects_location(
        starts, directions
    )
    expected = np.full(400, np.inf)
    np.minimum.at(expected, rays, np.linalg.norm(points - starts[rays], axis=1))
    assert 50 < np.isfinite(expected).sum() < 350
    np.testing.assert_allclose(shell_of(HOST).distances(starts, directions), expected, atol=1e-6)


def test_sites_lie_on_the_real_surface_and_make_layouts_that_are_accepted():
    study = load_study("car-highway", scenario={"host": SALOON}, mounts={"surfaces": [{"z_m": [0.3, 1.4]}]})
    rows = study.coding.rows(np.random.default_rng(0).integers(study.coding.key_count, size=300))
    points = Rig.of(study.coding.layout(rows), HOST).positions
    assert trimesh.proximity.closest_point_naive(as_mesh(TRIANGLES), points)[1].max() < 1e-3
    assert np.abs(points[points[:, 2] > 1.1, 1]).max() == pytest.approx(0.75)  # the cabin is narrower
    assert Path(HOST.mesh) in study.files()


def test_even_rings_lie_on_the_real_surface():
    parts = [{"part": "esr", "x": 2.3, "y": 0, "z": 0.5}] * 5
    for ring in even_rings(Layout.of({"vehicle": "saloon", "sensors": parts}, "test"), HOST):
        assert trimesh.proximity.closest_point_naive(as_mesh(TRIANGLES), Rig.of(ring, HOST).positions)[1].max() < 1e-6


def test_sensors_on_the_skin_are_accepted_and_those_within_are_not():
    for place in ((1.8, 0, 0.9), (2.27, 0, 0.5), (0, 0.75, 1.2)):  # on the bonnet, under the bumper's skin, on a pillar
        assert np.linalg.norm(rig(HOST, *place).cones["origin"] - place) < 0.045
    with pytest.raises(InputError, match=r"0.30 m inside the body of 'saloon'"):
        rig(HOST, 2.0, 0, 0.5)


@pytest.mark.parametrize(
    ("place", "yaw", "target", "seen"),
    [
        ((0.5, 0, 1.6), 0, (9, 0, 0.5), True),  # over the bonnet, and so through the box around the body
        ((0.5, 0, 1.6), 0, (3, 0, 0.5), False),  # the bonnet is in the way
        ((1.8, 0, 1.0), 0, (20, 0, 1.0), True),
        ((1.8, 0, 1.0), 180, (-20, 0, 1.0), False),  # the cabin is
        ((1.8, 0.86, 1.0), 180, (-20, 0.86, 1.0), False),  # the mirror is
        ((0.5, 0.86, 1.0), 180, (-20, 0.86, 1.0), True),
    ],
)
def test_the_real_shape_hides_alike_in_compiled_code_and_in_bullet(place, yaw, target, seen):
    own = rig(HOST, *place, yaw_deg=yaw)
    post = upright_bodies(
        np.array(target[:1]), np.array(target[1:2]), np.zeros(1), np.array([0.2, 0.2, target[2]]), 0.0
    )
    post["id"] = 1
    assert detect_each(own, post, HOST.body()).all() == seen
    frames = play_back([np.concatenate([HOST.body(), post], dtype=post.dtype)])
    assert detect_live(own, frames, HOST, HIGHWAY_REGION, 0, 0.0)[1].tolist() == [[seen]]


def test_replay_and_embodied_agree_in_traffic_and_a_rig_pickles_without_its_triangles():
    study = load_study("car-highway", scenario={"host": SALOON}, spans={"seconds": 3})
    own = study.coding.rig(study.coding.rows(np.random.default_rng(0).integers(study.coding.key_count, size=80)))
    replayed, live = (study.held_out.watch(own, tier, 1).seen for tier in ("replay", "embodied"))
    assert replayed.any()
    assert (replayed != live).mean() < 1e-3
    assert len(pickle.dumps(own.shell)) < 2000
    assert pickle.loads(pickle.dumps(own)).shell is own.shell


def test_a_box_as_a_mesh_detects_what_the_box_does(tmp_path):
    car = load_vehicle("car")
    box = load_vehicle(vehicle(tmp_path, trimesh.creation.box(bounds=[(-2.25, -0.9, 0.2), (2.25, 0.9, 1.5)]).triangles))
    assert (box.height_m, box.clearance_m) == (1.5, 0.2)
    around = car.bodies(
        *np.random.default_rng(0).uniform(5, 30, (2, 300)) * np.resize([1, -1, -1], (2, 300)), np.zeros(300)
    )
    for place in ((2.25, 0.2, 0.5), (0, -0.9, 1), (-2.25, 0.9, 0.4), (1, 0, 1.6)):
        plain, meshed = (detect_each(rig(host, *place, fov_deg=360), around, host.body()) for host in (car, box))
        assert (plain != meshed).mean() < 0.01
