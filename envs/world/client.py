"""The one place that imports pybullet, and a connection to it that closes itself."""

import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from roadbed.envs.compiled import Array


@contextmanager
def silenced() -> Iterator[None]:
    """Drop what C code prints meanwhile. pybullet writes banners past `sys.stdout` and `sys.stderr`."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    with Path(os.devnull).open("w") as sink:
        for descriptor in saved:
            os.dup2(sink.fileno(), descriptor)
    try:
        yield
    finally:
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


with silenced():
    import pybullet

__all__ = ["Client", "pybullet", "silenced"]

_BATCH = pybullet.MAX_RAY_INTERSECTION_BATCH_SIZE - 1  # beyond it, rays vanish silently


class Client:
    """A physics server of one's own: `client.stepSimulation()` is pybullet's call, sent to this server.

    Constants come from the module: `pybullet.GEOM_BOX`. A hot loop may call the module with `client.id` itself.
    """

    def __init__(self, window: bool = False) -> None:
        if window:
            with silenced():
                self._id: int = pybullet.connect(pybullet.GUI)
        else:
            self._id = pybullet.connect(pybullet.DIRECT)
        if self._id < 0:
            raise RuntimeError("pybullet could not start a physics server")
        self._disconnect = weakref.finalize(self, _disconnect, self._id)

    @property
    def is_open(self) -> bool:
        return self._disconnect.alive

    @property
    def id(self) -> int:
        # pybullet hands a closed client's id to the next one, which a late call would then disturb.
        if not self._disconnect.alive:
            raise RuntimeError("this pybullet client is closed")
        return self._id

    def close(self) -> None:
        """Disconnect. A second call does nothing."""
        self._disconnect()

    def cast(self, starts: Array, ends: Array) -> tuple[Array, Array]:
        """The body that each ray first meets (−1 for none), and at which fraction of its length."""
        hits: list[tuple] = []
        for first in range(0, len(starts), _BATCH):
            batch = slice(first, first + _BATCH)
            hits += pybullet.rayTestBatch(starts[batch].tolist(), ends[batch].tolist(), physicsClientId=self.id)
        return np.array([hit[0] for hit in hits], np.int64), np.array([hit[2] for hit in hits], float)

    def __getattr__(self, name: str) -> Any:
        return partial(getattr(pybullet, name), physicsClientId=self.id)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a pybullet client cannot be copied; its owner must connect anew")


def _disconnect(client: int) -> None:
    if pybullet.isConnected(client):  # the user may have closed the window
        pybullet.disconnect(client)
