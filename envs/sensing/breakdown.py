"""One span, taken apart: where rigs detect and miss, what could be detected at all, and what each sensor adds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import Settings
from roadbed.envs.sensing.bitsets import Packing
from roadbed.envs.sensing.ceiling import in_sight, mount_boxes, point_boxes
from roadbed.envs.sensing.detection import detect
from roadbed.envs.sensing.disturbances import askew, nose_down
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.scoring import SINGLE, Pool, Rules, score
from roadbed.envs.sensing.task import SensingTask
from roadbed.envs.sensing.visits import Followed, follow
from roadbed.envs.traffic.scenes import Scenes
from roadbed.envs.world.bodies import BUILDING, CATEGORIES

DIRECTIONS = ("front", "left", "rear", "right")
FRONT_DEG = 30  # to each side of the long axis is `front`, or `rear`
BANDS_M = (0, 5, 10, 20, 40, 80, 160, 320, 640)


class Upsets(Settings):
    mount_error_deg: float = Field(2.0, ge=0, le=20)
    """Each sensor's yaw and pitch are off by up to this much, for good."""
    mount_draws: int = Field(8, ge=1, le=1000)
    braking_pitch_deg: float = Field(2.0, ge=-15, le=15)
    """How far the nose dives."""


@dataclass(frozen=True, eq=False)
class Breakdown:
    """One rig on one span. Coverages are as the study counts them, and NaN where there was no sighting."""

    shares: dict[tuple[str, str], Array]  # by group and name: sightings, coverage, share in sight, ceiling
    alone: Array  # (sensors,) what each detects by itself
    without: Array  # (sensors,) the coverage of the others
    askew: Array  # (draws,) coverage
    braking: float
    followed: Followed


def group_names(task: SensingTask) -> dict[str, list[str]]:
    """The ways in which sightings are grouped, each with its groups' names."""
    reach = max(situation.region.reach for situation in (task, *task.more_situations))
    edges = [*(edge for edge in BANDS_M if 1.2 * edge < reach), math.ceil(reach)]  # no sliver of a last band
    return {
        "zone": [zone.name for zone in task.requirements.zones],
        "direction": list(DIRECTIONS),
        "distance": [f"{low}-{high}" for low, high in pairwise(edges)],
        "kind": list(CATEGORIES[:BUILDING]),
    }


class Dissector:
    def __init__(self, task: SensingTask, rigs: Sequence[Rig], upsets: Upsets, seed: int) -> None:
        self._task, self._rigs, self._upsets, self._names = task, rigs, upsets, group_names(task)
        self._rules, self._mounts = Rules.of(task.requirements), mount_boxes(task)
        # Every error comes with its opposite, and a rig's errors do not depend on which rigs it is compared with.
        self._askew = []
        for rig in rigs:
            errors = np.random.default_rng(seed).uniform(-1, 1, (upsets.mount_draws, len(rig), 2))
            errors[1::2] = -errors[: len(errors) - 1 : 2]
            self._askew.append(Rig.join([askew(rig, upsets.mount_error_deg * each) for each in errors]))

    def __call__(self, scenes: Scenes, seed: int) -> list[Breakdown]:
        """Each rig's breakdown of the span with this seed."""
        task, sightings = self._task, scenes.sightings
        settings = (task.host.body(), seed, task.spans.beam_noise_deg)
        whole, groups = Packing(sightings, task.requirements.zones), self._groups(sightings)
        braking, from_mounts = (
            nose_down(scenes, task.host, self._upsets.braking_pitch_deg),
            in_sight(scenes, self._mounts),
        )
        found = []
        for rig, crooked in zip(self._rigs, self._askew, strict=True):
            seen, own = detect(rig, scenes, *settings), np.arange(len(rig))
            detected, origins = np.asarray(seen.any(axis=0)), rig.cones["origin"]
            mounted = (np.abs(origins[:, None] - self._mounts[:, 0]) <= self._mounts[:, 1]).all(axis=2).any(axis=1)
            ceiling = in_sight(scenes, point_boxes(origins[~mounted]), from_mounts)
            visible = in_sight(scenes, point_boxes(origins), detected | ~ceiling) & ceiling
            rows = np.vstack([seen, visible, ceiling])
            overall = self._shares(whole, rows)
            shares = {("all", "all"): np.r_[len(sightings), overall[:, 0]]}
            for zone, column in zip(task.requirements.zones, overall.T[1:], strict=True):
                shares["zone", zone.name] = np.r_[np.count_nonzero(zone.holds(sightings["centre"])), column]
            for key, (members, packing) in groups.items():
                shares[key] = np.r_[len(members), self._shares(packing, rows[:, members])[:, 0]]
            draws = list(np.arange(len(crooked)).reshape(self._upsets.mount_draws, -1))
            found.append(
                Breakdown(
                    shares=shares,
                    alone=self._coverage(whole, seen, list(own[:, None]), once=True)[:, 0],
                    without=self._coverage(whole, seen, [np.delete(own, sensor) for sensor in own])[:, 0],
                    askew=self._coverage(whole, detect(crooked, scenes, *settings), draws)[:, 0],
                    braking=self._coverage(whole, detect(rig, braking, *settings), [own])[0, 0],
                    followed=follow(scenes, detected),
                )
            )
        return found

    def _groups(self, sightings: Array) -> dict[tuple[str, str], tuple[Array, Packing]]:
        x, y = sightings["centre"][:, :2].T
        off_axis = np.abs(y) > np.abs(x) * np.tan(np.radians(FRONT_DEG))
        labels: dict[str, Array] = {
            "direction": np.where(off_axis, np.where(y > 0, 1, 3), np.where(x > 0, 0, 2)),
            "distance": np.digitize(np.hypot(x, y), np.array(BANDS_M[1 : len(self._names["distance"])])),
            "kind": sightings["kind"],
        }
        groups = {}
        for group, label in labels.items():
            for index in np.unique(label):
                members = np.flatnonzero(label == index)
                packing = Packing(sightings[members], self._task.requirements.zones)
                groups[group, self._names[group][index]] = members, packing
        return groups

    def _shares(self, packing: Packing, rows: Array) -> Array:
        """The coverage of all rows but two, and of each of those two by itself, (3, measures)."""
        limits = self._coverage(packing, rows[-2:], [np.array([0]), np.array([1])], once=True)
        return np.vstack([self._coverage(packing, rows[:-2], [np.arange(len(rows) - 2)]), limits])

    def _coverage(self, packing: Packing, seen: Array, layouts: list[Array], once: bool = False) -> Array:
        """(layouts, measures). With `once`, one detection is enough, whatever redundancy the study asks for."""
        pool = Pool.of(packing.pack(np.ascontiguousarray(seen)), np.zeros(len(seen)), np.zeros((len(seen), 3)))
        rules = self._rules._replace(redundancy=SINGLE) if once else self._rules
        members = np.concatenate([np.empty(0, np.int64), *layouts])
        return score(pool, rules, members, np.cumsum([0, *map(len, layouts)])).coverage
