"""Detections as bitsets, in which the sightings of one 64-bit word all weigh the same.

A layout detects the union of its sensors' bits, and its coverage is a weighted count of bits, word by word.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from roadbed.envs.compiled import Array, inline, kernel, spread
from roadbed.envs.sensing.requirements import Zone


@dataclass(frozen=True, eq=False)
class Bitsets:
    """What some sensors detect. Measure 0 is the whole region, with its zones' weights; measure z + 1 is zone z."""

    bits: Array  # uint64 (sensors, words)
    weights: Array  # (measures, words): what one bit of each word counts for
    totals: Array  # (measures,): what all the sightings count for; 0 if there is none

    @classmethod
    def mean(cls, spans: Sequence["Bitsets"], lengths: Array) -> Self:
        """Several spans as one, in which each span with a sighting counts for its length."""
        scales = lengths[:, None] / np.array([np.where(span.totals > 0, span.totals, 1) for span in spans])
        weights = [span.weights * scale[:, None] for span, scale in zip(spans, scales, strict=True)]
        totals = lengths @ np.array([span.totals > 0 for span in spans], float)
        return cls(np.hstack([span.bits for span in spans]), np.hstack(weights), totals)


class Packing:
    """Where each of some sightings has its bits. One that counts 5 has a bit among the fours and one among the ones."""

    def __init__(self, bodies: Array, zones: Sequence[Zone], counts: Array | None = None) -> None:
        centres = bodies["centre"]
        counts = np.ones(len(bodies), np.int64) if counts is None else counts
        membership = np.zeros(len(bodies), np.int64)
        for index, zone in enumerate(zones):
            membership |= zone.holds(centres).astype(np.int64) << index
        sighting, power = np.nonzero(counts[:, None] >> np.arange(int(counts.max(initial=1)).bit_length()) & 1)
        groups, group, sizes = np.unique(membership[sighting] * 64 + power, return_inverse=True, return_counts=True)
        words = -(-sizes // 64)

        # Neighbours in bearing share words, so that a search can skip the words that are already covered.
        order = np.lexsort([np.arctan2(centres[sighting, 1], centres[sighting, 0]), group])
        padding = 64 * words - sizes
        self._slots = np.empty(len(order), np.int64)
        self._slots[order] = np.arange(len(order)) + np.repeat(np.cumsum(padding) - padding, sizes)
        self._starts = np.searchsorted(sighting, np.arange(len(bodies) + 1))

        weights = np.ones((1 + len(zones), len(groups)))
        for index, zone in enumerate(zones):
            weights[1 + index] = inside = groups // 64 >> index & 1
            weights[0, inside == 1] = zone.weight
        weights *= 2.0 ** (groups % 64)
        self.weights, self.totals = np.ascontiguousarray(np.repeat(weights, words, axis=1)), weights @ sizes

    def pack(self, seen: Array) -> Bitsets:
        """Bitsets from bool (sensors, sightings)."""
        bits = np.zeros((len(seen), self.weights.shape[1]), np.uint64)
        spread(_pack, len(seen), seen, self._starts, self._slots, bits, grain=1 + 200_000 // (1 + seen.shape[1]))
        return Bitsets(bits, self.weights, self.totals)


@kernel
def _pack(start: int, stop: int, seen: Array, starts: Array, slots: Array, bits: Array) -> None:
    for sensor in range(start, stop):
        for sighting in range(seen.shape[1]):
            if seen[sensor, sighting]:
                for index in range(starts[sighting], starts[sighting + 1]):
                    bits[sensor, slots[index] >> 6] |= np.uint64(1) << np.uint64(slots[index] & 63)


@inline
def count_bits(word: Any) -> np.int32:
    """LLVM knows this idiom, and compiles it to the processor's own instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int32((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
