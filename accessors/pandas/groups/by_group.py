"""Results whose rows come group after group, labelled by their keys and their own labels."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ....device import unchecked
from ....execute.collect import Table, collect
from ....plan.dag import Expression, Node
from ....plan.expressions import Reference, call
from ....plan.interning import Name
from ....plan.nodes import Aggregate, Extend, Filter, Project, Sort
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.gather import gather
from ....table.columns.loading import load
from ....table.groupby.aggregate import factorize
from ....table.keys.runs import run_numbers
from ....table.scalar.nulls import NOT_EMPTY
from ....table.specs import Grouping, Ordering
from ....thread.iterators import Cast, Changes, WithFirst
from ....thread.operators import maximum
from ..frames.columns import Storage, fixed_arrays, from_pandas, storage_of
from ..frames.fields import Field
from ..frames.frame import Frame
from ..frames.level_labels import LosingLabels
from ..frames.row_labels import GroupLabels, Positions, RowLabels
from ..internals import values_of
from .aggregation import as_labels
from .grouped import Grouped
from .levels import SeveralKeys, labels_of


def with_rows_where(numbered: Grouped, frame: Frame, predicate: Expression) -> Grouped:
    """Return the groups over the rows of `frame` that pass. `by_group` moves the labels later."""
    return replace(numbered, frame=replace(frame, plan=Filter(frame.plan, predicate)))


def by_group(
    grouped: Grouped,
    numbered: Grouped,
    then_by: Sequence[Name] = (),
    labelled: bool = True,
    may_lack_groups: bool = False,
    is_concatenated: bool = True,
) -> Frame:
    """Sort the rows of `numbered`, which all have a group, and label them with `grouped`'s keys.

    The levels of the index also hold the keys of groups that have no rows left. If there may be
    such groups, building it takes another pass over `grouped`'s keys.
    """
    frame, number = numbered.frame, numbered.keys[0].name
    order = tuple((name, Ordering()) for name in (number, *then_by))
    rows = Extend(frame.plan, {number: call(NOT_EMPTY, Reference(number))})
    frame = replace(frame, index=frame.index.leaving(grouped.frame.plan))
    frame = frame.with_rows(Sort(rows, order), in_order=False)
    if not labelled:
        return frame
    keys = labels_of(grouped, as_labels(grouped))
    all_groups = None
    if may_lack_groups or (isinstance(keys, SeveralKeys) and keys.may_drop_values):
        names = tuple(dict.fromkeys(key.name for key in grouped.keys))
        distinct = Aggregate(grouped.frame.plan, names, {}, grouped.grouping)
        all_groups = Project(keys.watching(distinct), dict(keys.outputs()))
    index = _KeysThenLabels(keys, number, frame.index, all_groups, is_concatenated)
    return replace(frame, index=index)


@dataclass(frozen=True, eq=False)
class _KeysThenLabels(LosingLabels):
    """A MultiIndex. The keys are coded once for each run of rows that have the same `number`.

    Attributes:
        all_groups: The keys of every group, in the order of their numbers, if rows may lack some.
        is_concatenated: Whether pandas joins a result for each group. If these all have the same
            labels, it leaves their level in that order.
    """

    keys: GroupLabels
    number: Name
    labels: RowLabels
    all_groups: Node | None
    is_concatenated: bool
    differs_without_rows = True

    @property
    def names(self) -> Sequence[Hashable]:
        return [*self.keys.names, *self.labels.names]

    @property
    def has_sorted_levels(self) -> bool:
        is_one = len(self.labels.names) == 1
        are_own_sorted = not self.is_concatenated if is_one else self.labels.has_sorted_levels
        return self.keys.has_sorted_levels and are_own_sorted

    def level(self, position: int) -> Field:
        count = len(self.keys.names)
        return (
            self.keys.level(position) if position < count else self.labels.level(position - count)
        )

    def outputs(self) -> Mapping[Name, Expression]:
        outputs = {**self.keys.outputs(), self.number: Reference(self.number)}
        if isinstance(self.labels, Positions) and self.labels.step > 0:
            return {**outputs, self.labels.rows: Reference(self.labels.rows)}
        return {**outputs, **self.labels.outputs()}

    def watching(self, plan: Node) -> Node:
        return self.labels.watching(plan)

    def build(self, table: Table) -> pd.Index:
        if not table.size:
            raise UnsupportedError("no row has a group")
        numbers, _ = fixed_arrays(table.columns[self.number])
        heads = unchecked.materialize(WithFirst(Changes(numbers)), table.size)
        starts, runs = unchecked.rows_where(heads, table.size), run_numbers(heads)
        if self.all_groups is None:
            firsts = {name: gather(table.columns[name], starts) for name in self.keys.outputs()}
            keys = self.keys.multi_index(Table(firsts, len(starts)))
        else:
            keys = self.keys.multi_index(collect(self.all_groups)).take(numbers[starts])
        levels, codes = _levels_and_codes(keys)
        own_levels, own_codes = self._own_levels_and_codes(table)
        is_coded_once = len(own_codes) == 1 or len(starts) == 1
        if is_coded_once and any(_repeat(each, starts) and each.min() < 0 for each in own_codes):
            raise UnsupportedError("the same labels in every group, of which one is missing")
        if self.is_concatenated and len(own_codes) == 1 and _repeat(own_codes[0], starts):
            first_codes, order = pd.factorize(own_codes[0][: table.size // len(starts)])
            own_levels, own_codes = [own_levels[0][order]], [np.tile(first_codes, len(starts))]
        # Runs count from 1, hence the extra code in front.
        codes = [*(unchecked.gather(np.insert(each, 0, 0), runs) for each in codes), *own_codes]
        return pd.MultiIndex(
            [*levels, *own_levels], codes, names=list(self.names), verify_integrity=False
        )

    def _may_be_unsorted(self, index: pd.MultiIndex) -> bool:
        # If every group has every label, there is a row for each pair of a key and a label.
        may_all_be_same = len(index) >= max(index.levshape[:-1]) * index.levshape[-1]
        return not self.keys.grouping.sort or (self.is_concatenated and may_all_be_same)

    def _own_levels_and_codes(self, table: Table) -> tuple[Any, Any]:
        labels = self.labels
        if not isinstance(labels, Positions) or labels.step < 0:
            return _levels_and_codes(labels.build_with_unused(table))
        # An ascending range is a level as it is, with the positions in it as codes.
        rows, _ = fixed_arrays(table.columns[labels.rows])
        count = int(unchecked.reduce(rows, len(rows), maximum)) + 1
        level: pd.Index = pd.RangeIndex(
            labels.start, labels.start + labels.step * count, labels.step
        )
        if count > len(rows):  # Unused labels would change the order of `unstack`'s columns.
            is_used = np.zeros(count, np.bool_)
            is_used[rows] = True
            used = np.asarray(unchecked.rows_where(is_used, count))
            level = pd.Index(used * labels.step + labels.start, copy=False)
            rows = np.asarray(unchecked.gather(run_numbers(is_used), rows))
            rows -= 1
        narrow = np.min_scalar_type(-len(level) - 2).type  # as pandas would, on one thread
        return [level], [unchecked.materialize(Cast(rows, narrow), len(rows))]


def _repeat(codes: np.ndarray, starts: Any) -> bool:
    """Whether the groups that have these starts all have the same codes."""
    length, rest = divmod(len(codes), len(starts))
    if rest or codes[0] != codes[-length] or (np.diff(starts) != length).any():
        return False
    return bool((codes.reshape(-1, length) == codes[:length]).all())


def _levels_and_codes(index: Any) -> tuple[Any, Any]:
    if isinstance(index, pd.MultiIndex):
        return index.levels, index.codes
    if storage_of(index.dtype) not in (Storage.NUMPY, Storage.TIME):
        return _levels_and_codes(pd.MultiIndex.from_arrays([index]))
    codes, first_rows = factorize(
        [load(from_pandas(values_of(index)), HOST)], Grouping(), narrow=True
    )
    return [index.take(first_rows)], [codes]
