"""What surrounds any road: sky, hills, ground and trees."""

import functools

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.views.meshes import COLOUR, Mesh, cells, circle, faces, finish, lathe, mesh, moved, rgb
from roadbed.envs.views.raster import HAZE

VISIBILITY_M = 700.0
GRASS = finish("#86a868", glow=1.0)
ASPHALT = finish("#4b5059", glow=1.0)
UP = (0, 0, 1)

_HORIZON, _ZENITH = rgb("#e6eef3"), rgb("#4f95e2")


def _unlit(colours: Array) -> Array:
    surface = np.tile(finish("#000000", glow=1.0), (*colours.shape[:-1], 1))
    surface[..., :3] = colours
    return surface


def _sky_colour(height: Array) -> Array:
    return _HORIZON + (1 - np.exp(-6.0 * height.clip(0)))[..., None] * (_ZENITH - _HORIZON)


def _around(points: int, radius: Array, height: Array) -> Array:
    """Closed rings about z, shape (rings, points + 1, 3). `height` is for each ring, or for each of its points."""
    rings = radius[:, None, None] * circle(points)
    rings[..., 2] = height.reshape(len(radius), -1)
    return np.concatenate([rings, rings[:, :1]], axis=1)


@functools.cache
def sky() -> Mesh:
    """A dome of radius 1 m to centre on the eye, with clouds and two ranges of hills."""
    elevation = np.radians([-12, 0, 2, 4, 7, 11, 16, 24, 40, 90])
    dome = cells(_around(16, np.cos(elevation).round(9), np.sin(elevation)))
    parts = [faces(dome, _unlit(_sky_colour(dome[..., 2])), UP)]
    random = np.random.default_rng(5)
    arch = np.linspace(0, np.pi, 11)
    for middle in (np.arange(14) + random.uniform(0, 0.8, 14)) * 2 * np.pi / 14:
        base, size = random.uniform(0.055, 0.15), random.uniform(0.014, 0.028)
        for shift, height in zip((-1.6, -0.6, 0.5, 1.6), (0.45, 1, 0.75, 0.35), strict=True):
            azimuth, top = middle + size * (shift + 1.3 * np.cos(arch)), base + size * height * np.sin(arch)
            puff = cells(
                np.stack([np.column_stack([np.cos(azimuth), np.sin(azimuth), z]) for z in (top * 0 + base, top)])
            )
            behind, white = _sky_colour(puff[..., 2]), 0.4 + 0.55 * (puff[..., 2:] - base) / size
            parts.append(faces(puff, _unlit(behind + white * (1 - behind)), UP))
    angle, waves = np.arange(180) * 2 * np.pi / 180, np.array([3, 5, 8, 13, 21, 34])
    for height, code in ((0.034, "#a6bfd6"), (0.015, "#9dbab6")):
        ridge = 1 + (np.sin(waves * angle[:, None] + random.uniform(0, 7, 6)) * 1.1 / waves**0.8).sum(axis=1)
        hills = cells(_around(180, np.ones(2), np.stack([0 * ridge - 0.002, height * ridge.clip(0.1)])))
        parts.append(faces(hills, _unlit(HAZE + (hills[..., 2:] / height).clip(0, 1.2) * (rgb(code) - HAZE)), UP))
    return mesh(*parts)


@functools.cache
def ground(paved: bool) -> Mesh:
    """A disc to centre under the eye, in rings so that haze grows smoothly across it."""
    radius = np.array([0, 12, 40, 70, 110, 160, 220, 300, 400, 540, VISIBILITY_M * 1.1, VISIBILITY_M * 30])
    return mesh(faces(cells(_around(8, radius, 0 * radius)), ASPHALT if paved else GRASS, UP))


@functools.cache
def _tree_shapes() -> list[Array]:
    trunk = lathe([(0.045, 0), (0.035, 0.35)], finish("#6b5340"), 4, smooth=False)
    leaves = finish("#ffffff")
    round_crown = lathe([(0, 0.22), (0.27, 0.33), (0.35, 0.56), (0.25, 0.83), (0, 0.95)], leaves, 7, smooth=False)
    fir = lathe([(0, 0.16), (0.3, 0.16), (0.12, 0.55), (0.22, 0.53), (0, 1.2)], leaves, 6, smooth=False)
    return [np.concatenate([trunk, crown]) for crown in (round_crown, fir)]


def tree(x: float, y: float, random: np.random.Generator) -> Array:
    is_fir, height, turn = random.random() < 0.35, random.uniform(4.5, 8.0), random.uniform(0, 7)
    cos, sin = np.cos(turn), np.sin(turn)
    grown = moved(_tree_shapes()[is_fir], (x, y, 0), height * np.array([(cos, sin, 0), (-sin, cos, 0), UP]))
    dark, light = (rgb("#2f6048"), rgb("#47784f")) if is_fir else (rgb("#4c8448"), rgb("#8fae4e"))
    grown[8:, :, COLOUR : COLOUR + 3] = dark + random.random() * (light - dark)
    return grown
