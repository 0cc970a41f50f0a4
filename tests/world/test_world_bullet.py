"""Bullet's rays, and a world's life: seeds, copies and closing."""

import copy
import gc
import pickle
import subprocess
import sys

import numpy as np
import pytest

from roadbed.envs.inputs import InputError
from roadbed.envs.world.bullet import GROUND, NO_HIT, BulletWorld
from roadbed.envs.world.scenario import Scenario


def trace(world, decisions):
    for _ in range(decisions):
        world.step()
    bodies = world.bodies()
    return np.column_stack([bodies["id"], bodies["centre"], bodies["axes"].reshape(-1, 9)])


def depth_inside(bodies, points):
    """How far each point is inside its body's surface; negative outside."""
    local = np.einsum("nij,nj->ni", bodies["axes"], points - bodies["centre"])
    depths = bodies["half"] - np.abs(local)
    radial = bodies["half"][:, 0] - np.hypot(local[:, 0], local[:, 1])
    return np.where(bodies["round"], np.minimum(radial, depths[:, 2]), depths.min(axis=1))


@pytest.mark.parametrize(
    ("road", "host"), [("curved-highway", "car"), ("robot-highway", "robot"), ("intersection", "car")]
)
def test_rays_meet_exactly_the_solids_that_bodies_describes(road, host):
    world, rng = BulletWorld(Scenario(road=road, host=host)), np.random.default_rng(0)
    world.reset(3)
    for _ in range(30):
        trace(world, 17)
        bodies = world.bodies()
        aimed = bodies[rng.integers(len(bodies), size=200)]
        # Just inside a corner or the rim, where stale bounds or rounded edges would let a ray through.
        local = rng.choice([-1, 1], (200, 3)) * (aimed["half"] - 0.005)
        local[aimed["round"], :2] /= np.sqrt(2)
        ends = aimed["centre"] + np.einsum("nij,ni->nj", aimed["axes"], local)
        starts = ends + rng.uniform([-20, -20, 20], [20, 20, 30], (200, 3))
        rows, fractions = world.cast(starts, ends)
        assert (rows >= 0).mean() > 0.97
        points = starts + fractions[:, None] * (ends - starts)
        assert np.abs(depth_inside(bodies[rows], points)[rows >= 0]).max() < 0.012


def test_any_number_of_rays_may_meet_the_ground_or_nothing():
    with BulletWorld(Scenario()) as world:
        world.reset(0)
        starts = np.tile([0.0, 50.0, 1.0], (20_000, 1))
        ends = starts + np.tile([[10, 0, -4], [10, 0, 4]], (10_000, 1))
        rows, fractions = world.cast(starts, ends)
        assert rows.tolist() == [GROUND, NO_HIT] * 10_000
        assert fractions == pytest.approx([0.25, 1.0] * 10_000)
        assert world.cast(starts[:0], ends[:0])[0].shape == (0,)
        with pytest.raises(InputError, match="finite"):
            world.cast([[0, 0, np.nan]], [[1, 1, 1]])


def test_a_reused_world_repeats_a_fresh_one_even_through_crashes():
    scenario = Scenario(road="intersection", inattentive=1.0, density_per_km=25)
    fresh, reused = BulletWorld(scenario), BulletWorld(scenario)
    reused.reset(1)
    other = trace(reused, 400)
    assert reused.clock["crashes"]
    for world in (fresh, reused):
        world.reset(2**63 - 1)
    expected = trace(fresh, 400)
    assert fresh.clock["crashes"]
    assert np.array_equal(trace(reused, 400), expected)
    assert not np.array_equal(other, expected)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda world: pickle.loads(pickle.dumps(world))])
def test_a_copy_owns_its_client_and_goes_on_as_the_original_does(duplicate):
    world = BulletWorld(Scenario(road="curved-highway"))
    duplicate(world).reset(0)
    world.reset(5)
    trace(world, 20)
    twin = duplicate(world)
    expected = trace(world, 100)
    world.close()
    assert trace(twin, 100) == pytest.approx(expected, abs=1e-6)


def test_closing_one_world_never_touches_another():
    first = BulletWorld(Scenario())
    first.reset(0)
    expected = trace(first, 5)
    first.close()
    second = BulletWorld(Scenario())  # it gets the first one's client id
    second.reset(0)
    first.close()
    with pytest.raises(RuntimeError, match="closed"):
        first.step()
    del first
    gc.collect()
    assert np.array_equal(trace(second, 5), expected)


def test_a_world_must_be_reset_with_a_valid_seed():
    world = BulletWorld(Scenario())
    with pytest.raises(RuntimeError, match="reset"):
        world.step()
    with pytest.raises(InputError, match="seed"):
        world.reset(-1)


def test_importing_and_connecting_print_nothing():
    code = "from roadbed.envs.world.client import Client; Client().close()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


def test_motions_derived_from_poses_are_bullets_own():
    with BulletWorld(Scenario(road="intersection")) as world:
        world.reset(3)
        world.drive(0, 2.0, 0.05)  # it swerves and leans
        for _ in range(100):
            world.step()
            own = np.array([world.client.getBaseVelocity(row) for row in range(len(world.vehicles))])
            assert world._motions == pytest.approx(own.reshape(-1, 6), abs=1e-8)
