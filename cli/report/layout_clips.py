"""A span as snapshots: the layout's beams, and which vehicles they detect."""

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.tiers import SensorTests
from roadbed.envs.views import DETECTED, MISSED, Snapshot, infer_road, mounted_beams
from roadbed.envs.world.bodies import BUILDING
from roadbed.envs.world.roads import Road


def longest_case(tests: SensorTests) -> int:
    cases = tests.source.cases
    return int(cases[np.argmax(tests.lengths("replay", cases))])


def clip(tests: SensorTests, layout: Layout, seed: int) -> tuple[Road | None, list[Snapshot]]:
    """One span in pybullet, with each sighting marked as Bullet's rays found it."""
    host, rig = tests.task.host, Rig.of(layout, tests.task.host)
    sighted, (road, frames) = tests.watch(rig, "embodied", seed), tests.source.footage(seed)
    scenes, detected, cones = sighted.scenes, sighted.seen.sum(axis=0) > 0, rig.cones
    cones = cones[np.unique(cones["sensor"], return_index=True)[1]]  # each sensor's first beam: more would be clutter
    bounds = np.r_[0, np.cumsum(scenes.sighted)][scenes.starts]
    mounts = (cones["origin"] - host.body()["centre"], _angle(cones["yaw"]), -_angle(cones["pitch"]))
    reach = np.minimum(cones["far"], tests.source.region(seed).reach)  # what lies beyond does not count
    snapshots = []
    for frame, bodies in enumerate(frames):
        own = slice(bounds[frame], bounds[frame + 1])
        ids, found, vehicle = scenes.sightings["id"][own], detected[own], bodies["kind"] != BUILDING
        marks = vehicle * (DETECTED * np.isin(bodies["id"], ids[found]) + MISSED * np.isin(bodies["id"], ids[~found]))
        beams = mounted_beams(bodies[0], *mounts, reach, 2 * cones["half_fov"], 2 * cones["half_vertical"])
        snapshots.append(Snapshot(bodies, beams, marks, f"{found.sum()} of {len(found)} detected"))
    return road or infer_road(snapshots), snapshots


def _angle(turns: Array) -> Array:
    return np.arctan2(turns[:, 1], turns[:, 0])
