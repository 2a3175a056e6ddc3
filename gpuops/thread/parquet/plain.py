"""Values in the PLAIN encoding, converted to their column's type as they are read."""

from typing import Any

import numpy as np

from ...runtime.language.core import (
    Items,
    Scalar,
    array_at,
    byte_swap,
    device,
    reinterpret,
    struct,
)
from .runs import Identity, Lookup
from .tables import (
    BAD_VALUES,
    BIG_ENDIAN,
    BITS,
    INT96,
    SIGNED,
    STORAGE,
    STORED_WIDTH,
    STRINGS,
    VERBATIM,
    WIDTH,
)

_JULIAN_DAY_OF_EPOCH = 2_440_588
_NANOSECONDS_A_DAY = 86_400 * 10**9
_GUESSED_BYTES, _GUESSED_STRINGS = 512, 4


@device
def read_plain(team: Any, column: Items, at: int, end: int, count: Scalar, out: int) -> Scalar:
    """Decode `count` values from between two addresses to a third. Return a fault, or 0.

    A string becomes the addresses at which it starts and stops.
    """
    storage, stored = column[STORAGE], column[STORED_WIDTH]
    if storage == STRINGS:
        return _find_strings(team, at, end, count, reinterpret(array_at(out), np.int64))
    if at + ((count + 7) >> 3 if storage == BITS else count * stored) > end:
        return BAD_VALUES
    if storage == BITS:
        team.unpack(at, np.int64(1), count, Lookup(Identity(), np.int64(2), array_at(out)))
    elif storage != VERBATIM:
        _convert(team, column, at, count, array_at(out))
    elif at != out:  # A page may have been decompressed straight to its place.
        team.copy(out, at, count * stored)
    return 0


@device
def _convert(team: Any, column: Items, at: int, count: Scalar, out: Items) -> None:
    storage, stored, width = column[STORAGE], column[STORED_WIDTH], column[WIDTH]
    i = team.rank
    while i < count:
        low, high = _integer(team, storage, stored, at + i * stored)
        if width == 8:
            reinterpret(out, np.int64)[i] = low
        elif width == 16:
            reinterpret(out, np.int64)[2 * i], reinterpret(out, np.int64)[2 * i + 1] = low, high
        elif width == 2:
            reinterpret(out, np.int16)[i] = low
        else:
            out[i] = low
        i += team.size


@device
def _integer(team: Any, storage: int, stored: int, at: int) -> tuple[Scalar, Scalar]:
    """Return the halves of the integer of `stored` bytes at an address."""
    word, spare = team.word(at), (64 - 8 * stored) & 63
    if storage == SIGNED:
        low = np.int64(word << spare) >> spare
    elif storage == BIG_ENDIAN:
        low = np.int64(byte_swap(word)) >> spare
        if stored > 8:
            return np.int64(byte_swap(team.word(at + stored - 8))), low
    elif storage == INT96:
        day = np.int64(np.uint32(team.word(at + 8))) - _JULIAN_DAY_OF_EPOCH
        low = day * _NANOSECONDS_A_DAY + np.int64(word)
    else:
        low = np.int64(word << spare >> spare)
    return low, low >> 63


@struct
class _Strings:
    """A chain of strings, each after its length in four bytes. Every one weighs 1."""

    team: Any
    end: int

    def step(self, at: int) -> tuple[Scalar, Scalar]:
        return at + 4 + np.int64(np.uint32(self.team.word(at))), np.int64(1)

    def guess(self, low: int, high: int) -> Scalar:
        """Four bytes of text make a length that leaves the page, so look for ones that do not."""
        at, stop = low, min(high, low + _GUESSED_BYTES)
        while at < stop and not self._is_plausible(at):
            at += 1
        # A last letter and a short length look like a longer length.
        return at + 1 if at < stop and self._is_plausible(at + 1) else at

    def _is_plausible(self, at: int) -> bool:
        for _ in range(_GUESSED_STRINGS):
            if at < self.end:
                at = self.step(at)[0]
        return at <= self.end


@device
def _find_strings(team: Any, start: int, end: int, count: Scalar, bounds: Items) -> Scalar:
    chain = _Strings(team, end)
    at, stop, first = team.share(chain, start, end)
    i, last = first, at
    while at < stop and i < count:
        last = chain.step(at)[0]
        bounds[2 * i], bounds[2 * i + 1] = at + 4, last
        at = last
        i += 1
    is_cut = i > first and last > end
    return BAD_VALUES if team.sums(i - first)[1] != count or is_cut else 0
