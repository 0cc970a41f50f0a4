"""Detections over time. A visit is one vehicle's unbroken stay in the region; a gap is a part of it that is missed."""

from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.traffic.scenes import Scenes

VISIT = record_type(
    entered=np.bool_,  # during the span, and was not there at its start
    detected=np.bool_,  # ever
    wait=np.int64,  # frames before it first was
    longest_gap=np.int64,  # frames
)
GAP = record_type(
    first=np.int64,  # frame
    frames=np.int64,
    nearest=np.int64,  # the sighting in it that is nearest to the host
    severity=np.float64,  # Σ 1 / distance over its frames: long gaps near the host are the worst
)


class Followed(NamedTuple):
    visits: Array  # VISIT
    gaps: Array  # GAP


def follow(scenes: Scenes, detected: Array) -> Followed:
    """The visits and gaps of one span, from which of its sightings were detected."""
    sightings = scenes.sightings
    frames = np.repeat(np.arange(len(scenes.starts) - 1), np.diff(scenes.starts))[scenes.sighted]
    order = np.lexsort([frames, sightings["id"]])
    ids, frames, missed = sightings["id"][order], frames[order], ~detected[order]
    arrives = np.ones(len(order), bool)
    arrives[1:] = (np.diff(ids) != 0) | (np.diff(frames) != 1)
    visit = np.cumsum(arrives) - 1
    opens = missed & (arrives | ~np.roll(missed, 1))
    gap, distances = np.cumsum(opens)[missed] - 1, np.hypot(*sightings["centre"][order[missed], :2].T)

    gaps = np.zeros(np.count_nonzero(opens), GAP)
    gaps["first"], gaps["frames"] = frames[opens], np.bincount(gap)
    gaps["severity"] = np.bincount(gap, 1 / np.maximum(distances, 1.0))
    gaps["nearest"] = order[missed][np.lexsort([distances, gap])[np.cumsum(gaps["frames"]) - gaps["frames"]]]

    visits = np.zeros(np.count_nonzero(arrives), VISIT)
    visits["entered"], visits["detected"] = frames[arrives] > 0, np.bincount(visit, ~missed) > 0
    visits["wait"][visit[opens & arrives]] = gaps["frames"][arrives[opens]]
    np.maximum.at(visits["longest_gap"], visit[opens], gaps["frames"])
    return Followed(visits, gaps)
