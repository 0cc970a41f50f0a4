"""A rasteriser: lit and hazed triangles into a colour and a depth buffer.

A pixel is a uint32 with ten bits for each of red, green and blue, of which eight are used, so that four pixels can be
added at once. Depth is stored as nearness, 1/distance along the view's axis. Triangles are set up in homogeneous
coordinates (Olano and Greer, 1997), which needs no clipping and interpolates with the right perspective.
"""

import math

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, kernel, record_type
from roadbed.envs.views.meshes import BLOCK, COLOUR, GLOSS, GLOW, NORMAL, OPACITY, PAINTED
from roadbed.envs.world.bodies import Vector, along, dot

LENS = record_type(
    eye=(np.float64, 3),
    axes=(np.float64, (3, 3)),  # rows: right, down and forward
    focal=np.float64,  # pixels
    visibility=np.float64,  # m, at which haze hides everything
)
FLAT = 0  # opaque, in the order given, with no depth: the sky and the ground
SHADOW = 1  # darkens what is there, at most once
SOLID = 2  # opaque and one-sided, with depth
SHEER = 3  # translucent, and hidden by solids

SUN = (-0.36, 0.56, 0.746)  # towards it
HAZE = (0.74, 0.82, 0.84)
_SUNLIGHT = (0.46, 0.42, 0.33)
_SKYLIGHT = (0.72, 0.74, 0.80)
_REFLECTED_SKY = (0.70, 0.82, 0.96)
_BYTES = 0xFF | 0xFF << 10 | 0xFF << 20
_SHADED = 1 << 31


@inline
def _row(matrix: Array, row: int) -> Vector:
    return (matrix[row, 0], matrix[row, 1], matrix[row, 2])


@inline
def _mix(a: Vector, b: Vector, c: Vector, weights: Vector) -> Vector:
    return (dot((a[0], b[0], c[0]), weights), dot((a[1], b[1], c[1]), weights), dot((a[2], b[2], c[2]), weights))


@inline
def _cross(a: Vector, b: Vector) -> Vector:
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0])


@inline
def _in_view(lens: Record, vector: Vector) -> Vector:
    """(X, Y, Z), where X/Z and Y/Z are pixels from the picture's centre."""
    right, down = dot(_row(lens.axes, 0), vector), dot(_row(lens.axes, 1), vector)
    return (lens.focal * right, lens.focal * down, dot(_row(lens.axes, 2), vector))


@inline
def _light(corner: Array, normal: Vector, ray: Vector, paint: Vector, visibility: float) -> Vector:
    """A corner's colour, from 0 to 255, seen along `ray`."""
    distance = math.sqrt(dot(ray, ray))
    scale = 1.0 / math.sqrt(dot(normal, normal) + 1e-30)
    sun, sky = max(dot(normal, SUN) * scale, 0.0), 0.84 + 0.16 * normal[2] * scale
    facing = -dot(normal, ray) * scale / distance
    mirrored = along(along((0.0, 0.0, 0.0), ray, 1.0 / distance), normal, 2.0 * facing * scale)
    glint = max(dot(mirrored, SUN), 0.0) ** 8 * 0.3 * corner[GLOSS]
    mirror = corner[GLOSS] * (0.12 + 0.45 * (1.0 - min(abs(facing), 1.0)) ** 3) * min(max(0.45 + mirrored[2], 0.1), 1.0)
    far = min(distance / visibility, 1.0) ** 2
    haze = 5.0 * far / (1.0 + 4.0 * far)
    red = green = blue = 0.0
    for channel in range(3):
        value = corner[COLOUR + channel] * (1.0 + corner[PAINTED] * (paint[channel] - 1.0))
        light = sun * _SUNLIGHT[channel] + sky * _SKYLIGHT[channel]
        value *= light + corner[GLOW] * (1.0 - light)
        value += mirror * (_REFLECTED_SKY[channel] - value) + glint
        red, green, blue = green, blue, 255.0 * min(value + haze * (HAZE[channel] - value), 1.0)
    return red, green, blue


@inline
def _narrow(edge: Vector, y: float, left: float, right: float) -> tuple[float, float]:
    """The part of [left, right) on a row that lies inside an edge. Triangles that share it split the row exactly."""
    level = edge[1] * y + edge[2]
    if edge[0] > 0.0:
        return max(left, -level / edge[0]), right
    if edge[0] < 0.0:
        return left, min(right, -level / edge[0])
    return left, (right if level > 0.0 or (level == 0.0 and edge[1] > 0.0) else left)


