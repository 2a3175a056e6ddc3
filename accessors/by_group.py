"""Results whose rows come group after group, labelled by their keys and their own labels."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..plan.collect import Table
from ..plan.expressions import Expression, Reference
from ..plan.frame import Name
from ..plan.nodes import Filter, Sort
from ..runtime.errors import UnsupportedError
from ..table.gather import gather
from ..table.specs import Ordering
from .aggregation import as_label
from .fields import Field
from .frame import Frame
from .grouped import Grouped
from .pandas_columns import fixed_arrays
from .row_labels import GroupLabels, RowLabels, SourceLabels


def sifted(numbered: Grouped, frame: Frame, predicate: Expression) -> Grouped:
    """Return the groups over the rows of `frame` that pass. `by_group` moves the labels later."""
    return replace(numbered, frame=replace(frame, plan=Filter(frame.plan, predicate)))


def by_group(
    grouped: Grouped, numbered: Grouped, then_by: Sequence[Name] = (), labelled: bool = True
) -> Frame:
    """Sort the rows of `numbered`, which all have a group, and label them with `grouped`'s keys."""
    frame, number = numbered.frame, numbered.keys[0].name
    order = tuple((name, Ordering()) for name in (number, *then_by))
    frame = frame.with_rows(Sort(frame.plan, order), in_order=False)
    if not labelled:
        return frame
    keys = GroupLabels(list(map(as_label, grouped.keys)), grouped.key_names, grouped.grouping)
    return replace(frame, index=_KeysThenLabels(keys, number, frame.index))


@dataclass(frozen=True, eq=False)
class _KeysThenLabels(RowLabels):
    """A MultiIndex. The keys are coded once for each run of rows that have the same `number`."""

    keys: GroupLabels
    number: Name
    labels: RowLabels

    @property
    def names(self) -> Sequence[Hashable]:
        return [*self.keys.names, *self.labels.names]

    def level(self, position: int) -> Field:
        count = len(self.keys.names)
        return (
            self.keys.level(position) if position < count else self.labels.level(position - count)
        )

    def outputs(self) -> Mapping[Name, Expression]:
        outputs = {**self.keys.outputs(), self.number: Reference(self.number)}
        if source := self._distinct_source():
            return {**outputs, source.inputs.rows: Reference(source.inputs.rows)}
        return {**outputs, **self.labels.outputs()}

    def build(self, table: Table) -> pd.Index:
        if not table.size:
            raise UnsupportedError("no row has a group")
        numbers, _ = fixed_arrays(table.columns[self.number])
        starts = np.flatnonzero(np.r_[True, numbers[1:] != numbers[:-1]])
        firsts = {name: gather(table.columns[name], starts) for name in self.keys.outputs()}
        keys = _as_multi(self.keys.build(Table(firsts, len(starts))))
        lengths = np.diff(starts, append=table.size)
        levels, codes = list(keys.levels), [np.repeat(each, lengths) for each in keys.codes]
        if source := self._distinct_source():
            levels.append(source.index)
            codes.append(fixed_arrays(table.columns[source.inputs.rows])[0])
        else:
            labels = _as_multi(self.labels.build(table))
            levels += labels.levels
            codes += labels.codes
        return pd.MultiIndex(levels, codes, names=self.names, verify_integrity=False)  # type: ignore[arg-type]

    def _distinct_source(self) -> SourceLabels | None:
        """Return the source's labels if they can be a level as they are, with rows as the codes."""
        labels = self.labels
        is_range = isinstance(labels, SourceLabels) and isinstance(labels.index, pd.RangeIndex)
        return labels if is_range and labels.index.step > 0 else None  # type: ignore[attr-defined, return-value]


def _as_multi(index: pd.Index) -> pd.MultiIndex:
    return index if isinstance(index, pd.MultiIndex) else pd.MultiIndex.from_arrays([index])
