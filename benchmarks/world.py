"""The world: its physics against closed forms, hours of traffic, and its speed."""

import math
import os

os.environ["NUMBA_NUM_THREADS"] = "1"  # every figure here is for one core

import numpy as np
from figures import figure, rate

from roadbed.envs.world.bullet import BulletWorld
from roadbed.envs.world.kinematic import KinematicWorld
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.state import GRAVITY
from roadbed.envs.world.world import Placement

HOUR = 36_000  # decisions


def placed(scenario, *placements):
    world = BulletWorld(scenario)
    world.reset(0, [Placement(route="main:1", control="direct", **placement) for placement in placements])
    return world


def stopping_distance(scenario):
    """As a share of v² / 2µg."""
    world = placed(scenario, {"distance_m": 0, "speed_mps": 28})
    world.drive(0, -20, 0)
    while world.vehicles["speed"][0] > 1e-3:
        world.step()
    return world.vehicles["x"][0] / (28**2 / (2 * scenario.friction * GRAVITY))


def turn_radius(scenario):
    """At 15 m/s with the wheels at 3°, as a share of the bicycle model's."""
    world = placed(scenario, {"distance_m": 0, "speed_mps": 15})
    host, curvature = world.vehicles[0], math.tan(math.radians(3)) / world.kinds[0].wheelbase_m
    for _ in range(80):
        world.drive(0, 15 - host["speed"], curvature)
        world.step()
    return host["speed"] / host["yaw_rate"] * curvature


def momentum(scenario):
    """Just after a car hits a standing van on ice, as a share of that before."""
    car, van = {"distance_m": 0, "speed_mps": 20}, {"distance_m": 20, "vehicle": "van"}
    world = placed(scenario.but(friction=0.05), car, van)
    masses = [world.kinds[kind].mass_kg for kind in world.vehicles["kind"]]
    while not world.vehicles["crashed"].any():
        world.step()
    world.step()
    return world.vehicles["speed"] @ masses / (20 * masses[0])


def closed_forms():
    for measure in (stopping_distance, turn_radius, momentum):
        name = measure.__name__.replace("_", " ")
        coarse, fine = (measure(Scenario(physics_hz=hz)) for hz in (20, 40))
        figure(f"Bullet, {name}: off its closed form by", 100 * abs(coarse - 1), "%", at_most=5)
        figure(f"Bullet, {name}: moved by halving the step", 100 * abs(fine / coarse - 1), "%", at_most=3)


def hours():
    scenarios = [Scenario(density_per_km=density) for density in (5, 16, 30, 60)]
    scenarios += [Scenario(road="curved-highway", density_per_km=density) for density in (5, 16, 30, 60)]
    scenarios += [Scenario(road="robot-highway", host="robot", density_per_km=140)]
    scenarios += [Scenario(road="intersection", density_per_km=density) for density in (10, 30)]
    scenarios += [Scenario(road="intersection", density_per_km=30, junction_rule="all-way-stop")]
    for scenario in scenarios:
        with BulletWorld(scenario) as world:
            world.reset(1)
            vehicles, strayed, moved_at, longest_wait = world.vehicles, set(), np.zeros(scenario.vehicles + 1), 0
            for step in range(HOUR):
                world.step()
                strayed.update(vehicles["id"][vehicles["off_road"]])
                moved_at[vehicles["speed"] > 0.2] = step
                longest_wait = max(longest_wait, step - moved_at.min())
            name = f"Bullet hour, {scenario.road}, {scenario.density_per_km:g}/km"
            name += f", {scenario.junction_rule}" if world.road.has_junction else ""
            faults = world.clock["crashes"] + world.clock["towed"] + len(strayed)
            figure(f"{name}: faults", faults, "vehicles", at_most=0)  # crashed, gridlocked or off the road
            if world.road.has_junction:
                figure(f"{name}: crossings", world.clock["crossings"], "vehicles")
                figure(f"{name}: longest halt", longest_wait / scenario.decision_hz, "s", at_most=60)


def stepping(world, decisions):
    """Decisions a second."""
    world.reset(0)

    def work():
        for _ in range(decisions):
            world.step()
        return decisions * len(world.arrays.clocks)

    return rate(work, seconds=1.0)


def speed():
    world = BulletWorld(Scenario())
    world.reset(0)
    angles = np.linspace(0, math.tau, 20, endpoint=False)
    beams = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(20)])

    def with_rays():
        for _ in range(100):
            world.step()
            host = world.bodies()[0]
            directions = beams @ host["axes"]
            world.cast(host["centre"] + 2.5 * directions, host["centre"] + 70 * directions)
        return 100 / world.scenario.decision_hz

    figure("Bullet, 21 vehicles and 20 rays", rate(with_rays), "sim s/s", at_least=250)
    figure("Bullet reset", 1000 / rate(lambda: world.reset(0) or 1, seconds=1.0), "ms")
    for road in ("highway", "intersection"):
        figure(f"Bullet, {road}, 21 vehicles", stepping(BulletWorld(Scenario(road=road)), 100), "steps/s")
        decisions = stepping(KinematicWorld(Scenario(road=road), 256), 20)
        figure(f"Kinematic, {road}, 256 worlds of 21 vehicles", decisions, "steps/s")
        figure(f"Kinematic, {road}, vehicle updates", 21 * decisions, "1/s")

    for name, make in (("Bullet", BulletWorld), ("Kinematic", lambda s: KinematicWorld(s, 5000 // s.vehicles))):
        base, *costs = (1 / stepping(make(Scenario(vehicles=n)), 10) / (n + 1) for n in (20, 200, 1000))
        for vehicles, cost in zip((200, 1000), costs, strict=True):
            figure(f"{name}, cost per vehicle at {vehicles} over that at 20", cost / base, "×", at_most=2)


if __name__ == "__main__":
    closed_forms()
    speed()
    hours()
