"""A GPU as the rest of the library sees it: memory, copies and launches."""

import abc
import contextlib
import ctypes
import functools
import threading
import time
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .. import options, trace
from ..cache import LOADED_KERNELS
from ..errors import CompileError, DeviceMemoryError
from ..language.arrays import DeviceArray
from ..language.core import struct
from .spaces import Array, to_host
from .transfer import DirectUploads, Ring

Launcher: TypeAlias = Callable[[int, list[int]], None]  # Takes the blocks and argument words.
Send: TypeAlias = Callable[[DeviceArray], object]  # Queues work that fills the array.
SideStreams: TypeAlias = Callable[[], contextlib.AbstractContextManager[object]]

_DIRECT_BYTES = 1 << 18  # Below this, the driver's own staging is as fast as the ring.
ALIGNMENT = 256  # Of scratch, as of any allocation.
_ARENA_BYTES, _MOST_FROM_ARENA = 2 << 20, 1 << 18
_WORST_WASTE = 16  # A result that fills less of its buffer than one in this many is copied out.
_POLLED_SECONDS = 250e-6  # A longer wait lets other threads have the GIL.
_PAST_ANY_MEMORY = 1 << 48  # An allocator's own arithmetic wraps around at 64 bits.
# Unlike `ctypes.memmove`, this keeps the GIL.
_move = ctypes.PYFUNCTYPE(None, *[ctypes.c_size_t] * 3)(("memmove", ctypes.CDLL(None)))


class BlockShape(NamedTuple):
    """The threads of a block, and how many blocks must fit a multiprocessor's registers."""

    threads: int
    resident: int = 1


@struct
class CopyCalls:
    """How compiled code uploads: the addresses of C functions, each of which returns 0 or an error.

    They are `bind(context)`, `copy(target, source, nbytes, stream)`, `record(event, stream)` and
    `wait(event)`, where an event is the `ptr` of one.
    """

    bind: int
    copy: int
    record: int
    wait: int
    context: int
    stream: int


def require_shared_memory(kernel: str, needed: int, available: int) -> None:
    """Raise CompileError if a kernel's blocks need more shared memory than a GPU gives them."""
    if needed > available:
        raise CompileError(
            f"{kernel} needs {needed:,} bytes of shared memory, and this GPU has {available:,} "
            "for a block; use fewer threads or smaller shared arrays"
        )


def cut(array: DeviceArray, length: int, worst_waste: int = _WORST_WASTE) -> DeviceArray:
    """Return the start of a new array, in memory of its own if it would keep much more alive."""
    start = DeviceArray(array.space, array.address, length, array.dtype, array.owner)
    return start.copy() if length * worst_waste < array.size else start


class Allocation:
    """Device memory that counts toward the limit until its last array is dropped."""

    __slots__ = ("__weakref__", "memory")
    memory: Any


class _Arena(threading.local):
    """The zeroed memory from `address` to `end`, which one thread has yet to use on `stream`."""

    stream: object = None
    memory: object = None
    address = end = 0


class _Inbox(NamedTuple):
    """Pinned memory, which both the host and kernels can read and write."""

    address: int
    view: memoryview
    number: ctypes.c_int64  # Its start,
    array: DeviceArray  # and that as kernels take it.
    owner: object


