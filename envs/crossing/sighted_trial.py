"""Many runs with sensors in the loop, and whether the vehicle in each crash was seen in time."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.fuzzy import fill_references
from roadbed.envs.crossing.pairs import Policy
from roadbed.envs.crossing.setting import KMH, TOP_SPEED, Crossing
from roadbed.envs.crossing.sighted import Sight, SightedEpisodes
from roadbed.envs.sensing.rigs import Rig

RUNS_AT_ONCE = {"kinematic": 1024, "embodied": 1}
SEEN = ("in time", "too late", "never")
IN_TIME, TOO_LATE, NEVER = range(len(SEEN))
NO_CRASH = -1


class SightedTrial:
    """Runs rigs, each with its driver, on every case. It pickles."""

    def __init__(self, crossing: Crossing, sight: Sight, tier: str) -> None:
        self.crossing, self.sight, self.tier = crossing.on(tier), sight, tier
        self.model = self.crossing.model()
        sight.senses(crossing.step_s)  # refuses too long a delay now

    def __call__(
        self, rigs: Sequence[Rig], drivers: Array | Policy, cases: Array, explain: bool = False
    ) -> dict[str, Array]:
        """What `Episodes.results` names, and `delay_s`, each (rigs, cases). `drivers` is a rule base for each rig.

        With `explain`, also each crash's `seen`, an index into SEEN, and `known_s`: for how long before the crash the
        controller had known of the vehicle.
        """
        episodes = _episodes(self.crossing, self.sight, self.tier, self.model.tobytes(), threading.get_ident())
        total = len(rigs) * len(cases)
        batches = []
        for pairs in np.array_split(np.arange(total), -(-total // episodes.count)):
            carried, chosen = np.divmod(pairs, len(cases))
            episodes.equip(rigs, np.resize(carried, episodes.count))
            batches.append(_drive(episodes, drivers, carried, cases[chosen]))
        results = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        warned, steps = results.pop("warned"), results.pop("steps")
        if explain:
            known = results["collided"] & (warned["steps"] >= 0)
            results["seen"] = np.where(results["collided"], NEVER, NO_CRASH)
            avoidable = self._avoidable(warned[known], cases[np.flatnonzero(known) % len(cases)])
            results["seen"][known] = np.where(avoidable, IN_TIME, TOO_LATE)
            results["known_s"] = known * (steps - warned["steps"]) * self.crossing.step_s
        return {name: values.reshape(len(rigs), -1) for name, values in results.items()}

    def _avoidable(self, runs: Array, cases: Array) -> Array:
        """Whether asking for a stop, or for top speed, from then on would have kept the vehicles apart."""
        if not len(runs):
            return np.zeros(0, bool)
        episodes = Episodes(self.crossing, "analytic", 2 * len(runs))
        episodes.runs[:], episodes.cases[:] = np.tile(runs, 2), np.tile(cases, (2, 1))
        while not episodes.done.all():
            episodes.step(np.repeat([0.0, TOP_SPEED], len(runs)))
        return np.asarray(~episodes.results()["collided"].reshape(2, -1).all(axis=0))


def _drive(episodes: SightedEpisodes, drivers: Array | Policy, carried: Array, cases: Array) -> dict[str, Array]:
    count, references, done = len(cases), np.zeros(episodes.count), episodes.runs["done"]
    done[count:] = True  # in case an error broke off the batch before
    observations = episodes.reset(cases, np.arange(count))
    while len(running := np.flatnonzero(~done)):
        if isinstance(drivers, Policy):
            references[running] = drivers.reference_kmh(observations[running])
        else:
            asked = np.empty(len(running))
            fill_references(0, len(running), drivers, carried[running], observations[running], asked)
            references[running] = asked
        observations = episodes.step(references)

    runs, centres = episodes.runs[:count], episodes.bodies["centre"][:count, : episodes.tracks.shape[1]]
    seconds = np.minimum(runs["exit"], runs["steps"] * episodes.crossing.step_s)
    at_first_speed = (cases[:, 0] - np.maximum(runs["distance"], 0.0)) * KMH / np.maximum(cases[:, 1], 1e-9)
    nearest = 1 + np.linalg.norm(centres[:, 1:] - centres[:, :1], axis=2).argmin(axis=1)
    return {name: values[:count] for name, values in episodes.results().items()} | {
        "delay_s": np.maximum(seconds - at_first_speed, 0.0),
        "warned": episodes.first_known[np.arange(count), nearest],
        "steps": runs["steps"].copy(),
    }


@lru_cache(maxsize=8)
def _episodes(crossing: Crossing, sight: Sight, tier: str, model: bytes, thread: int) -> SightedEpisodes:
    """Worlds take longer to make than a few cases to run, so each thread keeps its own."""
    return SightedEpisodes(crossing, sight, tier, RUNS_AT_ONCE[tier])
