"""Gather, scatter and search: a thread for each item."""

import numpy as np

from ..runtime.language import atomic
from ..runtime.language.core import Function, Items, device
from ..runtime.launch.kernels import for_each, gpu_of
from ..runtime.memory.spaces import Array
from ..thread.iterators import Permutation, copy_item
from ..thread.operators import Less
from ..thread.search import count_preceding


def gather(source: Array, rows: Items, out: Array) -> None:
    """Fill `out` with `source[rows]`."""
    for_each(copy_item, len(out), Permutation(source, rows), out)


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
