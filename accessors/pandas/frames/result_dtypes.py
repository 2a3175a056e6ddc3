"""The dtypes that pandas gives to computed columns, many of which depend on the values."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ....plan.interning import Name
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.missing import validity_of
from ....table.columns.narrowing import converted, fits, with_nan
from ....table.columns.operands import FLOAT64, INT64
from ....table.groupby.aggregations import IN_PANDAS
from ....table.groupby.definition import Gives
from ....table.specs import Reduction
from ..internals import REDUCES_IN_ARROW
from . import quirks
from .columns import (
    Dtype,
    Storage,
    fixed_arrays,
    is_text,
    nan_is_missing,
    number_dtype,
    storage_of,
    with_numbers,
)

# pandas keeps a float32 result if rounding to it moves no value by more than this.
_FLOAT32_SLACK = 5e-4


class DtypeRule(NamedTuple):
    """How a computed column gets its dtype.

    Attributes:
        dtype: The dtype, unless NumPy integers or bool have to hold a missing value: then float64.
        narrower: A dtype that is used instead if it holds every value.
        block: Columns that share this are only narrowed together, as pandas does those that
            it stores in one array.
        boxes_bool: Whether NumPy bool that has to hold a missing value becomes object instead.
        keeps_nan: Whether a NaN in nullable floats was moved, not computed, and so is no gap.
        as_stored: Whether `narrower` is used only if the column has that dtype already.
        had_gaps: Whether NumPy integers had a missing value in rows that have since been dropped.
        is_small: Whether these are integers that float64 holds exactly.
    """

    dtype: Dtype
    narrower: Dtype | None = None
    block: Hashable = None
    boxes_bool: bool = False
    keeps_nan: bool = False
    as_stored: bool = False
    had_gaps: bool = False
    is_small: bool = False


def gapped_rule(dtype: Dtype, move: Hashable = None) -> DtypeRule:
    """Return the rule for values that are moved to other rows, which may leave some without.

    Columns with the same `move` have their gaps in the same rows.
    """
    return DtypeRule(dtype, block=move, boxes_bool=True, keeps_nan=True)


def reduction_rule(kind: str, dtype: Dtype) -> DtypeRule:
    """Return the rule for reducing values of this dtype, or raise UnsupportedError."""
    if kind in ("count", "size"):
        return DtypeRule(_count_dtype(kind, dtype))
    numbers = number_dtype(dtype)
    match IN_PANDAS[kind][1].gives.get(_kind_of(dtype)):
        case Gives.SAME:
            return DtypeRule(dtype)
        case Gives.INT64:
            return DtypeRule(with_numbers(dtype, INT64))
        case Gives.FLOAT64:
            return DtypeRule(with_numbers(dtype, FLOAT64))
        case Gives.BOOL:
            return DtypeRule(with_numbers(dtype, np.dtype(bool)))
        case Gives.SAME_IF_IT_FITS if numbers is not None:
            if numbers.itemsize == 8:
                return DtypeRule(dtype)
            return DtypeRule(with_numbers(dtype, np.dtype(f"{numbers.kind}8")), dtype)
    raise UnsupportedError(f"the {kind} of {dtype} values")


def aggregation_rule(name: str, how: Reduction, dtype: Dtype, has_empty_groups: bool) -> DtypeRule:
    """As `reduction_rule`, for all that a groupby has under pandas' `name`."""
    kind, is_arrow = _kind_of(dtype), isinstance(dtype, pd.ArrowDtype)
    may_lack = not how.skip_missing or how.min_count or has_empty_groups
    if may_lack and name in ("sum", "min", "max", "first", "last") and is_reduced_in_python(dtype):
        raise UnsupportedError(f"`skipna`, `min_count` or empty groups with {dtype} values")
    match name:
        case "first" | "last" if is_arrow and kind == "f" and REDUCES_IN_ARROW:
            return DtypeRule(dtype, keeps_nan=True)
        case "nunique":
            return DtypeRule(INT64)
        case "corr" | "cov" if kind in ("b", "i", "u", "f"):
            return DtypeRule(FLOAT64)
        case "idxmin" | "idxmax" if kind in (*"biufMm", "ordered"):
            # Without `skipna`, pandas also refuses a missing value that is in no group.
            is_whole = isinstance(dtype, np.dtype) and kind in "biu"
            is_safe = how.skip_missing or (is_whole and not quirks.idxmin_needs_skipna())
            if is_safe and not (is_arrow and kind == "ordered"):
                return DtypeRule(INT64)
        case "quantile" if kind in ("i", "u", "f", "M", "m"):
            if (REDUCES_IN_ARROW or not is_arrow) and not (how.picks and has_empty_groups):
                return DtypeRule(_quantile_dtype(dtype, how.picks))
        case "sum" if is_decimal(dtype) and REDUCES_IN_ARROW:
            return DtypeRule(type(dtype)(pa.decimal128(38, dtype.pyarrow_dtype.scale)))
        case "sum" | "mean" if is_decimal(dtype) and (name == "sum" or REDUCES_IN_ARROW):
            return DtypeRule(dtype)
        case _ if name in ("count", "size") or (name in IN_PANDAS and IN_PANDAS[name][1].gives):
            return reduction_rule(name, dtype)
    raise UnsupportedError(f"this {name} of {dtype} values")


