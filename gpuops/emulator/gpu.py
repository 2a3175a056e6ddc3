"""The `Gpu` interface over host memory and coroutines."""

import ctypes
import mmap
import threading
from collections import Counter
from collections.abc import Hashable
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..runtime.c_functions import function_address
from ..runtime.memory.gpu import BlockShape, CopyCalls, Gpu, Launcher
from ..runtime.threads.pool import run_tasks
from . import coroutine as thread
from .scheduler import Grid, run_grid

_RESIDENT_BLOCKS = 5
_libc = ctypes.CDLL(None)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
def _copy(target: int, source: int, nbytes: int) -> int:
    ctypes.memmove(target, source, nbytes)
    return 0


@ctypes.CFUNCTYPE(ctypes.c_int)
def _nothing() -> int:
    return 0


class DeadlockError(Exception):
    """Some threads wait for something that the others will never do."""


class EmulatedGpu(Gpu):
    """It refuses a kernel whose blocks need more than `shared_bytes`, and notes the others."""

    multiprocessors = 2

    def __init__(self, shared_bytes: int = 64 << 10) -> None:
        super().__init__()
        self.shared_bytes = min(shared_bytes, thread.SHARED_BYTES)
        self.loaded: list[tuple[Hashable, BlockShape]] = []
        self._one_launch = threading.Lock()

    def bind_thread(self) -> None:
        pass

    def allocate(self, nbytes: int) -> tuple[int, object]:
        """Place the memory just before a page that cannot be touched."""
        padded = -(-nbytes // 16) * 16
        usable = -(-padded // mmap.PAGESIZE) * mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, usable + mmap.PAGESIZE), np.uint8)
        pages[:usable] = 0xA5
        end = pages.ctypes.data + usable
        _libc.mprotect(ctypes.c_void_p(end), ctypes.c_size_t(mmap.PAGESIZE), 0)
        return end - padded, pages

    pin = allocate

    def trim(self, nbytes: int) -> None:
        pass

    def free_bytes(self) -> int:
        return 1 << 32

    def clear(self, address: int, nbytes: int) -> None:
        ctypes.memset(address, 0, nbytes)

    def copy(self, target: int, source: int, nbytes: int) -> None:
        ctypes.memmove(target, source, nbytes)

    def copy_calls(self) -> CopyCalls:
        copy, nothing = (function_address(f) for f in (_copy, _nothing))
        return CopyCalls(nothing, copy, nothing, nothing, 0, 0)

    def event(self) -> Any:
        return SimpleNamespace(synchronize=self.synchronize, done=True, ptr=0)

    def record(self, event: Any) -> None:
        pass

    def synchronize(self) -> None:
        pass

    def load(self, call: Hashable, shape: BlockShape) -> Launcher:
        advance = thread.compile_coroutine(call, shape.threads, self.shared_bytes)
        self.loaded.append((call, shape))

        def launch(blocks: int, words: list[int]) -> None:
            resident, packed = min(int(blocks), _RESIDENT_BLOCKS), np.array(words, np.int64)
            states = np.zeros((resident * shape.threads, thread.THREAD_WORDS), np.int64)
            shared = np.empty(resident * thread.SHARED_BYTES, np.uint8)
            seed = np.array([blocks])
            memory = states, states.ctypes.data, shared, shared.ctypes.data, seed
            grid = Grid(
                advance.address, packed.ctypes.data, int(blocks), shape.threads, resident, *memory
            )
            with self._one_launch:
                run_tasks(run_grid, 1, grid)
            if states[:, thread.RESUME].any():
                raise DeadlockError(_describe(states))

        return launch


def _describe(states: np.ndarray) -> str:
    places = Counter(
        (me[thread.BLOCK], me[thread.RESUME], thread.WAITS[me[thread.WAIT]]) for me in states
    )
    return ", ".join(
        f"block {block}: {count} threads {f'at a {wait}' if site else 'returned'}"
        for (block, site, wait), count in places.items()
    )
