"""Sequences that are computed inside the kernel that reads them, so they take no memory.

Kernels index an iterator just as they index an array. None of them knows its own length.
"""

from collections.abc import Callable
from typing import Any

from ..runtime.language.core import Items, Scalar, device, map_pairs, map_tuple, struct, type_of


@struct
class Counting:
    """`start`, `start + 1`, ... in the type of `start`."""

    start: Scalar

    def __getitem__(self, i: int) -> Scalar:
        return self.start + type_of(self.start)(i)


@struct
class Constant:
    """`value` at every position."""

    value: Scalar

    def __getitem__(self, i: int) -> Scalar:
        return self.value


@struct
class Transform:
    """`function(source[i])`."""

    function: Callable[..., Any]
    source: Items
    streamed = ("source",)

    def __getitem__(self, i: int) -> Scalar:
        return self.function(self.source[i])


@struct
class Cast:
    """`source[i]` converted to `scalar_type`, such as `np.int64`."""

    source: Items
    scalar_type: Any
    streamed = ("source",)

    def __getitem__(self, i: int) -> Scalar:
        return self.scalar_type(self.source[i])


@struct
class Zip:
    """A tuple with one item from each of `sources`. Also an output."""

    sources: tuple[Items, ...]
    streamed = ("sources",)

    def __getitem__(self, i: int) -> Scalar:
        return map_tuple(_read, self.sources, i)

    def __setitem__(self, i: int, items: Scalar) -> None:
        map_pairs(_write, self.sources, items, i)


@device
def _read(source: Items, i: int) -> Scalar:
    return source[i]


@device
def _write(target: Items, item: Scalar, i: int) -> None:
    target[i] = item


@struct
class Permutation:
    """`source[indices[i]]`. Also an output."""

    source: Items
    indices: Items
    streamed = ("indices",)

    def __getitem__(self, i: int) -> Scalar:
        return self.source[self.indices[i]]

    def __setitem__(self, i: int, item: Scalar) -> None:
        self.source[self.indices[i]] = item


@struct
class Strided:
    """`source[start + i * step]`."""

    source: Items
    start: int
    step: int

    def __getitem__(self, i: int) -> Scalar:
        return self.source[self.start + i * self.step]


@struct
class Discard:
    """An output that keeps nothing."""

    def __setitem__(self, i: int, item: Scalar) -> None:
        pass


@struct
class Changes:
    """True where `keys[i]` differs from the key before it: the heads of runs of equal keys."""

    keys: Items
    streamed = ("keys",)

    def __getitem__(self, i: int) -> bool:
        return self.keys[i] != self.keys[i - 1]


@struct
class Adjacent:
    """`op(items[i], items[i - 1])`."""

    items: Items
    op: Callable[..., Any]
    streamed = ("items",)

    def __getitem__(self, i: int) -> Scalar:
        return self.op(self.items[i], self.items[i - 1])


@struct
class NoHeads:
    """The heads of a single run. Known when compiling, so the tests for a new run disappear."""

    def __getitem__(self, i: int) -> bool:
        return False


@struct
class WithFirst:
    """`heads`, but true at position 0, where `heads` is not read."""

    heads: Items
    streamed = ("heads",)

    def __getitem__(self, i: int) -> bool:
        return i == 0 or self.heads[i]


@struct
class RunLengths:
    """The length of each run, given where the runs up to the `last` start among `size` items."""

    starts: Items
    last: int
    size: int

    def __getitem__(self, run: int) -> int:
        return (self.size if run == self.last else self.starts[run + 1]) - self.starts[run]


@struct
class Anchored:
    """`items`, which may read no array, beside an array that says where they are to be read."""

    items: Items
    anchor: Items

    def __getitem__(self, i: int) -> Scalar:
        return self.items[i]


@device
def copy_item(i: int, source: Items, target: Items) -> None:
    """Copy one item; `for_each` makes a parallel copy, gather or scatter of it."""
    target[i] = source[i]
