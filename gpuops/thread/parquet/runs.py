"""Parquet's mix of repeated and bit-packed runs, which holds levels and dictionary codes."""

from typing import Any

import numpy as np

from ...runtime.language.core import Items, Scalar, advance, device, struct
from .tables import BAD_CODE, BAD_VALUES, read_varint


@struct
class Lookup:
    """Code c stands for `entries[c]`, if it is below `size`. The results go to `out`."""

    entries: Items
    size: Scalar
    out: Items

    def skipping(self, count: Scalar) -> "Lookup":
        """Return the same for the results after the first `count`."""
        return Lookup(self.entries, self.size, advance(self.out, count))


@struct
class Identity:
    """The entries of codes that stand for themselves."""

    def __getitem__(self, code: Scalar) -> np.uint8:
        return np.uint8(code)


@device
def read_runs(team: Any, at: int, end: int, width: Scalar, count: Scalar, lookup: Lookup) -> Scalar:
    """Look up `count` codes of `width` bits from between two addresses. Return a fault, or 0."""
    done, fault = np.int64(0), np.int64(0)
    while done < count:
        header, size = read_varint(team.word(at))
        at += size
        is_packed = header & 1 != 0
        length = min(8 * (header >> 1) if is_packed else header >> 1, count - done)
        # The last run may stop short of its padding.
        size = ((length if is_packed else 1) * width + 7) >> 3
        if length == 0 or at + size > end:
            return BAD_VALUES
        if is_packed:
            if not team.unpack(at, width, length, lookup.skipping(done)):
                fault = np.int64(BAD_CODE)
        else:
            code = np.int64(team.word(at) & ((np.uint64(1) << 8 * size) - 1))
            if code >= lookup.size:
                return BAD_CODE
            fill(team, advance(lookup.out, done), length, lookup.entries[code])
        at += size
        done += length
    return fault


@device
def unpack_singly(
    team: Any, at: int, width: Scalar, first: Scalar, count: Scalar, lookup: Lookup
) -> bool:
    """Look up bit-packed codes from number `first` on. Return whether this member's all exist."""
    mask, i = (np.uint64(1) << width) - 1, first + team.rank
    while i < count:
        bit = i * width
        code = np.int64(team.word(at + (bit >> 3)) >> (bit & 7) & mask)
        if code >= lookup.size:
            return False
        lookup.out[i] = lookup.entries[code]
        i += team.size
    return True


@device
def fill(team: Any, out: Items, count: Scalar, value: Scalar) -> None:
    """Set `count` items."""
    i = team.rank
    while i < count:
        out[i] = value
        i += team.size
