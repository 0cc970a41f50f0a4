"""Solid bodies as a ray meets them: oriented boxes and upright cylinders."""

import math
from typing import TypeAlias

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, record_type

BODY = record_type(
    centre=(np.float64, 3),  # m, of the solid, which starts at the vehicle's ground clearance
    axes=(np.float64, (3, 3)),  # rows: the body's forward, left and up directions
    half=(np.float64, 3),  # m, half its length, width and height
    id=np.int64,  # one vehicle keeps its id; a new vehicle gets a new one
    kind=np.int32,  # index into CATEGORIES
    round=np.bool_,  # a cylinder of radius half[0], not a box
)
CATEGORIES = ("car", "van", "truck", "motorcycle", "robot", "building")
BUILDING = CATEGORIES.index("building")

Vector: TypeAlias = tuple[float, float, float]


def upright_bodies(x: Array, y: Array, heading: Array, size: Array, clearance: Array | float) -> Array:
    """Level boxes over the points (x, y), from `clearance` up; `size` is length, width and height, (3,) or (n, 3)."""
    bodies = np.zeros(len(x), BODY)
    bodies["half"] = np.asarray(size) / 2
    bodies["half"][:, 2] -= np.asarray(clearance) / 2
    bodies["centre"] = np.column_stack([x, y, clearance + bodies["half"][:, 2]])
    axes = bodies["axes"]
    axes[:, 0, 0] = axes[:, 1, 1] = np.cos(heading)
    axes[:, 0, 1] = np.sin(heading)
    axes[:, 1, 0] = -axes[:, 0, 1]
    axes[:, 2, 2] = 1.0
    return bodies


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def along(start: Vector, direction: Vector, distance: float) -> Vector:
    return (start[0] + distance * direction[0], start[1] + distance * direction[1], start[2] + distance * direction[2])


@inline
def turn(angle: float) -> tuple[float, float]:
    """Cosine and sine of a small angle (within 1e-5 rad up to 0.25 rad), with unit length at any angle."""
    tangent = angle * (0.5 + angle * angle / 24.0)  # of half the angle
    scale = 1.0 / (1.0 + tangent * tangent)
    return (1.0 - tangent * tangent) * scale, 2.0 * tangent * scale


@inline
def axis(body: Record, row: int) -> Vector:
    return (body.axes[row, 0], body.axes[row, 1], body.axes[row, 2])


@inline
def centre(body: Record) -> Vector:
    return (body.centre[0], body.centre[1], body.centre[2])


@inline
def direction_in(body: Record, direction: Vector) -> Vector:
    """A direction, in the body's own axes."""
    return (dot(axis(body, 0), direction), dot(axis(body, 1), direction), dot(axis(body, 2), direction))


@inline
def point_in(body: Record, point: Vector) -> Vector:
    """A point, in the body's own axes and from its centre."""
    return direction_in(body, along(point, centre(body), -1.0))


@inline
def slab(start: float, rate: float, half: float) -> tuple[float, float]:
    """When `start + t * rate` enters and leaves [−half, half]."""
    inverse = 1.0 / (rate if rate != 0.0 else 1e-300)
    first, second = (-half - start) * inverse, (half - start) * inverse
    return min(first, second), max(first, second)


@inline
def cross_footprint(body: Record, start: Vector, direction: Vector) -> tuple[float, float]:
    """Where a line, given in the body's axes, enters and leaves its outline from above; entry > exit for a miss."""
    if body.round:
        squared = max(direction[0] ** 2 + direction[1] ** 2, 1e-300)
        nearest = -(start[0] * direction[0] + start[1] * direction[1]) / squared
        spare = nearest**2 - (start[0] ** 2 + start[1] ** 2 - body.half[0] ** 2) / squared
        if spare < 0.0:
            return math.inf, -math.inf
        return nearest - math.sqrt(spare), nearest + math.sqrt(spare)
    enter_x, leave_x = slab(start[0], direction[0], body.half[0])
    enter_y, leave_y = slab(start[1], direction[1], body.half[1])
    return max(enter_x, enter_y), min(leave_x, leave_y)


@inline
def hit_distance(body: Record, start: Vector, direction: Vector) -> float:
    """How far a ray of unit direction goes to the body; infinite for a miss, or, as in Bullet, from inside."""
    local_start, local_direction = point_in(body, start), direction_in(body, direction)
    enter, leave = cross_footprint(body, local_start, local_direction)
    enter_z, leave_z = slab(local_start[2], local_direction[2], body.half[2])
    enter, leave = max(enter, enter_z), min(leave, leave_z)
    return enter if 0.0 <= enter <= leave else math.inf
