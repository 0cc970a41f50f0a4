"""A driver's parameters, and a team: the drivers that share a junction."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from roadbed.envs.compiled import Array, record_type
from roadbed.envs.inputs import Settings

MAX_DRIVERS = 64


class Driver(Settings):
    """The defaults are where a search starts: as gentle as the world's own drivers, and wary."""

    acceleration_mps2: float = Field(1.8, ge=1, le=3)
    """The most that it asks for."""
    braking_mps2: float = Field(2.5, ge=2, le=5)
    """The braking that it plans with, for itself and for others."""
    headway_s: float = Field(1.3, ge=0.5, le=2)
    """Time kept behind the vehicle ahead."""
    standstill_m: float = Field(2.0, ge=1, le=4)
    """And distance, at rest."""
    approach_mps: float = Field(4.0, ge=2, le=14)
    """Its highest speed at the stop line."""
    wait_m: float = Field(-2.0, ge=-6, le=3)
    """Where it waits, past the stop line."""
    creep_mps: float = Field(0.1, ge=0, le=0.6)
    """How fast that place moves forward while it waits, which raises its claim."""
    creep_m: float = Field(2.0, ge=0, le=6)
    """And how far at most."""
    momentum_s: float = Field(0.3, ge=0, le=2)
    """What speed adds to a claim. More of it favours platoons."""
    alongside_m: float = Field(0.0, ge=0, le=8)
    """What it adds to a claim to be able to cross alongside the vehicle whose claim leads."""
    courtesy_s: float = Field(0.2, ge=0, le=0.8)
    """It goes first only if its claim leads by this times its speed."""
    lag_m: float = Field(4.0, ge=0, le=10)
    """How far it keeps its claim behind that of a vehicle that goes first."""
    advance_m: float = Field(1.0, ge=0, le=12)
    """How far beyond its waiting place it may roll meanwhile."""
    buffer_m: float = Field(1.5, ge=0.3, le=3)
    """How far short of another's path it plans to stop."""
    trust_m: float = Field(2.0, ge=0, le=14)
    """It counts on another to clear its path once that one's stopping point is this near to doing so."""
    margin_s: float = Field(0.8, ge=0, le=1.5)
    """It then plans to arrive this long after the other has left."""
    doubt_mps: float = Field(2.0, ge=0, le=10)
    """How fast the claim of a vehicle that has dropped out of view is taken to grow."""

    def genes(self) -> Array:
        return np.array([getattr(self, name) for name in PARAMETERS])


PARAMETERS = tuple(Driver.model_fields)
DRIVER = record_type(**dict.fromkeys(PARAMETERS, np.float64))
LOWER, UPPER = np.array([(f.metadata[0].ge, f.metadata[1].le) for f in Driver.model_fields.values()], float).T


class Team(Settings):
    format: Literal[1] = 1
    kind: Literal["team"] = "team"
    drivers: tuple[Driver, ...] = Field((Driver(),), min_length=1, max_length=MAX_DRIVERS)
    """Dealt to the vehicles in turn. With one, all are alike."""
    vehicles: tuple[str, ...] | None = None
    """If given, the kind of vehicle that each driver drives."""

    @model_validator(mode="after")
    def _check_vehicles(self) -> Self:
        if self.vehicles is not None and not len(self.drivers) == len(self.vehicles) == len(set(self.vehicles)):
            raise ValueError(f"vehicles: name a different kind for each of the {len(self.drivers)} drivers")
        return self

    def genes(self) -> Array:
        """(drivers, parameters)"""
        return np.array([driver.genes() for driver in self.drivers])

    @classmethod
    def from_genes(cls, genes: Array, vehicles: tuple[str, ...] | None = None) -> Self:
        rows = np.round(genes, 3).tolist()
        return cls(drivers=tuple(Driver(**dict(zip(PARAMETERS, row, strict=True))) for row in rows), vehicles=vehicles)
