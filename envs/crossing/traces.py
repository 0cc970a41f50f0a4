"""One run, recorded step by step for pictures."""

from dataclasses import dataclass

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import SEED
from roadbed.envs.crossing.controllers import Controller
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.junction import CROSSING_ROUTES, OWN_ROUTE, meeting_point
from roadbed.envs.world.roads import Road
from roadbed.envs.world.vehicles import load_vehicle


@dataclass(frozen=True, eq=False)
class Trace:
    times: Array  # (moments,) s
    observations: Array  # (moments, 7)
    references: Array  # (moments,) km/h
    bodies: Array  # BODY (moments, vehicles), the controlled one first
    result: dict[str, float]


def trace(episodes: Episodes, road: Road, design: Controller, case: Array) -> Trace:
    """Drive one case to its end in `episodes`, which holds one run."""
    observations, bodies = [episodes.reset(case)[0]], [episode_bodies(episodes, road)]
    while not episodes.done[0]:
        observations.append(episodes.step(design.reference_kmh(observations[-1]))[0])
        bodies.append(episode_bodies(episodes, road))
    times = np.arange(len(observations)) * episodes.crossing.step_s
    result = {name: values[0].item() for name, values in episodes.results().items()}
    return Trace(times, np.array(observations), design.reference_kmh(observations), np.array(bodies), result)


def episode_bodies(episodes: Episodes, road: Road) -> Array:
    """The world's bodies; the analytic tier has none, and gets them stood where its distances say."""
    if episodes.junction is not None:
        return episodes.junction.bodies(0)
    run, model, crossing = episodes.runs[0], episodes.model[0], episodes.crossing
    route = CROSSING_ROUTES[int(episodes.cases[0, SEED]) % 2]
    own, other = meeting_point(road, route) + np.array([model["area_a"], model["area_m"]]) / 2
    stream = other - run["other_distance"] - run["spacing"] * np.arange(model["stream"])
    bodies = np.concatenate(
        [
            load_vehicle(crossing.host).bodies(*road.poses(road.route(OWN_ROUTE), [own - run["distance"]])),
            load_vehicle(crossing.other_vehicle).bodies(*road.poses(road.route(route), stream)),
        ]
    )
    bodies["id"] = np.arange(len(bodies))
    return bodies
