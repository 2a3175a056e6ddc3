"""What a column is like as a key, which decides who sorts, hashes or groups it faster.

All of this is judged from a few hundred values, so it is a guess, and only speed depends on it.
"""

import enum
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...io.arrow_columns import has_column, value_dtype
from ..dispatch.pace import PEEKED_FROM
from .frames.columns import Storage, Values, storage_of

SAMPLED = 256
_TINY_RANGE = 4096  # pyarrow sorts these by counting.
_HASHED, _MOSTLY_DISTINCT, _FEW = 2048, 2000, 300
_CACHED_ROWS = 1 << 19


class Kind(enum.Enum):
    """A kind of key."""

    CODES = "categories, bool, or integers so short that the library counts them"
    SORTED = "numbers that never fall, or always do"
    RUNS = "numbers that seldom fall"
    TINY = "integers in a range of a few thousand"
    NARROW = "integers in a range no longer than the column"
    FEW = "other numbers, a few hundred at most"
    SPARSE = "other numbers that repeat"
    DISTINCT = "other numbers"
    TEXT = "strings that repeat"
    DISTINCT_TEXT = "other strings"
    OBJECTS = "Python objects"
    SEVERAL = "more than one column"

    def slowdown(self, rows: int) -> float:
        """Return the factor by which a library's hash table suffers from outgrowing the cache."""
        grows = self in (Kind.SORTED, Kind.NARROW, Kind.SPARSE, Kind.DISTINCT, Kind.DISTINCT_TEXT)
        return 2 if grows and rows > _CACHED_ROWS else 1


def sample(values: Values) -> Values:
    """Return a few values from all over a NumPy or pandas array."""
    return values[:: len(values) // SAMPLED + 1]


def kind_in_pandas(values: Values, *, peek: bool) -> Kind:
    """Return the kind of a pandas array. Unless told to `peek`, guess that numbers are narrow."""
    storage = storage_of(values.dtype)
    if storage is Storage.OPAQUE:
        return Kind.OBJECTS
    if storage is Storage.ARROW:
        kind = kind_in_arrow(values.__arrow_array__(), peek=peek)
        return Kind.CODES if kind is Kind.TINY else kind  # pandas leaves these to pyarrow
    if storage is Storage.CATEGORY:
        return Kind.CODES
    numbers: Any = (
        values._data if storage is Storage.MASKED else getattr(values, "_ndarray", values)
    )
    if numbers.itemsize <= 2 or not peek:
        return Kind.CODES if numbers.itemsize <= 2 else Kind.NARROW
    return _of_numbers(numbers, numbers, pd.unique)


def kind_in_arrow(values: pa.Array | pa.ChunkedArray, *, peek: bool) -> Kind:
    """Return the kind of an Arrow array, as `kind_in_pandas` does."""
    kind = values.type
    if not has_column(kind):
        return Kind.CODES if pa.types.is_dictionary(kind) else Kind.FEW
    dtype = value_dtype(kind)
    if dtype is None:
        repeats = _first_distinct(values, pc.unique) <= _MOSTLY_DISTINCT
        return Kind.TEXT if repeats else Kind.DISTINCT_TEXT
    if dtype.itemsize == 1 or not peek:
        return Kind.CODES if dtype.itemsize == 1 else Kind.NARROW
    first = values if isinstance(values, pa.Array) else values.chunk(0)
    if dtype.kind == "V" or not len(first):
        return Kind.FEW
    numbers = np.frombuffer(first.buffers()[1], dtype, len(first), first.offset * dtype.itemsize)
    return _of_numbers(numbers, values, pc.unique)


def _of_numbers(first: np.ndarray, values: Any, unique: Callable[[Any], Any]) -> Kind:
    first = first.view(np.int64) if first.dtype.kind in "mM" else first
    few = sample(first)
    if _falls(few) in (0, len(few) - 1):
        return Kind.SORTED
    if _falls(first[:SAMPLED]) < SAMPLED // 16:
        return Kind.RUNS
    if few.dtype.kind != "f":
        spread = few.item(few.argmax()) - few.item(few.argmin())
        if spread < max(len(values), _TINY_RANGE):
            return Kind.TINY if spread < _TINY_RANGE else Kind.NARROW
    distinct = _first_distinct(values, unique)
    if distinct > _MOSTLY_DISTINCT:
        return Kind.DISTINCT
    return Kind.SPARSE if distinct > _FEW else Kind.FEW


def _falls(numbers: np.ndarray) -> int:
    return int(np.count_nonzero(numbers[1:] < numbers[:-1]))


def _first_distinct(values: Any, unique: Callable[[Any], Any]) -> int:
    return len(unique(values[:_HASHED])) if len(values) >= PEEKED_FROM else 0
