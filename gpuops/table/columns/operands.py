"""The operands of elementwise operations: columns, or scalars that stand for every row."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...device.unchecked import raw
from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, Space
from ...thread.iterators import Constant, copy_item
from ...thread.key_bits import word_dtype
from .computed import Computed, compute, ticks_of
from .gather import gather
from .layouts import WIDE, FixedColumn, Loaded, StringColumn
from .missing import both_valid

BOOL, INT64, FLOAT64 = np.dtype(np.bool_), np.dtype(np.int64), np.dtype(np.float64)

Operand = Loaded | np.generic | bytes
Number = FixedColumn | np.generic


def broadcast(operand: Operand, size: int, space: Space) -> Loaded:
    """Return a column as it is, or a scalar repeated."""
    if isinstance(operand, Loaded):
        return operand
    if isinstance(operand, bytes):
        return gather(one_string(operand), space.zeros(size, np.int64))
    values = space.empty(size, operand.dtype)
    for_each(copy_item, size, Constant(operand.view(word_dtype(operand.dtype))), raw(values))
    return FixedColumn(values, None, operand.dtype.kind in "fmM")


def one_string(text: bytes) -> StringColumn:
    """Return a host column of one row."""
    return StringColumn(np.array([0, len(text)], np.int64), np.frombuffer(text, np.uint8))


def require_number(operand: Operand) -> Number:
    """Return an operand that kernels can compute with: a bool, a number or a time."""
    if isinstance(operand, StringColumn | bytes):
        raise UnsupportedError("strings take no arithmetic")
    if operand.dtype in (WIDE, np.float16):
        raise UnsupportedError("no arithmetic on float16 or 16-byte values")
    return operand


def require_bool(column: Loaded) -> FixedColumn:
    """Return a bool column, and raise TypeError for any other."""
    if isinstance(column, StringColumn) or column.dtype != np.bool_:
        raise TypeError("expected a column of bool")
    return column


def items_of(operand: Number) -> Items:
    """Return the operand as a kernel's input, with times as their int64 ticks."""
    if isinstance(operand, Computed):
        return operand.source
    if isinstance(operand, FixedColumn):
        return ticks_of(operand.values)
    return Constant(operand.view(np.int64) if operand.dtype.kind in "mM" else operand)


def has_sentinel(operand: Number) -> bool:
    """Return whether the operand may hold a NaN, NaT or -1 that means "missing"."""
    return operand.sentinel if isinstance(operand, FixedColumn) else bool(operand != operand)


def validity_in(*operands: Operand) -> Array | None:
    """Return the validity of rows that need a value in all operands."""
    validity = None
    for operand in operands:
        if isinstance(operand, Loaded):
            validity = both_valid(validity, operand.validity)
    return validity


def unary(
    operation: Callable, column: FixedColumn, dtype: np.dtype, sentinel: bool = False
) -> FixedColumn:
    """Return the column of `operation(item)`, under the same mask."""
    items = _Unary(operation, _item_type(dtype), items_of(column))
    return compute(items, dtype, [column], column.validity, sentinel)


def binary(
    operation: Callable,
    a: Number,
    b: Number,
    dtype: np.dtype,
    validity: Array | None,
    sentinel: bool = False,
) -> FixedColumn:
    """Return the column of `operation(a's item, b's item)`. One operand may be a scalar."""
    items = _Binary(operation, _item_type(dtype), items_of(a), items_of(b))
    return compute(items, dtype, columns_among(a, b), validity, sentinel)


def columns_among(*operands: Number) -> list[FixedColumn]:
    """Return the operands that are no scalars."""
    return [operand for operand in operands if isinstance(operand, FixedColumn)]


def _item_type(dtype: np.dtype) -> type:
    return np.int64 if dtype.kind in "mM" else dtype.type


# Each step is converted as storing it would, so that fusing never changes a result.
@struct
class _Unary:
    operation: Callable
    result: Any
    a: Items
    streamed = ("a",)

    def __getitem__(self, row: int) -> Scalar:
        return self.result(self.operation(self.a[row]))


@struct
class _Binary:
    operation: Callable
    result: Any
    a: Items
    b: Items
    streamed = ("a", "b")

    def __getitem__(self, row: int) -> Scalar:
        return self.result(self.operation(self.a[row], self.b[row]))
