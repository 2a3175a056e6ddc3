"""What `op` means for a dtype: the operator, the type it totals in, and the type of the result."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..runtime.language.core import Function, Items, Scalar
from ..thread import operators, ticks
from ..thread.iterators import Cast, Counting, Zip
from ..thread.operators import Op
from .calling.functions import as_operator
from .calling.inputs import as_item, value_dtype

OpLike = str | Function

_ARITHMETIC = {"sum": (operators.add, 0), "prod": (operators.multiply, 1)}
SUM_TYPES: dict[str, Any] = {"b": np.int64, "i": np.int64, "u": np.uint64, "f": np.float64}
_NUMPY_NAMES: dict[Any, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "min",
    np.maximum: "max",
}


@dataclass(frozen=True)
class Fold:
    """How to combine items of one dtype."""

    op: Op
    dtype: np.dtype  # of the result
    identity: Scalar = None  # the total of no items, where there is one
    widened: Any = None  # the scalar type to total in, if not the items' own
    commutes: bool = True
    finds_index: bool = False  # totals are (value, index) pairs, and the result is the index

    def operands(self, values: Items) -> Items:
        """Return what `op` combines."""
        if self.widened is not None:
            values = Cast(values, self.widened)
        return Zip((values, Counting(0))) if self.finds_index else values

    def start(self, initial: Any) -> Scalar:
        """Return a user's `initial` as an operand, or the identity if it is None."""
        if initial is None:
            return self.identity
        if self.finds_index:
            raise ValueError("initial has no meaning for argmin and argmax")
        item = as_item("initial", initial, self.dtype)
        return item if self.widened is None else self.widened(item)


def fold_of(op: OpLike, dtype: np.dtype, indices: bool = False) -> Fold:
    """Check `op` for items of `dtype`. "argmin" and "argmax" are allowed if `indices` is true."""
    if isinstance(op, np.ufunc):
        op = _NUMPY_NAMES.get(op, op)
    if not isinstance(op, str):
        return Fold(as_operator("op", op, dtype), dtype, commutes=False)
    names = ("sum", "prod", "min", "max", "argmin", "argmax")[: 6 if indices else 4]
    if op not in names:
        raise ValueError(f"op must be a function or one of {', '.join(names)}, not {op!r}")
    return _named(op, dtype)


@functools.cache
def _named(op: str, dtype: np.dtype) -> Fold:
    if dtype.kind in SUM_TYPES and op in _ARITHMETIC:
        # Narrow floats are totalled as float64 and rounded once, at the end.
        function, identity = _ARITHMETIC[op]
        wide = SUM_TYPES[dtype.kind]
        result = dtype if dtype.kind == "f" else np.dtype(wide)
        return Fold(function, result, wide(identity), None if dtype == wide else wide)
    if dtype.kind == "m" and op == "sum":
        return Fold(ticks.add, dtype, np.int64(0))
    if dtype.names or op in _ARITHMETIC:
        raise TypeError(f"op {op!r} is not defined for {'tuples' if dtype.names else dtype}")
    # NaT is the lowest int64, so it wins a minimum unaided.
    highest = ticks if dtype.kind in "mM" else operators
    widened = np.uint8 if dtype.kind == "b" else None
    if op.startswith("arg"):
        function = operators.argmin if op == "argmin" else highest.argmax
        return Fold(function, np.dtype(np.int64), None, widened, finds_index=True)
    low, high = map(widened or value_dtype(dtype).type, _limits(dtype))
    if op == "min":
        return Fold(operators.minimum, dtype, high, widened)
    return Fold(highest.maximum, dtype, low, widened)


def _limits(dtype: np.dtype) -> tuple[Any, Any]:
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind == "f":
        return -np.inf, np.inf
    if dtype.kind in "mM":
        return ticks.NAT + 1, -(ticks.NAT + 1)
    return np.iinfo(dtype).min, np.iinfo(dtype).max
