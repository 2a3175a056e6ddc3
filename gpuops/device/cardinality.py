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
    repeats = np.unique_counts(sample).counts
    once, twice = np.count_nonzero(repeats == 1), np.count_nonzero(repeats == 2)
    return len(repeats) + int(once * (once - 1) // (2 * (twice + 1)))


def long_tail_included(sample: np.ndarray, size: int) -> int:
    """Guess the distinct values by Heaps' law, for keys such as words, of which most are rare."""
    repeats = np.unique_counts(sample).counts
    return int(len(repeats) * (size / len(sample)) ** np.mean(repeats == 1))


def _sampled_hashes(keys: Keys, size: int, most: int | None = None) -> np.ndarray:
    # Even if all rows differ, a sample of this size draws about 18 of them twice.
    sampled = min(6 * math.isqrt(size), max(_UNSAMPLED_ROWS, 16 * (most or size)))
    hashes = space_of(keys).empty(sampled, np.uint64)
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
    hashes[i] = sample.keys.shared_by(team).hash(scattered_row(i, sample.size))
