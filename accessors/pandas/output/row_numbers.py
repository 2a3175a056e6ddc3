"""Having pandas carry a column of row numbers through a step, which tells where each row went."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

# These treat the other columns alike if there is one more, or else take a `subset`.
_MOVING = {
    *("query", "head", "tail", "sample", "take", "truncate", "sort_values", "sort_index"),
    *("nlargest", "nsmallest", "explode", "set_index", "reset_index"),
}
_WITH_SUBSET = ("dropna", "drop_duplicates")
_SELECTING = ("__getitem__", "loc.__getitem__", "iloc.__getitem__")
JOINING = ("merge", "join")
_LABELS = ("gpuops: row", "gpuops: row of the other side")


def traced(
    name: str,
    rows: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    call: Callable[[Any, Sequence[Any], Mapping[str, Any]], Any],
) -> tuple[Any, list[np.ndarray | None]]:
    """Make the `call` of a method of `rows`, and return its result.

    With it come, if they can be known, the rows of the receiver that the result's are from, and
    those of the other side of a join. -1 stands for none.
    """
    args, kwargs = list(args), dict(kwargs)
    if not _can_number(rows) or not _carries_numbers(name, args, kwargs):
        return call(rows, args, kwargs), [None, None]
    if name in _WITH_SUBSET and not args and kwargs.get("subset") is None:
        kwargs["subset"] = list(rows.columns)
    if name in JOINING:
        holder, key = _place_of_other(args, kwargs)
        holder[key] = (
            _numbered(holder[key], _LABELS[1]) if _can_number(holder[key]) else holder[key]
        )
    result = call(_numbered(rows, _LABELS[0]), args, kwargs)
    found = [result.pop(label) if label in result.columns else None for label in _LABELS]
    return result, [
        None if each is None else each.to_numpy(np.int64, na_value=-1) for each in found
    ]


def other_side(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Return the argument of a join that is its other side."""
    holder, key = _place_of_other(args, kwargs)
    return holder[key] if args else holder.get(key)


def suffixes(name: str, kwargs: Mapping[str, Any]) -> Sequence[str | None]:
    """Return what a join adds to the labels that both its sides have."""
    if name == "join":
        return kwargs.get("lsuffix"), kwargs.get("rsuffix")
    return kwargs.get("suffixes", ("_x", "_y"))


def _place_of_other(args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, Any]:
    return (args, 0) if args else (kwargs, "right" if "right" in kwargs else "other")


def _carries_numbers(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """Whether this call on a DataFrame only moves rows, and does not look at a further column."""
    if name in _SELECTING:
        is_array = isinstance(args[0], np.ndarray | pd.Series) and args[0].ndim == 1
        return len(args) == 1 and (is_array or isinstance(args[0], slice | list))
    if name in JOINING:
        return isinstance(other_side(args, kwargs), pd.DataFrame | pd.Series)
    if kwargs.get("axis") not in (None, 0, "index") or any(each is None for each in args):
        return False
    # An axis may be among any further positional arguments.
    return name in (*_MOVING, *_WITH_SUBSET) and len(args) <= 1 + (
        name in ("nlargest", "nsmallest")
    )


def _can_number(rows: Any) -> bool:
    """Whether these are columns under distinct strings, to which one can be added and dropped."""
    if type(rows) is not pd.DataFrame or type(rows.columns) is not pd.Index:
        return False
    return rows.columns.inferred_type == "string" and rows.columns.is_unique


def _numbered(rows: pd.DataFrame, label: str) -> pd.DataFrame:
    result = rows.copy(deep=False)
    result[label] = np.arange(len(rows))
    return result
