"""Local search over a pool of sensors: take a few out, repair the layout greedily, and keep it if it is no worse."""

import math
from typing import Any, NamedTuple

import numpy as np

from roadbed.envs.compiled import Array, inline, kernel
from roadbed.envs.draws import mix, uniform
from roadbed.envs.sensing.bitsets import count_bits
from roadbed.envs.sensing.scoring import SHORTFALL_PENALTY, SINGLE, Pool, Rules, judge, too_close

PRICE_BINS = 2048  # over prices from 0 to 1
THRIFT = 1e-6  # of two layouts that are otherwise alike, the cheaper wins


class Market(NamedTuple):
    """A pool, arranged to weigh all its sensors at once. Its first `fixed` sensors are in every layout."""

    columns: Array  # uint64 (words, sensors): the bits, transposed
    reachable: Array  # uint64 (words,): what any sensor detects
    spots: Array  # (sensors, 2) m: where each one looks, to tell its neighbours
    bargains: Array  # float32 (3, sensors): 1, and 1 over the root of the price, and 1 over the price
    dither: Array  # float32 (2 × sensors,), uniform in [−1, 1]
    fixed: int
    fewest: int  # sensors in a layout, the fixed ones included
    most: int

    @classmethod
    def of(cls, pool: Pool, spots: Array, fixed: int, rows: tuple[int, int], rng: np.random.Generator) -> "Market":
        bargains = np.maximum(pool.prices, 1e-4) ** np.array([[0.0], [-0.5], [-1.0]])
        dither = rng.uniform(-1, 1, 2 * len(spots)).astype(np.float32)
        columns, reachable = np.ascontiguousarray(pool.bits.T), np.bitwise_or.reduce(pool.bits)
        return cls(columns, reachable, spots, bargains.astype(np.float32), dither, fixed, *(fixed + n for n in rows))


class Walk(NamedTuple):
    """One chain's state. A layout is its length, followed by its members."""

    layouts: Array  # int64 (3, 1 + most): the best, the current and the trial layout
    front: Array  # int64 (PRICE_BINS, 1 + most): at each price, the layout with the most coverage
    front_coverage: Array  # (PRICE_BINS,)
    unions: Array  # scratch, for `judge`
    coverage: Array
    gains: Array  # float32 (sensors,)


class Walked(NamedTuple):
    members: Array  # of the best layout, without the fixed sensors
    merit: float  # its fitness, less its penalty
    front: list[tuple[float, Array]]  # coverage and members, for each price that was met


def walk(pool: Pool, market: Market, rules: Rules, start: Array, steps: int, heat: float, seed: int) -> Walked:
    """Anneal for `steps` layouts from the members `start`. `heat` is the loss in fitness that is accepted at first."""
    width, fixed = 1 + market.most, market.fixed
    state = Walk(
        np.zeros((3, width), np.int64),
        np.zeros((PRICE_BINS, width), np.int64),
        np.zeros(PRICE_BINS),
        np.empty((2, pool.bits.shape[1]), np.uint64),
        np.empty(len(pool.totals)),
        np.empty(len(pool.prices), np.float32),
    )
    state.layouts[1, : 1 + fixed + len(start)] = [fixed + len(start), *range(fixed), *start]
    merit = _walk(pool, market, rules, state, steps, heat, seed)
    best, met = state.layouts[0], np.flatnonzero(state.front_coverage)
    front = [(float(state.front_coverage[at]), state.front[at, 1 + fixed : 1 + state.front[at, 0]]) for at in met]
    return Walked(best[1 + fixed : 1 + best[0]], merit, front)


@inline
def _copy(source: Array, target: Array) -> None:
    for place in range(1 + source[0]):
        target[place] = source[place]


@inline
def _remove(layout: Array, place: int) -> None:
    layout[place] = layout[layout[0]]
    layout[0] -= 1


@inline
def _ruin(market: Market, layout: Array, key: Any) -> int:
    """Take out one sensor, which is returned, and up to three more: mostly its neighbours."""
    first = 1 + market.fixed
    if layout[0] < first:
        return -1
    place = first + int(uniform(key, 0) * (layout[0] - market.fixed))
    victim = layout[place]
    _remove(layout, place)
    for draw in range(min(int(uniform(key, 1) ** 1.5 * 4.0), layout[0] - market.fixed)):
        place, least = first + int(uniform(key, 2 + draw) * (layout[0] - market.fixed)), math.inf
        for other in range(first, 1 + layout[0] if uniform(key, 5 + draw) < 0.7 else first):
            spot = market.spots[layout[other]]
            distance = (spot[0] - market.spots[victim, 0]) ** 2 + (spot[1] - market.spots[victim, 1]) ** 2
            if distance < least:
                place, least = other, distance
        _remove(layout, place)
    return victim


