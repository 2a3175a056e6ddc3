"""Where a file goes: to a path, which only ever holds a whole file, or to a stream."""

import os
import tempfile
from collections.abc import Callable
from typing import Any, BinaryIO

import pyarrow.fs as pafs

from ..internals import resolve_destination


def located(path: Any, filesystem: Any, storage_options: Any) -> tuple[Any, Any]:
    """Return a path and pyarrow's file system for it, or a stream."""
    target, filesystem = resolve_destination(path, filesystem, storage_options)
    if not isinstance(target, str) and not hasattr(target, "write"):
        raise TypeError(f"path must be a path or a file, not a {type(path).__name__}")
    if filesystem is None and isinstance(target, str):
        target = os.path.expanduser(target)
        return target if is_stream(target, None) else os.path.realpath(target), None
    if filesystem is None or isinstance(filesystem, pafs.FileSystem):
        return target, filesystem
    return target, pafs.PyFileSystem(pafs.FSSpecHandler(filesystem))


def is_stream(target: Any, filesystem: Any) -> bool:
    """Whether this is a file object, or the path of a pipe, a device or an open descriptor."""
    if not isinstance(target, str) or filesystem is not None:
        return not isinstance(target, str)
    if target.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(target) and not (os.path.isfile(target) or os.path.isdir(target))


def via_draft(fill: Callable[[BinaryIO], object], send: Callable[[BinaryIO], object]) -> None:
    """Have a temporary file filled, then sent. A stream could not take a failed attempt back."""
    with tempfile.TemporaryFile() as draft:
        fill(draft)
        draft.seek(0)
        send(draft)
