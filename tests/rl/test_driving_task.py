"""The driving task against geometry and closed forms, under both physics."""

import json
import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rl.env_cases import make

from roadbed.envs.inputs import InputError
from roadbed.envs.rl.observations import COLUMNS, OWN
from roadbed.envs.rl.policies import evaluate
from roadbed.envs.sensing.detection import detect
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.traffic.region import Region
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.state import LEFT, SLOWER

PHYSICS = pytest.mark.parametrize("physics", ["kinematic", "bullet"])
EXAMPLES = Path(__file__).parents[2] / "examples"
COAST = np.zeros(2, np.float32)
RADAR = {"x": 2.25, "y": 0, "z": 0.5, "range_m": 70, "fov_deg": 20, "price": 0.02}


def placed(env, *vehicles):
    """Start with the vehicles (route, distance, speed), of which all but the host hold their speed."""
    placements = [
        {"route": route, "distance_m": distance, "speed_mps": speed, "control": "direct"}
        for route, distance, speed in vehicles
    ]
    return named(env, env.reset(seed=0, options={"placements": placements})[0])


def named(env, observation):
    return dict(zip(env.unwrapped.observation_names, observation.tolist(), strict=True))


def run_out(env, action):
    steps = [env.step(action)]
    while not (steps[-1][2] or steps[-1][3]):
        steps.append(env.step(action))
    return steps


@pytest.mark.parametrize("road", ["highway", "intersection"])
@pytest.mark.parametrize("observation", ["ranges", "neighbours", "detected", "camera"])
@pytest.mark.parametrize("action", ["continuous", "manoeuvre", "speed"])
def test_both_physics_have_the_same_spaces_and_start(road, observation, action):
    envs = [make(f"{road}-{physics}", observation=observation, action=action) for physics in ("kinematic", "bullet")]
    assert envs[0].observation_space == envs[1].observation_space
    assert envs[0].action_space == envs[1].action_space
    first = [env.reset(seed=7)[0] for env in envs]
    assert first[0] == pytest.approx(first[1], abs=1e-3)
    for env in envs:
        assert env.step(env.action_space.sample())[0] in env.observation_space
        env.close()


@PHYSICS
def test_ranges_match_geometry_to_five_millimetres(physics):
    env = make(f"highway-{physics}")
    seen = placed(env, ("main:1", 1000, 25), ("main:1", 1040, 20), ("main:2", 1000, 25), ("main:1", 1060, 20))
    ranges = env.unwrapped.sensed().ranges
    assert ranges[0] == pytest.approx(40 - 4.5 - 0.01, abs=0.005)  # rays start 1 cm outside the body
    assert ranges[6] == pytest.approx(3.7 - 1.8 - 0.01, abs=0.005)
    assert ranges[14] == math.inf
    assert env.unwrapped.sensed().detected.tolist() == [False, True, True, False]
    assert (seen["range_0"], seen["range_14"]) == pytest.approx((0.3549, 1), abs=1e-4)
    assert (seen["closing_0"], seen["closing_6"]) == pytest.approx((5 / 30, 0), abs=1e-4)


@PHYSICS
def test_a_ray_meets_a_wall_that_a_wide_beam_ignores(physics):
    left = {"x": 0, "y": 0.9, "z": 0.5, "yaw_deg": 90, "range_m": 30, "price": 0}
    env = make(f"intersection-{physics}", layout={"sensors": [left | {"fov_deg": 0.01}, left | {"fov_deg": 30}]})
    placed(env, ("south-in > north-out", 390, 0))
    assert env.unwrapped.sensed().ranges == pytest.approx([8 + 1.75 - 0.9 - 0.01, math.inf], abs=0.005)


def test_hard_braking_pitches_the_body_but_does_not_blind_it():
    env = make("highway-bullet")
    placed(env, ("main:1", 1000, 30), ("main:1", 1070, 30))
    for _ in range(10):
        env.step(np.array([-1, 0], np.float32))
    host, leader = env.unwrapped.world.bodies()
    assert host["axes"][0, 2] < -math.sin(math.radians(1))
    assert env.unwrapped.sensed().ranges[0] == pytest.approx(leader["centre"][0] - host["centre"][0] - 4.5, abs=0.05)


SENSORS = st.fixed_dictionaries(
    {
        "yaw_deg": st.floats(-180, 180),
        "pitch_deg": st.floats(-20, 20),
        "fov_deg": st.sampled_from([0.2, 2, 20, 90, 170, 200, 360]),
        "vertical_fov_deg": st.sampled_from([4, 30, 100]),
        "range_m": st.floats(5, 90),
    }
)


