"""Decompressing ZSTD on all cores, by calling the library from compiled code."""

import ctypes
import functools
import importlib.util

import numpy as np

from ...runtime.language import atomic
from ...runtime.language.core import Items, advance, call_address, device
from ...runtime.threads.pool import run_tasks, thread_count

_TASK_BYTES = 1 << 16
_MODULE = "zstandard._cffi"
_FUNCTIONS = "ZSTD_createDCtx", "ZSTD_decompressDCtx", "ZSTD_freeDCtx"


def decompress(jobs: np.ndarray) -> np.ndarray:
    """Return how many bytes each job makes, or a negative number if its source is damaged.

    A row of `jobs` has the address and the size of a target, and then those of a source.
    """
    made = np.full(len(jobs), -1)
    tasks = min(thread_count(), len(jobs), 1 + int(jobs[:, 1].sum()) // _TASK_BYTES)
    claimed = np.zeros(1, np.int64)
    run_tasks(_decompress, tasks, *addresses(), jobs.ravel(), len(jobs), claimed, made)
    if claimed[0] < len(jobs):
        raise MemoryError("no room for ZSTD's state")
    return made


@functools.cache
def addresses() -> list[int]:
    """Return those of libzstd's functions, or none if they are out of reach.

    A private module of zstandard's is a whole libzstd, and exports its stable C interface.
    """
    try:
        library = ctypes.CDLL(importlib.util.find_spec(_MODULE).origin)  # type: ignore[union-attr]
        return [ctypes.cast(library[name], ctypes.c_void_p).value or 0 for name in _FUNCTIONS]
    except (AttributeError, ImportError, OSError):
        return []


@device
def _decompress(
    _: int, create: int, run: int, free: int, jobs: Items, count: int, claimed: Items, made: Items
) -> None:
    context = call_address(create)
    while context:
        number = atomic.add(claimed, 0, 1)
        if number >= count:
            break
        job = advance(jobs, 4 * number)
        made[number] = call_address(run, context, job[0], job[1], job[2], job[3])
    call_address(free, context)
