"""One moment of a world, as every view takes it. It says nothing of the physics or the recording behind it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.world.bodies import BODY, CATEGORIES

MARKS = ("plain", "detected", "missed", "crashed")
PLAIN, DETECTED, MISSED, CRASHED = range(len(MARKS))

BEAM = record_type(
    origin=(np.float64, 3),  # m, in the world
    axes=(np.float64, (3, 3)),  # rows: the beam's forward, left and up directions, in the world
    range=np.float64,  # m
    fov=np.float64,  # rad, up to 2π
    vertical_fov=np.float64,  # rad
    stopped=np.float64,  # m, where a narrow beam's ray hit something; 0 leaves it to the view to find out
)


@dataclass(frozen=True)
class Snapshot:
    """Bodies in world coordinates, the host first; its `beams` (BEAM); and one of MARKS for each body."""

    bodies: Array
    beams: Array | None = None
    marks: Array | None = None
    caption: str = ""

    def __post_init__(self) -> None:
        # Copies, because a world overwrites its arrays at the next step.
        object.__setattr__(self, "bodies", _records("bodies", self.bodies, BODY, "BODY"))
        if not len(self.bodies):
            raise ValueError("bodies is empty; its first row must be the host")
        if not ((self.bodies["kind"] >= 0) & (self.bodies["kind"] < len(CATEGORIES))).all():
            raise ValueError(f"a body's kind must be an index into {CATEGORIES}")
        if self.beams is not None:
            object.__setattr__(self, "beams", _records("beams", self.beams, BEAM, "BEAM"))
        if self.marks is not None:
            marks = np.array(self.marks, np.int64)
            if marks.shape != self.bodies.shape or marks.min() < 0 or marks.max() >= len(MARKS):
                raise ValueError(f"marks must hold one index into {MARKS} for each of the {len(self.bodies)} bodies")
            object.__setattr__(self, "marks", marks)


def _records(name: str, values: Array, dtype: np.dtype, type_name: str) -> Array:
    if getattr(values, "dtype", None) != dtype or values.ndim != 1:
        raise ValueError(f"{name} must be a one-dimensional array of {type_name} records")
    return np.array(values)


def mounted_beams(
    host: Array,
    position: ArrayLike,
    yaw: ArrayLike,
    pitch: ArrayLike,
    range: ArrayLike,
    fov: ArrayLike,
    vertical_fov: ArrayLike = 0.0,
) -> Array:
    """Beams on one BODY record, from mounts (n, 3) in its axes and from its centre. A positive pitch aims up."""
    position = np.atleast_2d(position)
    yaw, pitch = (np.broadcast_to(angle, len(position)) for angle in (yaw, pitch))
    forward = np.column_stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    left = np.column_stack([-np.sin(yaw), np.cos(yaw), np.zeros(len(yaw))])
    beams = np.zeros(len(position), BEAM)
    beams["origin"] = host["centre"] + position @ host["axes"]
    beams["axes"] = np.stack([forward, left, np.cross(forward, left)], axis=1) @ host["axes"]
    beams["range"], beams["fov"], beams["vertical_fov"] = range, fov, vertical_fov
    return beams
