import copy
import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from views.view_scenes import differs, placed

from roadbed.envs.inputs import InputError
from roadbed.envs.views import CAMERAS, Above, Camera, Chase, Snapshot, infer_road, mounted_beams
from roadbed.envs.views.cameras import named_camera
from roadbed.envs.views.models import model
from roadbed.envs.world.bodies import CATEGORIES
from roadbed.envs.world.roads import load_road

HIGHWAY, CURVED, JUNCTION = map(load_road, ("highway", "curved-highway", "intersection"))
HOST = ("car", 0, 0, 0)


def above(bodies, road=None, **rest):
    """A picture at ten pixels to the metre, and a function that reads it at a point from the host."""
    picture = Above(road, (600, 400), metres=60).draw(Snapshot(bodies, **rest))
    return picture, lambda x, y: picture[int(200 - 10 * y), int(300 + 10 * x)].astype(int)


@pytest.mark.parametrize("kind", CATEGORIES)
def test_a_model_is_solid_and_fills_its_size(kind):
    built = model(CATEGORIES.index(kind), 12.0, 8.0, 6.0)
    corners = built.mesh.triangles[..., :3]
    assert np.isfinite(built.mesh.triangles).all()
    assert np.ptp(corners, axis=(0, 1)) == pytest.approx(built.size, rel=0.18)  # mirrors stick out
    assert np.linalg.det(corners).sum() / 6 > 0.1 * np.prod(built.size)  # inside out, its volume would be negative


@given(st.sampled_from(CATEGORIES[:5]), st.floats(12, 20), st.floats(-10, 10), st.floats(-4, 4))
def test_a_vehicle_is_drawn_where_it_stands(kind, x, y, heading):
    bodies = placed(HOST, (kind, x, y, heading))
    first = above(bodies)[0]
    bodies["id"][1] = 0
    rows, columns = np.nonzero(differs(first, above(bodies)[0]))  # only its paint has changed
    points = np.column_stack([(columns + 0.5 - 300) / 10 - x, (200 - rows - 0.5) / 10 - y])
    local = np.abs(points @ bodies["axes"][1, :2, :2].T)
    assert (local < bodies["half"][1, :2] + 0.2).all()
    assert local[:, 0].max() > 0.7 * bodies["half"][1, 0]


def test_paint_follows_the_id_and_not_the_row():
    bodies = placed(HOST, ("car", 10, 4, 0), ("car", -10, -4, 0))
    assert (above(bodies)[0] == above(bodies[[0, 2, 1]])[0]).all()


def test_a_body_rolls_in_the_picture():
    bodies, view = placed(HOST), Chase(None, (200, 200), Camera(eye=(-12, 0, 0.8), target=(0, 0, 0.8), fov_deg=15))

    def lean(roll):
        bodies["axes"][0] = Rotation.from_euler("x", roll).as_matrix().T
        picture = view.draw(Snapshot(bodies)).astype(int)
        rows, columns = np.nonzero(picture[..., 0] - picture[..., 2] > 120)  # the tail lights
        return np.polyfit(columns, rows, 1)[0]

    assert [lean(0.0), lean(0.1)] == pytest.approx([0, 0.1], abs=0.015)


def test_markings_lie_on_the_edges_of_lanes():
    _, at = above(placed(("car", 5030, 0, 0)), HIGHWAY)

    def white(y):
        return np.mean([at(x, y).min() > 150 for x in np.arange(5, 29, 0.1)])

    assert [white(y) for y in (-5.55, -3.7, -1.85, 1.85, 3.7, 5.55)] == pytest.approx(
        [1, 0, 0.25, 0.25, 0, 1], abs=0.03
    )


