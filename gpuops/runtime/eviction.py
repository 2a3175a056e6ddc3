"""Keep the kernel cache within its limit, by deleting the entries that were used longest ago.

An entry's modification time is that of its last use. No lock is needed: entries are replaced and
deleted whole, and a process that misses one compiles it again.
"""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# An entry, or the temporary file of one. Whatever else is in the folder is the user's.
_ENTRY_NAME = re.compile(r"[0-9a-f]{64}(\.\w{8})?")
_FRESH_SECONDS = 60  # An entry that was used this recently is not marked again.
# Listing a large folder is slow, so a process does it once for each such share of the limit that
# it writes. It leaves room for several such shares, for itself and for other processes.
_SHARE_BETWEEN_LISTINGS = 0.01
_SHARE_KEPT = 0.9

_unlisted_bytes: dict[tuple[Path, int], int] = {}  # Written since the last listing.


class Entry(NamedTuple):
    """One file of the cache."""

    last_use: int
    nbytes: int
    path: str


def entries(folder: Path) -> Iterator[Entry]:
    """Yield the files of a cache, which other processes may be changing."""
    with os.scandir(folder) as listing:
        for file in listing:
            if _ENTRY_NAME.fullmatch(file.name):
                with contextlib.suppress(FileNotFoundError):
                    status = file.stat(follow_symlinks=False)
                    yield Entry(status.st_mtime_ns, status.st_size, file.path)


def note_read(descriptor: int, status: os.stat_result) -> None:
    """Mark an open entry as used, unless the cache is read-only."""
    if time.time() - status.st_mtime > _FRESH_SECONDS:
        with contextlib.suppress(OSError):
            os.utime(descriptor)


def note_written(folder: Path, nbytes: int, limit: int) -> None:
    """Count a new entry, and evict old ones if the cache may be near its limit."""
    unlisted = _unlisted_bytes.get((folder, limit), limit) + nbytes
    if unlisted > _SHARE_BETWEEN_LISTINGS * limit:
        _evict(folder, int(_SHARE_KEPT * limit))
        unlisted = 0
    _unlisted_bytes[folder, limit] = unlisted


def _evict(folder: Path, room: int) -> None:
    for entry in sorted(entries(folder), reverse=True):
        room -= entry.nbytes
        if room < 0:
            Path(entry.path).unlink(missing_ok=True)
