"""Blind spots on an empty road: how many sensors would detect a small target at each point of a grid."""

from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.detection import detect_each
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.world.bodies import upright_bodies
from roadbed.envs.world.vehicles import load_vehicle

CELLS = 200  # along the region; half as many along the close map
CLOSE_M = 5.0  # around the body
POST_M = (0.3, 0.3, 1.0)  # about a child


class BlindMap(NamedTuple):
    target: str
    x: Array  # m: the cells' centres
    y: Array
    sensors: Array  # (y, x): how many detect the target there; −1 where it would touch the host, or leave the region

    @property
    def blind_share(self) -> float:
        return int(np.sum(self.sensors == 0)) / max(int(np.sum(self.sensors >= 0)), 1)


def blind_maps(task: SensingTask, rig: Rig) -> dict[str, BlindMap]:
    """`region`: a motorcycle that heads the host's way (for a robot, another one). `close`: a post near the body."""
    host, (behind, ahead, side) = task.host, task.region.extent
    rider = host if host.round else load_vehicle("motorcycle")
    x, y = _grid(-behind, ahead, side, CELLS)
    bodies = rider.bodies(x.ravel(), y.ravel(), np.zeros(x.size))
    region = _survey(task, rig, rider.name, bodies, task.region.holds(x, y))
    reach = host.length_m / 2 + CLOSE_M
    x, y = _grid(-reach, reach, host.width_m / 2 + CLOSE_M, CELLS // 2)
    bodies = upright_bodies(x.ravel(), y.ravel(), np.zeros(x.size), np.array(POST_M), 0.0)
    return {"region": region, "close": _survey(task, rig, f"{POST_M[2]:g} m post", bodies, np.ones(x.shape, bool))}


def _grid(back: float, front: float, side: float, cells: int) -> tuple[Array, ...]:
    cell = max(front - back, 2 * side) / cells
    sizes = [max(round(length / cell), 2) for length in (front - back, 2 * side)]
    return tuple(
        np.meshgrid(np.linspace(back, front, 2 * sizes[0] + 1)[1::2], np.linspace(-side, side, 2 * sizes[1] + 1)[1::2])
    )


def _survey(task: SensingTask, rig: Rig, target: str, bodies: Array, inside: Array) -> BlindMap:
    host, places = task.host.body(), bodies["centre"][:, :2]
    scaled = places / (host["half"] + bodies["half"] + 0.02)[:, :2]
    free = inside.ravel() & (np.linalg.norm(scaled, 2 if task.host.round else np.inf, axis=1) > 1)
    counts = np.full(len(bodies), -1)
    counts[free] = detect_each(rig, bodies[free], host).sum(axis=0)
    columns = inside.shape[1]
    return BlindMap(target, places[:columns, 0], places[::columns, 1], counts.reshape(inside.shape))
