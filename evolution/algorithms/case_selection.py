"""Which cases a generation is scored on (Onieva et al., §2.1), for any problem that is made of cases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings
from roadbed.evolution.genomes import Genome
from roadbed.evolution.tiers import Problem

POOL = 16  # cases drawn or registered for each one chosen
SMALLEST_POOL = 128


class CaseSettings(Settings):
    count: int = Field(48, gt=0, le=100_000)
    """N_c: the cases that each generation is scored on."""
    final_count: int = Field(0, ge=0, le=100_000)
    """If above 0, N_c moves evenly to this number as the budget is spent."""
    selection: Literal["random", "balanced", "easy-to-hard", "register"] = "balanced"
    """random; balanced among kinds of case; easy-to-hard; or register, which brings back cases that proved hard."""


@dataclass(frozen=True)
class CaseTraits:
    """What a problem can tell about its cases. Each is needed only by the option that it names."""

    draw_plain: Callable[[np.random.Generator, int], Array] | None = None
    """Cases as they occur, where `Problem.draw_cases` favours some: for random and balanced selection."""
    kind: Callable[[Array], Array] | None = None
    """A label for each case: for balanced selection. Without it all are of one kind."""
    difficulty: Callable[[Array], Array] | None = None
    """How hard each case is expected to be: for easy-to-hard selection."""
    genome: Genome | None = None
    """The bounds of a case: for co-evolution."""


class CaseSelector:
    def __init__(self, problem: Problem, settings: CaseSettings, traits: CaseTraits, rng: np.random.Generator) -> None:
        if settings.selection == "easy-to-hard" and traits.difficulty is None:
            raise InputError("easy-to-hard selection needs a problem that can tell each case's difficulty")
        self.settings, self.traits, self.rng = settings, traits, rng
        self._draw, self._draw_plain = problem.draw_cases, traits.draw_plain or problem.draw_cases
        self._register: dict[bytes, tuple[float, Array]] = {}  # by case: the population's latest loss, and the case

    def choose(self, progress: float) -> Array:
        """The cases for a generation, when the share `progress` of the budget is spent."""
        first, selection = self.settings.count, self.settings.selection
        count = round(first + progress * ((self.settings.final_count or first) - first))
        pool_size = max(POOL * count, SMALLEST_POOL)
        if selection == "balanced" and self.traits.kind is not None:
            pool = self._draw_plain(self.rng, pool_size)
            return pool[_in_turn(self.rng, self.traits.kind(pool))[:count]]
        if selection == "easy-to-hard" and self.traits.difficulty is not None:
            pool = self._draw(self.rng, pool_size)
            # The choice is from a window of half the pool, which slides from the easiest to the hardest.
            window = np.argsort(self.traits.difficulty(pool))[round(progress * pool_size / 2) :][: pool_size // 2]
            return pool[self.rng.choice(window, count, replace=False)]
        if selection == "register":
            cases = self._draw(self.rng, count)
            for place, (_, case) in enumerate(list(self._register.values())[: count // 2]):
                cases[place] = case
            return cases
        return self._draw_plain(self.rng, count)

    def record(self, cases: Array, losses: Array) -> None:
        """Note the population's mean loss on each case."""
        if self.settings.selection == "register":
            self._register |= {case.tobytes(): (loss, case) for loss, case in zip(losses, cases, strict=True)}
            hardest = sorted(self._register.items(), key=lambda entry: -entry[1][0])
            self._register = dict(hardest[: POOL * len(cases)])


def _in_turn(rng: np.random.Generator, kinds: Array) -> Array:
    """An order that takes one of each kind, then a second of each, and so on."""
    labels, kinds = np.unique(kinds, return_inverse=True)
    grouped = np.argsort(kinds, kind="stable")
    turn = np.arange(len(kinds)) - np.searchsorted(kinds[grouped], kinds[grouped])
    return grouped[np.argsort(turn * len(labels) + rng.permutation(len(labels))[kinds[grouped]])]
