"""`map` and `replace` with a table of values. pandas is tried on the table's own keys."""

from collections.abc import Callable
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import no_default

from .....plan.dag import Expression
from .....plan.expressions import Literal, call
from .....runtime.errors import UnsupportedError
from .....table.columns.layouts import Column
from .....table.scalar.comparison import COMPARISONS
from .....table.scalar.conditional import WHERE
from .....table.scalar.logic import FILL_MISSING, IS_MISSING, NOT
from .....table.scalar.lookup import LOOKUP, LOOKUP_OR_MISSING, POSITION
from .....table.scalar.nulls import COMPLETE, HAS_VALUE, NOT_EMPTY, SOMEWHERE
from ....dispatch.refusals import require_among
from ...frames.boxed import Boxed
from ...frames.columns import (
    EXACT_IN_FLOAT,
    Dtype,
    Storage,
    from_pandas,
    is_always_filled,
    is_arrow_text,
    is_text,
    storage_of,
)
from ...internals import values_of
from ..conditions import complete, kept_where
from ..terms import Term, integers_or_nan, mismatch
from .branches import applied
from .examples import rehearsed

_COMPARED_KEYS = 4  # More are looked up in a table.
_MOST_REPLACED = 1000  # Trying pandas on them takes a pass for each.


def mapped(term: Term, /, func: Any, na_action: Any = None) -> Term:
    """Translate `term.map(mapping)`, for a dict, a Series or a function."""
    require_among((None, "ignore"), na_action=na_action)
    if type(func) is FunctionType and na_action is None:
        return applied(term, func)
    if type(func) not in (dict, pd.Series) or not len(func):
        raise UnsupportedError(f"mapping by a {type(func).__name__}, or by one that is empty")
    labels = func.index if isinstance(func, pd.Series) else pd.Index([*func], tupleize_cols=False)
    if isinstance(labels, pd.MultiIndex) or labels.hasnans or not labels.is_unique:
        raise UnsupportedError("keys that are missing, repeated or of several levels")
    if storage_of(term.dtype) is Storage.CATEGORY:
        return _mapped_categories(term, func, na_action)
    keys = _keys(term, labels)
    if type(func) is dict:  # pandas would convert it for each try.
        func = rehearsed(pd.Series, [*func.values()], labels)

    def tried(rows: pd.Series) -> pd.Series:
        return rehearsed(rows.map, func, na_action)

    values = tried(keys)
    # Some versions of pandas find a nullable dtype for the result from its values.
    if not isinstance(term.dtype, np.dtype) and not _is_plain(values.dtype):
        raise mismatch("map", term)
    unknown = _unknown(keys)
    dtypes = [tried(each).dtype for each in (pd.concat([keys[:1], unknown]), unknown, keys[:0])]
    places = call(POSITION, complete(term), _column(keys))
    if len(unknown) and dtypes[1] != dtypes[0]:
        places = call(SOMEWHERE, places, call(HAS_VALUE, places), "no value that the mapping has")
    elif dtypes[2] != values.dtype:
        places = call(NOT_EMPTY, places)
    return _looked_up(call(FILL_MISSING, places, -1), values, dtypes[0])


def _mapped_categories(term: Term, func: Any, na_action: Any) -> Term:
    codes = np.arange(len(term.dtype.categories) + 1) - 1
    rows = pd.Series(pd.Categorical.from_codes(codes, dtype=term.dtype))
    values, gapped, empty = (rehearsed(r.map, func, na_action) for r in (rows[1:], rows, rows[:0]))
    if empty.dtype != values.dtype or not len(values):
        raise mismatch("map", term)
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if not _is_plain(values.dtype):
            raise mismatch("map", term)
        return _looked_up(term.expression, values, gapped.dtype)
    if gapped.dtype != values.dtype or (gapped.cat.codes != codes).any():
        raise mismatch("map", term)
    return Term(term.expression, values.dtype)


def _looked_up(places: Expression, values: pd.Series, gapped: Any) -> Term:
    """Return the values at `places`. Those have the dtype `gapped` in pandas if one is -1."""
    dtype: Dtype = values.dtype
    if storage_of(dtype) is Storage.OPAQUE:
        raise UnsupportedError(f"mapping to values of dtype {dtype}")
    found = call(LOOKUP_OR_MISSING, places, _column(values))
    if is_always_filled(dtype) and dtype.kind != "b" and gapped == np.float64:
        return replace(integers_or_nan(found, dtype), are_small=_are_small(values.to_numpy()))
    if is_always_filled(dtype):
        return Term(call(COMPLETE, found), dtype)
    if gapped != dtype:
        raise UnsupportedError(f"mapping to values of dtype {dtype}")
    return Term(found, dtype)


