"""The buffers that one view draws into."""

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.views import raster
from roadbed.envs.views.meshes import Mesh

MAX_SIDE = 4096  # pixels


def pose(origin: ArrayLike = (0, 0, 0), axes: ArrayLike | None = None, paint: ArrayLike = (1, 1, 1)) -> Array:
    """Where a mesh is drawn, and in what paint; `axes` may stretch it."""
    rows = np.empty((5, 3))
    rows[:3], rows[3], rows[4] = np.eye(3) if axes is None else axes, origin, paint
    return rows


class Canvas:
    """A picture of `size` (width, height), drawn `samples` times as large each way to smooth its edges."""

    def __init__(self, size: tuple[int, int], samples: int) -> None:
        if np.shape(size) != (2,) or not all(isinstance(n, int | np.integer) and 1 <= n <= MAX_SIDE for n in size):
            raise InputError(f"size must be a width and a height from 1 to {MAX_SIDE} pixels, not {size!r}")
        if samples not in (1, 2, 4):
            raise InputError(f"samples must be 1, 2 or 4, not {samples!r}")
        width, height = size
        self._colours = [np.zeros((height * n, width * n), np.uint32) for n in (4, 2, 1) if n <= samples]
        self._depth = np.zeros(self._colours[0].shape, np.float32)
        self._samples = samples
        self._lens = np.zeros(1, raster.LENS)

    def begin(self, eye: Array, axes: Array, focal: float, visibility: float) -> None:
        """Start a picture, which the first meshes must cover. The arguments are those of `raster.LENS`."""
        self._lens[0] = (eye, axes, focal * self._samples, visibility)
        self._depth.view(np.uint8).fill(0)

    def draw(self, mesh: Mesh, pose: Array, mode: int) -> None:
        raster.draw(mesh.triangles, mesh.spheres, pose, self._lens, self._colours[0], self._depth, mode)

    def picture(self) -> Array:
        """A new array of shape (height, width, 3)."""
        for larger, smaller in zip(self._colours, self._colours[1:], strict=False):
            raster.halve(larger, smaller)
        picture = np.empty((*self._colours[-1].shape, 3), np.uint8)
        raster.unpack(self._colours[-1].ravel(), picture.ravel())
        return picture
