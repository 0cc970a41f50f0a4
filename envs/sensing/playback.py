"""Recorded traffic, played in pybullet: bodies that are put where the recording has them, for Bullet's rays to meet."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from roadbed.envs.compiled import Array, Record
from roadbed.envs.world.client import Client, pybullet


class Playback:
    """A world without dynamics, for level bodies. It has no ground, which cannot hide a body that stands on it."""

    def __init__(self) -> None:
        self._client = Client()
        self._handles: dict[int, int] = {}  # Bullet's, by BODY id
        self._bodies, self._rows = np.empty(0), np.empty(0, np.int64)

    def show(self, bodies: Array) -> None:
        ids = bodies["id"].tolist()
        for gone in self._handles.keys() - set(ids):
            self._client.removeBody(self._handles.pop(gone))
        yaws = np.arctan2(bodies["axes"][:, 0, 1], bodies["axes"][:, 0, 0]).tolist()
        for row, (name, centre, yaw) in enumerate(zip(ids, bodies["centre"].tolist(), yaws, strict=True)):
            if name not in self._handles:
                self._handles[name] = self._add(bodies[row])
            turn = (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))
            pybullet.resetBasePositionAndOrientation(self._handles[name], centre, turn, self._client.id)
        self._client.performCollisionDetection()  # rays look bodies up by their bounds
        self._bodies, self._rows = bodies, np.full(max(self._handles.values()) + 2, -1)
        self._rows[[self._handles[name] for name in ids]] = np.arange(len(ids))

    def bodies(self) -> Array:
        return self._bodies

    def cast(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        handles, fractions = self._client.cast(starts, ends)
        return self._rows[handles], fractions

    def close(self) -> None:
        self._client.close()

    def _add(self, body: Record) -> int:
        half = body["half"].tolist()
        if body["round"]:
            shape = self._client.createCollisionShape(pybullet.GEOM_CYLINDER, radius=half[0], height=2 * half[2])
        else:
            shape = self._client.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half)
        return self._client.createMultiBody(0.0, shape, useMaximalCoordinates=True)


def play_back(frames: Sequence[Array]) -> Iterator[Playback]:
    """The world at each of some frames of BODY."""
    world = Playback()
    try:
        for bodies in frames:
            world.show(bodies)
            yield world
    finally:
        world.close()
