"""Road files, and users' own roads under traffic."""

import math

import numpy as np
import pytest
import tomlkit

from roadbed.envs.inputs import InputError
from roadbed.envs.world.kinematic import KinematicWorld
from roadbed.envs.world.roads import load_road
from roadbed.envs.world.scenario import Scenario


def section(name, x=0, y=0, heading=0, length=300, **more):
    return {"name": name, "start_m": [x, y], "heading_deg": heading, "path": [{"straight_m": length}]} | more


def crossroads(lanes, setback):
    sections, middle = [], 1.75 * lanes
    for arm in range(4):
        entry, leave = complex(middle, -300 - setback) * 1j**arm, complex(-middle, -setback) * 1j**arm
        onward = [f"out{other}" for other in range(4) if other != arm]
        sections.append(section(f"in{arm}", entry.real, entry.imag, 90 + 90 * arm, lanes=lanes, leads_to=onward))
        sections.append(section(f"out{arm}", leave.real, leave.imag, 270 + 90 * arm, lanes=lanes))
    return sections


@pytest.fixture
def road_file(tmp_path):
    def write(sections):
        path = tmp_path / "own.toml"
        path.write_text(tomlkit.dumps({"name": "own", "speed_limit_mps": 15, "sections": sections}))
        return str(path)

    return write


def test_lanes_lie_side_by_side_and_the_curved_highway_closes():
    right, middle, left = load_road("curved-highway").lanes
    assert (right.left, right.right, middle.left, middle.right, left.left) == (1, None, 2, 0, None)
    assert np.hypot(*(left.centre - right.centre).T) == pytest.approx(7.4)
    assert middle.line.closed
    assert middle.length == pytest.approx(4 * (300 + 500 * math.radians(130) + 600 * math.radians(40)))


def test_routes_cross_the_intersection_without_a_kink():
    road = load_road("intersection")
    assert sorted(route.turn for route in road.routes) == ["left"] * 4 + ["right"] * 4 + ["straight"] * 4
    assert np.abs(road.stop_lines).max(axis=(1, 2)) == pytest.approx([10] * 4)
    assert road.routes[road.route("south-in > east-out")].length == pytest.approx(800 + 8.25 * math.pi / 2, abs=0.01)
    for route in range(12):
        x, y, _ = road.poses(route, np.arange(390, 430, 1.0))
        steps = np.diff(x + 1j * y)
        assert np.abs(steps) == pytest.approx(1, abs=0.002)
        assert np.abs(np.angle(steps[1:] / steps[:-1])).max() < 1 / 8


OWN_ROADS = {
    "short": [section("main", length=600, lanes=2)],
    "circle": [section("ring", lanes=2) | {"path": [{"radius_m": 50, "turn_deg": 360}]}],
    "two-way": [section("east", 0, -4, 0, 800, lanes=2), section("west", 800, 4, 180, 800, lanes=2)],
    "merge": [section("main", leads_to=["on"]), section("ramp", 4, -60, 10, leads_to=["on"]), section("on", 340)],
    "two-lane-crossroads": crossroads(2, 14),
    "two-junctions": [
        section("a", -310, leads_to=["b", "up"]),
        section("south", 0, -310, 90, leads_to=["up", "b"]),
        section("up", 0, 10, 90),
        section("b", 10, length=100, leads_to=["c"]),
        section("north", 120, 310, 270, leads_to=["down"]),
        section("down", 120, -10, 270),
        section("c", 130),
    ],
}


@pytest.mark.parametrize("name", OWN_ROADS)
def test_traffic_flows_on_a_road_of_ones_own(road_file, name):
    world = KinematicWorld(Scenario(road=road_file(OWN_ROADS[name])), 8)
    world.reset(0)
    fastest = np.zeros(world.vehicles.shape)
    for second in range(900):
        world.step(10)
        assert not world.vehicles["off_road"].any()
        fastest = np.maximum(fastest, world.vehicles["speed"]) * (second > 700)
    assert not world.clocks["crashes"].any()
    assert not world.clocks["towed"].any()
    assert fastest.min() > 3


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ([section("a", leads_to=["bb"]), section("b", 320)], r"sections\[0\].leads_to: unknown section 'bb'"),
        ([section("a"), section("a", 320)], "used twice"),
        ([section("a", leads_to=["b"]), section("b", 300)], "1 to 200 m across"),
        ([section("a", leads_to=["b"]), section("b", 320, heading=180)], "no smooth curve"),
        ([section("a") | {"path": [{"radius_m": 30}]}], r"sections\[0\].path\[0\]: give either"),
        ([section("a", lanes=4) | {"path": [{"radius_m": 5, "turn_deg": 90}]}], "half the road's width"),
        ([section("a") | {"path": [{"straight_m": 1e6}, {"radius_m": 5, "turn_deg": 9}]}], "too long"),
        ([section("a", lane=2)], "did you mean 'lanes'"),
    ],
)
def test_a_mistake_in_a_road_file_is_named(road_file, sections, message):
    with pytest.raises(InputError, match=f"own.toml: .*{message}"):
        load_road(road_file(sections))
