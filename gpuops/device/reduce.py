"""Reductions: of everything, of each segment, and of each run of equal keys.

`op` is "sum", "prod", "min", "max", "argmin", "argmax", or an associative function of two items,
which is applied in their order. NaN and NaT spread, and integer sums widen, as in NumPy.
"""

from functools import partial
from typing import Any

import numpy as np

from ..runtime.language.core import Items, Scalar, device, struct
from ..runtime.memory.spaces import Array
from ..thread import ticks
from ..thread.iterators import Constant, Counting, Transform
from ..thread.operators import Op, add, multiply
from . import unchecked
from .calling.call import PrimitiveCall, primitive
from .calling.inputs import ArrayLike, as_input, fields_of, require_same_length
from .calling.prepared import prepared
from .folds import Fold, OpLike, fold_of
from .positions import checked_offsets, heads_of
from .runs import run_heads


@prepared
@primitive
def reduce(x: ArrayLike, op: OpLike = "sum", initial: Any = None, *, out: ArrayLike = None) -> Any:
    """Combine `initial`, if given, and all the items into a NumPy scalar (a tuple for tuples).

    With `out`, an array of one item, the total goes there, and a GPU is not waited for.
    """
    items = as_input("x", x)
    fold = fold_of(op, items.dtype, indices=True)
    start = fold.start(initial)
    if items.size == 0 and initial is None and fold.op not in (add, multiply, ticks.add):
        raise ValueError("x is empty, and this op has no result for no items without initial")
    if items.size == 0 and out is None:
        return _as_scalar(start, fold.dtype)
    call = PrimitiveCall(items, cost=0.5, returned=0)
    into = call.output(out, 1, fold.dtype)
    if items.size == 0:
        return call.result(call.filled(Constant(start), 1, fold.dtype, into), into=into)
    operands = fold.operands(call.values(items))
    if initial is not None:
        operands = _Seeded(operands, fold.op, start)
    if not fold.commutes:
        one_run = Constant(False), Counting(0), operands, items.size, fold.op
        totals = unchecked.reduce_by_key(*one_run)[1]
    elif into:
        totals = unchecked.backend("reduce", operands).reduce(operands, items.size, fold.op)
    else:
        return unchecked.reduce_as(partial(_answer, fold), operands, items.size, fold.op)
    if into:
        return call.result(_results(totals, fold), fold.dtype, into)
    return _as_scalar(unchecked.only_item(totals), fold.dtype)


@struct
class _Seeded:
    items: Items
    op: Op
    initial: Scalar

    def __getitem__(self, i: int) -> Scalar:
        return self.op(self.initial, self.items[i]) if i == 0 else self.items[i]


def _answer(fold: Fold, total: Scalar) -> Any:
    return _as_scalar(total[1] if fold.finds_index else total, fold.dtype)


def _as_scalar(total: Scalar, dtype: np.dtype) -> Any:
    if dtype.names:
        return tuple(map(_as_scalar, total, fields_of(dtype)))
    return total if total.dtype == dtype else total.astype(dtype)


@prepared
@primitive
def reduce_by_key(
    keys: ArrayLike, values: ArrayLike, op: OpLike = "sum", *, out: ArrayLike = None
) -> tuple[ArrayLike, ArrayLike]:
    """Return the first key of each run of equal keys, and the total of the run's values."""
    labels, items = as_input("keys", keys), as_input("values", values)
    require_same_length(keys=labels, values=items)
    fold = fold_of(op, items.dtype, indices=True)
    call = PrimitiveCall(labels, items, cost=3, returned=0.5)
    heads, payload = run_heads(call, labels)
    operands = fold.operands(call.values(items))
    into = call.outputs(out, items.size, labels.dtype, fold.dtype, is_room=True)
    firsts, totals = unchecked.reduce_by_key(
        heads, payload, operands, items.size, fold.op, call.targets(*into)
    )
    results = _results(totals, fold)
    return call.result(firsts, labels.dtype, into[0]), call.result(results, fold.dtype, into[1])


@primitive
def segmented_reduce(
    x: ArrayLike,
    offsets: ArrayLike,
    op: OpLike = "sum",
    initial: Any = None,
    *,
    out: ArrayLike = None,
) -> ArrayLike:
    """Return the total of `initial`, if given, and each segment `x[offsets[i]:offsets[i + 1]]`.

    An empty segment gives `initial`, or else the identity of `op`; -1 for argmin and argmax.
    """
    items, bounds = as_input("x", x), as_input("offsets", offsets, "iu")
    fold = fold_of(op, items.dtype, indices=True)
    start = np.int64(-1) if fold.finds_index and initial is None else fold.start(initial)
    call = PrimitiveCall(
        items, bounds, cost=2, returned=bounds.size / max(items.size + bounds.size, 1)
    )
    checked, segments = checked_offsets(call, bounds, items.size), bounds.size - 1
    into = call.output(out, segments, fold.dtype)
    heads, operands = heads_of(checked, items.size), fold.operands(call.values(items))
    _, totals = unchecked.reduce_by_key(heads, Counting(0), operands, items.size, fold.op)
    totals = _results(totals, fold)
    if initial is not None:
        totals = unchecked.materialize(Transform(_After(fold.op, start), totals), len(totals))
    if len(totals) < segments:
        if start is None:
            raise ValueError("offsets has an empty segment, so this op needs initial")
        ranks = unchecked.scan(_IsFilled(checked), segments, add)
        totals = unchecked.materialize(_Padded(checked, ranks, totals, start), segments)
    return call.result(totals, fold.dtype, into)


def _results(totals: Array, fold: Fold) -> Array:
    if fold.finds_index:
        return unchecked.materialize(Transform(_index_of, totals), len(totals))
    return totals


@device
def _index_of(pair: Scalar) -> int:
    return pair[1]


@struct
class _After:
    op: Op
    initial: Scalar

    def __call__(self, total: Scalar) -> Scalar:
        return self.op(self.initial, total)


@struct
class _IsFilled:
    offsets: Items

    def __getitem__(self, segment: int) -> int:
        return min(self.offsets[segment + 1] - self.offsets[segment], 1)


@struct
class _Padded:
    """The totals of the segments that have items, with `empty` put in for the others."""

    offsets: Items
    ranks: Items
    totals: Items
    empty: Scalar

    def __getitem__(self, segment: int) -> Scalar:
        if self.offsets[segment] == self.offsets[segment + 1]:
            return self.empty
        return self.totals[self.ranks[segment] - 1]
