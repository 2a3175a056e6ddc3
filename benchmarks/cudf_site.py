"""Calls in a process of their own, which finds cuDF in a folder of unpacked wheels.

cuDF asks for older libraries than gpuops does, so that process imports nothing of gpuops.
"""

import atexit
import contextlib
import ctypes
import functools
import os
import statistics
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

import numpy as np

_CUDA_LIBRARIES = "nvidia/cu13/lib"
_SITE = "CUDF_SITE"


def call_apart(site: Path | None, function: Callable[..., Any], *args: Any) -> Any:
    """Return `function(*args)` from the process that has this site. The first call starts it."""
    (child := _started(site and site.resolve())).send((function, args))
    if isinstance(reply := child.recv(), RuntimeError):
        raise reply
    return reply


@functools.cache
def import_cudf() -> Any:
    """Return cuDF with a pool of memory, which is its fastest setting."""
    _prepare()
    # A small pool that grows leaves memory for gpuops, which shares the GPU.
    import_module("rmm").reinitialize(pool_allocator=True, initial_pool_size=2**30)
    return import_module("cudf")


@functools.cache
def install_cudf_pandas() -> None:
    """Make later imports of pandas give cudf.pandas, which must not use managed memory."""
    _prepare()
    os.environ["CUDF_PANDAS_RMM_MODE"] = "pool"
    import_module("cudf.pandas").install()


def measure_on_gpu(call: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Return the median milliseconds until the GPU has finished a warm call, and its answer."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < seconds:
        answer = None
        start = time.perf_counter()
        answer = call()
        import_module("cupy").cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:]), answer


@functools.cache
def _started(site: Path | None) -> Connection:
    environment, (ours, theirs) = dict(os.environ), Pipe()
    if site is not None:
        environment[_SITE] = str(site)
        for name, folder in ("PYTHONPATH", site), ("LD_LIBRARY_PATH", site / _CUDA_LIBRARIES):
            environment[name] = os.pathsep.join(filter(None, [str(folder), os.getenv(name)]))
    with theirs:
        command = [sys.executable, "-m", __name__, str(theirs.fileno())]
        checkout, passed = Path(__file__).parents[1], [theirs.fileno()]
        process = subprocess.Popen(command, cwd=checkout, env=environment, pass_fds=passed)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _prepare() -> None:
    if site := os.getenv(_SITE):  # Or else the system's older copy may be found first.
        ctypes.CDLL(f"{site}/{_CUDA_LIBRARIES}/libnvJitLink.so.13")
    np.row_stack = np.vstack  # noqa: NPY201 (numba-cuda needs it, and NumPy 2.5 has dropped it)


def _serve(parent: Connection) -> None:
    while True:
        function, args = parent.recv()
        try:
            parent.send(function(*args))
        except Exception:
            parent.send(RuntimeError(traceback.format_exc(-2)))


if __name__ == "__main__":
    with contextlib.suppress(EOFError):  # The parent has no more calls.
        _serve(Connection(int(sys.argv[1])))
