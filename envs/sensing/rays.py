"""The detection model: which rays a beam casts at a target.

The target's angular extent is clipped to the field of view, and up to four rays cross that overlap. The target is
detected if one of them reaches it within range. Tiers differ only in who casts these rays and what can block them.
"""

import math
from typing import Any, TypeAlias

from roadbed.envs.compiled import Record, inline
from roadbed.envs.draws import jitter, mix
from roadbed.envs.world.bodies import (
    Vector,
    along,
    axis,
    centre,
    cross_footprint,
    direction_in,
    dot,
    point_in,
    slab,
    turn,
)

Axes: TypeAlias = tuple[Vector, Vector, Vector]  # a sensor's forward, left and up

RAYS = 4
ACROSS = (0.5, 0.04, 0.96, 0.5)  # where each ray lies in the overlap, from its right edge
UPWARD = (0.5, 0.5, 0.5, 0.92)  # and from its lower edge: the last one looks over whatever stands in front


@inline
def origin(cone: Record) -> Vector:
    return (cone.origin[0], cone.origin[1], cone.origin[2])


@inline
def look(cone: Record, seed: Any, frame: int, noise: float) -> Axes:
    """A sensor's axes in one frame, with its yaw and its pitch each off by up to `noise` radians."""
    key = mix(mix(cone.key, seed), frame)
    c, s = turn(noise * jitter(key, 0))
    yaw_c, yaw_s = cone.yaw[0] * c - cone.yaw[1] * s, cone.yaw[1] * c + cone.yaw[0] * s
    c, s = turn(noise * jitter(key, 1))
    pitch_c, pitch_s = cone.pitch[0] * c - cone.pitch[1] * s, cone.pitch[1] * c + cone.pitch[0] * s
    return sensor_axes(yaw_c, yaw_s, pitch_c, pitch_s)


@inline
def sensor_axes(yaw_c: float, yaw_s: float, pitch_c: float, pitch_s: float) -> Axes:
    """From the cosines and sines of a yaw and a pitch."""
    return (
        (yaw_c * pitch_c, yaw_s * pitch_c, -pitch_s),
        (-yaw_s, yaw_c, 0.0),
        (yaw_c * pitch_s, yaw_s * pitch_s, pitch_c),
    )


@inline
def outline_radius(body: Record) -> float:
    """At least the distance from a body's centre to the farthest point of its outline from above."""
    return max(body.half[0], body.half[1]) + (0.0 if body.round else 0.415 * min(body.half[0], body.half[1]))


@inline
def in_reach(cone: Record, axes: Axes, body: Record) -> bool:
    """A quick test that is false only for a body wholly outside the beam."""
    offset = along(centre(body), origin(cone), -1.0)
    x, y, radius = dot(axes[0], offset), dot(axes[1], offset), outline_radius(body)
    beside = abs(y) * cone.edge[0] - x * cone.edge[1] > radius
    behind = (x < -radius) & (cone.edge[0] > 0.0)
    return not (beside | behind | (x * x + y * y > (cone.far + radius + body.half[2]) ** 2))


@inline
def overlap(cone: Record, axes: Axes, body: Record) -> tuple[float, float]:
    """The azimuths, right and left, between which the body fills the field of view; right > left if it does not."""
    offset = along(centre(body), origin(cone), -1.0)
    x, y = dot(axes[0], offset), dot(axes[1], offset)
    if body.round:
        spread = math.asin(min(body.half[0] / math.sqrt(x * x + y * y), 1.0))
        right = math.atan2(y, x) - spread
        right += 2.0 * math.pi if right < -math.pi else 0.0
        left = right + 2.0 * spread
    else:
        long_x, long_y = body.half[0] * dot(axes[0], axis(body, 0)), body.half[0] * dot(axes[1], axis(body, 0))
        wide_x, wide_y = body.half[1] * dot(axes[0], axis(body, 1)), body.half[1] * dot(axes[1], axis(body, 1))
        right_x, right_y, left_x, left_y = x, y, x, y
        for ahead, aside in ((1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)):
            corner_x, corner_y = x + ahead * long_x + aside * wide_x, y + ahead * long_y + aside * wide_y
            if right_x * corner_y < right_y * corner_x:
                right_x, right_y = corner_x, corner_y
            if left_x * corner_y > left_y * corner_x:
                left_x, left_y = corner_x, corner_y
        right, left = math.atan2(right_y, right_x), math.atan2(left_y, left_x)
        left += 2.0 * math.pi if left < right else 0.0
    half = cone.half_fov
    if half >= math.pi:
        return right, left
    # A body behind the sensor may reach into a very wide view from either side; the larger piece is taken.
    if left - 2.0 * math.pi + half > min(left, half) - max(right, -half):
        right, left = right - 2.0 * math.pi, left - 2.0 * math.pi
    return max(right, -half), min(left, half)


@inline
def _scanned(low: float, high: float, share: float, first: float, step: float) -> float:
    """Of the angles first + k·step within [low, high], the one nearest `share` of the way across; NaN if none."""
    lowest, highest = math.ceil((low - first) / step - 1e-9), math.floor((high - first) / step + 1e-9)
    wanted = math.floor((low + share * (high - low) - first) / step + 0.5)
    return first + step * min(max(wanted, lowest), highest) if lowest <= highest else math.nan


@inline
def aim(cone: Record, axes: Axes, body: Record, right: float, left: float, ray: int) -> tuple[bool, Vector]:
    """Whether the beam has a ray number `ray` at the body, and its unit direction."""
    azimuth = right + ACROSS[ray] * (left - right)
    if cone.step > 0.0:
        azimuth = _scanned(right, left, ACROSS[ray], 0.0, cone.step)
    level = along(along((0.0, 0.0, 0.0), axes[0], math.cos(azimuth)), axes[1], math.sin(azimuth))
    start, direction = point_in(body, origin(cone)), direction_in(body, level)
    enter, leave = cross_footprint(body, start, direction)
    if not 0.0 < enter <= leave:
        return False, level

    # The slopes, over the sensor's own plane, at which the ray is level with the body where it meets its outline.
    rise = dot(axis(body, 2), axes[2])
    near_low, near_high = slab(start[2] / enter + direction[2], rise, body.half[2] / enter)
    far_low, far_high = slab(start[2] / leave + direction[2], rise, body.half[2] / leave)
    low, high = max(min(near_low, far_low), -cone.max_slope), min(max(near_high, far_high), cone.max_slope)
    slope = low + UPWARD[ray] * (high - low)
    if cone.vertical_step > 0.0:
        lowest = -0.5 * cone.vertical_step * math.floor(2.0 * cone.half_vertical / cone.vertical_step + 1e-9)
        slope = math.tan(_scanned(math.atan(low), math.atan(high), UPWARD[ray], lowest, cone.vertical_step))
    scale = 1.0 / math.sqrt(1.0 + slope * slope)
    return low <= high and scale > 0.0, along(along((0.0, 0.0, 0.0), level, scale), axes[2], slope * scale)
