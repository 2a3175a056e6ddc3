"""`merge`: the right side goes whole to every partition, or both are shuffled by their keys."""

from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from ...runtime.errors import UnsupportedError
from ..dispatch.refusals import require_no_more
from ..pandas.frames.columns import is_text, values_dtype
from . import exchange, text
from .sorting import partition_count, sort_values
from .stages import Collection, Rows, as_one, each, joined, meta_of, one_row, reduced

_KEEPS_LEFT_ORDER = ("inner", "left", "left_anti", "cross")
_LEFT_MAY_REPEAT = (None, "m:1", "many_to_one", "m:m", "many_to_many")
_PASSED_ON = ("suffixes", "indicator", "validate")
_SIDES = "gpuops: the sides of each row"


def merge(
    left: Collection,
    right: Any,
    how: Any = "inner",
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: Any = False,
    right_index: Any = False,
    *,
    sort: Any = False,
    broadcast: bool | None = None,
    npartitions: int | None = None,
    **keywords: Any,
) -> Collection:
    """Join with a pandas or Dask DataFrame or Series."""
    if left.ndim == 1:
        raise UnsupportedError("a Series on the left")
    if how == "leftsemi":
        raise UnsupportedError("a semi join")
    require_no_more((), {name: x for name, x in keywords.items() if name not in _PASSED_ON})
    right = _as_collection(right)
    is_by_index = left_index or right_index
    if how != "cross" and not is_by_index and all(x is None for x in (on, left_on, right_on)):
        on = list(left.columns.intersection(right.columns)) or None
    labels = _key_labels(left, right, on, left_on, right_on)
    keywords |= {"how": how, "on": on, "left_on": left_on, "right_on": right_on}
    keywords |= {"left_index": left_index, "right_index": right_index}
    meta = _outline(one_row(left), one_row(right), keywords)
    if sort and on is None:
        raise UnsupportedError("`sort` without `on`")
    renumber = not is_by_index and meta.index.names == [None]

    can_broadcast = how in _KEEPS_LEFT_ORDER and keywords.get("validate") in _LEFT_MAY_REPEAT
    can_broadcast &= not left_index or right_index
    if how == "cross" or (can_broadcast and (broadcast or right.npartitions == 1)):
        whole = right if right.npartitions == 1 else reduced(right, joined, meta=meta_of(right))
        if how == "left_anti" and renumber and not sort:
            return _without_partner(left, whole, keywords, meta)
        result, met = each(partial(_merge, keywords), left, whole, meta=meta), [left]
    else:
        # A key that the two sides might hash differently has no say in where a row goes.
        hashed = [exchange.hash_alike(*pair) for pair in _key_dtypes(left, right, labels)]
        count = partition_count(npartitions, max(left.npartitions, right.npartitions))
        sides = zip((left, right), labels, strict=True)
        met = [exchange.by_keys(side, x, count, hashed) for side, x in sides]
        result = each(
            partial(_merge_packed, keywords, meta_of(left), meta_of(right)), *met, meta=meta
        )
    result = as_one(result, renumber=renumber and not sort, sources=met)
    return sort_values(result, on, ignore_index=renumber) if sort else result


def check_merge_for_dask(
    left: Collection,
    right: Any,
    how: Any = "inner",
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: Any = False,
    right_index: Any = False,
    *args: Any,
    **keywords: Any,
) -> None:
    """Raise UnsupportedError if Dask's own merge could lose rows.

    Its shuffle hashes a key's bits, so equal keys of two dtypes part, unless both are numbers.
    """
    if left.ndim == 1:
        return
    right = _as_collection(right)
    if right.npartitions == 1 and (left.npartitions == 1 or how in ("inner", "left", "leftsemi")):
        return
    if not (left_index or right_index) and all(x is None for x in (on, left_on, right_on)):
        on = list(left.columns.intersection(right.columns))
    for a, b in _key_dtypes(left, right, _key_labels(left, right, on, left_on, right_on)):
        a, b = values_dtype(a), values_dtype(b)
        are_numbers = all(isinstance(x, np.dtype) and x.kind in "iuf" for x in (a, b))
        if a != b and not are_numbers and not (is_text(a) and is_text(b)):
            raise UnsupportedError(
                f"Dask would lose rows by merging keys of dtypes {a} and {b}; "
                "give them one dtype with `astype`"
            )


