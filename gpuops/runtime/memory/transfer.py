"""Copies between host and GPU, through a reused ring of pinned buffers.

The driver's own copy of pageable memory runs on one thread, at a sixth of the bus's speed. Here
all cores fill or drain one buffer while the bus carries the others.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..language import atomic
from ..language.arrays import address_of
from ..language.core import LINE_BYTES, Items, Scalar, array_at, copy_bytes, device, stream_line
from ..threads.pool import Chunks, run_tasks, split

BUFFER_BYTES, BUFFERS = 16 << 20, 3
_TASK_BYTES = 1 << 17
_PENDING_UPLOADS = 32


def copy_on_host(target: int, source: int, nbytes: int) -> None:
    """Copy between two addresses on all cores."""
    if nbytes < 8 * _TASK_BYTES:
        ctypes.memmove(target, source, nbytes)
    else:
        chunks = split(nbytes, _TASK_BYTES)
        run_tasks(_copy_chunk, chunks.count, chunks, target, source)


def _copy_past_cache(target: int, source: int, nbytes: int) -> None:
    """Copy a part of a result that is too large for the cache, without reading the target."""
    head = min(-target % LINE_BYTES, nbytes)
    lines, tail = divmod(nbytes - head, LINE_BYTES)
    chunks = split(lines, _TASK_BYTES // LINE_BYTES)
    run_tasks(_stream_chunk, chunks.count, chunks, target + head, source + head)
    for start, count in (0, head), (nbytes - tail, tail):
        ctypes.memmove(target + start, source + start, count)


def join_on_host(target: int, pieces: Sequence[tuple[int, int]]) -> None:
    """Copy the (address, bytes) pieces end to end, on all cores even if each is small."""
    if len(pieces) == 1 or sum(nbytes for _, nbytes in pieces) < 8 * _TASK_BYTES:
        for source, nbytes in pieces:
            copy_on_host(target, source, nbytes)
            target += nbytes
        return
    sources, sizes = np.array(pieces, np.int64).T
    ends = sizes.cumsum()
    chunks = split(int(ends[-1]), _TASK_BYTES)
    run_tasks(_join_chunk, chunks.count, chunks, target, sources - (ends - sizes), ends)


@device
def _join_chunk(task: Scalar, chunks: Chunks, target: Scalar, origins: Items, ends: Items) -> None:
    """Byte i of the target, if it lies in piece p, comes from the address `origins[p] + i`."""
    start, stop = chunks.bounds(task)
    piece = np.int64(0)
    while start < stop:
        end = min(stop, ends[piece])
        if start < end:
            copy_bytes(array_at(target + start), array_at(origins[piece] + start), end - start)
            start = end
        piece += 1


@device
def _copy_chunk(task: Scalar, chunks: Chunks, target: Scalar, source: Scalar) -> None:
    start, stop = chunks.bounds(task)
    copy_bytes(array_at(target + start), array_at(source + start), stop - start)


@device
def _stream_chunk(task: Scalar, chunks: Chunks, target: Scalar, source: Scalar) -> None:
    start, stop = chunks.bounds(task)
    for at in range(start * LINE_BYTES, stop * LINE_BYTES, LINE_BYTES):
        stream_line(array_at(target + at), array_at(source + at))
    atomic.fence()


class CopyEngine(Protocol):
    """What transfers need of a `Gpu`."""

    def pin(self, nbytes: int) -> tuple[int, object]:
        """Return the address and the owner of new pinned memory."""

    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Queue a copy."""

    def event(self) -> Any:
        """Return a new event."""

    def record(self, event: Any) -> None:
        """Move an event to the end of the work queued so far."""


class DirectUploads:
    """Small uploads from pageable memory, which the driver may read after the call has returned."""

    def __init__(self, gpu: CopyEngine) -> None:
        self._gpu, self._busy = gpu, threading.Lock()
        self._pending = deque[tuple[Any, object]]()  # An event after each copy, and its source.

    def upload(self, target: int, values: np.ndarray[Any, Any]) -> None:
        """Queue a copy of the values. They may be changed on return."""
        source = values.copy()
        self._gpu.copy(target, address_of(source), source.nbytes)
        with self._busy:
            if len(self._pending) < _PENDING_UPLOADS:
                done = self._gpu.event()
            else:
                if not self._pending[0][0].done:  # Waiting lets go of the GIL, however briefly.
                    self._pending[0][0].synchronize()
                done, _ = self._pending.popleft()
            self._pending.append((done, source))
            self._gpu.record(done)


class _Buffer(NamedTuple):
    address: int
    owner: object
    idle: Any  # An event, recorded after the bus's last use of the buffer.


class Ring:
    """One GPU's pinned buffers. Pinning is slow, so they are allocated once, at first use."""

    def __init__(self, gpu: CopyEngine) -> None:
        self._gpu, self._busy = gpu, threading.Lock()
        self._buffers = deque[_Buffer]()

    def upload(self, target: int, pieces: Iterable[tuple[int, int]]) -> None:
        """Queue the (address, bytes) pieces end to end. They may be reused on return."""
        with self._busy:
            buffer, filled = self._next_buffer(), 0
            parts: list[tuple[int, int]] = []
            for source, nbytes in pieces:
                done = 0
                while done < nbytes:
                    if filled == BUFFER_BYTES:
                        join_on_host(buffer.address, parts)
                        self._queue(buffer, target, buffer.address, filled)
                        buffer, target, filled, parts = self._next_buffer(), target + filled, 0, []
                    step = min(nbytes - done, BUFFER_BYTES - filled)
                    parts.append((source + done, step))
                    done, filled = done + step, filled + step
            join_on_host(buffer.address, parts)
            self._queue(buffer, target, buffer.address, filled)

    def download(self, target: int, source: int, nbytes: int) -> None:
        """Copy to the host, after all work queued so far."""
        in_flight: deque[tuple[_Buffer, int, int]] = deque()
        copy = _copy_past_cache if nbytes > BUFFER_BYTES else copy_on_host

        def drain() -> None:
            buffer, start, step = in_flight.popleft()
            buffer.idle.synchronize()
            copy(target + start, buffer.address, step)

        with self._busy:
            for start in range(0, nbytes, BUFFER_BYTES):
                if len(in_flight) == BUFFERS:
                    drain()
                buffer, step = self._next_buffer(), min(nbytes - start, BUFFER_BYTES)
                self._queue(buffer, buffer.address, source + start, step)
                in_flight.append((buffer, start, step))
            while in_flight:
                drain()

    def _next_buffer(self) -> _Buffer:
        while len(self._buffers) < BUFFERS:
            self._buffers.append(_Buffer(*self._gpu.pin(BUFFER_BYTES), self._gpu.event()))
        self._buffers.rotate()
        self._buffers[0].idle.synchronize()
        return self._buffers[0]

    def _queue(self, buffer: _Buffer, target: int, source: int, nbytes: int) -> None:
        try:
            self._gpu.copy(target, source, nbytes)
        finally:  # Also after Ctrl-C, or the next caller could overwrite a buffer in use.
            self._gpu.record(buffer.idle)
