"""The limits of this process's control groups, v1 or v2. Those of every ancestor apply too."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_OCTAL_ESCAPE = re.compile(r"\\([0-7]{3})")


def memory_limits() -> Iterator[int]:
    """Yield each limit on this process's memory, in bytes."""
    for group in _groups("memory"):
        limits = _words(group / "memory.max") + _words(group / "memory.limit_in_bytes")
        # In v1 this also covers the ancestors that a container cannot see.
        limits += re.findall(r"hierarchical_memory_limit (\d+)", _text(group / "memory.stat"))
        yield from (int(limit) for limit in limits if limit.isdigit())


def cpu_limits() -> Iterator[float]:
    """Yield each quota on this process's CPU time, in cores."""
    for group in _groups("cpu"):
        v1 = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        match _words(group / "cpu.max") or v1:
            case [quota, period] if quota.isdigit():
                yield int(quota) / int(period)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's group and of its visible ancestors."""
    for line in _text(_PROCESS / "cgroup").splitlines():
        _, controllers, name = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        own = PurePosixPath(name)
        for root, mount_point in _mounts(controller if controllers else None):
            if own.is_relative_to(root) and ".." not in own.parts:
                below = own.relative_to(root)
                yield from (mount_point / each for each in (below, *below.parents))


def _mounts(v1_controller: str | None) -> Iterator[tuple[str, Path]]:
    """Yield each mount of a v1 controller or of v2: the group at its top, and its folder."""
    for line in _text(_PROCESS / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        kind, *_, flags = filesystem.split(" ")
        is_v1_match = kind == "cgroup" and v1_controller in flags.split(",")
        if is_v1_match or (kind == "cgroup2" and v1_controller is None):
            root, folder = map(_unescaped, mount.split(" ")[3:5])
            yield root, Path(folder)


def _unescaped(path: str) -> str:
    return _OCTAL_ESCAPE.sub(lambda found: chr(int(found[1], 8)), path)


def _words(path: Path) -> list[str]:
    return _text(path).split()


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:  # Each version has only its own files, and other systems have none.
        return ""
