"""Decide whether work on host data runs on CPU threads or goes to the GPU."""

import logging
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .. import options, start_up, trace
from ..errors import DeviceMemoryError, NoGpuError
from ..memory.spaces import HOST, Space
from ..notices import tell_once
from ..threads.pool import thread_count
from . import driver

Result = TypeVar("Result")

_BUS_BYTES_PER_SECOND = 38e9
_GPU_CALL_SECONDS = 0.7e-3  # The launches and round trips of a typical plan.
_GPU_SPEED_IN_CORES = 300
_PARALLEL_EFFICIENCY = 0.68
_WORKING_SET_FACTOR = 3  # Device memory at the peak, over the bytes moved.
_FULL_BYTES = 32 << 20  # A GPU that leaves us less than this is of no use.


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
    """Where a call runs, and why.

    Attributes:
        forgone: The seconds that a GPU would have saved, had it been started.
    """

    space: Space
    reason: str
    forgone: float = 0


def speedup_on_threads() -> float:
    """Return how many times faster the CPU backend is on all cores than on one."""
    return 1 + (thread_count() - 1) * _PARALLEL_EFFICIENCY


def place(work: Work) -> Placement:
    """Choose the backend that the options demand, or else the faster one."""
    return decide(choose(work))


def decide(placement: Placement) -> Placement:
    """Note that a call runs there."""
    start_up.forgo(placement.forgone)
    trace.decided("cuda" if placement.space.on_gpu else "cpu", placement.reason)
    return placement


def choose(work: Work) -> Placement:
    """Return where `place` would send the work."""
    backend = options.backend()
    if backend != "auto":
        return Placement(driver.current_gpu() if backend == "cuda" else HOST, f"backend={backend}")
    moved = work.bytes_in + work.bytes_out
    on_gpu = moved / _BUS_BYTES_PER_SECOND + work.cpu_seconds / _GPU_SPEED_IN_CORES
    on_cpu = work.cpu_seconds / speedup_on_threads()
    saved = on_cpu - on_gpu - _GPU_CALL_SECONDS
    if saved <= 0:
        return Placement(HOST, "less work than moving the data to a GPU")
    if not start_up.is_covered(start_up.CUDA_SECONDS, saved) and driver.is_slow_to_start():
        return Placement(HOST, "too little work so far to pay for starting a GPU", saved)
    if (cause := driver.why_no_gpu()) is not None:
        return without_gpu(cause)
    gpu = driver.current_gpu()
    batches = _WORKING_SET_FACTOR * moved / max(gpu.available_bytes(), 1)
    if batches > 1 and (not work.is_divisible or on_cpu <= on_gpu + batches * _GPU_CALL_SECONDS):
        return _without_room("too little free memory on the GPU")
    return Placement(gpu, "faster on the GPU, transfers included")


def without_gpu(cause: str) -> Placement:
    """Send work to the CPU because no GPU can be used, and say so once."""
    level = logging.WARNING if driver.is_gpu_intended() else logging.INFO
    tell_once("no GPU", f"gpuops runs on the CPU: {cause}", level)
    return Placement(HOST, cause)


def run_or_spill(space: Space, run: Callable[[Space], Result]) -> Result:
    """Call `run(space)`, and again on the host if a GPU's memory runs out."""
    try:
        return run(space)
    except DeviceMemoryError as error:
        cause = str(error)
    return run(spill(cause))


def spill(cause: str) -> Space:
    """Return where work starts again after a DeviceMemoryError, once its arrays are dropped.

    Raises:
        NoGpuError: If the GPU was demanded, and others have filled it.
    """
    if options.backend() == "cuda":
        gpu = driver.current_gpu()
        if gpu.free_bytes() + gpu.used_bytes() < _FULL_BYTES:
            raise NoGpuError(
                f"the GPU's memory is full ({cause}); free it, pick another GPU with "
                "CUDA_VISIBLE_DEVICES, or use backend='auto'"
            )
    return decide(_without_room(cause)).space


def _without_room(cause: str) -> Placement:
    # Running short under a limit of the user's own is no surprise.
    level = logging.WARNING if options.device_memory_limit() is None else logging.INFO
    tell_once("no room", f"gpuops runs calls on the CPU while they do not fit: {cause}", level)
    return Placement(HOST, cause)
