"""Runs of a pair as snapshots: its beams, and which vehicles it knows of."""

from dataclasses import dataclass, replace

import numpy as np

from roadbed.cli.report.controller_clips import open_junction, snapshots
from roadbed.envs.compiled import Array
from roadbed.envs.crossing.cases import free_runs
from roadbed.envs.crossing.pairs import AnyPair
from roadbed.envs.crossing.sighted import SightedEpisodes
from roadbed.envs.crossing.traces import Trace
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.views import DETECTED, MISSED, Snapshot, mounted_beams
from roadbed.envs.world.roads import Road, load_road
from roadbed.evolution.problems.codesign import CoDesignStudy
from roadbed.evolution.problems.crossing_validation import unseen_cases

DRAWN_RANGE_M = 45.0  # of a beam


@dataclass(frozen=True, eq=False)
class SightedTrace(Trace):
    known: Array  # bool (moments, vehicles)


def junction(study: CoDesignStudy) -> Road:
    return load_road("intersection") if study.sight.buildings else open_junction()


def clip(study: CoDesignStudy, design: AnyPair, seed: int) -> tuple[Road, list[Snapshot]]:
    """Three unseen cases in pybullet: a frontal and a lateral collision to avoid, and one that needs nothing."""
    model = study.trial("embodied").model
    cases = unseen_cases(model, seed, 3)
    runs = traces(study, design, "embodied", cases[np.argsort(-free_runs(model, cases)[0])])
    return junction(study), [frame for run in runs for frame in frames(study, design, run)]


def traces(study: CoDesignStudy, design: AnyPair, tier: str, cases: Array) -> list[SightedTrace]:
    with SightedEpisodes(study.crossing, study.sight, tier) as episodes:
        episodes.equip([Rig.of(design.layout, study.task.host)])
        return [_trace(episodes, design, case) for case in cases]


def _trace(episodes: SightedEpisodes, design: AnyPair, case: Array) -> SightedTrace:
    moments, told = [], episodes.reset(case)[0]
    while True:
        reference, known = design.controller.reference_kmh(told), episodes.tracks["known"][0].copy()
        moments.append((told, reference, episodes.bodies[0, : len(known)].copy(), known))
        if episodes.done[0]:
            break
        told = episodes.step(reference)[0]
    observations, references, bodies, known = map(np.array, zip(*moments, strict=True))
    result = {name: values[0].item() for name, values in episodes.results().items()}
    times = np.arange(len(moments)) * episodes.crossing.step_s
    return SightedTrace(times, observations, references, bodies, result, known)


def frames(study: CoDesignStudy, design: AnyPair, run: SightedTrace) -> list[Snapshot]:
    """A crossing vehicle is marked as detected while the controller knows of it, and else as missed."""
    host, cones = study.task.host, Rig.of(design.layout, study.task.host).cones
    yaw, pitch = (np.arctan2(cones[name][:, 1], cones[name][:, 0]) for name in ("yaw", "pitch"))
    mounts = (cones["origin"] - host.body()["centre"], yaw, -pitch, np.minimum(cones["far"], DRAWN_RANGE_M))
    buildings, shown = junction(study).buildings, []
    for number, plain in enumerate(snapshots(run)):
        known = run.known[min(int(number * 0.1 / study.crossing.step_s + 1e-9), len(run.known) - 1)]
        assert plain.marks is not None
        marks = np.r_[plain.marks[0], np.where(known[1:], DETECTED, MISSED), np.zeros(len(buildings), int)]
        beams = mounted_beams(plain.bodies[0], *mounts, 2 * cones["half_fov"], 2 * cones["half_vertical"])
        bodies = np.concatenate([plain.bodies, buildings], dtype=buildings.dtype)
        shown.append(replace(plain, bodies=bodies, beams=beams, marks=marks))
    return shown
