"""Reading parts of local files on all cores, in compiled code that does not hold the GIL."""

import ctypes
import os
from collections.abc import Callable
from errno import EINTR
from typing import Any

import numpy as np

from ..runtime import options, trace
from ..runtime.c_functions import function_address
from ..runtime.language.core import (
    Items,
    advance,
    array_at,
    call_address,
    device,
    reinterpret,
    struct,
)
from ..runtime.memory.gpu import Gpu, SideStreams
from ..runtime.memory.pump import STRETCH_BYTES, fill
from ..runtime.memory.spaces import HOST, Array, Space
from ..runtime.memory.staging import reserve
from ..runtime.threads.pool import thread_count

_ROOM_TO_SPARE = 4 << 30
_BUS_THREADS = 12  # More would only wait for it.
_SHORT = -1  # in place of errno
PREAD = function_address(ctypes.CDLL(None)["pread"])
_ERRNO_LOCATION = function_address(ctypes.CDLL(None)["__errno_location"])


def buffer_for(nbytes: int, space: Space) -> tuple[np.ndarray, Callable[[], Any]]:
    """Return host bytes to fill, and what then returns them in a space, once."""
    if isinstance(space, Gpu):
        return reserve(space, nbytes, np.dtype(np.uint8))
    data = HOST.empty(nbytes, np.uint8)
    return data, lambda: data


def side_streams_of(space: Space, room: int) -> SideStreams | None:
    """Decode ahead of the plan on a GPU with `room` to spare, unless its work is being timed."""
    if not isinstance(space, Gpu) or options.device_memory_limit() is not None or trace.active():
        return None
    return space.side_streams() if room >= _ROOM_TO_SPARE else None


class ReadError(OSError):
    """Says why a part of a file cannot be read. `part` is its number."""

    part: int


def read_parts(data: Array, parts: np.ndarray) -> None:
    """Fill an array with parts of files. Each row has a descriptor, an offset and a size."""
    ends, errors = parts[:, 2].cumsum(), np.zeros(len(parts), np.int32)
    bounds = np.append(np.arange(0, len(data), STRETCH_BYTES), len(data))
    firsts = ends.searchsorted(bounds, "right")
    reads = _Reads(parts.ravel(), ends, bounds, firsts, errors, PREAD, _ERRNO_LOCATION)
    threads = thread_count() if isinstance(data, np.ndarray) else min(thread_count(), _BUS_THREADS)
    with options.options(cpu_threads=threads):
        fill(data, bounds, _read_stretch, reads)
    for part in np.flatnonzero(errors)[:1]:
        number = errors[part]
        error = ReadError("the file ends too soon" if number == _SHORT else os.strerror(number))
        error.part = part
        raise error


@struct
class _Reads:
    """Parts of files and where each ends in an array, and its stretches with their first parts."""

    parts: Items
    ends: Items
    bounds: Items
    firsts: Items
    errors: Items
    pread: int
    locate_errno: int


@device
def _read_stretch(number: int, address: int, reads: _Reads) -> None:
    start, stop = reads.bounds[number], reads.bounds[number + 1]
    part, at = reads.firsts[number], start
    while at < stop:
        fields, end = advance(reads.parts, 3 * part), reads.ends[part]
        if at >= end:
            part += 1
            continue
        target, offset = address + at - start, fields[1] + fields[2] - (end - at)
        count = call_address(reads.pread, fields[0], target, min(end, stop) - at, offset)
        errno = reinterpret(array_at(call_address(reads.locate_errno)), np.int32)[0]
        if count == 0 or (count < 0 and errno != EINTR):
            reads.errors[part] = errno if count else _SHORT
            return
        at += max(count, 0)
