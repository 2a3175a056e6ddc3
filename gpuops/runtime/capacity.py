"""Refusing a result that cannot fit in memory, before any of it is allocated."""

import functools
import os
import resource
from pathlib import Path
from typing import TYPE_CHECKING

from .errors import DeviceMemoryError

if TYPE_CHECKING:
    from .memory import Space

# A container's limit, in cgroups v2 and v1. The machine's own size does not show it.
_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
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
    limits = [path.read_text().strip() for path in map(Path, _LIMIT_FILES) if path.is_file()]
    limits.append(str(resource.getrlimit(resource.RLIMIT_AS)[0]))
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *(int(limit) for limit in limits if limit.isdigit())])
