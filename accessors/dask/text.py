"""Keeping text out of columns of Python objects, which Dask's `to_parquet` refuses."""

from collections.abc import Iterable
from typing import Any

import dask
import pandas as pd

from ..pandas.frames.columns import is_text, values_dtype
from .exchange import Labels
from .stages import Rows


def as_dask_reads(rows: Rows) -> Rows:
    """Convert Python strings as `from_pandas` does. Unlike it, leave other objects alone."""
    if dask.config.get("dataframe.convert-string", None) is False:
        return rows
    rows = rows.copy(deep=False)
    for at, (_, column) in enumerate(rows.items()):
        rows.isetitem(at, _without_python_strings(column))
    return _with_levels(rows, list(map(_without_python_strings, _levels(rows))))


def with_key_dtypes(rows: Rows, labels: Labels, dtypes: Iterable[Any]) -> Rows:
    """Convert each key that holds text to its dtype, if that is another one for text."""
    rows, levels = rows.copy(deep=False), _levels(rows)
    for at, (label, dtype) in enumerate(zip(labels or rows.index.names, dtypes, strict=False)):
        if labels and label in rows.columns:
            rows[label] = _converted(rows[label], dtype)
        else:
            level = rows.index.names.index(label) if labels else at
            levels[level] = _converted(levels[level], dtype)
    return _with_levels(rows, levels)


def _without_python_strings(values: Any) -> Any:
    is_wanted = values.dtype == object and pd.api.types.infer_dtype(values) == "string"
    return values.astype("string[pyarrow]") if is_wanted else values


def _converted(key: Any, dtype: Any) -> Any:
    own, wanted = values_dtype(key.dtype), values_dtype(dtype)
    are_text = all(is_text(each) and each.name != "object" for each in (own, wanted))
    return key.astype(wanted) if are_text and own != wanted and key.dtype != dtype else key


def _levels(rows: Rows) -> list[pd.Index]:
    return list(rows.index.levels) if isinstance(rows.index, pd.MultiIndex) else [rows.index]


def _with_levels(rows: Rows, levels: list[pd.Index]) -> Rows:
    is_multi = isinstance(rows.index, pd.MultiIndex)
    return rows.set_axis(rows.index.set_levels(levels) if is_multi else levels[0])
