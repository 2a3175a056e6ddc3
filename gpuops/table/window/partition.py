"""Rows split into groups that keep their order: what ranks, running totals and shifts work in."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...device import unchecked
from ...device.grouped_reduce import StateKind
from ...device.hash_table import id_dtype
from ...runtime.language.core import Items, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, Space
from ...thread.iterators import Changes, Counting, Permutation
from ...thread.operators import minimum
from ...thread.records import Merge, Record, RowStates, State
from ..columns.layouts import Loaded
from ..columns.missing import both_valid, validity_of
from ..groupby.groups import Groups, Slots, Whole, find_groups, runs_in_place
from ..keys.runs import prefetching, run_numbers
from ..specs import Grouping

_STATE_BYTES = 24  # of a float sum, the largest state that is scanned


@struct
class Layout:
    """The rows, group after group.

    Attributes:
        rows: The row at each position.
        groups: The group at each position.
        offsets: The position at which each group starts, and then the number of rows.
    """

    rows: Items
    groups: Items
    offsets: Items

    def bounds(self, position: int) -> tuple[int, int]:
        """Return where the group at this position starts and stops."""
        group = np.int64(self.groups[position])
        return self.offsets[group], self.offsets[group + 1]


class Partition:
    """`size` rows, grouped by any number of keys. With none, all rows are one group.

    Missing keys form groups like any others, and `members` tells which rows are to be left out.
    """

    def __init__(self, keys: Sequence[Loaded], grouping: Grouping, size: int, space: Space):
        self.keys, self.grouping, self.size, self.space = keys, grouping, size, space

    @cached_property
    def members(self) -> Array | None:
        """False where a row is dropped for a missing key, or None if no row is."""
        if not self.grouping.drop_missing or not self.size:
            return None
        members = None
        for key in self.keys:
            members = both_valid(members, validity_of(key))
        if members is None or unchecked.reduce(unchecked.raw(members), self.size, minimum):
            return None
        return members

    @cached_property
    def _groups(self) -> Groups:
        if not self.keys:
            return Whole(self.size, self.space)
        equality = self.grouping.equality
        return runs_in_place(self.keys) or find_groups(self.keys, equality, StateKind(_STATE_BYTES))

    @property
    def ids(self) -> Items:
        """The group of each row, below `count`."""
        return self._groups.ids

    @property
    def count(self) -> int:
        """The number of groups. Some may be empty."""
        return self._groups.count

    @property
    def offsets(self) -> Array:
        """How many rows are in the groups before each group, and then in all of them."""
        return self._groups.offsets

    @cached_property
    def layout(self) -> Layout:
        """The rows in the order of their groups."""
        if isinstance(self._groups, Whole):
            return Layout(Counting(0), self.ids, self.offsets)
        if isinstance(self._groups, Slots):
            bits = max(1, (self.count - 1).bit_length())
            groups, rows = unchecked.argsort(unchecked.raw(self.ids), bits)
            return Layout(rows, groups.view(self.ids.dtype), self.offsets)
        groups = self.space.empty(self.size, id_dtype(self.size))
        for_each(_count_from_zero, self.size, run_numbers(self._groups.heads), groups)
        return Layout(self._groups.rows, groups, self.offsets)

    def arranged(self, values: Array) -> Array:
        """Return the values at the positions of the `layout`."""
        rows = self.layout.rows
        return values if isinstance(rows, Counting) else unchecked.gather(values, rows)

    def by_position(self, values: Array) -> Items:
        """Return an output that takes positions of the `layout` in place of rows."""
        rows = self.layout.rows
        if isinstance(rows, Counting):
            return values
        return Permutation(values, prefetching(rows, self.size, values))

    @property
    def scans_in_place(self) -> bool:
        """Whether `scan` goes through the rows as they are, and so needs no `layout`."""
        return isinstance(self._groups, Slots) and not self.space.on_gpu

    def scan(self, record: Record, out: Items, backwards: bool = False) -> None:
        """Set `out[row]` to the record's state over that row and those before it in its group."""

        def in_order(items: Items) -> Items:
            return reverse(items, self.size) if backwards else items

        if self.scans_in_place:
            scan = unchecked.backend("grouped_scan", out).grouped_scan
            record = _Reordered(record, in_order(Counting(0)))
            scan(in_order(self.ids), self.size, self.count, record, in_order(out))
        else:
            rows, groups = in_order(self.layout.rows), in_order(self.layout.groups)
            ahead = prefetching(rows, self.size, record, out) if self.keys else rows
            self.scan_runs(Changes(groups), record, ahead, Permutation(out, rows))

    def scan_runs(self, heads: Items, record: Record, rows: Items, out: Items) -> None:
        """Set `out[i]` to the record's state over `rows`, from the last head up to i."""
        if self.size:
            scan = unchecked.backend("scan_by_key", out).scan_by_key
            scan(heads, RowStates(record, rows), out, self.size, Merge(record))


@struct
class _Reordered:
    """A record that is given positions in `rows`."""

    record: Record
    rows: Items

    def start(self) -> State:
        return self.record.start()

    def update(self, state: State, position: int) -> State:
        return self.record.update(state, self.rows[position])

    def merge(self, a: State, b: State) -> State:
        return self.record.merge(a, b)


@struct
class _Backwards:
    last: int

    def __getitem__(self, i: int) -> int:
        return self.last - i


def reverse(items: Items, size: int) -> Items:
    """Return the first `size` items from last to first. Also an output."""
    return Permutation(items, _Backwards(size - 1))


@device
def _count_from_zero(i: int, numbers: Items, groups: Items) -> None:
    groups[i] = numbers[i] - 1
