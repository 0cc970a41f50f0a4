"""What upsets a rig's aim: sensors that are mounted askew, and a host that dives under braking."""

import math
from dataclasses import replace

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.vehicles import VehicleKind


def askew(rig: Rig, errors_deg: Array) -> Rig:
    """The rig with errors, (sensors, 2), added to each sensor's yaw and pitch. Its beams keep their noise."""
    cones = rig.cones.copy()
    for name, errors in zip(("yaw", "pitch"), np.radians(errors_deg).T, strict=True):
        turned = (cones[name] @ [1, 1j]) * np.exp(1j * errors[cones["sensor"]])
        cones[name] = np.column_stack([turned.real, turned.imag])
    return replace(rig, cones=cones)


def nose_down(scenes: Scenes, host: VehicleKind, pitch_deg: float) -> Scenes:
    """The same sightings, as a host meets them that is pitched further forward about its centre."""
    cos, sin = math.cos(math.radians(pitch_deg)), math.sin(math.radians(pitch_deg))
    axes, pivot = np.array([(cos, 0, -sin), (0, 1, 0), (sin, 0, cos)]), host.body()["centre"][0]
    bodies, ground = scenes.bodies.copy(), scenes.ground.copy()
    bodies["centre"] = (bodies["centre"] - pivot) @ axes.T + pivot
    bodies["axes"] = (bodies["axes"].reshape(-1, 3) @ axes.T).reshape(-1, 3, 3)
    ground[:, :3] = ground[:, :3] @ axes.T
    ground[:, 3] += (scenes.ground[:, :3] - ground[:, :3]) @ pivot
    return Scenes(bodies, scenes.starts, scenes.sighted, ground)
