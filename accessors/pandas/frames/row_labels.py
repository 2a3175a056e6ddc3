"""A frame's index while its rows go through a plan."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ....execute.apply import apply
from ....execute.collect import Table
from ....plan.dag import Expression, Node
from ....plan.expressions import Literal, Reference, call
from ....plan.interning import Name
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import Array
from ....table.columns.gather import gather
from ....table.columns.layouts import Loaded
from ....table.groupby.aggregate import factorize
from ....table.scalar.arithmetic import ARITHMETIC
from ....table.specs import Equality, Grouping
from ..internals import is_sequence_range, new_index, values_of
from .columns import Values, fixed_arrays, to_pandas
from .fields import Field, Inputs, arrays_of

RANGE_LABELS = "labels of the range index"
# From this many groups on, our kernels build the levels of a MultiIndex faster than pandas.
MANY_GROUPS = 20_000
_CODING_BYTE = 3.5  # streamed bytes that take as long


class RowsNeededError(UnsupportedError):
    """A step can only be written once the steps before it have run."""


class RowLabels(ABC):
    """What an index needs from a plan, and how it is built from the result."""

    # Whether pandas gives an empty result other levels.
    differs_without_rows = False

    @property
    @abstractmethod
    def names(self) -> Sequence[Hashable]:
        """The name of each level."""

    @property
    def may_keep_frequency(self) -> bool:
        """Whether these are the labels of a pandas index that has a frequency."""
        return False

    @property
    def has_sorted_levels(self) -> bool:
        """Whether the values of each level are known to ascend, as after pandas' `sort_index`."""
        return False

    @abstractmethod
    def level(self, position: int) -> Field:
        """Return the values of one level."""

    @abstractmethod
    def outputs(self) -> Mapping[Name, Expression]:
        """Return the columns that `build` needs."""

    @abstractmethod
    def build(self, table: Table) -> pd.Index:
        """Return the index of a collected plan."""

    def moved(self, *, in_order: bool) -> RowLabels:
        """Return the labels after a step that drops rows or, unless `in_order`, reorders them."""
        return self

    def watching(self, plan: Node) -> Node:
        """Return the plan to run before `build`, which gives the same rows as this one."""
        return plan

    def leaving(self, rows: Node, *, drops: bool = True) -> RowLabels:
        """Return the labels, given the plan whose rows the next step sorts, or perhaps `drops`."""
        return self

    @property
    def lacks_values(self) -> bool:
        """Whether the levels that `build` gives may lack the values of dropped rows."""
        return False

    def build_with_unused(self, table: Table) -> pd.Index:
        """Return what `build` does, with those values too. That may take another run."""
        return self.build(table)

    def known_levels(self) -> Collection[Field]:
        """Return the levels whose fields there are already."""
        return ()

    def is_same(self, other: RowLabels) -> bool:
        """Whether the same rows are sure to have the same labels under both."""
        if type(other) is not type(self):
            return False
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return all(
            a is b or (isinstance(a, int) and isinstance(b, int) and a == b) for a, b in pairs
        )


class Renumbered(RowLabels):
    """The labels 0, 1, 2, ... of the final rows."""

    names = (None,)

    def level(self, position: int) -> Field:
        """Decline: these labels do not exist before the end."""
        raise UnsupportedError("the values of a new default index")

    def moved(self, *, in_order: bool) -> RowLabels:
        """Decline: the plan has no column that could carry these labels."""
        raise UnsupportedError("moving the rows of a new default index")

    def outputs(self) -> Mapping[Name, Expression]:
        """Return nothing."""
        return {}

    def build(self, table: Table) -> pd.Index:
        """Return a RangeIndex."""
        return pd.RangeIndex(table.size)


