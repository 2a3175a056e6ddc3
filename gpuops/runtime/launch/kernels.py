"""Launch kernels: a grid of blocks on a GPU, or one call for each element on either backend."""

import functools
import json
from collections.abc import Callable, Hashable
from typing import Any, cast

import numpy as np

from .. import trace
from ..cache import LOADED_KERNELS, cached
from ..language import simt
from ..language.arguments import dtype_of, specialise
from ..language.core import Function, Items, Scalar, device
from ..memory.gpu import BlockShape, Gpu
from ..memory.spaces import ARRAY_TYPES, space_of
from ..setup_lock import undisturbed
from ..threads.pool import Chunks, run_tasks, split

_TASK_NANOSECONDS = 30_000  # Less work than this is not worth another thread.
_ELEMENTWISE = BlockShape(threads=256)
_ELEMENTWISE_BLOCKS = 64  # For each multiprocessor. Short-lived blocks would be launch-bound.


def launch(gpu: Gpu, function: Function, blocks: int, shape: BlockShape, *args: Any) -> None:
    """Queue `function(*args)` on every thread of `blocks` blocks."""
    launcher, words = specialise(gpu.launcher, (function, *args), shape)
    if blocks and not trace.active():
        launcher(blocks, words)
    elif blocks:
        with trace.timed("kernels"):
            launcher(blocks, words)
            gpu.synchronize()


# Returns the GPU that holds the arguments' arrays.
gpu_of = cast(Callable[..., Gpu], space_of)


def for_each(function: Function, size: int, *args: Any, cost: float = 1) -> None:
    """Call `function(i, *args)` for each i below `size`, in parallel, where the arrays are.

    `cost` is a guess at the nanoseconds of one call on a CPU.
    """
    if not size:
        return
    space, size = space_of(*args), int(size)
    if space.on_gpu:
        gpu: Any = space
        blocks = min(-(-size // _ELEMENTWISE.threads), _ELEMENTWISE_BLOCKS * gpu.multiprocessors)
        launch(gpu, _each_in_grid, blocks, _ELEMENTWISE, size, function, args)
    else:
        chunks = split(size, int(_TASK_NANOSECONDS / cost))
        run_tasks(_each_in_chunk, chunks.count, chunks, function, args)


@device
def _each_in_grid(size: Scalar, function: Function, args: tuple[Any, ...]) -> None:
    threads = np.int64(simt.block_threads())
    i = simt.block_index() * threads + simt.thread_index()
    while i < size:
        function(i, *args)
        i += simt.block_count() * threads


@device
def _each_in_chunk(task: Scalar, chunks: Chunks, function: Function, args: tuple[Any, ...]) -> None:
    start, stop = chunks.bounds(task)
    for i in range(start, stop):
        function(i, *args)


def item_dtype(source: Items) -> np.dtype[Any]:
    """Return the dtype of an array's or iterator's items: a structured one for tuples."""
    if isinstance(source, ARRAY_TYPES):
        return source.dtype
    return result_dtype(_item, source)


@device
def _item(source: Items) -> Scalar:
    return source[np.int64(0)]


def result_dtype(function: Function, *args: Any) -> np.dtype[Any]:
    """Return the dtype that holds what `function(*args)` returns in a kernel."""
    return specialise(_result_dtype, (function, *args))[0]


@functools.lru_cache(LOADED_KERNELS)
def _result_dtype(call: Hashable) -> np.dtype[Any]:
    def build() -> bytes:
        from ..compiler.entry import describe_result

        return json.dumps(describe_result(call)).encode()

    with undisturbed():
        return dtype_of(json.loads(cached(("result", call), build)))
