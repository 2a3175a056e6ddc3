"""The memory and cores that a process may use, and refusing a result that cannot fit."""

import functools
import math
import os
import resource
from typing import Protocol

from . import cgroups
from .errors import DeviceMemoryError

_ALWAYS_FITS = 1 << 24


class Memory(Protocol):
    """The host's memory or a GPU's, as far as its size goes."""

    on_gpu: bool

    def available_bytes(self) -> int:
        """Return the most that one result may take."""


def require_room(space: Memory, nbytes: int, what: str) -> None:
    """Raise a MemoryError that names `what` if `nbytes` are more than the space can hold."""
    if nbytes <= _ALWAYS_FITS:
        return
    room = space.available_bytes()
    error, place = (DeviceMemoryError, "GPU") if space.on_gpu else (MemoryError, "host")
    if nbytes > room:
        raise error(
            f"{what} needs about {nbytes / 1e9:,.1f} GB of memory, "
            f"and the {place} has room for {room / 1e9:,.1f} GB"
        )


@functools.cache
def host_bytes() -> int:
    """Return the most memory that this process could ever have."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = physical, resource.getrlimit(resource.RLIMIT_AS)[0], *cgroups.memory_limits()
    return min(limit for limit in limits if limit != resource.RLIM_INFINITY)


@functools.cache
def cores() -> int:
    """Return the number of cores that this process can keep busy."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([seen, *map(math.ceil, cgroups.cpu_limits())])
