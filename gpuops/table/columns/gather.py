"""Gather: a column's rows in another order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...device import unchecked
from ...runtime.errors import DeviceMemoryError
from ...runtime.language.core import Items, Scalar, choose, struct
from ...runtime.memory.spaces import Array, space_of, to_host
from ...thread.iterators import Cast, Counting
from .coded import CodedStrings
from .few_rows import are_few, pick
from .layouts import WIDE, ChunkedColumn, Column, FixedColumn, Loaded, RowNumbers, StringColumn
from .loading import load
from .missing import mask, sentinel_bits
from .strings import copy_strings, strings_at, strings_of

_FEWEST_INTERLEAVED = 1 << 22  # A shorter column fits a GPU's cache.
_MOST_INTERLEAVED = 4


def gather(column: Column, rows: Array) -> Loaded:
    """Return the column at `rows`, in their space. For `RowNumbers` that is `rows`, as int64."""
    if isinstance(column, RowNumbers):
        is_wide = rows.dtype == np.int64
        return FixedColumn(
            rows if is_wide else unchecked.materialize(Cast(rows, np.int64), len(rows))
        )
    space = space_of(rows)
    if isinstance(column, ChunkedColumn) and isinstance(column.chunks[0], CodedStrings):
        column = load(column, space)
    if isinstance(column, CodedStrings):
        codes = gather(FixedColumn(column.codes, column.validity), rows)
        assert isinstance(codes, FixedColumn)
        return CodedStrings(codes.values, column.dictionary, codes.validity)
    is_ready = isinstance(column, Loaded) and column.space is space and _needs_no_copy(column)
    if not is_ready and are_few(column, len(rows)):
        column, places = pick(column, to_host(rows))
        rows = space.put(places)
    column = load(column, space)
    validity = _validity_at(column, rows)
    if isinstance(column, StringColumn):
        return copy_strings(strings_at(strings_of(column), rows), validity)
    return FixedColumn(unchecked.gather(column.values, rows), validity, column.sentinel)


def suits_gathering_together(column: Column, rows: Array) -> bool:
    """Whether `gather_together` suits a column, at rows that are in no order."""
    space = space_of(rows)
    is_word = type(column) is FixedColumn and column.dtype.itemsize == 8 and column.space is space
    return is_word and space.on_gpu and _FEWEST_INTERLEAVED <= len(column) <= 2 * len(rows)


def gather_together(columns: Sequence[FixedColumn], rows: Array) -> Iterator[Loaded]:
    """`gather` columns of one length, each of which `suits_gathering_together`."""
    gather_each = unchecked.backend("indexing", rows).gather_each
    for start in range(0, len(columns), _MOST_INTERLEAVED):
        some = columns[start : start + _MOST_INTERLEAVED]
        try:
            found = gather_each([unchecked.raw(c.values) for c in some], rows) if some[1:] else None
        except DeviceMemoryError:  # One at a time, they need no room for a copy.
            found = None
        if found is None:
            yield from (gather(column, rows) for column in some)
            continue
        for column, words in zip(some, found, strict=True):
            yield FixedColumn(words.view(column.dtype), _validity_at(column, rows), column.sentinel)


def gather_or_missing(column: Column, rows: Array) -> Loaded:
    """`gather`, where a negative row gives a missing value.

    That is the dtype's sentinel, under a mask unless the column goes by sentinels alone.
    """

    def at_rows(items: Items, blank: Scalar) -> Array:
        kind = _OrBlank if space_of(rows).on_gpu or not len(column) else _OrBlankUnbranched
        return unchecked.materialize(kind(items, rows, blank), len(rows))

    if isinstance(column, RowNumbers):
        return FixedColumn(at_rows(Counting(0), np.int64(-1)), at_rows(mask(None), False))
    column = load(column, space_of(rows))
    is_masked = column.validity is not None or not getattr(column, "sentinel", False)
    validity = at_rows(mask(column.validity), False) if is_masked else None
    if isinstance(column, StringColumn):
        strings = strings_of(column)
        starts, stops = at_rows(strings.starts, np.int64(0)), at_rows(strings.stops, np.int64(0))
        return copy_strings(replace(strings, starts=starts, stops=stops), validity)
    if column.dtype == WIDE:
        values = at_rows(column.values, (np.uint64(0), np.int64(0)))
    else:
        values = at_rows(unchecked.raw(column.values), sentinel_bits(column.dtype))
    return FixedColumn(values.view(column.dtype), validity, column.sentinel)


def _validity_at(column: Loaded, rows: Array) -> Array | None:
    return None if column.validity is None else unchecked.gather(column.validity, rows)


def _needs_no_copy(column: Loaded) -> bool:
    """Whether `load` leaves a column as it is, in its own space."""
    if isinstance(column, FixedColumn):
        return True
    return column.offsets.dtype == np.int64 and column.span.start == 0


@struct
class _OrBlank:
    items: Items
    rows: Items
    blank: Scalar

    def __getitem__(self, i: int) -> Scalar:
        return self.items[self.rows[i]] if self.rows[i] >= 0 else self.blank


@struct
class _OrBlankUnbranched(_OrBlank):
    """Reads the first item for a blank, where a CPU would often guess a branch wrong."""

    def __getitem__(self, i: int) -> Scalar:
        return choose(self.rows[i] >= 0, self.items[max(self.rows[i], 0)], self.blank)
