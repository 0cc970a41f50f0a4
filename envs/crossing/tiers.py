"""The crossing's three tiers behind one call."""

import threading
from functools import lru_cache

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.analytic import simulate
from roadbed.envs.crossing.episodes import Episodes
from roadbed.envs.crossing.fuzzy import fill_references
from roadbed.envs.crossing.outcomes import metrics_of
from roadbed.envs.crossing.setting import Crossing

RUNS_AT_ONCE = {"kinematic": 256, "embodied": 1}


class Trial:
    """Runs every rule base on every case, on one tier. It pickles."""

    def __init__(self, crossing: Crossing, tier: str) -> None:
        self.crossing, self.tier = crossing.on(tier), tier
        self.model = self.crossing.model()

    def __call__(self, bases: Array, cases: Array) -> dict[str, Array]:
        """What `Episodes.results` names, each of shape (rule bases, cases)."""
        if self.tier == "analytic":
            return metrics_of(simulate(self.model, bases, cases))
        episodes = _episodes(self.crossing, self.tier, self.model.tobytes(), threading.get_ident())
        pairs, batches = np.arange(len(bases) * len(cases)), []
        for first in range(0, len(pairs), episodes.count):
            drivers, chosen = np.divmod(pairs[first : first + episodes.count], len(cases))
            batches.append(_drive(episodes, bases, drivers, cases[chosen]))
        return {name: np.concatenate([b[name] for b in batches]).reshape(len(bases), -1) for name in batches[0]}


def _drive(episodes: Episodes, bases: Array, drivers: Array, cases: Array) -> dict[str, Array]:
    """Run each case to its end under the rule base `drivers` names for it."""
    count, references = len(cases), np.zeros(episodes.count)
    observations = episodes.reset(cases, np.arange(count))
    while not episodes.done[:count].all():
        fill_references(0, count, bases, drivers, observations, references)
        observations = episodes.step(references)
    return {name: values[:count] for name, values in episodes.results().items()}


@lru_cache(maxsize=8)
def _episodes(crossing: Crossing, tier: str, model: bytes, thread: int) -> Episodes:
    """Worlds take longer to make than a few cases to run, so each thread keeps its own."""
    return Episodes(crossing, tier, RUNS_AT_ONCE[tier])