def test_a_junction_has_stop_lines_a_centre_line_and_only_the_buildings_given():
    _, at = above(placed(HOST), JUNCTION)
    assert at(1.75, -10.25).min() > at(-1.75, -10.25).max() + 50
    assert at(15, 0.13)[0] > at(15, 0.13)[2] + 50  # yellow
    grass, roof = at(15, 15), above(np.concatenate([placed(HOST), JUNCTION.buildings]), JUNCTION)[1](15, 15)
    assert np.ptp(roof) < 20 < grass[1] - grass[2]


def test_a_fan_covers_its_sector_except_behind_a_body():
    bodies = placed(HOST, ("van", 12, 0, 0))
    beams = mounted_beams(bodies[0], (2.25, 0, 0), 0, 0, 20, np.radians(60))
    lit = differs(above(bodies, beams=beams)[0], above(bodies)[0], 8)
    x, y = np.meshgrid((np.arange(600) + 0.5 - 300) / 10 - 2.25, (200 - np.arange(400) - 0.5) / 10)
    angle = np.abs(np.arctan2(y, x))
    expected = (np.hypot(x, y) < 20) & (angle < np.radians(30)) & ((x < 7.05) | (angle > np.arctan2(1, 7.05)))
    assert (lit & expected).sum() / (lit | expected).sum() > 0.92


@pytest.mark.parametrize(("pitch", "stopped", "length"), [(0, 0, 20), (0, 7, 7), (0, np.inf, 20), (-0.085, 0, 10)])
def test_a_line_ends_at_its_range_its_stop_or_the_ground(pitch, stopped, length):
    bodies = placed(HOST)
    beams = mounted_beams(bodies[0], (0, 0.9, 0), np.pi / 2, pitch, 20, 0)
    beams["stopped"] = stopped
    view = Above(None, (200, 600), metres=20)
    rows, _ = np.nonzero(differs(view.draw(Snapshot(bodies, beams)), view.draw(Snapshot(bodies))))
    assert (300 - rows.min()) / 10 - 0.9 == pytest.approx(length, abs=0.2)


@pytest.mark.parametrize("view", [Above(None), Chase(None), Chase(None, camera="high")])
def test_marks_differ_without_colour(view):
    bodies = placed(HOST, ("car", 20, 4, 0))
    greys = [view.draw(Snapshot(bodies, marks=[0, mark])) @ [[0.3], [0.59], [0.11]] for mark in range(4)]
    assert all(differs(*pair, by=40).sum() > 40 for pair in combinations(greys, 2))


@pytest.mark.parametrize("road", [HIGHWAY, JUNCTION])
def test_the_high_camera_shows_the_detection_region(road):
    sight = named_camera("high", road).sight(placed(HOST)[0], (640, 360))
    local = (np.array([(x, y, 0) for x in (-40, 60) for y in (-6, 6)]) - sight.eye) @ sight.axes.T
    assert (np.abs(sight.focal * local[:, :2] / local[:, 2:]) < (320, 180)).all()


def test_no_building_hides_the_host_from_the_chase_camera():
    view, route = Chase(JUNCTION, (160, 90)), JUNCTION.route("south-in > west-out")
    for pose in np.column_stack(JUNCTION.poses(route, np.arange(395.0, 430, 2))):
        picture = view.draw(Snapshot(np.concatenate([placed(("car", *pose)), JUNCTION.buildings]))).astype(int)
        assert (picture[45:, :, 2] - picture[45:, :, 0] > 130).sum() > 80


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_picture_does_not_depend_on_those_before(camera):
    snapshot = Snapshot(placed(("car", 1.75, -105, 1.57), ("van", 0, -20, 1.57)), caption="t = 1 s · 3 × 4")
    used = Chase(JUNCTION, (84, 84), camera)
    first = used.draw(Snapshot(placed(("car", 390, 1.75, 3.14))))
    again = used.draw(snapshot)
    assert (again.shape, again.dtype) == ((84, 84, 3), np.uint8)
    assert differs(first, again).any()
    assert (again == Chase(JUNCTION, (84, 84), camera).draw(snapshot)).all()
    assert (again == copy.deepcopy(used).draw(snapshot)).all()