@settings(max_examples=15)
@given(st.lists(SENSORS, min_size=1, max_size=30), st.integers(0, 1000), st.sampled_from(["highway", "intersection"]))
def test_detections_are_those_of_the_sensor_tests(sensors, seed, road):
    layout = Layout(sensors=[{"x": 0, "y": 0, "z": 1.8, "price": 0} | sensor for sensor in sensors])
    env = make(f"{road}-kinematic", layout=layout, observation="detected", density_per_km=30)
    env.reset(seed=seed)
    world, host = env.unwrapped.world, env.unwrapped.world.kinds[0]
    bodies = world.bodies()[0]
    scenes = Scenes.around(bodies[:1], bodies[1:], np.zeros(len(bodies) - 1, int), host, Region(radius_m=500))
    expected = scenes.sightings["id"][detect(Rig.of(layout, host), scenes, host.body()).any(axis=0)]
    assert sorted(bodies["id"][env.unwrapped.sensed().detected]) == sorted(expected)


@PHYSICS
def test_the_table_lists_the_nearest_first_and_only_those_detected(physics, tmp_path):
    design = tmp_path / "design.json"
    design.write_text(json.dumps({"format": 1, "kind": "layout", "vehicle": "car", "sensors": [RADAR]}))
    traffic = ("main:1", 1000, 25), ("main:1", 1035, 19), ("main:0", 986, 28), ("main:1", 1200, 25)
    rows = {}
    for observation in ("neighbours", "detected"):
        env = make(f"highway-{physics}", observation=observation, layout=design, neighbours=3)
        rows[observation] = np.reshape(list(placed(env, *traffic).values())[len(OWN) :], (3, len(COLUMNS)))
    ahead, behind = [1, 0.5, 0, -0.1, 0, 1, 0, 0.225], [1, -0.2, -3.7 / 70, 0.05, 0, 1, 0, 0.225]
    assert rows["neighbours"] == pytest.approx(np.array([behind, ahead, [0] * 8]), abs=1e-5)
    assert rows["detected"] == pytest.approx(np.array([ahead, [0] * 8, [0] * 8]), abs=1e-5)
    with pytest.raises(InputError, match="made for the vehicle 'car', not for 'van'"):
        make(f"highway-{physics}", host="van", layout=design)


@PHYSICS
def test_an_empty_road_at_the_limit_pays_the_closed_form(physics):
    env = make(f"highway-{physics}", shortened=False, goal_m=299)
    placed(env, ("main:0", 1000, 30))
    steps = run_out(env, COAST)
    assert len(steps) == 100
    assert sum(step[1] for step in steps) == pytest.approx(10 * (1 - 0.5) + 5, abs=1e-6)
    assert steps[-1][4]["is_success"]
    assert steps[-1][4]["distance"] == pytest.approx(300)
    assert env.step(COAST)[1:4] == (0, True, False)


@PHYSICS
def test_each_penalty_is_paid_and_the_terms_add_up(physics):
    env = make(f"highway-{physics}", shortened=False, rewards={"crash": -7})
    placed(env, ("main:0", 1000, 33), ("main:0", 1020.5, 32))
    terms = env.step(COAST)[4]["rewards"]
    assert (terms["speeding"], terms["headway"]) == pytest.approx((-2 * 0.1 * 0.1, -2 * 0.1 * (1 - 15.9 / 35)))
    steps = run_out(env, np.array([1, 0], np.float32))
    assert all(step[1] == pytest.approx(sum(step[4]["rewards"].values())) for step in steps)
    assert steps[0][4]["rewards"]["comfort"] == pytest.approx(-0.3 * 0.1 * (4 / (0.9 * 9.81)) ** 2)
    assert (steps[-1][4]["crashed"], steps[-1][4]["rewards"]["crash"], steps[-1][2]) == (True, -7, True)

    placed(env, ("main:0", 1000, 30))
    last = run_out(env, np.array([0, -0.3], np.float32))[-1][4]
    assert (last["off_road"], last["is_success"], last["rewards"]["off_road"]) == (True, False, -20)
    assert last["rewards"]["lane"] == pytest.approx(-0.1 * (env.unwrapped.world.vehicles["offset"].item() / 1.85) ** 2)


@PHYSICS
def test_running_a_junction_out_of_turn_is_penalised(physics):
    env = make(f"intersection-{physics}", shortened=False)
    seen = placed(env, ("south-in > west-out", 360, 10))
    assert (seen["turn"], seen["to_junction"]) == pytest.approx((1, 37.75 / (4 * 13.9)), abs=1e-3)
    placed(env, ("south-in > north-out", 360, 10), ("west-in > east-out", 362, 10))
    steps = run_out(env, COAST)
    assert steps[-1][4]["crashed"]
    assert steps[0][4]["rewards"]["give_way"] == 0
    assert min(step[4]["rewards"]["give_way"] for step in steps) == pytest.approx(-0.3)


