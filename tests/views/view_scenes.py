import numpy as np

from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.vehicles import load_vehicle


def placed(*rows):
    """Bodies from rows of (kind, x, y, heading)."""
    parts = [load_vehicle(kind).bodies(*np.array(pose, float)[:, None]) for kind, *pose in rows]
    bodies = np.concatenate(parts, dtype=BODY)
    bodies["id"] = np.arange(len(bodies))
    return bodies


def differs(first, second, by=25):
    return np.abs(first.astype(int) - second).max(axis=-1) > by
