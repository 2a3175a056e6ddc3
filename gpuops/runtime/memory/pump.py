"""Making an array's bytes on all cores, a stretch at a time, for either space.

For a GPU, each thread makes its stretches in two pinned buffers and starts their uploads itself.
Those stay in its cache, which is nearly twice as fast as filling one large buffer.
"""

import threading
from typing import Any

import numpy as np

from .. import trace
from ..language import atomic
from ..language.arrays import address_of
from ..language.core import Function, Items, call_address, device, struct
from ..threads.pool import run_tasks, thread_count
from .gpu import CopyCalls, Gpu
from .spaces import HOST, Array

STRETCH_BYTES = 1 << 20  # the best length
_LONGEST_BYTES = 8 << 20
_CLAIMED, _STATUS = 0, 16  # a cache line apart


def fill(data: Array, bounds: np.ndarray, make: Function, *args: Any) -> None:
    """Have `make(n, address, *args)` write the bytes of each `data[bounds[n] : bounds[n + 1]]`.

    `make` is kernel code for the CPU. The bounds go from the array's start to its end.
    """
    count = len(bounds) - 1
    if isinstance(data, np.ndarray):
        return run_tasks(_make_in_place, count, address_of(data), bounds, make, args)
    gpu, longest = data.space, int(np.diff(bounds).max(initial=0))
    if longest > _LONGEST_BYTES:
        fill(whole := HOST.empty(len(data), np.uint8), bounds, make, *args)
        return gpu.upload(data, [whole])
    trace.moved(to_device=data.nbytes)
    job = _Job(data.address, bounds, count, np.zeros(_STATUS + 1, np.int64))
    with (pinned := _pinned.setdefault(gpu, _Pinned())).busy:
        buffers = pinned.buffers(gpu, 2 * thread_count(), longest)
        run_tasks(_pump, min(thread_count(), count), gpu.copy_calls(), buffers, job, make, args)
    if status := job.state[_STATUS]:
        raise RuntimeError(f"an upload has failed with CUDA's error {status}")


@struct
class _Buffers:
    """Buffers end to end. Each has an event, recorded after the bus's last use of it."""

    address: int
    nbytes: int
    events: Items


class _Pinned:
    """A GPU's buffers. Pinning is slow, so they are kept, and only ever grow."""

    def __init__(self) -> None:
        self.busy = threading.Lock()
        self._buffers = _Buffers(0, STRETCH_BYTES, np.empty(0, np.int64))
        self._events: list[Any] = []
        self._owner: object = None

    def buffers(self, gpu: Gpu, count: int, nbytes: int) -> _Buffers:
        if count > len(self._events) or nbytes > self._buffers.nbytes:
            for event in self._events:
                event.synchronize()
            count = max(count, len(self._events))
            nbytes = max(1 << (nbytes - 1).bit_length(), self._buffers.nbytes)
            events, (address, owner) = [gpu.event() for _ in range(count)], gpu.pin(count * nbytes)
            buffers = _Buffers(address, nbytes, np.array([event.ptr for event in events]))
            self._buffers, self._events, self._owner = buffers, events, owner
        return self._buffers


_pinned: dict[Gpu, _Pinned] = {}


@struct
class _Job:
    target: int
    bounds: Items
    count: int
    state: Items

    def check(self, status: int) -> None:
        if np.int32(status):
            self.state[_STATUS] = np.int32(status)


@device
def _make_in_place(number: int, target: int, bounds: Items, make: Function, args: Any) -> None:
    make(number, target + bounds[number], *args)


@device
def _pump(
    lane: int, calls: CopyCalls, buffers: _Buffers, job: _Job, make: Function, args: Any
) -> None:
    job.check(call_address(calls.bind, calls.context))
    buffer, number = 2 * lane, atomic.add(job.state, _CLAIMED, 1)
    while number < job.count and not job.state[_STATUS]:
        address, idle = buffers.address + buffer * buffers.nbytes, buffers.events[buffer]
        start, stop = job.bounds[number], job.bounds[number + 1]
        job.check(call_address(calls.wait, idle))
        make(number, address, *args)
        job.check(call_address(calls.copy, job.target + start, address, stop - start, calls.stream))
        job.check(call_address(calls.record, idle, calls.stream))
        buffer, number = buffer ^ 1, atomic.add(job.state, _CLAIMED, 1)
