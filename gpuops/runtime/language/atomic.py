"""Atomic operations on 32- and 64-bit integers, on both backends. All are relaxed.

Those that change an item return its old value.
"""

from .core import Items, Scalar, kernel_only


def add(array: Items, index: Scalar, value: Scalar) -> Scalar:
    """Add to `array[index]`."""
    raise kernel_only()


def minimum(array: Items, index: Scalar, value: Scalar) -> Scalar:
    """Lower `array[index]` to `value`."""
    raise kernel_only()


def maximum(array: Items, index: Scalar, value: Scalar) -> Scalar:
    """Raise `array[index]` to `value`."""
    raise kernel_only()


def bitwise_or(array: Items, index: Scalar, value: Scalar) -> Scalar:
    """Set bits in `array[index]`."""
    raise kernel_only()


def exchange(array: Items, index: Scalar, value: Scalar) -> Scalar:
    """Replace `array[index]`."""
    raise kernel_only()


def compare_and_swap(array: Items, index: Scalar, expected: Scalar, value: Scalar) -> Scalar:
    """Replace `array[index]` if it equals `expected`."""
    raise kernel_only()


def load(array: Items, index: Scalar) -> Scalar:
    """Read an item that other threads write."""
    raise kernel_only()


def store(array: Items, index: Scalar, value: Scalar) -> None:
    """Write an item that other threads read."""
    raise kernel_only()


def fence() -> None:
    """Make this thread's earlier reads and writes take effect before its later ones."""
    raise kernel_only()


def pause() -> None:
    """Wait a moment, in a loop that polls for another thread's write."""
    raise kernel_only()
