"""Random draws for kernels that depend on a key alone, and so not on batch, order or thread."""

from typing import Any

import numpy as np

from roadbed.envs.compiled import inline


@inline
def mix(key: Any, value: Any) -> np.uint64:
    """A new key from a key and an integer (the SplitMix64 finaliser)."""
    z = np.uint64(key) + (np.uint64(value) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def uniform(key: Any, value: Any) -> float:
    """Draw number `value` of the stream `key`, in [0, 1)."""
    return float(np.int64(mix(key, value) >> np.uint64(11))) * 2.0**-53


@inline
def jitter(key: Any, value: Any) -> float:
    """Draw number `value` of the stream `key`, in [−1, 1)."""
    return 2.0 * uniform(key, value) - 1.0
