"""Which record computes each reduction."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, device, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import DeviceArray
from ...thread.iterators import Cast, Constant, Counting, Transform, Zip, copy_item
from ...thread.key_bits import IntegerOrder
from ...thread.moments import CoDeviations, Deviations, SelfCorrelation
from ...thread.records import (
    BareFloatSum,
    BareIntegerSum,
    FloatSum,
    IntegerSum,
    LowestRow,
    LowestString,
    Product,
    Record,
)
from ..columns.layouts import WIDE, FixedColumn, Loaded, StringColumn
from ..columns.missing import Always, NotNan, mask, present, validity_of
from ..columns.operands import items_of
from ..columns.strings import strings_of
from ..keys.decimals import WideSum
from ..keys.encoder import ValueWords, comparable, value_words
from ..specs import Ordering, Reduction

# What a reduction reads: nothing for a size, and two columns for one that has an `other`.
Values = Loaded | tuple[Loaded, Loaded] | None

PICKS = ("min", "max", "first", "last")
_ADDERS = {
    "integer sum": IntegerSum,
    "float sum": FloatSum,
    "deviations": Deviations,
    "self correlation": SelfCorrelation,
}
_BARE_ADDERS = {"integer sum": BareIntegerSum, "float sum": BareFloatSum}
_TWO_WORDS = ("count", "ordered", "truths", "integer sum", "product")
_EXACT_ROWS = 1 << 31  # So many 32-bit integers cannot overflow a 64-bit sum.


@dataclass(frozen=True)
class Measure:
    """What one record finds out about a column. Reductions with equal measures share it.

    A sum that need not be `counted` has a smaller state.
    """

    name: str
    column: Loaded
    every_row: bool = False
    other: Loaded | None = None
    counted: bool = True

    @property
    def state_bytes(self) -> int:
        """The most that the record's state takes."""
        if self.other is not None:
            return 48
        words = 2 if self.name in _TWO_WORDS else 3
        return 8 * (words if self.counted or self.name not in _BARE_ADDERS else words - 1)

    def record(self, in_place: bool) -> Record:
        """Return the record.

        Args:
            in_place: Whether it reads the column as it is, which takes a kernel for each dtype.
                Otherwise it reads a widened copy.
        """
        column = self.column

        def read(values: Items, dtype: type[np.number] | np.dtype) -> Items:
            if in_place or isinstance(values, np.ndarray | DeviceArray | Constant):
                return values
            copy = column.space.empty(len(column), dtype)
            for_each(copy_item, len(column), values, copy)
            return copy

        if self.other is not None:
            pairs = Zip(tuple(read(_as(each, np.float64), np.float64) for each in self._columns))
            complete = _Both(*(_present(each, in_place) for each in self._columns))
            return CoDeviations(pairs, complete, self.name == "corr")
        if self.name == "product":
            one = np.float64(1) if numbers(column).dtype.kind == "f" else np.int64(1)
            return Product(read(_as(column, type(one)), type(one)), self._present(in_place), one)
        if self.name in ("min", "max") and type(column) is StringColumn:
            flip = np.uint64(0) if self.name == "min" else ~np.uint64(0)
            return LowestString(strings_of(column), mask(column.validity), flip)
        record_type, values, dtype = self._input()
        return record_type(read(values, dtype), self._present(in_place))

    @property
    def _columns(self) -> tuple[Loaded, ...]:
        return (self.column,) if self.other is None else (self.column, self.other)

    def _present(self, in_place: bool) -> Items:
        column = nan_as_missing(numbers(self.column)) if self.name == "ordered" else self.column
        return mask(None) if self.every_row else _present(column, in_place)

    def _input(self) -> tuple[Record, Items, type[np.number] | np.dtype]:
        column = self.column
        if self.name in ("count", "ordered"):
            return IntegerSum, Constant(0), np.int64
        if self.name in ("first", "last"):
            order = IntegerOrder(np.uint64(0) if self.name == "first" else ~np.uint64(0))
            return LowestRow, ValueWords(Counting(np.uint64(0)), order, np.uint64(0)), np.uint64
        if self.name in ("min", "max"):
            ordering = Ordering(descending=self.name == "max", nan_beside_missing=True)
            return LowestRow, value_words(comparable(column), ordering), np.uint64
        if self.name == "wide sum":
            assert isinstance(column, FixedColumn)
            return WideSum, column.values, WIDE
        if self.name == "truths":
            return IntegerSum, Transform(_is_true, items_of(numbers(column))), np.int64
        record_type: Record = (_ADDERS if self.counted else _ADDERS | _BARE_ADDERS)[self.name]
        return record_type, _as(column, record_type.result), record_type.result


def measure_for(values: Values, how: Reduction, rows: float = math.inf) -> Measure | None:
    """Return what a record must measure for a reduction of at most so many rows, if anything."""
    if values is None or how.kind == "nunique":
        return None
    column, other = values if isinstance(values, tuple) else (values, None)
    match how.kind:
        case "count" | "min" | "max":
            return Measure(how.kind, column)
        case "first" | "last":
            return Measure(how.kind, column, every_row=not how.skip_missing)
        case "idxmin" | "idxmax":
            return Measure(how.kind.removeprefix("idx"), column)
        case "sum" | "mean" if isinstance(column, FixedColumn) and column.dtype == WIDE:
            return Measure("wide sum", column)
        case "sum" if numbers(column).dtype.kind != "f":
            return Measure("integer sum", column)
        case "mean" if rows <= _EXACT_ROWS and _is_small_integer(numbers(column).dtype):
            return Measure("integer sum", column)
        case "sum" | "mean":
            return Measure("float sum", numbers(column))
        case "prod":
            return Measure("product", numbers(column))
        case "any" | "all":
            return Measure("truths", numbers(column))
        case "var" | "std" | "sem":
            return Measure("deviations", numbers(column))
        case "quantile":
            return Measure("ordered", numbers(column))
        case "corr" | "cov" if other is column:
            return Measure(
                "deviations" if how.kind == "cov" else "self correlation", numbers(column)
            )
        case "corr" | "cov" if other is not None:
            return Measure(how.kind, numbers(column), other=numbers(other))
    raise ValueError(f"unknown reduction {how.kind!r}")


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


def _present(column: Loaded, in_place: bool) -> Items:
    if isinstance(column, FixedColumn) and column.sentinel:
        if column.validity is None and column.dtype in (np.float32, np.float64):
            is_shared = column.dtype == np.float64  # by so many columns that it earns its kernels
            if in_place or is_shared:
                return NotNan(column.values)
        elif in_place:
            return present(column)
    elif in_place:
        return Always() if column.validity is None else column.validity
    return mask(validity_of(column))


def _is_small_integer(dtype: np.dtype) -> bool:
    return dtype.kind in "biu" and dtype.itemsize <= 4


def _as(column: Loaded, dtype: type[np.number]) -> Items:
    values = items_of(numbers(column))
    if dtype is np.int64 and values.itemsize == 8:
        return values.view(np.int64)
    return values if values.dtype == dtype else Cast(values, dtype)


@struct
class _Both:
    first: Items
    second: Items

    def __getitem__(self, row: int) -> bool:
        return self.first[row] & self.second[row]


@device
def _is_true(value: Scalar) -> np.int64:
    return np.int64(value != 0)
