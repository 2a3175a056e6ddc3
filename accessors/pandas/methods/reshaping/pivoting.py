"""`pivot`, `pivot_table` and `pd.crosstab`: an index or a groupby, and then `unstack`."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .....runtime.errors import UnsupportedError
from .....table.groupby.aggregations import IN_PANDAS
from .....table.specs import Grouping
from ....dispatch.refusals import bad_argument, require_among
from ...frames.aligning import column_of
from ...frames.arguments import require_plain, require_simple_columns
from ...frames.columns import Storage, categorical, fixed_arrays, storage_of
from ...frames.frame import Frame
from ...frames.key_rules import columns_named
from ...frames.outcome import Outcome
from ...frames.row_labels import GroupLabels
from ...groups.aggregation import as_labels
from ...registry import method
from ..aggregating import agg
from ..grouping import groupby, select
from .unstacking import unstacked

_NO_DEFAULT = pd.api.extensions.no_default
_SHARES = {
    "all": lambda table: table / table.sum(axis=1).sum(),
    "columns": lambda table: table / table.sum(),
    "index": lambda table: table.div(table.sum(axis=1), axis=0),
}


@method("DataFrame")
@method("DataFrame", name="pd.pivot", in_pandas=pd.pivot)
def pivot(
    frame: Frame, *, columns: Any, index: Any = _NO_DEFAULT, values: Any = _NO_DEFAULT
) -> Outcome:
    """Put each row's values in the cell that its keys name."""
    rows, across = _labels("index", index), _labels("columns", columns)
    groups = groupby(_checked(frame, [*rows, *across]), [*rows, *across])
    if any(key.dtype.kind == "f" or key.dtype == object for key in groups.keys):
        raise UnsupportedError("keys that are floats or Python objects")
    if values is _NO_DEFAULT:
        long = frame.taken(groups.value_positions())
    elif type(values) is list:
        long = frame.taken([groups.position(each) for each in _labels("values", values)])
        if len({each.dtype for each in long.fields}) > 1 or long.fields[0].dtype.kind not in "iuf":
            raise UnsupportedError("a list of `values` other than numbers of one dtype")
        if storage_of(long.fields[0].dtype) is not Storage.NUMPY:
            raise UnsupportedError("a list of nullable `values`, which pandas makes objects")
        long = replace(long, columns=pd.Index(values))
    else:
        long = frame.series(columns_named(frame, _labels("values", values))[0], None)
    keys = as_labels(groups)
    long = replace(long, index=_Keys(keys, groups.key_names, Grouping()))
    levels = range(len(rows), len(keys))
    return Outcome(lambda: unstacked(long.collect(), levels, None), source=long)


class _Keys(GroupLabels):
    """The labels of rows that are not grouped. Categories are a level as they are."""

    def _code(self, position: int, table: Any) -> tuple[Any, Any]:
        key = self.keys[position]
        if not isinstance(key.dtype, pd.CategoricalDtype):
            return super()._code(position, table)
        every = categorical(np.arange(len(key.dtype.categories)), key.dtype)
        return fixed_arrays(table.columns[key.name])[0], every


@method("DataFrame")
@method("DataFrame", name="pd.pivot_table", in_pandas=pd.pivot_table)
def pivot_table(
    frame: Frame,
    values: Any = None,
    index: Any = None,
    columns: Any = None,
    aggfunc: Any = "mean",
    fill_value: Any = None,
    margins: Any = False,
    dropna: Any = True,
    margins_name: Any = "All",
    observed: Any = True,
    sort: Any = True,
) -> Outcome:
    """Reduce the rows that have the same keys to one cell."""
    require_among((False,), margins=margins)
    require_among((True,), dropna=dropna, sort=sort)
    if fill_value is not None and type(fill_value) not in (int, float):
        raise bad_argument("fill_value", fill_value)
    rows, across = _labels("index", index), [] if columns is None else _labels("columns", columns)
    chosen = [] if values is None else _labels("values", values)
    groups = groupby(
        _checked(frame, [*rows, *across, *chosen]), [*rows, *across], observed=observed
    )
    groups = select(groups, chosen) if chosen else groups
    if not groups.value_positions():
        raise UnsupportedError("no column of values")
    # pandas first takes the columns that it needs, which regroups those of one dtype.
    dtypes = [frame.fields[at].dtype for at in groups.value_positions()]
    if any(_is_narrow(each) and dtypes.count(each) > 1 for each in dtypes):
        raise UnsupportedError("several columns of values that share a narrow dtype")
    functions = aggfunc if type(aggfunc) is list else [aggfunc]
    names = [name for each in functions for name in _names(each)]
    if not names or not all(type(name) is str and name in IN_PANDAS for name in names):
        raise UnsupportedError("an `aggfunc` that is not the name of a reduction")
    is_odd_list = type(aggfunc) is list and aggfunc != list(dict.fromkeys(names))
    if is_odd_list or "size" in functions:  # A list must be flat, and have no name twice.
        raise bad_argument("aggfunc", aggfunc)
    parts = [agg(groups, each) for each in functions]

    def table(part: Frame) -> pd.DataFrame:
        wide: Any = _spread(part.collect(), len(rows), fill_value)
        if type(values) is str and wide.columns.nlevels > 1:
            wide.columns = wide.columns.droplevel(0)
        return wide

    def run() -> pd.DataFrame:
        tables = list(map(table, parts))
        return pd.concat(tables, keys=aggfunc, axis=1) if type(aggfunc) is list else tables[0]

    return Outcome(run, source=parts[0])


