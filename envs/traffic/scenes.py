"""Traffic as one host meets it: frame by frame, the bodies around it, in the host's own frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.traffic.region import Region
from roadbed.envs.world.bodies import BUILDING
from roadbed.envs.world.vehicles import VehicleKind


@dataclass(frozen=True, eq=False)
class Scenes:
    """One span. The frame is the host's body frame, so it pitches and rolls with the host."""

    bodies: Array  # BODY (rows,): all that can be seen or can hide something, without the host
    starts: Array  # (frames + 1,): frame f holds bodies[starts[f]:starts[f + 1]]
    sighted: Array  # (rows,) bool: a vehicle with its centre in the detection region
    ground: Array  # (frames, 4): a point p is ground[:3]·p + ground[3] metres above the ground

    @cached_property
    def sightings(self) -> Array:
        """The bodies to be detected, in the order of a sensor's bits."""
        return self.bodies[self.sighted]

    @classmethod
    def around(cls, hosts: Array, others: Array, frames: Array, host: VehicleKind, region: Region) -> Self:
        """Scenes from bodies in world coordinates.

        `hosts` is the host's BODY in each frame; `others` holds the other bodies of all frames, and `frames`
        (ascending) the frame of each. Bodies too far out to hide any part of the region are dropped.
        """
        axes, origins = hosts["axes"], host_origins(hosts, host)
        centres = np.einsum("nij,nj->ni", axes[frames], others["centre"] - origins[frames])
        x, y = centres[:, 0], centres[:, 1]
        behind, ahead, side = region.extent
        # A sighted truck sticks out of the region by half its length, and may be hidden there.
        margin = np.hypot(others["half"][:, 0], others["half"][:, 1]) + 10.0
        near = (x > -behind - margin) & (x < ahead + margin) & (np.abs(y) < side + margin)
        bodies, frames = others[near], frames[near]
        bodies["centre"] = centres[near]
        bodies["axes"] = bodies["axes"] @ axes[frames].transpose(0, 2, 1)
        return cls(
            bodies=bodies,
            starts=np.searchsorted(frames, np.arange(len(hosts) + 1)),
            sighted=region.holds(x[near], y[near]) & (bodies["kind"] != BUILDING),
            ground=np.column_stack([axes[:, :, 2], origins[:, 2]]),
        )


def host_origins(hosts: Array, host: VehicleKind) -> Array:
    """The vehicle frame's origin in world coordinates, (frames, 3), from the host's BODY in each frame."""
    return hosts["centre"] - hosts["axes"][:, 2] * (host.height_m + host.clearance_m) / 2
