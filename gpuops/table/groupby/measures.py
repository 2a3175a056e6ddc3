"""A measure: what one pass of a device record finds out about a column."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items
from ...runtime.launch.kernels import for_each, item_dtype
from ...runtime.memory.spaces import DeviceArray
from ...thread.iterators import Cast, Constant, copy_item
from ...thread.records import BareFloatSum, BareIntegerSum, FloatSum, IntegerSum, Record
from ..columns.layouts import WIDE, FixedColumn, Loaded, StringColumn
from ..columns.missing import Always, NotNan, mask, present, validity_of
from ..columns.operands import items_of


@dataclass(frozen=True)
class Measure:
    """A device record and its input. Reductions with equal measures share one pass.

    Attributes:
        other: The second column of a measure of pairs.
        counted: Whether anything reads the counts. If not, the record may do without.
        words: The most 8-byte numbers that the record's state takes.
        picks: Whether the record's value is the number of a row.
        counts_all: Whether it counts every row that is not missing.
        is_tallied: Whether a GPU has atomics for the record, and so need not sort many groups.
    """

    column: Loaded
    other: Loaded | None = None
    counted: bool = True

    words: ClassVar[int] = 3
    picks: ClassVar[bool] = False
    counts_all: ClassVar[bool] = True
    is_tallied: ClassVar[bool] = False

    @property
    def state_bytes(self) -> int:
        """The most that the record's state takes."""
        return 8 * self.words

    def record(self, in_place: bool) -> Record:
        """Return the record.

        Args:
            in_place: Whether it reads the column as it is, which takes a kernel for each dtype.
                Otherwise it reads a widened copy.
        """
        raise NotImplementedError

    def inputs(self, dtype: type[np.number], in_place: bool) -> tuple[Items, Items]:
        """Return the values in this dtype, and whether each row has one."""
        values = self.read(values_as(self.column, dtype), dtype, in_place)
        return values, presence(self.column, in_place)

    def read(self, values: Items, dtype: type[np.number], in_place: bool) -> Items:
        """Return an iterator over the rows as it is, or unless `in_place` as an array."""
        if in_place or isinstance(values, np.ndarray | DeviceArray | Constant):
            return values
        copy = self.column.space.empty(len(self.column), dtype)
        for_each(copy_item, len(copy), values, copy)
        return copy


class Count(Measure):
    """The number of values."""

    words = 2
    is_tallied = True

    def record(self, in_place: bool) -> Record:
        return IntegerSum(Constant(0), presence(self.column, in_place))


class IntegerTotal(Measure):
    """The sum, which wraps."""

    is_tallied = True

    @property
    def state_bytes(self) -> int:
        return 16 if self.counted else 8

    def record(self, in_place: bool) -> Record:
        return (IntegerSum if self.counted else BareIntegerSum)(*self.inputs(np.int64, in_place))


class FloatTotal(Measure):
    """The compensated sum in float64."""

    is_tallied = True

    @property
    def state_bytes(self) -> int:
        return 24 if self.counted else 16

    def record(self, in_place: bool) -> Record:
        return (FloatSum if self.counted else BareFloatSum)(*self.inputs(np.float64, in_place))


def numbers(column: Loaded) -> FixedColumn:
    """Return a column that kernels can compute with."""
    if isinstance(column, StringColumn):
        raise UnsupportedError("strings cannot be added up")
    if column.dtype in (WIDE, np.float16):
        raise UnsupportedError("this reduction of float16 or 16-byte values")
    return column


def nan_as_missing(column: FixedColumn) -> FixedColumn:
    """Return the column with every NaN missing."""
    return replace(column, sentinel=True) if column.dtype.kind == "f" else column


def presence(column: Loaded, in_place: bool) -> Items:
    """Return whether each row has a value. See `Measure.record` for `in_place`."""
    if isinstance(column, FixedColumn) and column.sentinel:
        if column.validity is None and column.dtype in (np.float32, np.float64):
            is_shared = column.dtype == np.float64  # by so many columns that it earns its kernels
            if in_place or is_shared:
                return NotNan(items_of(column))
        elif in_place:
            return present(column)
    elif in_place:
        return Always() if column.validity is None else column.validity
    return mask(validity_of(column))


def values_as(column: Loaded, dtype: type[np.number]) -> Items:
    """Return an iterator over the numbers in this dtype."""
    values = items_of(numbers(column))
    if dtype is np.int64 and isinstance(values, np.ndarray | DeviceArray) and values.itemsize == 8:
        return values.view(np.int64)
    return values if item_dtype(values) == dtype else Cast(values, dtype)
