"""How genes stand for sensors. A layout is rows of five whole numbers: step, level, aim, pitch and part."""

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.layouts import Layout, Sensor
from roadbed.envs.sensing.mounts import STEPS, Sites, mirrored_step
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.task import SensingTask
from roadbed.evolution.genomes import Genome

STEP, LEVEL, AIM, PITCH, PART = range(5)  # the paper's φ is the step, and its θ the aim
AIM_STEP_DEG = 180 / STEPS


class LayoutGenes:
    def __init__(self, task: SensingTask) -> None:
        self.task, self.symmetric = task, task.mounts.symmetric
        self.parts = list(task.offered_parts.values())
        self.sites = Sites.on(task.host, task.mounts, task.offered_parts)
        self.fixed = Rig.of(task.fixed_layout, task.host, "mounts.fixed")
        pitch, (fewest, most) = task.mounts.max_pitch_deg, task.mounts.count
        lower = np.array([0, 0, -STEPS // 2, -pitch, 0])
        upper = np.array([STEPS - 1, self.sites.points.shape[1] - 1, STEPS // 2, pitch, len(self.parts) - 1])
        self._lower, self._shape = lower, tuple((upper - lower + 1).tolist())
        self._strides = np.cumprod([1, *self._shape[:0:-1]])[::-1].astype(float)
        if self.symmetric:
            upper, fewest, most = np.r_[STEPS // 2, upper[1:]], -(-fewest // 2), max(most // 2, 1)
        periodic = (np.arange(5) == STEP) & (not self.symmetric)
        self.genome = Genome.of(lower, upper, integer=True, periodic=periodic, rows=(fewest, most))

        least = self.fixed.prices.sum() + fewest * (1 + self.symmetric) * min(part.price for part in self.parts)
        if least > (task.requirements.max_price or np.inf) + 1e-9:
            raise InputError(
                f"max_price: {task.requirements.max_price} cannot be met, "
                f"since the fixed sensors and the fewest of the cheapest part cost {least:.4g}"
            )

    @property
    def key_count(self) -> int:
        """How many different sensors there are."""
        return int(np.prod(self._shape))

    def keys(self, rows: Array) -> Array:
        """A number below `key_count` for each row."""
        return (rows @ self._strides - self._lower @ self._strides).astype(np.int64)

    def rows(self, keys: Array) -> Array:
        return (np.column_stack(np.unravel_index(keys, self._shape)) + self._lower).astype(float)

    def every_row(self) -> Array:
        rows = self.rows(np.arange(self.key_count))
        return rows[rows[:, STEP] <= self.genome.upper[STEP]]

    def with_mirrors(self, rows: Array) -> Array:
        """The sensors that rows place: with symmetry, each is followed by its mirror image."""
        if not self.symmetric:
            return rows
        rows = rows.copy()
        rows[:, [STEP, LEVEL]] = self._site(rows)
        mirrors = rows.copy()
        mirrors[:, STEP], mirrors[:, AIM] = mirrored_step(rows[:, STEP]), 0.0 - rows[:, AIM]
        return np.stack([rows, mirrors], axis=1).reshape(-1, 5)

    def poses(self, rows: Array) -> Array:
        """x, y, z, yaw and pitch, (n, 5). A row whose site does not take its part moves to the nearest that does."""
        step, level = self._site(rows).T
        yaw = 180 - (180 - self.sites.normals[step] - rows[:, AIM] * AIM_STEP_DEG) % 360
        return np.column_stack([self.sites.points[step, level], yaw.round(4) + 0.0, rows[:, PITCH]])

    def rig(self, rows: Array) -> Rig:
        return Rig.build(self.poses(rows), self.parts, rows[:, PART].astype(np.int64), self.task.host)

    def layout(self, genes: Array) -> Layout:
        """The fixed sensors, then the placed ones, to the left around the body from its front."""
        rows, names, sensors = self.with_mirrors(genes), list(self.task.offered_parts), []
        rows = rows[np.argsort(self._site(rows)[:, 0], kind="stable")]
        for (x, y, z, yaw, pitch), part in zip(self.poses(rows).tolist(), rows[:, PART].astype(int), strict=True):
            figures = self.parts[part].model_dump()
            sensors.append(Sensor(part=names[part], x=x, y=y, z=z, yaw_deg=yaw, pitch_deg=pitch, **figures))
        return Layout(vehicle=self.task.host.name, sensors=(*self.task.fixed_layout.sensors, *sensors))

    def _site(self, rows: Array) -> Array:
        step, level, part = rows[:, [STEP, LEVEL, PART]].astype(np.int64).T
        return self.sites.nearest[part, step, level]
