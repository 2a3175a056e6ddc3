"""Gather, scatter and search: a thread for each item."""

from collections.abc import Sequence

import numpy as np

from ..runtime.language import atomic
from ..runtime.language.core import Function, Items, device, local_array, static, unrolled
from ..runtime.launch.kernels import for_each, gpu_of
from ..runtime.memory.spaces import Array
from ..thread.iterators import Permutation, copy_item
from ..thread.operators import Less
from ..thread.search import count_preceding


def gather(source: Array, rows: Items, out: Array) -> None:
    """Fill `out` with `source[rows]`."""
    for_each(copy_item, len(out), Permutation(source, rows), out)


def gather_each(sources: Sequence[Array], rows: Array) -> list[Array]:
    """Return `source[rows]` for two to four uint64 arrays, where the rows are all over them.

    Memory serves 32 bytes from a random place as fast as 8. So a row's words are first put side
    by side.
    """
    gpu, width = gpu_of(rows), static(2 if len(sources) == 2 else 4)
    table = gpu.empty(len(sources[0]) * width, np.uint64)
    results = tuple(gpu.empty(len(rows), np.uint64) for _ in sources)
    for_each(_interleave, len(table), tuple(sources), width, table)
    for_each(_gather_row, len(rows), table, width, rows, results)
    return list(results)


def scatter(values: Items, rows: Items, size: int, out: Array) -> None:
    """Put `size` values at their rows of `out`. Of those with one row, the last stays."""
    winners = gpu_of(out).zeros(len(out), np.int64)
    for_each(_claim, size, winners, rows)
    for_each(_put_winner, len(out), winners, values, out)


def search(
    precedes: Function, items: Items, size: int, values: Items, less: Less, out: Array
) -> None:
    """Fill `out` with the number of sorted items for which `precedes(item, value, less)`."""
    for_each(_find, len(out), out, precedes, items, size, values, less)


@device
def _interleave(i: int, sources: tuple[Items, ...], width: int, table: Items) -> None:
    source = sources[0]
    for k in unrolled(len(sources)):
        if i % width == k:
            source = sources[k]
    table[i] = source[i // width]


@device
def _gather_row(i: int, table: Items, width: int, rows: Items, results: tuple[Items, ...]) -> None:
    words, start = local_array(len(results), np.uint64), rows[i] * width
    for k in unrolled(len(results)):
        words[k] = table[start + k]
    for k in unrolled(len(results)):
        results[k][i] = words[k]


@device
def _claim(i: int, winners: Items, rows: Items) -> None:
    atomic.maximum(winners, rows[i], i + 1)


@device
def _put_winner(row: int, winners: Items, values: Items, out: Items) -> None:
    if winners[row] > 0:
        out[row] = values[winners[row] - 1]


@device
def _find(
    i: int, out: Items, precedes: Function, items: Items, size: int, values: Items, less: Less
) -> None:
    out[i] = count_preceding(precedes, items, size, values[i], less)
