"""Measured speeds of pandas' methods and of ours, by the kind of their keys.

pandas runs on one thread, but has shortcuts for sorted keys and hashes a few distinct ones well.
`python -m benchmarks.survey --native cpu` shows where these figures mislead.
"""

import enum
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .pace import (
    FEWEST_ROWS,
    NO_CHOICE,
    NO_GAIN,
    NO_WORK,
    PEEKED_FROM,
    Pace,
    is_mostly_distinct,
    is_sorted,
)
from .pandas_columns import Storage, Values, is_text, storage_of

_SAMPLED = 256
# Where even this pace pays, a look at the numbers would only take time.
_WORST_ON_NUMBERS = Pace(2.4, 12, 2000)
_HARMLESS_PAIRS = 100_000_000

_Speeds = tuple[float, float]  # pandas' nanoseconds a row, and ours


class _Keys(NamedTuple):
    """The speeds of each family of methods for one kind of key."""

    sort: _Speeds
    rank: _Speeds
    distinct: _Speeds
    group: _Speeds
    level: _Speeds  # as one of the keys of a frame's `value_counts`
    join: _Speeds


class _Kind(_Keys, enum.Enum):
    SORTED = (3, 3), (4, 7), (6.5, 6), (3, 5), (25, 40), (2.3, 2.4)  # either way round
    CODES = (3.5, 3.5), (7, 6), (1.7, 3.5), (3.5, 3), (8, 2), (3.5, 1)  # categories, bool, bytes
    FEW = (60, 8), (60, 8), (2.4, 3.2), (6, 4), (12, 12), (10, 8)
    MANY = (95, 12), (90, 12), (10, 8), (25, 6), (35, 80), (13, 20)
    TEXT = (135, 20), (300, 15), (5.3, 8), (9.5, 9.5), (25, 40), (65, 20)
    MANY_TEXT = (340, 60), (700, 50), (80, 50), (400, 60), (60, 330), (250, 30)
    OBJECTS = (900, 90), (1000, 35), (0, 1), (30, 35), (60, 40), (100, 35)
    SEVERAL = (100, 25), (100, 25), (20, 10), (35, 15), (25, 25), (25, 15)


