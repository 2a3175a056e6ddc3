"""Groupby: number the groups, reduce each with records, then pick and order the groups."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from ...device.grouped_reduce import StateKind, reduce_all
from ...device.hash_table import id_dtype
from ...device.unchecked import materialize
from ...runtime.language.core import Items, device, is_null
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import HOST, Array, Space, absent, space_of, to_host
from ...thread.iterators import Constant, Discard, Strided, Zip, copy_item
from ...thread.records import NO_ROW, FirstRow, Record, Together, Uncounted
from ..columns.gather import gather
from ..columns.layouts import FixedColumn, Loaded
from ..keys.dependence import deciding_keys
from ..keys.runs import Runs
from ..specs import Grouping, Reduction
from .group_order import choose_groups
from .groups import COUNTING, Slots, Whole, find_groups, groups_of_words, runs_in_place
from .integer_key import SampledKey
from .measures import Measure
from .requests import Values, labels_among, measure_for, needs_counts, result
from .totals import Rows

# From this many rows on, saving passes over memory is worth a kernel for each mix of records.
FUSED_ROWS = 1 << 20
_GUESSED_ROWS = 1 << 16  # From here on, an integer key's range is taken from a sample.
_FUSED_BYTES = 112  # the largest state of one pass
_FIRST_ROW_BYTES = 8

Request = tuple[Values, Reduction]
Found = tuple[Array, Array]  # a record's value and count for each group


class Job(Protocol):
    """Something to find out about each group, such as a `Measure`."""

    @property
    def state_bytes(self) -> int:
        """The most that the record's state takes."""

    @property
    def is_tallied(self) -> bool:
        """Whether a GPU has atomics for the record."""

    def record(self, in_place: bool) -> Record:
        """Return the record."""


class _Sizes:
    """The job of counting each group's rows."""

    state_bytes, is_tallied = 8, True

    def record(self, in_place: bool) -> Record:
        return COUNTING


SIZES = _Sizes()


@dataclass(frozen=True)
class Reduced:
    """Rows in groups, of which the result shows some.

    Attributes:
        starts: The first row of each chosen group.
        keys: The keys of the chosen groups.
        totals: Each job's totals for the chosen groups.
    """

    rows: Rows
    starts: Items
    keys: list[Loaded]
    totals: Mapping[Job, Found]


def aggregate(
    keys: Sequence[Loaded], requests: Sequence[Request], grouping: Grouping, size: int = 0
) -> list[Loaded]:
    """Return each group's keys, then one column for each request. A "size" has no column.

    With no keys there is one group, even of no rows. `size` is the number of rows, which only
    has to be given if there is no column at all.
    """
    size, space = size_of(keys, requests, size)
    wanted = [measure_for(*request, rows=size) for request in requests]
    jobs = _jobs_for(wanted, requests, size)
    found = reduce_groups(keys, list(jobs.values()), grouping, size, space)
    sizes = found.totals[SIZES][0] if None in jobs else None
    known = {"sizes": sizes, "starts": found.starts, "size": size, "rows": found.rows}
    uses = Counter(wanted)

    def column(values: Values, how: Reduction, measure: Measure | None) -> Loaded:
        if measure is None:
            return result(how, None, column=values, **known)
        labels, totals = labels_among(values, measure), found.totals[jobs[measure]]
        return result(how, measure, *totals, labels=labels, uses=uses[measure], **known)

    return found.keys + [column(*each, m) for each, m in zip(requests, wanted, strict=True)]


def _jobs_for(
    wanted: Sequence[Measure | None], requests: Sequence[Request], size: int
) -> dict[Measure | None, Job]:
    """Return the job that serves each measure, and under None that for the sizes, if needed."""
    asked = [(m, how) for m, (_, how) in zip(wanted, requests, strict=True) if m is not None]
    counted = {m for m, how in asked if size < FUSED_ROWS or needs_counts(m, how)}
    # Sorted by kind and dtype, the passes over a wide frame are alike and share their kernels.
    measures = sorted(
        dict(asked),
        key=lambda measure: (type(measure).__name__, _dtype_code(measure.column)),
    )
    jobs: dict[Measure | None, Job] = {m: replace(m, counted=m in counted) for m in measures}
    if any(values is None or not how.skip_missing for values, how in requests):
        jobs[None] = SIZES
    return jobs


