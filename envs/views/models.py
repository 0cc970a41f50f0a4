"""What each kind of body looks like. A model stands on z = 0, faces +x, and is stretched to fit its body."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.views.meshes import (
    COLOUR,
    NORMAL,
    Mesh,
    ball,
    both_sides,
    box,
    faces,
    finish,
    lathe,
    mesh,
    moved,
    rod,
    skin,
)
from roadbed.envs.world.bodies import CATEGORIES

PAINT = finish("#ffffff", gloss=0.8, painted=1.0)
TRIM = finish("#22252a", gloss=0.15)
GLASS = finish("#16222f", gloss=1.6)
HEADLIGHT = finish("#fff8e0", glow=1.0)
TAIL_LIGHT = finish("#e0202a", glow=0.85)
WHITE = finish("#eceef0", gloss=0.2)
METAL = finish("#aab0b8", gloss=0.6)
TYRE = finish("#17181b")
LEATHER = finish("#343a46", gloss=0.3)
_LIVERY = {"p": PAINT, "k": TRIM, "g": GLASS, "H": HEADLIGHT, "T": TAIL_LIGHT, "w": WHITE, "m": METAL}

# z, back, front, half width, corner radius; and the livery from there up, one letter for each panel from nose to tail:
# three across the front, a corner, the side before, at and behind the pillar, a corner, three across the back.
Level = tuple[float, float, float, float, float, str]
_PANEL_SEGMENTS = [1, 1, 1, 3, 1, 1, 1, 3, 1, 1, 1]


class Model(NamedTuple):
    mesh: Mesh
    size: tuple[float, float, float]  # m: length, width and height


def _shell(levels: list[Level], pillar: tuple[float, float], bow: float = 0.0, droop: float = 0.0) -> Array:
    """Bodywork over stacked, rounded outlines, with a roof. Its ends curve by `bow`, and its nose sinks by `droop`."""
    arc, across = np.linspace(0, np.pi / 2, 4), np.array([0.0, 0.4, 0.7])
    rings = []
    for z, back, front, half, radius, _ in levels:
        flat = half - radius
        x = np.r_[[front] * 3, front - radius + radius * np.cos(arc), pillar[::-1]]
        x = np.r_[x, back + radius - radius * np.sin(arc), [back] * 3]
        y = np.r_[across * flat, flat + radius * np.sin(arc), half, half, flat + radius * np.cos(arc)]
        y = np.r_[y, across[::-1] * flat]
        x -= bow * (y / half) ** 2 * np.sign(np.arange(len(x))[::-1] - 8.5) * ~np.isin(np.arange(len(x)), (7, 8))
        rings.append(np.column_stack([x, y, np.full(len(x), z)]))
    ridge = rings[-1] * (1, 0, 1) + (0, 0, 0.025)
    ridge[:, 0] = np.clip(ridge[:, 0], ridge[-1, 0] + 0.25, ridge[0, 0] - 0.25)
    left = np.array([*rings, ridge])
    left[..., 2] -= droop * (left[..., 0].clip(0) / np.abs(left[..., 0]).max()) ** 2 * (left[..., 2] - levels[0][0])
    panels = np.array([[_LIVERY[letter] for letter in level[5]] for level in levels]).repeat(_PANEL_SEGMENTS, axis=1)
    whole = np.concatenate([left, left[:, -2:0:-1] * (1, -1, 1)], axis=1)
    shell = skin(whole, np.concatenate([panels, panels[:, ::-1]], axis=1)[:, :, None])
    on_ridge = (shell[..., None, :NORMAL] == left[-1].astype(np.float32)).all(axis=-1).any(axis=-1)
    shell[on_ridge, NORMAL:COLOUR] = (0, 0, 1)
    return shell


def _wheel(x: float, outer: float, radius: float, width: float) -> Array:
    """A wheel on the left side, whose outer face is at y = `outer`."""
    profile = [(0, -width), (radius, -width), (radius, -0.03), (0.66 * radius, 0), (0.3 * radius, -0.015), (0, 0)]
    turned = lathe(profile, np.array([TYRE, TYRE, TYRE, METAL, LEATHER]), smooth=False)
    return moved(turned, (x, outer, radius), [(1, 0, 0), (0, 0, -1), (0, 1, 0)])


def _arched_wheel(x: float, side: float, radius: float, sill: float) -> Array:
    """A wheel in the dark arch that it takes out of bodywork at y = `side`."""
    angle = np.linspace(-0.45, np.pi + 0.45, 10)
    rim = np.column_stack([x - 1.2 * radius * np.cos(angle), np.full(10, side), radius * (1 + 1.2 * np.sin(angle))])
    rim[:, 2] = rim[:, 2].clip(sill)
    arch = faces(np.stack([np.broadcast_to(rim[0], (8, 3)), rim[1:-1], rim[2:]], axis=1), TYRE)
    return np.concatenate([moved(arch, (0, 0.004, 0)), _wheel(x, side + 0.035, radius, 0.26)])


def _car() -> Model:
    body: list[Level] = [
        (0.20, -2.12, 2.14, 0.84, 0.30, "kkkkkkkkkkk"),
        (0.32, -2.22, 2.23, 0.88, 0.30, "kkppppppkkk"),
        (0.44, -2.25, 2.25, 0.88, 0.30, "wpppppppppp"),
        (0.56, -2.25, 2.25, 0.88, 0.30, "ppppppppppw"),
        (0.70, -2.22, 2.23, 0.88, 0.30, "kkHHppppppp"),
        (0.78, -2.21, 2.21, 0.88, 0.30, "kkHHpppTTTk"),
        (0.89, -2.19, 2.16, 0.87, 0.30, "ppppppppppp"),
        (0.98, -2.12, 2.04, 0.81, 0.30, "ppppppppppp"),
    ]
    cabin: list[Level] = [
        (0.90, -1.82, 1.22, 0.81, 0.12, "gggpppppppp"),
        (1.01, -1.70, 1.06, 0.79, 0.12, "gggpgkgpggg"),
        (1.22, -1.39, 0.70, 0.73, 0.11, "gggpgkgpggg"),
        (1.41, -1.05, 0.33, 0.65, 0.10, "ppppppppppp"),
        (1.475, -0.82, 0.13, 0.55, 0.10, "ppppppppppp"),
    ]
    sides = both_sides(
        _arched_wheel(1.38, 0.88, 0.33, 0.2),
        _arched_wheel(-1.32, 0.88, 0.33, 0.2),
        box((0.68, 0.78), (0.80, 0.98), (0.99, 1.09), PAINT),
    )
    shells = _shell(body, (-0.3, 0.7), 0.12, 0.17), _shell(cabin, (-0.38, -0.28), 0.14)
    return Model(mesh(*shells, sides), (4.5, 1.8, 1.5))


def _van() -> Model:
    body: list[Level] = [
        (0.25, -2.66, 2.62, 0.96, 0.16, "kkkkkkkkkkk"),
        (0.55, -2.70, 2.70, 0.98, 0.16, "wpppppppppw"),
        (0.70, -2.68, 2.70, 0.98, 0.16, "kkppppppppp"),
        (0.85, -2.68, 2.68, 0.98, 0.16, "kkHHpppTppp"),
        (1.05, -2.68, 2.60, 0.98, 0.16, "pppppppTppp"),
        (1.30, -2.68, 1.98, 0.97, 0.14, "gggpgpppppp"),
        (1.42, -2.67, 1.87, 0.96, 0.14, "gggpgpppggg"),
        (1.95, -2.64, 1.40, 0.91, 0.14, "ppppppppppp"),
        (2.18, -2.62, 1.10, 0.88, 0.16, "ppppppppppp"),
        (2.275, -2.50, 0.80, 0.76, 0.16, "ppppppppppp"),
    ]
    sides = both_sides(
        _arched_wheel(1.75, 0.98, 0.36, 0.25),
        _arched_wheel(-1.55, 0.98, 0.36, 0.25),
        box((1.50, 1.60), (0.96, 1.14), (1.35, 1.60), TRIM),
        box((-2.1, 0.3), (0.60, 0.65), (2.26, 2.32), TRIM),
    )
    seam = box((-2.69, -2.6), (-0.012, 0.012), (0.72, 2.0), TRIM)
    return Model(mesh(_shell(body, (0.1, 0.45), 0.08), sides, seam), (5.4, 2.0, 2.3))


def _truck(length: float) -> Model:
    nose, tail = length / 2, -length / 2
    cab: list[Level] = [
        (0.40, -2.2, -0.04, 1.20, 0.16, "kkkkkkkkkkk"),
        (0.70, -2.2, 0.00, 1.22, 0.16, "wkHHppppppp"),
        (0.95, -2.2, 0.00, 1.22, 0.16, "ppppppppppp"),
        (1.10, -2.2, 0.00, 1.22, 0.16, "kkkpppppppp"),
        (1.75, -2.2, -0.02, 1.22, 0.16, "ppppppppppp"),
        (2.00, -2.2, -0.04, 1.22, 0.16, "gggpgpppppp"),
        (2.80, -2.2, -0.18, 1.18, 0.16, "ppppppppppp"),
        (3.10, -2.2, -0.32, 1.15, 0.20, "ppppppppppp"),
        (3.60, -2.2, -1.00, 1.02, 0.20, "ppppppppppp"),
    ]
    axles = [tail + 1.6] if length < 9 else [tail + 1.6, tail + 2.8, nose - 4.0]
    sides = both_sides(
        _arched_wheel(nose - 1.25, 1.22, 0.5, 0.4),
        *(_wheel(x, 1.23, 0.5, 0.55) for x in axles),
        box((nose - 0.45, nose - 0.35), (1.22, 1.45), (2.1, 2.65), TRIM),
        box((tail - 0.02, tail), (0.72, 1.15), (0.78, 0.96), TAIL_LIGHT),
        box((tail + 0.85, tail + 0.9), (0.65, 1.22), (0.25, 1.1), TRIM),
        box((tail + 0.3, nose - 2.7), (1.25, 1.26), (1.5, 2.0), PAINT),
        box((tail - 0.03, tail), (0.28, 0.33), (1.2, 3.7), METAL),
        box((tail - 0.02, tail), (1.17, 1.255), (1.1, 3.8), METAL),
    )
    parts = (
        moved(_shell(cab, (-1.5, -1.3), 0.06), (nose, 0, 0)),
        box((tail, nose - 2.4), (-1.25, 1.25), (1.12, 3.8), WHITE),
        box((tail + 0.2, nose - 2.0), (-0.6, 0.6), (0.45, 1.12), TRIM),
        box((tail, tail + 0.2), (-1.2, 1.2), (0.55, 1.12), TRIM),
        box((tail - 0.02, tail), (-0.015, 0.015), (1.12, 3.8), TRIM),
    )
    return Model(mesh(*parts, sides), (length, 2.5, 3.8))


def _motorcycle() -> Model:
    sides = both_sides(
        _wheel(0.78, 0.07, 0.31, 0.07),
        _wheel(-0.76, 0.10, 0.32, 0.10),
        rod((0.78, 0.10, 0.31), (0.50, 0.10, 0.98), 0.03, METAL),
        rod((0.50, 0.0, 0.98), (0.44, 0.36, 1.02), 0.022, TRIM),
        rod((-0.1, 0.17, 0.28), (-0.85, 0.20, 0.46), 0.05, METAL),
        rod((0.08, 0.20, 1.18), (0.20, 0.32, 1.02), 0.06, LEATHER),
        rod((0.20, 0.32, 1.02), (0.44, 0.31, 1.02), 0.05, LEATHER),
        rod((-0.30, 0.12, 0.84), (0.12, 0.25, 0.72), 0.09, LEATHER),
        rod((0.12, 0.25, 0.72), (-0.12, 0.25, 0.34), 0.065, LEATHER),
    )
    parts = (
        box((-0.35, 0.35), (-0.15, 0.15), (0.22, 0.62), TRIM),
        ball((0.25, 0, 0.74), (0.42, 0.20, 0.19), PAINT),
        ball((-0.58, 0, 0.74), (0.50, 0.17, 0.11), PAINT),
        ball((0.66, 0, 0.86), (0.22, 0.18, 0.20), PAINT),
        ball((0.84, 0, 0.84), (0.07, 0.10, 0.07), HEADLIGHT),
        box((-1.10, -1.0), (-0.08, 0.08), (0.70, 0.78), TAIL_LIGHT),
        rod((-0.28, 0, 0.90), (-0.02, 0, 1.10), 0.18, LEATHER),
        ball((0.02, 0, 1.14), (0.17, 0.26, 0.13), LEATHER),
        ball((0.14, 0, 1.36), (0.15, 0.135, 0.14), WHITE),
        ball((0.21, 0, 1.37), (0.10, 0.11, 0.06), GLASS),
    )
    return Model(mesh(*parts, sides), (2.2, 0.8, 1.5))


def _robot() -> Model:
    profile = [(0, 0.15), (0.93, 0.15), (1.0, 0.2), (1.0, 0.36), (0.97, 0.38), (0.97, 0.62), (0.95, 0.63)]
    profile += [(0.95, 0.73), (0.97, 0.74), (0.94, 0.86), (0.82, 0.93), (0.5, 0.95), (0.48, 0.99), (0, 1.0)]
    bands = np.array([TRIM, TRIM, TRIM, TRIM, PAINT, PAINT, GLASS, PAINT, PAINT, PAINT, PAINT, TRIM, WHITE])
    arrow = faces([(0.38, 0, 1.005), (-0.22, 0.24, 1.005), (-0.22, -0.24, 1.005)], TRIM)
    sides = both_sides(
        _wheel(0.0, 1.03, 0.34, 0.2),
        ball((0.90, 0.30, 0.51), (0.06, 0.11, 0.07), HEADLIGHT),
        ball((-0.90, 0.30, 0.51), (0.06, 0.11, 0.05), TAIL_LIGHT),
    )
    return Model(mesh(lathe(profile, bands, 28), arrow, sides), (2.0, 2.0, 1.0))


def _building(length: float, width: float, height: float) -> Model:
    wall, roof = finish("#ffffff", painted=1.0), finish("#8d9096")
    pane = finish("#47607a", gloss=1.4)
    x, y, eaves = length / 2, width / 2, height - 0.4
    parts = [
        box((-x, x), (-y, y), (0, eaves), wall),
        box((-x - 0.04, x + 0.04), (-y - 0.04, y + 0.04), (0, 0.5), roof),
        box((-x, x), (-y, y), (eaves, eaves + 0.05), roof),
        box((-0.4 * x, 0.1 * x), (-0.1 * y, 0.35 * y), (eaves, height + 0.5), METAL),
    ]
    floors = int(np.clip(eaves // 3, 1, 30))
    for turn, (out, across) in enumerate([(x, y), (y, x)] * 2):
        bays = int(np.clip(across // 1.5, 1, 30))
        bay, floor = np.meshgrid(np.arange(bays), np.arange(floors))
        corners = np.empty((floors, bays, 4, 3))
        corners[..., 0] = out + 0.03
        corners[..., 1] = ((bay[..., None] + (0.22, 0.78, 0.78, 0.22)) / bays * 2 - 1) * across
        corners[..., 2] = (floor[..., None] + (0.32, 0.32, 0.8, 0.8)) / floors * eaves
        parapet = box((out - 0.3, out + 0.12), (-across - 0.12, across - 0.3), (eaves, height), WHITE)
        cos, sin = np.cos(turn * np.pi / 2), np.sin(turn * np.pi / 2)
        side = np.concatenate([faces(corners, pane), parapet])
        parts.append(moved(side, axes=[(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)]))
    return Model(mesh(*parts), (length, width, height))


_BUILDERS: dict[str, Callable[..., Model]] = {
    "car": _car,
    "van": _van,
    "truck": _truck,
    "motorcycle": _motorcycle,
    "robot": _robot,
    "building": _building,
}


@functools.lru_cache(maxsize=256)
def _built(category: str, *size: int) -> Model:
    return _BUILDERS[category](*size)


def model(kind: int, length: float, width: float, height: float) -> Model:
    """The model for a body. Trucks and buildings vary too much to be stretched, and are built to the nearest metre."""
    category = CATEGORIES[kind]
    if category == "building":
        return _built(category, *(max(round(side), 2) for side in (length, width, height)))
    return _built(category, max(round(length), 5)) if category == "truck" else _built(category)
