"""The adaptive ladder's decisions: when to audit, which tiers to run, and whom to promote or race."""

import math
from itertools import pairwise

import numpy as np

from roadbed.envs.compiled import Array
from roadbed.evolution.agreement import MATCHED, WHOLE, Agreement
from roadbed.evolution.climb import Climb
from roadbed.evolution.promotion import DROPPED, OPEN, by_agreement, by_race
from roadbed.evolution.tiers import Problem

AUDITED = 16  # candidates in an audit; more where they come nearly free
SPOT_CHECKED = 8  # the same, while the tier that decides is beyond doubt; if they raise one, a full audit follows
FIRST_AUDITS = 45  # candidates that may be audited on credit, while no cheap tier is trusted
OVERDRAFT = 2  # audits that may be had in advance, to settle a doubt
REINVESTED = 0.15  # share of the cost of climbing that goes to further audits
FAR = 4.0  # spreads of gain after which a population is no longer the one that was audited
SMOOTHING = 0.3  # the weight of the latest request in measuring gain and spread
SLIGHT = 0.08  # share of the top tier's cost under which a tier is chosen for its worth, not its price
NEAR = 0.2  # about an audit's standard error: a cheaper tier decides unless its rank correlation is this much lower
USELESS = 0.1  # rank correlation with the top tier
MOST_PATIENCE = 4  # each audit that leaves no doubt doubles the wait for the next, up to this factor
WORTHWHILE = 0.9  # a tier screens for the next only if the two together cost under this share of the next alone
RACED = 0.01  # share of the top tier's cost from which a race saves more than its bookkeeping costs
FIRST_HEAT = 6  # fewest cases before a race drops anyone


