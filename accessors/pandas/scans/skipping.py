"""Telling, from the bounds of a source's parts, which have no row that passes a filter.

The filter's own expressions are run on the bounds, so the rules for nulls and rounding are its own.
"""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ....io.reader import Extent, Pruning, Reader
from ....plan.expressions import (
    Cast,
    Comparison,
    Expression,
    FillMissing,
    Literal,
    Logical,
    Reference,
)
from ....plan.frame import Frame, Name
from ....plan.functions import Copy, DateAsTime, DecimalAsFloat, MissingAsNan
from ....runtime.errors import UnsupportedError
from ....runtime.memory.spaces import HOST
from ....table.columns.layouts import Loaded
from ....table.scalar.logic import fill_missing
from ..frames.columns import Storage, fixed_arrays, storage_of
from .columns import Scanned

_LOWEST, _HIGHEST = 0, 1
# No row passes `column operator literal` if one of these holds of a bound and the literal.
_RULED_OUT_BY = {
    "<": [(_LOWEST, ">=")],
    "<=": [(_LOWEST, ">")],
    ">": [(_HIGHEST, "<=")],
    ">=": [(_HIGHEST, "<")],
    "==": [(_LOWEST, ">"), (_HIGHEST, "<")],
}
_KEEP_ORDER = (Reference, Copy, DateAsTime, DecimalAsFloat, MissingAsNan)

# Runs a test on the lowest or the highest values, and tells for which parts it is true.
_Holds = Callable[[Expression, int], np.ndarray]


def pruning_for(predicate: Expression | None, reader: Reader) -> Pruning | None:
    """Return the pruning that keeps every row group in which the predicate may be true."""
    if predicate is None:
        return None

    def may_match(count: int, extent: Callable[[str], Extent | None]) -> np.ndarray:
        extent = functools.cache(extent)

        def bound(side: int, name: Name) -> Loaded:
            assert isinstance(name, Scanned)
            if storage_of(name.dtype) is Storage.OPAQUE or (bounds := extent(name.label)) is None:
                raise UnsupportedError("a column without bounds")
            values = pa.chunked_array([bounds[side]])
            return replace(name, is_filled=False).prepare(values, HOST, is_shared=False)()

        frames = [
            Frame(HOST, count, {n: functools.partial(bound, side, n) for n in predicate.reads()})
            for side in (_LOWEST, _HIGHEST)
        ]

        def holds(test: Expression, side: int) -> np.ndarray:
            return fixed_arrays(fill_missing(test.column(frames[side]), False))[0]

        return ~np.broadcast_to(_rules_out(predicate, holds, reader), count)

    return may_match


def _rules_out(test: Expression, holds: _Holds, reader: Reader) -> np.ndarray | np.bool_:
    if type(test) is Logical and test.operator in "&|":
        left, right = (_rules_out(each, holds, reader) for each in (test.left, test.right))
        return left | right if test.operator == "&" else left & right
    names = [name for name in test.reads() if isinstance(name, Scanned)]
    if len(names) < len(test.reads()):
        return np.False_
    try:
        if all(reader.is_constant(name.label) for name in names):
            return ~holds(test, _LOWEST)
        if type(test) is FillMissing and not test.value:
            test = test.operand
        if type(test) is Comparison and type(test.right) is Literal and _keeps_order(test.left):
            rules = _RULED_OUT_BY.get(test.operator, [])
            found = [holds(Comparison(op, test.left, test.right), side) for side, op in rules]
            return np.any(found, axis=0)
    except UnsupportedError:
        pass
    return np.False_


def _keeps_order(expression: Expression) -> bool:
    """Whether this is one column, or a function of it that never falls as the column rises."""
    return all(
        part.dtype.kind in "fmM" if type(part) is Cast else type(part) in _KEEP_ORDER
        for part in expression.walk()
    )
