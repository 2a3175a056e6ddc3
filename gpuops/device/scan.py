"""Running totals: of everything, within each segment, and within each run of equal keys.

`op` is "sum", "prod", "min", "max", or an associative function of two items. An exclusive scan
leaves out each item's own value and starts from `initial`, by default the identity of `op`.
"""

from typing import Any

from ..runtime.language.core import Items
from .calling.call import PrimitiveCall, primitive
from .calling.inputs import ArrayLike, Iterator, as_input, require_same_length
from .calling.prepared import prepared
from .folds import OpLike, fold_of
from .positions import checked_offsets, heads_of
from .runs import run_heads
from .unchecked import backend

_COST = 2


@prepared
@primitive
def inclusive_scan(x: ArrayLike, op: OpLike = "sum", *, out: ArrayLike = None) -> ArrayLike:
    """Return, for each item, the total of the items up to and including it."""
    items = as_input("x", x)
    return _scan(PrimitiveCall(items, cost=_COST), None, items, op, False, None, out)


@prepared
@primitive
def exclusive_scan(
    x: ArrayLike, op: OpLike = "sum", initial: Any = None, *, out: ArrayLike = None
) -> ArrayLike:
    """Return, for each item, the total of `initial` and the items before it."""
    items = as_input("x", x)
    return _scan(PrimitiveCall(items, cost=_COST), None, items, op, True, initial, out)


@prepared
@primitive
def scan_by_key(
    keys: ArrayLike,
    values: ArrayLike,
    op: OpLike = "sum",
    exclusive: bool = False,
    initial: Any = None,
    *,
    out: ArrayLike = None,
) -> ArrayLike:
    """Return running totals of the values that start afresh with each run of equal keys."""
    labels, items = as_input("keys", keys), as_input("values", values)
    require_same_length(keys=labels, values=items)
    call = PrimitiveCall(labels, items, cost=_COST, returned=0.5)
    return _scan(call, run_heads(call, labels)[0], items, op, exclusive, initial, out)


@primitive
def segmented_scan(
    x: ArrayLike,
    offsets: ArrayLike,
    op: OpLike = "sum",
    exclusive: bool = False,
    initial: Any = None,
    *,
    out: ArrayLike = None,
) -> ArrayLike:
    """Return running totals that start afresh with each segment `x[offsets[i]:offsets[i + 1]]`."""
    items, bounds = as_input("x", x), as_input("offsets", offsets, "iu")
    call = PrimitiveCall(items, bounds, cost=_COST)
    heads = heads_of(checked_offsets(call, bounds, items.size), items.size)
    return _scan(call, heads, items, op, exclusive, initial, out)


def _scan(
    call: PrimitiveCall,
    heads: Items | None,
    items: Iterator,
    op: OpLike,
    exclusive: bool,
    initial: Any,
    out: ArrayLike,
) -> ArrayLike:
    fold = fold_of(op, items.dtype)
    start = fold.start(initial) if exclusive else None
    if exclusive and start is None:
        raise ValueError("an exclusive scan with a function as op needs initial")
    if not exclusive and initial is not None:
        raise ValueError("initial is only for exclusive scans")
    into = call.output(out, items.size, fold.dtype)
    totals, target = call.empty(items.size, fold.dtype, into)
    if items.size:
        arguments = fold.operands(call.values(items)), target, items.size, fold.op, start
        if heads is None:
            backend("scan", target).scan(*arguments)
        else:
            backend("scan_by_key", target).scan_by_key(heads, *arguments)
    return call.result(totals, into=into)