class Gpu(abc.ABC):
    """The `Space` of one GPU. Its work is queued on the current stream."""

    on_gpu = True
    multiprocessors: int
    shared_bytes: int  # The most shared memory that one block can have.

    def __init__(self) -> None:
        self.launcher = functools.lru_cache(LOADED_KERNELS)(self.load)
        self.least_room = 0  # Under a limit, the fewest bytes left since this was last set.
        self._allocated: dict[Any, int] = {}
        self._forget = self._allocated.pop
        self._ring, self._direct, self._arena = Ring(self), DirectUploads(self), _Arena()
        self._idle_inboxes: list[_Inbox] = []  # Each waiting thread takes one.

    def empty(self, size: int, dtype: DTypeLike) -> DeviceArray:
        """Return an uninitialised array, or raise DeviceMemoryError."""
        dtype, size = np.dtype(dtype), int(size)
        nbytes = size * dtype.itemsize
        if nbytes >= _PAST_ANY_MEMORY:
            raise DeviceMemoryError(f"no GPU has room for {nbytes:,} bytes")
        if (limit := options.device_memory_limit()) is not None:
            room = limit - self.used_bytes() - nbytes
            if room < 0:
                raise DeviceMemoryError(f"more than the device_memory_limit of {limit:,} bytes")
            self.least_room = min(self.least_room, room)
            self.trim(room + nbytes)
        # An unaligned load reads the whole aligned words that its bytes lie in.
        address, memory = self.allocate((nbytes + 7) & -8)
        owner = Allocation()
        owner.memory = memory
        # The entry is removed by C code. A finaliser in Python could swallow a Ctrl-C.
        self._allocated[weakref.ref(owner, self._forget)] = nbytes
        return DeviceArray(self, address, size, dtype, owner)

    def used_bytes(self) -> int:
        """Return the size of the arrays that were made here and are still alive."""
        return sum(self._allocated.copy().values())

    def available_bytes(self) -> int:
        """Return how much more may be allocated: what is free, within the limit."""
        limit, free = options.device_memory_limit(), self.free_bytes()
        return free if limit is None else max(min(free, limit - self.used_bytes()), 0)

    def zeros(self, size: int, dtype: DTypeLike) -> DeviceArray:
        """Return an array of zeros."""
        result = self.empty(size, dtype)
        self.clear(result.address, result.nbytes)
        return result

    def scratch(self, size: int, dtype: np.dtype[Any]) -> DeviceArray:
        """Return zeros that are soon dropped. Few of them cost neither an allocation nor a launch.

        They keep a larger block alive, so they must not become part of a result.
        """
        nbytes = (size * dtype.itemsize + ALIGNMENT - 1) & -ALIGNMENT
        if nbytes > _MOST_FROM_ARENA or options.device_memory_limit() is not None:
            return self.zeros(size, dtype)
        arena, stream = self._arena, self.stream()
        address = arena.address
        if address + nbytes >= arena.end or arena.stream is not stream:
            arena.end = 0  # In case of Ctrl-C.
            address, arena.memory = self.allocate(_ARENA_BYTES)
            self.clear(address, _ARENA_BYTES)
            arena.stream, arena.address, arena.end = stream, address, address + _ARENA_BYTES
        arena.address = address + nbytes
        return DeviceArray(self, address, size, dtype, arena.memory)

    def receive(self, size: int, dtype: np.dtype[Any], send: Send) -> np.ndarray[Any, Any]:
        """Call `send(array)` to queue work that fills a few zeroed items, and wait for them.

        The array is in the host's memory, so no copy is queued. Kernels should only store to it.
        """
        nbytes, inbox = size * dtype.itemsize, self._take_inbox()
        trace.moved(to_host=nbytes)
        items = inbox.view[:nbytes]
        items[:] = bytes(nbytes)
        self._wait_for(send, DeviceArray(self, inbox.address, size, dtype, inbox))
        received = np.frombuffer(bytearray(items), dtype)
        self._idle_inboxes.append(inbox)
        return received

    def receive_length(self, most: int, send: Send) -> int:
        """`receive` the length of all results, which is at most `most` and is stored just once.

        It returns as soon as that is known, while the GPU may still be writing the results.
        """
        inbox = self._take_inbox()
        trace.moved(to_host=8)
        number = inbox.number
        number.value = -1
        try:
            send(inbox.array)
            deadline = time.perf_counter() + _POLLED_SECONDS
            while number.value < 0 and time.perf_counter() < deadline:
                pass
        finally:
            if number.value < 0:
                self.synchronize()
        length = number.value
        self._idle_inboxes.append(inbox)
        return length

    def is_refused(self, send: Send) -> bool:
        """`receive` an int64 that a kernel sets if it cannot do its work on these values."""
        inbox = self._take_inbox()
        trace.moved(to_host=8)
        inbox.number.value = 0
        self._wait_for(send, inbox.array)
        is_set = bool(inbox.number.value)
        self._idle_inboxes.append(inbox)
        return is_set

    def receive_answer(
        self, dtype: np.dtype[Any], convert: Callable[[Any], Any], send: Send
    ) -> Any:
        """`receive` one item, of which `convert` makes what a user's call returns."""
        return convert(self.receive(1, dtype, send)[0])

    def _wait_for(self, send: Send, array: DeviceArray) -> None:
        try:
            send(array)
        finally:  # After Ctrl-C, the work could write to freed memory.
            self.synchronize()

    def _take_inbox(self) -> _Inbox:
        try:
            return self._idle_inboxes.pop()
        except IndexError:
            address, owner = self.pin(_DIRECT_BYTES)
            data = (ctypes.c_char * _DIRECT_BYTES).from_address(address)
            number = ctypes.c_int64.from_address(address)
            array = DeviceArray(self, address, 1, np.dtype(np.int64), owner)
            return _Inbox(address, memoryview(data).cast("B"), number, array, owner)

    def put(self, array: Array) -> DeviceArray:
        """Return the array on this GPU."""
        if isinstance(array, DeviceArray) and array.space is self:
            return array
        return self.concatenate([array])

    def concatenate(self, arrays: Sequence[Array]) -> DeviceArray:
        """Join arrays of one dtype into a new one, without joining them on the host first."""
        result = self.empty(sum(map(len, arrays)), arrays[0].dtype)
        if all(isinstance(array, np.ndarray) for array in arrays):
            self.upload(result, [to_host(array) for array in arrays])
            return result
        start = 0
        for array in arrays:
            piece = array if isinstance(array, DeviceArray) else self.put(array)
            if piece.space is self:
                self.copy(result[start:].address, piece.address, piece.nbytes)
            else:  # Nothing orders the streams of two GPUs.
                piece.space.synchronize()
                self.copy(result[start:].address, piece.address, piece.nbytes)
                self.synchronize()
            start += len(piece)
        return result

    def download(self, target: int, array: DeviceArray) -> None:
        """Copy an array to a host address, after all work queued so far."""
        trace.moved(to_host=array.nbytes)
        with trace.timed("transfer"):
            if array.nbytes < _DIRECT_BYTES:
                inbox = self._take_inbox()  # Pinned memory halves a small result's round trip.
                self._wait_for(
                    lambda to: self.copy(to.address, array.address, array.nbytes), inbox.array
                )
                _move(target, inbox.address, array.nbytes)
                self._idle_inboxes.append(inbox)
            else:
                self._ring.download(target, array.address, array.nbytes)

    def upload(self, target: DeviceArray, pieces: list[np.ndarray[Any, Any]]) -> None:
        """Queue a copy of contiguous host arrays, end to end. They may be changed on return."""
        trace.moved(to_device=target.nbytes)
        with trace.timed("transfer"):
            if target.nbytes < _DIRECT_BYTES and len(pieces) == 1:
                self._direct.upload(target.address, pieces[0])
            else:
                self._ring.upload(target.address, [(p.ctypes.data, p.nbytes) for p in pieces])
            if trace.active():
                self.synchronize()

    def side_streams(self) -> SideStreams | None:
        """Return what lets other threads work beside this thread's stream, if they can.

        Each `with` block has a stream of its own, and waits for it at the end. The arrays that
        it makes are as if made on this thread's stream.
        """
        return contextlib.nullcontext

    def stream(self) -> object:
        """Return an object that stands for this thread's current stream."""
        return None

    @abc.abstractmethod
    def bind_thread(self) -> None:
        """Make this the GPU of the calling thread, if that has used none. Workers call it first."""

    @abc.abstractmethod
    def allocate(self, nbytes: int) -> tuple[int, object]:
        """Return the address of new device memory, and an object that frees it when dropped.

        Raises:
            DeviceMemoryError: If there is too little.
        """

    @abc.abstractmethod
    def trim(self, nbytes: int) -> None:
        """Give freed memory back to the driver, if more than this is being kept for reuse."""

    @abc.abstractmethod
    def pin(self, nbytes: int) -> tuple[int, object]:
        """Return new pinned host memory, as `allocate` does."""

    @abc.abstractmethod
    def free_bytes(self) -> int:
        """Return how much more could be allocated."""

    @abc.abstractmethod
    def clear(self, address: int, nbytes: int) -> None:
        """Queue the zeroing of device memory."""

    @abc.abstractmethod
    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Queue a copy between any two addresses."""

    @abc.abstractmethod
    def copy_calls(self) -> CopyCalls:
        """Return what lets any thread queue copies on this thread's stream."""

    @abc.abstractmethod
    def event(self) -> Any:
        """Return an object that can `synchronize()` with, or is `done` with, its last `record`."""

    @abc.abstractmethod
    def record(self, event: Any) -> None:
        """Move an event to the end of the work queued so far."""

    @abc.abstractmethod
    def synchronize(self) -> None:
        """Wait for the work queued so far."""

    @abc.abstractmethod
    def load(self, call: Hashable, shape: BlockShape) -> Launcher:
        """Compile and load the kernel for the description of `(function, *arguments)`."""