@dataclass(frozen=True, eq=False)
class Positions(RowLabels):
    """The labels of a range index, computed from the plan's column of positions in it.

    Attributes:
        is_moved: Whether a step has dropped or reordered rows.
        in_order: Whether the rows that are left are in their first order.
        may_be_range: False if an earlier step is known to have left them unevenly spaced.
    """

    rows: Name
    start: int = 0
    step: int = 1
    name: Hashable = None
    is_moved: bool = False
    in_order: bool = True
    may_be_range: bool = True

    @property
    def names(self) -> Sequence[Hashable]:
        """The name of the one level."""
        return (self.name,)

    def level(self, position: int) -> Field:
        """Return the labels, if they are the positions themselves."""
        if (self.start, self.step) != (0, 1):
            raise RowsNeededError("the values of a range index with an offset or a step")
        return Field(self.rows, np.dtype(np.int64))

    def moved(self, *, in_order: bool) -> RowLabels:
        """Return the labels after a step that drops rows or, unless `in_order`, reorders them."""
        return replace(self, is_moved=True, in_order=self.in_order and in_order)

    def outputs(self) -> Mapping[Name, Expression]:
        """Return the labels, unless they are still the whole range."""
        labels: Expression = Reference(self.rows)
        for operator, value, neutral in ("*", self.step, 1), ("+", self.start, 0):
            if value != neutral:
                labels = call(ARITHMETIC[operator], labels, Literal(np.int64(value)))
        return {RANGE_LABELS: labels} if self.is_moved else {}

    def build(self, table: Table) -> pd.Index:
        """Return what pandas' `take` would: a range survives even spacing."""
        labels = fixed_arrays(table.columns[RANGE_LABELS])[0] if self.is_moved else None
        if labels is None or len(labels) < table.size:  # The rows are where they were.
            stop = self.start + self.step * table.size
            whole = pd.RangeIndex(self.start, stop, self.step, name=self.name)
            return whole if self.may_be_range else as_index(whole.to_numpy(copy=True), self.name)
        spaced = as_range(labels, self.step, self.in_order) if self.may_be_range else None
        if spaced is None:
            return as_index(labels, self.name)
        return pd.RangeIndex.from_range(spaced, self.name)


@dataclass(frozen=True, eq=False)
class SourceLabels(RowLabels):
    """The index of the pandas object that the plan starts from.

    Attributes:
        of_series: Whether the rows moved as a Series, which keeps a frequency in fewer cases.
        is_moved: Whether a step has dropped or reordered rows.
        in_order: Whether the rows that are left are in their first order.
    """

    index: pd.Index
    inputs: Inputs
    of_series: bool = False
    is_moved: bool = False
    in_order: bool = True
    # The copies that later steps make share these two, and so name the same columns.
    _levels: dict[int, Field] = field(default_factory=dict)
    _codes: list[Field] = field(default_factory=list)

    @property
    def names(self) -> Sequence[Hashable]:
        """The name of each level."""
        return self.index.names

    @property
    def may_keep_frequency(self) -> bool:
        """Whether the index has a frequency."""
        return has_frequency(self.index)

    def level(self, position: int) -> Field:
        """Return the values of one level."""
        if position not in self._levels:
            level = level_values(self.index, position)
            self._levels[position] = self.inputs.add(values_of(level), label=level.name)
        return self._levels[position]

    def known_levels(self) -> Collection[Field]:
        """Return those that have been asked for."""
        return self._levels.values()

    def moved(self, *, in_order: bool) -> RowLabels:
        """Return the labels after a step that drops rows or, unless `in_order`, reorders them."""
        index = self.index
        if isinstance(index, pd.RangeIndex):
            return Positions(self.inputs.rows, index.start, index.step, index.name, True, in_order)
        if self.is_moved and has_frequency(index):
            raise RowsNeededError("a frequency, which the rows before this step keep or lose")
        return replace(self, is_moved=True, in_order=self.in_order and in_order)

    def outputs(self) -> Mapping[Name, Expression]:
        """Return the labels or their codes, and the row numbers where those decide a frequency."""
        if not self.is_moved:
            return {}
        names = [each.carrier for each in self._carried]
        if has_frequency(self.index):
            names.append(self.inputs.rows)
        return {name: Reference(name) for name in names}

    def build(self, table: Table) -> pd.Index:
        """Return what pandas' `take` would: a frequency survives even spacing."""
        index = self.index
        if not self.is_moved:
            return index.view()
        if has_frequency(index):
            positions, _ = fixed_arrays(table.columns[self.inputs.rows])
            rows = as_range(positions, 1, self.in_order)
            if rows is not None and (rows.step == 1 or not self.of_series):
                return index[rows.start : rows.stop if rows.stop >= 0 else None : rows.step]
        names = (each.carrier for each in self._carried)
        if table.size == len(index) and all(table.lenders.get(n) is n for n in names):
            return index.view()  # No row has left its place.
        arrays = arrays_of(self._carried, table)
        if isinstance(index, pd.MultiIndex):
            return _multi_index(index.levels, arrays, index.names)
        return as_index(arrays[0], index.name)

    @property
    def _carried(self) -> list[Field]:
        if not isinstance(self.index, pd.MultiIndex):
            return [self.level(0)]
        if not self._codes:
            self._codes[:] = [self.inputs.add(codes) for codes in self.index.codes]
        return self._codes


