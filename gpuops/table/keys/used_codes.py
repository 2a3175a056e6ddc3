"""Numbering the codes that occur, if a bit for each possible one is cheaper than hashing."""

import numpy as np

from ...device import unchecked
from ...device.hash_table import id_dtype
from ...runtime.language import atomic
from ...runtime.language.core import Items, device, popcount, prefetch
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, space_of
from ...thread.iterators import Transform
from ...thread.operators import add
from ..columns.chunks import total_of
from .encoder import Word

_BITS_A_ROW = 16
_ROWS_AHEAD = 16


class UsedCodes:
    """A bit for each code of a word, which is set if a row has it. `count` of them are."""

    def __init__(self, word: Word):
        self._codes, size = word.codes, len(word.codes)
        # A spare word at the end makes the scan end with the total.
        self._bits = space_of(word.codes).zeros(word.span // 64 + 2, np.uint64)
        for_each(_set_bit, size, word.codes, size - 1, self._bits, cost=2)
        counts = Transform(_count_bits, self._bits)
        self._before = unchecked.scan(counts, len(self._bits), add, np.int64(0))
        self.count = total_of(self._before)

    @staticmethod
    def suit(word: Word) -> bool:
        """Whether the bits take less memory than the codes do."""
        return word.span <= _BITS_A_ROW * len(word.codes)

    def ranks(self) -> Array:
        """Return for each row how many lower codes are used."""
        ranks = space_of(self._codes).empty(len(self._codes), id_dtype(self.count))
        for_each(_rank, len(ranks), self._codes, self._bits, self._before, ranks, cost=2)
        return ranks


@device
def _set_bit(row: int, codes: Items, last: int, bits: Items) -> None:
    prefetch(bits, codes[min(row + _ROWS_AHEAD, last)] >> 6)
    at, bit = codes[row] >> 6, np.uint64(1) << np.uint64(codes[row] & 63)
    if bits[at] & bit == 0:  # A plain read spares most repeats the atomic.
        atomic.bitwise_or(bits, at, bit)


@device
def _count_bits(word: np.uint64) -> np.int64:
    return np.int64(popcount(word))


@device
def _rank(row: int, codes: Items, bits: Items, before: Items, ranks: Items) -> None:
    at, below = codes[row] >> 6, ~(~np.uint64(0) << np.uint64(codes[row] & 63))
    ranks[row] = before[at] + _count_bits(bits[at] & below)
