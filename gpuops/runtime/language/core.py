"""The kernel language, on both backends: plain Python plus the intrinsics declared here.

Nothing here imports the compiler, which supplies the bodies of the intrinsics.
"""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar, dataclass_transform

Items: TypeAlias = Any  # An array, or a struct with __getitem__ or __setitem__.
Scalar: TypeAlias = Any  # A number, or a tuple of them.
Function: TypeAlias = Callable[..., Any]

F = TypeVar("F", bound=Function)
T = TypeVar("T")

STRUCT_FIELDS = "__kernel_fields__"
LINE_BYTES = 64  # of a CPU's cache


def device(function: F) -> F:
    """Mark a function as kernel code. It is compiled into each kernel that calls it."""
    return function


@dataclass_transform(frozen_default=True, eq_default=False)
def struct(cls: type[T]) -> type[T]:
    """Make a dataclass that kernels can take, build and call the methods of."""
    # Only type checkers freeze it: a frozen one takes three times as long to make.
    built: Any = dataclasses.dataclass(eq=False)(cls)
    setattr(built, STRUCT_FIELDS, tuple(field.name for field in dataclasses.fields(built)))
    return built


class static(int):
    """An integer argument that is a compile-time constant, with one kernel for each value."""


def kernel_only() -> RuntimeError:
    """Return the error for an intrinsic that is called from ordinary Python."""
    return RuntimeError("this intrinsic can only be called from kernel code")


def unrolled(count: int) -> Iterable[int]:
    """Count as `range` does, in uint32, and unroll the loop. `count` must be constant."""
    raise kernel_only()


def local_array(size: int, kind: Any) -> Items:
    """Reserve a per-thread array, which lives in registers if every index is a constant.

    It has a `len`. Pass it down, but never return it from the function that reserved it.
    """
    raise kernel_only()


def type_of(value: Scalar) -> Any:
    """Return a value's type. Calling a type converts to it."""
    raise kernel_only()


def item_type(source: Items) -> Any:
    """Return the type of an array's or iterator's items."""
    raise kernel_only()


def bit_width(value: Any) -> int:
    """Return the bits that a value or type takes in an array, as a constant."""
    raise kernel_only()


def zero_of(kind: Any) -> Scalar:
    """Return the value of a type whose bits are all zero."""
    raise kernel_only()


def bitcast(value: Scalar, kind: Any) -> Scalar:
    """Read a number's bits as another type of the same width."""
    raise kernel_only()


def choose(condition: Any, if_true: Scalar, if_false: Scalar) -> Scalar:
    """Pick one of two values without a branch."""
    raise kernel_only()


def popcount(value: Scalar) -> Scalar:
    """Count the set bits."""
    raise kernel_only()


def leading_zeros(value: Scalar) -> Scalar:
    """Count the zero bits above the highest set bit."""
    raise kernel_only()


def trailing_zeros(value: Scalar) -> Scalar:
    """Count the zero bits below the lowest set bit."""
    raise kernel_only()


def byte_swap(value: Scalar) -> Scalar:
    """Reverse the order of an integer's bytes."""
    raise kernel_only()


def multiply_high(a: Scalar, b: Scalar) -> Scalar:
    """Return the upper half of the 128-bit product of two uint64."""
    raise kernel_only()


def advance(array: Items, count: Scalar) -> Items:
    """Return the array from item `count` on."""
    raise kernel_only()


def reinterpret(array: Items, kind: Any) -> Items:
    """View an array's memory as items of another type. It must be aligned for them."""
    raise kernel_only()


def is_null(array: Items) -> bool:
    """Tell whether an array argument is `memory.absent`."""
    raise kernel_only()


def load_unaligned(data: Items, at: Scalar, kind: Any) -> Scalar:
    """Read a number that starts at any byte of `data`."""
    raise kernel_only()


def copy_bytes(target: Items, source: Items, count: Scalar) -> None:
    """Copy `count` bytes between arrays that do not overlap."""
    raise kernel_only()


def move_bytes(target: Items, source: Items, count: Scalar) -> None:
    """Copy `count` bytes as if all were read before any is written."""
    raise kernel_only()


def prefetch(source: Items, index: Scalar) -> None:
    """Start fetching an item into the cache. On a CPU, the index may be out of range.

    For an iterator it fetches the fields that its class attribute `streamed` names, if any.
    """
    raise kernel_only()


def pack_line(flags: Items) -> Scalar:
    """Return a line of bools as the bits of a uint64, the first one lowest. CPU only."""
    raise kernel_only()


def equal_in_line(source: Items, byte: Scalar, added: Scalar) -> Scalar:
    """Return a bit for each of a line of bytes: whether `item | added == byte`. CPU only."""
    raise kernel_only()


def compress_line(target: Items, source: Items, bits: Scalar) -> None:
    """Copy those of a line of items whose bit is set, and spoil the rest of a line. CPU only."""
    raise kernel_only()


def stream_line(target: Items, source: Items) -> None:
    """Copy a line to an aligned target, which is neither read nor kept in the cache. CPU only."""
    raise kernel_only()


def map_tuple(function: Function, items: tuple[Any, ...], *args: Any) -> tuple[Any, ...]:
    """Return `function(item, *args)` for each item of a tuple of mixed types."""
    raise kernel_only()


def map_pairs(function: Function, a: Any, b: Any, *args: Any) -> tuple[Any, ...]:
    """Return `function(a[k], b[k], *args)` for each position of two tuples."""
    raise kernel_only()


def call_address(address: Scalar, *words: Scalar) -> Scalar:
    """Call the C function at `address` with machine words, and return its int64. CPU only."""
    raise kernel_only()


def array_at(address: Scalar) -> Items:
    """Return the bytes at an address, as an array."""
    raise kernel_only()
