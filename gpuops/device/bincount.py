"""Counts of small integers, and sums of their weights."""

import numpy as np

from ..runtime.language.core import Items, device
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import Array
from ..thread.iterators import Cast, Changes, Constant
from ..thread.operators import add
from ..thread.records import FloatSum, IntegerSum, Record
from . import unchecked
from .calling.call import OWNED_COST, PrimitiveCall, primitive
from .calling.inputs import (
    ArrayLike,
    Iterator,
    Stored,
    as_count,
    as_input,
    as_values,
    require_same_length,
)
from .grouped_reduce import StateKind, grouped_reduce, most_groups

MOST_BINS = 2**31 - 2
_STATE_BYTES = 24
_MANY_BINS = 1 << 20


@primitive
def bincount(
    x: ArrayLike, weights: ArrayLike | None = None, minlength: int = 0, *, out: ArrayLike = None
) -> ArrayLike:
    """Return how often each of 0, 1, 2, ... occurs as int64, or its weights' sum as float64."""
    items, bins = as_input("x", x, "biu"), as_count("minlength", minlength)
    weighed = {} if weights is None else {"weights": as_input("weights", weights, "biuf")}
    require_same_length(x=items, **weighed)
    cost = OWNED_COST if _seems_wide(items) else 12 if weighed else 2
    call = PrimitiveCall(items, *weighed.values(), cost=cost, returned=0)
    values = call.values(items)
    if items.size:
        low, high = unchecked.extremes(Cast(values, np.int64), items.size)
        if low < 0 or high >= MOST_BINS:
            raise ValueError(f"x must hold integers from 0 to {MOST_BINS - 1}")
        bins = max(bins, int(high) + 1)
    if bins > MOST_BINS:
        raise ValueError(f"minlength must be at most {MOST_BINS}, not {bins}")
    ids = Cast(values, np.int32)
    dtype = np.dtype(np.float64 if weighed else np.int64)
    into = call.output(out, bins, dtype)
    if weighed:
        return call.result(weigh(call, ids, weighed["weights"], bins, dtype), into=into)
    return call.result(unchecked.histogram(ids, items.size, bins), into=into)


def _seems_wide(items: Iterator) -> bool:
    """Whether a few of a long host array's values show more bins than a cache holds."""
    if not isinstance(items, Stored) or not isinstance(items.array, np.ndarray):
        return False
    return items.size > _MANY_BINS and bool(items.array[:: items.size // 16].max() > _MANY_BINS)


def weigh(call: PrimitiveCall, ids: Items, weights: Iterator, bins: int, dtype: np.dtype) -> Array:
    """Sum the weights of each int32 id in a fixed order, which float atomics would not keep."""
    totals, size = call.space.zeros(bins, dtype), weights.size
    if bins == 0 or size == 0:
        return totals
    wide, record_type = (np.float64, FloatSum) if dtype.kind == "f" else (np.int64, IntegerSum)
    keys, amounts = unchecked.materialize(ids, size), Cast(call.values(weights), wide)
    if bins <= most_groups(keys, StateKind(_STATE_BYTES)):
        record = record_type(amounts, Constant(True))
        states = grouped_reduce(keys, size, bins, record)
        for_each(_put_state, bins, record, states, as_values(totals))
    else:
        keys, moved = unchecked.sort_by_key(keys, unchecked.materialize(amounts, size))
        found, sums = unchecked.reduce_by_key(Changes(keys), keys, moved, size, add)
        for_each(_put_sum, len(found), found, sums, as_values(totals))
    return totals


@device
def _put_state(at: int, record: Record, states: Items, totals: Items) -> None:
    totals[at] = record.finish(states[at])[0]


@device
def _put_sum(run: int, ids: Items, sums: Items, totals: Items) -> None:
    if ids[run] >= 0:
        totals[ids[run]] = sums[run]
