"""The detection model against closed forms, and against a dense fan of rays written without its code."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.sensing.detection import LEVEL_GROUND, detect, detect_each
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.vehicles import load_vehicle

CAR, TRUCK, MOTORCYCLE, ROBOT = map(load_vehicle, ("car", "truck", "motorcycle", "robot"))
FRONT = {"x": 2.25, "y": 0, "z": 0.5, "range_m": 70, "fov_deg": 20, "price": 0.02}


def rig(*sensors, host=CAR):
    return Rig.of(Layout.of({"vehicle": host.name, "sensors": [FRONT | sensor for sensor in sensors]}, "test"), host)


def at(kind, x, y=0.0, heading=0.0):
    return kind.bodies(*np.broadcast_arrays(np.atleast_1d(x), y, heading))


def scenes(*bodies, frames=1, ground=LEVEL_GROUND):
    frame = np.concatenate(bodies, dtype=bodies[0].dtype)
    every = np.tile(frame, frames)
    return Scenes(every, np.arange(frames + 1) * len(frame), np.ones(len(every), bool), np.tile(ground, (frames, 1)))


def sees(sensor, *bodies, **options):
    return detect(rig(sensor), scenes(*bodies, **options), CAR.body())[0].tolist()


def test_a_narrow_beam_sees_a_disc_while_it_touches_it():
    angles = np.radians(np.arange(-20, 20, 0.05))
    x, y = 7 * np.cos(angles), 7 * np.sin(angles)
    seen = detect_each(rig({"x": 1, "range_m": 8, "fov_deg": 1}, host=ROBOT), at(ROBOT, x, y), ROBOT.body())[0]
    spare = np.arcsin(1 / np.hypot(x - 1, y)) + np.radians(0.5) - np.abs(np.arctan2(y, x - 1))
    clear = np.abs(spare) > 1e-3
    assert seen.any()
    assert np.array_equal(seen[clear], spare[clear] > 0)


def test_range_is_measured_to_the_nearest_face():
    assert sees({}, at(CAR, 2.25 + 69.9 + 2.25)) == [True]
    assert sees({}, at(CAR, 2.25 + 70.1 + 2.25)) == [False]


def test_nothing_is_seen_nearer_than_the_least_range():
    assert sees({"min_range_m": 1}, at(CAR, 4.5 + 0.8)) == [False]
    assert sees({"min_range_m": 1}, at(CAR, 4.5 + 1.2)) == [True]


def test_a_truck_hides_a_car_but_not_on_the_ring_tests():
    bodies = at(TRUCK, 20), at(CAR, 45)
    assert sees({"z": 1.0}, *bodies) == [True, False]
    assert detect_each(rig({"z": 1.0}), scenes(*bodies).bodies, CAR.body()).all()


def test_a_truck_shows_over_a_car():
    assert sees({"z": 1.0, "vertical_fov_deg": 20}, at(CAR, 20), at(TRUCK, 35)) == [True, True]


def test_the_host_hides_what_is_behind_it():
    assert sees({"yaw_deg": 180}, at(CAR, -20)) == [False]
    assert sees({"x": -2.25, "yaw_deg": 180}, at(CAR, -20)) == [True]


def test_a_positive_pitch_looks_down_at_the_ground():
    # The beam's upper edge falls 5°, and so passes under a car's 0.2 m of clearance after 0.3 / tan 5° = 3.43 m.
    assert sees({"pitch_deg": 10}, at(CAR, 4.5 + 3.3)) == [True]
    assert sees({"pitch_deg": 10}, at(CAR, 4.5 + 3.6)) == [False]
    assert sees({"pitch_deg": -10}, at(CAR, 4.5 + 3.6)) == [True]


def test_the_ground_stops_a_ray():
    uphill = np.array([[-np.sin(0.1), 0, np.cos(0.1), 0]])
    assert sees({}, at(CAR, 40), ground=uphill) == [False]


def test_a_motorcycle_slips_between_two_rays():
    lidar, between = {"fov_deg": 90, "resolution_deg": 4}, 50 * np.tan(np.radians(2))
    assert sees(lidar, at(MOTORCYCLE, 52.25, between)) == [False]
    assert sees(lidar, at(MOTORCYCLE, 52.25, 2 * between)) == [True]
    assert sees({"fov_deg": 90}, at(MOTORCYCLE, 52.25, between)) == [True]


def test_a_car_slips_between_two_layers():
    layers = {"z": 0.85, "vertical_fov_deg": 30, "vertical_resolution_deg": 2}  # at ±1°, which is 0.65 m at 37 m
    assert sees(layers, at(CAR, 4.5 + 35)) == [True]
    assert sees(layers, at(CAR, 4.5 + 39)) == [False]


def test_a_part_detects_what_any_of_its_beams_does():
    bodies = at(CAR, 60), at(CAR, 10, 8)
    assert sees({}, *bodies) == [True, False]
    assert sees({"more_beams": [{"range_m": 20, "fov_deg": 120}]}, *bodies) == [True, True]


@pytest.mark.parametrize(("fov_deg", "behind"), [(360, True), (358, True), (300, False)])
def test_a_very_wide_view_wraps_round(fov_deg, behind):
    mast = {"x": 0, "z": 2.0, "fov_deg": fov_deg, "vertical_fov_deg": 30}
    assert sees(mast, at(CAR, 30), at(CAR, -10, 20), at(CAR, -30)) == [True, True, behind]


def test_noise_turns_a_beam_uniformly_within_its_bounds():
    degrees = np.array([0.0, 0.75, 1.6])  # by which the beam misses each disc's edge
    bearings = np.arcsin(1 / 6) + np.radians(degrees + 0.005)
    sensor, shares = rig({"x": 0.99, "fov_deg": 0.01}, host=ROBOT), []
    for x, y in zip(1.01 + 6 * np.cos(bearings), 6 * np.sin(bearings), strict=True):
        shares.append(detect(sensor, scenes(at(ROBOT, x, y), frames=4000), ROBOT.body(), 3, 1.5).mean())
    assert shares[:2] == pytest.approx([0.5, 0.25], abs=0.025)
    assert shares[2] == 0


def test_noise_follows_the_sensor_and_the_seed_not_the_batch():
    span, others = scenes(at(CAR, 30, 5.8), frames=300), [{"y": 0.3}, {"yaw_deg": 1}]
    alone = detect(rig({}), span, CAR.body(), 7, 1.5)[0]
    assert 0.1 < alone.mean() < 0.95
    assert np.array_equal(detect(rig(*others, {}), span, CAR.body(), 7, 1.5)[2], alone)
    assert not np.array_equal(detect(rig({}), span, CAR.body(), 8, 1.5)[0], alone)


def dense_fan(sensor, bodies):
    """The share of 240 × 40 rays over the field of view that each body stops; bodies[0] is the host."""
    across = np.radians(sensor["fov_deg"]) * np.linspace(-0.5, 0.5, 240)[:, None]
    up = np.radians(sensor["vertical_fov_deg"]) * np.linspace(-0.5, 0.5, 40)
    rays = np.stack(np.broadcast_arrays(np.cos(across), np.sin(across), np.tan(up)), -1).reshape(-1, 3)
    (cy, cp), (sy, sp) = (f(np.radians([sensor["yaw_deg"], sensor["pitch_deg"]])) for f in (np.cos, np.sin))
    turn = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]]) @ np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    rays = rays @ turn.T / np.linalg.norm(rays, axis=1, keepdims=True)
    distances = []
    for body in bodies:
        start = body["axes"] @ (np.array([2.26, 0, sensor["z"]]) - body["centre"])
        faces = (np.array([[[-1]], [[1]]]) * body["half"] - start) / (rays @ body["axes"].T + 1e-15)
        enter, leave = faces.min(axis=0).max(axis=1), faces.max(axis=0).min(axis=1)
        distances.append(np.where((enter >= 0) & (enter <= leave) & (enter <= sensor["range_m"]), enter, np.inf))
    hits = np.where(np.isfinite(np.min(distances, axis=0)), np.argmin(distances, axis=0), len(bodies))
    return np.bincount(hits, minlength=len(bodies) + 1)[1:-1] / len(rays)


def test_four_rays_agree_with_a_dense_fan():
    rng, ours, theirs = np.random.default_rng(0), [], []
    for _ in range(120):
        sensor = {"z": rng.uniform(0.3, 1.4), "yaw_deg": rng.uniform(-40, 40), "pitch_deg": rng.uniform(-5, 5)}
        sensor |= {"fov_deg": rng.uniform(5, 70), "vertical_fov_deg": rng.uniform(4, 20), "range_m": 45}
        x = 10 + 7 * np.arange(6) + rng.uniform(-1, 1, 6)
        bodies = at(CAR, x, rng.uniform(-14, 14, 6), rng.uniform(0, np.pi, 6))
        ours += sees(sensor, bodies)
        theirs += dense_fan(sensor, [CAR.body()[0], *bodies]).tolist()
    ours, theirs = np.array(ours), np.array(theirs) > 0
    assert 0.3 < theirs.mean() < 0.7
    assert (ours & ~theirs).mean() < 0.005  # slivers between the fan's rays
    assert (theirs & ~ours).mean() < 0.02  # gaps between ours


@given(st.floats(-80, 80), st.floats(1, 170), st.floats(6, 60), st.floats(-30, 30), st.floats(0, 3.1))
def test_a_mirrored_sensor_sees_the_mirrored_scene(yaw, fov, x, y, heading):
    def seen(side):
        return sees({"y": 0.4 * side, "yaw_deg": yaw * side, "fov_deg": fov}, at(CAR, x, y * side, heading * side))

    assert seen(1) == seen(-1)
