"""An aggregation that stops at its records' states, so that batches of rows can be merged.

`finish(merge([partial(batch) for batch in batches]))` is `aggregate` over all their rows.
Partials merge in any grouping, as long as they stay in the order of their rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from ...device import unchecked
from ...device.unchecked import copy, materialize
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, device, struct
from ...runtime.memory.spaces import Array, Space
from ...thread.iterators import Counting, Transform
from ...thread.records import FromRows, Record, RowStates, Unfinished
from ..columns.chunks import join_arrays
from ..columns.gather import gather
from ..columns.layouts import ChunkedColumn, FixedColumn, Loaded
from ..columns.loading import load, row_numbers
from ..columns.missing import both_valid
from ..specs import Grouping, Reduction
from .aggregate import SIZES, Found, Request, finish_states, reduce_groups, size_of
from .aggregations import aggregation_of
from .measures import IntegerTotal, Measure
from .requests import labels_among, measure_for, result
from .totals import picked


@dataclass(frozen=True)
class _Part:
    """What one measure has found in each group.

    The state of a pick names a row of its batch, so the value of that row stands in for it: the
    measure's column has each group's value, and `states` their counts. Any other measure keeps
    columns without rows, for their dtypes.
    """

    measure: Measure
    states: Array


@dataclass(frozen=True)
class _Output:
    """One column of the result: the position of its part, and for idxmin each group's label."""

    how: Reduction
    part: int | None
    labels: Loaded | None


@dataclass(frozen=True)
class Partial:
    """The groups of some rows, with their states. On the host it can be pickled.

    Attributes:
        starts: The first row of each group, among the `rows` that went into the states.
    """

    keys: Sequence[Loaded]
    sizes: Array
    starts: Array
    parts: Sequence[_Part]
    outputs: Sequence[_Output]
    grouping: Grouping
    rows: int

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        labels = [each.labels for each in self.outputs if each.labels is not None]
        columns = [*self.keys, *labels, *(part.measure.column for part in self.parts)]
        arrays = [self.sizes, self.starts, *(part.states for part in self.parts)]
        return sum(each.nbytes for each in (*columns, *arrays))

    def to(self, space: Space) -> Partial:
        """Return the same in another space."""
        return _joined([self], space)


def can_merge(how: Reduction) -> bool:
    """Whether a reduction has a state of fixed size, and so works on partials."""
    return aggregation_of(how).merges


def partial(
    keys: Sequence[Loaded], requests: Sequence[Request], grouping: Grouping, size: int = 0
) -> Partial:
    """Aggregate one batch as far as its states. The arguments are those of `aggregate`."""
    if not all(can_merge(how) for _, how in requests):
        raise UnsupportedError("quantiles and distinct counts need all rows of a group at once")
    wanted = [measure_for(*request) for request in requests]
    measures = [measure for measure in dict.fromkeys(wanted) if measure is not None]
    outputs = [
        _Output(
            how,
            None if measure is None else measures.index(measure),
            labels_among(values, measure),
        )
        for measure, (values, how) in zip(wanted, requests, strict=True)
    ]
    size, space = size_of(keys, requests, size)
    jobs = [each if each.picks else _States(each) for each in measures]
    found = reduce_groups(keys, [*jobs, SIZES], grouping, size, space)
    totals = [found.totals[job] for job in jobs]
    parts = [_part(measure, each) for measure, each in zip(measures, totals, strict=True)]
    sizes = found.totals[SIZES][0]
    starts = found.starts if keys else space.zeros(1, np.int64)
    return Partial(found.keys, sizes, starts, parts, _with_labels(outputs, totals), grouping, size)


def merge(partials: Sequence[Partial], space: Space) -> Partial:
    """Merge in `space` the partials of one aggregation over consecutive batches."""
    whole = _joined([each for each in partials if each.rows] or partials[:1], space)
    sizes = _sum_of(whole.sizes)
    jobs = [
        part.measure if part.measure.picks else _States(part.measure, part) for part in whole.parts
    ]
    counts = {p.measure: _sum_of(p.states) for p in whole.parts if p.measure.picks}
    everything = [sizes, *jobs, *counts.values()]
    found = reduce_groups(whole.keys, everything, whole.grouping, len(whole), space, whole.rows)
    totals = dict(found.totals)
    for measure, count in counts.items():
        totals[measure] = totals[measure][0], totals[count][0]
    return replace(
        whole,
        keys=found.keys,
        sizes=totals[sizes][0],
        starts=unchecked.gather(whole.starts, found.starts) if whole.keys else whole.starts[:1],
        parts=[_part(p.measure, totals[job]) for p, job in zip(whole.parts, jobs, strict=True)],
        outputs=_with_labels(whole.outputs, [totals[job] for job in jobs]),
    )


