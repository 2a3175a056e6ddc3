"""Indexes whose levels are built from the rows of the result.

pandas keeps the values of dropped rows in the levels of a MultiIndex, and orders `unstack` by them.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ....execute.collect import Table, collect
from ....plan.dag import Expression, Node, steps_of
from ....plan.expressions import Reference, references
from ....plan.interning import Name
from ....plan.nodes import Aggregate, Head, Project, Scan, Source, rows_of
from ....table.specs import Equality, Grouping
from .columns import Storage, storage_of
from .fields import Field, arrays_of
from .row_labels import RowLabels, RowsNeededError, as_index, as_range

_FURTHER_ROWS = 65_536
_WITH_MISSING = Grouping(drop_missing=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class LosingLabels(RowLabels):
    """Labels whose whole levels take another run, once steps have moved their rows.

    Attributes:
        all_rows: The plan before the first such step.
        may_have_lost_rows: False if all those steps were sorts.
    """

    all_rows: Node | None = None
    may_have_lost_rows: bool = False

    @property
    def lacks_values(self) -> bool:
        """Whether rows may have been dropped."""
        return self.may_have_lost_rows

    def leaving(self, rows: Node, *, drops: bool = True) -> RowLabels:
        """Return the labels, which remember where their rows first moved."""
        if len(self.names) == 1:
            return self
        drops |= self.may_have_lost_rows
        return replace(self, all_rows=self.all_rows or rows, may_have_lost_rows=drops)

    def is_same(self, other: RowLabels) -> bool:
        """As for any labels. Their `all_rows` may differ in columns."""
        if isinstance(other, LosingLabels):
            other = replace(other, all_rows=self.all_rows)
        return super().is_same(other)

    def build_with_unused(self, table: Table) -> pd.Index:
        """Return the index, with the levels that all rows give."""
        index: Any = self.build(table)
        if not self.lacks_values and not (self.all_rows and self._may_be_unsorted(index)):
            return index
        levels, places = zip(*self._wider_levels(index), strict=True)
        # A missing label keeps the code -1.
        codes: Any = [np.append(new, -1)[old] for new, old in zip(places, index.codes, strict=True)]
        return pd.MultiIndex(levels, codes, names=index.names, verify_integrity=False)

    def _may_be_unsorted(self, index: pd.MultiIndex) -> bool:
        """Whether the values of a level may be in the order in which `all_rows` have them."""
        return False

    def _wider_levels(self, index: pd.MultiIndex) -> list[tuple[pd.Index, np.ndarray]]:
        """Return each whole level, and the places in it of the values that the index has."""
        assert self.all_rows is not None
        plan = Project(self.watching(self.all_rows), dict(self.outputs()))
        every: Any = self.build(collect(plan))
        return _placed(every.levels, index)


@dataclass(frozen=True, eq=False)
class LevelLabels(LosingLabels):
    """An index made of columns, one for each level.

    Attributes:
        may_be_range: Whether evenly spaced integers become a range, as in `set_index`.
        earlier_levels: Those of a MultiIndex that lost rows before it was persisted.
    """

    levels: Sequence[Field]
    level_names: Sequence[Hashable]
    may_be_range: bool = False
    earlier_levels: Sequence[pd.Index] = ()

    @property
    def names(self) -> Sequence[Hashable]:
        """The name of each level."""
        return self.level_names

    @property
    def has_sorted_levels(self) -> bool:
        """Whether pandas sorts them as it builds the index, or they were sorted before."""
        return all(level.is_monotonic_increasing for level in self.earlier_levels)

    @property
    def lacks_values(self) -> bool:
        """Whether rows may have been dropped, also before persisting."""
        return super().lacks_values or bool(self.earlier_levels)

    def level(self, position: int) -> Field:
        """Return one level, unless its dtype depends on its values."""
        if self.levels[position].rule:
            raise RowsNeededError("an index in which a join may leave gaps")
        return self.levels[position]

    def outputs(self) -> Mapping[Name, Expression]:
        """Return the levels."""
        return {each.carrier: Reference(each.carrier) for each in self.levels}

    def build(self, table: Table) -> pd.Index:
        """Return an Index for one level and a MultiIndex for several."""
        arrays = arrays_of(self.levels, table)
        if self.may_be_range and table.size != 1 and len(set(arrays[0][:2])) != 1:
            spaced = as_range(arrays[0], 1, in_order=False)
            if spaced is not None:
                return pd.RangeIndex.from_range(spaced, self.level_names[0])
        levels = [as_index(*each) for each in zip(arrays, self.level_names, strict=True)]
        return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)

    def _wider_levels(self, index: pd.MultiIndex) -> list[tuple[pd.Index, np.ndarray]]:
        if self.earlier_levels:
            return _placed(self.earlier_levels, index)
        assert self.all_rows is not None
        rows = _EarlierRows(self.all_rows, self.outputs(), len(index))
        return list(map(rows.widened, index.levels, self.levels))


class _EarlierRows:
    """The rows of which a result has kept `size`.

    A scan's values may not fit in memory, and one unused value settles the order of `unstack`.
    So more than its first rows are read only for a level that has no such value in those.
    """

    def __init__(self, rows: Node, labels: Mapping[Name, Expression], size: int) -> None:
        readers = [step.reader for step in steps_of(rows) if isinstance(step, Scan)]
        may_be_endless = any(each.may_be_endless for each in readers)
        limit = size + _FURTHER_ROWS if readers else None
        if may_be_endless and Head not in rows.kinds:  # The next row may never come.
            limit = size
        self._first, self._all = rows, None
        if not isinstance(rows_of(rows), Source):
            first = collect(Project(rows if limit is None else Head(rows, limit), dict(labels)))
            self._first = Source(first.columns, first.size)
            self._all = rows if first.size == limit and not may_be_endless else None

    def widened(self, own: pd.Index, field: Field) -> tuple[pd.Index, np.ndarray]:
        """Return a level with these rows' values too, and the places in it of its `own`."""
        if isinstance(own, pd.CategoricalIndex):
            return own, np.arange(len(own))
        level, places = _united(distinct_labels(field, self._first), own)
        if self._all is None or len(level) > len(own):
            return level, places
        return _united(distinct_labels(field, self._all), own)


