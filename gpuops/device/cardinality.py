"""Guessing the number of distinct keys from a sample. Internal, unchecked."""

import math

import numpy as np

from ..runtime.language.core import Items, device, struct
from ..runtime.memory.spaces import space_of, to_host
from ..thread.hash_table import Keys
from ..thread.hashes import scattered_row
from ..thread.string_teams import Searcher
from .teams import for_each_team

_UNSAMPLED_ROWS = 1 << 12
_NARROW_ROWS = 1 << 28  # Up to here, few pairs in a sample share 32 bits of hash by chance.
_COST = 100  # of a sampled row, which misses the cache


def estimate_distinct(keys: Keys, size: int, most: int | None = None) -> int:
    """Guess the number of distinct keys from how often a sample repeats itself.

    The guess may be rough if it is above `most`.
    """
    if size <= _UNSAMPLED_ROWS:
        return size
    return min(size, unseen_included(_sampled_hashes(keys, size, most)))


def estimate_with_long_tail(keys: Keys, size: int) -> int:
    """Guess again, for keys that have proved to be more than a sample's repeats suggested."""
    return long_tail_included(_sampled_hashes(keys, size), size)


def unseen_included(sample: np.ndarray) -> int:
    """Return Chao's estimate of the distinct values in the population of a random sample."""
    seen, once, twice = _repeats(sample)
    return seen + once * (once - 1) // (2 * (twice + 1))


def long_tail_included(sample: np.ndarray, size: int) -> int:
    """Guess the distinct values by Heaps' law, for keys such as words, of which most are rare."""
    seen, once, _ = _repeats(sample)
    return int(seen * (size / len(sample)) ** (once / seen))


def _repeats(sample: np.ndarray) -> tuple[int, int, int]:
    """Return how many values a sample has at all, just once, and just twice."""
    ordered = np.sort(sample)
    # A value that comes n times has n - k pairs of itself that lie k places apart.
    pairs = [int(np.count_nonzero(ordered[k:] == ordered[:-k])) for k in (1, 2, 3)]
    seen, repeated, often = len(sample) - pairs[0], pairs[0] - pairs[1], pairs[1] - pairs[2]
    return seen, seen - repeated, repeated - often


def _sampled_hashes(keys: Keys, size: int, most: int | None = None) -> np.ndarray:
    # Even if all rows differ, a sample of this size draws about 18 of them twice.
    sampled = min(6 * math.isqrt(size), max(_UNSAMPLED_ROWS, 16 * (most or size)))
    hashes = space_of(keys).empty(sampled, np.uint32 if size <= _NARROW_ROWS else np.uint64)
    for_each_team(_hash_sample, len(hashes), _Sample(keys, size), hashes, cost=_COST)
    return to_host(hashes)


@struct
class _Sample:
    keys: Keys
    size: int

    @property
    def may_be_long(self) -> bool:
        return self.keys.may_be_long

    def length(self, i: int) -> int:
        return self.keys.length(scattered_row(i, self.size))


@device
def _hash_sample(i: int, team: Searcher, sample: _Sample, hashes: Items) -> None:
    code = sample.keys.shared_by(team).hash(scattered_row(i, sample.size))
    hashes[i] = code ^ code >> 32
