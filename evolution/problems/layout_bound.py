"""An upper bound on the fitness of every layout that can be made of some surveyed sensors.

If no layout has coverage − λ·price above g, then none has more fitness than the most of (1 − price)(g + λ·price).
With λ the slope of the winner's own line of equal fitness, that is the winner's fitness when the winner is optimal.
g comes from the maximum-coverage programme. Spacing and required zones are left out, which can only raise it.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from roadbed.envs.compiled import Array
from roadbed.envs.sensing.scoring import Rules, equation_1
from roadbed.evolution.problems.layout_stock import Stock

EXACT_SIGHTINGS = 1000  # distinct ones, up to which the integer programme is solved
MAX_GROUPS = 1200
MAX_NODES = 200


def upper_bound(stock: Stock, winner: Array, rules: Rules) -> dict[str, Any]:
    """`fitness`, the bound; `winner`, on the same sightings; and `gap`, the share of the bound that it falls short."""
    members = np.r_[np.arange(stock.fixed), stock.members(winner)].astype(int)
    union = np.bitwise_or.reduce(stock.pool.bits[members])
    coverage = float(np.bitwise_count(union) @ stock.pool.weights[0] / stock.pool.totals[0])
    price = float(stock.pool.prices[members].sum())
    slope = rules.price_weight * coverage / max(1 - rules.price_weight * price, 1e-3)

    stock = stock.undominated()
    seen, weights = _sightings(stock)
    exact = len(weights) <= EXACT_SIGHTINGS
    group = np.arange(len(weights)) if exact else np.zeros(len(weights), np.int64)
    while True:
        # Sightings that count as one group give a looser programme, so each round's g is a bound. A group is split
        # when the solution covers some of it twice over and leaves some open, which is all that grouping hides.
        most, chosen = _solve(stock, seen, weights, group, slope, rules, exact)
        level = seen @ chosen.astype(np.float32)
        if (
            exact
            or group.max() >= MAX_GROUPS
            or weights @ np.minimum(level, 1) - slope * stock.pool.prices @ chosen > most - 1e-4
        ):
            break
        finer = np.unique(3 * group + np.digitize(level, [0.999, 1.001]), return_inverse=True)[1]
        if finer.max() == group.max():
            break
        group = finer

    own, prices = stock.pool.prices[: stock.fixed].sum(), np.unique(stock.pool.prices[stock.fixed :])
    levels = own + (prices[0] * np.arange(1001) if len(prices) == 1 else np.linspace(0, 1, 100_001))
    levels = np.r_[levels[levels <= rules.max_price + 1e-9], price]
    bound = float(
        (np.maximum(1 - rules.price_weight * levels, 0) * np.minimum(most + slope * levels, weights.sum())).max()
    )
    fitness = equation_1(rules, price, coverage)
    gap = max(1 - fitness / bound, 0.0) if bound else 0.0
    return {"fitness": bound, "winner": fitness, "gap": gap, "solver": "MILP" if exact else "LP"}


def _sightings(stock: Stock) -> tuple[Array, Array]:
    """The distinct sets of sensors that detect a sighting, float32 (sets, sensors), and each one's share of all."""
    pool = stock.pool
    seen = np.unpackbits(pool.bits.view(np.uint8), axis=1, bitorder="little").T
    weights = np.repeat(pool.weights[0], 64) / pool.totals[0]
    counted = seen.any(axis=1) & (weights > 0)
    packed = np.ascontiguousarray(np.packbits(seen[counted], axis=1))
    _, first, which = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    return seen[counted][first].astype(np.float32), np.bincount(which, weights[counted])


def _solve(
    stock: Stock, seen: Array, weights: Array, group: Array, slope: float, rules: Rules, integer: bool
) -> tuple[float, Array]:
    """A bound on coverage − slope·price, and the shares of the sensors in the best solution found."""
    prices, (fewest, most) = stock.pool.prices, stock.coding.genome.rows or (0, 0)
    sensors, shares = len(prices), np.bincount(group, weights)
    means = sparse.csr_array(((weights / shares[group]).astype(np.float32), (group, np.arange(len(group))))) @ seen
    none = np.zeros(len(shares))
    constraints = [
        LinearConstraint(sparse.hstack([-sparse.csr_array(means, dtype=float), sparse.eye_array(len(shares))]), ub=0),
        LinearConstraint(np.r_[np.ones(sensors), none], stock.fixed + min(fewest, len(stock)), stock.fixed + most),
        LinearConstraint(np.r_[prices, none], ub=rules.max_price + 1e-9),
    ]
    solved = milp(
        1000 * np.r_[slope * prices, -shares],  # so that the lightest sighting is well over the solver's tolerance
        constraints=constraints,
        integrality=np.r_[np.full(sensors, integer), none],
        bounds=Bounds(np.arange(sensors + len(shares)) < stock.fixed, 1),
        options={"node_limit": MAX_NODES, "mip_rel_gap": 1e-5},
    )
    if solved.x is None:
        return float(weights.sum()), np.zeros(sensors)
    return -(solved.mip_dual_bound if integer else solved.fun) / 1000, solved.x[:sensors]
