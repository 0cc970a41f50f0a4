"""Pictures of a driving environment: what `render` returns or shows, and the camera that an agent may observe."""

from functools import cached_property

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.rl.course import Course
from roadbed.envs.rl.driving_batch import Sensed
from roadbed.envs.rl.driving_settings import DrivingSettings
from roadbed.envs.rl.screens import Screen, cone_beams
from roadbed.envs.views import CRASHED, DETECTED, PLAIN, Chase, Snapshot
from roadbed.envs.world.bodies import BUILDING
from roadbed.envs.world.roads import Road

_DASHBOARD_SHARE = 1 / 20  # of the camera image's height


def _first(rows: Array, agent: int) -> Array:
    """The same rows with an agent's first, where views expect the host."""
    return np.roll(rows, -agent)


class Studio(Screen):
    def __init__(self, settings: DrivingSettings, road: Road, course: Course) -> None:
        super().__init__(road, settings.view, settings.render_size, settings.decision_hz, 1.5 * road.traffic.sight_m)
        self._settings, self._course = settings, course

    def snapshot(self, bodies: Array, agent: int, sensed: Sensed, crashed: Array, caption: str) -> Snapshot:
        beams, marks = None, np.full(len(bodies), PLAIN)
        if self._settings.observation in ("ranges", "detected"):
            beams = cone_beams(self._course.cones, bodies[agent], self._course.host[0])
            beams["stopped"] = np.where(np.isfinite(sensed.ranges), sensed.ranges, 0.0)
            marks[sensed.detected & (bodies["kind"] != BUILDING)] = DETECTED
        marks[np.flatnonzero(crashed)] = CRASHED
        return Snapshot(_first(bodies, agent), beams, _first(marks, agent), caption)

    def camera(self, bodies: Array, agent: int, own_state: Array) -> Array:
        """The view through an agent's windscreen, over a dashboard with a grey cell for each number of its state."""
        image = self._camera.draw(Snapshot(_first(bodies, agent)))
        height, width, _ = image.shape
        cells = own_state[np.arange(width) * len(own_state) // width]
        image[-max(round(height * _DASHBOARD_SHARE), 1) :] = np.rint(127.5 * (cells[:, None] + 1))
        return image

    @cached_property
    def _camera(self) -> Chase:
        return Chase(self.road, self._settings.camera_size, "driver")
