"""Groupby: number the groups, reduce each with records, then pick and order the groups."""

from collections.abc import Sequence

import numpy as np

from ..device import unchecked
from ..runtime.language import Items, device
from ..runtime.launch import for_each
from ..runtime.memory import Array, space_of, to_host
from ..thread.iterators import Counting, Zip
from ..thread.records import LARGEST_STATE, FirstRow, Record, Together
from .columns import FixedColumn, Loaded
from .gather import gather
from .groups import Groups, find_groups, guess_groups
from .missing import both_valid, validity_of
from .reductions import Measure, measure_for, result
from .specs import Grouping, Reduction

# From this many rows on, saving passes over memory is worth a kernel for each mix of records.
FUSED_ROWS = 1 << 20
_FUSED_RECORDS = 4

Totals = tuple[Array, Array]  # a record's value and count for each group


def aggregate(
    keys: Sequence[Loaded], requests: Sequence[tuple[Loaded | None, Reduction]], grouping: Grouping
) -> list[Loaded]:
    """Return each group's keys, then one column for each request. A "size" has no column."""
    wanted = [None if column is None else measure_for(column, how) for column, how in requests]
    measures = [measure for measure in dict.fromkeys(wanted) if measure is not None]
    # With like beside like, the batches of a wide frame repeat, and so do their kernels.
    measures.sort(key=lambda measure: (measure.name, str(getattr(measure.column, "dtype", ""))))
    groups, (firsts, *totals) = _group_and_reduce(keys, measures, grouping)
    chosen, first_rows = _choose_groups(keys, firsts, grouping)

    def pick(array: Array) -> Array:
        return array if chosen is None else unchecked.gather(array, chosen)

    picked = {m: (pick(each[0]), pick(each[1])) for m, each in zip(measures, totals, strict=True)}
    needs_sizes = any(how.kind == "size" or not how.skip_missing for _, how in requests)
    sizes = pick(groups.sizes()) if needs_sizes else None
    columns = [gather(key, first_rows) for key in keys]
    for measure, (_, how) in zip(wanted, requests, strict=True):
        if measure is not None:
            columns.append(result(measure, how, *picked[measure], sizes))
        elif sizes is not None:
            columns.append(FixedColumn(sizes.copy()))
    return columns


def factorize(keys: Sequence[Loaded], grouping: Grouping) -> tuple[Array, Array]:
    """Return the int64 group of each row (-1 if it has none), and each group's first row."""
    groups = find_groups(keys, grouping.equality, state_bytes=8)
    chosen, first_rows = _choose_groups(keys, _reduce(groups, [FirstRow()])[0], grouping)
    space, size = space_of(first_rows), len(keys[0])
    numbers, codes = space.zeros(groups.count, np.int64), space.empty(size, np.int64)
    for_each(_number_group, len(first_rows), Counting(0) if chosen is None else chosen, numbers)
    for_each(_number_row, size, groups.ids, numbers, codes, cost=2)
    return codes, first_rows


def _group_and_reduce(
    keys: Sequence[Loaded], measures: Sequence[Measure], grouping: Grouping
) -> tuple[Groups, list[Totals]]:
    """Return the groups, and the totals of `FirstRow` and of each measure."""
    key, fused = keys[0], len(keys[0]) >= FUSED_ROWS
    width = _FUSED_RECORDS if fused else 1
    first = [FirstRow(), *(measure.record(fused) for measure in measures[: width - 1])]
    state_bytes = 8 + LARGEST_STATE * min(len(measures), width)
    groups: Groups | None = None
    if fused and len(keys) == 1 and isinstance(key, FixedColumn) and _is_plain(key, grouping):
        groups = guess_groups(key, state_bytes)
    if groups is not None:
        totals = _reduce(groups, first)
        _, occupied = totals[0]
        if to_host(occupied[groups.count - 1 :])[0]:
            groups = None
    if groups is None:
        groups = find_groups(keys, grouping.equality, state_bytes)
        totals = _reduce(groups, first)
    for at in range(width - 1, len(measures), width):
        totals += _reduce(groups, [measure.record(fused) for measure in measures[at : at + width]])
    return groups, totals


def _is_plain(key: FixedColumn, grouping: Grouping) -> bool:
    """Whether the groups are in the order of the key's integer values."""
    in_order = grouping.drop_missing or not key.sentinel
    return key.dtype.kind in "iu" and key.validity is None and in_order


def _reduce(groups: Groups, records: Sequence[Record]) -> list[Totals]:
    record = Together(tuple(records))
    states = groups.reduce(record)
    space, count = space_of(states), len(states)
    totals = [(space.empty(count, r.result), space.empty(count, np.int64)) for r in records]
    for_each(_finish, count, record, states, Zip(tuple(map(Zip, totals))), cost=4)
    return totals


def _choose_groups(
    keys: Sequence[Loaded], firsts: Totals, grouping: Grouping
) -> tuple[Array | None, Array]:
    """Return the result's groups in order (None: all, as they are), and their first rows."""
    rows, occupied = firsts
    chosen, rows = unchecked.select((Counting(0), rows), occupied, len(rows))
    if grouping.drop_missing:
        complete = None
        for key in keys:
            if isinstance(key, FixedColumn) and key.sentinel:
                complete = both_valid(complete, validity_of(gather(key, rows)))
            elif key.validity is not None:
                complete = both_valid(complete, unchecked.gather(key.validity, rows))
        if complete is not None:
            chosen, rows = unchecked.select((chosen, rows), complete, len(rows))
    if not grouping.sort:
        rows, chosen = unchecked.sort_by_key(rows, chosen, max(1, len(keys[0]).bit_length()))
    elif len(chosen) == len(occupied):
        return None, rows
    return chosen, rows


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
