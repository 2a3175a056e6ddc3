"""Arrow's bitmaps to bools, which is how columns hold them, and back."""

from collections.abc import Sequence

import numpy as np

from ...runtime.language.core import Items, device, load_unaligned
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, Space, space_of
from .chunks import RUN_ROWS, for_each_run, join_arrays, running_total
from .layouts import Bitmap

# Multiplying by this moves the lowest bit of each byte into the highest byte.
_BYTES_TO_BITS = np.uint64(0x0102040810204080)
_LOW_BITS, _ONE_BIT_A_BYTE = np.uint64(0x0101010101010101), np.uint64(0x8040201008040201)


def pack_bits(flags: Array) -> Array:
    """Return bools as an Arrow bitmap of uint8, whose spare bits are zero."""
    bits = space_of(flags).empty((len(flags) + 7) // 8, np.uint8)
    whole, rest = divmod(len(flags), 8)
    for_each(_pack_byte, whole, flags.view(np.uint8), bits, cost=0.3)
    for_each(_pack_rest, int(rest > 0), flags[8 * whole :], rest, bits[whole:])
    return bits


def unpack_bits(bitmaps: Sequence[Bitmap], space: Space) -> Array:
    """Return the bits of the bitmaps end to end, as bools in `space`."""
    used = [each.bits[each.offset // 8 : (each.offset + each.size + 7) // 8] for each in bitmaps]
    if len(bitmaps) == 1 and bitmaps[0].offset % 8 == 0:
        eights = space.empty(len(used[0]), np.uint64)
        for_each(_unpack_byte, len(eights), space.put(used[0]), eights, cost=0.3)
        return eights.view(np.bool_)[: bitmaps[0].size]
    starts = running_total(map(len, bitmaps))
    first_bits = 8 * running_total(map(len, used))[:-1] + [each.offset % 8 for each in bitmaps]
    flags = space.empty(int(starts[-1]), np.bool_)
    shifts = space.put(first_bits - starts[:-1])
    for_each_run(_unpack_run, starts, join_arrays(used, space), shifts, flags)
    return flags


@device
def _pack_byte(i: int, flags: Items, bits: Items) -> None:
    bits[i] = (load_unaligned(flags, 8 * i, np.uint64) * _BYTES_TO_BITS) >> 56


@device
def _pack_rest(_: int, flags: Items, count: int, bits: Items) -> None:
    byte = np.int64(0)
    for bit in range(count):
        byte |= np.int64(flags[bit]) << bit
    bits[0] = byte


@device
def _unpack_byte(i: int, bits: Items, flags: Items) -> None:
    """Keep bit k in byte k of a word, then let an addition carry it to the top of that byte."""
    spread = (np.uint64(bits[i]) * _LOW_BITS) & _ONE_BIT_A_BYTE
    flags[i] = ((spread + 0x7F * _LOW_BITS) >> 7) & _LOW_BITS


@device
def _unpack_run(
    chunk: int, start: int, stop: int, bits: Items, shifts: Items, flags: Items
) -> None:
    at = start + shifts[chunk]
    if stop - start == RUN_ROWS:  # One word and a constant length let the compiler vectorise.
        word = load_unaligned(bits, at >> 3, np.uint64) >> np.uint64(at & 7)
        if at & 7 != 0:
            word |= np.uint64(bits[(at >> 3) + 8]) << np.uint64(64 - (at & 7))
        for bit in range(RUN_ROWS):
            flags[start + bit] = word & (np.uint64(1) << np.uint64(bit)) != 0
    else:
        for bit in range(at, at + stop - start):
            flags[start + bit - at] = (np.int64(bits[bit >> 3]) >> (bit & 7)) & 1 != 0
