"""How fast this machine copies bytes: within the host, over the bus, and within a GPU.

Each figure takes some milliseconds to measure, and is kept with the kernels until the next boot.
"""

import contextlib
import ctypes
import functools
import json
import os
import platform
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import cache
from ..errors import DeviceMemoryError
from ..memory.gpu import Gpu
from .driver import CudaGpu

_HOST_BYTES = 16 << 20
_BUS_BYTES = 8 << 20
_DEVICE_BYTES = 256 << 20  # more than any GPU's cache
_TRIES = 3
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class GpuBandwidths(NamedTuple):
    """Bytes copied in a second, between pinned memory and a GPU, and within that GPU."""

    bus: float
    memory: float


# PCIe 5 and HBM3e. Hoping for these keeps no work from a GPU that has yet to be measured.
BEST_PLAUSIBLE = GpuBandwidths(bus=64e9, memory=2.4e12)

_of_gpus: dict[int, GpuBandwidths | None] = {}


@functools.cache
def of_host() -> float:
    """Return the bytes that one core copies in a second."""
    key = _key("host")
    if stored := cache.recall(key):
        return float(stored)
    bandwidth = _measure_host()
    cache.remember(key, str(bandwidth).encode())
    return bandwidth


def expected() -> GpuBandwidths:
    """Return the first GPU's figures, or the best if no process has any. CUDA is not started."""
    return _recalled(0) or BEST_PLAUSIBLE


def of_gpu(gpu: Gpu) -> GpuBandwidths:
    """Return a GPU's figures. One that is emulated, or too full to measure, is taken to be fast."""
    if not isinstance(gpu, CudaGpu):
        return BEST_PLAUSIBLE
    if _recalled(gpu.number) is None:
        with contextlib.suppress(DeviceMemoryError):
            _of_gpus[gpu.number] = measured = _measure_gpu(gpu)
            cache.remember(_gpu_key(gpu.number), json.dumps(measured).encode())
    return _of_gpus[gpu.number] or BEST_PLAUSIBLE


def _recalled(number: int) -> GpuBandwidths | None:
    if number not in _of_gpus:
        stored = cache.recall(_gpu_key(number))
        _of_gpus[number] = GpuBandwidths(*json.loads(stored)) if stored else None
    return _of_gpus[number]


def _gpu_key(number: int) -> str:
    return _key(f"GPU {number} of {os.environ.get('CUDA_VISIBLE_DEVICES', 'all')}")


def _key(part: str) -> str:
    """A machine keeps its name when it gets other hardware, but then it boots again."""
    boot = _BOOT_ID.read_text(encoding="ascii") if _BOOT_ID.exists() else ""
    return f"bandwidth of {part} on {platform.node()} {boot}"


def _measure_host() -> float:
    source, target = np.ones(_HOST_BYTES, np.uint8), np.empty(_HOST_BYTES, np.uint8)
    copy = functools.partial(ctypes.memmove, target.ctypes.data, source.ctypes.data, _HOST_BYTES)
    return _HOST_BYTES / _best_seconds(copy)


def _measure_gpu(gpu: Gpu) -> GpuBandwidths:
    half = max(min(_DEVICE_BYTES, gpu.available_bytes() // 2) // (2 * _BUS_BYTES), 1) * _BUS_BYTES
    memory = gpu.empty(2 * half, np.uint8)
    pinned, _owner = gpu.pin(_BUS_BYTES)

    def round_trip() -> None:
        gpu.copy(memory.address, pinned, _BUS_BYTES)
        gpu.copy(pinned, memory.address, _BUS_BYTES)
        gpu.synchronize()

    def copy_within() -> None:
        gpu.copy(memory.address + half, memory.address, half)
        gpu.synchronize()

    bus = 2 * _BUS_BYTES / _best_seconds(round_trip)
    return GpuBandwidths(bus, half / _best_seconds(copy_within))


def _best_seconds(action: Callable[[], object]) -> float:
    """The first try also maps pages and waits for earlier work, and any may be disturbed."""
    return min(timeit.repeat(action, number=1, repeat=_TRIES))