@kernel
def _weigh(pool: Pool, market: Market, rules: Rules, state: Walk, price: float, second: float) -> None:
    """What each sensor would add to the merit, before its price. A second detection counts for the share `second`."""
    gains = state.gains
    for sensor in range(len(gains)):
        gains[sensor] = 0.0
    for word in range(len(market.reachable)):
        weight = max(1.0 - rules.price_weight * price, 0.01) * pool.weights[0, word] / pool.totals[0]
        for zone in range(1, len(pool.totals)):
            if state.coverage[zone] < rules.required[zone]:
                weight += SHORTFALL_PENALTY * pool.weights[zone, word] / pool.totals[zone]
        once, twice, column = state.unions[0, word], state.unions[1, word], market.columns[word]
        for again in range(2):
            wanted = once & ~twice if again else market.reachable[word] & ~once
            share = np.float32(weight * (second if again else 1.0 - second))
            if wanted and share > 0.0:
                for sensor in range(len(gains)):
                    gains[sensor] += share * np.float32(count_bits(column[sensor] & wanted))


@inline
def _choose(pool: Pool, market: Market, rules: Rules, state: Walk, price: float, banned: int, key: Any) -> int:
    """The sensor to add to the trial layout; −1 if none is worth its price."""
    layout, count = state.layouts[2], len(state.gains)
    needed = layout[0] < market.fewest
    toll = rules.price_weight * state.coverage[0] * (1.0 if rules.redundancy == SINGLE else 0.3)
    bargains, dither = market.bargains[int(uniform(key, 0) * 3.0)], market.dither[int(uniform(key, 1) * count) :]
    blur = np.float32(0.25 * uniform(key, 2) ** 3 + 1e-5)
    chosen, highest = -1, np.float32(-1.0)
    for sensor in range(market.fixed, count):
        appeal = (state.gains[sensor] + np.float32(1e-12)) * bargains[sensor] * (np.float32(1) + blur * dither[sensor])
        if appeal <= highest or (sensor == banned and count > market.fixed + layout[0] + 1):
            continue
        fits = price + pool.prices[sensor] <= rules.max_price + 1e-9
        if not needed and not (fits and state.gains[sensor] > toll * pool.prices[sensor]):
            continue
        for place in range(1, 1 + layout[0]):
            fits &= layout[place] != sensor and not too_close(pool, layout[place], sensor, rules.spacing)
        if fits:
            chosen, highest = sensor, appeal
        elif needed and chosen < 0:
            chosen = sensor  # if nothing fits, the penalty says so
    return chosen


@kernel
def _walk(pool: Pool, market: Market, rules: Rules, state: Walk, steps: int, heat: float, seed: int) -> float:
    best, current, trial = state.layouts[0], state.layouts[1], state.layouts[2]
    best_merit = current_merit = -math.inf
    for step in range(steps):
        key = mix(seed, step)
        _copy(current, trial)
        banned = _ruin(market, trial, key) if step > 0 else -1
        second = 0.0 if rules.redundancy == SINGLE else 0.2 + 0.7 * uniform(key, 10)
        merit, length = -math.inf, trial[0]
        while True:
            fitness, penalty, price = judge(pool, rules, trial[1 : 1 + trial[0]], state.unions, state.coverage)
            if trial[0] >= market.fewest:
                if fitness - penalty - THRIFT * price > merit:
                    merit, length = fitness - penalty - THRIFT * price, trial[0]
                at = int(price * (PRICE_BINS - 1) + 0.5)
                if at < PRICE_BINS and penalty == 0.0 and state.coverage[0] > state.front_coverage[at]:
                    state.front_coverage[at] = state.coverage[0]
                    _copy(trial, state.front[at])
            if trial[0] == market.most:
                break
            _weigh(pool, market, rules, state, price, second)
            sensor = _choose(pool, market, rules, state, price, banned, mix(key, 20 + trial[0]))
            if sensor < 0:
                break
            trial[0] += 1
            trial[trial[0]] = sensor
        trial[0] = length
        if merit >= current_merit + heat * (1.0 - step / steps) * math.log(1.0 - uniform(key, 11)):
            current_merit = merit
            _copy(trial, current)
            if merit > best_merit:
                best_merit = merit
                _copy(trial, best)
    return best_merit
