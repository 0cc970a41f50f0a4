"""Beams as translucent fans in their middle plane, or as lines when narrow, cut short by bodies and the ground."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array, kernel
from roadbed.envs.views.meshes import COLOUR, OPACITY, faces, finish
from roadbed.envs.world.bodies import hit_distance

NARROW_RAD = math.radians(3)  # a narrower beam is a line
WIDE_RAD = math.radians(45)  # a wider one has a colour of its own
_RAY_STEP_RAD, _MAX_WEDGES = math.radians(0.4), 300
_WALL_M = 9.0
_NARROW, _WIDE = finish("#4fe0ff", glow=1.0), finish("#fff27a", glow=1.0)

Stroke = Callable[[Array, Array, float], Array]  # starts, ends and a width in pixels, to quadrilaterals


@kernel
def _shorten(origins: Array, directions: Array, lengths: Array, bodies: Array) -> None:
    for ray in range(len(lengths)):
        start = (origins[ray, 0], origins[ray, 1], origins[ray, 2])
        direction = (directions[ray, 0], directions[ray, 1], directions[ray, 2])
        if direction[2] < 0.0:
            lengths[ray] = min(lengths[ray], max(-start[2] / direction[2], 0.0))
        for index in range(len(bodies)):
            lengths[ray] = min(lengths[ray], hit_distance(bodies[index], start, direction))


def reach(origins: Array, directions: Array, ranges: ArrayLike, bodies: Array) -> Array:
    """How far each ray goes before a body, the ground or its range stops it."""
    # Rays start a centimetre out, so that one which leaves a body's surface does not hit it.
    lengths = np.array(ranges, float) - 0.01
    _shorten(origins + 0.01 * directions, np.array(directions, order="C"), lengths, bodies)
    return lengths + 0.01


def line_ends(beams: Array, bodies: Array) -> Array:
    """Where the middle ray of each beam ends."""
    forward = beams["axes"][:, 0]
    given = np.minimum(beams["stopped"], beams["range"])
    lengths = np.where(given > 0, given, reach(beams["origin"], forward, beams["range"], bodies))
    return beams["origin"] + lengths[:, None] * forward


def tint(fov: ArrayLike, opacity: ArrayLike = 1.0) -> Array:
    """The finishes of beams. The arguments broadcast against each other."""
    fov, opacity = np.broadcast_arrays(fov, opacity)
    surface = np.where(fov[..., None] > WIDE_RAD, _WIDE, _NARROW)
    surface[..., OPACITY - COLOUR] = opacity
    return surface


def spokes(fov: float) -> Array:
    """Unit directions across a fan, in its own axes."""
    fov = min(fov, 2 * math.pi)
    angles = np.linspace(-fov / 2, fov / 2, min(math.ceil(fov / _RAY_STEP_RAD), _MAX_WEDGES) + 1)
    return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


def drawable(beams: Array) -> tuple[Array, Array]:
    """The beams that are drawn as lines, and those that are drawn as fans."""
    numbers = beams["origin"].sum(axis=1) + beams["axes"].sum(axis=(1, 2)) + beams["range"] + beams["fov"]
    beams = beams[np.isfinite(numbers) & (beams["range"] > 0)]
    return beams[beams["fov"] < NARROW_RAD], beams[beams["fov"] >= NARROW_RAD]


def beam_triangles(beams: Array, bodies: Array, origin: Array, stroke: Stroke) -> list[Array]:
    """All the beams, in metres from `origin`."""
    lines, fans = drawable(beams)
    parts = _fans(fans, bodies, origin, stroke) if len(fans) else []
    if len(lines):
        starts, ends = lines["origin"] - origin, line_ends(lines, bodies) - origin
        parts.append(faces(stroke(starts, ends, 1.3), tint(0.0, np.array([0.9, 0.5, 0.5, 0.9])), 0))
        hits = np.linalg.norm(ends - starts, axis=1) < lines["range"] - 1e-3
        tips = ends[hits] - 0.3 * lines["axes"][hits, 0]
        parts.append(faces(stroke(tips, ends[hits], 3.5), finish("#ffffff", glow=1.0), 0))
    return parts


def _fans(fans: Array, bodies: Array, origin: Array, stroke: Stroke) -> list[Array]:
    local = [spokes(fov) for fov in fans["fov"].tolist()]
    owner = np.repeat(np.arange(len(fans)), [len(rays) for rays in local])
    directions = np.concatenate([rays @ axes for rays, axes in zip(local, fans["axes"], strict=True)])
    limit, fov = fans["range"][owner], fans["fov"][owner]
    lengths = reach(fans["origin"][owner], directions, limit, bodies)
    apex = fans["origin"][owner] - origin

    # Thin wedges are slow to draw, and are needed only at the edges of bodies.
    first, last = np.diff(owner, prepend=-1) > 0, np.diff(owner, append=len(fans)) > 0
    bent = np.r_[True, np.abs(np.diff(lengths, 2)) > 0.03, True]
    kept = np.flatnonzero(first | last | bent | (np.arange(len(owner)) % 6 == 0))
    rays = np.column_stack([kept[:-1], kept[1:]])[~last[kept[:-1]]]  # (wedges, 2)
    right, out = rays[:, :1], lengths[rays]
    # The wedge at the edge of a body's shadow stops with its shorter ray.
    shorter = out.min(axis=1, keepdims=True)
    out = np.where((rays[:, 1:] == right + 1) & (out > 1.15 * shorter), shorter, out)
    rims = apex[rays] + out[..., None] * directions[rays]
    opacity = (0.48 - 0.32 * np.pad(out, [(0, 0), (1, 0)]) / limit[right]) * np.where(fov[right] < math.pi, 1.0, 0.6)

    sides = np.flatnonzero((first | last) & (fov < 2 * math.pi - 1e-6))
    ends = apex[sides] + lengths[sides, None] * directions[sides]
    walls = _walls(fans[owner[sides]], directions[sides], bodies) - origin
    return [
        faces(np.concatenate([apex[right], rims], axis=1), tint(fov[right], opacity), 0),
        faces(walls, tint(fov[sides, None], np.array([0.45, 0.0, 0.0])), 0),
        faces(stroke(rims[:, 0], rims[:, 1], 1.2), tint(fov[right], 0.8), 0),
        faces(stroke(apex[sides], ends, 1.0), tint(fov[sides, None], 0.7), 0),
    ]


def _walls(fans: Array, sides: Array, bodies: Array) -> Array:
    """Upright triangles on the sides of fans, which show their vertical field of view near the sensor."""
    half = np.nan_to_num(fans["vertical_fov"]).clip(0, 2.5)[:, None] / 2
    length = np.minimum(fans["range"], _WALL_M)
    corners = [fans["origin"]]
    for sign in (-1, 1):
        direction = np.cos(half) * sides + sign * np.sin(half) * fans["axes"][:, 2]
        corners.append(fans["origin"] + reach(fans["origin"], direction, length, bodies)[:, None] * direction)
    return np.stack(corners, axis=1)
