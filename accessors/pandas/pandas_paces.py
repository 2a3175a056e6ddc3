"""Measured speeds of pandas' methods and of ours, by the kind of their keys.

pandas runs on one thread, but has shortcuts for sorted keys and hashes a few distinct ones well.
`python -m benchmarks.survey --native cpu` shows where these figures mislead.
"""

from collections.abc import Callable, Mapping, Sequence, Sized
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.arrays import ArrowExtensionArray

from ...table.scalar.membership import COMPARED_MEMBERS
from ..dispatch.pace import FEWEST_ROWS, NO_CHOICE, NO_GAIN, NO_WORK, PEEKED_FROM, Pace, Speeds
from .frames.columns import Storage, Values, is_text, storage_of
from .key_kinds import SAMPLED, Kind, kind_in_pandas, sample

_TYPICAL_MASK = np.resize([True, True, False, False], SAMPLED - 4)
_HARMLESS_PAIRS = 100_000_000
_QUICK_ON_BLOCKS = ("min", "max", "first", "last", "cumsum")  # of groups, in pandas


class _Families(NamedTuple):
    sort: Speeds
    rank: Speeds
    distinct: Speeds
    group: Speeds
    join: Speeds


_BY_KIND = {
    Kind.CODES: _Families((3.5, 4), (4.5, 7), (1.7, 2.8), (3.3, 2.8), (4.5, 1.3)),
    Kind.SORTED: _Families((2.3, 1), (3.2, 3.5), (2.4, 3.3), (4, 4), (1.3, 1.6)),
    Kind.RUNS: _Families((8, 5), (9, 8), (2.4, 3), (5, 3), (6, 3)),
    Kind.TINY: _Families((55, 4), (50, 7), (2, 1.6), (5.5, 2), (9, 1.5)),
    Kind.NARROW: _Families((70, 5), (70, 7), (3, 3.2), (6.5, 3.3), (10, 4)),
    Kind.FEW: _Families((50, 9), (50, 10), (2.1, 4), (5.5, 5.5), (5.5, 4)),
    Kind.SPARSE: _Families((50, 9), (50, 10), (4.5, 7.5), (9, 12), (8, 8)),
    Kind.DISTINCT: _Families((85, 14), (90, 12), (12, 18), (55, 20), (9, 12)),
    Kind.TEXT: _Families((105, 12), (200, 10), (5.3, 3.6), (10, 5), (65, 10)),
    Kind.DISTINCT_TEXT: _Families((170, 45), (340, 40), (50, 25), (240, 50), (170, 25)),
    # Less the 28 ns in which one thread converts a string.
    Kind.OBJECTS: _Families((570, 45), (720, 12), (0, 1), (4, 7), (80, 10)),
    Kind.SEVERAL: _Families((100, 25), (100, 25), (28, 15), (36, 25), (25, 15)),
}


