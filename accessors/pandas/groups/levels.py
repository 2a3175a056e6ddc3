"""The levels of a groupby's MultiIndex, which hold every value of a key among the grouped rows.

So they keep the values of rows that are in no group, and of groups that later steps drop. pandas
orders the result of `unstack` by them.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from ....execute.collect import Table, collect
from ....plan.dag import Expression, Node, rewritten
from ....plan.expressions import Reference, Window, any_of, call
from ....plan.interning import Name
from ....plan.nodes import Aggregate, Check, Extend, Filter, HostStep, Project, Sort, Source
from ....plan.optimiser.column_pruning import prune_columns
from ....plan.schema import pruned_schema_of
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.findings import has_negative_zero, may_have_gaps
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.loading import load
from ....table.columns.missing import both_valid, validity_of
from ....table.columns.operands import broadcast
from ....table.scalar.function import Function, Reach
from ....table.scalar.logic import IS_MISSING
from ....table.specs import Equality
from .. import internals
from ..frames.columns import Values, is_always_filled, to_pandas
from ..frames.fields import Field
from ..frames.level_labels import distinct_labels, places_in
from ..frames.row_labels import MANY_GROUPS, GroupLabels, RowLabels, as_index
from .exact_keys import is_rounded
from .grouped import Grouped


def labels_of(grouped: Grouped, keys: Sequence[Field]) -> GroupLabels:
    """Return the labels of the groups."""
    rows, grouping = grouped.frame.plan, grouped.grouping
    labels: Any = (keys, grouped.key_names, grouping, {}, grouped.has_empty_groups)
    has_bins = grouped.bins is not None and grouped.bins.in_each_group
    if len(keys) < 2 or has_bins or grouped.is_partitioned:
        return GroupLabels(*labels)
    if _may_drop_values(grouped) and isinstance(rows, Source):
        return _WithDroppedKeys(*labels, rows=rows, key_count=len(keys))
    may_drop_values = _may_drop_values(grouped) and not all(is_always_filled(k.dtype) for k in keys)
    return SeveralKeys(
        *labels, may_drop_values=may_drop_values, has_empty_groups=grouped.has_empty_groups
    )


def without_source(labels: RowLabels) -> RowLabels:
    """Return the same labels, which need only the groups' keys if no row has lacked a key."""
    if type(labels) is not _WithDroppedKeys or labels.coded:
        return labels
    gaps = labels.gaps_in(labels.keys)
    if gaps and collect(Project(Filter(labels.rows, any_of(gaps)), {})).size:
        return labels
    return SeveralKeys(labels.keys, labels.names, labels.grouping, {}, labels.codes_gaps)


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


class _AllGroups(threading.local):
    """The keys of all groups, from the middle of a run until the same thread builds the index.

    Attributes:
        are_kept: Whether the later steps leave the levels as they would be without them.
    """

    keys: Source | None = None
    are_kept = False


