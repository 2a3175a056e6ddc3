"""Sort a small input in one launch: a warp for each key counts the keys that go before it.

That is quadratic work. But it is spread over the whole GPU, and has no steps to wait between.
"""

import numpy as np

from ... import warp
from ...block.radix_sort import Pairs
from ...runtime.language import simt
from ...runtime.language.core import Items, Scalar, advance, device, unrolled
from ...runtime.launch.kernels import launch
from ...runtime.memory.gpu import BlockShape, Gpu
from ...thread.key_bits import Order
from ...thread.offsets import Faults
from ...thread.operators import add, less
from ...thread.search import upper_bound

_SHAPE = BlockShape(256)
_KEYS_A_BLOCK = _SHAPE.threads // 32
_KEYS_A_MULTIPROCESSOR = 96
_AT_ONCE = 8


def is_small(gpu: Gpu, size: int) -> bool:
    """Tell whether so few keys are best sorted this way."""
    return size <= _KEYS_A_MULTIPROCESSOR * gpu.multiprocessors


def sort(source: Pairs, target: Pairs, order: Order) -> None:
    """Sort all of `source` into `target`."""
    size = source.keys.size
    launch(
        source.keys.space, _sort_all, -(-size // _KEYS_A_BLOCK), _SHAPE, source, target, order, size
    )


def sort_segments(source: Pairs, target: Pairs, order: Order, faults: Faults) -> bool:
    """Sort each segment, and tell whether the offsets were sound."""
    gpu, blocks = source.keys.space, -(-faults.size // _KEYS_A_BLOCK)

    def queue(is_faulty: Items) -> None:
        launch(gpu, _sort_segments, blocks, _SHAPE, source, target, order, faults, is_faulty)

    return not gpu.is_refused(queue)


@device
def _sort_all(source: Pairs, target: Pairs, order: Order, size: int) -> None:
    row = np.int32(simt.block_index() * _KEYS_A_BLOCK + simt.warp_index())
    if row < size:
        _place(source, target, order, row, np.int32(0), np.int32(size))


@device
def _sort_segments(
    source: Pairs, target: Pairs, order: Order, faults: Faults, is_faulty: Items
) -> None:
    """It stays in bounds whatever the offsets are."""
    at: Scalar = np.int64(simt.block_index() * simt.block_threads() + simt.thread_index())
    while at <= faults.last:
        if faults[at]:
            is_faulty[0] = 1
        at += simt.block_count() * simt.block_threads()
    row = np.int32(simt.block_index() * _KEYS_A_BLOCK + simt.warp_index())
    if row < faults.size:
        following = upper_bound(faults.offsets, faults.last, row, less)
        begin, end = faults.offsets[max(following - 1, 0)], faults.offsets[following]
        if 0 <= begin <= row < end <= faults.size:
            _place(source, target, order, row, np.int32(begin), np.int32(end))


@device
def _place(
    source: Pairs, target: Pairs, order: Order, row: Scalar, begin: Scalar, end: Scalar
) -> None:
    pair = source[row]
    word = order(pair[0])
    # A key goes after all earlier ones but the greater, and after the later ones that are less.
    passed = _count_outside(source.keys, order, begin, row, word, True)
    passing = _count_outside(source.keys, order, row + 1, end, word, False)
    moved = warp.reduce(passing - passed, add)
    if simt.lane_index() == 0:
        target[row + moved] = pair


@device
def _count_outside(
    keys: Items, order: Order, start: Scalar, stop: Scalar, word: Scalar, above: bool
) -> Scalar:
    """Count this lane's share of the keys whose words are above `word`, or else below it."""
    at, count = start + np.int32(simt.lane_index()), np.int32(0)
    while at + 32 * (_AT_ONCE - 1) < stop:
        for j in unrolled(_AT_ONCE):
            rival = order(advance(keys, at)[32 * j])
            count += np.int32(rival > word if above else rival < word)
        at += 32 * _AT_ONCE
    while at < stop:
        count += np.int32(order(keys[at]) > word if above else order(keys[at]) < word)
        at += 32
    return count
