"""The world in pybullet: each vehicle is a rigid body that Bullet integrates, collides and casts rays at."""

import math
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from roadbed.envs.compiled import Array, Record
from roadbed.envs.inputs import InputError
from roadbed.envs.world.bodies import BODY
from roadbed.envs.world.chassis import exchange, motions_between, posed_bodies
from roadbed.envs.world.client import Client, pybullet
from roadbed.envs.world.scenario import Scenario
from roadbed.envs.world.state import GRAVITY
from roadbed.envs.world.stepping import advance
from roadbed.envs.world.world import Placement, World

NO_HIT, GROUND = -1, -2  # rows that `cast` returns

# Collision groups. Springs carry a vehicle, so only a wreck needs to meet the ground.
_RAYS, _GROUND, _SOLIDS = 1, 2, 4
_SPAWN_FIELDS = ("kind", "x", "y", "cos", "sin", "speed", "yaw_rate")
_flat = chain.from_iterable


class BulletWorld(World):
    """One world. Bullet's body ids are the rows of `bodies()`, and the ground comes after them."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario, 1)
        self._poses, self._motions, self._wrenches = np.zeros((0, 7)), np.zeros((0, 6)), np.zeros((3, 0, 3))
        self._ids = np.zeros(0, np.int64)  # of the vehicles that Bullet's bodies stand for
        self.client = Client()

    @property
    def vehicles(self) -> Array:
        """The live VEHICLE records, (rows,); row 0 is the host."""
        return self.arrays.vehicles[0, : self._count]

    @property
    def clock(self) -> Record:
        """The live CLOCK record."""
        return self.arrays.clocks[0]

    def reset(self, seed: int, placements: Sequence[Placement] | None = None) -> None:
        """Start with settled traffic or, given placements, with those vehicles alone."""
        self._begin([seed], placements)
        self.restage()

    def restage(self) -> None:
        """Stand Bullet's bodies where the records say, after those have been edited between a reset and a step."""
        count = self._count
        self._poses, self._motions, self._wrenches = np.zeros((count, 7)), np.zeros((count, 6)), np.zeros((3, count, 3))
        self._ids = np.zeros(count, np.int64)
        for row in range(count):
            self._take_state(row)
        self._build()

    def step(self) -> None:
        """Take one decision."""
        self._check_started()
        arrays, rows, client = self.arrays, range(self._count), self.client.id
        clients, base, frame = repeat(client), repeat(-1), repeat(pybullet.WORLD_FRAME)
        spawned, rate = self.clock["spawned"], self.scenario.physics_hz
        exchange(arrays, self._poses, self._motions, self._wrenches, True)
        for _ in range(rate // self.scenario.decision_hz):
            # `map` makes these calls, four for each body, without a Python loop around them.
            forces, points, torques = self._wrenches.tolist()
            any(map(pybullet.applyExternalForce, rows, base, forces, points, frame, clients))
            any(map(pybullet.applyExternalTorque, rows, base, torques, frame, clients))
            pybullet.stepSimulation(client)
            poses = _flat(_flat(map(pybullet.getBasePositionAndOrientation, rows, clients)))
            before, self._poses = self._poses, np.fromiter(poses, float, self._poses.size).reshape(-1, 7)
            # Reading is the dearest part of a step, and a free body's motion follows from its last two poses.
            if self._flag_crashes() or not motions_between(before, self._poses, rate, self._motions):
                motions = _flat(_flat(map(pybullet.getBaseVelocity, rows, clients)))
                self._motions = np.fromiter(motions, float, self._motions.size).reshape(-1, 6)
            exchange(arrays, self._poses, self._motions, self._wrenches, False)
        advance(0, 1, arrays, 0)
        if self.clock["spawned"] != spawned:
            for row in np.flatnonzero(self.vehicles["id"] != self._ids).tolist():
                self._take_state(row)
                self._put(row)
        # A step leaves the contacts, and the bounds by which rays find bodies, as they were before it.
        pybullet.performCollisionDetection(client)
        self._flag_crashes()

    def bodies(self) -> Array:
        """BODY (rows,): the host, the other vehicles, then the buildings."""
        self._check_started()
        bodies = np.zeros(self._count + len(self.arrays.buildings), BODY)
        posed_bodies(self.arrays, self._poses, bodies)
        return bodies

    def cast(self, starts: ArrayLike, ends: ArrayLike) -> tuple[Array, Array]:
        """What each ray first meets (a row of `bodies()`, NO_HIT or GROUND), and at which fraction of its length."""
        self._check_started()
        starts, ends = np.asarray(starts, float), np.asarray(ends, float)
        if starts.shape != ends.shape or starts.shape[1:] != (3,) or not math.isfinite((ends - starts).sum()):
            raise InputError(f"rays need finite starts and ends of one shape (n, 3), not {starts.shape}, {ends.shape}")
        rows, fractions = self.client.cast(starts, ends)
        rows[rows == self._count + len(self.arrays.buildings)] = GROUND
        return rows, fractions

    def close(self) -> None:
        self.client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "client"}

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self).update(values, client=Client())
        if len(self._poses):
            self._build()

    def _take_state(self, row: int) -> None:
        """Stand a newly spawned vehicle level on its springs."""
        vehicle = self.vehicles[row]
        kind, x, y, cos, sin, speed, yaw_rate = (vehicle[name] for name in _SPAWN_FIELDS)
        half_heading = math.atan2(sin, cos) / 2
        height = self.arrays.kinds["centre_height"][kind]
        self._poses[row] = x, y, height, 0.0, 0.0, math.sin(half_heading), math.cos(half_heading)
        self._motions[row] = speed * cos, speed * sin, 0.0, 0.0, 0.0, yaw_rate
        self._ids[row] = vehicle["id"]

    def _put(self, row: int) -> None:
        pose, motion = self._poses[row].tolist(), self._motions[row].tolist()
        self.client.resetBasePositionAndOrientation(row, pose[:3], pose[3:])
        self.client.resetBaseVelocity(row, motion[:3], motion[3:])
        self._set_contacts(row)

    def _set_contacts(self, row: int) -> None:
        meets = _RAYS | _SOLIDS | (_GROUND if self.vehicles["crashed"][row] else 0)
        self.client.setCollisionFilterGroupMask(row, -1, _SOLIDS, meets)

    def _build(self) -> None:
        """Make Bullet's world anew, since nothing less repeats exactly."""
        if not self.client.is_open:  # Stable-Baselines3's checker, for one, resets what it has closed
            self.client = Client()
        client = self.client
        client.resetSimulation()
        client.setGravity(0.0, 0.0, -GRAVITY)
        client.setPhysicsEngineParameter(fixedTimeStep=1 / self.scenario.physics_hz, deterministicOverlappingPairs=1)
        kinds = self.arrays.kinds
        shapes = [self._shape(kind["half"], kind["round"]) for kind in kinds]
        for row, kind in enumerate(self.vehicles["kind"].tolist()):
            # Bullet turns a body's inertia to its pose when the body is made, and not when the pose is reset.
            pose, mass = self._poses[row].tolist(), kinds["mass"][kind]
            client.createMultiBody(mass, shapes[kind], -1, pose[:3], pose[3:], useMaximalCoordinates=True)
            client.changeDynamics(row, -1, linearDamping=0.0, angularDamping=0.0)
            self._put(row)
        for building in self.arrays.buildings:
            facing = pybullet.getQuaternionFromEuler((0.0, 0.0, math.atan2(*building["axes"][0, 1::-1])))
            shape = self._shape(building["half"], False)
            body = client.createMultiBody(0, shape, -1, building["centre"].tolist(), facing, useMaximalCoordinates=True)
            client.setCollisionFilterGroupMask(body, -1, _SOLIDS, _RAYS | _SOLIDS)
        ground = client.createMultiBody(0, client.createCollisionShape(pybullet.GEOM_PLANE), useMaximalCoordinates=True)
        client.setCollisionFilterGroupMask(ground, -1, _GROUND, _RAYS)
        client.performCollisionDetection()

    def _shape(self, half: Array, disc: bool) -> int:
        if disc:
            return self.client.createCollisionShape(pybullet.GEOM_CYLINDER, radius=half[0], height=2 * half[2])
        return self.client.createCollisionShape(pybullet.GEOM_BOX, halfExtents=half.tolist())

    def _flag_crashes(self) -> bool:
        """Returns whether any two bodies touch, or nearly do."""
        contacts = pybullet.getContactPoints(physicsClientId=self.client.id)
        for contact in contacts:
            (first, second), (distance, force), vehicles = contact[1:3], contact[8:10], self.vehicles
            for row, other in ((first, second), (second, first)):
                # Bullet also lists points that are merely near.
                if (distance <= 0.0 or force > 0.0) and row < self._count and not vehicles["crashed"][row]:
                    vehicles["crashed"][row], vehicles["struck"][row] = True, other
                    self.clock["crashes"] += 1
                    self._set_contacts(row)
        return bool(contacts)