@inline
def _ramp(plane: Vector, x: float, y: float) -> tuple[np.float32, np.float32]:
    return np.float32(plane[0] * x + plane[1] * y + plane[2]), np.float32(plane[0])


@inline
def _pack(red: np.float32, green: np.float32, blue: np.float32) -> np.uint32:
    return np.uint32((np.int32(red) | np.int32(green) << 10 | np.int32(blue) << 20) & _BYTES)


@inline
def _fill(colour: Array, depth: Array, mode: int, x: float, y: float, planes: tuple[Vector, ...]) -> None:
    """Shade one span, which starts at (x, y). `planes` are nearness, and its products with colour and opacity."""
    near, near_step = _ramp(planes[0], x, y)
    red, red_step = _ramp(planes[1], x, y)
    green, green_step = _ramp(planes[2], x, y)
    blue, blue_step = _ramp(planes[3], x, y)
    opacity, opacity_step = _ramp(planes[4], x, y)
    one = np.float32(1.0)
    for i in range(len(colour)):
        step = np.float32(np.int32(i))
        nearness, old, old_nearness = near + step * near_step, colour[i], depth[i]
        cover = min(max((opacity + step * opacity_step) / nearness, one - one), one)
        weight, rest = cover / nearness, one - cover
        new = _pack(
            (red + step * red_step) * weight + np.float32(np.int32(old & 255)) * rest,
            (green + step * green_step) * weight + np.float32(np.int32(old >> 10 & 255)) * rest,
            (blue + step * blue_step) * weight + np.float32(np.int32(old >> 20 & 255)) * rest,
        )
        seen = nearness > old_nearness
        colour[i] = new if seen else old
        depth[i] = nearness if seen & (mode == SOLID) else old_nearness


@inline
def _darken(colour: Array) -> None:
    for i in range(len(colour)):
        old = colour[i]
        # 5/8 of red and green, and a little more of blue: shade is lit by the sky.
        dark = (old >> 1 & _BYTES) + (old >> 3 & (31 | 31 << 10 | 31 << 20)) + (old >> 4 & 15 << 20) | _SHADED
        colour[i] = old if old & _SHADED else dark


