"""Compiled kernels on disk. A damaged, unwritable or untrusted cache only costs compile time."""

import contextlib
import functools
import hashlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from . import eviction, options, start_up, trace
from .errors import ConstantsNeededError
from .notices import tell_once

LOADED_KERNELS = 4096  # The most that each table in a process holds.

_CHECKSUM_BYTES = 32
_COMPILER_FRAMES = 1000
# An entry's first byte. A refusal is kept too, or each process would compile to learn of it.
_BUILT, _NEEDS_CONSTANTS = b"+", b"-"
_LONGEST_FACT = 256

_compiling_seconds = 0.0


def cached(key: object, build: Callable[[], bytes]) -> bytes:
    """Return what `build` gave for this key in any process, building it only if none did."""
    name = hashlib.sha256(f"{_compiler_identity()}{key!r}".encode()).hexdigest()
    path = options.cache_dir() / name
    entry = _look_up(path) or _build_entry(path, build)
    if entry.startswith(_NEEDS_CONSTANTS):
        raise ConstantsNeededError(entry[1:].decode().split())
    return entry[1:]


def _look_up(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        stored = _read(path)
        if stored[:_CHECKSUM_BYTES] == _checksum(path.name, stored[_CHECKSUM_BYTES:]):
            return stored[_CHECKSUM_BYTES:]
    return None


def _build_entry(path: Path, build: Callable[[], bytes]) -> bytes:
    limit = options.cache_limit()
    start_up.charge(start_up.COMPILE_SECONDS)
    if options.compile() == "never":
        start_up.refuse_kernel()
    with trace.timed("compiling"), _compiling():
        try:
            entry = _BUILT + build()
        except ConstantsNeededError as needed:
            entry = _NEEDS_CONSTANTS + " ".join(needed.variables).encode()
    try:
        _write(path, _checksum(path.name, entry) + entry)
        eviction.note_written(path.parent, _CHECKSUM_BYTES + len(entry), limit)
    except OSError as error:
        cure = "set GPUOPS_CACHE_DIR to a private folder with room"
        message = f"gpuops cannot keep compiled kernels in {path.parent} ({error}); {cure}"
        tell_once("cache", message)
    return entry


def prepare() -> None:
    """Make the cache's folder, or raise OSError if kernels cannot be kept there."""
    folder = options.cache_dir()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    _require_private(folder.stat())
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder} is read-only")


def recall(key: str) -> bytes | None:
    """Return the fact about this machine that any process last gave `remember` for this key."""
    return _look_up(_fact_path(key))


def remember(key: str, fact: bytes) -> None:
    """Keep a fact beside the kernels, if they can be kept."""
    path = _fact_path(key)
    with contextlib.suppress(OSError):
        _write(path, _checksum(path.name, fact) + fact)


def _fact_path(key: str) -> Path:
    return options.cache_dir() / hashlib.sha256(key.encode()).hexdigest()


def has_kernels(folder: Path) -> bool:
    """Tell whether a cache holds more than facts."""
    try:
        return any(entry.nbytes > _LONGEST_FACT for entry in eviction.entries(folder))
    except OSError:
        return False


def compiling_seconds() -> float:
    """Return how long this process has spent on compiling."""
    return _compiling_seconds


def describe() -> str:
    """Return how much the cache holds, or why it is not used."""
    folder = options.cache_dir()
    try:
        _require_private(folder.stat())
        sizes = [entry.nbytes for entry in eviction.entries(folder)]
    except FileNotFoundError:
        return "empty"
    except OSError as error:
        return f"not in use: {error}"
    return f"{len(sizes):,} files, {sum(sizes) / 1e6:.1f} MB"


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    global _compiling_seconds
    # Numba nests deeply, and an import of it that runs out of stack spoils every later one.
    limit, done = sys.getrecursionlimit(), _compiling_seconds - time.perf_counter()
    sys.setrecursionlimit(limit + _COMPILER_FRAMES)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        _compiling_seconds = done + time.perf_counter()


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


def _require_private(status: os.stat_result) -> None:
    """Raise PermissionError if another user could have put code in this file or folder."""
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError("other users can write to the kernel cache")


def _read(path: Path) -> bytes:
    _require_private(path.parent.stat())
    with path.open("rb") as file:
        # The folder may have been open to others once, or swapped since it was checked.
        status = os.fstat(file.fileno())
        _require_private(status)
        eviction.note_read(file.fileno(), status)
        return file.read()


def _write(path: Path, content: bytes) -> None:
    prepare()
    descriptor, temporary = tempfile.mkstemp(prefix=f"{path.name}.", dir=path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        with contextlib.suppress(FileNotFoundError):  # Another process has evicted it already.
            Path(temporary).replace(path)
    finally:
        Path(temporary).unlink(missing_ok=True)


@functools.cache
def _compiler_identity() -> str:
    from importlib.metadata import version  # which takes as long to import as all of gpuops

    minor_versions = [version(p).split(".")[:2] for p in ("numba", "llvmlite")]
    digest = hashlib.sha256(f"{sys.implementation.cache_tag}{minor_versions}".encode())
    runtime = Path(__file__).parent
    for source in (runtime / "language/arguments.py", *sorted(runtime.glob("compiler/*.py"))):
        digest.update(source.read_bytes())
    return digest.hexdigest()
