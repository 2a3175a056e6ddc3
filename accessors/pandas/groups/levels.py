"""The levels of a groupby's MultiIndex, which also hold the keys of rows that are in no group."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import Table, collect
from ....plan.dag import Expression, Node
from ....plan.expressions import Reference, any_of, call, references
from ....plan.interning import Name
from ....plan.nodes import Aggregate, Extend, Filter, Project, Source, rows_of
from ....plan.schema import schema_of
from ....runtime.errors import UnsupportedError
from ....table.columns.findings import has_negative_zero, may_have_gaps
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.scalar.function import Function, Reach
from ....table.scalar.logic import IS_MISSING
from ....table.specs import Equality, Grouping
from .. import internals
from ..frames.columns import Values, to_pandas
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.row_labels import GroupLabels, RowLabels, as_index
from .exact_keys import is_rounded
from .grouped import Grouped


def labels_of(grouped: Grouped, keys: Sequence[Field]) -> GroupLabels:
    """Return the labels of the groups."""
    rows, grouping = grouped.frame.plan, grouped.grouping
    labels: Any = (keys, grouped.key_names, grouping, {}, grouped.has_empty_groups)
    if _may_drop_values(grouped) and isinstance(rows, Source):
        return _WithDroppedKeys(*labels, rows=rows, key_count=len(keys))
    return GroupLabels(*labels)


def without_source(labels: RowLabels) -> RowLabels:
    """Return the same labels, which need only the groups' keys if no row can have been dropped."""
    if type(labels) is not _WithDroppedKeys or labels.coded:
        return labels
    keys = (labels.rows.columns[key.name] for key in labels.keys)
    if any(map(may_have_gaps, keys)):
        return labels
    return GroupLabels(labels.keys, labels.names, labels.grouping, {}, labels.codes_gaps)


def with_whole_levels(frame: Frame) -> Frame:
    """Return the frame whose levels still list the groups that later steps dropped, in order.

    That takes another pass over the keys, so it is for steps whose result depends on them.
    """
    labels, rows = frame.index, frame.plan
    if type(labels) not in (GroupLabels, _WithDroppedKeys) or len(labels.names) < 2:
        return frame
    assert isinstance(labels, GroupLabels)
    while rows.children and not isinstance(rows, Aggregate):
        rows = rows.children[0]
    names = {key.name for key in labels.keys}
    if rows is rows_of(frame.plan) or not names <= schema_of(rows).keys():
        return frame
    if isinstance(rows, Aggregate) and names <= set(rows.keys):
        rows = rows.children[0]
    shared = labels.keys, labels.names, labels.grouping, labels.coded, labels.codes_gaps
    return replace(frame, index=_WithWholeLevels(*shared, rows=rows))


def with_zeros_checked(grouped: Grouped) -> Node:
    """Return the rows, which decline -0.0 if one in no group may give the zeros their sign."""
    rows = grouped.frame.plan
    looks_again = isinstance(rows, Source) and grouped.as_index
    if looks_again or not _may_drop_values(grouped):
        return rows
    return _checked(grouped, lambda key: [Reference(k.name) for k in grouped.keys if k is not key])


def without_negative_zero(grouped: Grouped) -> Grouped:
    """Return the groups, which decline a key of -0.0. Their first row may not be the one shown."""
    return replace(grouped, frame=replace(grouped.frame, plan=_checked(grouped, lambda key: [])))


def _checked(grouped: Grouped, unless_filled: Callable[[Field], list[Expression]]) -> Node:
    checked: dict[Name, Expression] = {
        key.name: call(_ONE_ZERO, Reference(key.name), *unless_filled(key))
        for key in grouped.keys
        if key.dtype.kind == "f" and not is_rounded(key)
    }
    is_needed = checked and grouped.grouping.equality is not Equality.BITS
    return Extend(grouped.frame.plan, checked) if is_needed else grouped.frame.plan


def _may_drop_values(grouped: Grouped) -> bool:
    has_drops = len(grouped.keys) > 1 and grouped.grouping.drop_missing
    return has_drops and not grouped.has_empty_groups and not grouped.is_partitioned


def _one_zero(key: FixedColumn, *others: Loaded) -> Loaded:
    if (not others or any(map(may_have_gaps, others))) and has_negative_zero(key):
        raise UnsupportedError("-0.0 in a key")
    return key


_ONE_ZERO = Function("check_zeros", _one_zero, reach=Reach.VALUE)


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithWholeLevels(GroupLabels):
    """Takes each level from all the `rows` that were grouped."""

    rows: Node

    def _code(self, position: int, table: Table) -> tuple[Values, Values]:
        codes, values = super()._code(position, table)
        if position in self.coded:
            return codes, values
        level = _distinct(self.keys[position], self.rows, self.grouping)
        return _recoded(codes, values, level, self.grouping)


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithDroppedKeys(GroupLabels):
    """Looks at the `rows` again if the index is built, and one of its first keys may be missing."""

    rows: Source
    key_count: int

    def _code(self, position: int, table: Table) -> tuple[Values, Values]:
        codes, values = super()._code(position, table)
        key, sort = self.keys[position], self.grouping.sort
        is_whole = isinstance(values, pd.Categorical) and len(values) == len(values.categories)
        if position in self.coded or (is_whole and sort):
            return codes, values
        gaps: list[Expression] = [
            call(IS_MISSING, Reference(other.name))
            for other in self.keys[: self.key_count]
            if other is not key and may_have_gaps(self.rows.columns[other.name])
        ]
        if not gaps:
            return codes, values
        dropped = _distinct(key, Filter(self.rows, any_of(gaps)), self.grouping)
        if not len(dropped):
            return codes, values
        # Only all the rows tell which value came first, or which of the two zeros.
        if not sort or (key.dtype.kind == "f" and 0 in dropped):
            level = _distinct(key, self.rows, self.grouping)
        else:
            level = as_index(values, None).append(dropped).unique()
        return _recoded(codes, values, level, self.grouping)


def _distinct(key: Field, rows: Node, grouping: Grouping) -> pd.Index:
    """Return the values of a key as they first appear."""
    distinct = Aggregate(rows, (key.name,), {}, replace(grouping, sort=False))
    found = collect(Project(distinct, references([key.name]))).columns[key.name]
    return as_index(to_pandas(found, key.dtype), None)


def _recoded(
    codes: Values, values: Values, level: pd.Index, grouping: Grouping
) -> tuple[Values, Values]:
    """Return codes of some values as those of a level that has them all."""
    level = level.sort_values() if grouping.sort else level
    return np.take(level.get_indexer(as_index(values, None)), codes), internals.values_of(level)
