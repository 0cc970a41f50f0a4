"""Which model stands where for a snapshot. The rasteriser and pybullet's window both draw from this."""

from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.views.marks import paints
from roadbed.envs.views.meshes import Mesh
from roadbed.envs.views.models import model
from roadbed.envs.views.snapshot import PLAIN, Snapshot

MAX_CLEARANCE_M = 0.7  # a body higher off the ground is in the air, and takes its wheels with it


class Stage(NamedTuple):
    """One row for each body that is drawn."""

    bodies: Array
    marks: Array
    meshes: list[Mesh]
    poses: Array  # (n, 5, 3), as `canvas.pose` makes them


def host_of(snapshot: Snapshot) -> Array:
    host = snapshot.bodies[0]
    if not (np.isfinite(host["centre"]).all() and np.isfinite(host["axes"]).all()):
        raise ValueError("the host's pose is not finite, so there is nothing to look at")
    return host


def stage(snapshot: Snapshot, shown: Array) -> Stage:
    """Stage the bodies that the mask `shown` picks."""
    bodies = snapshot.bodies
    marks = np.full(len(bodies), PLAIN) if snapshot.marks is None else snapshot.marks
    numbers = bodies["half"].sum(axis=1) + bodies["axes"].sum(axis=(1, 2))
    shown = shown & (bodies["half"] > 0).all(axis=1) & np.isfinite(numbers)
    colours, bodies = paints(bodies)[shown], bodies[shown]
    # A body's solid starts at its ground clearance; its model starts under its wheels.
    half = bodies["half"]
    drop = bodies["centre"][:, 2].clip(half[:, 2], half[:, 2] + MAX_CLEARANCE_M)
    sizes = 2 * half
    sizes[:, 2] = half[:, 2] + drop
    models = [model(kind, *size) for kind, size in zip(bodies["kind"].tolist(), sizes.tolist(), strict=True)]
    poses = np.empty((len(bodies), 5, 3))
    poses[:, :3] = bodies["axes"] * (sizes / np.reshape([m.size for m in models], (-1, 3)))[:, :, None]
    poses[:, 3] = bodies["centre"] - drop[:, None] * bodies["axes"][:, 2]
    poses[:, 4] = colours
    return Stage(bodies, marks[shown], [m.mesh for m in models], poses)
