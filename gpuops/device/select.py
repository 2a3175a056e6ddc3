"""Choosing items by flags or by a predicate. The chosen items keep their order."""

import numpy as np

from ..runtime.language.core import Function, Items, struct
from ..thread.iterators import Cast, Transform
from ..thread.operators import minimum
from . import unchecked
from .call import PrimitiveCall, primitive
from .functions import as_predicate
from .inputs import ArrayLike, Iterator, as_input, require_same_length

_FIRST_WINDOW = 1 << 18


@primitive
def select(x: ArrayLike, flags: ArrayLike) -> ArrayLike:
    """Return the items whose flag is true or not zero."""
    return _parts(x, {"flags": as_input("flags", flags, "biu")}, keep_rest=False)[0]


@primitive
def select_if(x: ArrayLike, predicate: Function) -> ArrayLike:
    """Return the items for which `predicate(item)` is true."""
    return _parts(x, {"predicate": predicate}, keep_rest=False)[0]


@primitive
def partition(
    x: ArrayLike, first: ArrayLike | Function, second: ArrayLike | Function | None = None
) -> tuple[ArrayLike, ...]:
    """Return the items that pass `first`, then those others that pass `second`, then the rest.

    Each test is a predicate or an array of flags. Without `second` there are two parts.
    """
    given = {"first": first} if second is None else {"first": first, "second": second}
    tests = {
        name: test if callable(test) else as_input(name, test, "biu")
        for name, test in given.items()
    }
    return _parts(x, tests, keep_rest=True)


def _parts(
    x: ArrayLike, tests: dict[str, Iterator | Function], keep_rest: bool
) -> tuple[ArrayLike, ...]:
    items = as_input("x", x)
    flag_inputs = {name: test for name, test in tests.items() if isinstance(test, Iterator)}
    require_same_length(x=items, **flag_inputs)
    call = PrimitiveCall(
        items, *flag_inputs.values(), cost=len(tests), returned=1 if keep_rest else 0.5
    )
    payload = call.payload(items)

    def flags_of(name: str, test: Iterator | Function) -> Items:
        if isinstance(test, Iterator):
            return (
                call.values(test) if test.dtype == np.bool_ else Cast(call.values(test), np.bool_)
            )
        return Transform(as_predicate(name, test, items.dtype), call.values(items))

    passes = [flags_of(name, test) for name, test in tests.items()]
    if keep_rest:
        parts = (0, 2) if len(passes) == 1 else (0, 1, 2)
        passes = [_InPart(passes[0], passes[-1], part) for part in parts]
    chosen = (unchecked.select((payload,), flags, items.size)[0] for flags in passes)
    return tuple(call.result(part, items.dtype) for part in chosen)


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
