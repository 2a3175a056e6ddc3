"""Intrinsics of GPU kernels. Indices and masks are uint32.

Blocks are one-dimensional and a multiple of 32 threads. Warp operations need all 32 lanes.
"""

from typing import Any

from .core import Items, Scalar, device, kernel_only


def thread_index() -> Scalar:
    """Return this thread's place in its block."""
    raise kernel_only()


def block_index() -> Scalar:
    """Return this block's place in the grid."""
    raise kernel_only()


def block_count() -> Scalar:
    """Return the number of blocks in the grid."""
    raise kernel_only()


def block_threads() -> Scalar:
    """Return the number of threads in a block, which is constant enough for `unrolled`."""
    raise kernel_only()


@device
def lane_index() -> Scalar:
    """Return this thread's place in its warp."""
    return thread_index() & 31


@device
def warp_index() -> Scalar:
    """Return this warp's place in its block."""
    return thread_index() >> 5


@device
def block_warps() -> Scalar:
    """Return the number of warps in a block."""
    return block_threads() >> 5


def barrier() -> None:
    """Wait for the whole block, and see what it wrote."""
    raise kernel_only()


def sync_warp() -> None:
    """Wait for the whole warp, and see what it wrote."""
    raise kernel_only()


def ballot(vote: Any) -> Scalar:
    """Return the mask of the lanes whose vote is true."""
    raise kernel_only()


def match_bit(value: Scalar, bit: Scalar) -> Scalar:
    """Return the mask of the lanes that agree with this one on `value & bit`."""
    raise kernel_only()


def match_word(value: Scalar) -> Scalar:
    """Return the mask of the lanes that have the same uint32."""
    raise kernel_only()


def shuffle(value: Scalar, lane: Scalar) -> Scalar:
    """Return the `value` of another lane (modulo 32)."""
    raise kernel_only()


def shuffle_up(value: Scalar, distance: Scalar) -> Scalar:
    """Return the `value` of the lane `distance` below, or this lane's if there is none."""
    raise kernel_only()


def opaque(value: Scalar) -> Scalar:
    """Return a uint32 unchanged, hidden from the optimiser."""
    raise kernel_only()


def shared_array(size: int, kind: Any) -> Items:
    """Reserve uninitialised shared memory.

    All calls of the enclosing function with the same argument types get the same memory.
    """
    raise kernel_only()


def shared_per_warp(size: int, kind: Any) -> Items:
    """Reserve one shared array with `size` items for each warp of the block."""
    raise kernel_only()


def to_words(value: Scalar) -> tuple[Scalar, ...]:
    """Split a number or tuple into uint32 words."""
    raise kernel_only()


def from_words(words: Items, kind: Any) -> Scalar:
    """Rebuild a value from an array of the words that `to_words` gave."""
    raise kernel_only()
