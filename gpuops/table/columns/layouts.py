"""The kinds of column. They only describe memory: building one copies and checks nothing.

A plan accepts any `Column`. Operations work on, and return, the two `Loaded` kinds, whose
booleans take a byte each and whose string offsets are int64.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...runtime.memory.spaces import Array, Space, space_of

# The dtype of 16-byte values such as decimal128. They can be sorted along and filtered.
WIDE = np.dtype([("low", np.uint64), ("high", np.int64)], align=True)


@dataclass(frozen=True, eq=False)
class FixedColumn:
    """Values of one width: bool, integers, floats, datetime64, timedelta64 or `WIDE`.

    Attributes:
        values: Contiguous and native-endian. Under a missing row they may hold anything.
        validity: One bool a row, false where the row is missing; None if there is no mask.
        sentinel: Whether the dtype's own marker means "missing": NaN in floats, NaT in times,
            -1 in signed integers (categorical codes). Otherwise these are ordinary values.
    """

    values: Array
    validity: Array | None = None
    sentinel: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def space(self) -> Space:
        """Where the column lives."""
        return space_of(self.values)

    @property
    def dtype(self) -> np.dtype:
        """The dtype of the values."""
        return self.values.dtype

    @property
    def nbytes(self) -> int:
        """The bytes that loading this column moves."""
        return self.values.nbytes + (0 if self.validity is None else len(self))


@dataclass(frozen=True, eq=False)
class StringColumn:
    """Byte strings, ordered by their bytes, which for UTF-8 is the order of code points.

    Attributes:
        offsets: int32 or int64, one more than there are rows. Row i is
            `data[offsets[i]:offsets[i + 1]]`. The first need not be 0, so a slice shares `data`.
        data: uint8.
        validity: One bool a row, false where the row is missing; None if there is no mask.
    """

    offsets: Array
    data: Array
    validity: Array | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def space(self) -> Space:
        """Where the column lives."""
        return space_of(self.offsets)

    @property
    def span(self) -> slice:
        """The part of `data` that the rows use. On a GPU that is always all of it."""
        if isinstance(self.offsets, np.ndarray):
            return slice(int(self.offsets[0]), int(self.offsets[-1]))
        return slice(0, len(self.data))

    @property
    def nbytes(self) -> int:
        """The bytes that loading this column moves."""
        text = self.span.stop - self.span.start
        return self.offsets.nbytes + text + (0 if self.validity is None else len(self))


@dataclass(frozen=True, eq=False)
class ViewColumn:
    """Arrow's string views, on the host. They load as a `StringColumn`.

    Attributes:
        views: int32, four a row: the length, then either a string of at most 12 bytes or its
            first four bytes, the number of its buffer and where it starts there.
        buffers: uint8.
    """

    views: np.ndarray
    buffers: tuple[np.ndarray, ...]
    validity = None

    def __len__(self) -> int:
        return len(self.views) // 4

    @property
    def nbytes(self) -> int:
        """About the bytes that loading this column moves, going by its first rows."""
        lengths = self.views[:256:4].clip(0, 1 << 16)
        return len(self) * (8 + int(lengths.sum()) // max(len(lengths), 1))


@dataclass(frozen=True, eq=False)
class Bitmap:
    """A column of `size` booleans packed as in Arrow, from bit `offset` of the uint8 `bits`."""

    bits: Array
    offset: int
    size: int

    def __len__(self) -> int:
        return self.size

    @property
    def nbytes(self) -> int:
        """The bytes that loading this column moves."""
        return (self.size + 7) // 8


@dataclass(frozen=True, eq=False)
class MaskedColumn:
    """A column without a mask of its own, and Arrow's validity bitmap for it."""

    column: FixedColumn | StringColumn | ViewColumn | Bitmap
    validity: Bitmap

    def __len__(self) -> int:
        return len(self.column)

    @property
    def nbytes(self) -> int:
        """The bytes that loading this column moves."""
        return self.column.nbytes + self.validity.nbytes


@dataclass(frozen=True, eq=False)
class ChunkedColumn:
    """One or more columns of one type, end to end. They are joined where the plan runs."""

    chunks: tuple[FixedColumn | StringColumn | ViewColumn | Bitmap | MaskedColumn, ...]

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    @property
    def nbytes(self) -> int:
        """The bytes that loading this column moves."""
        return sum(chunk.nbytes for chunk in self.chunks)

    def hand_over(self) -> tuple[Any, ...]:
        """Return the chunks for loading. Any that were made on demand are not kept."""
        return self.chunks


@dataclass(frozen=True)
class RowNumbers:
    """The int64 column 0, 1, ..., size - 1, which takes no memory.

    After a sort or a filter it says where each row came from, so that the caller can take a
    range index or Python objects along on the host.
    """

    size: int
    nbytes = 0

    def __len__(self) -> int:
        return self.size


Loaded = FixedColumn | StringColumn
Column = Loaded | ViewColumn | Bitmap | MaskedColumn | ChunkedColumn | RowNumbers
