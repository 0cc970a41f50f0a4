"""Triangles with a finish, and the few shapes that everything is built from.

Triangles are float32 arrays of shape (n, 3, CHANNELS), anticlockwise seen from outside.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array

# A corner's channels: position (3), normal (3), and then its finish.
NORMAL, COLOUR, OPACITY, GLOSS, GLOW, PAINTED, CHANNELS = 3, 6, 9, 10, 11, 12, 13
BLOCK = 64  # triangles that are culled together

_HALVES = np.array([[0, 1, 2], [0, 2, 3]])


class Mesh(NamedTuple):
    triangles: Array
    spheres: Array  # (blocks, 4): a centre and radius around each BLOCK of triangles


def mesh(*parts: Array) -> Mesh:
    """Triangles, ready to draw in the order given."""
    triangles = np.concatenate([np.zeros((0, 3, CHANNELS), np.float32), *parts])
    corners, starts = triangles[:, :, :3].reshape(-1, 3), np.arange(0, 3 * len(triangles), 3 * BLOCK)
    low, high = np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)
    return Mesh(triangles, np.column_stack([(low + high) / 2, np.linalg.norm(high - low, axis=1) / 2]))


def rgb(code: str) -> Array:
    """The colour "#rrggbb", from 0 to 1."""
    return np.frombuffer(bytes.fromhex(code[1:]), np.uint8) / 255


def finish(code: str, opacity: float = 1.0, gloss: float = 0.0, glow: float = 0.0, painted: float = 0.0) -> Array:
    """A surface. One that glows needs no light; one that is painted takes the colour it is drawn with."""
    return np.array([*rgb(code), opacity, gloss, glow, painted])


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def faces(corners: ArrayLike, surface: Array, normals: ArrayLike | None = None) -> Array:
    """Triangles (..., 3, 3) or quadrilaterals (..., 4, 3), flat without `normals`. `surface` broadcasts to corners."""
    corners = np.asarray(corners)
    if normals is None:
        diagonals = corners[..., 2, :] - corners[..., 0, :], corners[..., -1, :] - corners[..., 1, :]
        normals = unit(np.cross(*diagonals))[..., None, :]
    full = np.empty((*corners.shape[:-1], CHANNELS), np.float32)
    full[..., :NORMAL], full[..., NORMAL:COLOUR], full[..., COLOUR:] = corners, normals, surface
    return (full[..., _HALVES, :] if corners.shape[-2] == 4 else full).reshape(-1, 3, CHANNELS)


def cells(grid: Array) -> Array:
    """The four corners of each cell of a grid: (..., rows, columns, k) to (..., rows − 1, columns − 1, 4, k)."""
    return np.stack([grid[..., :-1, :-1, :], grid[..., :-1, 1:, :], grid[..., 1:, 1:, :], grid[..., 1:, :-1, :]], -2)


def skin(rings: Array, surface: Array, smooth: bool = True) -> Array:
    """The surface over a stack of rings (rings, points, 3), each anticlockwise seen from the last one's end."""
    closed = np.concatenate([rings, rings[:, :1]], axis=1)
    normals = None
    if smooth:
        around = unit(np.diff(closed, axis=1))
        up = np.pad(unit(np.diff(rings, axis=0)), [(1, 1), (0, 0), (0, 0)])
        normals = unit(np.cross(around + np.roll(around, 1, axis=1), up[:-1] + up[1:]))
        # Where a ring shrinks to a point, it faces as its neighbour does on average.
        for end, neighbour in ((0, 1), (-1, -2)):
            if np.ptp(rings[end], axis=0).max() < 1e-9:
                normals[end] = unit(normals[neighbour].sum(axis=0))
        normals = cells(np.concatenate([normals, normals[:, :1]], axis=1))
    triangles = faces(cells(closed), surface, normals)
    sides = triangles[:, 1:, :3] - triangles[:, :1, :3]
    return triangles[np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) > 1e-7]


def circle(points: int) -> Array:
    """Points on the unit circle, anticlockwise in the plane z = 0."""
    angle = np.arange(points) * 2 * np.pi / points
    return np.column_stack([np.cos(angle), np.sin(angle), np.zeros(points)])


def lathe(profile: ArrayLike, surface: Array, points: int = 14, smooth: bool = True) -> Array:
    """A profile of (radius, z), from the bottom up, turned about z. `surface` is one finish, or one for each band."""
    radius, z = np.asarray(profile, float).T
    rings = radius[:, None, None] * circle(points) + z[:, None, None] * np.array([0, 0, 1])
    return skin(rings, surface.reshape(-1, 1, 1, CHANNELS - COLOUR), smooth)


def moved(triangles: Array, to: ArrayLike = (0, 0, 0), axes: ArrayLike | None = None) -> Array:
    """A copy whose x, y and z lie along the rows of `axes` (which may stretch, but not mirror), moved `to`."""
    result = triangles.copy()
    if axes is not None:
        result[..., :NORMAL] = triangles[..., :NORMAL] @ np.asarray(axes)
        result[..., NORMAL:COLOUR] = unit(triangles[..., NORMAL:COLOUR] @ np.linalg.inv(np.asarray(axes)).T)
    result[..., :NORMAL] += np.asarray(to)
    return result


def both_sides(*parts: Array) -> Array:
    """Parts on the left of a vehicle, with their mirror images on its right."""
    left = np.concatenate(parts)
    right = left[:, ::-1].copy()
    right[..., [1, NORMAL + 1]] *= -1
    return np.concatenate([left, right])


# Corner i of a box is at the high x if i has bit 4, the high y if bit 2, and the high z if bit 1.
_BOX = np.array([[4, 6, 7, 5], [2, 0, 1, 3], [6, 2, 3, 7], [0, 4, 5, 1], [1, 5, 7, 3], [0, 2, 6, 4]])


def box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float], surface: Array) -> Array:
    return faces(np.array([(i, j, k) for i in x for j in y for k in z])[_BOX], surface)


def ball(centre: ArrayLike, radii: ArrayLike, surface: Array) -> Array:
    latitude = np.linspace(-np.pi / 2, np.pi / 2, 7)
    sphere = lathe(np.column_stack([np.cos(latitude), np.sin(latitude)]), surface, 10)
    return moved(sphere, centre, np.eye(3) * np.asarray(radii))


def rod(start: ArrayLike, end: ArrayLike, radius: float, surface: Array) -> Array:
    """A round bar with blunt ends. It must not point straight along y."""
    span = np.subtract(end, start)
    length = float(np.linalg.norm(span))
    across = unit(np.cross([0, 1, 0], span))
    bar = lathe([(0, -radius / 2), (radius, 0), (radius, length), (0, length + radius / 2)], surface, 7)
    return moved(bar, start, [across, np.cross(unit(span), across), unit(span)])
