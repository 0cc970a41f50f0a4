"""Many worlds at once, advanced in compiled code. The `@inline` functions serve kernels that fuse more work in."""

from collections.abc import Sequence

import numpy as np

from roadbed.envs.compiled import Array, Record, inline, kernel, spread
from roadbed.envs.inputs import InputError
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.spawning import clear_world, fill_world
from roadbed.envs.world.state import Worlds
from roadbed.envs.world.stepping import advance
from roadbed.envs.world.world import Placement, World

MAX_ROWS = 10_000_000  # vehicles in all worlds together, about 4 GB
_ROWS_PER_THREAD = 1500  # fewer are not worth waking a thread for


@inline
def reset_world(worlds: Worlds, world: int, seed: int) -> None:
    """Start one world, with settled traffic."""
    clear_world(worlds, world, seed)
    fill_world(worlds, world)
    advance(world, world + 1, worlds, worlds.rules[0].settle_steps)


@inline
def step_world(worlds: Worlds, world: int) -> None:
    """Take one decision in one world."""
    advance(world, world + 1, worlds, np.int64(1))  # a literal would compile `advance` once more


@inline
def look_world(worlds: Worlds, world: int) -> None:
    """Bring the records up to date after `clear_world` and `add_vehicle`."""
    advance(world, world + 1, worlds, np.int64(0))


@inline
def fill_body(kind: Record, vehicle: Record, body: Record) -> None:
    """Write a vehicle's level BODY."""
    body.centre[0], body.centre[1], body.centre[2] = vehicle.x, vehicle.y, kind.centre_height
    body.axes[0, 0], body.axes[0, 1], body.axes[0, 2] = vehicle.cos, vehicle.sin, 0.0
    body.axes[1, 0], body.axes[1, 1], body.axes[1, 2] = -vehicle.sin, vehicle.cos, 0.0
    body.axes[2, 0], body.axes[2, 1], body.axes[2, 2] = 0.0, 0.0, 1.0
    body.half[0], body.half[1], body.half[2] = kind.half[0], kind.half[1], kind.half[2]
    body.id, body.kind, body.round = vehicle.id, kind.category, kind.round


@inline
def fill_bodies(worlds: Worlds, world: int, bodies: Array) -> int:
    """Write one world's vehicles and then its buildings into a BODY array, and return how many rows that took."""
    count = worlds.clocks[world].count
    for row in range(count):
        vehicle = worlds.vehicles[world, row]
        fill_body(worlds.kinds[vehicle.kind], vehicle, bodies[row])
    for index in range(len(worlds.buildings)):
        bodies[count + index] = worlds.buildings[index]
    return count + len(worlds.buildings)


@kernel
def all_bodies(worlds: Worlds, bodies: Array) -> None:
    for world in range(len(bodies)):
        fill_bodies(worlds, world, bodies[world])


class KinematicWorld(World):
    """`count` independent worlds with level bodies, which pass through each other once they have crashed."""

    def __init__(self, scenario: Scenario, count: int = 1) -> None:
        if not 1 <= count <= MAX_ROWS // (scenario.vehicles + 1):
            raise InputError(f"count must be from 1 to {MAX_ROWS // (scenario.vehicles + 1):,}, not {count}")
        super().__init__(scenario, count)
        self.count = count

    @property
    def vehicles(self) -> Array:
        """The live VEHICLE records, (count, rows); row 0 is the host."""
        return self.arrays.vehicles[:, : self._count]

    @property
    def clocks(self) -> Array:
        """The live CLOCK records, (count,)."""
        return self.arrays.clocks

    def reset(self, seeds: int | Sequence[int] | Array, placements: Sequence[Placement] | None = None) -> None:
        """Start every world from its own seed. One number s stands for s, s + 1, …"""
        if isinstance(seeds, int | np.integer):
            seeds = range(int(seeds), int(seeds) + self.count)
        self._begin(list(seeds), placements)

    def step(self, decisions: int = 1) -> None:
        self._check_started()
        grain = _ROWS_PER_THREAD // max(self._count * decisions, 1)
        spread(advance, self.count, self.arrays, decisions, grain=grain)

    def bodies(self) -> Array:
        """BODY (count, rows): the host, the other vehicles, then the buildings."""
        self._check_started()
        rows = int(self.clocks["count"].max()) + len(self.arrays.buildings)
        bodies = np.zeros((self.count, rows), BODY)
        all_bodies(self.arrays, bodies)
        return bodies
