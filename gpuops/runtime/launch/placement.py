"""Decide whether work on host data runs on CPU threads or goes to the GPU."""

import logging
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from .. import options, start_up, trace
from ..errors import DeviceMemoryError, NoGpuError
from ..memory.spaces import HOST, Space
from ..notices import tell_once
from ..threads.pool import thread_count
from . import bandwidths, driver

Result = TypeVar("Result")

_GPU_CALL_SECONDS = 0.7e-3  # The launches and round trips of a typical plan.
_STREAMED_SHARE = 0.5  # A CPU kernel streams through memory at this share of a plain copy's speed.
_PARALLEL_EFFICIENCY = 0.68
_WORKING_SET_FACTOR = 3  # Device memory at the peak, over the bytes moved.
_FULL_BYTES = 32 << 20  # A GPU that leaves us less than this is of no use.
_TOO_LITTLE_WORK = "less work than moving the data to a GPU"


class Work(NamedTuple):
    """What a call would upload and download, and how much it has to do.

    Attributes:
        traffic: The bytes that one core could stream through memory in the time that it takes.
        is_divisible: Whether it can get by with less memory, and goes to the CPU if it cannot.
    """

    bytes_in: int
    bytes_out: int
    traffic: float
    is_divisible: bool = False


class Placement(NamedTuple):
    """Where a call runs, and why.

    Attributes:
        forgone: The seconds that a GPU would have saved, had it been started.
    """

    space: Space
    reason: str
    forgone: float = 0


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
    saved = _saving(work, bandwidths.expected())
    if saved <= 0:
        return Placement(HOST, _TOO_LITTLE_WORK)
    if not start_up.is_covered(start_up.CUDA_SECONDS, saved) and driver.is_slow_to_start():
        return Placement(HOST, "too little work so far to pay for starting a GPU", saved)
    if (cause := driver.why_no_gpu()) is not None:
        return without_gpu(cause)
    gpu = driver.current_gpu()
    saved = _saving(work, bandwidths.of_gpu(gpu))
    if saved <= 0:
        return Placement(HOST, _TOO_LITTLE_WORK)
    batches = _WORKING_SET_FACTOR * (work.bytes_in + work.bytes_out) / max(gpu.available_bytes(), 1)
    if batches > 1 and (not work.is_divisible or saved <= (batches - 1) * _GPU_CALL_SECONDS):
        return _without_room("too little free memory on the GPU")
    return Placement(gpu, "faster on the GPU, transfers included")


def _saving(work: Work, gpu: bandwidths.GpuBandwidths) -> float:
    """Return the seconds that such a GPU saves over the CPU's threads."""
    host = bandwidths.of_host() * (1 + (thread_count() - 1) * _PARALLEL_EFFICIENCY)
    on_cpu = work.traffic / (host * _STREAMED_SHARE)
    # The threads copy each byte to or from pinned memory, and the bus carries it.
    moving = (work.bytes_in + work.bytes_out) * (1 / host + 1 / gpu.bus)
    return on_cpu - (moving + work.traffic / gpu.memory + _GPU_CALL_SECONDS)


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
