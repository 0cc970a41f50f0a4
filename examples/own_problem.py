"""Shape a cooling fin of fixed volume so that it sheds the most heat: a coarse mesh screens for a fine one."""

import numpy as np
from scipy.linalg import solveh_banded

from roadbed.evolution import Genome, custom_study, evolve, function_tier


def heat(profile, cells):
    thickness = np.interp(np.arange(cells) / cells, np.linspace(0, 1, len(profile)), profile)
    conductance = cells * thickness / thickness.mean()  # into each cell, from the one nearer the wall
    conductance[0] *= 2  # the wall is half a cell away
    bands = [-conductance, conductance + np.append(conductance[1:], 0) + 2 / cells]  # the air takes 2 / cells
    return 2 * solveh_banded(bands, conductance[0] * np.eye(1, cells)[0]).mean()  # the wall is at temperature 1


coarse = function_tier(lambda profile: heat(profile, 100), cost=5e-5, name="coarse")
fine = function_tier(lambda profile: heat(profile, 20_000), cost=2e-3, name="fine")
run = evolve(custom_study(Genome.of([0.01] * 6, 1), [coarse, fine], maximise=True, budget=600))
print("thickness from wall to tip:", run.genes.round(2), run.result["validation"], run.result["ladder"]["saving"])
