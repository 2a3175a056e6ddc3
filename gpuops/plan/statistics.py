"""What is known of a source's column without a pass over it: from a footer, or from a sample."""

from __future__ import annotations

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ..device.cardinality import long_tail_included, unseen_included
from ..io.reader import Reader
from ..io.scan_columns import ScanColumn
from ..table.columns.coded import CodedStrings
from ..table.columns.layouts import ChunkedColumn, Column, FixedColumn, MaskedColumn
from ..table.columns.sample import sample_of

_SAMPLE = np.modf(np.arange(1024) ** 2 * math.sqrt(2))[0]  # scattered over [0, 1)
_sampled: WeakKeyDictionary[Column, Statistics] = WeakKeyDictionary()
_bounds: WeakKeyDictionary[ScanColumn, tuple[np.generic, np.generic] | None] = WeakKeyDictionary()


class Statistics(NamedTuple):
    """Guesses about a column. Only speed depends on them.

    Attributes:
        bounds: Its lowest and highest value, of its own dtype.
        distinct: The number of its distinct values.
        sample: Some of its values, if it is in memory.
    """

    bounds: tuple[np.generic, np.generic] | None = None
    distinct: float | None = None
    sample: np.ndarray | None = None

    def within(self, rows: float) -> float:
        """Return the most distinct values that so many rows can have."""
        if self.bounds is None or self.bounds[0].dtype.kind not in "biu":
            return rows
        return min(rows, int(self.bounds[1]) - int(self.bounds[0]) + 1)  # type: ignore[call-overload]


def of_stored(reader: Reader, column: ScanColumn, rows: float) -> Statistics:
    """Return the statistics of a column in a file."""
    if column not in _bounds:
        _bounds[column] = column.bounds(reader)
    found = Statistics(_bounds[column])
    return found._replace(distinct=found.within(rows)) if found.within(rows) < rows else found


def of_column(column: Column) -> Statistics:
    """Return the statistics of a column in memory."""
    if isinstance(column, CodedStrings):
        return Statistics(distinct=len(column.dictionary))
    size = len(column)
    column = column.chunks[0] if isinstance(column, ChunkedColumn) else column
    column = column.column if isinstance(column, MaskedColumn) else column
    if not isinstance(column, FixedColumn) or column.dtype.kind == "V" or not len(column):
        return Statistics()
    if column not in _sampled:
        _sampled[column] = _of_sample(sample_of(column, _SAMPLE), size)
    return _sampled[column]


def _of_sample(sample: np.ndarray, size: int) -> Statistics:
    values, counts = np.unique_counts(sample)
    values = values[values == values]
    bounds = (values.min(), values.max()) if len(values) else None
    if size <= len(sample):
        return Statistics(bounds, len(counts), sample)
    seen = np.bincount(counts, minlength=3)
    # Keys that are equally common cannot be seen mostly once, and yet often three times or more.
    is_skewed = seen[1] > 4 * seen[2] and 2 * seen[3:16].sum() > seen[2] + 4
    distinct = long_tail_included(sample, size) if is_skewed else unseen_included(sample)
    return Statistics(bounds, min(distinct, Statistics(bounds).within(size)), sample)
