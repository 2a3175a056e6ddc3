"""Three-valued logic, and finding and filling missing rows."""

from functools import partial

import numpy as np

from ...runtime.errors import UnsupportedError
from ...runtime.language.core import Items, Scalar, choose, device, struct
from ...runtime.launch.kernels import for_each
from ...thread.operators import bitwise_and, bitwise_or, differs
from ..columns.computed import compute
from ..columns.layouts import WIDE, FixedColumn, Loaded, StringColumn
from ..columns.missing import Mask, both_valid, mask, present, validity_of
from ..columns.operands import BOOL, binary, items_of, require_bool, unary
from .function import Function, Nulls


def combine(operator: str, left: Loaded, right: Loaded) -> FixedColumn:
    """Apply `&`, `|` or `^` in Kleene's logic."""
    a, b = require_bool(left), require_bool(right)
    operation = {"&": bitwise_and, "|": bitwise_or, "^": differs}[operator]
    if operator == "^" or (a.validity is None and b.validity is None):
        return binary(operation, a, b, BOOL, both_valid(a.validity, b.validity))
    validity = a.space.empty(len(a), np.bool_)
    sides = a.values, mask(a.validity), b.values, mask(b.validity)
    for_each(_is_decided, len(a), *sides, operator == "|", validity)
    return binary(operation, FixedColumn(a.values), FixedColumn(b.values), BOOL, validity)


def invert(column: Loaded) -> FixedColumn:
    """Return the opposite of a bool column."""
    return unary(_opposite, require_bool(column), BOOL)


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
    if column.sentinel:  # which is found by the bits of the values, so they must be stored
        column = FixedColumn(column.values, column.validity, sentinel=True)
    has_value = present(column) if column.sentinel else mask(column.validity)
    filler: Scalar = np.array(value, column.dtype)[()]
    items = _Filled(has_value, items_of(column), items_of(filler))
    return compute(items, column.dtype, [column], None, column.sentinel)


@device
def _opposite(value: bool) -> bool:
    return not value


@device
def _is_decided(
    row: int, a: Items, a_valid: Mask, b: Items, b_valid: Mask, decisive: bool, validity: Items
) -> None:
    """One side alone decides if it holds the decisive value: true for `|`, false for `&`."""
    by_a, by_b = a_valid[row] & (a[row] == decisive), b_valid[row] & (b[row] == decisive)
    validity[row] = by_a | by_b | (a_valid[row] & b_valid[row])


@struct
class _Filled:
    has_value: Items
    items: Items
    filler: Items

    def __getitem__(self, row: int) -> Scalar:
        return choose(self.has_value[row], self.items[row], self.filler[row])


LOGIC = {operator: Function(operator, partial(combine, operator), fuses=True) for operator in "&|^"}
NOT = Function("not", invert, fuses=True)
IS_MISSING = Function("is_missing", is_missing, BOOL, Nulls.NEVER)
FILL_MISSING = Function("fill_missing", fill_missing, nulls=Nulls.NEVER, fuses=True)
