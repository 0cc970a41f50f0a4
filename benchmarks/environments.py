"""The environments beside highway-env and SUMO, through the public API, with resets. Needs the extra `bench`.

Every environment takes uniformly random actions, drawn before the clock starts. Ours then end their episodes sooner
than the peer does, and so pay for more resets.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

import gymnasium as gym
from figures import figure, rate

import roadbed.envs  # noqa: F401

HIGHWAY, INTERSECTION = "roadbed/Highway-v0", "roadbed/Intersection-v0"
LIKE_OURS = {
    "simulation_frequency": 20,
    "policy_frequency": 10,
    "observation": {"type": "LidarObservation", "cells": 20},
}
KINEMATIC_ENVS, BULLET_ENVS = 2048, 32


def actions(env, count):
    env.action_space.seed(0)
    return itertools.cycle([env.action_space.sample() for _ in range(count)])


def single(env, steps=200, seconds=3.0, after_step=lambda: None):
    """Steps a second."""
    env.reset(seed=0)
    supply = actions(env, 5003)

    def work():
        for action in itertools.islice(supply, steps):
            _, _, terminated, truncated, _ = env.step(action)
            after_step()
            if terminated or truncated:
                env.reset()
        return steps

    with env:
        return rate(work, seconds)


def vector(env_id, count, warm_up=200, seconds=3.0, **settings):
    """Steps a second, once the episodes are out of phase. Resets happen in the same step, so all steps count."""
    with closing(gym.make_vec(env_id, count, autoreset_mode="same-step", **settings)) as envs:
        envs.reset(seed=0)
        supply = actions(envs, 251)
        for _ in range(warm_up):
            envs.step(next(supply))
        return rate(lambda: len(envs.step(next(supply))[1]), seconds)


def peer(env_id, **config):
    """Its steps a second, and the mean number of other vehicles on its road."""
    import highway_env  # noqa: F401

    with warnings.catch_warnings(action="ignore"):
        env, counts = gym.make(env_id, config=LIKE_OURS | config), []
    steps = single(env, 20, 8.0, lambda: counts.append(len(env.unwrapped.road.vehicles) - 1))
    return steps, round(sum(counts) / len(counts))


def sumo_updates(vehicles, physics_hz=10):
    """libsumo's vehicle updates a second, ten to a simulated second on three lanes, with nothing read back."""
    import libsumo
    import sumo

    with tempfile.TemporaryDirectory() as name:
        nodes, edges, net, routes = (Path(name) / f"road.{part}.xml" for part in ("nod", "edg", "net", "rou"))
        nodes.write_text('<nodes><node id="a" x="0" y="0"/><node id="b" x="2000000" y="0"/></nodes>')
        edges.write_text('<edges><edge id="main" from="a" to="b" numLanes="3" speed="30"/></edges>')
        cars = "".join(
            f'<vehicle id="{car}" type="car" route="main" depart="0" departLane="{car % 3}" '
            f'departPos="{10 + 21 * (vehicles - car)}" departSpeed="20"/>'
            for car in range(vehicles)
        )
        routes.write_text(f'<routes><vType id="car"/><route id="main" edges="main"/>{cars}</routes>')
        netconvert = Path(sumo.SUMO_HOME) / "bin" / "netconvert"
        subprocess.run([netconvert, "-n", nodes, "-e", edges, "-o", net], check=True, capture_output=True)
        rates = ["--step-length", str(1 / physics_hz), "--default.action-step-length", "0.1"]
        libsumo.start(["sumo", "-n", str(net), "-r", str(routes), *rates, "--no-step-log", "-W"])

        def work():
            libsumo.simulationStep(libsumo.simulation.getTime() + 10)
            return 100 * libsumo.vehicle.getIDCount()

        updates = rate(work, 1.5)
        libsumo.close()
    return updates


