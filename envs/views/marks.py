"""How bodies are told apart: paint by id, and for each mark a colour and a shape, so that neither stands alone."""

import functools

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.views.landscape import UP
from roadbed.envs.views.meshes import Mesh, cells, circle, faces, finish, mesh, moved, rgb
from roadbed.envs.views.snapshot import CRASHED, DETECTED, MISSED
from roadbed.envs.world.bodies import BUILDING

MARK_COLOURS = {DETECTED: "#2ee6b0", MISSED: "#ff9d14", CRASHED: "#e0195f"}
HOST_PAINT = rgb("#1668f0")

_PAINTS = np.array([rgb(c) for c in ("#e9eaec", "#b8322f", "#9aa3ad", "#d9b24a", "#7b4f7e", "#4d8577", "#c96f3b")])
_WALLS = np.array([rgb(c) for c in ("#e2d5bf", "#c48f78", "#cfd5da", "#d9bd92", "#b3bdb4")])
_INK, _PAPER = finish("#14202b", glow=1.0), finish("#ffffff", glow=1.0)


def paints(bodies: Array) -> Array:
    """Each body's colour, (n, 3). Only the host, in row 0, is blue."""
    ids = bodies["id"]
    colours = np.where((bodies["kind"] == BUILDING)[:, None], _WALLS[ids % len(_WALLS)], _PAINTS[ids % len(_PAINTS)])
    colours[0] = HOST_PAINT
    return colours


def _bar(start: tuple[float, float], end: tuple[float, float], surface: Array) -> Array:
    a, b = complex(*start), complex(*end)
    half = 0.13 * (b - a) / abs(b - a)
    corners = np.array([a - half - 1j * half, b + half - 1j * half, b + half + 1j * half, a - half + 1j * half])
    return faces(np.column_stack([corners.real, corners.imag, np.zeros(4)]), surface, UP)


def _plate(outline: Array, surface: Array) -> Array:
    return faces(np.stack([0 * outline, outline, np.roll(outline, -1, axis=0)], axis=1), surface, UP)


@functools.cache
def badge(mark: int) -> Mesh:
    """A sign of about unit radius in the plane z = 0: a tick in a disc, ! in a triangle, or × in a diamond."""
    if mark == DETECTED:
        outline, bars = 0.9 * circle(20), [((-0.38, 0.0), (-0.12, -0.28)), ((-0.12, -0.28), (0.38, 0.28))]
    elif mark == MISSED:
        outline, bars = 1.35 * circle(3)[:, [1, 0, 2]] * (-1, 1, 1), [((0, 0.1), (0, 0.52)), ((0, -0.36), (0, -0.35))]
    else:
        outline, bars = 1.25 * circle(4), [((-0.3, -0.3), (0.3, 0.3)), ((-0.3, 0.3), (0.3, -0.3))]
    ink = _PAPER if mark == CRASHED else _INK
    plates = _plate(1.2 * outline, ink), _plate(outline, finish(MARK_COLOURS[mark], glow=1.0))
    return mesh(*(moved(part, (0, 0, 0.01 * i)) for i, part in enumerate([*plates, *(_bar(*b, ink) for b in bars)])))


def _outline(half_length: float, half_width: float, is_round: bool, margins: Array) -> Array:
    """Closed rings around a footprint, each one of `margins` outside it."""
    radius = half_width if is_round else min(0.3, half_width)
    angle = np.r_[(np.arange(4)[:, None] + np.linspace(0, 1, 6)).ravel(), 0] * np.pi / 2
    signs = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)])[np.r_[np.arange(24) // 6, 0]]
    outward = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    return signs * (half_length - radius, half_width - radius, 0) + (radius + margins).clip(0)[:, None, None] * outward


@functools.lru_cache(maxsize=256)
def halo(half_length: float, half_width: float, is_round: bool, mark: int) -> Mesh:
    """What lies on the ground around a body: the shade under it, and its mark's ring."""
    rings = _outline(half_length, half_width, is_round, np.array([-0.3, 0.3]))
    shade = np.array([[finish("#05070c", opacity, glow=1.0)] * 25 for opacity in (0.62, 0.0)])
    parts = [faces(cells(rings), cells(shade), UP), _plate(rings[0, :-1], shade[0, 0])]
    if mark in MARK_COLOURS:
        rings = _outline(half_length, half_width, is_round, np.array([0.05, 0.36, 0.38, 0.54]))
        glow = np.array([[finish(MARK_COLOURS[mark], opacity, glow=1.0)] * 25 for opacity in (0.0, 0.4, 1.0, 1.0)])
        parts.append(faces(cells(rings), cells(glow), UP))
    return mesh(*parts)
