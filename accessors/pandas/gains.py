"""What each pandas method gains by running natively, judged by its family and its keys."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...runtime.capacity import host_bytes
from ...runtime.errors import MissingInternalError
from ..dispatch.arguments import any_within
from ..dispatch.samples import (
    Keys,
    has_short_chunks,
    is_sparse,
    keys_in_arrow,
    keys_in_numpy,
    sample,
)
from ..dispatch.thresholds import ALWAYS, FEWEST_ROWS, Gain
from . import internals
from .frames.columns import Storage, Values, is_always_filled, storage_of
from .registry import WINDOWS

# A merge of sides with at most this many pairs of rows surely fits in memory.
_HARMLESS_PAIRS = 100_000_000
_SIDES = (pd.DataFrame, pd.Series)


def saving_of(
    owner: str, name: str, obj: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> float:
    """Return roughly the seconds that a method saves by running natively, or 0.

    Args:
        owner: The pandas class that has the method.
        name: The method.
        obj: The DataFrame or Series that it is called on, or whose groups it is called on.
            Finding the groups counts toward `groupby`, not toward the method that follows.
        args: Its arguments, which need not be valid. A merge's other side is a pandas object.
        kwargs: Its keywords, likewise.
    """
    rows = len(obj)
    if name == "join" and owner == "DataFrame":
        args, kwargs = _as_merge(*args, **kwargs)
        return saving_of(owner, "merge", obj, args, kwargs) if isinstance(args[0], _SIDES) else 0
    if rows < FEWEST_ROWS and name != "merge":
        return 0
    if owner.endswith(("GroupBy", "Resampler")) or owner in WINDOWS:
        calls_python = any_within([*args, *kwargs.values()], callable)
        return (Gain.LARGE if calls_python else _OF_GROUPS.get(name, Gain.NONE)).saving(rows)
    try:
        if name == "merge":
            return _merging(obj, *args, **kwargs)
        if not surely_fits(owner, name, obj, args, kwargs):
            return ALWAYS
        family = name if name in _OF_FRAMES else name.partition(".")[0]
        best, judge = _OF_FRAMES.get(family, (Gain.NONE, None))
        if rows < best.rows:
            return 0
        return (judge(obj, *args, **kwargs) if judge else best).saving(rows)
    except MissingInternalError:
        return ALWAYS  # The native call will meet the same lack, and say so.


def surely_fits(
    owner: str, name: str, obj: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> bool:
    """Whether a method's result will fit in memory, which pandas does not check."""
    if owner == "DataFrame" and name in ("merge", "join"):
        args, kwargs = _as_merge(*args, **kwargs) if name == "join" else (args, kwargs)
        return _merge_fits(obj, *args, **kwargs)
    find_keys = _WIDENING.get(name.removeprefix("pd."))
    return not find_keys or not _may_not_fit(obj, find_keys(obj, *args, **kwargs))


def may_outgrow(name: str) -> bool:
    """Whether a method's result can be far larger than its input."""
    return name.removeprefix("pd.") in ("merge", "join", *_WIDENING)


def gains_alone(owner: str, name: str, rows: int) -> bool:
    """Whether a method that gains in a pipeline does so as a single call too."""
    return (
        owner not in ("DataFrame", "Series") or name not in _ALONE or _ALONE[name].saving(rows) > 0
    )


def gaining_rows() -> dict[str, float]:
    """Return the rows from which each method or family of a DataFrame or a Series may gain."""
    return {name: _ALONE.get(name, best).rows for name, (best, _) in _OF_FRAMES.items()}


def _sorting(obj: Any, /, by: Any = None, *args: Any, **kwargs: Any) -> Gain:
    return _sorting_by(_keys(_columns(obj, by if obj.ndim == 2 else None)))


