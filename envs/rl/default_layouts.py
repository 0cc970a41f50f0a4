"""The 20 beams that an agent has when it is given no layout. They lie closest together where the danger comes from."""

import math
from itertools import pairwise

from roadbed.envs.sensing.layouts import Layout, Sensor
from roadbed.envs.world.roads import Road
from roadbed.envs.world.vehicles import VehicleKind

RAY_YAWS_DEG = (0, 2, 5, 10, 20, 40, 90, 140, 165, 174, 180)
# Crossing traffic would slip between single rays, so a road with a junction gets sectors that lie side by side.
SECTOR_EDGES_DEG = (-4, 4, 12, 20, 28, 36, 45, 56, 72, 100, 150, 210)


def default_layout(host: VehicleKind, road: Road) -> Layout:
    """The beams run to the left from straight ahead, all the way round."""
    sight = road.traffic.sight_m
    left: list[tuple[float, float, float]]  # yaw, field of view and range
    if road.has_junction:
        left = [((low + high) / 2, high - low, 0.625 * sight) for low, high in pairwise(SECTOR_EDGES_DEG)]
    else:
        left = [(yaw, 0.01, (1.25 if yaw <= 5 else 0.5) * sight) for yaw in RAY_YAWS_DEG]
    right = [(-yaw, fov, far) for yaw, fov, far in left[-2:0:-1]]
    return Layout(vehicle=host.name, sensors=tuple(_on_outline(host, *beam) for beam in left + right))


def _on_outline(host: VehicleKind, yaw_deg: float, fov_deg: float, range_m: float) -> Sensor:
    """A sensor where a line from the host's centre leaves its body."""
    cos, sin = math.cos(math.radians(yaw_deg)), math.sin(math.radians(yaw_deg))
    out = host.length_m / 2 if host.round else 0.5 / max(abs(cos) / host.length_m, abs(sin) / host.width_m)
    height = min((host.clearance_m + host.height_m) / 2, host.clearance_m + 0.6)
    far = min(range_m, 2000.0)
    return Sensor(x=out * cos, y=out * sin, z=height, yaw_deg=yaw_deg, range_m=far, fov_deg=fov_deg, price=0)
