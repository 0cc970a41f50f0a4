"""The swept gap against brute force."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.world.gaps import may_touch, outline, swept_gap

places = st.floats(-8, 8)
headings = st.one_of(st.floats(-4, 4), st.sampled_from([0, math.pi / 2, math.pi]))
shapes = st.tuples(places, places, headings, st.floats(0.3, 4), st.floats(0.3, 2), st.booleans())


def rim(x, y, heading, half_length, half_width, disc):
    if disc:
        return complex(x, y) + half_length * np.exp(1j * np.linspace(0, math.tau, 800))
    side = np.linspace(-1, 1, 200)
    ends, flanks = half_length + 1j * half_width * side, half_length * side + 1j * half_width
    return complex(x, y) + np.concatenate([ends, -ends, flanks, -flanks]) * np.exp(1j * heading)


def distance(points, x, y, heading, half_length, half_width, disc):
    local = (points - complex(x, y)) * np.exp(-1j * heading)
    if disc:
        return max(np.abs(local).min() - half_length, 0)
    return np.hypot(np.maximum(abs(local.real) - half_length, 0), np.maximum(abs(local.imag) - half_width, 0)).min()


@given(shapes, shapes, st.one_of(st.just((0.0, 0.0)), st.tuples(places, places)))
def test_the_swept_gap_is_the_least_distance_during_the_step(a, b, moved):
    back = np.linspace(0, 1, 300)[:, None] * complex(*moved)
    expected = min(distance(rim(*a) - back, *b), distance(rim(*b) + back, *a))
    first, second = (outline(x, y, math.cos(turn), math.sin(turn), *size) for x, y, turn, *size in (a, b))
    gap = swept_gap(first, second, *moved)
    assert gap == pytest.approx(expected, abs=0.03)
    assert gap > 0 or may_touch(first, second, moved[0], moved[1])


def test_a_graze_between_two_steps_is_a_contact():
    standing, passed = outline(0, 0, 1, 0, 2, 1, False), outline(10, 1.9, 1, 0, 2, 1, False)
    assert swept_gap(passed, standing, 0, 0) == pytest.approx(6)
    assert swept_gap(passed, standing, 20, 0) == 0
