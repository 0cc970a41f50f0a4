"""Scripted traffic: safe, alive, as dense as asked, and the same in any batch."""

from pathlib import Path

import numba
import numpy as np
import pytest

from roadbed.envs.inputs import InputError
from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.kinematic import KinematicWorld, reset_world, step_world
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.world import Placement

EXAMPLES = Path(__file__).parents[2] / "examples"
SCENARIOS = {
    "highway": Scenario(),
    "jam": Scenario(vehicles=40, density_per_km=60),
    "curved": Scenario(road="curved-highway", density_per_km=25),
    "snow": Scenario(road="curved-highway", friction=0.2),
    "robots": Scenario(road="robot-highway", host="robot"),
    "intersection": Scenario(road="intersection"),
    "queues": Scenario(road="intersection", density_per_km=30),
    "all-way-stop": Scenario(road="intersection", junction_rule="all-way-stop"),
    "own-files": Scenario(road=str(EXAMPLES / "roads/t-junction.toml"), host=str(EXAMPLES / "vehicles/minibus.toml")),
}


def record(world, frames, every=1):
    """VEHICLE (frames, …)."""
    history = []
    for _ in range(frames):
        for _ in range(every):
            world.step()
        history.append(world.vehicles.copy())
    return np.array(history)


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.parametrize(
    "physics", [BulletWorld, lambda scenario: KinematicWorld(scenario, 8)], ids=["bullet", "kinematic"]
)
def test_traffic_keeps_moving_on_the_road_without_a_crash(name, physics):
    world = physics(SCENARIOS[name])
    world.reset(11)
    history, clocks = record(world, 300, every=10), world.arrays.clocks
    assert not clocks["crashes"].any()
    assert not clocks["towed"].any()
    assert not history["off_road"].any()
    assert (history["speed"][-120:].max(axis=0) > 1).all()
    assert clocks["spawned"].mean() > world.scenario.vehicles + 1
    if world.road.has_junction:
        assert (clocks["crossings"] > 60).all()


@pytest.mark.parametrize("name", SCENARIOS)
def test_no_start_leads_to_a_crash(name):
    world = KinematicWorld(SCENARIOS[name].but(settle_s=0), 300)
    world.reset(0)
    world.step(100)
    assert not world.clocks["crashes"].any()


@pytest.mark.parametrize("density", [10, 25, 50])
def test_the_density_around_the_host_holds(density):
    world = KinematicWorld(Scenario(vehicles=40, density_per_km=density), 8)
    world.reset(0)
    world.step(6000)
    x = record(world, 30, every=50)["x"]
    reach = 1000 * 41 / density / 3 / 4  # half of the way to the edge
    assert (np.abs(x - x[..., :1]) < reach).sum(axis=-1).mean() == pytest.approx(41 / 2, rel=0.15)


def test_vehicles_appear_only_out_of_sight_and_with_new_ids():
    world = KinematicWorld(Scenario(vehicles=5))
    world.reset(0)
    history = record(world, 3000)[:, 0]
    new = history["id"][1:] != history["id"][:-1]
    assert np.array_equal(new, np.abs(np.diff(history["x"], axis=0)) > 5)
    assert np.abs(history["x"] - history["x"][:, :1])[1:][new].min() > 75
    assert len(np.unique(history["id"])) == 6 + new.sum() > 10


@pytest.mark.parametrize(("allowed", "passes"), [(True, True), (False, False)])
def test_a_fast_driver_overtakes_only_when_allowed(allowed, passes):
    world = KinematicWorld(Scenario(lane_changes=allowed, wheel_speed_noise=0))
    truck = Placement(route="main:0", distance_m=150, speed_mps=20, vehicle="truck", control="reference-speed")
    world.reset(0, [Placement(route="main:0", distance_m=0, speed_mps=30), truck])
    world.step(1200)
    car, truck = world.vehicles[0]
    assert (car["x"] > truck["x"]) == passes
    assert (car["lane"], car["crashed"]) == (0, False)
    if not passes:  # IDM's equilibrium gap
        assert car["gap"] == pytest.approx((2 + 20 * car["headway"]) / np.sqrt(1 - (20 / 30) ** 4), rel=0.01)


@pytest.mark.parametrize("road", ["highway", "intersection"])
def test_traffic_brakes_for_a_host_that_stops(road):
    world = KinematicWorld(Scenario(road=road), 100)
    world.reset(0)
    world.follow_speed(np.s_[:, 0], 0)
    world.step(600)
    assert not world.clocks["crashes"].any()
    if road == "intersection":  # nor does it hold up the other arms
        assert np.median(world.clocks["crossings"]) > 10


def test_a_scripted_host_keeps_meeting_the_junction():
    world = KinematicWorld(Scenario(road="intersection"), 50)
    world.reset(0)
    hosts = record(world, 300)[..., 0]
    assert (np.hypot(hosts["x"], hosts["y"]) < 50).mean() > 0.6
    assert (hosts["to_junction"] < 0).any(axis=0).mean() > 0.9


@pytest.mark.parametrize("rule", ["give-way", "all-way-stop"])
def test_only_an_all_way_stop_halts_a_lone_driver(rule):
    world = KinematicWorld(Scenario(road="intersection", junction_rule=rule))
    world.reset(0, [Placement(route="south-in > north-out", distance_m=300, speed_mps=12)])
    host = record(world, 250)[:, 0, 0]
    assert host["distance"][-1] > 430
    assert (host["speed"].min() < 0.3) == (rule == "all-way-stop")


def test_inattentive_drivers_crash_and_wrecks_are_cleared():
    world = KinematicWorld(Scenario(road="intersection", inattentive=0.5), 4)
    world.reset(0)
    world.step(3000)
    assert (world.clocks["crashes"] > 0).all()
    before = world.clocks["crossings"].copy()
    world.step(1000)
    assert (world.clocks["crossings"] > before + 15).all()


@numba.njit  # not cached, since a cached copy would outlive an edit to the world
def fused(worlds, world, seed, decisions):
    reset_world(worlds, world, seed)
    for _ in range(decisions):
        step_world(worlds, world)


def test_a_world_depends_on_its_seed_alone():
    scenario = Scenario(road="intersection", inattentive=0.3)
    many, one, inside = KinematicWorld(scenario, 40), KinematicWorld(scenario), KinematicWorld(scenario, 2)
    many.reset(7)
    many.step(50)
    many.reset(100)
    many.step(300)
    one.reset([133])
    record(one, 300)
    fused(inside.arrays, 1, 133, 300)
    assert many.vehicles[33].tolist() == one.vehicles[0].tolist() == inside.vehicles[1].tolist()
    assert many.vehicles[32].tolist() != one.vehicles[0].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"density_per_km": 200}, "too full"),
        ({"road": "intersection", "vehicles": 1000}, "too full"),
        ({"road": "hihgway"}, "did you mean 'highway'"),
        ({"mix": {"lorry": 1}}, "unknown vehicle 'lorry'"),
        ({"mix": {"car": 0}}, "at least one share"),
        ({"road": "intersection", "host": "truck", "host_route": "south-in > east-out"}, "too tight for a truck"),
        ({"physics_hz": 25}, "multiple of decision_hz"),
        ({"vehicels": 3}, "did you mean 'vehicles'"),
    ],
)
def test_an_impossible_scenario_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        KinematicWorld(Scenario.parse(settings, "scenario"))
