"""One request's way up the tiers: what has been measured of its candidates, and what is remembered of them."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.evaluator import COSTLY, Evaluator
from roadbed.evolution.pieces import join
from roadbed.evolution.promotion import DROPPED, KEPT, OPEN
from roadbed.evolution.search import Ranking, Request
from roadbed.evolution.tiers import Metrics, Problem, empty_cases, gene_keys, take


@dataclass
class Memory:
    """What a ladder knows of candidates between requests, by their genes' bytes."""

    failed: set[bytes] = field(default_factory=set)
    living: dict[bytes, Array] = field(default_factory=dict)  # each one's column of Climb's tally
    exact: dict[bytes, dict[int, Metrics]] = field(default_factory=dict)  # results on costly tiers without noise


class Climb:
    """Holds each distinct candidate once. A loss is a fitness with less as better.

    `open` holds those whose place in the selection is not settled, best first, and `keep` how many of them it takes.
    """

    def __init__(
        self, problem: Problem, request: Request, evaluator: Evaluator, memory: Memory, rng: np.random.Generator
    ) -> None:
        self._problem, self._evaluator, self._memory, self._rng = problem, evaluator, memory, rng
        self.request, self.given_cases = request, request.cases
        keys = gene_keys(request.candidates)
        self._keys = list(dict.fromkeys(keys))
        self.count = len(self._keys)
        self._candidates = request.candidates
        self._twin = None  # for each candidate of the request, its place among the distinct ones
        if self.count < len(keys):
            places = dict(zip(self._keys, range(self.count), strict=True))
            self._twin = np.array([places[key] for key in keys])
            source = np.empty(self.count, int)
            source[self._twin] = np.arange(len(keys))
            self._candidates = take(request.candidates, source)
        if memory.exact:
            memory.exact = {key: memory.exact[key] for key in self._keys if key in memory.exact}
        # For each tier and candidate: the cases scored, the sum of their losses, and the worst loss.
        self._tally = np.zeros((3, len(problem.tiers), self.count))
        self._tally[2] = -np.inf
        if request.remember:
            for place, key in enumerate(self._keys):
                if key in memory.living:
                    self._tally[:, :, place] = memory.living[key]
        self._reached = np.zeros(self.count, int)
        self._batches: dict[int, list[tuple[Array, Metrics]]] = defaultdict(list)
        self._failed = np.zeros(self.count, bool)
        self._ahead: list[Array] = []
        self._behind: list[Array] = []
        self.open = np.arange(self.count)
        self.keep = max(1, round(request.keep * self.count / len(keys)))
        self.entered: dict[int, int] = {}  # candidates that were run on each tier
        self.cost = 0.0  # nominal seconds, without audits
        self._audit_pairs = 0
        if memory.failed:
            self._failed[:] = [key in memory.failed for key in self._keys]
            self._drop_failed()

    @property
    def undecided(self) -> bool:
        return 0 < self.keep < len(self.open)

    def run(self, level: int, count: int) -> Array:
        """Run the open ones on common cases, and order them: the request's own cases at first, then `count` new ones.

        Returns losses, (all candidates, the cases that were scored).
        """
        tier, cases, self.given_cases = self._problem.tiers[level], self.given_cases, None
        if cases is None:
            cases = self._problem.draw_cases(self._rng, count if tier.noisy else 1)
        chosen = np.sort(self.open)
        metrics, losses = self._measure(level, chosen, cases if tier.noisy else cases[:1])
        if not tier.noisy:
            metrics = {name: np.repeat(values, len(cases), axis=1) for name, values in metrics.items()}
        self._batches[level].append((chosen, metrics))
        self.entered.setdefault(level, len(chosen))
        self.cost += tier.price(len(chosen), len(cases) if tier.noisy else 1)
        who = slice(None) if len(chosen) == self.count else chosen
        self._reached[who] = level
        self._tally[0, level, who] += losses.shape[1]
        self._tally[1, level, who] += losses.sum(axis=1)
        if self.request.remember or self.request.statistic == "worst":
            self._tally[2, level, who] = np.maximum(self._tally[2, level, who], losses.max(axis=1, initial=-np.inf))
        self.open = self.open[self.losses()[level, self.open].argsort(kind="stable")]
        if self._memory.failed:
            self._drop_failed()
        return self._for_all(chosen, losses)

    def audit(self, level: int, chosen: Array, cases: Array) -> Array:
        """Losses that count for no one, so that all are still compared on common cases. A failure does count."""
        losses = self._measure(level, chosen, cases)[1]
        self._audit_pairs += len(chosen) * len(cases)
        self._drop_failed()
        return losses

    def settle(self, verdicts: Array) -> None:
        """Take a verdict for each open candidate."""
        self._ahead.append(self.open[verdicts == KEPT])
        self._behind.insert(0, self.open[verdicts == DROPPED])
        self.open, self.keep = self.open[verdicts == OPEN], self.keep - len(self._ahead[-1])

    def losses(self) -> Array:
        """The request's statistic, (tiers, candidates); NaN where there is none."""
        counts, sums, worst = self._tally
        known = np.where(counts > 0, counts, np.nan)
        return sums / known if self.request.statistic == "mean" else worst + 0 * known

    def ranking(self) -> Ranking:
        """The answer. Those that have ever failed come last, and have no score."""
        self._memory.living = {}
        if self.request.remember:
            self._memory.living = {key: self._tally[:, :, place] for place, key in enumerate(self._keys)}
        order = np.concatenate([*self._ahead, self.open, *self._behind])
        scores = -self.losses() if self._problem.maximise else self.losses()
        if self._memory.failed:
            order = order[self._failed[order].argsort(kind="stable")]
            scores[:, self._failed] = np.nan
        metrics, reached = [self._metrics(level) for level in range(len(scores))], self._reached
        if (twin := self._twin) is not None:
            order, reached, scores = order.argsort()[twin].argsort(kind="stable"), reached[twin], scores[:, twin]
            metrics = [{name: values[twin] for name, values in tier.items()} for tier in metrics]
        return Ranking(order, reached, scores, metrics, self._audit_pairs)

    def _measure(self, level: int, chosen: Array, cases: Array) -> tuple[Metrics, Array]:
        """Metrics, and the losses on those cases that held something to score. It marks who failed."""
        tier = self._problem.tiers[level]
        if not tier.noisy and (tier.cost >= COSTLY or self.request.remember):
            metrics = self._recall(level, chosen, cases)
        else:
            candidates = self._candidates if len(chosen) == self.count else take(self._candidates, chosen)
            metrics = self._evaluator.screen(tier, candidates, cases)
        losses = -metrics["fitness"] if self._problem.maximise else metrics["fitness"]
        if np.isfinite(losses).all():
            return metrics, losses
        losses = losses[:, ~empty_cases(losses)]
        failed = chosen[~np.isfinite(losses).all(axis=1)]
        self._failed[failed] = True
        self._memory.failed.update(self._keys[place] for place in failed)
        return metrics, np.where(np.isfinite(losses), losses, np.nan)

    def _recall(self, level: int, chosen: Array, cases: Array) -> Metrics:
        """Measure only those whose result is not known from an audit or from the request before."""
        known = [self._memory.exact.setdefault(self._keys[place], {}) for place in chosen]
        if new := [row for row, results in enumerate(known) if level not in results]:
            metrics = self._evaluator.screen(self._problem.tiers[level], take(self._candidates, chosen[new]), cases)
            for place, row in enumerate(new):
                known[row][level] = {name: values[place : place + 1] for name, values in metrics.items()}
        return join([results[level] for results in known], 0)

    def _drop_failed(self) -> None:
        failed = self._failed[self.open]
        if failed.any() and (self.entered or not failed.all()):  # an answer always holds some tier's metrics
            self.settle(np.where(failed, DROPPED, OPEN))

    def _metrics(self, level: int) -> Metrics:
        batches = self._batches[level]
        parts = [{name: self._for_all(chosen, values) for name, values in part.items()} for chosen, part in batches]
        return join(parts, 1)

    def _for_all(self, chosen: Array, values: Array) -> Array:
        if len(chosen) == self.count:
            return values
        padded = np.full((self.count, *values.shape[1:]), np.nan)
        padded[chosen] = values
        return padded
