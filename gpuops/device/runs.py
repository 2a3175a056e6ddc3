"""Runs of consecutive equal keys. A run is named by its first key; NaN and NaT equal nothing."""

import numpy as np

from ..runtime.language.core import Items, device
from ..runtime.launch.kernels import for_each, item_dtype
from ..thread.iterators import Adjacent, Cast, WithFirst
from ..thread.operators import add, earlier
from . import unchecked
from .calling.call import PrimitiveCall, primitive
from .calling.functions import inequality
from .calling.inputs import (
    INT64,
    ArrayLike,
    Iterator,
    Stored,
    as_input,
    as_values,
    require_same_length,
)
from .calling.prepared import prepared

_LARGEST_COUNT = 2**63 - 1


def run_heads(call: PrimitiveCall, keys: Iterator) -> tuple[Items, Items]:
    """Return where the keys change (not to be read at 0), and the keys as a payload."""
    values = payload = call.payload(keys)
    if isinstance(keys, Stored) and keys.dtype.kind in "fmM":
        values = as_values(payload.view(keys.dtype))
    return Adjacent(values, inequality(keys.dtype)), payload


@prepared
@primitive
def unique(keys: ArrayLike, *, out: ArrayLike = None) -> ArrayLike:
    """Return the first key of each run. Sort first to drop every repeat."""
    items = as_input("keys", keys)
    call = PrimitiveCall(items, returned=0.5)
    heads, payload = run_heads(call, items)
    into = call.output(out, items.size, items.dtype, is_room=True)
    (firsts,) = unchecked.select((payload,), WithFirst(heads), items.size, call.targets(into))
    return call.result(firsts, items.dtype, into)


@prepared
@primitive
def unique_by_key(
    keys: ArrayLike, values: ArrayLike, *, out: ArrayLike = None
) -> tuple[ArrayLike, ArrayLike]:
    """Return the first key and the first value of each run of equal keys."""
    labels, items = as_input("keys", keys), as_input("values", values)
    require_same_length(keys=labels, values=items)
    call = PrimitiveCall(labels, items, cost=2, returned=0.5)
    heads, payload = run_heads(call, labels)
    into = call.outputs(out, items.size, labels.dtype, items.dtype, is_room=True)
    sources = payload, call.payload(items)
    firsts, kept = unchecked.select(sources, WithFirst(heads), items.size, call.targets(*into))
    return call.result(firsts, labels.dtype, into[0]), call.result(kept, items.dtype, into[1])


@prepared
@primitive
def run_length_encode(x: ArrayLike, *, out: ArrayLike = None) -> tuple[ArrayLike, ArrayLike]:
    """Return the first value and the int64 length of each run."""
    items = as_input("x", x)
    call = PrimitiveCall(items, cost=2, returned=0.5)
    into = call.outputs(out, items.size, items.dtype, INT64, is_room=True)
    firsts, lengths = unchecked.run_lengths(
        *run_heads(call, items), items.size, call.targets(*into)
    )
    return call.result(firsts, items.dtype, into[0]), call.result(lengths, into=into[1])


@primitive
def run_length_decode(values: ArrayLike, counts: ArrayLike, *, out: ArrayLike = None) -> ArrayLike:
    """Return each value repeated as often as its count says."""
    items, repeats = as_input("values", values), as_input("counts", counts, "iu")
    require_same_length(values=items, counts=repeats)
    call = PrimitiveCall(items, repeats, cost=5)
    lengths = Cast(call.values(repeats), np.int64)
    size = int(unchecked.reduce(lengths, items.size, _add_counts)) if items.size else 0
    if size < 0:
        raise ValueError("counts must not be negative, nor add up to more than 2**63 - 1")
    into = call.output(out, size, items.dtype)
    starts = unchecked.scan(lengths, items.size, add, np.int64(0))
    payload = call.payload(items)
    # Each run's value is put at its start, and a scan carries it to the run's other rows.
    seeds, heads = call.space.zeros(size, item_dtype(payload)), call.space.zeros(size, np.bool_)
    for_each(_seed_run, items.size, payload, starts, lengths, seeds, heads)
    return call.result(unchecked.scan_by_key(heads, seeds, size, earlier), items.dtype, into)


@device
def _add_counts(a: int, b: int) -> int:
    """Add, staying negative once a count is negative or the sum has overflowed."""
    return -1 if min(a, b) < 0 or a > _LARGEST_COUNT - b else a + b


@device
def _seed_run(
    run: int, values: Items, starts: Items, lengths: Items, seeds: Items, heads: Items
) -> None:
    if lengths[run] > 0:
        seeds[starts[run]], heads[starts[run]] = values[run], True
