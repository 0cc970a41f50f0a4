"""The genomes of the two controllers and of a case, and where the evolution strategy starts."""

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.controllers import Controller
from roadbed.envs.crossing.setting import TOP_SPEED, Crossing
from roadbed.evolution.algorithms.strategy import Prior
from roadbed.evolution.genomes import Genome
from roadbed.evolution.tiers import FIRST_UNSEEN_SEED

GAP_POINT_RANGE = (-1.0, 1.0)  # s: beyond it the vehicles are well apart


def controller_genome(kind: type[Controller]) -> Genome:
    counts = [3 * len(kind.TERMS), 3 ** len(kind.TERMS)]
    point_range = GAP_POINT_RANGE if kind.OVER_GAPS else kind.INPUT_RANGE
    return Genome.of(*np.repeat([point_range, kind.OUTPUT_RANGE], counts, axis=0).T)


def case_genome(model: Array) -> Genome:
    lower, upper = np.r_[model["lowest"][0], 0], np.r_[model["highest"][0], FIRST_UNSEEN_SEED - 1]
    return Genome.of(lower, upper, integer=np.arange(len(lower)) == len(lower) - 1)


def sort_points(kind: type[Controller], population: Array) -> Array:
    """The population with each input's three points in order."""
    points, consequents = kind.split(population)
    return np.hstack([np.sort(points).reshape(len(population), -1), consequents])


def prior(kind: type[Controller], crossing: Crossing) -> Prior:
    """A controller that avoids nothing, and a few directions in which whole groups of its rules change together."""
    return _gap_prior() if kind.OVER_GAPS else _paper_prior(crossing)


def _paper_prior(crossing: Crossing) -> Prior:
    """Every rule asks for half the top speed. The 81 consequents move as a plane over the four inputs' terms."""
    distances, speeds = np.linspace(0, min(crossing.distance_m[1], 50), 3), np.linspace(*crossing.speed_kmh, 3)
    start = np.r_[distances, speeds, distances, speeds, np.full(81, TOP_SPEED / 2)]
    plane = np.vstack([np.ones(81), 0.7 * (np.indices((3, 3, 3, 3)).reshape(4, 81) - 1)])
    return Prior(start, np.vstack([0.2 * np.eye(12, 93), np.pad(plane, ((0, 0), (12, 0)))]))


def _gap_prior() -> Prior:
    """Every rule cruises. Those for a clear margin stay so, and the other two margins share their nine consequents."""
    start = np.r_[0.0, 0.25, 0.5, -0.5, 0.0, 0.5, -0.5, 0.0, 0.5, np.zeros(27)]
    genes = np.eye(36)
    return Prior(start, np.vstack([0.5 * genes[:9], genes[9:18] + genes[18:27]]))
