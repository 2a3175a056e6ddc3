"""Starting cuDF from a folder of unpacked wheels, with no import of pandas before it."""

import ctypes
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

_CUDA_LIBRARIES = "nvidia/cu13/lib"


def environment_with(site: Path | None) -> dict[str, str]:
    """Return the environment of a process that finds a folder of unpacked wheels first."""
    environment = dict(os.environ)
    if site is not None:
        for name, folder in ("PYTHONPATH", site), ("LD_LIBRARY_PATH", site / _CUDA_LIBRARIES):
            environment[name] = os.pathsep.join(filter(None, [str(folder), os.getenv(name)]))
    return environment


def prepare_for_cudf(site: Path | None) -> None:
    """Do what an import of cuDF needs beside our libraries."""
    if site is not None:  # Or else the system's older copy may be found first.
        ctypes.CDLL(str(site / _CUDA_LIBRARIES / "libnvJitLink.so.13"))
    np.row_stack = np.vstack  # noqa: NPY201 (numba-cuda needs it, and NumPy 2.5 has dropped it)


def import_cudf(site: Path | None) -> Any:
    """Return cuDF with a pool of memory, which is its fastest setting."""
    prepare_for_cudf(site)
    # A small pool that grows leaves memory for gpuops, which shares the GPU.
    import_module("rmm").reinitialize(pool_allocator=True, initial_pool_size=2**30)
    return import_module("cudf")
