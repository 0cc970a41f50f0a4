"""Fuzzy speed controllers as designs: the paper's, a compact one over gaps in time, and a wary one."""

import itertools
from abc import abstractmethod
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, field_validator

from roadbed.envs.compiled import Array, spread
from roadbed.envs.crossing.fuzzy import (
    HORIZON,
    OBSERVATION,
    fill_inputs,
    fill_references,
    ordered_points,
    rule_bases,
)
from roadbed.envs.crossing.setting import TOP_SPEED
from roadbed.envs.inputs import InputError, Settings

_BAD_OBSERVATION = f"an observation must be {len(OBSERVATION)} finite numbers: {', '.join(OBSERVATION)}"


def _rising(points: tuple[float, float, float]) -> tuple[float, float, float]:
    if list(points) != sorted(points) or max(map(abs, points)) > 1000:
        raise ValueError(f"the three points must be in rising order, and within ±1000, not {list(points)}")
    return points


Points: TypeAlias = Annotated[tuple[float, float, float], AfterValidator(_rising)]


class Controller(Settings):
    """A rule for every combination of its inputs' three terms. Its genes are all points, then all consequents."""

    TERMS: ClassVar[dict[str, tuple[str, str, str]]]  # by input
    UNITS: ClassVar[dict[str, str]]  # by input
    INPUT_RANGE: ClassVar[tuple[float, float]]
    OUTPUT: ClassVar[str]
    OUTPUT_RANGE: ClassVar[tuple[float, float]]  # km/h
    OVER_GAPS: ClassVar[bool]

    format: Literal[1] = 1
    kind: str
    memberships: Any
    consequents_kmh: tuple[float, ...]

    @field_validator("consequents_kmh")
    @classmethod
    def _check_consequents(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if len(values) != 3 ** len(cls.TERMS):
            raise ValueError(f"expected {3 ** len(cls.TERMS)} numbers, one for each rule, not {len(values)}")
        low, high = cls.OUTPUT_RANGE
        for number, value in enumerate(values, 1):
            if not low <= value <= high:
                raise ValueError(f"number {number} is {value:g}, outside {low:g} to {high:g}")
        return values

    @classmethod
    def split(cls, genes: Array) -> tuple[Array, Array]:
        """Views of the points, (…, inputs, 3), and of the consequents, (…, rules)."""
        count = 3 * len(cls.TERMS)
        return genes[..., :count].reshape(*genes.shape[:-1], -1, 3), genes[..., count:]

    @classmethod
    def from_genes(cls, genes: Array) -> Self:
        points, consequents = cls.split(genes)
        memberships = dict(zip(cls.TERMS, np.sort(points).tolist(), strict=True))
        return cls.model_validate({"memberships": memberships, "consequents_kmh": consequents.tolist()})

    @classmethod
    def rule_bases(cls, genes: ArrayLike) -> Array:
        """Records for kernels, from genes of shape (n, genes)."""
        return rule_bases(*cls.split(np.asarray(genes, float)), cls.OVER_GAPS)

    def genes(self) -> Array:
        return np.concatenate([*(getattr(self.memberships, name) for name in self.TERMS), self.consequents_kmh])

    def rule_base(self) -> Array:
        """This controller's record, shape (1,), for `fuzzy.reference_speed` in a kernel."""
        return _rule_base(self).copy()

    def points(self) -> dict[str, Array]:
        """Each input's membership points as inference takes them, with equal ones moved apart."""
        return dict(zip(self.TERMS, ordered_points(self.split(self.genes())[0]), strict=True))

    def rules(self) -> list[tuple[dict[str, str], float]]:
        """Each rule's term for every input, and its consequent."""
        antecedents = (dict(zip(self.TERMS, terms, strict=True)) for terms in itertools.product(*self.TERMS.values()))
        return list(zip(antecedents, self.consequents_kmh, strict=True))

    @staticmethod
    @abstractmethod
    def action(consequent: float) -> str:
        """A consequent in words."""

    def reference_kmh(self, observations: ArrayLike) -> Array:
        """The speed to follow, (…), for observations (…, 7). The paper's controller needs only the first four."""
        rows = self._rows(observations)
        references, which = np.empty(len(rows)), np.empty(0, np.int64)
        spread(fill_references, len(rows), _rule_base(self), which, rows, references, grain=20_000)
        if np.isnan(references.sum()):
            raise InputError(_BAD_OBSERVATION)
        return references.reshape(np.shape(observations)[:-1])

    def rule_inputs(self, observations: ArrayLike) -> Array:
        """The inputs that the rules speak of, (n, inputs)."""
        rows = self._rows(observations)
        inputs = np.empty((len(rows), 4))
        fill_inputs(self.rule_base(), rows, inputs)
        return inputs[:, : len(self.TERMS)]

    def _rows(self, observations: ArrayLike) -> Array:
        rows, width = np.asarray(observations, float), len(OBSERVATION)
        if rows.shape[-1:] == (4,) and tuple(self.TERMS) == OBSERVATION[:4]:
            rows = np.concatenate([rows, np.zeros((*rows.shape[:-1], width - 4))], axis=-1)
        if rows.shape[-1:] != (width,):
            raise InputError(_BAD_OBSERVATION)
        return np.ascontiguousarray(rows.reshape(-1, width))


@lru_cache(maxsize=64)
def _rule_base(design: Controller) -> Array:
    """Kept, because a controller that serves as a policy is asked at every step."""
    return design.rule_bases([design.genes()])


class PaperMemberships(Settings):
    d_a: Points
    s_a: Points
    d_m: Points
    s_m: Points


class FuzzyController(Controller):
    """The paper's: 81 rules over both vehicles' distances and speeds, each giving a reference speed."""

    TERMS = dict.fromkeys(OBSERVATION[:4], ("low", "medium", "high"))
    UNITS: ClassVar = {"d_a": "m", "s_a": "km/h", "d_m": "m", "s_m": "km/h"}
    INPUT_RANGE = (0.0, 50.0)
    OUTPUT = "reference"
    OUTPUT_RANGE = (0.0, TOP_SPEED)
    OVER_GAPS = False

    kind: Literal["fuzzy-controller"] = "fuzzy-controller"
    memberships: PaperMemberships

    @staticmethod
    def action(consequent: float) -> str:
        return f"drive at {consequent:.0f} km/h"


class GapMemberships(Settings):
    margin: Points
    """Seconds between one vehicle leaving the area and the other entering, at the present speeds."""
    gap: Points
    """Seconds by which this vehicle would be in the middle of the area before the other."""
    reserve: Points
    """The margin that going first would have, after 0.2 s of lag and speeding up at 2.5 m/s² to 48 km/h."""


class GapController(Controller):
    """27 rules over three times, each giving a change from the cruising speed."""

    TERMS: ClassVar = {
        "margin": ("conflict", "tight", "clear"),
        "gap": ("behind", "level", "ahead"),
        "reserve": ("short", "slim", "ample"),
    }
    UNITS = dict.fromkeys(TERMS, "s")
    INPUT_RANGE = (-HORIZON, HORIZON)
    OUTPUT = "change"
    OUTPUT_RANGE = (-TOP_SPEED, TOP_SPEED)
    OVER_GAPS = True

    kind: Literal["gap-controller"] = "gap-controller"
    memberships: GapMemberships

    @staticmethod
    def action(consequent: float) -> str:
        if abs(consequent) < 0.5:
            return "cruise"
        return f"drive {abs(consequent):.0f} km/h {'faster' if consequent > 0 else 'slower'}"


class WaryMemberships(GapMemberships):
    blind: Points
    """Metres to the exit while it knows of no vehicle that is still to cross, and 0 while it does."""


class WaryController(Controller):
    """81 rules over the gap controller's inputs and how near it is to an unseen crossing. Each gives a speed."""

    TERMS: ClassVar = GapController.TERMS | {"blind": ("over", "near", "far")}
    UNITS: ClassVar = GapController.UNITS | {"blind": "m"}
    INPUT_RANGE = (-HORIZON, 50.0)
    OUTPUT = "reference"
    OUTPUT_RANGE = (0.0, TOP_SPEED)
    OVER_GAPS = False

    kind: Literal["wary-controller"] = "wary-controller"
    memberships: WaryMemberships

    @classmethod
    def rule_bases(cls, genes: ArrayLike) -> Array:
        bases = super().rule_bases(genes)
        bases["wary"] = True
        return bases

    @staticmethod
    def action(consequent: float) -> str:
        return FuzzyController.action(consequent)


CONTROLLER_KINDS: dict[str, type[Controller]] = {
    "fuzzy-controller": FuzzyController,
    "gap-controller": GapController,
    "wary-controller": WaryController,
}
