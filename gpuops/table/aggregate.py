"""Groupby: number the groups, reduce each with records, then pick and order the groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from ..device import unchecked
from ..runtime.language import Items, device, struct
from ..runtime.launch import for_each
from ..runtime.memory import HOST, Array, Space, space_of, to_host
from ..thread.iterators import Counting, Permutation, Zip, copy_item
from ..thread.records import FirstRow, Record, Together
from .columns import FixedColumn, Loaded
from .gather import gather
from .groups import Groups, Whole, find_groups, guess_groups
from .measures import Measure, Values, measure_for, numbers
from .missing import Mask, both_valid, mask, validity_of
from .quantiles import SortedGroups, quantiles, sort_in_groups
from .reductions import Totals, result
from .runs import Runs
from .specs import Grouping, Reduction

# From this many rows on, saving passes over memory is worth a kernel for each mix of records.
FUSED_ROWS = 1 << 20
_FUSED_BYTES = 96
_FIRST_ROW_BYTES = 8

Request = tuple[Values, Reduction]


class Job(Protocol):
    """Something to find out about each group, such as a `Measure`."""

    @property
    def state_bytes(self) -> int:
        """The most that the record's state takes."""

    def record(self, in_place: bool) -> Record:
        """Return the record."""


@dataclass(frozen=True)
class Reduced:
    """Rows in groups, with each job's totals for all of them.

    Attributes:
        chosen: The groups of the result, in order. None: all, as they are.
        keys: The keys of the chosen groups.
    """

    groups: Groups
    totals: Mapping[Job, Totals]
    chosen: Array | None
    keys: list[Loaded]

    def chosen_of(self, array: Array) -> Array:
        """Return the items of the chosen groups."""
        return array if self.chosen is None else unchecked.gather(array, self.chosen)

    def pick(self, totals: Totals) -> Totals:
        """Return the totals of the chosen groups."""
        if self.chosen is None:
            return totals
        space, size = space_of(self.chosen), len(self.chosen)
        picked = space.empty(size, totals[0].dtype), space.empty(size, totals[1].dtype)
        for_each(copy_item, size, Permutation(Zip(totals), self.chosen), Zip(picked), cost=8)
        return picked


def aggregate(
    keys: Sequence[Loaded], requests: Sequence[Request], grouping: Grouping, size: int = 0
) -> list[Loaded]:
    """Return each group's keys, then one column for each request. A "size" has no column.

    With no keys there is one group, even of no rows. `size` is the number of rows, which only
    has to be given if there is no column at all.
    """
    wanted = [measure_for(*request) for request in requests]
    measures = [measure for measure in dict.fromkeys(wanted) if measure is not None]
    # With like beside like, the batches of a wide frame repeat, and so do their kernels.
    measures.sort(key=lambda measure: (measure.name, str(getattr(measure.column, "dtype", ""))))
    found = reduce_groups(keys, measures, grouping, *size_of(keys, requests, size))
    sizes = cache(found.groups.sizes)
    held: dict[Measure, SortedGroups] = {}

    def column(values: Values, how: Reduction, measure: Measure | None) -> Loaded:
        if measure is None:
            if values is None or isinstance(values, tuple):
                return FixedColumn(found.chosen_of(sizes()).copy())
            return FixedColumn(found.chosen_of(_count_distinct(found.groups, values, how)))
        totals, counts = found.totals[measure]
        if how.kind == "quantile":
            if measure not in held:
                held.clear()
                held[measure] = sort_in_groups(found.groups, sizes(), numbers(measure.column))
            totals = quantiles(held[measure], counts, how)
        rows = None if how.skip_missing else found.chosen_of(sizes())
        labels = values[1] if isinstance(values, tuple) and measure.other is None else None
        return result(measure, how, *found.pick((totals, counts)), rows, labels)

    return found.keys + [column(*each, m) for each, m in zip(requests, wanted, strict=True)]


def size_of(keys: Sequence[Loaded], requests: Sequence[Request], size: int) -> tuple[int, Space]:
    """Return the number of rows and their space, from any column that there is."""
    for values in (*keys, *(values for values, _ in requests)):
        if values is not None:
            column = values[0] if isinstance(values, tuple) else values
            return len(column), column.space
    return size, HOST


def reduce_groups(
    keys: Sequence[Loaded], jobs: Sequence[Job], grouping: Grouping, size: int, space: Space
) -> Reduced:
    """Group the rows, do the jobs in as few passes as pay, and choose the result's groups."""
    fused = size >= FUSED_ROWS
    first, *later = _passes(jobs, _FUSED_BYTES if fused else 0)
    records = [FirstRow(), *(job.record(fused) for job in first)]
    if keys:
        state_bytes = _FIRST_ROW_BYTES + max(map(_state_bytes, (first, *later)))
        groups, (firsts, *totals) = _group_and_reduce(keys, records, grouping, state_bytes)
        chosen, first_rows = _choose_groups(keys, groups, firsts, grouping)
        labels = [gather(key, first_rows) for key in keys]
    else:
        groups, chosen, labels = Whole(size, space), None, []
        totals = _reduce(groups, records[1:]) if first else []
    for batch in later:
        totals += _reduce(groups, [job.record(fused) for job in batch])
    return Reduced(groups, dict(zip(jobs, totals, strict=True)), chosen, labels)


