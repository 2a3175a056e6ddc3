"""Reading parts of local files on all cores, in compiled code that does not hold the GIL."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..runtime import options, trace
from ..runtime.language.core import Items, call_address, device
from ..runtime.memory.gpu import Gpu, SideStreams
from ..runtime.memory.spaces import HOST, Space
from ..runtime.memory.staging import reserve
from ..runtime.threads.pool import run_tasks

PART_BYTES = 1 << 20  # short enough to share out evenly
_ROOM_TO_SPARE = 4 << 30
PREAD = ctypes.cast(ctypes.CDLL(None).pread, ctypes.c_void_p).value or 0


def buffer_for(nbytes: int, space: Space) -> tuple[np.ndarray, Callable[[], Any]]:
    """Return host bytes to fill, and what then returns them in a space, once."""
    if isinstance(space, Gpu):
        return reserve(space, nbytes, np.dtype(np.uint8))
    data = HOST.empty(nbytes, np.uint8)
    return data, lambda: data


def side_streams_of(space: Space) -> SideStreams | None:
    """Decode ahead of the plan on a GPU that has room to spare, unless its work is being timed."""
    if not isinstance(space, Gpu) or options.device_memory_limit() is not None or trace.active():
        return None
    return space.side_streams() if space.available_bytes() >= _ROOM_TO_SPARE else None


def read_parts(data: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Fill parts of `data`, and return the numbers of those that did not come whole.

    Each row of `parts` has a descriptor, a position in `data`, a size and an offset in the file.
    """
    is_whole = np.zeros(len(parts), np.bool_)
    run_tasks(_read_part, len(parts), PREAD, data.ctypes.data, parts.ravel(), is_whole)
    return np.flatnonzero(~is_whole)


@device
def _read_part(task: int, pread: int, address: int, parts: Items, is_whole: Items) -> None:
    first = 4 * task
    file, at, size, offset = parts[first], parts[first + 1], parts[first + 2], parts[first + 3]
    is_whole[task] = call_address(pread, file, address + at, size, offset) == size


def finish_reading(data: np.ndarray, file: int, at: int, size: int, offset: int) -> None:
    """Read a part again. Python goes on after a signal, and can tell what the error is."""
    done = 0
    while done < size:
        if not (count := os.preadv(file, [data[at + done : at + size].data], offset + done)):
            raise OSError("the file ends too soon")
        done += count
