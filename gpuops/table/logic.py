"""Three-valued logic, and finding and filling missing rows."""

import numpy as np

from ..device.unchecked import raw
from ..runtime.errors import UnsupportedError
from ..runtime.language import Items, Scalar, choose, device
from ..runtime.launch import for_each
from ..thread.key_bits import word_dtype
from ..thread.operators import bitwise_and, bitwise_or, differs
from .columns import WIDE, FixedColumn, Loaded, StringColumn
from .missing import Mask, Present, both_valid, mask, present, validity_of
from .operands import apply_binary, require_bool, result_of


def combine(operator: str, left: Loaded, right: Loaded) -> FixedColumn:
    """Apply `&`, `|` or `^` in Kleene's logic."""
    a, b = require_bool(left), require_bool(right)
    values = a.space.empty(len(a), np.bool_)
    operation = {"&": bitwise_and, "|": bitwise_or, "^": differs}[operator]
    for_each(apply_binary, len(a), operation, a.values, b.values, values)
    if operator == "^" or (a.validity is None and b.validity is None):
        return FixedColumn(values, both_valid(a.validity, b.validity))
    validity = a.space.empty(len(a), np.bool_)
    sides = a.values, mask(a.validity), b.values, mask(b.validity)
    for_each(_is_decided, len(a), *sides, operator == "|", validity)
    return FixedColumn(values, validity)


def invert(column: Loaded) -> FixedColumn:
    """Return the opposite of a bool column."""
    values, validity = result_of(np.bool_, column)
    for_each(_invert, len(values), require_bool(column).values, values)
    return FixedColumn(values, validity)


def is_missing(column: Loaded) -> FixedColumn:
    """Return whether each row is missing."""
    validity = validity_of(column)
    if validity is None:
        return FixedColumn(column.space.zeros(len(column), np.bool_))
    return invert(FixedColumn(validity))


def fill_missing(column: Loaded, value: np.generic | bool) -> FixedColumn:
    """Return a fixed-width column with `value` in its missing rows."""
    if isinstance(column, StringColumn) or column.dtype == WIDE:
        raise UnsupportedError("only bool, numbers and times can be filled")
    if column.validity is None and not column.sentinel:
        return column
    values = column.space.empty(len(column), column.dtype)
    filler = np.array(value, column.dtype).view(word_dtype(column.dtype))[()]
    for_each(_fill, len(column), present(column), filler, raw(values))
    return FixedColumn(values, None, column.sentinel)


@device
def _invert(row: int, values: Items, out: Items) -> None:
    out[row] = not values[row]


@device
def _is_decided(
    row: int, a: Items, a_valid: Mask, b: Items, b_valid: Mask, decisive: bool, validity: Items
) -> None:
    """One side alone decides if it holds the decisive value: true for `|`, false for `&`."""
    by_a, by_b = a_valid[row] & (a[row] == decisive), b_valid[row] & (b[row] == decisive)
    validity[row] = by_a | by_b | (a_valid[row] & b_valid[row])


@device
def _fill(row: int, present: Present, filler: Scalar, out: Items) -> None:
    out[row] = choose(present[row], present.bits[row], filler)
