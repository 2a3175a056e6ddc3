"""Telling, from the bounds of a source's row groups, which have no row that passes a filter.

The filter's own expressions are run on the bounds, so the rules for nulls and rounding are its own.
"""

import functools
from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from ..device.unchecked import extremes
from ..io.reader import Extent, Pruning, Reader
from ..io.scan_columns import ScanColumn
from ..plan.dag import Expression, parts_of, postorder
from ..plan.expressions import Call, Literal, Reference, call, is_call
from ..plan.nodes import Scan
from ..runtime.errors import UnsupportedError
from ..runtime.memory.spaces import HOST
from ..table.columns.layouts import FixedColumn, Loaded
from ..table.scalar.arithmetic import CAST
from ..table.scalar.comparison import COMPARISONS
from ..table.scalar.logic import FILL_MISSING, LOGIC, NOT, fill_missing
from ..table.scalar.membership import IS_IN
from .batch import Batch
from .evaluation import evaluate

_LOWEST, _HIGHEST = 0, 1
# No row passes `column operator literal` if one of these holds of a bound and the literal.
_RULED_OUT_BY = {
    COMPARISONS["<"]: [(_LOWEST, ">=")],
    COMPARISONS["<="]: [(_LOWEST, ">")],
    COMPARISONS[">"]: [(_HIGHEST, "<=")],
    COMPARISONS[">="]: [(_HIGHEST, "<")],
    COMPARISONS["=="]: [(_LOWEST, ">"), (_HIGHEST, "<")],
}

# Tests of which one, if true of a row group's lowest or highest values, rules it out.
_Proofs = list[tuple[int, Expression]]

_prunings: WeakKeyDictionary[Scan, Pruning | None] = WeakKeyDictionary()


def pruning_for(scan: Scan) -> Pruning | None:
    """Return the pruning that keeps every row group in which the predicate may be true."""
    if scan.predicate is None:
        return None
    if scan not in _prunings:
        _prunings[scan] = _pruning(scan.predicate, scan.reader)
    return _prunings[scan]


def _pruning(predicate: Expression, reader: Reader) -> Pruning | None:
    parts = postorder([predicate], lambda each: each.operands if _connects(each) else ())
    proofs = {part: _proofs(part, reader) for part in parts if not _connects(part)}
    if not any(proofs.values()):
        return None

    answers: dict[range, np.ndarray] = {}

    def may_match(groups: range, extent: Callable[[str], Extent | None]) -> np.ndarray:
        if groups in answers:
            return answers[groups]
        count, extent = len(groups), functools.cache(extent)

        def bound(side: int, column: ScanColumn) -> Loaded:
            if (bounds := extent(column.label)) is None:
                raise UnsupportedError("a column without bounds")
            return column.load_bounds(bounds[side])

        sides = [
            Batch(HOST, count, {n: functools.partial(bound, side, n) for n in predicate.reads})  # type: ignore[arg-type]
            for side in (_LOWEST, _HIGHEST)
        ]
        ruled_out: dict[Expression, np.ndarray] = {}
        for part in parts:
            if part in proofs:
                found = [_holds(test, sides[side]) for side, test in proofs[part]]
                ruled_out[part] = np.any([np.zeros(count, bool), *found], axis=0)
            else:
                a, b = map(ruled_out.__getitem__, part.operands)
                ruled_out[part] = a | b if is_call(part, LOGIC["&"]) else a & b
        return answers.setdefault(groups, ~ruled_out[predicate])

    return may_match


def _connects(test: Expression) -> bool:
    return is_call(test, LOGIC["&"]) or is_call(test, LOGIC["|"])


def _holds(test: Expression, bounds: Batch) -> np.ndarray:
    try:
        return np.asarray(fill_missing(evaluate(test, bounds), False).values)
    except UnsupportedError:
        return np.zeros(bounds.size, bool)


def _proofs(test: Expression, reader: Reader) -> _Proofs:
    columns = [name for name in test.reads if isinstance(name, ScanColumn)]
    if not columns or len(columns) < len(test.reads):
        return []
    if all(reader.is_constant(column.label) for column in columns):
        return [(_LOWEST, call(NOT, call(FILL_MISSING, test, False)))]
    if isinstance(test, Call) and test.function is FILL_MISSING and not test.options[0]:
        test = test.operands[0]
    if not isinstance(test, Call) or not _keeps_order(value := test.operands[0]):
        return []
    if test.function is IS_IN:
        return _outside(value, test.options[0])
    if test.function in _RULED_OUT_BY and isinstance(limit := test.operands[1], Literal):
        rules = _RULED_OUT_BY[test.function]
        return [(side, call(COMPARISONS[operator], value, limit)) for side, operator in rules]
    return []


def _outside(value: Expression, members: object) -> _Proofs:
    """Rule out the row groups that lie beyond some integers, such as the keys of a built side."""
    if not isinstance(members, FixedColumn) or members.dtype.kind not in "iu":
        return []
    if members.validity is not None or members.sentinel or not len(members):
        return []
    lowest, highest = map(Literal, map(members.dtype.type, extremes(members.values, len(members))))
    return [
        (_HIGHEST, call(COMPARISONS["<"], value, lowest)),
        (_LOWEST, call(COMPARISONS[">"], value, highest)),
    ]


def _keeps_order(expression: Expression) -> bool:
    """Whether this is one column, or a function of it that never falls as the column rises."""

    def keeps_order(part: Expression) -> bool:
        if isinstance(part, Reference):
            return isinstance(part.name, ScanColumn) and part.name.keeps_order
        if not isinstance(part, Call):
            return False
        return (
            part.options[0].kind in "fmM" if part.function is CAST else part.function.is_monotonic
        )

    return all(map(keeps_order, parts_of(expression)))
