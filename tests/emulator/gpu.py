"""The `Gpu` interface over host memory and coroutines."""

import ctypes
import mmap
import threading
from collections import Counter
from types import SimpleNamespace

import numpy as np

from gpuops.runtime.gpu import Gpu
from gpuops.runtime.pool import run_tasks
from tests.emulator import coroutine as thread
from tests.emulator.scheduler import Grid, run_grid

_RESIDENT_BLOCKS = 5
_libc = ctypes.CDLL(None)


class DeadlockError(Exception):
    """Some threads wait for something that the others will never do."""


class EmulatedGpu(Gpu):
    multiprocessors = 2
    shared_bytes = 64 << 10

    def __init__(self):
        super().__init__()
        self.loaded = []  # The call and block shape of every kernel.
        self._one_launch = threading.Lock()

    def allocate(self, nbytes):
        """Place the memory just before a page that cannot be touched."""
        padded = -(-nbytes // 16) * 16
        usable = -(-padded // mmap.PAGESIZE) * mmap.PAGESIZE
        pages = np.frombuffer(mmap.mmap(-1, usable + mmap.PAGESIZE), np.uint8)
        pages[:usable] = 0xA5
        end = pages.ctypes.data + usable
        _libc.mprotect(ctypes.c_void_p(end), ctypes.c_size_t(mmap.PAGESIZE), 0)
        return end - padded, pages

    pin = allocate

    def trim(self, nbytes):
        pass

    def free_bytes(self):
        return 1 << 32

    def clear(self, address, nbytes):
        ctypes.memset(address, 0, nbytes)

    def copy(self, target, source, nbytes):
        ctypes.memmove(target, source, nbytes)

    def event(self):
        return SimpleNamespace(synchronize=self.synchronize)

    def record(self, event):
        pass

    def synchronize(self):
        pass

    def load(self, call, shape):
        advance = thread.compile_coroutine(call, shape.threads)
        self.loaded.append((call, shape))

        def launch(blocks, words):
            resident, packed = min(blocks, _RESIDENT_BLOCKS), np.array(words, np.int64)
            states = np.zeros((resident * shape.threads, thread.THREAD_WORDS), np.int64)
            shared = np.empty(resident * thread.SHARED_BYTES, np.uint8)
            sizes = int(blocks), shape.threads, int(resident)
            memory = states, states.ctypes.data, shared, shared.ctypes.data
            grid = Grid(advance, packed.ctypes.data, *sizes, *memory, np.array([blocks]))
            with self._one_launch:
                run_tasks(run_grid, 1, grid)
            if states[:, thread.RESUME].any():
                raise DeadlockError(_describe(states))

        return launch


def _describe(states):
    places = Counter(
        (me[thread.BLOCK], me[thread.RESUME], thread.WAITS[me[thread.WAIT]]) for me in states
    )
    return ", ".join(
        f"block {block}: {count} threads {f'at a {wait}' if site else 'returned'}"
        for (block, site, wait), count in places.items()
    )
