"""The few facts about a column that decide who is faster on it.

They are read from a sample in microseconds. So they are guesses, and only speed depends on them.
"""

import enum
from typing import Any

import numpy as np
import pyarrow as pa

from ...io.arrow_columns import has_column, value_dtype

_SAMPLED = 512
_COUNTED_SPAN = 4096  # pyarrow sorts integers within this range by counting.
_SHORT_CHUNK_ROWS = 4096
_SPARSE_SHARE, _REPEATED_SHARE = 0.01, 0.9


class Keys(enum.Enum):
    """What a column is like as a key."""

    CODES = "categories, bool, or integers that the library sorts by counting"
    ORDERED = "numbers that seldom fall, or always do"
    REPEATED = "other numbers, few enough for a hash table that fits the cache"
    DISTINCT = "other numbers"
    TEXT = "strings, or several columns"
    OBJECTS = "Python objects, which one thread must convert"


def sample(values: Any) -> Any:
    """Return a few values from all over a NumPy or pandas array."""
    return values[:: len(values) // _SAMPLED + 1]


def keys_in_numpy(numbers: np.ndarray, counted_span: int = 0) -> Keys:
    """Judge numbers or times, for a library that counts integers which lie within this span."""
    if numbers.itemsize <= 2 or not len(numbers):
        return Keys.CODES
    numbers = numbers.view(np.int64) if numbers.dtype.kind in "mM" else numbers
    few = sample(numbers)
    if _falls(few) in (0, len(few) - 1) or _falls(numbers[:_SAMPLED]) < _SAMPLED // 16:
        return Keys.ORDERED
    few = np.sort(few)
    if few.dtype.kind != "f" and few.item(-1) - few.item(0) < counted_span:
        return Keys.CODES
    # Values are counted, not rows, since one placeholder may fill many among distinct keys.
    repeats = few[1:][few[1:] == few[:-1]]
    is_repeated = len(repeats) > _REPEATED_SHARE * len(few) or len(np.unique(repeats)) > 2
    return Keys.REPEATED if is_repeated else Keys.DISTINCT


def keys_in_arrow(values: pa.Array | pa.ChunkedArray) -> Keys:
    """Judge an Arrow array by its first chunk."""
    kind = values.type
    if not has_column(kind):
        return Keys.CODES if pa.types.is_dictionary(kind) else Keys.REPEATED
    dtype = value_dtype(kind)
    if dtype is None:
        return Keys.TEXT
    if dtype.itemsize == 1 or not len(values):
        return Keys.CODES
    first = values if isinstance(values, pa.Array) else values.chunk(0)
    if dtype.kind == "V" or not len(first):
        return Keys.REPEATED
    numbers = np.frombuffer(first.buffers()[1], dtype, len(first), first.offset * dtype.itemsize)
    return keys_in_numpy(numbers, _COUNTED_SPAN)


def is_sparse(count: float, rows: int) -> bool:
    """Whether so few of the rows are picked that finding them is all the work."""
    return count < _SPARSE_SHARE * rows


def has_short_chunks(values: pa.Array | pa.ChunkedArray) -> bool:
    """Whether an Arrow array is in so many pieces that joining them beats visiting each."""
    chunks = getattr(values, "num_chunks", 1)
    return chunks > 1 and len(values) < _SHORT_CHUNK_ROWS * chunks


def _falls(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(numbers[1:] < numbers[:-1]))
