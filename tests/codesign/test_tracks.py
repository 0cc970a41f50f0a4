import numpy as np
import pytest

from roadbed.envs.compiled import kernel
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.perception import TRACK, Perception, perceive
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.world.bodies import upright_bodies
from roadbed.envs.world.state import VEHICLE
from roadbed.envs.world.vehicles import load_vehicle

CAR = load_vehicle("car")
EXACT = Perception(position_noise_m=0, speed_noise_mps=0, aim_noise_deg=0, delay_s=0, memory_s=0)
AHEAD = Layout(sensors=[{"x": 2.25, "y": 0, "z": 0.6, "range_m": 60, "fov_deg": 170, "price": 0}])


@kernel
def look_once(tracks, senses, cones, host, vehicles, bodies, row, step, scratch):
    perceive(tracks, senses[0], cones, host[0], vehicles, bodies, row, np.uint64(7), step, scratch)


def watch(perception, steps, wall=0.0, speed=10.0, ids=None):
    """Row 1 stands at the origin and faces north. Row 0 drives east 30 m ahead; a wall may stand half-way."""
    tracks, vehicles, history = np.zeros(2, TRACK), np.zeros(2, VEHICLE), []
    vehicles[["id", "y", "cos", "sin", "speed"]] = [(0, 30, 1, 0, speed), (1, 0, 0, 1, 0)]
    walls = upright_bodies(np.zeros(1), np.full(1, 15.0), np.zeros(1), np.array([wall, 0.1, 5]), 0.0)[: int(wall > 0)]
    senses, cones = perception.senses(0.1), Rig.of(AHEAD, CAR).cones
    for step in range(steps):
        vehicles["x"][0], vehicles["id"][0] = -20 + speed * 0.1 * step, ids[step] if ids else 0
        bodies = np.concatenate(
            [CAR.bodies(vehicles["x"], vehicles["y"], np.array([0, np.pi / 2])), walls], dtype=walls.dtype
        )
        look_once(tracks, senses, cones, CAR.body(), vehicles, bodies, 1, step, bodies.copy())
        assert not tracks["known"][1]
        history.append(tracks[0].copy())
    return np.array(history), -20 + speed * 0.1 * np.arange(steps)


def test_a_wall_hides_what_similar_triangles_say():
    history, x = watch(EXACT, 41, wall=8)
    shadow = 4 * (30 - 2.25) / (15 - 2.25)
    assert not history["known"][abs(x) + 2.25 < shadow - 0.5].any()
    assert history["known"][abs(x) + 2.25 > shadow + 0.8].all()


def test_knowledge_comes_late_and_outlasts_the_view():
    history, x = watch(EXACT.but(delay_s=0.25, memory_s=0.5), 41, wall=8)
    seen = history["detected"]
    expected = [seen[max(step - 8, 0) : max(step - 2, 0)].any() for step in range(41)]
    assert history["known"].tolist() == expected
    assert not all(expected[5:])
    assert history["x"][expected] == pytest.approx(x[expected])


def test_noise_has_the_stated_size():
    history, x = watch(EXACT.but(position_noise_m=0.5, speed_noise_mps=0.2), 1000, speed=0.0)
    errors = np.column_stack([history["x"] - x, history["y"] - 30, history["vx"], history["vy"]])
    assert errors.std(axis=0) == pytest.approx([0.5, 0.5, 0.2, 0.2], rel=0.1)
    assert abs(np.corrcoef(errors.T) - np.eye(4)).max() < 0.12


def test_a_new_vehicle_in_a_row_inherits_nothing():
    history, _ = watch(EXACT.but(delay_s=0.2, memory_s=5), 8, ids=[0] * 4 + [5] * 4)
    assert history["known"].tolist() == [False, False, True, True] * 2


def test_a_delay_beyond_the_queue_is_refused():
    with pytest.raises(InputError, match="delay_s"):
        Perception(delay_s=2).senses(0.1)