def check_join_for_dask(
    left: Collection, other: Any, on: Any = None, how: Any = "left", *args: Any, **keywords: Any
) -> None:
    """Raise UnsupportedError if Dask's own `join` could lose rows."""
    for right in other if isinstance(other, list) else [other]:
        check_merge_for_dask(left, right, how, left_on=on, right_index=True)


def _key_labels(
    left: Collection, right: Collection, on: Any, left_on: Any, right_on: Any
) -> list[exchange.Labels]:
    given = [left_on, right_on] if on is None else [on, on]
    first, second = (meta_of(side).index.names for side in (left, right))
    if all(x is None for x in given) and first != second and len(first) + len(second) > 2:
        given = [[name for name in first if name in second] or None] * 2  # as pandas pairs levels
    sides = zip((left, right), given, strict=True)
    return [None if x is None else exchange.labels_of(side, x) for side, x in sides]


def _key_dtypes(
    left: Collection, right: Collection, labels: list[exchange.Labels]
) -> list[tuple[Any, ...]]:
    sides = zip((left, right), labels, strict=True)
    return list(zip(*(exchange.keys_of(meta_of(s), x).dtypes for s, x in sides), strict=False))


def _as_collection(right: Any) -> Collection:
    if not isinstance(right, pd.DataFrame | pd.Series | dd.DataFrame | dd.Series):
        raise TypeError(f"Can only merge with a DataFrame or a Series, not {type(right).__name__}")
    if right.ndim == 1 and right.name is None:
        raise ValueError("Cannot merge a Series without a name")
    right = right.to_frame() if isinstance(right, pd.Series | dd.Series) else right
    return right if isinstance(right, dd.DataFrame) else _lone_partition(text.as_dask_reads(right))


def _lone_partition(rows: Rows) -> Collection:
    """Unlike `from_pandas`, this takes any index, and leaves Python objects as they are."""
    with dask.config.set({"dataframe.convert-string": False}):
        whole = dask.delayed(rows.copy(deep=False))
        return dd.from_delayed([whole], rows.iloc[:0], verify_meta=False)


def _outline(left: Rows, right: Rows, keywords: dict[str, Any]) -> Rows:
    """Describe the result, with the dtypes that it has if every row finds a partner.

    Dask's shuffle and `to_parquet` cast to the description, so a wider one would round integers.
    """
    right = _with_keys_of(left, right, keywords)
    meta = left.merge(right, **keywords).iloc[:0]
    if keywords["how"] == "cross":
        return meta
    matched = left.merge(right, **keywords | {"how": "inner"})
    return meta.astype({x: dtype for x, dtype in matched.dtypes.items() if dtype.kind in "biu"})


def _without_partner(
    left: Collection, right: Collection, keywords: dict[str, Any], meta: Rows
) -> Collection:
    """pandas labels the rows of an anti join by their places in the left join."""
    indicator = keywords.get("indicator") or _SIDES
    keywords = keywords | {"how": "left", "indicator": indicator}
    everything = each(partial(_merge, keywords), left, right, meta=meta)
    label = "_merge" if indicator is True else indicator
    return each(partial(_left_only, label), as_one(everything, renumber=True), meta=meta)


def _left_only(label: str, rows: Rows) -> Rows:
    return rows.gpu.filter(rows[label] == "left_only").drop(columns=_SIDES, errors="ignore")


def _merge(keywords: dict[str, Any], left: Rows, right: Rows) -> Rows:
    return left.gpu.merge(_with_keys_of(left, right, keywords), **keywords)


def _with_keys_of(left: Rows, right: Rows, keywords: dict[str, Any]) -> Rows:
    """Give the right side's keys of text the left's dtype, or pandas would make objects of both."""
    if keywords["how"] == "cross":
        return right
    given = [keywords[own if keywords["on"] is None else "on"] for own in ("left_on", "right_on")]
    left_on, right_on = (x if x is None or isinstance(x, list) else [x] for x in given)
    return text.with_key_dtypes(right, right_on, exchange.keys_of(left.iloc[:0], left_on).dtypes)


def _merge_packed(
    keywords: dict[str, Any], left_meta: Rows, right_meta: Rows, left: Rows, right: Rows
) -> Rows:
    left, right = exchange.unpack(left, left_meta)[0], exchange.unpack(right, right_meta)[0]
    return _merge(keywords, left, right)
