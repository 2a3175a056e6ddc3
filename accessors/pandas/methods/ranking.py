"""`rank`, over all rows or within groups."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ....plan.dag import Expression
from ....plan.expressions import Reference, call
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Loaded
from ....table.columns.operands import FLOAT64
from ....table.scalar.arithmetic import CAST
from ....table.scalar.nulls import MISSING_AS_NAN
from ....table.specs import Ordering
from ....table.window.rank import Ranking, rank
from ...dispatch.refusals import require_among
from ..frames import quirks
from ..frames.arguments import along_rows, as_bool, blaming, numeric_positions
from ..frames.columns import Dtype, Storage, storage_of, with_numbers
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.result_dtypes import DtypeRule
from ..groups.grouped import Grouped
from ..groups.windowing import Windows, on_integers, on_times, showing
from ..registry import FRAMES, GROUPS, method


@method(*FRAMES, name="rank")
def rank_all(
    frame: Frame,
    axis: Any = 0,
    method: Any = "average",
    numeric_only: Any = False,
    na_option: Any = "keep",
    ascending: Any = True,
    pct: Any = False,
) -> Frame:
    """Rank the values of each column."""
    along_rows(axis)
    how = _ranking(method, ascending, na_option, pct)
    positions = numeric_positions(frame, range(len(frame.fields)), numeric_only)
    fields = [_ordered(frame, at) for at in positions]
    windows = Windows(frame)
    if frame.is_series:
        (field,) = fields
        ranks = [_ranks(windows, field.name, how, _series_dtype(field.dtype, how))]
    else:
        ranks = [_ranks(windows, each, how, FLOAT64) for each in _as_one_array(fields)]
    return showing(windows.frame(), positions, ranks)


@method(*GROUPS, name="rank")
def rank_in_groups(
    grouped: Grouped,
    method: Any = "average",
    ascending: Any = True,
    na_option: Any = "keep",
    pct: Any = False,
) -> Frame:
    """Rank the values of each column within each group."""
    how = _ranking(method, ascending, na_option, pct)
    positions, windows = grouped.value_positions(), Windows(grouped)
    fields = [_ordered(grouped.frame, at) for at in positions]
    ranks = [_ranks_in_groups(windows, field, how) for field in fields]
    return showing(windows.frame(), positions, ranks).without_attrs()


def _ranking(ties: Any, ascending: Any, na_option: Any, pct: Any) -> Ranking:
    require_among(("average", "min", "max", "first", "dense"), method=ties)
    require_among(("keep", "top", "bottom"), na_option=na_option)
    ordering = Ordering(
        not as_bool("ascending", ascending), na_option == "top", nan_beside_missing=True
    )
    return Ranking(ties, ordering, na_option != "keep", as_bool("pct", pct))


def _ranks(
    windows: Windows, values: Any, how: Ranking, dtype: Dtype, ranker: Callable[..., Loaded] = rank
) -> Field:
    return windows.field(DtypeRule(dtype), partial(ranker, how=how), values, sorts=True)


def _ranks_in_groups(windows: Windows, field: Field, how: Ranking) -> Field:
    storage = storage_of(field.dtype)
    if storage is Storage.TIME:
        return _ranks(windows, field.name, how, FLOAT64, partial(on_times, rank))
    is_long = field.dtype.kind in "iu" and field.dtype.itemsize == 8
    may_round = is_long and (storage is Storage.NUMPY or quirks.widens_nullable_integers())
    ranker: Callable[..., Loaded] = partial(on_integers, rank) if may_round else rank
    return _ranks(windows, field.name, how, _grouped_dtype(field.dtype), ranker)


def _ordered(frame: Frame, position: int) -> Field:
    field = frame.fields[position]
    if isinstance(field.dtype, pd.CategoricalDtype) and not field.dtype.ordered:
        with blaming(frame, position):
            raise UnsupportedError("categories that have no order")
    return field


def _as_one_array(fields: Sequence[Field]) -> list[Expression]:
    """Return the columns as in `DataFrame.values`, where integers can become floats and tie."""
    dtypes = [field.dtype for field in fields]
    if any(isinstance(dtype, pd.CategoricalDtype) for dtype in dtypes):
        raise UnsupportedError("a categorical column, which pandas ranks by its values")
    columns: list[Expression] = [
        call(MISSING_AS_NAN, Reference(field.name))
        if _may_hold_nan(field.dtype)
        else Reference(field.name)
        for field in fields
    ]
    are_numbers = dtypes and all(isinstance(d, np.dtype) and d.kind in "iuf" for d in dtypes)
    if not are_numbers or np.result_type(*dtypes).kind != "f":
        return columns
    return [
        call(CAST, column, FLOAT64) if dtype.kind != "f" and dtype.itemsize == 8 else column
        for column, dtype in zip(columns, dtypes, strict=True)
    ]


def _may_hold_nan(dtype: Dtype) -> bool:
    """Whether these are floats among which a NaN is not missing, until they leave their array."""
    return dtype.kind == "f" and storage_of(dtype) in (Storage.MASKED, Storage.ARROW)


def _series_dtype(dtype: Dtype, how: Ranking) -> Dtype:
    is_whole = how.ties != "average" and not how.as_fraction
    if isinstance(dtype, pd.StringDtype):
        if dtype.storage == "python" or dtype.na_value is not pd.NA:
            return FLOAT64
        return pd.Float64Dtype()
    if isinstance(dtype, pd.ArrowDtype) or storage_of(dtype) is Storage.MASKED:
        return with_numbers(dtype, np.dtype(np.uint64) if is_whole else FLOAT64)
    return FLOAT64


def _grouped_dtype(dtype: Dtype) -> Dtype:
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind not in "biuf":
        raise UnsupportedError(f"the rank of {dtype} values in groups")
    return with_numbers(dtype, FLOAT64)