def pace_of(
    owner: str, name: str, obj: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> Pace:
    """Return the pace of a method. That of groups leaves out finding them: `groupby` has that."""
    if len(obj) < FEWEST_ROWS and name != "merge":
        return _STEP
    if owner.endswith("GroupBy"):
        pace = _OF_GROUPS.get(name, _REDUCTION)
        if owner == "DataFrameGroupBy" and name in ("head", "tail", "nth"):
            return pace + _moving(obj, 0.5)
        if owner == "DataFrameGroupBy" and name in _QUICK_ON_BLOCKS:
            return _on_each_column(Pace(1.1, 1.7, 100), obj)
        return pace
    return _OF_FRAMES.get(name, _STEP)(obj, *args, **kwargs)


def _columns(obj: Any, labels: Any = None) -> list[Values]:
    """Return the arrays that these labels name, or all. Keys of other sorts are left out."""
    if labels is None:
        return [obj._values] if obj.ndim == 1 else list(obj._iter_column_arrays())
    found = []
    for label in labels if isinstance(labels, list) else [labels]:
        if isinstance(label, pd.Series | pd.Index):
            found.append(label._values)  # type: ignore[union-attr]
        elif isinstance(label, np.ndarray):
            found += [label] if label.shape == (len(obj),) else []
        elif obj.ndim == 2 and isinstance(label, str | int) and label in obj.columns:
            position = obj.columns.get_loc(label)
            found += [obj._get_column_array(position)] if isinstance(position, int) else []
    return found


def _chunks(columns: Sequence[Values]) -> Pace:
    arrays = [each.__arrow_array__() for each in columns if isinstance(each, ArrowExtensionArray)]
    return Pace.of_chunks(arrays) if arrays else NO_WORK


def _keyed(family: str, fixed: float, keys: Sequence[Values]) -> Pace:
    if len(keys) == 1:
        most, _ = getattr(_BY_KIND[Kind.DISTINCT], family)
        kind = kind_in_pandas(keys[0], peek=Pace(most, 0, fixed).may_gain(len(keys[0])))
    else:
        kind = Kind.SEVERAL if keys else Kind.NARROW
    theirs, ours = getattr(_BY_KIND[kind], family)
    if len(keys) == 1 and family in ("distinct", "group", "join"):
        theirs *= kind.slowdown(len(keys[0]))
    if len(keys) > 1 and any(each.dtype == object for each in keys):
        ours *= 2  # One thread converts them.
    launches = 1 + max(len(keys), 1) + sum(is_text(each.dtype) for each in keys)
    return Pace(theirs, ours, fixed * launches / 2) + _chunks(keys)


def _moving(obj: Any, share: float) -> Pace:
    """Copying this share of the rows, which pandas does a block of columns at a time."""
    blocks = obj._mgr.blocks
    texts = sum(not block.is_object and is_text(block.dtype) for block in blocks)
    others = _width(obj) - texts
    theirs, ours = 1.2 * others + 5 * texts, 0.9 * others + 5 * texts
    chunks = _chunks([block.values for block in blocks])
    return Pace(theirs * share, ours * share, 30 * others + 150 * texts) + chunks


def _sorting(obj: Any, by: Any = None, *args: Any, **kwargs: Any) -> Pace:
    return _keyed("sort", 300, _columns(obj, by if obj.ndim == 2 else None)) + _moving(obj, 1)


def _sorting_labels(obj: Any, *args: Any, **kwargs: Any) -> Pace:
    index = obj.index
    # The sample comes first, since pandas makes Python strings of all labels to tell.
    if all(i.is_monotonic_increasing or i.is_monotonic_decreasing for i in (sample(index), index)):
        return NO_GAIN
    if not isinstance(index, pd.MultiIndex):
        return _keyed("sort", 300, [index._values]) + _moving(obj, 1)
    has_short_codes = all(codes.itemsize <= 2 for codes in index.codes)
    sorting = Pace(8, 7, 500) if has_short_codes else _keyed("sort", 300, index.codes)
    return sorting + _moving(obj, 1)


def _each_column(family: str, fixed: float, obj: Any, *args: Any, **kwargs: Any) -> Pace:
    return sum((_keyed(family, fixed, [each]) for each in _columns(obj)), NO_WORK)


def _distinct(fixed: float, obj: Any, subset: Any = None, *args: Any, **kwargs: Any) -> Pace:
    return _keyed("distinct", fixed, _columns(obj, subset if obj.ndim == 2 else None))


def _grouping(obj: Any, by: Any = None, *args: Any, **kwargs: Any) -> Pace:
    if isinstance(by, pd.Grouper) and by.freq is not None:  # pandas sorts the times
        times = _columns(
            obj, obj.index if by.key is None and obj.index.nlevels == 1 else by.key or []
        )
        pace = _keyed("sort", 900, times) + Pace(0, 8, 0)
        return pace if pace.gain(len(obj)) > 0 else NO_GAIN  # Our bins are too dear to try out.
    return _keyed("group", 450, [] if by is None else _columns(obj, by))


def _filtering(obj: Any, items: Any = None, *args: Any, **kwargs: Any) -> Pace:
    mask = items._values if isinstance(items, pd.Series) else items
    if not (isinstance(mask, np.ndarray) and mask.dtype == bool and mask.ndim == 1 and mask.size):
        mask = _TYPICAL_MASK
    share = np.count_nonzero(few := sample(mask)) / len(few)
    if share * len(obj) * _width(obj) < PEEKED_FROM:  # pandas is done before we have judged.
        return _STEP
    if obj.ndim == 1:  # NumPy mispredicts a branch on each row where the mask changes.
        changes = np.count_nonzero(np.diff(mask[:SAMPLED])) / SAMPLED
        return Pace(8 * changes, 0.2, 230) + _moving(obj, share)
    return Pace(0.05, 0.15, 200) + _moving(obj, share)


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
        return values.__arrow_array__().null_count * SAMPLED > len(values)
    is_plain = isinstance(values, np.ndarray) and values.dtype.kind in "biu"
    return not is_plain and bool(pd.isna(sample(values)).any())


def _matching(obj: Any, values: Any = None, *args: Any, **kwargs: Any) -> Pace:
    """pandas compares over a million numbers with each of a few values, which vectorises."""
    columns, count = _columns(obj), len(values) if isinstance(values, Sized) else 5
    theirs = 0.14 * count if len(obj) > 10**6 and count <= 26 else 2.5
    numbers, text = Pace(theirs, 0.5, 280), Pace(7, 3, 300)
    if count > COMPARED_MEMBERS:
        members = 0.025 * count  # We take that much longer to put them into a table.
        numbers, text = Pace(theirs, 3, 300 + members), Pace(7, 6, 400 + members)
    return sum((text if is_text(each.dtype) else numbers for each in columns), _chunks(columns))


def _querying(obj: Any, *args: Any, **kwargs: Any) -> Pace:
    return Pace(0.6, 0.3, -100) + _moving(obj, 0.3)  # pandas is slower to read the text.


def _subscripting(obj: Any, key: Any) -> Pace:
    if isinstance(key, list) and len(key) > 2:  # pandas copies columns that are unevenly spaced.
        return Pace(0.3 * min(len(key), _width(obj)), 0, 100)
    is_label = isinstance(key, str | int | list | tuple | slice)
    return _STEP if is_label else _filtering(obj, key)


def _width(obj: Any) -> int:
    return len(obj.columns) if obj.ndim == 2 else 1


def _reading(pace: Pace, obj: Any, *args: Any, **kwargs: Any) -> Pace:
    """A method that reads a few of the columns, taken to be chunked like any three."""
    return pace + _chunks([block.values for block in obj._mgr.blocks[:3]])


def _picking(obj: Any, *args: Any, **kwargs: Any) -> Pace:
    return _reading(Pace(2.5, 0.8, 100 + 20 * _width(obj)), obj)


def _on_each_column(pace: Pace, obj: Any, *args: Any, **kwargs: Any) -> Pace:
    width = _width(obj)
    return Pace(pace.theirs * width, pace.ours * width, pace.fixed + 60 * width)


def _counting(obj: Any, subset: Any = None, *args: Any, **kwargs: Any) -> Pace:
    if obj.ndim == 1:
        return _distinct(600, obj)
    keys = _columns(obj, subset)
    if any(kind_in_pandas(each, peek=False) is Kind.DISTINCT_TEXT for each in keys):
        return Pace(100, 290, 2000)  # We sort the strings of a level, and pandas need not.
    return _keyed("group", 900, keys) + Pace(0, 8, 0)


def _merging(obj: Any, right: Any = None, how: Any = None, *args: Any, **kwargs: Any) -> Pace:
    """pandas gets a merge only if its result surely fits in memory, which it does not check."""
    if not isinstance(right, pd.DataFrame | pd.Series):
        return NO_CHOICE
    is_harmless, rows = len(obj) * len(right) <= _HARMLESS_PAIRS, max(len(obj), len(right))
    if is_harmless and rows < FEWEST_ROWS:
        return _STEP
    left_keys, right_keys = [], []
    if len(args) < 2 and how != "cross":
        kwargs = {"on": args[0], **kwargs} if args else kwargs
        left_keys = _join_keys(obj, right, "left", kwargs)
        right_keys = _join_keys(right, obj, "right", kwargs)
    longer = left_keys if rows == len(obj) else right_keys
    fixed = 350 + 15 * (_width(obj) + _width(right))
    pace = _keyed("join", fixed, [getattr(each, "_values", each) for each in longer])
    if pace.gain(rows) > 0:
        return pace if is_harmless and rows == len(obj) else NO_CHOICE
    is_safe = is_harmless or any(_is_unique(key, rows // 4) for key in (*right_keys, *left_keys))
    return pace if is_safe else NO_CHOICE


def _join_keys(obj: Any, other: Any, side: str, options: Mapping[str, Any]) -> list[Values]:
    if options.get(f"{side}_index"):
        return [obj.index] if obj.index.nlevels == 1 else []
    labels = options.get("on", options.get(f"{side}_on"))
    if labels is None and obj.ndim == other.ndim == 2:
        labels = [label for label in obj.columns if label in other.columns]
    return [] if labels is None else _columns(obj, labels)


def _is_unique(key: Values, most_hashed: int) -> bool:
    """Whether a key is known to have no value twice, at little cost beside the merge."""
    if key.dtype == object:
        return False
    if isinstance(key, pd.Index) and key.is_monotonic_increasing:  # which it remembers
        return key.is_unique
    if len(key) <= most_hashed:
        return len(pd.unique(key)) == len(key)
    numbers = np.asarray(key) if isinstance(key.dtype, np.dtype) else None
    return numbers is not None and all((a[1:] > a[:-1]).all() for a in (sample(numbers), numbers))


_STEP = Pace(0, 0, 100)
_REDUCTION = Pace(1, 1, 100)

_OF_FRAMES: dict[str, Callable[..., Pace]] = {
    "sort_values": _sorting,
    "sort_index": _sorting_labels,
    "argsort": partial(_each_column, "sort", 300),
    "rank": partial(_each_column, "rank", 400),
    **dict.fromkeys(["nlargest", "nsmallest"], _picking),
    **dict.fromkeys(["duplicated", "unique", "factorize"], partial(_distinct, 330)),
    "drop_duplicates": partial(_distinct, 500),
    "value_counts": _counting,
    "nunique": partial(_each_column, "distinct", 300),
    "groupby": _grouping,
    "filter": _filtering,
    "query": _querying,
    "eval": partial(_reading, Pace(1, 0.4, 0)),
    "dropna": _dropping,
    "isin": _matching,
    "merge": _merging,
    # Steps that only pipelines have.
    "__getitem__": _subscripting,
    **dict.fromkeys(["assign", "pipe"], partial(_reading, Pace(0.5, 0.4, 200))),
    "head": Pace(0, 0, 300),
    "reset_index": Pace(0.15, 0.2, 200),
    **dict.fromkeys(["fillna", "astype"], partial(_on_each_column, Pace(0.15, 0.3, 150))),
    **dict.fromkeys(
        ["sum", "mean", "min", "max", "count", "any", "all"],
        partial(_on_each_column, Pace(0.4, 0.3, 300)),
    ),
    **dict.fromkeys(["var", "std", "sem", "prod"], partial(_on_each_column, Pace(2, 0.5, 300))),
    "median": partial(_on_each_column, Pace(8, 3, 400)),
}

_OF_GROUPS = {
    "__getitem__": NO_WORK,
    **dict.fromkeys(["size", "ngroup"], NO_WORK),
    **dict.fromkeys(["head", "tail", "nth", "cumcount"], Pace(20, 2, 100)),
    **dict.fromkeys(["shift", "diff", "transform", "cummin", "cummax"], Pace(2.2, 4.5, 200)),
    **dict.fromkeys(["nlargest", "nsmallest", "corr", "cov"], Pace(15, 6, 0)),
    "median": Pace(10, 9, 100),
    "quantile": Pace(25, 9, 100),
    "nunique": Pace(35, 13, 200),
    "rank": Pace(150, 17, 100),
    "rolling": Pace(50, 20, 300),
}