@PHYSICS
@pytest.mark.parametrize("road", ["highway", "intersection"])
def test_traffic_brakes_for_a_waiting_host_until_time_runs_out(road, physics):
    env = make(f"{road}-{physics}", time_limit_s=25)
    env.reset(seed=1)
    steps = run_out(env, np.array([-0.4, 0], np.float32))
    assert (len(steps), steps[-1][2], steps[-1][3], steps[-1][4]["crashed"]) == (250, False, True, False)
    assert steps[-1][4]["speed"] == pytest.approx(0, abs=0.01)


@PHYSICS
def test_manoeuvres_and_reference_speeds_are_carried_out(physics):
    env = make(f"highway-{physics}", shortened=False, action="manoeuvre", wheel_speed_noise=0)
    placed(env, ("main:0", 1000, 30))
    for bad in (5, -1, 0.5, math.nan, [1]):
        with pytest.raises(InputError, match="action"):
            env.step(bad)
    seen = named(env, [env.step(action)[0] for action in (LEFT, SLOWER, *[1] * 80)][-1])
    assert (seen["lanes_left"], seen["lanes_right"]) == (0.5, 0.5)
    assert (seen["speed"], seen["offset"]) == pytest.approx((-0.1, 0), abs=0.01)

    env = make(f"highway-{physics}", action="speed", wheel_speed_noise=0)
    placed(env, ("main:0", 1000, 20))
    assert run_out(env, np.zeros(1, np.float32))[-1][4]["speed"] == pytest.approx(18, abs=0.01)


@pytest.mark.parametrize("road", ["Highway", "Intersection"])
@pytest.mark.parametrize("action", ["continuous", "manoeuvre", "speed"])
def test_the_task_needs_eyes(road, action):
    scripted, blind = (
        evaluate(name, f"roadbed/{road}-v0", 260, physics="kinematic", action=action) for name in ("scripted", "blind")
    )
    assert scripted.episodes["seed"].tolist() == list(range(260))
    assert scripted.success >= 0.99
    assert blind.success < 0.9
    assert not blind.episodes["off_road"].any()


@pytest.mark.parametrize(
    "own",
    [
        {"road": EXAMPLES / "roads" / "t-junction.toml", "host": EXAMPLES / "vehicles" / "minibus.toml"},
        {"road": "curved-highway", "host": "truck"},
        {"road": "curved-highway", "goal_m": 9000, "time_limit_s": 600},
        {"road": "robot-highway", "host": "robot"},
        {"vehicles": 0},
    ],
)
def test_the_scripted_driver_finishes_other_roads_in_other_vehicles(own):
    assert evaluate("scripted", "roadbed/Highway-v0", 20, physics="kinematic", **own).success == 1


def test_the_camera_sees_the_leader_and_the_speed():
    env = gym.make("roadbed/Highway-v0", physics="kinematic", observation="camera")
    host = {"route": "main:1", "distance_m": 1000, "speed_mps": 15}
    empty = env.reset(seed=0, options={"placements": [host]})[0]
    following = env.reset(seed=0, options={"placements": [host, host | {"distance_m": 1012}]})[0]
    rows, columns = np.nonzero((empty != following).any(axis=2))
    assert len(rows) > 50
    assert columns.mean() == pytest.approx(42, abs=4)
    assert empty[-1, 0].tolist() == [64, 64, 64]  # half the limit is −0.5


@PHYSICS
def test_a_mesh_host_sees_over_its_bonnet_but_not_through_its_cabin(physics):
    pytest.importorskip("yourdfpy")
    over_bonnet = {"x": 1.5, "y": 0, "z": 1.2, "range_m": 50, "fov_deg": 0.01, "vertical_fov_deg": 0.01, "price": 0}
    layout = {"vehicle": "saloon", "sensors": [over_bonnet, over_bonnet | {"yaw_deg": 180}]}
    env = make(f"highway-{physics}", host=EXAMPLES / "vehicles" / "saloon.toml", layout=layout)
    placed(env, ("main:1", 1000, 20), ("main:1", 1030, 20), ("main:1", 970, 20))
    half_length = env.unwrapped.world.kinds[0].length_m / 2
    assert env.unwrapped.sensed().ranges == pytest.approx([30 - half_length - 1.5, math.inf], abs=0.005)


@pytest.mark.parametrize("road", ["Highway", "Intersection"])
def test_dense_traffic_starts_with_room_to_brake(road):
    dense = {"density_per_km": 55, "vehicles": 40, "settle_s": 0, "time_limit_s": 5}
    assert not evaluate("scripted", f"roadbed/{road}-v0", 200, physics="kinematic", **dense).episodes["crashed"].any()