def _dtype_code(column: Loaded) -> str:
    return column.dtype.str if isinstance(column, FixedColumn) else ""


def size_of(keys: Sequence[Loaded], requests: Sequence[Request], size: int) -> tuple[int, Space]:
    """Return the number of rows and their space, from any column that there is."""
    for values in (*keys, *(values for values, _ in requests)):
        if values is not None:
            column = values[0] if isinstance(values, tuple) else values
            return len(column), column.space
    return size, HOST


def reduce_groups(
    keys: Sequence[Loaded],
    jobs: Sequence[Job],
    grouping: Grouping,
    size: int,
    space: Space,
    standing_for: int = 0,
) -> Reduced:
    """Group the rows, do the jobs in as few passes as pay, and choose the result's groups.

    If the rows are states, `standing_for` is the number of rows that went into them.
    """
    fused = max(size, standing_for) >= FUSED_ROWS
    if not keys:
        whole = Whole(size, space)
        totals_of_all = {job: _of_all_rows(whole, job, fused) for job in jobs}
        return Reduced(Rows(whole, None), Constant(0), [], totals_of_all)
    first, *later = _passes(jobs, _FUSED_BYTES if fused else 0)
    records = [job.record(fused) for job in first]
    state_bytes = _FIRST_ROW_BYTES + max(map(_state_bytes, (first, *later)))
    kind = StateKind(state_bytes, all(job.is_tallied for job in jobs))
    groups, states = _group_and_reduce(keys, records, grouping, kind)
    chosen, first_rows = _chosen(keys, groups, states, grouping)
    labels = [gather(key, first_rows) for key in keys]
    if not records:
        totals = []
    elif _is_tallied(groups):
        totals = finish_states(records, groups.reduce(_as_one(records)), chosen)
    else:
        totals = finish_states([FirstRow(), *records], states, chosen)
    del states  # which may be large, and is not needed beside those of the next pass
    for batch in later:
        records = [job.record(fused) for job in batch]
        totals += finish_states(records, groups.reduce(_as_one(records)), chosen)
    return Reduced(Rows(groups, chosen), first_rows, labels, dict(zip(jobs, totals, strict=True)))


def finish_states(
    records: Sequence[Record], states: Array, chosen: Array | None = None
) -> list[Found]:
    """Return the totals of the chosen groups, for each record but a `FirstRow`.

    The states are those of one record, or of several `Together`.
    """
    space, count = space_of(states), len(states if chosen is None else chosen)
    totals: list[Found] = []
    outputs: list[Items] = []
    for record in records:
        if isinstance(record, FirstRow):
            outputs.append(Discard())
            continue
        values, is_counted = space.empty(count, record.result), not isinstance(record, Uncounted)
        totals.append((values, space.empty(count if is_counted else 0, np.int64)))
        outputs.append(Zip(totals[-1] if is_counted else (values, Discard())))
    out = outputs[0] if len(records) == 1 else Zip(tuple(outputs))
    groups = absent(np.int64) if chosen is None else chosen
    for_each(_finish, count, _as_one(records), states, groups, out, cost=4)
    return totals


def factorize(
    keys: Sequence[Loaded], grouping: Grouping, *, narrow: bool = False
) -> tuple[Array, Array]:
    """Return the group of each row (-1 if it has none), and each group's first row.

    The groups are int64, or if `narrow` the least signed type with room for one more.
    """
    groups, states = _group_and_reduce(keys, [], grouping, StateKind(_FIRST_ROW_BYTES, True))
    chosen, first_rows = _chosen(keys, groups, states, grouping)
    space, size = space_of(first_rows), len(keys[0])
    dtype = np.min_scalar_type(-len(first_rows) - 2) if narrow else np.dtype(np.int64)
    codes = space.empty(size, dtype)
    if chosen is None:
        for_each(copy_item, size, groups.ids, codes)
    else:
        numbers = space.zeros(len(states), id_dtype(size + 1))
        for_each(_number_group, len(first_rows), chosen, numbers, cost=4)
        for_each(_number_row, size, groups.ids, numbers, codes, cost=2)
    return codes, first_rows


