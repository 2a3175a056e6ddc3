"""Decide whether work on host data runs on CPU threads or goes to the GPU."""

from typing import NamedTuple

from . import driver, options, trace
from .memory import HOST, Space
from .pool import thread_count

_BUS_BYTES_PER_SECOND = 35e9
_GPU_CALL_SECONDS = 0.7e-3  # The launches and round trips of a typical plan.
_GPU_SPEED_IN_CORES = 300
_PARALLEL_EFFICIENCY = 0.7
_WORKING_SET_FACTOR = 3  # Device memory at the peak, over the bytes moved.


class Work(NamedTuple):
    """What a call would upload and download, and the time it would take on one core."""

    bytes_in: int
    bytes_out: int
    cpu_seconds: float


class Placement(NamedTuple):
    """Where a call runs, and why."""

    space: Space
    reason: str


def place(work: Work) -> Placement:
    """Choose the backend that the options demand, or else the faster one."""
    placement = _choose(work)
    trace.decided("cuda" if placement.space.on_gpu else "cpu", placement.reason)
    return placement


def _choose(work: Work) -> Placement:
    backend = options.backend()
    if backend != "auto":
        return Placement(driver.current_gpu() if backend == "cuda" else HOST, f"backend={backend}")
    moved = work.bytes_in + work.bytes_out
    on_gpu = moved / _BUS_BYTES_PER_SECOND + work.cpu_seconds / _GPU_SPEED_IN_CORES
    on_cpu = work.cpu_seconds / max(thread_count() * _PARALLEL_EFFICIENCY, 1)
    if on_cpu <= on_gpu + _GPU_CALL_SECONDS:
        return Placement(HOST, "less work than moving the data to a GPU")
    if (cause := driver.why_no_gpu()) is not None:
        return Placement(HOST, cause)
    gpu = driver.current_gpu()
    if gpu.free_bytes() < _WORKING_SET_FACTOR * moved:
        return Placement(HOST, "too little free memory on the GPU")
    return Placement(gpu, "faster on the GPU, transfers included")
