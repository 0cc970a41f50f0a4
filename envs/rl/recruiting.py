"""Which vehicles of a world's settled traffic become further agents."""

import numpy as np

from roadbed.envs.inputs import InputError
from roadbed.envs.world.stepping import advance
from roadbed.envs.world.world import World

# Metres that are added to how far a vehicle is from where an agent should start.
_ON_THE_HOSTS_ARM = 30.0
_TOO_LATE = 1e4  # it is past the junction, or could not stop before it
_UNFIT = 1e6  # the host's kind might not fit into its place, or on its route


def check_agents(world: World, agents: int) -> None:
    host, *others = world.kinds
    if agents > world.scenario.vehicles + 1:
        raise InputError(f"agents: {agents} is more than the host and its {world.scenario.vehicles} other vehicles")
    if agents > 1 and all(kind.length_m < host.length_m for kind in others):
        raise InputError(f"mix: agents take the places of other vehicles, so it needs a kind as long as a {host.name}")


def recruit(world: World, agents: int) -> None:
    """Bring the vehicles that are best placed to meet the host into the rows after it, and make them of its kind."""
    arrays = world.arrays
    vehicles, kind = arrays.vehicles[0], arrays.kinds[0]
    host, others = vehicles[0], vehicles[1:]
    if world.road.has_junction:
        to_line, braking = others["to_junction"], others["speed"] ** 2 / (2 * kind["usual_braking"])
        costs = np.abs(np.minimum(to_line, _TOO_LATE) - min(host["to_junction"], _TOO_LATE))
        costs += _ON_THE_HOSTS_ARM * (others["lane"] == host["lane"]) + _TOO_LATE * (to_line < 0.5 * braking)
    else:
        costs = np.hypot(others["x"] - host["x"], others["y"] - host["y"])
    barred = (arrays.route_shares[0, others["route"]] == 0) & (world.scenario.host_route is None)
    costs += _UNFIT * ((others["half_length"] < kind["half"][0]) | barred)
    others[:] = others[np.argsort(costs, kind="stable")]
    for name in ("kind", "half_length", "half_width", "round"):
        vehicles[name][1:agents] = host[name]
    vehicles["inattentive"][1:agents] = False
    others["last_x"], others["last_y"] = others["x"], others["y"]  # so that a second look finds them where they are
    host["last_x"], host["last_y"] = host["x"], host["y"]
    arrays.clocks["stale"] = True
    advance(0, 1, arrays, 0)
