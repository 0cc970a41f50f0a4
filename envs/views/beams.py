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
_NARROW, _WIDE = finish("#4fe0ff", glow=1.0), finish("#b48cff", glow=1.0)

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


def tint(fov: float, opacity: float | Array = 1.0) -> Array:
    """The finish of a beam, in one opacity or an array of them."""
    surface = np.tile(_WIDE if fov > WIDE_RAD else _NARROW, (*np.shape(opacity), 1))
    surface[..., OPACITY - COLOUR] = opacity
    return surface


def spokes(fov: float) -> Array:
    """Unit directions across a fan, in its own axes."""
    fov = min(fov, 2 * math.pi)
    angles = np.linspace(-fov / 2, fov / 2, min(math.ceil(fov / _RAY_STEP_RAD), _MAX_WEDGES) + 1)
    return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


def beam_triangles(beams: Array, bodies: Array, origin: Array, stroke: Stroke) -> list[Array]:
    """All the beams, in metres from `origin`."""
    beams = beams[(beams["range"] > 0) & np.isfinite(beams["range"])]
    lines, fans = beams[beams["fov"] < NARROW_RAD], beams[beams["fov"] >= NARROW_RAD]
    parts = [part for fan in fans for part in _fan(fan, bodies, origin, stroke)]
    if len(lines):
        starts, ends = lines["origin"] - origin, line_ends(lines, bodies) - origin
        parts.append(faces(stroke(starts, ends, 1.3), tint(0, np.array([0.9, 0.5, 0.5, 0.9])), 0))
        hits = np.linalg.norm(ends - starts, axis=1) < lines["range"] - 1e-3
        tips = ends[hits] - 0.3 * lines["axes"][hits, 0]
        parts.append(faces(stroke(tips, ends[hits], 3.5), finish("#ffffff", glow=1.0), 0))
    return parts


def _fan(beam: Array, bodies: Array, origin: Array, stroke: Stroke) -> list[Array]:
    fov, limit = float(beam["fov"]), float(beam["range"])
    directions = spokes(fov) @ beam["axes"]
    lengths = reach(beam["origin"], directions, np.full(len(directions), limit), bodies)
    # Thin wedges are slow to draw, and are needed only at the edges of bodies.
    edge = np.abs(np.diff(lengths, 2)) > 0.03
    kept = np.r_[True, edge, True] | (np.arange(len(lengths)) % 6 == 0)
    jump = (np.abs(np.diff(lengths)) > 0.15 * np.minimum(lengths[:-1], lengths[1:]))[kept[:-1]]
    directions, lengths = directions[kept], lengths[kept]
    apex = beam["origin"] - origin
    rim = apex + lengths[:, None] * directions
    wedges = np.stack([np.broadcast_to(apex, rim[1:].shape), rim[:-1], rim[1:]], axis=1)
    # The wedge at the edge of a body's shadow stops with its shorter ray.
    out = np.column_stack([0 * jump, lengths[:-1], lengths[1:]])
    shorter = out[jump, 1:].min(axis=1, keepdims=True)
    wedges[jump, 1:] = apex + (wedges[jump, 1:] - apex) * (shorter / out[jump, 1:])[..., None]
    out[jump, 1:] = shorter
    strength = 1.0 if fov < math.pi else 0.6
    parts = [
        faces(wedges, tint(fov, strength * (0.5 - 0.3 * out / limit)), 0),
        faces(stroke(wedges[:, 1], wedges[:, 2], 1.2), tint(fov, 0.8), 0),
    ]
    if fov < 2 * math.pi - 1e-6:
        parts.append(faces(stroke(np.array([apex, apex]), rim[[0, -1]], 1.0), tint(fov, 0.7), 0))
    return parts
