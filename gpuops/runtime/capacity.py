"""The memory and cores that a process may use, and refusing a result that cannot fit."""

import functools
import os
import resource
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import DeviceMemoryError

if TYPE_CHECKING:
    from .memory.spaces import Space

# A container's limits, in cgroups v2 and v1. The machine's own size does not show them.
_CGROUP = Path("/sys/fs/cgroup")
_MEMORY_FILES = ("memory.max", "memory/memory.limit_in_bytes")
_QUOTA_FILES = ("cpu.max", "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
_ALWAYS_FITS = 1 << 24


def require_room(space: "Space", nbytes: int, what: str) -> None:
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
    limits = [*_words_in(_MEMORY_FILES), str(resource.getrlimit(resource.RLIMIT_AS)[0])]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(int(limit) for limit in limits if limit.isdigit())])


@functools.cache
def cores() -> int:
    """Return the number of cores that this process can keep busy."""
    seen = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    match _words_in(_QUOTA_FILES):
        case [quota, period] if quota.isdigit():
            return min(seen, -(-int(quota) // int(period)))
    return seen


def _words_in(names: tuple[str, ...]) -> list[str]:
    paths = (_CGROUP / name for name in names)
    return [word for path in paths if path.is_file() for word in path.read_text().split()]
