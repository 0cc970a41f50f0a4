"""Runs of a crossing controller as snapshots."""

from dataclasses import replace

import numpy as np

from roadbed.envs.crossing.cases import free_runs
from roadbed.envs.crossing.controllers import Controller
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.traces import Trace, trace
from roadbed.envs.views import CRASHED, Snapshot
from roadbed.envs.world.roads import Road, load_road
from roadbed.evolution.problems.crossing import CrossingStudy
from roadbed.evolution.problems.crossing_validation import unseen_cases

FRAME_S = 0.1
HELD_FRAMES = 6  # at the end of a run
LONGEST_S = 12.0  # of a run; a stall shows no more after that


def open_junction() -> Road:
    """The intersection without its buildings, as the crossing has it."""
    road = load_road("intersection")
    return replace(road, buildings=road.buildings[:0])


def clip(study: CrossingStudy, design: Controller, seed: int) -> tuple[Road, list[Snapshot]]:
    """Three unseen cases in pybullet: a lateral and a frontal collision to avoid, and one that needs nothing."""
    road = open_junction()
    with Episodes(study.crossing, "embodied") as episodes:
        cases = unseen_cases(episodes.model, seed, 3)
        cases = cases[np.argsort(-free_runs(episodes.model, cases)[0])]
        return road, [frame for case in cases for frame in snapshots(trace(episodes, road, design, case))]


def snapshots(run: Trace) -> list[Snapshot]:
    """Ten a second. Between two decisions, bodies are moved along the straight line."""
    end = min(run.times[-1], LONGEST_S)
    moments = np.r_[np.arange(0, end - 1e-9, FRAME_S), [end] * HELD_FRAMES]
    frames = []
    for time in moments:
        place = float(np.interp(time, run.times, np.arange(len(run.times))))
        before = int(place)
        bodies, following = run.bodies[before].copy(), run.bodies[min(before + 1, len(run.times) - 1)]
        bodies["centre"] += (place - before) * (following["centre"] - bodies["centre"])
        marks = np.zeros(len(bodies), int)
        caption = f"{time:.1f} s   {run.observations[before, 1]:.0f} km/h, asking for {run.references[before]:.0f}"
        if time == end:
            marks[0] = CRASHED * run.result["collided"]
            caption = f"{time:.1f} s   {_ending(run.result)}"
        frames.append(Snapshot(bodies, marks=marks, caption=caption))
    return frames


def _ending(result: dict[str, float]) -> str:
    if result["collided"] or result["stalled"]:
        return "collision" if result["collided"] else "stalled"
    return f"crossed with {result['margin_s']:.2f} s to spare"
