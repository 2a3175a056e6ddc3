"""Aggregate into groups, with the same bits on every run.

For few groups each warp has a table in shared memory, with as many states for each group as fit.
Lanes that want the same state merge their rows first, so that one lane updates it. More groups
are tallied, or failing that sorted.
"""

import numpy as np

from .. import warp
from ..runtime.language import simt
from ..runtime.language.core import (
    Items,
    Scalar,
    advance,
    bit_width,
    choose,
    device,
    item_type,
    local_array,
    static,
    trailing_zeros,
    type_of,
    unrolled,
)
from ..runtime.launch.kernels import for_each, gpu_of, item_dtype, launch
from ..runtime.memory.gpu import BlockShape
from ..runtime.memory.spaces import Array, Space
from ..thread.iterators import Anchored, Changes, Counting, copy_item
from ..thread.key_bits import order_of
from ..thread.records import Merge, Record, RowStates
from .radix_sort import argsort
from .reduce import reduce, reduce_runs
from .reduce_by_key import reduce_by_key
from .tally import Tally

_THREADS = 128
_TABLE_BYTES = 12 << 10
_BLOCKS_A_MULTIPROCESSOR = 4
_LEAST_ROWS_A_BLOCK = 2048
_MOST_TALLIED = 1 << 21  # More groups would not stay in the cache.


def most_groups(size: int, state_bytes: int, is_tallied: bool) -> int:
    """Return the number of groups above which sorting is faster."""
    return max(_TABLE_BYTES // state_bytes, min(size, _MOST_TALLIED) if is_tallied else 0)


def tallies(ids: Items, size: int, groups: int, state_bytes: int) -> bool:
    """Tell whether records that can be tallied are best tallied, for these groups."""
    return groups * state_bytes > _TABLE_BYTES and not Tally(ids, size, groups).is_contended()


def grouped_reduce(ids: Items, size: int, groups: int, record: Record, is_tallied: bool) -> Array:
    """Return the state of each group. Rows with a negative id are skipped."""
    dtype = item_dtype(RowStates(record, Counting(0)))
    if groups * dtype.itemsize <= _TABLE_BYTES:
        return _in_shared_memory(ids, size, groups, record, dtype)
    states = gpu_of(ids).empty(groups, dtype)
    if is_tallied and (tallied := Tally(ids, size, groups).states(record)) is not None:
        for_each(copy_item, groups, tallied, states)
    else:
        _by_sorting(ids, size, record, states)
    return states


def _by_sorting(ids: Items, size: int, record: Record, states: Array) -> None:
    keys: Array = gpu_of(ids).empty(size, np.uint32)
    for_each(copy_item, size, ids, keys)
    keys, rows = argsort(keys, order_of(keys.dtype, descending=False), 32)
    groups, found = reduce_by_key(Changes(keys), keys, RowStates(record, rows), size, Merge(record))
    for_each(_start, len(states), record, states)
    for_each(_place_state, len(groups), groups.view(np.int32), found, states)


def _in_shared_memory(ids: Items, size: int, groups: int, record: Record, dtype: np.dtype) -> Array:
    gpu = gpu_of(ids, record)
    blocks = min(-(-size // _LEAST_ROWS_A_BLOCK), _BLOCKS_A_MULTIPROCESSOR * gpu.multiprocessors)
    states = gpu.empty(groups * blocks, dtype)
    spare = _TABLE_BYTES // (groups * dtype.itemsize)
    copies = np.int32(min(1 << spare.bit_length() - 1, 32))
    arguments = ids, size, groups, copies, record, static(4 if dtype.itemsize <= 64 else 2), states
    launch(gpu, _reduce_rows, blocks, BlockShape(_THREADS), *arguments)
    return states if blocks == 1 else reduce_runs(states, len(states), blocks, Merge(record))


def reduce_all(size: int, record: Record, space: Space) -> Array:
    """Return the state of all rows."""
    states = RowStates(record, Counting(0))
    empty = space.empty(1, item_dtype(states))
    if size == 0:
        for_each(_start, 1, record, empty)
        return empty
    # A record of row numbers holds no array that would say where it is to run.
    return reduce(Anchored(states, empty), size, Merge(record))


@device
def _start(group: int, record: Record, states: Items) -> None:
    states[group] = record.start()


@device
def _place_state(i: int, groups: Items, found: Items, states: Items) -> None:
    if groups[i] >= 0:
        states[groups[i]] = found[i]


@device
def _reduce_rows(
    ids: Items, size: int, groups: int, copies: Scalar, record: Record, at_once: int, out: Items
) -> None:
    kind = item_type(out)
    capacity = 8 * _TABLE_BYTES // bit_width(kind)
    tables = simt.shared_per_warp(capacity, kind)
    table, lane = advance(tables, simt.warp_index() * capacity), simt.lane_index()
    for at in range(lane, groups * copies, 32):
        table[at] = record.start()
    simt.sync_warp()

    # Few warps fit beside the tables, so each keeps memory busy by reading several rows at once.
    wanted, states = local_array(at_once, np.int32), local_array(at_once, kind)
    step = np.int64(simt.block_count()) * simt.block_threads()
    row: Scalar = np.int64(simt.block_index()) * simt.block_threads() + simt.thread_index()
    while row - lane < size:
        for j in unrolled(at_once):
            inside = min(row + j * step, size - 1)
            wanted[j] = choose(row + j * step < size, np.int32(ids[inside]), np.int32(-1))
            states[j] = record.update(kind(record.start()), inside)
        for j in unrolled(at_once):
            slot = wanted[j] * copies + (np.int32(lane) & copies - 1)
            peers = warp.match(slot)
            state = _merge_peers(states[j], peers if wanted[j] >= 0 else np.uint32(0), record)
            if wanted[j] >= 0 and peers & warp.lanes_below() == 0:
                table[slot] = record.merge(table[slot], state)
            simt.sync_warp()
        row += at_once * step
    simt.barrier()

    for owned in range(simt.thread_index(), groups, _THREADS):
        state = kind(record.start())
        for other in range(_THREADS // 32):
            for copy in range(copies):
                state = kind(record.merge(state, tables[other * capacity + owned * copies + copy]))
        out[owned * simt.block_count() + simt.block_index()] = state


@device
def _merge_peers(state: Scalar, peers: Scalar, record: Record) -> Scalar:
    """Return to each first peer the merged state of all, doubling the reach at each step."""
    following = trailing_zeros(peers & ~warp.lanes_up_to())
    while simt.ballot(following < 32):
        later, after_that = simt.shuffle((state, following), following)
        if following < 32:
            state, following = type_of(state)(record.merge(state, later)), after_that
    return state
