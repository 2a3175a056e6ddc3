"""Rough costs of a plan's steps. Only their ratio to the speed of the bus matters."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..device.cardinality import long_tail_included, unseen_included
from ..table.columns.layouts import ChunkedColumn, Column, FixedColumn, MaskedColumn, StringColumn
from .expressions import Expression, Reference
from .frame import Name

# The traffic of a byte or of a row: how many bytes one core could stream in the same time.
STREAM_BYTE = 1
GATHER_BYTE = 3
SORT_KEY_BYTE = 10
_HASH_BYTE = 5
_CACHE_MISS = 75

_CACHED_GROUPS = 10_000
_SAMPLED_FROM = 1 << 18
_SAMPLE = np.modf(np.arange(1024) ** 2 * math.sqrt(2))[0]  # scattered over [0, 1)


@dataclass(frozen=True)
class Estimate:
    """What it takes to make some of a step's columns.

    Attributes:
        rows: The rows that the step gives.
        widths: The bytes a row, for each of these columns.
        origins: The source's column, for those of them whose values come from one.
        bytes_in: The bytes read from sources, by this step and those before it.
        traffic: The work, in streamed bytes, of this step and those before it.
    """

    rows: float
    widths: Mapping[Name, float]
    origins: Mapping[Name, Column]
    bytes_in: int
    traffic: float

    def nbytes(self, names: Iterable[Name]) -> float:
        """Return the size of these columns."""
        return self.rows * sum(self.widths[name] for name in names)

    def then(self, traffic: float, **changes: Any) -> Estimate:
        """Return the estimate after one more step."""
        return replace(self, traffic=self.traffic + traffic, **changes)

    def evaluating(self, expression: Expression) -> float:
        """Return the traffic of an expression over these rows."""
        operations = sum(not isinstance(part, Reference) for part in expression.walk())
        return operations * self.rows * 4 * STREAM_BYTE

    def is_integer(self, name: Name) -> bool:
        """Whether a column is known to hold integers."""
        column = _first_chunk(self.origins.get(name))
        return isinstance(column, FixedColumn) and column.dtype.kind in "iu"

    def sampled_groups(self, keys: Sequence[Name]) -> int:
        """Return the most distinct values that a sample shows for any one key, or else 0."""
        counts = (_count_distinct(_first_chunk(self.origins.get(key))) or 0 for key in keys)
        return int(min(self.rows, max(counts, default=0)))

    def grouping(self, keys: Sequence[Name]) -> tuple[float, float]:
        """Return the number of groups that these keys make, and the traffic to find them."""
        groups, traffic = 1.0, 0.0
        for key in keys:
            column = _first_chunk(self.origins.get(key))
            groups = min(self.rows, groups * (_count_distinct(column) or math.sqrt(self.rows)))
            # A lone integer key is read once. Any other is measured and encoded first.
            per_byte = STREAM_BYTE * (1 if self.is_integer(key) and len(keys) == 1 else 3)
            traffic += self.nbytes([key]) * (
                _HASH_BYTE if isinstance(column, StringColumn) else per_byte
            )
        return groups, traffic + (self.rows * _CACHE_MISS if groups > _CACHED_GROUPS else 0)


def _first_chunk(column: Column | None) -> Column | None:
    if isinstance(column, ChunkedColumn):
        column = column.chunks[0]
    return column.column if isinstance(column, MaskedColumn) else column


def _count_distinct(column: Column | None) -> int | None:
    """Guess from a sample, if the column has one that is cheap beside the work on it."""
    if not isinstance(column, FixedColumn) or len(column) < _SAMPLED_FROM:
        return None
    if not isinstance(column.values, np.ndarray):
        return None
    sample = column.values[(_SAMPLE * len(column)).astype(np.intp)]
    seen = np.bincount(np.unique_counts(sample).counts, minlength=3)
    # Keys that are equally common cannot be seen mostly once, and yet often three times or more.
    is_skewed = seen[1] > 4 * seen[2] and 2 * seen[3:16].sum() > seen[2] + 4
    return long_tail_included(sample, len(column)) if is_skewed else unseen_included(sample)