def finish(found: Partial) -> list[Loaded]:
    """Return what `aggregate` would: each group's keys, then one column for each request."""
    totals = [
        (row_numbers(len(found), part.measure.column.space), part.states)
        if part.measure.picks
        else finish_states([part.measure.record(False)], part.states)[0]
        for part in found.parts
    ]

    known = {"sizes": found.sizes, "starts": found.starts, "size": found.rows}

    def column(output: _Output) -> Loaded:
        if output.part is None:
            return result(output.how, None, sizes=found.sizes.copy())
        values, counts = map(copy, totals[output.part])  # since outputs may share a part
        measure = found.parts[output.part].measure
        return result(output.how, measure, values, counts, labels=output.labels, **known)

    return [*found.keys, *map(column, found.outputs)]


@dataclass(frozen=True, eq=False)
class _States:
    """A measure that ends in its states: those of its rows, or else `earlier` ones, merged."""

    measure: Measure
    earlier: _Part | None = None

    @property
    def state_bytes(self) -> int:
        return self.measure.state_bytes

    @property
    def is_tallied(self) -> bool:
        return self.measure.is_tallied and self.earlier is None

    def record(self, in_place: bool) -> Record:
        if self.earlier is not None:
            return Unfinished(self.measure.record(False), self.earlier.states)
        record = self.measure.record(in_place)
        return FromRows(record, RowStates(record, Counting(0)))


def _sum_of(counts: Array) -> Measure:
    return IntegerTotal(FixedColumn(counts))


def _part(measure: Measure, totals: Found) -> _Part:
    values, counts = totals
    if measure.picks:
        column = picked(measure.column, values)
        is_found = materialize(Transform(_is_positive, counts), len(counts))
        column = replace(column, validity=both_valid(column.validity, is_found))
        return _Part(replace(measure, column=column), counts)
    none = measure.column.space.empty(0, np.int64)
    other = None if measure.other is None else gather(measure.other, none)
    return _Part(replace(measure, column=gather(measure.column, none), other=other), values)


def _with_labels(outputs: Sequence[_Output], totals: Sequence[Found]) -> list[_Output]:
    """Keep the labels of the rows that were picked."""
    return [
        each
        if each.labels is None or each.part is None
        else replace(each, labels=picked(each.labels, totals[each.part][0]))
        for each in outputs
    ]


def _joined(partials: Sequence[Partial], space: Space) -> Partial:
    """Return the groups of all partials end to end, with equal keys not yet merged."""

    def column(pieces: Sequence[Loaded | None]) -> Loaded:
        return load(ChunkedColumn(tuple(each for each in pieces if each is not None)), space)

    def part(pieces: Sequence[_Part]) -> _Part:
        measure = pieces[0].measure
        other = None if measure.other is None else load(measure.other, space)
        values = column([each.measure.column for each in pieces])
        states = join_arrays([each.states for each in pieces], space)
        return _Part(replace(measure, column=values, other=other), states)

    def starts(each: Partial, before: int) -> Array:
        return materialize(_Shifted(each.starts, before), len(each)) if before else each.starts

    def output(pieces: Sequence[_Output]) -> _Output:
        labels = None if pieces[0].labels is None else column([each.labels for each in pieces])
        position = None if pieces[0].part is None else sources[tuple(p.part for p in pieces)]
        return _Output(pieces[0].how, position, labels)

    # Two outputs may share a part in one batch and not in another, where their column is computed.
    outputs = list(zip(*(each.outputs for each in partials), strict=True))
    sources: dict[tuple, int] = {}
    for pieces in outputs:
        if pieces[0].part is not None:
            sources.setdefault(tuple(each.part for each in pieces), len(sources))

    return Partial(
        [column(pieces) for pieces in zip(*(each.keys for each in partials), strict=True)],
        join_arrays([each.sizes for each in partials], space),
        join_arrays(
            list(map(starts, partials, accumulate([0, *(p.rows for p in partials)]))), space
        ),
        [part([each.parts[at] for each, at in zip(partials, ats, strict=True)]) for ats in sources],
        list(map(output, outputs)),
        partials[0].grouping,
        sum(each.rows for each in partials),
    )


@struct
class _Shifted:
    rows: Items
    by: int

    def __getitem__(self, i: int) -> int:
        return self.rows[i] + self.by


@device
def _is_positive(count: int) -> bool:
    return count > 0
