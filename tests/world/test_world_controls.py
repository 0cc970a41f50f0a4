"""Vehicles that are placed by hand and controlled from outside, under both physics."""

import numpy as np
import pytest

from roadbed.envs.inputs import InputError
from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.kinematic import KinematicWorld
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.state import FASTER, LEFT
from roadbed.envs.world.world import Placement


@pytest.fixture(params=[BulletWorld, KinematicWorld])
def start(request):
    def started(*placements, **settings):
        world = request.param(Scenario(**({"wheel_speed_noise": 0} | settings)))
        world.reset(0, placements or None)
        return world, world.vehicles.reshape(-1)

    return started


def watch(world, vehicle, field, decisions):
    values = []
    for _ in range(decisions):
        world.step()
        values.append(vehicle[field])
    return np.array(values)


def test_a_reference_speed_is_followed_within_the_limits(start):
    world, (host,) = start(Placement(route="main:0", distance_m=0, speed_mps=5))
    world.follow_speed(..., 25)
    rising = watch(world, host, "speed", 100)
    world.follow_speed(..., 0)
    falling = watch(world, host, "speed", 100)
    assert (np.diff(rising).max() * 10, np.diff(falling).min() * 10) == pytest.approx((3, -6), abs=0.01)
    assert (rising[-1], falling[-1]) == pytest.approx((25, 0), abs=0.01)


def test_noise_shakes_a_held_speed_about_its_reference(start):
    held = Placement(route="main:0", distance_m=0, speed_mps=10, control="reference-speed")
    world, (host,) = start(held, wheel_speed_noise=0.1)
    speeds = watch(world, host, "speed", 1000)
    assert speeds.mean() == pytest.approx(10, abs=0.1)
    assert 0.1 < speeds.std() < np.abs(speeds - 10).max() < 1


def test_manoeuvres_change_lane_and_speed_once(start):
    world, (host,) = start(Placement(route="main:1", distance_m=0, speed_mps=20))
    for manoeuvre in (LEFT, FASTER, LEFT):  # there is no lane for the second LEFT
        world.manoeuvre(..., manoeuvre)
        watch(world, host, "y", 80)
    assert (host["lane"], host["y"], host["speed"]) == pytest.approx((2, 3.7, 23), abs=0.05)


def test_steering_moves_a_vehicle_across_the_lanes_and_off_the_road(start):
    world, (host,) = start(Placement(route="main:0", distance_m=0, speed_mps=20))
    world.drive(..., 0, 0.002)
    for _ in range(60):
        world.step()
        lane = min(int(host["y"] / 3.7 + 1.5), 2)
        assert host["lane"] == host["route"] == lane
        assert (host["offset"], host["heading_error"]) == pytest.approx((host["y"] - 3.7 * (lane - 1), host["sin"]))
        assert host["off_road"] == (host["y"] > 1.5 * 3.7 + 1)
    assert host["off_road"]


@pytest.mark.parametrize("road", ["curved-highway", "intersection"])
def test_following_the_advice_is_driving_as_the_scripted_driver_does(start, road):
    (scripted, expected), (advised, vehicles) = (start(road=road, lane_changes=False) for _ in range(2))
    for _ in range(60):
        advised.drive(..., advised.vehicles["advised_acceleration"], advised.vehicles["advised_steering"])
        advised.step()
        scripted.step()
    assert vehicles["x"] == pytest.approx(expected["x"])
    assert vehicles["y"] == pytest.approx(expected["y"])


def test_the_records_place_a_vehicle_where_the_road_says_it_is(start):
    world, (host,) = start(Placement(route="east-in > south-out", distance_m=380, speed_mps=6), road="intersection")
    assert host["to_junction"] == pytest.approx(20 - 2.25)
    for _ in range(100):
        world.step()
        x, y, heading = world.road.poses(host["route"], host["distance"])
        beside = x - host["offset"] * np.sin(heading), y + host["offset"] * np.cos(heading)
        assert beside == pytest.approx((host["x"], host["y"]), abs=0.01)
        assert abs(host["offset"]) < 0.25
    assert (host["sin"], host["to_junction"]) == pytest.approx((-1, np.inf), abs=0.01)


@pytest.mark.parametrize(("control", "crashes"), [("reference-speed", True), ("scripted", False)])
def test_two_cars_that_arrive_together_crash_unless_one_gives_way(start, control, crashes):
    host = Placement(route="south-in > north-out", distance_m=360, speed_mps=10, control=control)
    other = Placement(route="west-in > east-out", distance_m=362, speed_mps=10, control="reference-speed")
    world, vehicles = start(host, other, road="intersection")
    watch(world, vehicles[0], "x", 150)
    assert vehicles["crashed"].tolist() == [crashes] * 2
    assert (vehicles["distance"] > 440).tolist() == [not crashes] * 2


def test_a_bad_command_or_placement_is_refused_and_changes_nothing(start):
    world, vehicles = start()
    before = vehicles.tolist()
    for mistake in (
        lambda: world.drive(..., 1.0, np.nan),
        lambda: world.follow_speed(..., [1, 2]),
        lambda: world.follow_speed(..., "fast"),
        lambda: world.manoeuvre(..., 5),
        lambda: world.reset(0, []),
        lambda: world.reset(0, [Placement(route="main:3", distance_m=0)]),
        lambda: world.reset(0, [Placement(route="main:0", distance_m=1e9)]),
        lambda: world.reset(0, [Placement(route="main:0", distance_m=0, vehicle="robot")]),
    ):
        with pytest.raises(InputError):
            mistake()
    assert vehicles.tolist() == before
