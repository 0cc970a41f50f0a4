"""The least distance between two bodies seen from above, at rest or over a step."""

import math
from typing import TypeAlias

from roadbed.envs.compiled import Record, inline

# x, y, the cosine and sine of the heading, half the length and width, and a radius that is added all round.
Outline: TypeAlias = tuple[float, float, float, float, float, float, float]

_TINY = 1e-9  # m


@inline
def outline(x: float, y: float, cos: float, sin: float, half_length: float, half_width: float, disc: bool) -> Outline:
    if disc:
        return (x, y, cos, sin, _TINY, _TINY, half_length)
    return (x, y, cos, sin, half_length, half_width, 0.0)


@inline
def vehicle_outline(vehicle: Record) -> Outline:
    """The outline of a VEHICLE."""
    return outline(
        vehicle.x, vehicle.y, vehicle.cos, vehicle.sin, vehicle.half_length, vehicle.half_width, vehicle.round
    )


@inline
def body_outline(body: Record) -> Outline:
    """The outline of a BODY, as if it stood level."""
    scale = 1.0 / max(math.sqrt(body.axes[0, 0] ** 2 + body.axes[0, 1] ** 2), _TINY)
    cos, sin = body.axes[0, 0] * scale, body.axes[0, 1] * scale
    return outline(body.centre[0], body.centre[1], cos, sin, body.half[0], body.half[1], body.round)


@inline
def swept_gap(a: Outline, b: Outline, moved_x: float, moved_y: float) -> float:
    """The least distance between two outlines during a step; 0 if they touched.

    Both are given as they are after the step, in which `a` moved by (moved_x, moved_y) more than `b` did. Turning
    within the step is ignored. With no motion, this is the plain distance.
    """
    # The places of a's centre at which they touch form a polygon: the sum of four half sides and half the motion.
    moved = math.sqrt(moved_x * moved_x + moved_y * moved_y)
    motion = (moved_x / moved, moved_y / moved, moved / 2) if moved > _TINY else (a[2], a[3], 0.0)
    sides = ((a[2], a[3], a[4]), (-a[3], a[2], a[5]), (b[2], b[3], b[4]), (-b[3], b[2], b[5]), motion)
    x, y = a[0] - b[0] - moved_x / 2, a[1] - b[1] - moved_y / 2
    least = math.inf
    for cos, sin, _ in sides:
        across, along = y * cos - x * sin, x * cos + y * sin
        facing, outside, half_edge = math.copysign(1.0, across), abs(across), 0.0
        for other_cos, other_sin, half in sides:
            normal, tangent = facing * (other_sin * cos - other_cos * sin), other_cos * cos + other_sin * sin
            outside -= abs(normal) * half
            if abs(normal) < 1e-9:
                half_edge += half
            else:
                along -= math.copysign(half, normal) * tangent
        if outside > 0.0:
            least = min(least, outside**2 + max(abs(along) - half_edge, 0.0) ** 2)
    return 0.0 if least == math.inf else max(math.sqrt(least) - a[6] - b[6], 0.0)


@inline
def may_touch(a: Outline, b: Outline, moved_x: float, moved_y: float) -> bool:
    """A quick test along b's own axes, which is true whenever `swept_gap` is 0."""
    x, y = a[0] - b[0] - moved_x / 2, a[1] - b[1] - moved_y / 2
    cos, sin, radii = abs(a[2] * b[2] + a[3] * b[3]), abs(a[3] * b[2] - a[2] * b[3]), a[6] + b[6]
    across = abs(y * b[2] - x * b[3]) - abs(moved_y * b[2] - moved_x * b[3]) / 2
    along = abs(x * b[2] + y * b[3]) - abs(moved_x * b[2] + moved_y * b[3]) / 2
    return across <= b[5] + a[4] * sin + a[5] * cos + radii and along <= b[4] + a[4] * cos + a[5] * sin + radii