def replaced(term: Term, /, to_replace: Any, value: Any = no_default) -> Term:
    """Translate `term.replace(old, new)`, for scalars, lists or a dict that keep the dtype."""
    olds = [*to_replace] if type(to_replace) in (dict, list) else [to_replace]
    news = [*to_replace.values()] if type(to_replace) is dict else value
    news = news if type(news) is list else [news]
    if not 0 < len(olds) <= _MOST_REPLACED or not all(map(pd.api.types.is_scalar, olds + news)):
        raise UnsupportedError(f"replacing other than 1 to {_MOST_REPLACED} scalars")
    if any(isinstance(each, bool | np.bool_) or pd.isna(each) for each in olds):
        raise UnsupportedError("replacing bool or missing values")
    keys = _keys(term, pd.Index(olds).unique())
    arguments = (to_replace,) if value is no_default else (to_replace, value)
    values = rehearsed(keys.replace, *arguments)
    result, is_blank = term, values.isna().to_numpy()
    if values.dtype != term.dtype:  # NaN makes floats of integers, but only once it is used.
        kept = rehearsed(keys[~is_blank].replace, *arguments)
        if not (term.dtype == np.int64 == kept.dtype and values.dtype == np.float64):
            raise mismatch("replace", term)
        values = kept
    else:
        values = values[~is_blank]
    own = complete(term)
    if len(values):
        result = Term(_replaced(own, keys[~is_blank], values), term.dtype)
    if is_blank.any():
        result = kept_where(result, _is_none_of(own, keys[is_blank]), no_default)
    return result


def _replaced(own: Expression, keys: pd.Series, values: pd.Series) -> Expression:
    if _are_compared(keys):
        result = own
        for at, new in enumerate(_numbers(values)):
            result = call(WHERE, result, _is_none_of(own, keys[at : at + 1]), Literal(new))
        return result
    places = call(POSITION, own, _column(keys))
    new = call(LOOKUP, call(FILL_MISSING, places, 0), _column(values))
    return call(WHERE, own, call(IS_MISSING, places), new)


def _is_none_of(own: Expression, keys: pd.Series) -> Expression:
    if len(keys) > 1 or not _are_compared(keys):
        return call(IS_MISSING, call(POSITION, own, _column(keys)))
    is_key = call(COMPARISONS["=="], own, Literal(_numbers(keys)[0]))
    return call(
        NOT, is_key if isinstance(keys.dtype, np.dtype) else call(FILL_MISSING, is_key, False)
    )


def _are_compared(keys: pd.Series) -> bool:
    return len(keys) <= _COMPARED_KEYS and not is_text(keys.dtype)


def _keys(term: Term, labels: pd.Index) -> pd.Series:
    """Return the labels that the column might hold, in its dtype."""
    dtype, numbers = term.dtype, term.numbers
    keys = None
    if is_arrow_text(dtype) and not isinstance(dtype, Boxed):
        # pandas' table of strings ends a key at its first NUL.
        is_plain = isinstance(labels.dtype, pd.StringDtype) and not labels.str.contains("\0").any()
        keys = pd.Series(labels, dtype=dtype) if is_plain else None
    elif numbers is not None and isinstance(labels.dtype, np.dtype) and not term.in_arrow:
        given, kinds = labels.to_numpy(), numbers.kind + labels.dtype.kind
        is_number = kinds in ("ii", "ui", "if", "uf") or (
            numbers == np.float64 and kinds[1] in "if"
        )
        is_exact = is_number and (_are_small(given) or labels.dtype == dtype)
        if is_exact or (kinds == "bb" and isinstance(dtype, np.dtype)):
            with np.errstate(invalid="ignore"):
                held = given.astype(numbers)
            keys = pd.Series(held[held == given], dtype=dtype)
    if keys is None or not len(keys):
        raise UnsupportedError(f"keys of dtype {labels.dtype} for {dtype} values")
    return keys.rename(None)


def _unknown(keys: pd.Series) -> pd.Series:
    """Return a row that no key matches, or none if the dtype has no other value."""
    if not is_always_filled(keys.dtype):
        return keys[:0].reindex([0])
    some = np.arange(len(keys) + 1).astype(keys.to_numpy().dtype)
    return pd.Series(some[~np.isin(some, keys)][:1])


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) or (is_text(dtype) and dtype == "str")


def _are_small(numbers: np.ndarray) -> bool:
    return bool((np.abs(numbers[np.isfinite(numbers)], dtype=float) < EXACT_IN_FLOAT).all())


def _numbers(values: pd.Series) -> np.ndarray:
    return values.to_numpy(getattr(values.dtype, "numpy_dtype", None))


def _column(values: pd.Series) -> Column:
    return from_pandas(values_of(values))


METHODS: dict[str, Callable[..., Term]] = {"apply": applied, "map": mapped, "replace": replaced}