def finish_states(records: Sequence[Record], states: Array) -> list[Totals]:
    """Return each record's totals, from the states of one record or of several `Together`."""
    space, count = space_of(states), len(states)
    totals = [(space.empty(count, r.result), space.empty(count, np.int64)) for r in records]
    out = Zip(totals[0]) if len(records) == 1 else Zip(tuple(map(Zip, totals)))
    for_each(_finish, count, _as_one(records), states, out, cost=4)
    return totals


def factorize(
    keys: Sequence[Loaded], grouping: Grouping, *, narrow: bool = False
) -> tuple[Array, Array]:
    """Return the group of each row (-1 if it has none), and each group's first row.

    The groups are int64, or if `narrow` the least signed type with room for one more.
    """
    groups = find_groups(keys, grouping.equality, state_bytes=8)
    chosen, first_rows = _choose_groups(keys, groups, _reduce(groups, [FirstRow()])[0], grouping)
    space, size = space_of(first_rows), len(keys[0])
    dtype = np.min_scalar_type(-len(first_rows) - 2) if narrow else np.dtype(np.int64)
    numbers, codes = space.zeros(groups.count, np.int64), space.empty(size, dtype)
    for_each(_number_group, len(first_rows), Counting(0) if chosen is None else chosen, numbers)
    for_each(_number_row, size, groups.ids, numbers, codes, cost=2)
    return codes, first_rows


def _passes(jobs: Sequence[Job], state_bytes: int) -> Iterator[list[Job]]:
    """Yield the jobs of each pass over the rows. The first also finds each group's first row."""
    batch: list[Job] = []
    room = state_bytes - _FIRST_ROW_BYTES
    for job in jobs:
        if job.state_bytes > room:
            yield batch
            batch, room = [], state_bytes
        batch.append(job)
        room -= job.state_bytes
    yield batch


def _state_bytes(jobs: Sequence[Job]) -> int:
    return sum(job.state_bytes for job in jobs)


def _group_and_reduce(
    keys: Sequence[Loaded], records: Sequence[Record], grouping: Grouping, state_bytes: int
) -> tuple[Groups, list[Totals]]:
    """Return the groups, and the totals of the records, of which `FirstRow` is the first."""
    key, *others = keys
    is_guessed = len(key) >= FUSED_ROWS and not others
    if is_guessed and isinstance(key, FixedColumn) and _is_plain(key, grouping):
        guess = guess_groups(key, state_bytes)
        if guess is not None:
            totals = _reduce(guess, records)
            _, occupied = totals[0]
            if not to_host(occupied[guess.count - 1 :])[0]:
                return guess, totals
    groups = find_groups(keys, grouping.equality, state_bytes)
    return groups, _reduce(groups, records)


def _is_plain(key: FixedColumn, grouping: Grouping) -> bool:
    """Whether the groups are in the order of the key's integer values."""
    in_order = grouping.drop_missing or not key.sentinel
    return key.dtype.kind in "iu" and key.validity is None and in_order


def _reduce(groups: Groups, records: Sequence[Record]) -> list[Totals]:
    return finish_states(records, groups.reduce(_as_one(records)))


def _as_one(records: Sequence[Record]) -> Record:
    return records[0] if len(records) == 1 else Together(tuple(records))


def _count_distinct(groups: Groups, column: Loaded, how: Reduction) -> Array:
    """Group the rows again, by group and value, and count those groups in each of the first."""
    ids = groups.id_array()
    keys = [column] if groups.count == 1 else [FixedColumn(ids), column]
    rows, occupied = _reduce(find_groups(keys, how.equality, _FIRST_ROW_BYTES), [FirstRow()])[0]
    counted = mask(validity_of(column) if how.skip_missing else None)
    return unchecked.histogram(_GroupAt(ids, rows, occupied, counted), len(rows), groups.count)


@struct
class _GroupAt:
    """The group of each of `rows` that is counted, else -1."""

    ids: Items
    rows: Items
    occupied: Items
    counted: Mask

    def __getitem__(self, i: int) -> np.int64:
        if self.occupied[i] != 0 and self.counted[self.rows[i]]:
            return np.int64(self.ids[self.rows[i]])
        return np.int64(-1)


def _choose_groups(
    keys: Sequence[Loaded], groups: Groups, firsts: Totals, grouping: Grouping
) -> tuple[Array | None, Array]:
    """Return the result's groups in order (None: all, as they are), and their first rows."""
    rows, occupied = firsts
    chosen: Items = Counting(0)
    if not isinstance(groups, Runs):  # which are never empty
        chosen, rows = unchecked.select((chosen, rows), occupied, len(rows))
    if grouping.drop_missing:
        complete = None
        for key in keys:
            if isinstance(key, FixedColumn) and key.sentinel:
                complete = both_valid(complete, validity_of(gather(key, rows)))
            elif key.validity is not None:
                complete = both_valid(complete, unchecked.gather(key.validity, rows))
        if complete is not None:
            chosen, rows = unchecked.select((chosen, rows), complete, len(rows))
    if grouping.sort:
        return None if len(rows) == len(occupied) else chosen, rows
    rows, order = unchecked.argsort(rows, max(1, len(keys[0]).bit_length()))
    return order if len(rows) == len(occupied) else unchecked.gather(chosen, order), rows


@device
def _finish(group: int, record: Record, states: Items, totals: Items) -> None:
    totals[group] = record.finish(states[group])


@device
def _number_group(position: int, chosen: Items, numbers: Items) -> None:
    """Numbers start at 1 here, so that the zero of a group that is left out ends as -1."""
    numbers[chosen[position]] = position + 1


@device
def _number_row(row: int, ids: Items, numbers: Items, codes: Items) -> None:
    codes[row] = numbers[ids[row]] - 1
