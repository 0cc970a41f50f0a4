"""A rule base in words."""

import functools
from typing import NamedTuple

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.controllers import Controller


class Sentence(NamedTuple):
    condition: str
    action: str
    share: float  # of the weight in the decisions that were looked at


def sentences(design: Controller, observations: Array) -> list[Sentence]:
    """The rules, weightiest first. Those that differ in one input alone and act alike are merged."""
    rules: list[tuple[list[tuple[str, ...]], str, float]] = [
        ([(term,) for term in antecedent.values()], design.action(consequent), float(share))
        for (antecedent, consequent), share in zip(design.rules(), rule_shares(design, observations), strict=True)
    ]
    for place in reversed(range(len(design.TERMS))):
        merged: dict[tuple, tuple[list, str, float]] = {}
        for terms, action, share in rules:
            key = (*terms[:place], *terms[place + 1 :], action)
            earlier, _, weight = merged.get(key, ([()] * len(terms), action, 0.0))
            merged[key] = [*terms[:place], earlier[place] + terms[place], *terms[place + 1 :]], action, weight + share
        rules = list(merged.values())
    worded = [Sentence(_condition(design, terms), action, share) for terms, action, share in rules]
    return sorted(worded, key=lambda sentence: -sentence.share)


def degrees(points: Array, values: Array) -> Array:
    """How far each of an input's three terms holds, (values, 3)."""
    return np.column_stack([np.interp(values, points, peak) for peak in np.eye(3)])


def rule_shares(design: Controller, observations: Array) -> Array:
    """Each rule's mean share of a decision."""
    terms = map(degrees, design.points().values(), design.rule_inputs(observations).T)
    weights = functools.reduce(lambda a, b: np.minimum(a[:, :, None], b[:, None]).reshape(len(a), -1), terms)
    return (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)


def _condition(design: Controller, terms: list[tuple[str, ...]]) -> str:
    parts = [f"{name} is {' or '.join(own)}" for name, own in zip(design.TERMS, terms, strict=True) if len(own) < 3]
    return ", and ".join(parts) or "always"