def pace_of(
    owner: str, name: str, obj: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Pace:
    """Return the pace of a method. That of groups leaves out finding them: `groupby` has that."""
    if len(obj) < FEWEST_ROWS and name != "merge":
        return _STEP
    if owner.endswith("GroupBy"):
        return _OF_GROUPS.get(name, _REDUCTION)
    return _OF_FRAMES.get(name, _STEP)(obj, *args, **kwargs)


def _columns(obj: Any, labels: Any = None) -> list[Values]:
    """Return the arrays that these labels name, or all. Keys of other sorts are left out."""
    if labels is None:
        return [obj._values] if obj.ndim == 1 else list(obj._iter_column_arrays())
    found = []
    for label in labels if isinstance(labels, list) else [labels]:
        if isinstance(label, pd.Series | pd.Index):
            found.append(label._values)  # type: ignore[union-attr]
        elif obj.ndim == 2 and isinstance(label, str | int) and label in obj.columns:
            position = obj.columns.get_loc(label)
            found += [obj._get_column_array(position)] if isinstance(position, int) else []
    return found


def _sample(values: Values) -> Values:
    return values[:: len(values) // _SAMPLED + 1]


def _kind_of(keys: Sequence[Values]) -> _Kind:
    if len(keys) != 1:
        return _Kind.SEVERAL if keys else _Kind.FEW
    (values,) = keys
    storage = storage_of(values.dtype)
    if storage is Storage.OPAQUE:
        return _Kind.OBJECTS
    if storage is Storage.CATEGORY or (storage is Storage.NUMPY and values.itemsize == 1):
        return _Kind.CODES
    if is_text(values.dtype):
        return _Kind.MANY_TEXT if is_mostly_distinct(values, pd.unique) else _Kind.TEXT
    if storage is Storage.ARROW or _WORST_ON_NUMBERS.gain(len(values)) > 0:
        return _Kind.FEW
    numbers = values._data if storage is Storage.MASKED else getattr(values, "_ndarray", values)
    if is_sorted(_sample(numbers)):
        return _Kind.SORTED
    return _Kind.MANY if is_mostly_distinct(numbers, pd.unique) else _Kind.FEW


def _chunks(columns: Sequence[Values]) -> Pace:
    arrays = (each for each in columns if isinstance(each, pd.arrays.ArrowExtensionArray))
    return Pace.of_chunks(each.__arrow_array__() for each in arrays)


def _keyed(family: str, fixed: float, keys: Sequence[Values]) -> Pace:
    theirs, ours = getattr(_kind_of(keys), family)
    return Pace(theirs, ours, fixed) + _chunks(keys)


def _moving(obj: Any, share: float) -> Pace:
    """Copying this share of the rows, which pandas does a block of columns at a time."""
    pace = NO_WORK
    for block in obj._mgr.blocks:
        count = block.shape[0] if obj.ndim == 2 else 1
        theirs, ours = (3, 6) if is_text(block.dtype) else (1.2, 0.8)
        pace += Pace(theirs * share, ours * share, 35) * count
        pace += _chunks([block.values])
    return pace


def _sorting(obj: Any, by: Any = None, *args: Any, **kwargs: Any) -> Pace:
    return _keyed("sort", 500, _columns(obj, by if obj.ndim == 2 else None)) + _moving(obj, 1)


def _sorting_labels(obj: Any, *args: Any, **kwargs: Any) -> Pace:
    index = obj.index
    if index.is_monotonic_increasing or index.is_monotonic_decreasing:
        return NO_GAIN
    keys = index.codes if isinstance(index, pd.MultiIndex) else [index._values]
    return _keyed("sort", 400, keys) + _moving(obj, 1)


def _each_column(family: str, fixed: float, obj: Any, *args: Any, **kwargs: Any) -> Pace:
    return sum((_keyed(family, fixed, [each]) for each in _columns(obj)), NO_WORK)


def _distinct(fixed: float, obj: Any, subset: Any = None, *args: Any, **kwargs: Any) -> Pace:
    return _keyed("distinct", fixed, _columns(obj, subset if obj.ndim == 2 else None))


def _grouping(obj: Any, by: Any = None, *args: Any, **kwargs: Any) -> Pace:
    return _keyed("group", 600, [] if by is None else _columns(obj, by))


def _filtering(obj: Any, items: Any = None, *args: Any, **kwargs: Any) -> Pace:
    mask = items._values if isinstance(items, pd.Series) else items
    is_plain = isinstance(mask, np.ndarray) and mask.dtype == bool and mask.ndim == 1 and mask.size
    share = np.count_nonzero(sample := _sample(mask)) / len(sample) if is_plain else 0.5
    if share * len(obj) * _width(obj) < PEEKED_FROM:  # pandas is done before we have judged.
        return _STEP
    if obj.ndim == 1:  # NumPy mispredicts a branch on each row where the mask changes.
        return Pace(16 * share * (1 - share), 0.3, 350) + _moving(obj, share)
    return Pace(0.05, 0.15) + _moving(obj, share)


def _dropping(obj: Any, *args: Any, subset: Any = None, **kwargs: Any) -> Pace:
    """With nothing missing pandas only reads the floats, as fast as memory delivers them."""
    if len(obj) < 4 * PEEKED_FROM:  # A look at each column would cost more than it can gain.
        return _STEP
    tested = _columns(obj, subset)
    if any(storage_of(each.dtype) is Storage.OPAQUE for each in tested):
        return NO_GAIN
    if any(map(_has_missing, tested)):
        return Pace(1, 0.5, 300) + _moving(obj, 0.9)
    reading = Pace(0.1 * len(tested), 0.3 * len(tested), 300)
    return reading + _moving(obj, 0) if obj.ndim == 2 else NO_GAIN


def _has_missing(values: Values) -> bool:
    if storage_of(values.dtype) is Storage.ARROW:
        return values.__arrow_array__().null_count * _SAMPLED > len(values)
    is_plain = isinstance(values, np.ndarray) and values.dtype.kind in "biu"
    return not is_plain and bool(pd.isna(_sample(values)).any())


def _matching(obj: Any, values: Any = None, *args: Any, **kwargs: Any) -> Pace:
    """pandas compares over a million numbers with each of a few values, which vectorises."""
    columns, count = _columns(obj), len(values) if isinstance(values, list | tuple | set) else 5
    numbers = Pace(0.14 * count if len(obj) > 10**6 and count <= 26 else 4, 2.3)
    paces = (Pace(7, 10) if is_text(each.dtype) else numbers for each in columns)
    return sum(paces, _chunks(columns))


def _querying(obj: Any, *args: Any, **kwargs: Any) -> Pace:
    return Pace(0.6, 0.4, 0) + _moving(obj, 0.1)


def _subscripting(obj: Any, key: Any) -> Pace:
    if isinstance(key, list) and len(key) > 2:  # pandas copies columns that are unevenly spaced.
        return Pace(0.3 * min(len(key), _width(obj)), 0, 100)
    is_label = isinstance(key, str | int | list | tuple | slice)
    return _STEP if is_label else _querying(obj)


def _width(obj: Any) -> int:
    return len(obj.columns) if obj.ndim == 2 else 1


def _reading(pace: Pace, obj: Any, *args: Any, **kwargs: Any) -> Pace:
    """A method that reads a few of the columns, taken to be chunked like any three."""
    return pace + _chunks(_columns(obj)[:3])


def _counting(obj: Any, subset: Any = None, *args: Any, **kwargs: Any) -> Pace:
    if obj.ndim == 1:
        return _distinct(800, obj)
    return sum((_keyed("level", 500, [each]) for each in _columns(obj, subset)), NO_WORK)


def _merging(obj: Any, right: Any = None, *args: Any, on: Any = None, **kwargs: Any) -> Pace:
    """pandas gets a merge only if its result surely fits in memory, which it does not check."""
    if not isinstance(right, pd.DataFrame | pd.Series):
        return NO_CHOICE
    is_harmless = len(obj) * len(right) <= _HARMLESS_PAIRS
    if is_harmless and len(obj) < FEWEST_ROWS:
        return _STEP
    pace = _keyed("join", 600, [] if on is None else _columns(obj, on))
    if is_harmless:
        return pace
    if on is None or pace.gain(len(obj)) > 0 or len(obj) < 4 * len(right):
        return NO_CHOICE
    is_lookup = any(
        len(pd.unique(key)) == len(key) for key in _columns(right, on) if key.dtype.kind != "O"
    )
    return pace if is_lookup else NO_CHOICE


_STEP = Pace(0, 0, 100)
_REDUCTION = Pace(1, 1.5, 100)

_OF_FRAMES: dict[str, Callable[..., Pace]] = {
    "sort_values": _sorting,
    "sort_index": _sorting_labels,
    "argsort": partial(_each_column, "sort", 400),
    "rank": partial(_each_column, "rank", 450),
    **dict.fromkeys(["nlargest", "nsmallest"], partial(_reading, Pace(2, 1.3, 150))),
    **dict.fromkeys(["duplicated", "unique", "factorize"], partial(_distinct, 400)),
    "drop_duplicates": partial(_distinct, 800),
    "value_counts": _counting,
    "nunique": partial(_each_column, "distinct", 300),
    "groupby": _grouping,
    "filter": _filtering,
    "query": _querying,
    "eval": partial(_reading, Pace(1.8, 0.7, 100)),
    "dropna": _dropping,
    "isin": _matching,
    "merge": _merging,
    # Steps that only pipelines have.
    "__getitem__": _subscripting,
    **dict.fromkeys(["assign", "pipe"], partial(_reading, Pace(1, 0.7, 200))),
    "head": Pace(0, 0, 300),
    **dict.fromkeys(["fillna", "astype", "reset_index"], Pace(0.3, 0.5, 200)),
    **dict.fromkeys(["sum", "mean", "min", "max", "count", "any", "all"], Pace(0.4, 2.5)),
    **dict.fromkeys(["var", "std", "sem", "prod"], Pace(2, 3)),
    "median": Pace(10, 10),
}

_OF_GROUPS = {
    "__getitem__": NO_WORK,
    **dict.fromkeys(["size", "ngroup"], NO_WORK),
    **dict.fromkeys(["head", "tail", "nth", "cumcount"], Pace(20, 2, 100)),
    **dict.fromkeys(["shift", "diff", "transform"], Pace(2.5, 4, 200)),
    **dict.fromkeys(["nlargest", "nsmallest", "corr", "cov"], Pace(15, 6, 0)),
    "median": Pace(10, 9, 100),
    "quantile": Pace(25, 9, 100),
    "nunique": Pace(40, 35, 200),
    "rank": Pace(150, 17, 100),
    "rolling": Pace(50, 20, 300),
}
