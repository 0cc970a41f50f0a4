"""The figures that Onieva, Osaba, Zhang and Perallos report in "GABF: Genetic Algorithm with Base Fitness"."""

CASE_COUNTS = (3, 6, 12, 24, 48)
REPETITIONS = 20
CRITICAL_T = 2.021

# Table 2: the share of collision-free manoeuvres, for each of CASE_COUNTS.
TABLE2 = {
    "ga-static": {
        "mean": (0.577, 0.678, 0.767, 0.812, 0.844),
        "std": (0.081, 0.113, 0.111, 0.120, 0.083),
        "best": (0.754, 0.907, 0.911, 0.991, 0.966),
    },
    "ga-dynamic": {
        "mean": (0.538, 0.667, 0.745, 0.793, 0.872),
        "std": (0.121, 0.122, 0.094, 0.108, 0.080),
        "best": (0.905, 0.893, 0.922, 0.981, 0.999),
    },
    "ga-coevol": {
        "mean": (0.623, 0.619, 0.678, 0.836, 0.868),
        "std": (0.102, 0.095, 0.096, 0.104, 0.103),
        "best": (0.844, 0.781, 0.937, 0.987, 0.999),
    },
    "gabf-direct": {
        "mean": (0.737, 0.802, 0.835, 0.880, 0.895),
        "std": (0.082, 0.100, 0.099, 0.091, 0.086),
        "best": (0.894, 0.981, 0.999, 1.000, 0.985),
    },
    "gabf-similar": {
        "mean": (0.751, 0.783, 0.805, 0.833, 0.895),
        "std": (0.121, 0.084, 0.090, 0.119, 0.070),
        "best": (0.939, 0.907, 0.977, 0.997, 0.998),
    },
}

# Table 4: techniques that each one beats, techniques that it ties with, its total rank, and its rank at equal N_c.
TABLE4 = {
    "ga-static": {
        "wins": (0, 2, 7, 9, 12),
        "ties": (4, 6, 10, 13, 12),
        "rank": (22, 18, 14, 9, 5),
        "partial_rank": (4, 3, 3, 4, 5),
    },
    "ga-dynamic": {
        "wins": (0, 2, 7, 7, 15),
        "ties": (2, 5, 7, 13, 10),
        "rank": (23, 19, 16, 12, 4),
        "partial_rank": (5, 4, 4, 5, 4),
    },
    "ga-coevol": {
        "wins": (1, 1, 2, 11, 15),
        "ties": (6, 6, 5, 13, 10),
        "rank": (21, 20, 19, 6, 4),
        "partial_rank": (3, 5, 5, 2, 3),
    },
    "gabf-direct": {
        "wins": (6, 8, 11, 16, 17),
        "ties": (7, 12, 12, 9, 8),
        "rank": (17, 11, 7, 3, 2),
        "partial_rank": (2, 1, 1, 1, 2),
    },
    "gabf-similar": {
        "wins": (7, 7, 9, 10, 20),
        "ties": (9, 12, 11, 14, 5),
        "rank": (15, 13, 10, 8, 1),
        "partial_rank": (1, 2, 2, 3, 1),
    },
}
