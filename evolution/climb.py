"""One request's way up the tiers: what has been measured of its candidates, and what is remembered of them."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.evaluator import Evaluator
from roadbed.evolution.search import Ranking, Request
from roadbed.evolution.tiers import Metrics, Problem, empty_cases, gene_keys, take


@dataclass
class Memory:
    """What a ladder knows of candidates between requests, by their genes' bytes."""

    failed: set[bytes] = field(default_factory=set)
    living: dict[bytes, Array] = field(default_factory=dict)  # each one's column of Climb.tally


class Climb:
    """Holds each distinct candidate once. A loss is a fitness with less as better."""

    def __init__(self, problem: Problem, request: Request, evaluator: Evaluator, memory: Memory) -> None:
        self.problem, self.request, self.evaluator, self.memory = problem, request, evaluator, memory
        keys = gene_keys(request.candidates)
        self.keys = list(dict.fromkeys(keys))
        self.count = len(self.keys)
        self.candidates = request.candidates
        self.twin = np.arange(self.count)  # for each candidate of the request, its place among the distinct ones
        if self.count < len(keys):
            places = dict(zip(self.keys, range(self.count), strict=True))
            self.twin = np.array([places[key] for key in keys])
            source = np.empty(self.count, int)
            source[self.twin] = np.arange(len(keys))
            self.candidates = take(request.candidates, source)
        self.failed = np.zeros(self.count, bool)
        if memory.failed:
            self.failed[:] = [key in memory.failed for key in self.keys]
        # For each tier and candidate: the cases scored, the sum of their losses, and the worst loss.
        self.tally = np.zeros((3, len(problem.tiers), self.count))
        self.tally[2] = -np.inf
        if request.remember:
            for place, key in enumerate(self.keys):
                if key in memory.living:
                    self.tally[:, :, place] = memory.living[key]
        self.reached = np.zeros(self.count, int)
        self._given_cases = request.cases
        self._batches: dict[int, list[tuple[Array, Metrics]]] = defaultdict(list)

    def run(self, level: int, chosen: Array, rng: np.random.Generator) -> Array:
        """Run the chosen (in rising order) on common cases. Returns their losses, (chosen, cases that were scored)."""
        tier, cases, self._given_cases = self.problem.tiers[level], self._given_cases, None
        if cases is None:
            cases = self.problem.draw_cases(rng, tier.cases if tier.noisy else 1)
        everyone = len(chosen) == self.count
        candidates = self.candidates if everyone else take(self.candidates, chosen)
        metrics = self.evaluator.evaluate(tier, candidates, cases if tier.noisy else cases[:1])
        losses = -metrics["fitness"] if self.problem.maximise else metrics["fitness"]
        if not tier.noisy:
            metrics = {name: np.repeat(values, len(cases), axis=1) for name, values in metrics.items()}
        self._batches[level].append((chosen, metrics))
        sums = losses.sum(axis=1)
        if not np.isfinite(sums).all():
            losses = self._without_gaps(losses, chosen)
            sums = losses.sum(axis=1)
        who = slice(None) if everyone else chosen
        self.reached[who] = np.maximum(self.reached[who], level)
        self.tally[0, level, who] += losses.shape[1]
        self.tally[1, level, who] += sums
        if self.request.remember or self.request.statistic == "worst":
            self.tally[2, level, who] = np.maximum(self.tally[2, level, who], losses.max(axis=1, initial=-np.inf))
        return losses

    def _without_gaps(self, losses: Array, chosen: Array) -> Array:
        """Drop the cases that held nothing to score, and mark who failed."""
        losses = losses[:, ~empty_cases(losses)]
        valid = np.isfinite(losses)
        failed = chosen[~valid.all(axis=1)]
        self.failed[failed] = True
        self.memory.failed.update(self.keys[place] for place in failed)
        return np.where(valid, losses, np.nan)

    def losses(self) -> Array:
        """The request's statistic, (tiers, candidates); NaN where there is none."""
        counts, sums, worst = self.tally
        known = np.where(counts > 0, counts, np.nan)
        return sums / known if self.request.statistic == "mean" else worst + 0 * known

    def ranking(self, order: Array) -> Ranking:
        """The answer, from an order of the distinct candidates. Those that have ever failed come last."""
        self.memory.living = {}
        if self.request.remember:
            self.memory.living = {key: self.tally[:, :, place] for place, key in enumerate(self.keys)}
        scores = -self.losses() if self.problem.maximise else self.losses()
        if self.memory.failed:
            order = order[np.argsort(self.failed[order], kind="stable")]
            scores[:, self.failed] = np.nan
        metrics = [self._metrics(level) for level in range(len(scores))]
        if self.count == len(self.twin):
            return Ranking(order, self.reached, scores, metrics)
        twin = self.twin
        metrics = [{name: values[twin] for name, values in tier.items()} for tier in metrics]
        return Ranking(order.argsort()[twin].argsort(kind="stable"), self.reached[twin], scores[:, twin], metrics)

    def _metrics(self, level: int) -> Metrics:
        batches = self._batches[level]
        if len(batches) == 1 and len(batches[0][0]) == self.count:
            return batches[0][1]
        cases = sum(metrics["fitness"].shape[1] for _, metrics in batches)
        joined: Metrics = defaultdict(lambda: np.full((self.count, cases), np.nan))
        start = 0
        for chosen, metrics in batches:
            stop = start + metrics["fitness"].shape[1]
            for name, values in metrics.items():
                joined[name][chosen, start:stop] = values
            start = stop
        return dict(joined)
