"""What every study has: how to search, and the steps that each kind of study fills in."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from pydantic import Field, field_validator

from roadbed.envs.compiled import Array
from roadbed.envs.inputs import InputError, Settings, unknown
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.ladder import LadderSettings
from roadbed.evolution.search import Search
from roadbed.evolution.tiers import Candidates, Problem

Figures: TypeAlias = dict[str, Any]  # JSON: a figure by its name, and its 95% interval under name + "_ci95"


class Study(Settings):
    TIERS: ClassVar[tuple[str, ...]]  # cheap to costly
    ALGORITHMS: ClassVar[tuple[str, ...]]

    format: Literal[1] = 1
    """Version of this file's format."""
    kind: str
    """What is evolved."""
    seed: int = Field(0, ge=0, lt=2**63)
    """Fixes the whole run, whatever the number of workers."""
    algorithm: str = "auto"
    tiers: tuple[str, ...] = Field(min_length=1)
    """The tests that candidates climb, cheap to costly."""
    budget: int = Field(gt=0, le=10**10)
    time_limit_s: float = Field(0.0, ge=0, le=10**6)
    """A candidate that takes longer than this on one case has failed. 0 is no limit."""
    ladder: LadderSettings = LadderSettings()

    @field_validator("algorithm")
    @classmethod
    def _check_algorithm(cls, name: str) -> str:
        if name not in cls.ALGORITHMS:
            raise ValueError(unknown("algorithm", name, cls.ALGORITHMS))
        return name

    @field_validator("tiers")
    @classmethod
    def _check_tiers(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in cls.TIERS:
                raise ValueError(unknown("tier", name, cls.TIERS))
        return tuple(name for name in cls.TIERS if name in names)

    @abstractmethod
    def problem(self) -> Problem:
        """The genome, and the tiers named in `tiers`."""

    @abstractmethod
    def search(self, problem: Problem, rng: np.random.Generator) -> Search:
        """The algorithm named in `algorithm`, ready to spend `budget`."""

    @abstractmethod
    def design(self, genes: Array) -> Any:
        """The design that some genes stand for: a Settings model, stored as design.json."""

    @abstractmethod
    def read_design(self, document: Mapping[str, Any], source: object) -> Any:
        """The design in a file's table, or an InputError that starts with `source`."""

    @abstractmethod
    def validate_design(self, design: Any, tiers: Sequence[str], evaluator: Evaluator) -> dict[str, Figures]:
        """A design's figures on each of `tiers`, from cases that no search meets."""

    def describe_cases(self) -> str:
        """What validation meets, in words."""
        return "unseen cases"

    def chosen_tiers(self, names: Sequence[str] | None) -> list[str]:
        """The tiers that a user named for validation, cheap to costly; by default `validation_tiers`."""
        known = self.validation_tiers()
        for name in names or ():
            if name not in known:
                raise InputError(f"tiers: {unknown('tier', name, known)}")
        if names is not None and not names:
            raise InputError(f"tiers: name at least one of {', '.join(known)}")
        return [name for name in known if names is None or name in names]

    def validation_tiers(self) -> Sequence[str]:
        """The tiers that a winner is validated on."""
        return self.TIERS

    def findings(self, genes: Array, kept: Mapping[str, Candidates], evaluator: Evaluator) -> dict[str, Any]:
        """Further keys for result.json, from the winner and what the last Generation kept.

        The key "front_designs" holds designs by file name, which go to the run's folder `front`.
        """
        return {}

    def input_files(self) -> list[Path]:
        """The files that results depend on. A run is not resumed once one of them has changed."""
        return []

    def toml(self) -> str:
        """The study as a commented file."""
        from roadbed.evolution.problems.studies import study_toml

        return study_toml(self)
