"""Both physics against closed forms, and against each other."""

import numpy as np
import pytest

from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.kinematic import KinematicWorld
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.state import GRAVITY
from roadbed.envs.world.world import Placement

both = pytest.mark.parametrize("physics", [BulletWorld, KinematicWorld])


def alone(physics, speed, **settings):
    world = physics(Scenario(vehicles=0, wheel_speed_noise=0, **settings))
    world.reset(0, [Placement(route="main:1", distance_m=100, speed_mps=speed)])
    return world, world.vehicles.reshape(-1)[0]


def run(world, decisions):
    for _ in range(decisions):
        world.step()


def stopping_distance(physics, **settings):
    world, host = alone(physics, 28, **settings)
    world.drive(..., -20, 0)
    run(world, 150)
    assert abs(host["speed"]) < 1e-3
    return host["x"] - 100


def turn_radius(physics, speed, wheel_angle, wheelbase, **settings):
    world, host = alone(physics, speed, **settings)
    for _ in range(60):
        world.drive(..., speed - host["speed"], np.tan(wheel_angle) / wheelbase)
        world.step()
    return host["speed"] / host["yaw_rate"]


@both
@pytest.mark.parametrize("friction", [0.9, 0.4])
def test_a_full_stop_takes_the_distance_that_friction_allows(physics, friction):
    coarse, fine = (stopping_distance(physics, friction=friction, physics_hz=hz) for hz in (20, 40))
    assert coarse == pytest.approx(28**2 / (2 * friction * GRAVITY), rel=0.05)
    assert fine == pytest.approx(coarse, rel=0.03)


@both
@pytest.mark.parametrize(
    ("host", "wheelbase", "speed", "degrees"),
    [
        ("car", 2.7, 5, 15),
        ("car", 2.7, 15, 3),
        ("car", 2.7, 30, 0.7),
        ("truck", 6.5, 15, 4),
        ("motorcycle", 1.45, 20, 1),
    ],
)
def test_a_steady_turn_follows_the_bicycle_model(physics, host, wheelbase, speed, degrees):
    angle = np.radians(degrees)
    coarse, fine = (turn_radius(physics, speed, angle, wheelbase, host=host, physics_hz=hz) for hz in (20, 40))
    assert coarse == pytest.approx(wheelbase / np.tan(angle), rel=0.05)
    assert fine == pytest.approx(coarse, rel=0.03)


@both
def test_past_the_friction_limit_a_car_skids(physics):
    world, host = alone(physics, 25, friction=0.5)
    world.drive(..., 0, 0.05)  # asks for 31 m/s²
    path = []
    for _ in range(30):
        world.step()
        path.append((host["x"], host["y"]))
    accelerations = np.hypot(*np.diff(path, 2, axis=0).T) * 10**2
    assert 0.8 * 0.5 * GRAVITY < accelerations.max() < 1.05 * 0.5 * GRAVITY


def test_a_car_dives_under_braking_and_rolls_out_of_a_bend():
    world, _ = alone(BulletWorld, 28)
    world.drive(0, -8, 0)
    run(world, 15)
    assert -4 < np.degrees(world.bodies()["axes"][0, 0, 2]) < -1
    world.drive(0, 0, 0.015)
    run(world, 20)
    assert 1 < np.degrees(world.bodies()["axes"][0, 1, 2]) < 6  # turning left lifts the left side


@pytest.mark.parametrize("hz", [20, 40])
def test_a_collision_keeps_momentum(hz):
    world = BulletWorld(Scenario(vehicles=1, friction=0.05, physics_hz=hz))
    moving = Placement(route="main:1", distance_m=100, speed_mps=20, control="direct")
    world.reset(0, [moving, Placement(route="main:1", distance_m=120, vehicle="van", control="direct")])
    while not world.vehicles["crashed"].any():
        world.step()
    world.step()
    assert world.vehicles["speed"] @ [1500, 2600] == pytest.approx(20 * 1500, rel=0.02)
    assert world.vehicles["speed"][1] > 6
    assert world.vehicles["struck"].tolist() == [1, 0]


@pytest.mark.parametrize("host", ["car", "van", "truck", "motorcycle", "robot"])
def test_the_two_physics_answer_the_same_commands_alike(host):
    ends = []
    for physics in (BulletWorld, KinematicWorld):
        world, vehicle = alone(physics, 12, host=host)
        for step in range(100):
            world.drive(..., 1.5 * np.sin(step / 9) - 3 * (40 < step < 50), 0.02 * np.sin(step / 5))
            world.step()
        ends.append([vehicle[name] for name in ("x", "y", "speed")])
    assert ends[0] == pytest.approx(ends[1], abs=0.1)


@pytest.mark.parametrize("host", ["car", "truck", "motorcycle", "robot"])
def test_wild_commands_never_tip_a_vehicle_over(host):
    world, _ = alone(BulletWorld, 14, host=host)
    for acceleration, steering in np.random.default_rng(0).uniform([-8, -0.3], [12, 0.3], (80, 2)):
        world.drive(0, acceleration, steering)
        run(world, 4)
        assert world.bodies()["axes"][0, 2, 2] > 0.9


@both
def test_a_building_stops_no_one_who_keeps_to_the_road_and_wrecks_one_who_does_not(physics):
    world = physics(Scenario(road="intersection", vehicles=0))
    start = [Placement(route="south-in > east-out", distance_m=370, speed_mps=8)]
    world.reset(0, start)
    run(world, 100)
    assert not world.vehicles["crashed"].any()
    world.reset(0, start)
    world.drive(..., 0, -0.06)
    run(world, 40)
    assert world.vehicles["off_road"].all()
    struck = world.bodies().reshape(-1)[world.vehicles["struck"].item()]
    assert struck["centre"][:2].tolist() == [23, -23]