def places_in(level: pd.Index, values: pd.Index) -> np.ndarray:
    """Return the place of each value in a level, or -1. Arrow's floats go by their bits."""
    if isinstance(level.dtype, pd.ArrowDtype) and level.dtype.kind == "f":
        return pc.index_in(pa.array(values), pa.array(level)).fill_null(-1).to_numpy()
    return level.get_indexer_for(values)  # Unlike `get_indexer`, it takes intervals that overlap.


def _placed(levels: Sequence[pd.Index], index: pd.MultiIndex) -> list[tuple[pd.Index, np.ndarray]]:
    return list(zip(levels, map(places_in, levels, index.levels), strict=True))


def distinct_labels(field: Field, rows: Node, grouping: Grouping = _WITH_MISSING) -> pd.Index:
    """Return a field's values in the order of their groups. Python objects come row by row."""
    sorts_later = grouping.sort and grouping.equality is Equality.BITS  # by value, not by bits
    grouping = replace(grouping, sort=False) if sorts_later else grouping
    distinct = Aggregate(rows, (field.carrier,), {}, grouping)
    (values,) = arrays_of([field], collect(Project(distinct, references([field.carrier]))))
    level = as_index(values, None)
    return level.sort_values() if sorts_later else level


def _united(others: pd.Index, own: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """Return the level that pandas makes of both, and the places of the second in it."""
    storage, is_text = storage_of(own.dtype), isinstance(own.dtype, pd.StringDtype)
    is_plain = storage in (Storage.NUMPY, Storage.TIME) or (storage is Storage.ARROW and is_text)
    if is_plain and others.dtype == own.dtype and not others[-1:].hasnans:
        places = np.flatnonzero(others.isin(own))
        if len(places) == len(own):
            return others, places
    both = pd.MultiIndex.from_arrays([others.append(own)])
    return both.levels[0], both.codes[0][len(others) :]
