"""Where any environment's snapshots go: into an array, or into pybullet's window."""

from functools import cached_property

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.views import Above, Chase, Snapshot, Window, mounted_beams
from roadbed.envs.world.roads import Road


class Screen:
    """A view and a window, each opened when it is first needed."""

    def __init__(self, road: Road | None, view: str, size: tuple[int, int], fps: float, metres: float) -> None:
        """`metres` is the width of the view from above."""
        self.road, self._view_name, self._size, self._fps, self._metres = road, view, size, fps, min(metres, 1000)

    def show(self, snapshot: Snapshot, mode: str) -> Array | None:
        if mode == "rgb_array":
            return self._view.draw(snapshot)
        self._window.show(snapshot)
        return None

    def close(self) -> None:
        for opened in vars(self).values():
            if isinstance(opened, Above | Chase | Window):
                opened.close()

    @cached_property
    def _view(self) -> Above | Chase:
        if self._view_name == "above":
            return Above(self.road, self._size, self._metres)
        return Chase(self.road, self._size, self._view_name)

    @cached_property
    def _window(self) -> Window:
        return Window(self.road, self._fps)


def cone_beams(cones: Array, body: Array, host: Array) -> Array:
    """BEAM records for the CONE records of the vehicle `body`; `host` is its BODY in its own frame."""
    yaw, pitch = (np.arctan2(cones[name][:, 1], cones[name][:, 0]) for name in ("yaw", "pitch"))
    figures = cones["far"], 2 * cones["half_fov"], 2 * cones["half_vertical"]
    return mounted_beams(body, cones["origin"] - host["centre"], yaw, -pitch, *figures)