def _ranking(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    return _sorting_by(_keys(_columns(obj)))


def _sorting_labels(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    index = obj.index
    # The sample comes first, since pandas makes Python strings of all labels to tell.
    if all(i.is_monotonic_increasing or i.is_monotonic_decreasing for i in (sample(index), index)):
        return Gain.NONE
    if isinstance(index, pd.MultiIndex):
        return Gain.THIN if all(codes.itemsize <= 2 for codes in index.codes) else Gain.LARGE
    return _sorting_by(_keys([internals.values_of(index)]))


def _sorting_by(keys: Keys) -> Gain:
    return Gain.THIN if keys in (Keys.CODES, Keys.ORDERED) else Gain.LARGE


def _hashing(obj: Any, /, subset: Any = None, *args: Any, **kwargs: Any) -> Gain:
    columns = _columns(obj, subset if obj.ndim == 2 else None)
    match _keys(columns):
        case Keys.TEXT:
            return Gain.MODEST
        case Keys.OBJECTS:
            return Gain.NONE
    return _thin_over(columns)


def _grouping(obj: Any, /, by: Any = None, *args: Any, **kwargs: Any) -> Gain:
    if isinstance(by, pd.Grouper) and by.freq is not None:  # pandas sorts the times, then slices
        times = obj.index if by.key is None and obj.index.nlevels == 1 else by.key or []
        is_sorted = _keys(_columns(obj, times)) is Keys.ORDERED
        return Gain.THIN if is_sorted else Gain.LARGE
    keys = [] if by is None else _columns(obj, by)
    return Gain.THIN if any(each.dtype == object for each in keys) else Gain.MODEST


def _resampling(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    return _grouping(obj, pd.Grouper(key=kwargs.get("on"), freq="D"))


def _filtering(obj: Any, /, items: Any = None, *args: Any, **kwargs: Any) -> Gain:
    mask = internals.values_of(items) if isinstance(items, pd.Series) else items
    if isinstance(mask, np.ndarray) and mask.dtype == bool and mask.ndim == 1:
        few = sample(mask)
        return Gain.BY_THREADS if is_sparse(int(few.sum()), len(few)) else Gain.THIN
    return Gain.THIN


def _subscripting(obj: Any, /, key: Any = None, *args: Any, **kwargs: Any) -> Gain:
    if isinstance(key, list) and len(key) > 2:  # pandas copies columns that are unevenly spaced.
        return Gain.THIN
    return Gain.NONE if isinstance(key, str | int | list | tuple | slice) else _filtering(obj, key)


def _dropping(obj: Any, /, *args: Any, subset: Any = None, **kwargs: Any) -> Gain:
    """With nothing missing pandas only reads the floats, as fast as memory delivers them."""
    tested = _columns(obj, subset)
    if any(storage_of(each.dtype) is Storage.OPAQUE for each in tested):
        return Gain.NONE
    if any(not is_always_filled(each.dtype) and _has_missing(each) for each in tested):
        return Gain.THIN
    if all(storage_of(each.dtype) is Storage.ARROW for each in tested):  # which counts its nulls
        return Gain.THIN
    return Gain.BY_THREADS if obj.ndim == 2 else Gain.NONE


def _has_missing(values: Values) -> bool:
    if storage_of(values.dtype) is Storage.ARROW:
        return values.__arrow_array__().null_count > 0
    return bool(pd.isna(sample(values)).any())


def _streaming(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """A pass over some of the columns, which are taken to be chunked like the first."""
    has_columns = obj.ndim == 1 or len(obj.columns)
    return _thin_over([internals.column_values(obj, 0)] if has_columns else [])


def _of_text(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """pandas, too, works on the categories alone."""
    is_coded = obj.ndim == 1 and storage_of(obj.dtype) is Storage.CATEGORY
    return Gain.NONE if is_coded else Gain.MODEST


def _in_numpy(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """One vectorised pass, or for Arrow's arrays often none."""
    is_arrow = obj.ndim == 1 and storage_of(obj.dtype) is Storage.ARROW
    return Gain.NONE if is_arrow else Gain.BY_THREADS


def _carrying(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """pandas does not read a column whose dtype has no missing value."""
    return Gain.NONE if obj.ndim == 1 and is_always_filled(obj.dtype) else _in_numpy(obj)


def _testing(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """Only floats and times take pandas a pass to find what is missing."""
    dtypes = [obj.dtype] if obj.ndim == 1 else obj.dtypes
    has_sentinels = all(isinstance(each, np.dtype) and each.kind in "fmM" for each in dtypes)
    return Gain.BY_THREADS if has_sentinels else Gain.NONE


def _filling(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """pandas does not copy a column in which nothing is missing."""
    is_whole = obj.ndim == 1 and not _has_missing(internals.column_values(obj, 0))
    return Gain.NONE if is_whole else _streaming(obj)


def _mapping(obj: Any, /, func: Any = None, *args: Any, **kwargs: Any) -> Gain:
    if obj.ndim == 2 or storage_of(obj.dtype) is Storage.CATEGORY:
        return Gain.NONE
    return Gain.LARGE if callable(func) else _streaming(obj)


def _replacing(obj: Any, /, to_replace: Any = None, *args: Any, **kwargs: Any) -> Gain:
    """pandas takes a pass over the rows for each value."""
    is_many = isinstance(to_replace, dict | list) and len(to_replace) > 2
    return Gain.MODEST if is_many else Gain.BY_THREADS


def _thin_over(columns: Sequence[Values]) -> Gain:
    arrays = (each.__arrow_array__() for each in columns if storage_of(each.dtype) is Storage.ARROW)
    return Gain.THIN.in_short_chunks() if any(map(has_short_chunks, arrays)) else Gain.THIN


def _merging(obj: Any, /, right: Any = None, *args: Any, **kwargs: Any) -> float:
    """pandas gets a merge only if its result surely fits in memory."""
    if not isinstance(right, _SIDES):
        return ALWAYS
    is_harmless, rows = len(obj) * len(right) <= _HARMLESS_PAIRS, max(len(obj), len(right))
    if is_harmless and rows < FEWEST_ROWS:
        return 0
    left_keys, right_keys = _merge_keys(obj, right, *args, **kwargs)
    longer = left_keys if rows == len(obj) else right_keys
    keys = _keys([internals.values_of(k) if isinstance(k, pd.Index) else k for k in longer])
    is_text = len(longer) == 1 and keys in (Keys.TEXT, Keys.OBJECTS)
    gain = Gain.LARGE if is_text else Gain.THIN if keys is Keys.ORDERED else Gain.MODEST
    if saving := gain.saving(rows):
        return saving if is_harmless else ALWAYS
    return 0 if _merge_fits(obj, right, *args, **kwargs) else ALWAYS


def _merge_fits(obj: Any, /, right: Any = None, *args: Any, **kwargs: Any) -> bool:
    if not isinstance(right, _SIDES) or len(obj) * len(right) <= _HARMLESS_PAIRS:
        return True
    left_keys, right_keys = _merge_keys(obj, right, *args, **kwargs)
    return any(_is_unique(key, max(len(obj), len(right)) // 4) for key in (*right_keys, *left_keys))


def _merge_keys(
    obj: Any, other: Any, /, how: Any = None, *args: Any, **kwargs: Any
) -> tuple[list[Values], list[Values]]:
    if len(args) > 1 or how == "cross":
        return [], []
    kwargs = {"on": args[0], **kwargs} if args else kwargs
    return _join_keys(obj, other, "left", kwargs), _join_keys(other, obj, "right", kwargs)


def _as_merge(
    other: Any = None, on: Any = None, *args: Any, **kwargs: Any
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """Return the arguments of the merge that a `join` with these is."""
    how = args[0] if args else kwargs.get("how")
    return (other, how), {"left_on": on, "left_index": on is None, "right_index": True}


def _searching(obj: Any, /, *args: Any, **kwargs: Any) -> Gain:
    """Without strings to hash, pandas takes one quick pass over both sides."""
    by = kwargs.get("by", kwargs.get("left_by"))
    is_text = by is not None and _keys(_columns(obj, by)) is Keys.TEXT
    return Gain.MODEST if is_text else Gain.THIN


def _concatenating(obj: Any, /, *args: Any, axis: Any = 0, **kwargs: Any) -> Gain:
    """pandas copies nothing side by side, and only lists the chunks of Arrow's arrays."""
    is_copied = isinstance(axis, int | str) and axis in (0, "index")
    has_arrow = any(storage_of(each.dtype) is Storage.ARROW for each in _columns(obj))
    return Gain.THIN if is_copied and not has_arrow else Gain.NONE


def _may_not_fit(obj: Any, keys: Sequence[Values]) -> bool:
    """pandas gets a reshape only if a column for each of these keys is likely to fit in memory."""
    width = 1.0
    for values in keys:
        few = pd.Series(sample(values), copy=False)
        counts = few.astype(str).value_counts() if few.dtype == object else few.value_counts()
        width *= len(counts) + (counts == 1).sum() * len(values) / max(len(few), 1)
    return 8 * len(obj) * min(width, len(obj)) > host_bytes() / 4


def _pivoted(position: int, obj: Any, /, *args: Any, **kwargs: Any) -> list[Values]:
    labels = args[position] if args[position:] else kwargs.get("columns")
    return [] if labels is None else _columns(obj, labels)


def _encoded(obj: Any, /, *args: Any, columns: Any = None, **kwargs: Any) -> list[Values]:
    is_chosen = obj.ndim == 1 or columns is not None
    return [each for each in _columns(obj, columns) if is_chosen or each.dtype.kind in "OU"]


def _unstacked(obj: Any, /, level: Any = -1, *args: Any, **kwargs: Any) -> list[Values]:
    levels, names = level if isinstance(level, list) else [level], obj.index.names
    wanted = {each for each in levels if isinstance(each, str | int)}
    every = enumerate(getattr(obj.index, "codes", []) if len(names) > 1 else [])
    return [codes for at, codes in every if wanted & {at, at - len(names), names[at]}]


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


def _columns(obj: Any, labels: Any = None) -> list[Values]:
    """Return the arrays that these labels name, or all. Keys of other sorts are left out."""
    column = partial(internals.column_values, obj)
    if labels is None:
        return [column(at) for at in range(len(obj.columns) if obj.ndim == 2 else 1)]
    found = []
    for label in labels if isinstance(labels, list) else [labels]:
        if isinstance(label, pd.Series | pd.Index):
            found.append(internals.values_of(label))
        elif isinstance(label, np.ndarray):
            found += [label] if label.shape == (len(obj),) else []
        elif obj.ndim == 2 and isinstance(label, str | int) and label in obj.columns:
            position = obj.columns.get_loc(label)
            found += [column(position)] if isinstance(position, int) else []
    return found


def _keys(columns: Sequence[Values]) -> Keys:
    if len(columns) != 1:
        return Keys.TEXT if columns else Keys.DISTINCT
    (values,) = columns
    match storage_of(values.dtype):
        case Storage.OPAQUE:
            return Keys.OBJECTS
        case Storage.ARROW:
            return keys_in_arrow(values.__arrow_array__())
        case Storage.CATEGORY:
            return Keys.CODES
        case Storage.MASKED:
            return keys_in_numpy(internals.numbers_of(values))
    return keys_in_numpy(values if isinstance(values, np.ndarray) else internals.ticks_of(values))


# The most that each family of methods gains, and what judges a call with enough rows for that.
_FAMILIES: dict[str, tuple[Gain, Callable[..., Gain] | None]] = {
    "dt.tz_convert": (Gain.NONE, None),
    "sort_values": (Gain.LARGE, _sorting),
    "sort_index": (Gain.LARGE, _sorting_labels),
    "argsort rank": (Gain.LARGE, _ranking),
    "groupby": (Gain.LARGE, _grouping),
    "resample": (Gain.LARGE, _resampling),
    "duplicated drop_duplicates unique nunique factorize value_counts": (Gain.MODEST, _hashing),
    "query eval nlargest nsmallest median": (Gain.MODEST, None),
    "str.contains str.match str.fullmatch str.count str.replace": (Gain.MODEST, None),
    "str.extract": (Gain.LARGE, None),
    "pd.to_numeric pd.to_datetime dt.strftime": (Gain.LARGE, None),
    "str.split str.rsplit str.cat": (Gain.LARGE, None),
    "str.lower str.upper str.swapcase str.capitalize str.title": (Gain.MODEST, _of_text),
    "str.casefold str.rfind str.removeprefix str.removesuffix": (Gain.MODEST, _of_text),
    "filter": (Gain.THIN, _filtering),
    "__getitem__ loc": (Gain.THIN, _subscripting),
    "dropna": (Gain.THIN, _dropping),
    "isin assign __setitem__ astype where mask between str dt": (Gain.THIN, _streaming),
    "clip cummin cummax expanding ewm np": (Gain.THIN, _streaming),
    "abs round cumsum cumprod shift diff pct_change": (Gain.BY_THREADS, _in_numpy),
    "ffill bfill": (Gain.BY_THREADS, _carrying),
    "isna isnull notna notnull": (Gain.BY_THREADS, _testing),
    "fillna combine_first": (Gain.THIN, _filling),
    "apply map": (Gain.LARGE, _mapping),
    "replace": (Gain.MODEST, _replacing),
    "pd.cut pd.qcut rolling": (Gain.MODEST, None),
    "pd.crosstab": (Gain.LARGE, None),
    "pivot_table pd.pivot_table pd.get_dummies": (Gain.MODEST, None),
    "pivot pd.pivot unstack describe quantile corr cov skew": (Gain.THIN, None),
    "pd.merge_asof": (Gain.MODEST, _searching),
    "melt pd.melt pd.concat": (Gain.THIN, _concatenating),
    "sum prod mean var std sem min max count any all": (Gain.THIN, _streaming),
}
_OF_FRAMES = {name: rule for names, rule in _FAMILIES.items() for name in names.split()}
# In a pipeline these also spare the columns before them. Alone, NumPy's one pass is hard to beat.
_ALONE = dict.fromkeys(["sum", "prod", "mean", "min", "max", "count"], Gain.BY_THREADS)
_ALONE |= dict.fromkeys(["any", "all"], Gain.NONE)
# The methods that make a column for each distinct key, and what finds those keys.
_WIDENING: dict[str, Callable[..., Sequence[Values]]] = {
    "pivot": partial(_pivoted, 0),
    "pivot_table": partial(_pivoted, 2),
    "crosstab": partial(_pivoted, 0),
    "get_dummies": _encoded,
    "unstack": _unstacked,
}
# pandas sorts within groups for these, or calls Python for each group.
_OF_GROUPS = dict.fromkeys(
    ["rank", "rolling", "expanding", "ewm", "resample", "quantile", "nunique"], Gain.LARGE
)
