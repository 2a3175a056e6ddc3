"""How fast this machine copies bytes: within the host, over the bus, and within a GPU.

Each figure takes some milliseconds to measure, and is kept with the kernels until the next boot.
Other work can only lower a measurement. So it is repeated, ever more rarely, and the best counts.
"""

import contextlib
import ctypes
import functools
import json
import os
import platform
import time
import timeit
from collections.abc import Callable, Iterable
from itertools import zip_longest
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
_SHORTEST_WAIT = 20.0  # seconds, until the next measurement
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


class GpuBandwidths(NamedTuple):
    """Bytes copied in a second, between pinned memory and a GPU, and within that GPU."""

    bus: float
    memory: float


# PCIe 5 and HBM3e. Hoping for these keeps no work from a GPU that has yet to be measured.
BEST_PLAUSIBLE = GpuBandwidths(bus=64e9, memory=2.4e12)


class _Gauge:
    """The best figures that any process has measured for one part of this machine."""

    def __init__(self, part: str) -> None:
        # A machine keeps its name when it gets other hardware, but then it boots again.
        boot = _BOOT_ID.read_text(encoding="ascii") if _BOOT_ID.exists() else ""
        self._key = f"bandwidths of {part} on {platform.node()} {boot}"
        self.best: list[float] = []
        self._first_measured = self._due = 0.0
        self._recall()

    def is_due(self) -> bool:
        """Whether it is time for another measurement."""
        return time.monotonic() >= self._due

    def read(self, measure: Callable[[], Iterable[float]]) -> list[float]:
        """Return the best figures, after one more measurement if that is due."""
        if self.is_due():
            self._recall()
        if self.is_due():
            now = time.monotonic()
            first = self._first_measured if self.best else now
            self.best = list(map(max, zip_longest(measure(), self.best, fillvalue=0.0)))
            self._first_measured, self._due = first, now + max(now - first, _SHORTEST_WAIT)
            cache.remember(self._key, json.dumps([self.best, first, self._due]).encode())
        return self.best

    def _recall(self) -> None:
        if stored := cache.recall(self._key):
            self.best, self._first_measured, self._due = json.loads(stored)


def of_host() -> float:
    """Return the bytes that one core copies in a second."""
    return _gauge(None).read(_measure_host)[0]


def expected() -> GpuBandwidths:
    """Return the first GPU's figures, without starting CUDA, or the best if it is to be measured.

    Low ones would else keep all work from the GPU, and so never be corrected.
    """
    gauge = _gauge(0)
    return BEST_PLAUSIBLE if gauge.is_due() else GpuBandwidths(*gauge.best)


def of_gpu(gpu: Gpu) -> GpuBandwidths:
    """Return a GPU's figures. One that is emulated, or too full to measure, is taken to be fast."""
    if not isinstance(gpu, CudaGpu):
        return BEST_PLAUSIBLE
    gauge = _gauge(gpu.number)
    with contextlib.suppress(DeviceMemoryError):
        gauge.read(functools.partial(_measure_gpu, gpu))
    return GpuBandwidths(*gauge.best or BEST_PLAUSIBLE)


@functools.cache
def _gauge(gpu_number: int | None) -> _Gauge:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "all")
    return _Gauge("the host" if gpu_number is None else f"GPU {gpu_number} of {visible}")


def _measure_host() -> list[float]:
    source, target = np.ones(_HOST_BYTES, np.uint8), np.empty(_HOST_BYTES, np.uint8)
    copy = functools.partial(ctypes.memmove, target.ctypes.data, source.ctypes.data, _HOST_BYTES)
    return [_HOST_BYTES / _best_seconds(copy)]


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