class Adaptive:
    def __init__(self, problem: Problem, rng: np.random.Generator, trust: float, risk: float, audit: float) -> None:
        self._problem, self._rng, self._risk, self._audit_share = problem, rng, risk, audit
        self._top = len(problem.tiers) - 1
        self.agreement = Agreement(len(problem.tiers), trust)
        self.audits = self.audited = 0
        self.audit_cost = 0.0
        self._credit = 0.0  # nominal seconds that audits may spend
        self._trails: dict[int, tuple[float, float, float]] = {}  # a tier's loss at the last audit, now, and its spread
        self._stale = False
        self._decider, self._patience = self._top, 1

    def settle(self, climb: Climb) -> None:
        """Run tiers until it is clear enough who is selected."""
        if len(climb.open) > 1:
            self._audit_if_due(climb)
        top_price = self._price(climb, self._top, len(climb.open))
        plan = self._plan(climb, top_price)
        self._decider = plan[-1]
        for level, following in pairwise(plan):
            if climb.undecided or not climb.entered:
                climb.run(level, self._cases(climb, level))
            if climb.undecided:
                losses = climb.losses()[level, climb.open]
                climb.settle(by_agreement(losses, climb.keep, self.agreement.recent[level, following], self._risk))
        if climb.undecided or not climb.entered:
            self._decide(climb, plan[-1], top_price)
        reinvested = REINVESTED * climb.cost if self._top in climb.entered else 0.0
        self._credit += (self._audit_share * top_price + reinvested) / self._patience

    def _decide(self, climb: Climb, level: int, top_price: float) -> None:
        """Let a trusted tier choose. If it ties more leaders than can be kept, they go on to the next trusted one."""
        entrants = climb.open
        if self._worth_racing(climb, level, top_price):
            self._race(climb, level)
        else:
            climb.run(level, self._cases(climb, level))
        if level == self._top:
            return
        losses = climb.losses()[level]
        self._follow(level, losses[entrants])
        if climb.undecided and losses[climb.open[climb.keep]] == (lead := losses[climb.open[0]]):
            climb.settle(np.where(losses[climb.open] == lead, OPEN, DROPPED))
            self._decide(climb, level + 1 + int(self.agreement.trusted[level + 1 :].argmax()), top_price)

    def _plan(self, climb: Climb, top_price: float) -> list[int]:
        """The tiers to run: one that is trusted to decide, after those that pay their way by screening for it."""
        count, trusted = len(climb.open), np.flatnonzero(self.agreement.trusted).tolist()
        slight = [level for level in trusted if self._price(climb, level, count) <= SLIGHT * top_price]
        if slight and climb.request.remember:  # over a life span noise averages out, and a lower tier's bias stays
            return [slight[-1]]
        if slight:
            foresight = self.agreement.foresight
            return [min(level for level in slight if foresight[level] >= foresight[slight].max() - NEAR)]
        plan = [trusted[0]]
        if climb.keep >= count:
            return plan
        price = self._price(climb, plan[0], count)
        for level in reversed(range(plan[0])):
            verdicts = by_agreement(np.arange(count), climb.keep, self.agreement.recent[level, plan[0]], self._risk)
            promoted = int(np.sum(verdicts == OPEN))
            rest = price * self._price(climb, plan[0], promoted) / self._price(climb, plan[0], count) if promoted else 0
            if (screened := self._price(climb, level, count) + rest) < WORTHWHILE * price:
                plan, price = [level, *plan], screened
        return plan

    def _cases(self, climb: Climb, level: int) -> int:
        """As many as the algorithm gave for the first tier, if it gave any."""
        tier, given = self._problem.tiers[level], climb.request.cases
        return 1 if not tier.noisy else tier.cases if given is None else len(given)

    def _price(self, climb: Climb, level: int, count: int) -> float:
        return max(self._problem.tiers[level].price(count, self._cases(climb, level)), 1e-300)

    def _worth_racing(self, climb: Climb, level: int, top_price: float) -> bool:
        tier, count = self._problem.tiers[level], len(climb.open)
        comparable = climb.request.statistic == "mean" and not climb.request.remember and climb.given_cases is None
        costly = self._price(climb, level, count) > RACED * top_price and count * tier.cost > tier.case_cost
        return comparable and costly and self._cases(climb, level) >= 2 * FIRST_HEAT and climb.undecided

    def _race(self, climb: Climb, level: int) -> None:
        """Double the cases of those whose place is open, up to the tier's number."""
        total, done = self._cases(climb, level), 0
        losses = np.empty((climb.count, 0))
        while done < total and climb.undecided:
            heat = min(max(FIRST_HEAT, total // 4, done), total - done)
            losses, done = np.hstack([losses, climb.run(level, heat)]), done + heat
            if done < total and climb.undecided:
                climb.settle(by_race(losses[climb.open], climb.keep, self._risk))

    def _follow(self, level: int, losses: Array) -> None:
        """Call for an audit once the search has gained much on a cheap tier, for the spread that is left."""
        scored = losses[np.isfinite(losses)]
        if len(scored) < 2:
            return
        median = float(np.median(scored))
        start, centre, spread = self._trails.get(level, (median, median, float(scored.std())))
        centre += (median - centre) * SMOOTHING
        spread += (float(np.abs(scored - centre).mean()) - spread) * SMOOTHING
        self._trails[level] = start, centre, spread
        self._stale |= start - centre > FAR * self._patience * spread > 0

    def _audit_if_due(self, climb: Climb) -> None:
        """Run a random sample on every tier, whatever the cheap ones think of it, and learn from that."""
        tiers, top = self._problem.tiers, self._problem.tiers[-1]
        fewest = SPOT_CHECKED if self._decider != self._top and self._beyond_doubt() else AUDITED
        size = min(len(climb.open), max(fewest, int(top.case_cost / max(4 * top.cost, 1e-12))))
        counts = [self._cases(climb, level) for level in range(len(tiers))]
        whole, counts[-1] = counts[-1], max(1, counts[-1] // 2)
        price = sum((1 + tier.noisy) * tier.price(size, count) for tier, count in zip(tiers, counts, strict=True))
        untried = self.audited < FIRST_AUDITS and not self.agreement.trusted[:-1].any()
        doubt = self.agreement.doubted[self._decider] and self._credit >= (1 - OVERDRAFT) * price
        if not (untried or doubt or self._stale or self._credit >= price):
            return
        losses = self._audit(climb, np.sort(self._rng.choice(climb.open, size, replace=False)), counts, whole)
        self.agreement.add(losses, whole / counts[-1], 2 * counts[-1] if top.noisy else math.inf, self._stale)
        self.audits, self.audited, self.audit_cost = self.audits + 1, self.audited + size, self.audit_cost + price
        # A stale population is audited whatever the allowance, and takes the next routine audit's place.
        if not untried:
            self._credit = min(self._credit, 0.0) if self._stale else self._credit - price
        self._patience = min(2 * self._patience, MOST_PATIENCE) if self._beyond_doubt() else 1
        self._trails, self._stale = {}, False

    def _beyond_doubt(self) -> bool:
        """Whether the evidence bears out the choice of the tier that has been deciding."""
        if self._decider == self._top:
            return bool(self.agreement.foresight[:-1].max() < USELESS)
        return bool(self.agreement.trusted[self._decider] and not self.agreement.doubted[self._decider])

    def _audit(self, climb: Climb, sample: Array, counts: list[int], top_cases: int) -> Array:
        """Mean losses on two sets of `counts` cases, as Agreement takes them."""
        tiers = self._problem.tiers
        losses = np.full((2, 2, len(tiers), len(sample)), np.nan)
        for half in (0, 1):
            cases = self._rng.permutation(self._problem.draw_cases(self._rng, max(counts)))
            for level, tier in enumerate(tiers):
                if half and not tier.noisy:
                    losses[1, :, level] = losses[0, :, level]
                elif (by_case := climb.audit(level, sample, cases[: counts[level]])).size:
                    losses[half, WHOLE, level] = by_case.mean(axis=1)
                    if level != self._top and counts[level] >= top_cases > 1:
                        losses[half, MATCHED, level] = by_case[:, : counts[-1]].mean(axis=1)
        return losses