def test_map_coordinates_lose_no_detail():
    def seen(x, y):
        bodies = placed(("car", x, y, 0.3), ("truck", x + 20, y + 9, 0.3))
        return Chase(None).draw(Snapshot(bodies, mounted_beams(bodies[0], (2.25, 0, 0), 0, 0, 40, 0.5)))

    assert differs(seen(0, 0), seen(6e5, 4e6), 3).mean() < 1e-4


def test_broken_bodies_and_beams_are_left_out():
    bodies = placed(HOST, *[("truck", 15, 4, 0)] * 3)
    bodies["centre"][1], bodies["axes"][2], bodies["half"][3] = np.nan, np.nan, np.inf
    beams = mounted_beams(bodies[0], [(2.25, 0, 0)] * 3, [0, np.nan, 1], 0, [20, 20, 0], 0.3)
    assert (Chase(None).draw(Snapshot(bodies, beams)) == Chase(None).draw(Snapshot(bodies[:1], beams[:1]))).all()


def test_memory_stays_flat_along_a_long_road():
    view, bodies, held = Chase(HIGHWAY, (32, 32), "driver"), placed(HOST), []
    view.draw(Snapshot(bodies))
    tracemalloc.start()
    for kilometre in range(2, 8):
        bodies["centre"][0, 0] = 1200 * kilometre
        view.draw(Snapshot(bodies))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.2 * held[0]


def test_a_road_is_inferred_from_lane_keeping():
    random, direction = np.random.default_rng(1), np.exp(2j)
    bodies = placed(HOST).repeat(300)
    places = 5e5 + direction * (
        random.uniform(0, 200, 300) + 1j * random.normal(3.6 * random.integers(4, size=300), 0.3)
    )
    bodies["centre"][:, :2], bodies["axes"] = np.c_[places.real, places.imag], placed(("car", 0, 0, 2.006))["axes"]
    road = infer_road([Snapshot(bodies)])
    middles = np.array([complex(*lane.poses(lane.length / 2)[:2]) for lane in road.lanes])
    assert ((middles - 5e5) / direction).imag == pytest.approx([0, 3.6, 7.2, 10.8], abs=0.15)
    bodies["axes"][::2] *= -1
    assert infer_road([Snapshot(bodies)]) is None
    assert infer_road([]) is None


def test_a_bend_is_paved_along_every_lane():
    x, y, heading = CURVED.lanes[1].poses(600.0)
    _, at = above(placed(("car", x, y, heading)), CURVED)
    for lane in CURVED.lanes:
        for px, py in zip(*lane.poses([580.0, 590, 610, 620])[:2], strict=True):
            assert at(px - x, py - y).max() < 100


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Chase(None, camera="chaise"), "did you mean 'chase'"),
        (lambda: Chase(HIGHWAY, camera="junction"), "needs a road with a junction"),
        (lambda: Chase(None, (0, 10)), "size must be"),
        (lambda: Chase(None, (10**5, 10**5)), "size must be"),
        (lambda: Chase(None, 84), "size must be"),
        (lambda: Chase(None, samples=3), "1, 2 or 4"),
        (lambda: Above(None, metres=float("nan")), "metres must be"),
    ],
)
def test_bad_settings_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_snapshot_checks_and_copies_its_arrays():
    bodies = placed(HOST)
    for bad, cause in [((bodies[:0],), "host"), ((np.zeros(3),), "BODY"), ((bodies, None, [0, 1]), "marks")]:
        with pytest.raises(ValueError, match=cause):
            Snapshot(*bad)
    snapshot = Snapshot(bodies)
    bodies["centre"] = 9
    assert snapshot.bodies["centre"][0, 0] == 0


def test_closing_twice_is_harmless():
    view = Above(None)
    view.close()
    view.close()
    with pytest.raises(RuntimeError, match="closed"):
        view.draw(Snapshot(placed(HOST)))
