"""Surveyed sensors: the stock from which `auto` builds its layouts."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from roadbed.envs.compiled import Array, kernel
from roadbed.envs.inputs import InputError
from roadbed.envs.sensing.bitsets import Bitsets
from roadbed.envs.sensing.scoring import Pool
from roadbed.evolution import operators
from roadbed.evolution.problems.layout_genes import AIM, AIM_STEP_DEG, PART, STEP, LayoutGenes
from roadbed.evolution.search import Survey


class Guide(NamedTuple):
    """A tier that sensors are surveyed on."""

    level: int
    cases: Array
    fine: bool  # it has sightings enough to build layouts on, and not only to weed
    capacity: int  # the most sensors that are promoted to it for that


@dataclass(frozen=True, eq=False)
class Stock:
    """Rows of genes in the order of their keys, and what each detects. In `pool`, the fixed sensors come first."""

    coding: LayoutGenes
    keys: Array
    bitsets: Bitsets
    newest: Array  # the rows that were added last

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def surveyed(cls, coding: LayoutGenes, guide: Guide, rows: Array) -> Generator[Survey, Any, "Stock"]:
        keys = np.unique(coding.keys(rows))
        if coding.symmetric and (spacing := coding.task.mounts.spacing_m):
            places = coding.poses(coding.with_mirrors(coding.rows(keys)))[:, :3]
            keys = keys[np.linalg.norm(places[::2] - places[1::2], axis=1) >= spacing]
        bitsets = yield Survey(coding.rows(keys)[:, None], guide.level, guide.cases)
        if not bitsets.totals[0]:
            raise InputError("no vehicle ever enters the detection region, or a zone with a weight above 0")
        return cls(coding, keys, bitsets, np.empty((0, 5)))

    @property
    def fixed(self) -> int:
        return len(self.coding.fixed)

    @cached_property
    def rows(self) -> Array:
        return self.coding.rows(self.keys)

    @cached_property
    def poses(self) -> Array:
        return self.coding.poses(self.rows)

    @cached_property
    def pool(self) -> Pool:
        coding = self.coding
        prices = np.array([part.price for part in coding.parts])[self.rows[:, PART].astype(int)]
        positions = np.concatenate([coding.fixed.positions, self.poses[:, :3]])
        if coding.symmetric:
            positions[:, 1] = np.abs(positions[:, 1])  # a row stands for a pair
        return Pool.of(self.bitsets, np.r_[coding.fixed.prices, prices * (1 + coding.symmetric)], positions)

    @property
    def spots(self) -> Array:
        """A point that each sensor looks at, (sensors, 2)."""
        yaw, reach = np.radians(self.poses[:, 3]), 0.75 * min(self.coding.task.region.extent[1:])
        spots = self.poses[:, :2] + reach * np.column_stack([np.cos(yaw), np.sin(yaw)])
        return np.concatenate([np.zeros((self.fixed, 2)), spots])

    def members(self, genes: Array) -> Array:
        """Where a layout's rows are in the pool."""
        return np.searchsorted(self.keys, np.unique(self.coding.keys(genes))) + self.fixed

    def genes(self, members: Array) -> Array:
        return self.rows[np.sort(members) - self.fixed]

    def only(self, rows: Array) -> "Stock":
        return self._at(np.flatnonzero(np.isin(self.keys, self.coding.keys(rows))))

    def plus(self, new: "Stock") -> "Stock":
        keys, first = np.unique(np.r_[self.keys, new.keys], return_index=True)
        bits = np.concatenate([self.bitsets.bits, new.bitsets.bits[self.fixed :]])
        bits = bits[np.r_[np.arange(self.fixed), first + self.fixed]]
        return Stock(self.coding, keys, replace(self.bitsets, bits=bits), new.rows)

    def undominated(self) -> "Stock":
        """Without the sensors that detect nothing more than another one that is no dearer, if no rule can need them."""
        task = self.coding.task
        if task.mounts.spacing_m or task.requirements.redundancy != "none":
            return self
        bits = self.bitsets.bits[self.fixed :]
        odd = np.random.default_rng(0).integers(2**63, size=bits.shape[1], dtype=np.uint64) * 2 + 1
        hashes = (bits ^ bits >> np.uint64(32)) @ odd + self.rows[:, PART].astype(np.uint64)
        order = np.argsort(np.abs(self.rows[:, AIM]), kind="stable")  # of twins, the one that looks most outward
        kept = order[np.unique(hashes[order], return_index=True)[1]]
        prices = self.pool.prices[self.fixed :]
        kept = kept[np.lexsort([prices[kept], -np.bitwise_count(bits[kept]).sum(axis=1, dtype=np.int64)])]
        kept = kept[: _drop_dominated(bits, prices, kept)]
        spare = np.setdiff1d(order[: task.mounts.count[0]], kept)[: max(task.mounts.count[0] - len(kept), 0)]
        return self._at(np.sort(np.r_[kept, spare]))

    def varied(self) -> Array:
        """The rows, best first within each niche of part, side and direction, and the niches in turn."""
        measures = np.bitwise_count(self.bitsets.bits[self.fixed :]).astype(np.float32) @ self.bitsets.weights.T
        worth = (measures / np.maximum(self.bitsets.totals, 1e-300)).sum(axis=1)
        niche = (self.rows[:, PART] * 8 + (self.rows[:, STEP] + 25) // 50 % 8) * 32 + (self.poses[:, 3] + 180) // 15
        order = np.lexsort([self.keys * 2654435761 % 2**32, -worth, niche])
        place = np.arange(len(order)) - np.searchsorted(niche[order], niche[order])
        return self.rows[order[np.lexsort([-worth[order], place])]]

    def _at(self, indices: Array) -> "Stock":
        bits = self.bitsets.bits[np.r_[np.arange(self.fixed), indices + self.fixed]]
        return Stock(self.coding, self.keys[indices], replace(self.bitsets, bits=bits), self.newest)


@kernel
def _drop_dominated(bits: Array, prices: Array, sensors: Array) -> int:
    """Move those to keep to the start of `sensors`, which lists the ones with the most bits first, and count them."""
    count = 0
    for place in range(len(sensors)):
        sensor, dominated = sensors[place], False
        for other in sensors[:count]:
            word = 0
            while word < bits.shape[1] and not bits[sensor, word] & ~bits[other, word]:
                word += 1
            dominated = word == bits.shape[1] and prices[other] <= prices[sensor]
            if dominated:
                break
        if not dominated:
            sensors[count] = sensor
            count += 1
    return count


def nearest_corner(coding: LayoutGenes, steps: Array) -> Array:
    """A corner is one step among hundreds, but it sees the most. A round body has none, and its steps stay."""
    corners = np.flatnonzero(coding.sites.normals % 90 == 45)
    return steps if coding.task.host.round else corners[np.abs(steps[:, None] - corners).argmin(axis=1)]


def first_rows(rng: np.random.Generator, coding: LayoutGenes, count: int) -> Array:
    """Random rows, a third of them at a corner."""
    rows = coding.genome.random_rows(rng, count)
    rows[::3, STEP] = nearest_corner(coding, rows[::3, STEP])
    return coding.genome.repair(rows)


def neighbours(rng: np.random.Generator, coding: LayoutGenes, rows: Array, count: int) -> Array:
    """Near copies of some rows. One that moves around the body mostly keeps its direction."""
    parents = rows[rng.integers(len(rows), size=count)]
    sigma = 10 ** rng.uniform(-2.3, -0.7, (count, 1)) * [0.5, 3.0, 1.0, 3.0, 0.0]
    children = operators.gaussian_mutation(rng, coding.genome, parents, rng.random((count, 5)) < 0.5, sigma)
    swapped = (rng.random((count, 1)) < 0.15) & (np.arange(5) == PART)
    children = operators.uniform_mutation(rng, coding.genome, children, swapped)
    children[:, STEP] = np.where(rng.random(count) < 0.15, nearest_corner(coding, children[:, STEP]), children[:, STEP])
    unmoved = children.copy()
    unmoved[:, AIM] = parents[:, AIM]
    turned = (coding.poses(unmoved)[:, 3] - coding.poses(parents)[:, 3] + 180) % 360 - 180
    children[:, AIM] -= turned / AIM_STEP_DEG * (rng.random(count) < 0.8)
    return coding.genome.repair(children)
