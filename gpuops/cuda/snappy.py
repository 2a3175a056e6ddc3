"""Snappy on a GPU: finding the blocks of a long stream, and expanding one with a warp."""

import numpy as np

from .. import warp
from ..block.chains import share_chain
from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    array_at,
    choose,
    device,
    leading_zeros,
    local_array,
    reinterpret,
    struct,
    unrolled,
)
from ..thread.operators import add
from ..thread.snappy import BLOCK_BYTES, SHORT_BYTES, read_tag

_RUN_UP = 192  # Read from a wrong byte, tags nearly always fall into step within this many.
_LOADS_IN_FLIGHT = 8
_BIAS = 32 * SHORT_BYTES  # More than the short tags in 32 bytes can stand for.


@device
def word_at(address: Scalar) -> np.uint64:
    """Return the eight bytes at any address, by two aligned reads and not eight single ones."""
    words, shift = reinterpret(array_at(address & -8), np.uint64), np.uint32(address & 7) << 3
    return words[0] >> shift | words[1] << 1 << (63 - shift)


@struct
class _Tags:
    """The chain of a stream's tags, each of which weighs the bytes that it stands for."""

    start: int

    def step(self, at: int) -> tuple[Scalar, Scalar]:
        length, _, size = read_tag(word_at(at))
        return at + size, np.int64(length)

    def guess(self, low: int, high: int) -> Scalar:
        at = max(low - _RUN_UP, self.start)
        while at < low:
            following = self.step(at)[0]
            at = following if following < low + SHORT_BYTES else at + 1
        return at


@device
def find_blocks(start: int, end: int, starts: Items, count: Scalar) -> None:
    """With a whole thread block, set `starts[k]` to the offset of the tag that begins block k.

    It is left alone if no tag begins there.
    """
    tags = _Tags(start)
    at, stop, out = share_chain(tags, start, end)
    while at < stop:
        if out & (BLOCK_BYTES - 1) == 0 and out // BLOCK_BYTES < count:
            starts[out // BLOCK_BYTES] = at - start
        at, length = tags.step(at)
        out += length


@device
def decompress(source: int, size: np.int32, plain: Items, room: np.int32) -> bool:
    """With a warp, expand `size` bytes of tags, and tell whether they fill `room` bytes exactly."""
    lane, packed = np.int32(simt.lane_index()), array_at(source)
    at, out = np.int32(0), np.int32(0)
    while at < size:
        # Each lane reads a tag as if one began at its byte.
        length, distance, taken = read_tag(word_at(source + at + lane))
        tags = _real_tags(lane + taken, at + lane < size)
        last = 31 - np.int32(leading_zeros(tags))
        is_real, following = tags >> lane & 1 != 0, at + lane + taken

        # A long literal can only be the last of the tags, and is a plain copy.
        long_length, at = simt.shuffle((choose(length > SHORT_BYTES, length, 0), following), last)
        length = choose(is_real and length <= SHORT_BYTES, length, 0)
        stop = warp.inclusive_scan(length, add)
        total = simt.shuffle(stop, 31)
        is_astray = is_real and (distance == 0 or distance > out + stop - length)
        if simt.ballot(is_astray) != 0 or at > size or total + long_length > room - out:
            return False
        shift = choose(distance < 0, following - stop + _BIAS, -distance)
        _expand(packed, advance(plain, out), stop, shift, total)
        out += total
        if long_length:
            _copy(advance(plain, out), advance(packed, at - long_length), long_length)
            out += long_length
    return out == room


@device
def _real_tags(following: Scalar, is_inside: Scalar) -> np.uint32:
    """Return the mask of the lanes that the chain from lane 0 reaches, by pointer jumping."""
    step, reached = min(following, 32), np.uint32(is_inside) << simt.lane_index()
    for _ in unrolled(4):  # A tag takes two bytes or more.
        further, more = simt.shuffle((step, reached), step & 31)
        if step < 32:
            step, reached = further, reached | more
    return simt.shuffle(reached, 0)


@device
def _expand(packed: Items, plain: Items, stop: np.int32, shift: np.int32, total: np.int32) -> None:
    """Make `total` bytes, one to a lane. Each lane's tag makes those up to its `stop`.

    Byte i is `plain[i + shift]` for a negative shift, and else `packed[i + shift - _BIAS]`.
    """
    lane, base = np.int32(simt.lane_index()), np.int32(0)
    while base < total:
        mine, owner = base + lane, np.int32(0)
        for level in unrolled(5):
            if simt.shuffle(stop, owner + (16 >> level) - 1) <= mine:
                owner += np.int32(16 >> level)
        offset, link, value = simt.shuffle(shift, owner), lane, np.int32(0)
        if mine < total:
            if offset >= 0:
                value = np.int32(packed[mine + offset - _BIAS])
            elif lane + offset < 0:
                value = np.int32(plain[mine + offset])
            else:
                link = lane + offset  # Another lane is making that byte now.
        if simt.ballot(link != lane) != 0:
            for _ in unrolled(5):
                link = simt.shuffle(link, link)
            value = simt.shuffle(value, link)
        if mine < total:
            plain[mine] = np.uint8(value)
        simt.sync_warp()
        base += 32


@device
def _copy(target: Items, source: Items, count: np.int32) -> None:
    held, i = local_array(_LOADS_IN_FLIGHT, np.uint8), np.int32(simt.lane_index())
    while i < count:
        for j in unrolled(_LOADS_IN_FLIGHT):
            held[j] = source[min(i + np.int32(32 * j), count - 1)]
        for j in unrolled(_LOADS_IN_FLIGHT):
            if i + np.int32(32 * j) < count:
                target[i + np.int32(32 * j)] = held[j]
        i += 32 * _LOADS_IN_FLIGHT
    simt.sync_warp()