@dataclass(frozen=True, eq=False, kw_only=True)
class SeveralKeys(GroupLabels):
    """Takes its levels from all groups, so that no row has to be read again for them.

    Attributes:
        may_drop_values: Whether the plan has to find the values of rows that lack another key.
        has_empty_groups: Whether unobserved categories make groups, and so whole levels.
        whole_levels: Those of the keys that are not `coded`, by position, once they are known.
    """

    may_drop_values: bool = False
    has_empty_groups: bool = False
    whole_levels: dict[int, pd.Index] = field(default_factory=dict)
    _all: _AllGroups = field(default_factory=_AllGroups)

    def watching(self, plan: Node) -> Node:
        """Return the plan that notes the keys of all groups, if the result may lack some."""
        if self.whole_levels:
            return plan
        keeping = (Extend, Check, Sort) if self.grouping.sort else (Extend, Check)
        groups, are_kept = plan, True
        while groups.children and not isinstance(groups, Aggregate | HostStep):
            groups, are_kept = groups.children[0], are_kept and isinstance(groups, keeping)
        if self.has_empty_groups and isinstance(groups, HostStep):  # It adds them.
            groups, are_kept = groups.child, False
        names, source = tuple(self.keys[at].name for at in self._uncoded()), groups
        if self.may_drop_values and isinstance(groups, Aggregate) and _may_lack_key(groups):
            # Rows that lack a key make groups too, which are dropped once they are noted.
            names = groups.keys
            source = groups.changed(grouping=replace(groups.grouping, drop_missing=False))
        elif are_kept:
            return plan
        note = partial(_note_keys, self._all, names, are_kept, source is not groups)
        noting = Filter(source, Window(note, tuple(map(Reference, names))))
        return rewritten(plan, lambda step, _: noting if step is groups else step)

    def multi_index(self, table: Table) -> pd.MultiIndex:
        """Return the labels."""
        if self._has_every_value(table.size):
            self._all.keys = None
            return super().multi_index(table)
        groups, self._all.keys = self._all.keys, None
        assert groups is not None
        levels = {at: self._level_of(self.keys[at], groups) for at in self._uncoded()}
        return replace(self, whole_levels=levels).multi_index(table)

    def kept(self, keys: Sequence[Field], size: int, table: Callable[[], Table]) -> RowLabels:
        """Return the labels of a persisted result, whose `table` is seldom asked for."""
        levels = self.whole_levels
        if type(self) is not SeveralKeys or not self._has_every_value(size):
            levels = dict(enumerate(self.multi_index(table()).levels))
        self._all.keys = None
        return SeveralKeys(
            keys, self.names, self.grouping, {}, self.codes_gaps, whole_levels=levels
        )

    def _code(self, position: int, table: Table) -> tuple[Values, Values]:
        codes, values = super()._code(position, table)
        if position not in self.whole_levels:
            return codes, values
        return _recoded(codes, values, self.whole_levels[position])

    def _level_of(self, key: Field, groups: Source) -> pd.Index:
        if self.has_empty_groups and isinstance(key.dtype, pd.CategoricalDtype):
            return pd.CategoricalIndex(key.dtype.categories, dtype=key.dtype)
        grouping = self.grouping
        if groups.size >= MANY_GROUPS:  # For fewer, planning would take longer than the host does.
            return distinct_labels(key, groups, grouping)
        values = to_pandas(load(groups.columns[key.name], HOST), key.dtype)
        return as_index(pd.factorize(values, grouping.sort, grouping.drop_missing)[1], None)

    def _uncoded(self) -> list[int]:
        return [at for at in range(len(self.keys)) if at not in self.coded]

    def _has_every_value(self, size: int) -> bool:
        """Whether the levels follow from the run's result, which has so many rows."""
        groups = self._all.keys
        return groups is None or (self._all.are_kept and groups.size == size)


def _may_lack_key(groups: Aggregate) -> bool:
    try:
        schema = pruned_schema_of(prune_columns(groups, set(groups.keys)))
    except UnsupportedError:  # The run will say so.
        return True
    return any(schema[key].may_be_missing for key in groups.keys)


def _note_keys(
    noted: _AllGroups,
    names: Sequence[Name],
    are_kept: bool,
    drops_missing: bool,
    _: object,
    *keys: Loaded,
) -> Loaded:
    """Note the keys, and return which groups stay."""
    size, space = len(keys[0]), keys[0].space
    noted.keys, noted.are_kept = Source(dict(zip(names, keys, strict=True)), size, space), are_kept
    stays = reduce(both_valid, map(validity_of, keys)) if drops_missing else None
    return broadcast(np.True_, size, space) if stays is None else FixedColumn(stays)


@dataclass(frozen=True, eq=False, kw_only=True)
class _WithDroppedKeys(SeveralKeys):
    """Looks at the `rows` again if the index is built, and one of its first keys may be missing."""

    rows: Source
    key_count: int

    def gaps_in(self, keys: Sequence[Field]) -> list[Expression]:
        """Return a test for each of these keys that some of the rows may lack."""
        columns = self.rows.columns
        return [call(IS_MISSING, Reference(k.name)) for k in keys if may_have_gaps(columns[k.name])]

    def _code(self, position: int, table: Table) -> tuple[Values, Values]:
        codes, values = super()._code(position, table)
        key, sort = self.keys[position], self.grouping.sort
        is_whole = isinstance(values, pd.Categorical) and len(values) == len(values.categories)
        if position in self.coded or (is_whole and sort):
            return codes, values
        gaps = self.gaps_in([other for other in self.keys[: self.key_count] if other is not key])
        if not gaps:
            return codes, values
        dropped = distinct_labels(key, Filter(self.rows, any_of(gaps)), self.grouping)
        if not len(dropped):
            return codes, values
        # Only all the rows tell which value came first, or which of the two zeros.
        if not sort or (key.dtype.kind == "f" and 0 in dropped):
            level = distinct_labels(key, self.rows, self.grouping)
        else:
            level = as_index(values, None).append(dropped).unique().sort_values()
        return _recoded(codes, values, level)


def _recoded(codes: Values, values: Values, level: pd.Index) -> tuple[Values, Values]:
    """Return codes of some values as those of a level that has them all."""
    return np.take(places_in(level, as_index(values, None)), codes), internals.values_of(level)