@dataclass(frozen=True, eq=False)
class GroupLabels(RowLabels):
    """The keys of groups, one level each.

    Attributes:
        coded: By position, the keys whose level is known: the column of their codes, and it.
        codes_gaps: Whether a missing key has the code -1, and not that of a value in its level.
            The two neither sort alike nor align with each other.
    """

    keys: Sequence[Field]
    key_names: Sequence[Hashable]
    grouping: Grouping
    coded: Mapping[int, tuple[Name, pd.Index]] = field(default_factory=dict)
    codes_gaps: bool = False

    @property
    def names(self) -> Sequence[Hashable]:
        """The name of each level."""
        return self.key_names

    @property
    def has_sorted_levels(self) -> bool:
        """Whether the groups are sorted, and any known level too."""
        known = (level for _, level in self.coded.values())
        return self.grouping.sort and all(level.is_monotonic_increasing for level in known)

    def level(self, position: int) -> Field:
        """Return one key."""
        return self.keys[position]

    def known_levels(self) -> Collection[Field]:
        """Return the keys."""
        return self.keys

    def outputs(self) -> Mapping[Name, Expression]:
        """Return the keys, or their codes."""
        names = [self.coded.get(at, (key.name,))[0] for at, key in enumerate(self.keys)]
        return {name: Reference(name) for name in names}

    def build(self, table: Table) -> pd.Index:
        """Return an Index for one key and a MultiIndex for several."""
        if len(self.keys) == 1 and not self.coded:
            return as_index(arrays_of(self.keys, table)[0], self.names[0])
        if len(self.keys) == 1:
            codes, level = self._code(0, table)
            return level.take(codes).rename(self.names[0])
        return self.multi_index(table)

    def multi_index(self, table: Table) -> pd.MultiIndex:
        """Return the labels as a MultiIndex, even of one level."""
        codes, levels = zip(*(self._code(at, table) for at in range(len(self.keys))), strict=True)
        index: Any = _multi_index([as_index(each, None) for each in levels], codes, self.names)
        is_recoded = self.codes_gaps and not self.grouping.drop_missing
        return index.set_codes(index.codes, verify_integrity=True) if is_recoded else index

    def _code(self, position: int, table: Table) -> tuple[Values, Values]:
        """Return each group's position among the distinct values of a key, and those values."""
        if position in self.coded:
            name, level = self.coded[position]
            return fixed_arrays(table.columns[name])[0], level
        key = self.keys[position]
        column, sort = table.columns[key.name], self.grouping.sort
        if table.size < MANY_GROUPS or self.grouping.equality is Equality.BITS:
            return pd.factorize(to_pandas(column, key.dtype), sort, use_na_sentinel=False)

        def code(column: Loaded) -> tuple[Array, Loaded]:
            codes, first_rows = factorize([column], Grouping(sort, drop_missing=False), narrow=True)
            return codes, gather(column, first_rows)

        codes, level = apply(code, [column], 2 * table.size, _CODING_BYTE)
        return codes, to_pandas(level, key.dtype)


def level_values(index: pd.Index, position: int) -> pd.Index:
    """Return the labels of one level. pandas would first try the position as a level's name."""
    if not isinstance(index, pd.MultiIndex):
        return index
    unnamed = index.set_names([None] * index.nlevels)
    return unnamed.get_level_values(position).rename(index.names[position])


def all_level_values(index: pd.Index) -> list[Any]:
    """Return the labels of each level."""
    return [level_values(index, position) for position in range(index.nlevels)]


def has_misleading_name(names: Sequence[Hashable]) -> bool:
    """Whether one level's name is the position of another."""
    return any(at in names and names.index(at) != at for at in range(len(names)))


def has_frequency(index: pd.Index) -> bool:
    """Whether these are times at a declared, regular distance."""
    return isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex) and index.freq is not None


def as_index(values: Values, name: Hashable) -> pd.Index:
    """Wrap an array as an index of the same dtype."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf" and values.dtype != np.float16:
        return new_index(values, name)
    return pd.Index(values, dtype=values.dtype, name=name, copy=False, tupleize_cols=False)


def as_range(labels: np.ndarray, spacing: int, in_order: bool) -> range | None:
    """Return labels, taken from ones `spacing` apart, as a range if they are evenly spaced."""
    if len(labels) == 0:
        return range(0)
    first, last = int(labels[0]), int(labels[-1])
    step = int(labels[1]) - first if len(labels) > 1 else spacing
    if last != first + step * (len(labels) - 1) or max(abs(last + step), abs(step)) >= 2**63:
        return None
    # Rows in order that span no more than their number have no gap to look for.
    if (in_order and step == spacing) or is_sequence_range(labels, step):
        return range(first, last + step, step)
    return None


def _multi_index(levels: Any, codes: Any, names: Any) -> pd.MultiIndex:
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)
