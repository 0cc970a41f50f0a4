import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadbed.envs.views.canvas import Canvas, pose
from roadbed.envs.views.meshes import box, cells, faces, finish, mesh
from roadbed.envs.views.raster import FLAT, SHADOW, SHEER, SOLID

WIDTH, HEIGHT, FOCAL = 48, 32, 30.0


def canvas_over(colour, samples=1):
    """A canvas that looks from the origin along +z, with x to the right and y down."""
    canvas = Canvas((WIDTH, HEIGHT), samples)
    canvas.begin(np.zeros(3), np.eye(3), FOCAL, np.inf)
    canvas.draw(mesh(wall(-9, 9, 1, colour)), pose(), FLAT)
    return canvas


def wall(left, right, z, colour, opacity=1.0):
    return faces([(left, -9, z), (left, 9, z), (right, 9, z), (right, -9, z)], finish(colour, opacity, glow=1.0))


def traced(corners, values):
    """What each pixel's ray meets first, by solving for the point on every triangle that faces the eye."""
    x, y = np.meshgrid(np.arange(WIDTH) + 0.5 - WIDTH / 2, np.arange(HEIGHT) + 0.5 - HEIGHT / 2)
    rays = np.stack([x, y, np.full_like(x, FOCAL)], axis=-1)
    nearest, seen = np.full(x.shape, np.inf), np.zeros((*x.shape, 3))
    for (a, b, c), colours in zip(corners, values, strict=True):
        if np.cross(b - a, c - a) @ a < 0:
            system = np.stack(np.broadcast_arrays(rays, a - b, a - c), axis=-1)
            t, u, v = np.moveaxis(np.linalg.solve(system, a), -1, 0)
            hit = (t > 0) & (t < nearest) & (u >= 0) & (v >= 0) & (u + v <= 1)
            nearest[hit], seen[hit] = t[hit], (np.stack([1 - u - v, u, v], axis=-1) @ colours)[hit]
    return seen * 255


@given(st.integers(0, 10**6))
def test_triangles_match_ray_tracing_even_when_they_pass_behind_the_eye(seed):
    random = np.random.default_rng(seed)
    corners, colours = random.uniform((-4, -4, -2), (4, 4, 7), (12, 3, 3)), random.random((12, 3, 3))
    surface = np.tile(finish("#000000", glow=1.0), (12, 3, 1))
    surface[..., :3] = colours
    canvas = canvas_over("#000000")
    canvas.draw(mesh(faces(corners, surface)), pose(), SOLID)
    wrong = np.abs(canvas.picture() - traced(corners, colours)).max(axis=-1) > 1.5
    assert wrong.sum() <= 1  # a pixel's centre may lie within rounding of an edge


@pytest.mark.parametrize("jitter", [0.0, 0.4])
def test_neighbouring_triangles_cover_each_pixel_once(jitter):
    x, y = np.meshgrid(np.arange(-30, 31, 3) + 0.5, np.arange(-21, 22, 3) + 0.5)  # corners on pixel centres
    grid = np.stack([x, y, np.full_like(x, FOCAL)], axis=-1) + np.random.default_rng(0).uniform(
        0, jitter, (*x.shape, 3)
    )
    canvas = canvas_over("#000000")
    canvas.draw(mesh(faces(cells(grid), finish("#c8c8c8", 0.5, glow=1.0))), pose(), SHEER)
    assert (canvas.picture() == 100).all()


def test_solids_hide_translucent_surfaces_behind_them_only():
    canvas = canvas_over("#000000")
    canvas.draw(mesh(wall(-9, 9, 3, "#00c800")), pose(), SOLID)
    canvas.draw(mesh(wall(-9, 0, 2, "#c80000", 0.5), wall(0, 9, 4, "#c80000", 0.5)), pose(), SHEER)
    assert canvas.picture()[16, [5, 40]].tolist() == [[100, 100, 0], [0, 200, 0]]


def test_overlapping_shadows_darken_once_and_keep_the_hue():
    canvas = canvas_over("#ffaf57")
    canvas.draw(mesh(wall(-9, 0, 2, "#000000"), wall(-9, -1, 2, "#000000")), pose(), SHADOW)
    twice, once, sunlit = canvas.picture()[16, [2, 20, 40]]
    assert (twice == once).all()
    assert once / sunlit == pytest.approx([0.62, 0.62, 0.67], abs=0.02)


@pytest.mark.parametrize(("samples", "grey"), [(1, 0), (2, 100), (4, 50)])
def test_an_edge_pixel_is_as_bright_as_the_share_of_samples_covered(samples, grey):
    canvas = canvas_over("#000000", samples)
    canvas.draw(mesh(wall(-9, 0.3 / FOCAL, 1, "#c8c8c8")), pose(), SOLID)
    assert canvas.picture()[16, 23:26, 0].tolist() == [200, grey, 0]


def test_every_face_of_a_box_points_outwards():
    triangles = box((-1, 1), (-2, 2), (-3, 3), finish("#ffffff"))
    assert np.linalg.det(triangles[..., :3]).sum() / 6 == pytest.approx(48)
