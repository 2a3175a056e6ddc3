"""Which record computes each reduction, and how its totals become the result column."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..device.unchecked import raw
from ..runtime.errors import UnsupportedError
from ..runtime.language import Items, Scalar, choose, device, is_null
from ..runtime.launch import for_each
from ..runtime.memory import Array, DeviceArray, absent, space_of
from ..thread.iterators import Cast, Constant, Counting, copy_item
from ..thread.key_bits import IntegerOrder
from ..thread.records import Deviations, FloatSum, IntegerSum, LowestRow, Record
from .columns import WIDE, FixedColumn, Loaded, StringColumn
from .gather import gather
from .key_encoder import ValueWords, value_words
from .missing import NotNan, both_valid, mask, present, sentinel_bits, validity_of
from .specs import Ordering, Reduction
from .string_ranks import rank_strings

_PICKS = ("min", "max", "first", "last")
_ADDERS = {"integer sum": IntegerSum, "float sum": FloatSum, "deviations": Deviations}


@dataclass(frozen=True)
class Measure:
    """What one record finds out about a column. Reductions with equal measures share it."""

    name: str
    column: Loaded
    every_row: bool = False

    def record(self, in_place: bool) -> Record:
        """Return the record.

        Args:
            in_place: Whether it reads the column as it is, which takes a kernel for each dtype.
                Otherwise it reads a widened copy.
        """
        column = self.column
        record_type, values, dtype = self._input()
        if not in_place and not isinstance(values, np.ndarray | DeviceArray):
            copy = column.space.empty(len(column), dtype)
            for_each(copy_item, len(column), values, copy)
            values = copy
        if self.every_row:
            return record_type(values, mask(None))
        if in_place and isinstance(column, FixedColumn) and column.sentinel:
            is_plain = column.validity is None and column.dtype in (np.float32, np.float64)
            return record_type(values, NotNan(column.values) if is_plain else present(column))
        return record_type(values, mask(validity_of(column)))

    def _input(self) -> tuple[Record, Items, type[np.number]]:
        if self.name == "count":
            return IntegerSum, Constant(0), np.int64
        if self.name in ("first", "last"):
            order = IntegerOrder(np.uint64(0) if self.name == "first" else ~np.uint64(0))
            return LowestRow, ValueWords(Counting(np.uint64(0)), order, np.uint64(0)), np.uint64
        if self.name in ("min", "max"):
            ordering = Ordering(descending=self.name == "max", nan_beside_missing=True)
            column = self.column
            comparable = rank_strings(column)[0] if isinstance(column, StringColumn) else column
            return LowestRow, value_words(comparable, ordering), np.uint64
        record_type: Record = _ADDERS[self.name]
        values, dtype = _numbers(self.column).values, record_type.result
        if values.dtype.kind in "mM" or (record_type is IntegerSum and values.itemsize == 8):
            values = values.view(np.int64)
        return record_type, values if values.dtype == dtype else Cast(values, dtype), dtype


def measure_for(column: Loaded, how: Reduction) -> Measure:
    """Return what must be measured for any reduction but "size"."""
    if how.kind == "count":
        return Measure("count", column)
    if how.kind in _PICKS:
        if isinstance(column, FixedColumn) and column.dtype == WIDE:
            raise UnsupportedError(f"no {how.kind} of 16-byte values")
        return Measure(how.kind, column, how.kind in ("first", "last") and not how.skip_missing)
    if how.kind in ("var", "std"):
        return Measure("deviations", _numbers(column))
    if how.kind in ("sum", "mean"):
        exact = how.kind == "sum" and _numbers(column).dtype.kind != "f"
        return Measure("integer sum" if exact else "float sum", _numbers(column))
    raise ValueError(f"unknown reduction {how.kind!r}")


def result(
    measure: Measure, how: Reduction, totals: Array, counts: Array, sizes: Array | None
) -> Loaded:
    """Turn a record's values and counts into a new column. `sizes` is for `skip_missing=False`."""
    if how.kind == "count":
        return FixedColumn(counts.copy())
    source = measure.column
    sentinel = isinstance(source, FixedColumn) and source.sentinel
    ddof = how.ddof if how.kind in ("var", "std") else 0
    least = how.min_count if how.kind == "sum" else max(how.min_count, 1, ddof + 1)
    # Every group has a row, so often no result can be missing.
    complete = not sentinel and source.validity is None
    validity = None
    if least > int(complete) or not (complete or how.skip_missing):
        validity = space_of(counts).empty(len(counts), np.bool_)
        wanted = absent(np.int64) if how.skip_missing else sizes
        for_each(_has_enough, len(counts), counts, least, wanted, validity)
    if how.kind in _PICKS:
        column = gather(source, totals)
        validity = both_valid(validity, validity_of(column)) if measure.every_row else validity
    elif how.kind == "sum":
        column = FixedColumn(totals.copy().view(_sum_dtype(_numbers(source).dtype)))
    else:
        column = FixedColumn(space_of(totals).empty(len(totals), np.float64))
        for_each(_divide, len(totals), totals, counts, ddof, how.kind == "std", column.values)
    if validity is not None and isinstance(column, FixedColumn):
        for_each(_blank, len(column), raw(column.values), validity, sentinel_bits(column.dtype))
    return replace(column, validity=validity)


def _numbers(column: Loaded) -> FixedColumn:
    if isinstance(column, StringColumn):
        raise UnsupportedError("strings cannot be added up")
    if column.dtype in (WIDE, np.float16):
        raise UnsupportedError("float16 and 16-byte values cannot be added up")
    return column


def _sum_dtype(dtype: np.dtype) -> np.dtype:
    return np.dtype(
        {"b": np.int64, "i": np.int64, "u": np.uint64, "f": np.float64}.get(dtype.kind, dtype)
    )


@device
def _has_enough(group: int, counts: Items, least: int, sizes: Items, validity: Items) -> None:
    validity[group] = counts[group] >= least and (is_null(sizes) or counts[group] == sizes[group])


@device
def _divide(group: int, totals: Items, counts: Items, ddof: int, root: bool, out: Items) -> None:
    quotient = totals[group] / np.float64(max(counts[group] - ddof, 1))
    out[group] = math.sqrt(quotient) if root else quotient


@device
def _blank(group: int, bits: Items, validity: Items, sentinel: Scalar) -> None:
    bits[group] = choose(validity[group], bits[group], sentinel)
