"""Let the cma package drive a ladder (pip install cma). It is told places, which compare across tiers."""

import cma
import numpy as np

from roadbed.evolution import Genome, custom_study, open_ladder


def sketch(x):
    return np.sum((x - 1.02) ** 2)


def trial(x, seed):
    return np.sum((x - 1) ** 2) + np.random.default_rng(seed).normal(0, 0.1)


optimiser = cma.CMAEvolutionStrategy(np.zeros(6), 1.0, {"seed": 1, "popsize": 16, "verbose": -9})
with open_ladder(custom_study(Genome.of([-5] * 6, 5), [sketch, trial], costs=[0.001, 1])) as ladder:
    for _ in range(40):
        candidates = optimiser.ask()
        optimiser.tell(candidates, ladder.rank(candidates).places.tolist())
    print(optimiser.mean.round(2), f"{ladder.summary()['saving']:.0%} saved")
