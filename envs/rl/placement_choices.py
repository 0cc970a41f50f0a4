"""What an action of `SensorPlacement-v0` stands for: one more sensor on the host, or the end."""

import itertools

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.layouts import Sensor
from roadbed.envs.sensing.mounts import STEPS, Sites, mirrored_step
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.task import SensingTask

ACTION = ("part", "around", "height", "aim", "pitch")
_TRIED_PLACES, _TRIED_HEIGHTS = 24, (-0.5, 1.0)  # by the greedy baseline


class Choices:
    """Actions are rows of ACTION in [−1, 1]. `part` has equal bins: one for each part, and a last for "stop"."""

    def __init__(self, task: SensingTask) -> None:
        self.task, self.names, self.parts = task, list(task.offered_parts), list(task.offered_parts.values())
        self.sites = Sites.on(task.host, task.mounts, task.offered_parts)
        self.each = 1 + task.mounts.symmetric  # sensors that one action places
        self.stop = np.array([1.0, 0.0, 0.0, 0.0, 0.0])

    def stops(self, action: Array) -> bool:
        return bool(self._part(action[0]) == len(self.parts))

    def rig(self, actions: Array) -> Rig:
        poses, parts = self._poses(actions)
        return Rig.build(poses, self.parts, parts, self.task.host)

    def sensors(self, actions: Array) -> list[Sensor]:
        poses, parts = self._poses(actions)
        return [
            Sensor(part=self.names[part], x=x, y=y, z=z, yaw_deg=yaw, pitch_deg=pitch, **self.parts[part].model_dump())
            for (x, y, z, yaw, pitch), part in zip(poses.tolist(), parts.tolist(), strict=True)
        ]

    def grid(self) -> Array:
        """A coarse set of actions: every part, looking straight out from places all round."""
        parts = (2 * np.arange(len(self.parts)) + 1) / (len(self.parts) + 1) - 1
        places = np.linspace(-1, 1, _TRIED_PLACES, endpoint=False)
        return np.array(list(itertools.product(parts, places, _TRIED_HEIGHTS, [0], [0])), np.float32).astype(float)

    def _part(self, choice: Array) -> Array:
        return np.clip(((choice + 1) / 2 * (len(self.parts) + 1)).astype(np.int64), 0, len(self.parts))

    def _poses(self, actions: Array) -> tuple[Array, Array]:
        """(sensors, 5) and each one's part. A site that does not take its part gives way to the nearest that does."""
        choice, around, height, aim, pitch = actions.T
        part, sites = self._part(choice), self.sites
        step = np.rint(around * STEPS / 2).astype(np.int64) % STEPS
        level = np.rint((height + 1) / 2 * (sites.points.shape[1] - 1)).astype(np.int64)
        step, level = sites.nearest[part, step, level].T
        if self.each == 2:
            step, aim = np.column_stack([step, mirrored_step(step)]).ravel(), np.column_stack([aim, -aim]).ravel()
            part, level, pitch = (np.repeat(values, 2) for values in (part, level, pitch))
        yaw = 180 - (180 - sites.normals[step] - 90 * aim) % 360
        angles = np.column_stack([yaw, pitch * self.task.mounts.max_pitch_deg]).round(2) + 0.0
        return np.column_stack([sites.points[step, level], angles]), part