@method("Series", name="pd.crosstab", in_pandas=pd.crosstab, takes_pipelines=True)
def crosstab(
    frame: Frame,
    /,
    columns: Any,
    values: Any = None,
    rownames: Any = None,
    colnames: Any = None,
    aggfunc: Any = None,
    margins: Any = False,
    margins_name: Any = "All",
    dropna: Any = True,
    normalize: Any = False,
) -> Outcome:
    """Count, or reduce `values`, for each pair of labels in this Series and in another."""
    require_among((None,), rownames=rownames, colnames=colnames)
    require_among((False,), margins=margins)
    require_among((True,), dropna=dropna)
    require_among((False, True, *_SHARES), normalize=normalize)
    if (values is None) != (aggfunc is None) or not isinstance(aggfunc, str | None):
        raise UnsupportedError("`values` without the name of an `aggfunc`, or the reverse")
    given = [columns] if values is None else [columns, values]
    if not all(isinstance(each, Frame | pd.Series) for each in given):
        raise UnsupportedError("keys or `values` other than single Series")
    names = [frame.name, columns.name]
    if not all(isinstance(name, str | None) for name in names):
        raise UnsupportedError("names that are not strings")
    fields = [frame.fields[0]]
    for each in given:
        frame, field = column_of(frame, each)
        fields.append(field)
    labels = pd.Index(["row_0", "col_0", "value"][: len(fields)])
    long = replace(frame, fields=fields, columns=labels, name=None, template=pd.DataFrame())
    if values is None:
        sizes = agg(groupby(long, ["row_0", "col_0"]), "size")
        table = Outcome(lambda: unstacked(sizes.collect(), [1], 0).sort_index(axis=1), source=sizes)
    else:
        table = pivot_table(long, "value", "row_0", "col_0", aggfunc)

    def run() -> pd.DataFrame:
        wide = table.collect()
        if normalize:
            wide = _SHARES["all" if normalize is True else normalize](wide).fillna(0)
        shown = [own if name is None else name for own, name in zip(labels, names, strict=False)]
        return wide.rename_axis(index=shown[0], columns=shown[1])

    return Outcome(run, source=table.source)


def _spread(cells: pd.DataFrame, row_levels: int, fill_value: Any) -> pd.DataFrame:
    """Lay out the results of the groups. Rows and columns without any value are left out."""
    table = cells.dropna(how="all")
    if table.index.nlevels > row_levels:
        table = unstacked(table, range(row_levels, table.index.nlevels), fill_value)
    table = table.sort_index(axis=1)
    if cells.isna().any(axis=None) or len(cells.index.names) == row_levels:
        table = table if fill_value is None else table.fillna(fill_value)
        return table.dropna(how="all", axis=1)
    return table


def _labels(name: str, given: Any) -> list[Hashable]:
    labels = given if type(given) is list else [given]
    if not labels or not all(type(each) is str for each in labels):
        raise bad_argument(name, given)
    return labels


def _names(aggfunc: Any) -> list[Any]:
    wanted = aggfunc.values() if type(aggfunc) is dict else [aggfunc]
    return [name for each in wanted for name in (each if type(each) is list else [each])]


def _checked(frame: Frame, labels: list[Hashable]) -> Frame:
    require_plain(frame)
    require_simple_columns(frame)
    if len(set(labels)) < len(labels):
        raise UnsupportedError("a column in two roles")
    columns_named(frame, labels)
    return frame


def _is_narrow(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.itemsize < 8
