"""One genome for a pair: a wary controller's genes, its care, the number of sensors in use, and a row for each slot."""

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.controllers import WaryController
from roadbed.envs.crossing.pairs import Pair
from roadbed.envs.crossing.setting import TOP_SPEED
from roadbed.envs.sensing.mounts import mirrored_step
from roadbed.envs.sensing.rigs import Rig
from roadbed.envs.sensing.task import SensingTask
from roadbed.evolution.algorithms.strategy import Prior
from roadbed.evolution.genomes import Genome
from roadbed.evolution.problems.crossing_genes import GAP_POINT_RANGE
from roadbed.evolution.problems.layout_genes import AIM, PART, STEP, LayoutGenes

POINTS, CONTROLLER = 12, 93  # genes
CARE = CONTROLLER  # scales the cost of a failure. The search sets it, to reach along the front, and never mutates it
COUNT, ROWS = CARE + 1, CARE + 2
BLIND_RANGE = (0.0, 50.0)  # m
ROW_STEPS = np.array([0.1, 1.0, 0.4, 1.0])  # of a sensor's step, level, aim and pitch, in shares of their ranges


class PairGenes:
    def __init__(self, task: SensingTask) -> None:
        self.task, self.sensors = task, LayoutGenes(task)
        row = self.sensors.genome
        assert row.rows is not None
        self.fewest, self.slots = row.rows
        ranges = np.repeat([GAP_POINT_RANGE, BLIND_RANGE, (0, TOP_SPEED), (0, 1), row.rows], [9, 3, 81, 1, 1], axis=0)
        self.genome = Genome.of(
            np.r_[ranges[:, 0], np.tile(row.lower, self.slots)],
            np.r_[ranges[:, 1], np.tile(row.upper, self.slots)],
            integer=np.arange(ROWS + 5 * self.slots) >= COUNT,
            periodic=np.r_[np.zeros(ROWS, bool), np.tile(row.periodic, self.slots)],
        )
        self._prices = np.array([part.price for part in self.sensors.parts]) * (1 + self.sensors.symmetric)

    def rows(self, genes: Array) -> Array:
        """The sensors in use, as `LayoutGenes` reads them."""
        return genes[ROWS:].reshape(-1, 5)[: int(genes[COUNT])]

    def with_rows(self, genes: Array, rows: Array) -> Array:
        return self.genome.repair(
            np.r_[genes[:COUNT], len(rows), np.pad(rows.ravel(), (0, 5 * self.slots - rows.size))]
        )

    def price(self, genes: Array) -> float:
        return float(self.sensors.fixed.prices.sum() + self._prices[self.rows(genes)[:, PART].astype(int)].sum())

    def rig(self, genes: Array) -> Rig:
        return Rig.join([self.sensors.fixed, self.sensors.rig(self.sensors.with_mirrors(self.rows(genes)))])

    def pair(self, genes: Array) -> Pair:
        return Pair(layout=self.sensors.layout(self.rows(genes)), controller=WaryController.from_genes(genes[:CARE]))

    def first(self, rng: np.random.Generator, cheapest: bool = False) -> Array:
        """Random sensors under a plain controller: go if there is time, else brake, and slow down before the corner."""
        rules = np.empty((3, 9, 3))
        rules[:2], rules[2] = np.array([0, 0, 0, 0, 0, 1, 0, 1, 1])[:, None], (1.0, 0.55, 0.9)
        points = [-0.15, 0.2, 0.35, -0.8, 0.4, 0.5, -0.2, -0.1, 0.6, 11.0, 20.0, 40.0]
        rows = self.sensors.genome.random_rows(rng, self.fewest)
        if cheapest:
            rows[:, PART] = self._prices.argmin()
        return self.with_rows(np.r_[points, TOP_SPEED * rules.ravel(), 1.0], rows)

    def prior(self, genes: Array) -> Prior:
        """The ways in which a pair is tuned: its points, twelve groups of rules, and its sensors' places and aims."""
        unit = np.eye(len(genes))
        rules = unit[POINTS:CONTROLLER].reshape(3, 9, 3, -1)  # by margin, by gap and reserve, and by blind
        mounts = unit[ROWS:].reshape(self.slots, 5, -1)[: int(genes[COUNT]), :PART] * ROW_STEPS[:, None]
        groups = [0.5 * unit[:POINTS], 2 * rules[:2].sum(axis=(0, 2)), rules[2].sum(axis=0), *mounts]
        return Prior(genes, np.vstack(groups))

    def pruned(self, genes: Array) -> list[Array]:
        """The pair without each of its sensors in turn."""
        rows = self.rows(genes)
        spare = range(len(rows) if len(rows) > self.fewest else 0)
        return [self.with_rows(genes, np.delete(rows, row, axis=0)) for row in spare]

    def varied(self, rng: np.random.Generator, genes: Array, step: float) -> Array:
        """A child that differs in a few of the prior's directions, and half the time in which sensors it has."""
        directions = self.prior(genes).directions
        assert directions is not None
        moves = step * rng.standard_normal(len(directions)) * (rng.random(len(directions)) < 0.2)
        genes = self.genome.repair(genes + moves @ directions * self.genome.width)
        rows, fresh = self.rows(genes).copy(), self.sensors.genome.random_rows(rng, 1)
        which, change = rng.integers(len(rows)), rng.integers(10)
        if change == 0:
            rows[which] = fresh[0]
        elif change == 1:
            rows[which, PART] = fresh[0, PART]
        elif change == 2 and len(rows) > self.fewest:
            rows = np.delete(rows, which, axis=0)
        elif change in (3, 4) and len(rows) < self.slots:
            if change == 4 and not self.sensors.symmetric:  # a crossing looks much the same to the left and the right
                fresh[0] = rows[which]
                fresh[0, STEP], fresh[0, AIM] = mirrored_step(fresh[0, STEP]), -fresh[0, AIM]
            rows = np.vstack([rows, fresh])
        return self.with_rows(genes, rows)
