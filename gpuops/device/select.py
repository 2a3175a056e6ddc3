"""Choosing items by flags or by a predicate. The chosen items keep their order."""

import numpy as np

from ..runtime.language.core import Function, Items, struct
from ..thread.iterators import Cast, Transform
from ..thread.operators import minimum
from . import unchecked
from .calling.call import PrimitiveCall, primitive
from .calling.functions import as_predicate
from .calling.inputs import ArrayLike, Iterator, as_input, require_same_length
from .calling.outputs import Output
from .calling.prepared import prepared

_FIRST_WINDOW = 1 << 18


@prepared
@primitive
def select(x: ArrayLike, flags: ArrayLike, *, out: ArrayLike = None) -> ArrayLike:
    """Return the items whose flag is true or not zero."""
    marks, items = as_input("flags", flags, "biu"), as_input("x", x)
    require_same_length(x=items, flags=marks)
    call = PrimitiveCall(items, marks, returned=0.5)
    into = call.output(out, items.size, items.dtype, is_room=True)
    return _chosen(call, items, call.payload(items), _as_flags(call, marks), into)


@prepared
@primitive
def select_if(x: ArrayLike, predicate: Function, *, out: ArrayLike = None) -> ArrayLike:
    """Return the items for which `predicate(item)` is true."""
    items = as_input("x", x)
    test, call = (
        as_predicate("predicate", predicate, items.dtype),
        PrimitiveCall(items, returned=0.5),
    )
    into = call.output(out, items.size, items.dtype, is_room=True)
    return _chosen(call, items, call.payload(items), Transform(test, call.values(items)), into)


@primitive
def partition(
    x: ArrayLike,
    first: ArrayLike | Function,
    second: ArrayLike | Function | None = None,
    *,
    out: ArrayLike = None,
) -> tuple[ArrayLike, ...]:
    """Return the items that pass `first`, then those others that pass `second`, then the rest.

    Each test is a predicate or an array of flags. Without `second` there are two parts.
    """
    given = {"first": first} if second is None else {"first": first, "second": second}
    tests = {
        name: test if callable(test) else as_input(name, test, "biu")
        for name, test in given.items()
    }
    items = as_input("x", x)
    flag_inputs = {name: test for name, test in tests.items() if isinstance(test, Iterator)}
    require_same_length(x=items, **flag_inputs)
    call = PrimitiveCall(items, *flag_inputs.values(), cost=len(tests))
    payload = call.payload(items)
    passes = [
        _as_flags(call, test)
        if isinstance(test, Iterator)
        else Transform(as_predicate(name, test, items.dtype), call.values(items))
        for name, test in tests.items()
    ]
    parts = (0, 2) if second is None else (0, 1, 2)
    places = call.outputs(out, items.size, *[items.dtype] * len(parts), is_room=True)
    return tuple(
        _chosen(call, items, payload, _InPart(passes[0], passes[-1], part), into)
        for part, into in zip(parts, places, strict=True)
    )


def _as_flags(call: PrimitiveCall, marks: Iterator) -> Items:
    return call.values(marks) if marks.dtype.kind == "b" else Cast(call.values(marks), np.bool_)


def _chosen(
    call: PrimitiveCall, items: Iterator, payload: Items, flags: Items, into: Output | None
) -> ArrayLike:
    (kept,) = unchecked.select((payload,), flags, items.size, call.targets(into))
    return call.result(kept, items.dtype, into)


@struct
class _InPart:
    first: Items
    second: Items
    part: int

    def __getitem__(self, i: int) -> bool:
        return self.part == (0 if self.first[i] else 1 if self.second[i] else 2)


@primitive
def find_if(x: ArrayLike, predicate: Function) -> int:
    """Return the index of the first item for which `predicate(item)` is true, or `len(x)`."""
    items = as_input("x", x)
    test = as_predicate("predicate", predicate, items.dtype)
    flags = Transform(test, PrimitiveCall(items, cost=0.5, returned=0).values(items))
    # Windows grow fourfold, so the work is in proportion to the answer, not to the input.
    start = 0
    while start < items.size:
        length = min(max(_FIRST_WINDOW, 3 * start), items.size - start)
        found = unchecked.reduce(_Found(flags, start, items.size), length, minimum)
        if found < items.size:
            return int(found)
        start += length
    return items.size


@struct
class _Found:
    flags: Items
    start: int
    nowhere: int

    def __getitem__(self, i: int) -> int:
        return self.start + i if self.flags[self.start + i] else self.nowhere
