"""Bringing the states of partitions to one dtype, where those of a column differ.

A missing value makes floats of a partition's integers, and objects of its bools. Which partitions
have one is known only once they have been aggregated.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...table.columns.layouts import FixedColumn, Loaded
from ...table.columns.missing import validity_of
from ...table.groupby.partials import Partial
from ..pandas.frames.columns import is_stored_alike, number_dtype
from ..pandas.frames.row_labels import all_level_values
from .stages import Rows


def without_objects(rows: Rows, meta: Rows) -> Rows:
    """Convert the columns of objects that are described as something else."""
    rows = rows.copy(deep=False)
    for at, (own, described) in enumerate(zip(rows.dtypes, meta.dtypes, strict=True)):
        if own == np.dtype(object) != described:
            rows.isetitem(at, rows.iloc[:, at].astype(_with_missing(described)))
    if rows.index.dtype == np.dtype(object) != meta.index.dtype:
        rows.index = rows.index.astype(_with_missing(meta.index.dtype))
    return rows


def _with_missing(dtype: Any) -> Any:
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biu":
        return dtype
    return "boolean" if dtype.kind == "b" else np.float64


def same_dtypes(first: Rows, second: Rows) -> bool:
    """Whether two frames' columns and index levels have the same dtypes."""
    pairs = zip(_fields(first), _fields(second), strict=True)
    return all(is_stored_alike(a.dtype, b.dtype) for a, b in pairs)


def common_schema(schemas: Sequence[Rows]) -> Rows:
    """Return the empty frame with the dtypes that pandas gives all these together.

    Raises:
        ValueError: A column differs in more than the type of its numbers.
    """
    whole: Rows = pd.concat(schemas)
    for common, *fields in zip(_fields(whole), *map(_fields, schemas), strict=True):
        first = fields[0].dtype
        other = next((x.dtype for x in fields if not is_stored_alike(first, x.dtype)), None)
        is_free = number_dtype(common.dtype) is not None or isinstance(common.dtype, pd.StringDtype)
        if other is not None and not is_free and isinstance(common, pd.Series):
            raise ValueError(
                f"the column {common.name!r} is {first!r} in one partition and {other!r} in "
                "another; give it one dtype with `astype`"
            )
    return whole


def widened(groups: Partial, model: Partial) -> Partial:
    """Return states in the dtypes of `model`, which is the same aggregation of no rows.

    The last outputs are means, one for each sum, whose states stand in for a sum of integers.
    """
    sums = [at for at, output in enumerate(groups.outputs) if output.how.kind == "sum"]
    spares = dict(zip(sums, groups.outputs[len(groups.outputs) - len(sums) :], strict=True))
    parts = list(model.parts)
    for at, (own, wanted) in enumerate(zip(groups.outputs, model.outputs, strict=True)):
        if own.part is None or wanted.part is None:
            continue
        part, measure = groups.parts[own.part], model.parts[wanted.part].measure
        if type(part.measure) is not type(measure):
            part = groups.parts[spares[at].part]  # type: ignore[index]
        column = _cast(part.measure.column, measure.column)
        parts[wanted.part] = replace(part, measure=replace(measure, column=column))
    keys = [_cast(*pair) for pair in zip(groups.keys, model.keys, strict=True)]
    return replace(groups, keys=keys, parts=parts, outputs=model.outputs)


def _cast(column: Loaded, model: Loaded) -> Loaded:
    if not (isinstance(column, FixedColumn) and isinstance(model, FixedColumn)):
        return column
    values, validity = column.values.astype(model.dtype), validity_of(column)  # type: ignore[union-attr]
    if model.sentinel and validity is not None and values.dtype.kind == "f":
        values = np.where(np.asarray(validity), values, np.nan)
    return FixedColumn(values, validity, model.sentinel)


def _fields(rows: Rows) -> list[pd.Series | pd.Index]:
    return [*(column for _, column in rows.items()), *all_level_values(rows.index)]