def kinematic_highways(vehicles):
    return vector(HIGHWAY, 10_000 // vehicles, physics="kinematic", vehicles=vehicles)


def on_one_core(vehicles):
    """Kinematic steps a second in a process that has one thread."""
    environment = os.environ | {"NUMBA_NUM_THREADS": "1"}
    return float(subprocess.check_output([sys.executable, __file__, "one-core", str(vehicles)], env=environment))


def import_seconds():
    code = "import time, numpy; start = time.perf_counter(); import roadbed.envs; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3))


def against_peers():
    highway, _ = peer("highway-fast-v0", vehicles_count=20)
    figure("highway-env, highway-fast-v0, 20 other vehicles", highway, "steps/s")
    bullet = single(gym.make(HIGHWAY))
    figure("Highway-v0, one Bullet env", bullet, "steps/s")
    figure("  over highway-fast-v0", bullet / highway, "×", at_least=20)

    junction, vehicles = peer("intersection-v0", initial_vehicle_count=20)
    figure(f"highway-env, intersection-v0, {vehicles} other vehicles on average", junction, "steps/s")
    bullet = single(gym.make(INTERSECTION))
    figure("Intersection-v0, one Bullet env, 20 other vehicles", bullet, "steps/s")
    figure("  over intersection-v0", bullet / junction, "×", at_least=20)

    kinematic = vector(HIGHWAY, KINEMATIC_ENVS, physics="kinematic")
    figure(f"Highway-v0, {KINEMATIC_ENVS} kinematic envs", kinematic, "steps/s")
    figure("  over highway-fast-v0", kinematic / highway, "×", at_least=2000)


def against_sumo():
    """An update is one vehicle moved through one decision. Ours also pay for sensors, rewards and resets."""
    for count in (21, 201, 1001):
        ours, theirs = count * on_one_core(count - 1), sumo_updates(count)
        figure(f"libsumo, {count} vehicles", theirs, "updates/s")
        figure(f"Highway-v0, kinematic envs of {count} vehicles on one core", ours, "updates/s")
        figure("  over libsumo", ours / theirs, "×", at_least=10)
        figure("  over libsumo with physics at 20 Hz, as ours has", ours / sumo_updates(count, 20), "×")


def scaling():
    one, two = (vector(HIGHWAY, BULLET_ENVS, 100, workers=workers) for workers in (1, 2))
    figure(f"Highway-v0, {BULLET_ENVS} Bullet envs on two workers", two, "steps/s")
    figure("  over one worker", two / one, "×", at_least=1.6)
    for physics in ("bullet", "kinematic"):
        costs = {}
        for vehicles in (20, 200, 1000):
            steps = single(gym.make(HIGHWAY, vehicles=vehicles), 300) if physics == "bullet" else on_one_core(vehicles)
            costs[vehicles] = 1 / steps / (vehicles + 1)
        for vehicles in (200, 1000):
            name = f"Highway-v0, {physics}: cost per vehicle at {vehicles} over that at 20"
            figure(name, costs[vehicles] / costs[20], "×", at_most=2)


def others():
    def steps(name, value):
        figure(name, value, "steps/s")

    steps("Highway-v0, one kinematic env", single(gym.make(HIGHWAY, physics="kinematic"), seconds=1))
    steps("Highway-v0, one Bullet env, 84 × 84 camera", single(gym.make(HIGHWAY, observation="camera"), 20, 1))
    steps(
        f"Intersection-v0, {KINEMATIC_ENVS} kinematic envs",
        vector(INTERSECTION, KINEMATIC_ENVS, 100, 1, physics="kinematic"),
    )
    for tier, count in (("analytic", 4096), ("kinematic", 4096), ("embodied", BULLET_ENVS)):
        steps(f"Crossing-v0, {count} {tier} envs", vector("roadbed/Crossing-v0", count, 50, 1, tier=tier))
    for tier in ("static", "coverage", "replay", "embodied"):
        steps(f"SensorPlacement-v0, {tier}", single(gym.make("roadbed/SensorPlacement-v0", tier=tier), 10, 1))
    figure("import roadbed.envs, after numpy", 1000 * import_seconds(), "ms")


if __name__ == "__main__":
    if sys.argv[1:2] == ["one-core"]:
        print(kinematic_highways(int(sys.argv[2])))
    else:
        against_peers()
        against_sumo()
        scaling()
        others()
