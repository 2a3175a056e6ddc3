"""The operands of elementwise operations: columns, or scalars that stand for every row."""

from collections.abc import Callable

import numpy as np

from ..device.unchecked import raw
from ..runtime.errors import UnsupportedError
from ..runtime.language import Items, device
from ..runtime.launch import for_each
from ..runtime.memory import Array, Space
from ..thread.iterators import Constant, copy_item
from ..thread.key_bits import word_dtype
from .columns import WIDE, FixedColumn, Loaded, StringColumn
from .gather import gather
from .missing import both_valid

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
    is_time = operand.dtype.kind in "mM"
    if isinstance(operand, FixedColumn):
        return operand.values.view(np.int64) if is_time else operand.values
    return Constant(operand.view(np.int64) if is_time else operand)


def has_sentinel(operand: Number) -> bool:
    """Return whether the operand may hold a NaN, NaT or -1 that means "missing"."""
    return operand.sentinel if isinstance(operand, FixedColumn) else bool(operand != operand)


def result_of(dtype: np.dtype | type, *operands: Operand) -> tuple[Array, Array | None]:
    """Return an array for the result of an operation on at least one column, and its validity."""
    columns = [operand for operand in operands if isinstance(operand, Loaded)]
    validity = None
    for column in columns:
        validity = both_valid(validity, column.validity)
    return columns[0].space.empty(len(columns[0]), dtype), validity


@device
def apply_binary(row: int, operation: Callable, a: Items, b: Items, out: Items) -> None:
    """Store `operation` of one row's operands."""
    out[row] = operation(a[row], b[row])
