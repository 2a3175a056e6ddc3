"""Compiling on spare cores, in forked children that leave nothing behind but cached kernels.

A child sees the data as it was at the fork, so it needs no copy and cannot disturb the program.
"""

import atexit
import contextlib
import ctypes
import gc
import os
import resource
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path

from . import options
from .capacity import host_bytes

_MOST_CHILDREN = 6
_COMPILER_BYTES = 500 << 20
_PR_SET_PDEATHSIG = 1

_children: list[int] = []
os.register_at_fork(after_in_child=_children.clear)


def start(work: Callable[[], object]) -> None:
    """Do work that compiles kernels in a child, if there is room for one and a fork is safe."""
    _children[:] = filter(_is_running, _children)
    if len(_children) >= spare_cores() or not _can_fork():
        return
    parent = os.getpid()
    with contextlib.suppress(OSError), warnings.catch_warnings(action="ignore"):
        if child := os.fork():  # Python warns of our own threads.
            _children.append(child)
            return
        try:
            _detach(parent)
            work()
        finally:
            os._exit(0)


def spare_cores() -> int:
    """Return how many children may run. Two cores are often one, and a child would slow the job."""
    return min((options.cpu_threads() - 1) // 2, _MOST_CHILDREN)


def _can_fork() -> bool:
    """Another thread may be inside a library that a fork stalls, and a child cannot use CUDA."""
    is_alone = [each for each in threading.enumerate() if not each.daemon] == [
        threading.current_thread()
    ]
    if sys.platform != "linux" or not is_alone or sys.modules.get("cupy"):
        return False
    # A child may come to hold a copy of all the data, and a result.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    return peak + (len(_children) + 1) * (2 * peak + _COMPILER_BYTES) < host_bytes()


def _detach(parent: int) -> None:
    """End with the parent, yield to it, and keep clear of its files, signals and finalisers."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(0)
    gc.freeze()
    sys.settrace(None)
    sys.setprofile(None)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in os.listdir("/proc/self/fd"):
        os.dup2(nowhere, int(descriptor))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.nice(19)
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _is_running(child: int) -> bool:
    try:
        return os.waitpid(child, os.WNOHANG) == (0, 0)
    except ChildProcessError:  # The program has waited for it.
        return False


@atexit.register
def stop() -> None:
    """End the children. A kernel is in the cache whole or not at all."""
    for child in filter(_is_running, _children):
        os.kill(child, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)
    _children.clear()
