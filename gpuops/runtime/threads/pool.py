"""Our own pool of CPU threads.

Its threads never hold the GIL: they live in compiled code, where they watch for work for a
moment and then sleep. So a launch costs microseconds, where waking Python threads costs hundreds.
"""

import array
import contextlib
import ctypes
import os
import threading
from typing import Any

import numpy as np

from .. import options, trace
from ..c_functions import function_address
from ..language import atomic
from ..language.arguments import specialise
from ..language.core import Function, Items, Scalar, call_address, device, struct
from ..setup_lock import undisturbed
from .native import NativeKernel, native_kernel

# The job's fields. The two counters have a cache line each.
_UNCLAIMED, _UNFINISHED, _COUNT, _KERNEL, _WORDS, _JOB_SIZE = 0, 16, 32, 33, 34, 48
_CALLER = 0  # The number of the thread that posted the job.
_SPINS = 5000  # About 0.2 ms, which spans the Python between two kernels of one call.
_TASKS_PER_THREAD = 4
_FAN_OUT = 4  # Waking a thread is a system call, so each wakes only a few others.


@struct
class Chunks:
    """`size` items cut into `count` runs of nearly equal length."""

    size: int
    count: int
    length: int

    def bounds(self, task: Scalar) -> tuple[Scalar, Scalar]:
        """Return where a run starts and stops."""
        return min(task * self.length, self.size), min((task + 1) * self.length, self.size)


def split(size: int, grain: int) -> Chunks:
    """Cut `size` items into a few runs for each thread, none much shorter than `grain`."""
    count = max(min(size // max(grain, 1), _TASKS_PER_THREAD * thread_count()), 1)
    length = max(-(-size // count), 1)
    return Chunks(size, max(-(-size // length), 1), length)


def thread_count() -> int:
    """Return the number of threads that share a kernel's tasks."""
    return options.cpu_threads()


def run_tasks(function: Function, count: int, *args: Any) -> None:
    """Call `function(task, *args)` for each task below `count`, and wait for them all."""
    kernel, words = specialise(native_kernel, (function, *args))
    packed = array.array("q", words)
    with trace.timed("kernels"):
        if count == 1:
            kernel.call(0, packed.buffer_info()[0])
        elif count > 1:
            _pool().run(kernel, count, packed.buffer_info()[0])


@struct
class _PoolState:
    """What the threads share. Each has a lock to sleep on, and a flag that says so."""

    job: Items
    asleep: Items
    locks: Items
    threads: int
    acquire: int
    release: int

    def work(self, thread: Scalar) -> None:
        """Run tasks until none is left to claim."""
        while atomic.load(self.job, _UNCLAIMED) > 0:
            left = atomic.add(self.job, _UNCLAIMED, -1)
            if left > 0:
                atomic.fence()
                first_child = _FAN_OUT * thread + 1
                for child in range(first_child, first_child + _FAN_OUT):
                    if left > 1 and child < min(self.job[_COUNT], self.threads):
                        self.wake(child)
                call_address(self.job[_KERNEL], self.job[_COUNT] - left, self.job[_WORDS])
                atomic.fence()
                if atomic.add(self.job, _UNFINISHED, -1) == 1:
                    self.wake(_CALLER)

    def is_needed(self, thread: Scalar) -> Any:
        """Tell whether what this thread waits for has happened."""
        if thread == _CALLER:
            return atomic.load(self.job, _UNFINISHED) == 0
        return atomic.load(self.job, _UNCLAIMED) > 0

    def wait(self, thread: Scalar) -> None:
        """Watch for a moment, then sleep until woken."""
        for _ in range(_SPINS):
            if self.is_needed(thread):
                return
            atomic.pause()
        atomic.store(self.asleep, thread, 1)
        atomic.fence()
        # Whoever clears the flag either skips the sleep or releases the lock, never both.
        if not (self.is_needed(thread) and atomic.exchange(self.asleep, thread, 0)):
            call_address(self.acquire, self.locks[thread], 1)

    def wake(self, thread: Scalar) -> None:
        """End a thread's sleep, if it sleeps."""
        atomic.fence()
        if atomic.load(self.asleep, thread) and atomic.exchange(self.asleep, thread, 0):
            call_address(self.release, self.locks[thread], 0)


@device
def _serve(thread: Scalar, state: _PoolState) -> None:
    """Run the job as its caller, or every job to come as a worker."""
    if thread == _CALLER:
        atomic.store(state.job, _UNFINISHED, state.job[_COUNT])
        atomic.fence()
        atomic.store(state.job, _UNCLAIMED, state.job[_COUNT])
        state.work(thread)
    while thread != _CALLER or not state.is_needed(thread):
        state.wait(thread)
        state.work(thread)
    atomic.fence()


class _Pool:
    def __init__(self, threads: int) -> None:
        python = ctypes.pythonapi
        allocate = ctypes.CFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", python))
        acquire, release = (
            function_address(function)
            for function in (python.PyThread_acquire_lock, python.PyThread_release_lock)
        )
        locks = [allocate() for _ in range(threads)]
        for lock in locks:
            python.PyThread_acquire_lock(ctypes.c_void_p(lock), 1)
        job, asleep = np.zeros(_JOB_SIZE, np.int64), np.zeros(threads, np.int64)
        self._state = _PoolState(job, asleep, np.array(locks), threads, acquire, release)

        self._serve, words = specialise(native_kernel, (_serve, self._state))
        self._words = array.array("q", words)
        self._busy = threading.Lock()
        python.Py_IncRef(ctypes.py_object(self))  # The workers outlive the interpreter.
        # Threads cannot start past a process's limit, or as it exits. The caller does their share.
        with contextlib.suppress(RuntimeError):
            for thread in range(1, threads):
                threading.Thread(
                    target=self._run_as, args=(thread,), name="gpuops", daemon=True
                ).start()

    def _run_as(self, thread: int) -> None:
        self._serve.call(thread, self._words.buffer_info()[0])

    def run(self, kernel: NativeKernel, count: int, words: int) -> None:
        with self._busy:
            self._state.job[_COUNT : _WORDS + 1] = count, kernel.address, words
            self._run_as(_CALLER)


_started: dict[int, _Pool] = {}  # by their number of threads
os.register_at_fork(after_in_child=_started.clear)  # A child has none of its parent's threads.


def _pool() -> _Pool:
    threads = thread_count()
    if threads not in _started:
        with undisturbed():
            if threads not in _started:
                _started[threads] = _Pool(threads)
    return _started[threads]