def is_reduced_in_python(dtype: Dtype) -> bool:
    """Whether pandas makes Python objects of such Arrow values to reduce their groups."""
    is_arrow = isinstance(dtype, pd.ArrowDtype)
    return is_arrow and _kind_of(dtype) == "ordered" and not REDUCES_IN_ARROW


def is_decimal(dtype: Dtype) -> bool:
    """Whether these are decimal128 values in Arrow."""
    return isinstance(dtype, pd.ArrowDtype) and pa.types.is_decimal128(dtype.pyarrow_dtype)


def settle(
    columns: Mapping[Name, tuple[Loaded, DtypeRule]],
) -> dict[Name, tuple[Loaded, Dtype]]:
    """Apply each column's rule to its values. Return the column, cast, with its pandas dtype."""
    blocks = {
        name: name if rule.block is None else ("block", rule.block)
        for name, (_, rule) in columns.items()
    }
    too_wide = {
        blocks[name]
        for name, (column, rule) in columns.items()
        if rule.narrower is not None and not _fits(column, rule)
    }
    return {
        name: _cast(
            column,
            rule.dtype if rule.narrower is None or blocks[name] in too_wide else rule.narrower,
            rule,
        )
        for name, (column, rule) in columns.items()
    }


def _kind_of(dtype: Dtype) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return "ordered" if dtype.ordered else "other"
    if isinstance(dtype, pd.PeriodDtype):
        return "ordered"
    if is_text(dtype):
        return "other" if isinstance(dtype, np.dtype) else "text"
    numbers = number_dtype(dtype)
    if numbers is not None:
        return "half" if numbers == np.float16 else numbers.kind
    if storage_of(dtype) is Storage.TIME:
        return dtype.kind
    if storage_of(dtype) is Storage.ARROW:
        return "ordered"
    return "other" if dtype.kind == "O" else "opaque"


def _quantile_dtype(dtype: Dtype, picks: bool) -> Dtype:
    if storage_of(dtype) is Storage.NUMPY:
        return INT64 if picks and dtype.kind != "f" else FLOAT64
    return dtype if picks or dtype.kind in "fmM" else with_numbers(dtype, FLOAT64)


def _count_dtype(kind: str, dtype: Dtype) -> Dtype:
    """Counts are as nullable as what is counted."""
    if isinstance(dtype, pd.StringDtype):
        is_nullable = kind == "size" and dtype.storage == "pyarrow" and dtype.na_value is pd.NA
        return pd.Int64Dtype() if is_nullable else INT64
    return with_numbers(dtype, INT64)


def _fits(column: Loaded, rule: DtypeRule) -> bool:
    numbers = number_dtype(rule.narrower)
    assert isinstance(column, FixedColumn)
    assert numbers is not None
    return column.dtype == numbers if rule.as_stored else fits(column, numbers, _FLOAT32_SLACK)


def _cast(column: Loaded, dtype: Dtype, rule: DtypeRule) -> tuple[Loaded, Dtype]:
    if not isinstance(column, FixedColumn):
        return column, dtype
    values, validity = fixed_arrays(column)
    storage, numbers = storage_of(dtype), number_dtype(dtype)
    if storage is Storage.TIME and values.dtype.kind == "f":
        unit, _ = np.datetime_data(dtype.base)
        return FixedColumn(values.astype(f"m8[{unit}]").view(dtype.base)), dtype
    if numbers is None:
        return column, dtype
    if rule.had_gaps:
        floats = converted(values, FLOAT64) if validity is None else with_nan(column)
        return FixedColumn(floats), FLOAT64
    if storage is Storage.NUMPY and numbers.kind != "f" and validity is not None:
        if not validity.all():
            if rule.boxes_bool and numbers.kind == "b":
                objects = np.where(validity, values.astype(object), np.nan)
                return FixedColumn(objects), objects.dtype
            return FixedColumn(with_nan(column)), FLOAT64
    elif (
        storage is not Storage.NUMPY
        and numbers.kind == "f"
        and nan_is_missing()
        and not rule.keeps_nan
    ):
        known = validity_of(FixedColumn(values, validity, sentinel=values.dtype.kind == "f"))
        return FixedColumn(converted(values, numbers), known), dtype
    return FixedColumn(converted(values, numbers), validity), dtype
