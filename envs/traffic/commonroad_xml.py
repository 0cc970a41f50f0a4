"""CommonRoad scenarios, read by commonroad-io."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.formats import CLASS_WORDS
from roadbed.envs.traffic.tracks import Trace

MAX_BYTES = 200_000_000  # the whole document is held in memory; scenarios have a few megabytes
_QUIET = logging.NullHandler()  # or Python prints the reader's remarks on the map, which is not used


def read_commonroad(path: Path) -> Iterator[Trace]:
    """The moving obstacles, and the parked vehicles, which stand there throughout."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB for a CommonRoad file")
    try:
        from commonroad.common.file_reader import CommonRoadFileReader
    except ImportError:
        raise InputError(f"{path}: CommonRoad files need an extra: pip install 'roadbed[commonroad]'") from None
    logging.getLogger("commonroad").addHandler(_QUIET)
    try:
        scenario, _ = CommonRoadFileReader(str(path)).open()
    except Exception as error:  # the reader validates nothing, and fails with whatever it meets
        raise InputError(f"{path}: not a CommonRoad scenario: {' '.join(str(error).split()):.200}") from None
    last = 0.0
    for obstacle in scenario.dynamic_obstacles:
        trajectory = getattr(obstacle.prediction, "trajectory", None)
        states = [obstacle.initial_state, *(trajectory.state_list if trajectory else [])]
        trace = _trace(obstacle, states, scenario.dt, path)
        last = max(last, trace.time[-1])
        yield trace
    for obstacle in scenario.static_obstacles:
        if obstacle.obstacle_type.value in ("parkedVehicle", *CLASS_WORDS):
            times = np.linspace(0.0, last, round(last / scenario.dt) + 1)
            yield _trace(obstacle, [obstacle.initial_state] * len(times), scenario.dt, path)._replace(time=times)


def _trace(obstacle: Any, states: list[Any], step_s: float, path: Path) -> Trace:
    def column(name: str) -> Any:
        return np.array([getattr(state, name, None) for state in states], float)

    try:
        time, place, heading, speed = map(column, ("time_step", "position", "orientation", "velocity"))
        if not (np.isfinite(place).all() and (np.diff(time) >= 0).all() and step_s > 0):
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(f"{path}: obstacle {obstacle.obstacle_id} needs exact states, in order of time") from None
    length, width = (getattr(obstacle.obstacle_shape, side, np.nan) for side in ("length", "width"))
    return Trace(
        name=str(obstacle.obstacle_id),
        time=time * step_s,
        place=place[:, 0] + 1j * place[:, 1],
        heading=heading,
        speed=np.abs(speed),
        length=np.full(len(states), length),
        width=np.full(len(states), width),
        category=np.full(len(states), CLASS_WORDS.get(obstacle.obstacle_type.value, "")),
    )
