"""The groupby methods that keep some rows of each group."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....plan.expressions import Literal, Reference, call
from ....runtime.errors import UnsupportedError
from ....table.columns.layouts import Loaded
from ....table.scalar.comparison import COMPARISONS
from ....table.specs import Ordering
from ....table.window.contenders import contenders
from ....table.window.partition import Partition
from ....table.window.positions import within
from ....table.window.rank import Ranking, rank
from ...dispatch.refusals import bad_argument, require_among
from ..frames.arguments import as_int
from ..frames.columns import Storage, number_dtype, storage_of
from ..frames.frame import Frame
from ..frames.row_labels import RowLabels, SourceLabels
from ..groups.by_group import by_group, with_rows_where
from ..groups.grouped import Grouped
from ..groups.levels import without_negative_zero
from ..groups.windowing import Windows, numbered
from ..registry import GROUPS, method
from .filtering import keep_where
from .top_rows import without_stray_nan

_TIES = {"first": "first", "last": "last", "all": "min"}


@method(*GROUPS)
def head(grouped: Grouped, n: Any = 5) -> Frame:
    """Keep the first rows of each group."""
    return _keep(grouped, [slice(as_int("n", n))])


@method(*GROUPS)
def tail(grouped: Grouped, n: Any = 5) -> Frame:
    """Keep the last rows of each group."""
    return _keep(grouped, [slice(-as_int("n", n), None)] if as_int("n", n) else [])


@method(*GROUPS)
def nth(grouped: Grouped, n: Any, dropna: Any = None) -> Frame:
    """Keep the rows at these positions, or in these slices, of each group."""
    require_among((None,), dropna=dropna)
    return _keep(grouped, list(map(_as_slice, n if isinstance(n, list | tuple | range) else [n])))


@method("SeriesGroupBy")
def nlargest(grouped: Grouped, n: Any = 5, keep: Any = "first") -> Frame:
    """Keep the largest values of each group, in order."""
    return _best(grouped, as_int("n", n), keep, Ordering(descending=True))


@method("SeriesGroupBy")
def nsmallest(grouped: Grouped, n: Any = 5, keep: Any = "first") -> Frame:
    """Keep the smallest values of each group, in order."""
    return _best(grouped, as_int("n", n), keep, Ordering())


def _as_slice(part: Any) -> slice:
    if not isinstance(part, slice):
        return slice(as_int("n", part), as_int("n", part) + 1 or None)
    start, stop, step = (
        None if n is None else as_int("n", n) for n in (part.start, part.stop, part.step)
    )
    if step is not None and step < 1:
        raise UnsupportedError("a slice that does not step forwards")
    return slice(start, stop, step)


def _keep(grouped: Grouped, slices: Sequence[slice]) -> Frame:
    windows = Windows(grouped)
    taken = windows.add(partial(within, slices=slices))
    frame = keep_where(windows.frame(), Reference(taken))
    if frame.is_series or grouped.selection is None:
        return frame
    return frame.taken(grouped.value_positions())


def _best(grouped: Grouped, n: int, keep: Any, ordering: Ordering) -> Frame:
    (field,) = grouped.frame.fields
    numbers = number_dtype(field.dtype)
    is_number = numbers is not None and numbers != np.float16 and field.dtype != "bool[pyarrow]"
    if not is_number and storage_of(field.dtype) is not Storage.TIME:
        raise UnsupportedError(f"the largest or smallest of {field.dtype} values")
    if n < 1:
        raise bad_argument("n", n)
    require_among(list(_TIES), keep=keep)
    if not grouped.as_index or grouped.has_empty_groups:
        raise UnsupportedError("`as_index=False`, or unobserved categories")
    if _has_object_labels(grouped.frame.index):
        raise UnsupportedError("row labels of dtype object, whose dtype pandas infers anew")
    frame, field = without_stray_nan(grouped.frame, field)
    groups = numbered(without_negative_zero(replace(grouped, frame=frame)))
    pruning = Windows(groups)
    # With one row to spare, a group of more than n rows still is one.
    flags = pruning.add(partial(contenders, ordering=ordering, k=n + 1), field.name)
    groups = with_rows_where(groups, pruning.frame(), Reference(flags))
    windows = Windows(groups)
    how = Ranking(_TIES[keep], ordering, rank_missing=True, reverse_above=n)
    ranks = windows.add(partial(_rank_some, how=how), field.name, sorts=True)
    best = with_rows_where(
        groups, windows.frame(), call(COMPARISONS["<="], Reference(ranks), Literal(np.float64(n)))
    )
    return by_group(grouped, best, then_by=[ranks], labelled=grouped.group_keys)


def _has_object_labels(labels: RowLabels) -> bool:
    if isinstance(labels, SourceLabels):
        return labels.index.nlevels == 1 and labels.index.dtype == object
    return len(labels.names) == 1 and any(each.dtype == object for each in labels.known_levels())


def _rank_some(partition: Partition, column: Loaded, how: Ranking) -> Loaded:
    if not partition.size:
        raise UnsupportedError("no row has a group, and pandas labels that result in another way")
    return rank(partition, column, how)