def _of_all_rows(whole: Whole, job: Job, in_place: bool) -> Found:
    if job is SIZES:
        return (whole.space.put(np.array([whole.size])),) * 2
    record = job.record(in_place)
    return finish_states([record], reduce_all(whole.size, record, whole.space))[0]


def _passes(jobs: Sequence[Job], state_bytes: int) -> Iterator[list[Job]]:
    """Yield the jobs of each pass over the rows. The first also finds each group's first row."""
    batch: list[Job] = []
    room = state_bytes - _FIRST_ROW_BYTES
    for job in jobs:
        if batch and job.state_bytes > room:
            yield batch
            batch, room = [], state_bytes
        batch.append(job)
        room -= job.state_bytes
    yield batch


def _state_bytes(jobs: Sequence[Job]) -> int:
    return sum(job.state_bytes for job in jobs)


def _group_and_reduce(
    keys: Sequence[Loaded], records: Sequence[Record], grouping: Grouping, kind: StateKind
) -> tuple[Slots | Runs, Array]:
    """Return the groups and their states: of a `FirstRow` and, unless `_is_tallied`, `records`."""

    def reduced(groups: Slots | Runs) -> tuple[Slots | Runs, Array]:
        if not _is_tallied(groups):
            return groups, groups.reduce(_as_one([FirstRow(), *records]))
        if isinstance(groups, Slots) and groups.first_rows is not None:
            return groups, materialize(groups.first_rows, groups.count)
        return groups, groups.reduce(FirstRow())

    key, *others = keys = deciding_keys(keys, grouping.equality)
    is_long = len(key) >= min(_GUESSED_ROWS, FUSED_ROWS) and not others
    is_sampled = is_long and isinstance(key, FixedColumn) and _is_plain(key, grouping)
    sampled = SampledKey(key) if is_sampled else None  # type: ignore[arg-type]
    if (sampled is None or sampled.may_ascend) and (runs := runs_in_place(keys)):
        return reduced(runs)
    if sampled and (word := sampled.as_word()):
        return reduced(groups_of_words([word], kind))
    if sampled and (guess := sampled.guess_groups(kind)):
        _, states = reduced(guess)
        if to_host(states[guess.count - 1 :]).view(np.int64)[0] == NO_ROW:
            return guess, states
    return reduced(find_groups(keys, grouping.equality, kind, in_order=grouping.sort))


def _is_tallied(groups: Slots | Runs) -> bool:
    """Each record then has its own pass. Those are queued last, to run while the host goes on."""
    return isinstance(groups, Slots) and groups.is_tallied


def _chosen(
    keys: Sequence[Loaded], groups: Slots | Runs, states: Array, grouping: Grouping
) -> tuple[Array | None, Array]:
    # The states are read as words, so that all mixes of records share the kernels that follow.
    first_rows = Strided(states.view(np.int64), 0, states.itemsize // 8)
    are_used = isinstance(groups, Runs) or groups.first_rows is not None
    are_in_order = grouping.sort or (isinstance(groups, Runs) and groups.are_in_place)
    return choose_groups(
        keys, first_rows, len(states), grouping, are_used=are_used, are_in_order=are_in_order
    )


def _is_plain(key: FixedColumn, grouping: Grouping) -> bool:
    """Whether the groups are in the order of the key's integer values."""
    in_order = grouping.drop_missing or not key.sentinel
    return key.dtype.kind in "iu" and key.validity is None and in_order


def _as_one(records: Sequence[Record]) -> Record:
    return records[0] if len(records) == 1 else Together(tuple(records))


@device
def _finish(i: int, record: Record, states: Items, groups: Items, totals: Items) -> None:
    totals[i] = record.finish(states[i if is_null(groups) else groups[i]])


@device
def _number_group(position: int, chosen: Items, numbers: Items) -> None:
    """Numbers start at 1 here, so that the zero of a group that is left out ends as -1."""
    numbers[chosen[position]] = position + 1


@device
def _number_row(row: int, ids: Items, numbers: Items, codes: Items) -> None:
    codes[row] = numbers[ids[row]] - 1
