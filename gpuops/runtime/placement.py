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
    """What a call would upload and download, and the time it would take on one core.

    Attributes:
        is_divisible: Whether it can get by with less memory, and goes to the CPU if it cannot.
    """

    bytes_in: int
    bytes_out: int
    cpu_seconds: float
    is_divisible: bool = False


class Placement(NamedTuple):
    """Where a call runs, and why."""

    space: Space
    reason: str


def place(work: Work) -> Placement:
    """Choose the backend that the options demand, or else the faster one."""
    return decide(choose(work))


def decide(placement: Placement) -> Placement:
    """Note that a call runs there."""
    trace.decided("cuda" if placement.space.on_gpu else "cpu", placement.reason)
    return placement


def choose(work: Work) -> Placement:
    """Return where `place` would send the work."""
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
    batches = _WORKING_SET_FACTOR * moved / max(gpu.available_bytes(), 1)
    if batches > 1 and (not work.is_divisible or on_cpu <= on_gpu + batches * _GPU_CALL_SECONDS):
        return Placement(HOST, "too little free memory on the GPU")
    return Placement(gpu, "faster on the GPU, transfers included")