@kernel
def draw(triangles: Array, spheres: Array, pose: Array, lenses: Array, colour: Array, depth: Array, mode: int) -> None:
    """Draw a mesh. The rows of `pose` are where its x, y and z point, where its origin lies, and its paint."""
    lens = lenses[0]
    rows, columns = colour.shape
    half_width, half_height = columns / 2, rows / 2
    ex, ey, ez = _row(pose, 0), _row(pose, 1), _row(pose, 2)
    offset = along(_row(pose, 3), (lens.eye[0], lens.eye[1], lens.eye[2]), -1.0)
    vx, vy, vz, origin = _in_view(lens, ex), _in_view(lens, ey), _in_view(lens, ez), _in_view(lens, offset)
    stretch = math.sqrt(max(dot(ex, ex), dot(ey, ey), dot(ez, ez))) * (2.0 if mode == SHADOW else 1.0)
    slant_x, slant_y = math.hypot(lens.focal, half_width), math.hypot(lens.focal, half_height)
    lit = (0.0, 0.0, 0.0)
    for block in range(len(spheres)):
        middle, radius = along(origin, _mix(vx, vy, vz, _row(spheres, block)), 1.0), spheres[block, 3] * stretch
        if not (
            abs(middle[0]) - half_width * middle[2] < radius * slant_x
            and abs(middle[1]) - half_height * middle[2] < radius * slant_y
            and middle[2] - radius < lens.visibility
        ):
            continue
        for index in range(block * BLOCK, min(block * BLOCK + BLOCK, len(triangles))):
            corners = triangles[index]
            a = along(origin, _mix(vx, vy, vz, _row(corners, 0)), 1.0)
            b = along(origin, _mix(vx, vy, vz, _row(corners, 1)), 1.0)
            c = along(origin, _mix(vx, vy, vz, _row(corners, 2)), 1.0)
            edge_a = _cross(b, c)
            volume = dot(a, edge_a)  # negative for a triangle that faces the eye
            if not (volume < -1e-12 or (volume > 1e-12 and mode in (FLAT, SHEER))) or max(a[2], b[2], c[2]) <= 0.0:
                continue
            if (
                min(a[0] - half_width * a[2], b[0] - half_width * b[2], c[0] - half_width * c[2]) > 0.0
                or max(a[0] + half_width * a[2], b[0] + half_width * b[2], c[0] + half_width * c[2]) < 0.0
            ):
                continue
            top, bottom = -half_height, half_height
            if min(a[2], b[2], c[2]) > 0.0:
                top = min(max(top, min(a[1] / a[2], b[1] / b[2], c[1] / c[2]) - 1e-6), half_height)
                bottom = max(min(bottom, max(a[1] / a[2], b[1] / b[2], c[1] / c[2]) + 1e-6), -half_height)
            zero, sign = (0.0, 0.0, 0.0), math.copysign(1.0, volume)
            edge_a, edge_b = along(zero, edge_a, sign), along(zero, _cross(c, a), sign)
            edge_c = along(zero, _cross(a, b), sign)
            planes, plain, ready = (zero, zero, zero, zero, zero), False, mode == SHADOW
            for row in range(math.ceil(top + half_height - 0.5), math.ceil(bottom + half_height - 0.5)):
                y = row + 0.5 - half_height
                left, right = _narrow(edge_a, y, -half_width, half_width)
                left, right = _narrow(edge_b, y, left, right)
                left, right = _narrow(edge_c, y, left, right)
                if not left < right:
                    continue
                start, stop = math.ceil(left + half_width - 0.5), math.ceil(right + half_width - 0.5)
                if start >= stop:
                    continue
                if not ready:  # most small triangles cover no pixel, so light is worked out only now
                    first = second = zero
                    for k in range(3):
                        normal = (corners[k, NORMAL], corners[k, NORMAL + 1], corners[k, NORMAL + 2])
                        ray = along(offset, _mix(ex, ey, ez, _row(corners, k)), 1.0)
                        first, second = second, lit
                        lit = _light(corners[k], _mix(ex, ey, ez, normal), ray, _row(pose, 4), lens.visibility)
                    share = 1.0 / abs(volume)
                    wa, wb, wc = along(zero, edge_a, share), along(zero, edge_b, share), along(zero, edge_c, share)
                    # The half makes truncation round, and keeps black from falling below zero.
                    planes = (
                        _mix(wa, wb, wc, (1.0, 1.0, 1.0)),
                        _mix(wa, wb, wc, (first[0] + 0.5, second[0] + 0.5, lit[0] + 0.5)),
                        _mix(wa, wb, wc, (first[1] + 0.5, second[1] + 0.5, lit[1] + 0.5)),
                        _mix(wa, wb, wc, (first[2] + 0.5, second[2] + 0.5, lit[2] + 0.5)),
                        _mix(wa, wb, wc, (corners[0, OPACITY], corners[1, OPACITY], corners[2, OPACITY])),
                    )
                    drift = along(first, lit, -1.0), along(second, lit, -1.0)
                    plain, ready = mode == FLAT and dot(drift[0], drift[0]) + dot(drift[1], drift[1]) < 1.0, True
                span = colour[row, start:stop]
                if mode == SHADOW:
                    _darken(span)
                elif plain:
                    packed = _pack(np.float32(lit[0] + 0.5), np.float32(lit[1] + 0.5), np.float32(lit[2] + 0.5))
                    for i in range(len(span)):
                        span[i] = packed
                else:
                    _fill(span, depth[row, start:stop], mode, start + 0.5 - half_width, y, planes)


@kernel
def halve(colour: Array, smaller: Array) -> None:
    """Average each square of four pixels."""
    for row in range(len(smaller)):
        upper, lower, result = colour[2 * row], colour[2 * row + 1], smaller[row]
        for i in range(len(result)):
            total = upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1] + (2 | 2 << 10 | 2 << 20)
            result[i] = total >> 2 & _BYTES


@kernel
def unpack(pixels: Array, channels: Array) -> None:
    """Flat packed pixels to flat bytes of red, green and blue."""
    for i in range(len(pixels)):
        channels[3 * i] = pixels[i] & 255
        channels[3 * i + 1] = pixels[i] >> 10 & 255
        channels[3 * i + 2] = pixels[i] >> 20 & 255
