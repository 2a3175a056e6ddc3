"""Writing files that no reader sees half done."""

import ctypes
import io
import os
import secrets
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, BinaryIO, Self

import pyarrow as pa
import pyarrow.fs as pafs

from .paths import encoded
from .workers import Workers

_UNSYNCED_BYTES = 4 << 20
_SYNCING_THREADS = 16
_MOST_PIECES = 1024  # that `writev` takes
_SYNC_FILE_RANGE_WRITE = 2

_sync_file_range = ctypes.CDLL(None)["sync_file_range"]
_sync_file_range.argtypes = ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint


class Transaction:
    """Files that are written as hidden drafts, and get their names when the `with` block ends.

    If it ends in an error, the drafts and the folders that were made for them are removed.
    Several threads may each write a file.
    """

    def __init__(self, filesystem: pafs.FileSystem | None = None) -> None:
        self.filesystem = filesystem or pafs.LocalFileSystem()
        self.is_local = isinstance(self.filesystem, pafs.LocalFileSystem)
        self._drafts: dict[str, tuple[str, Callable[[], object]]] = {}  # with how to commit each
        self._new: set[str] = set()
        self._outdated: set[str] = set()
        self._unsynced: set[str] = set()
        self._rollback = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._rollback:
            if error_type is not None:
                return
            _sync_all([draft for draft, _ in self._drafts.values() if draft in self._unsynced])
            for path, (_draft, commit) in self._drafts.items():
                if path in self._new:  # For when a later file fails to get its name.
                    self._undo_with(self._delete, path)
                commit()
            self._rollback.pop_all()
        for path in self._outdated - self._drafts.keys():
            self._delete(path)

    def make_folder(self, path: str) -> None:
        """Make a folder, and those above it that are missing."""
        if not self.is_local:
            self.filesystem.create_dir(path)
        elif not os.path.isdir(path):
            self.make_folder(os.path.dirname(os.path.abspath(path)))
            self._undo_with(os.rmdir, path)
            with suppress(FileExistsError):  # Another writer was quicker, or `create` will say.
                os.mkdir(path)

    def create(self, path: str, *, append: bool = False) -> AbstractContextManager[BinaryIO]:
        """Give the file to write, which will replace any that is at `path`, or be added to it."""
        kind = self.filesystem.get_file_info(encoded(path)).type
        if kind not in (pafs.FileType.File, pafs.FileType.NotFound):
            raise OSError(f"cannot write {path}: it is not a file")
        if kind == pafs.FileType.NotFound:
            self._new.add(path)
        draft = self._local_draft if self.is_local else self._remote_draft
        return draft(path, append and path not in self._new)

    def revise(self, path: str, rewrite: Callable[[pa.NativeFile, BinaryIO], None]) -> None:
        """Let `rewrite` make a new draft of a file from the one that has been written."""
        draft, _ = self._drafts[path]
        with self.filesystem.open_input_file(encoded(draft)) as old, self.create(path) as new:
            rewrite(old, new)
        self._delete(draft)

    def remove(self, path: str) -> None:
        """Have a file deleted once all others have their names, unless it is one of them."""
        self._outdated.add(path)

    @contextmanager
    def _remote_draft(self, path: str, append: bool) -> Iterator[BinaryIO]:
        draft = path.removesuffix(PurePosixPath(path).name) + _draft_name()
        self._undo_with(self._delete, draft)
        with self.filesystem.open_output_stream(draft) as file:
            if append:  # Object stores cannot add to a file.
                with self.filesystem.open_input_stream(path, compression=None) as old:
                    shutil.copyfileobj(old, file)
            yield file
        self._drafts[path] = draft, partial(self.filesystem.move, draft, path)

    @contextmanager
    def _local_draft(self, path: str, append: bool) -> Iterator[BinaryIO]:
        target = os.path.realpath(path) if os.path.islink(path) else path
        if not os.path.isdir(folder := os.path.dirname(target) or os.curdir):
            raise FileNotFoundError(f"cannot write {path}: there is no folder {folder}")
        replaces = path not in self._new
        if replaces and not os.access(target, os.W_OK, effective_ids=True):
            raise PermissionError(f"cannot write {path}: it is read-only")
        draft = os.path.join(folder, _draft_name())
        self._undo_with(os.unlink, draft)
        # Until it has the old file's permissions, nobody else may open the draft.
        opener = partial(os.open, mode=0o600 if replaces else 0o666)
        with _SyncingFile(io.FileIO(draft, "xb", opener=opener)) as file:
            commit: Callable[[str, str], None] = _append_to if append else os.replace
            if replaces and not append and not _copy_access(target, draft):
                commit = _copy_into
            yield file
            if replaces or file.tell() >= _UNSYNCED_BYTES:
                file.finish()
            else:  # Many small files go to the disk sooner together than in turn.
                self._unsynced.add(draft)
        self._drafts[path] = draft, partial(commit, draft, target)

    def _delete(self, path: str) -> None:
        self.filesystem.delete_file(encoded(path))

    def _undo_with(self, action: Callable[..., object], *args: str) -> None:
        def undo() -> None:
            with suppress(OSError):  # The error that ended the transaction is the one to show.
                action(*args)

        self._rollback.callback(undo)


class _SyncingFile(io.BufferedWriter):
    """A file that goes to the disk while it is written, which leaves little to wait for after."""

    def __init__(self, raw: io.FileIO) -> None:
        super().__init__(raw)
        self._syncer, self._unsynced = Workers(1, "gpuops-sync"), 0
        self._sync: Future | None = None

    def write(self, data: Any, /) -> int:
        written = super().write(data)
        self._note(written)
        return written

    def writelines(self, pieces: Iterable[Any], /) -> None:
        """Take few system calls, since after each this thread has to wait for the GIL."""
        self.flush()
        left = deque(memoryview(piece).cast("B") for piece in pieces if len(piece))
        while left:
            written = os.writev(self.fileno(), _first_bytes(left))
            self._note(written)
            while left and written >= len(left[0]):
                written -= len(left.popleft())
            if written:
                left[0] = left[0][written:]

    def finish(self) -> None:
        """Wait until all is on the disk."""
        _flush_to_disk(self)

    def close(self) -> None:
        self._syncer.shutdown()
        super().close()

    def _note(self, written: int) -> None:
        self._unsynced += written
        if self._unsynced >= _UNSYNCED_BYTES and (self._sync is None or self._sync.done()):
            self._sync, self._unsynced = self._syncer.submit(_start_writeback, self.fileno()), 0


def _start_writeback(descriptor: int) -> None:
    """Unlike a sync, this leaves the disk no pause. If it fails, the final sync does the work."""
    _sync_file_range(descriptor, 0, 0, _SYNC_FILE_RANGE_WRITE)


def _first_bytes(pieces: Iterable[memoryview]) -> list[memoryview]:
    """Return what to write in one call: so little that the disk soon has work again."""
    first, room = [], _UNSYNCED_BYTES
    for piece in islice(pieces, _MOST_PIECES):
        first.append(piece[:room])
        if (room := room - len(piece)) <= 0:
            break
    return first


def _draft_name() -> str:
    return f".{secrets.token_hex(8)}.tmp"  # Readers of a folder skip names that start with a dot.


def _copy_access(old: str, new: str) -> bool:
    """Give a file another's owner, group, mode and ACL, or return False if this user may not."""
    wanted, given = os.stat(old), os.stat(new)
    if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        try:
            os.chown(new, wanted.st_uid, wanted.st_gid)
        except OSError:
            return False
    shutil.copystat(old, new)
    return True


def _copy_into(draft: str, target: str) -> None:
    """Overwrite a file in place, which is the only way to keep an owner that is someone else."""
    with open(draft, "rb") as source, open(target, "r+b") as file:
        old_size = os.path.getsize(target)
        try:  # A full disk should stop this before the first old byte is lost.
            os.posix_fallocate(file.fileno(), 0, max(os.path.getsize(draft), 1))
        except OSError:
            file.truncate(old_size)
            raise
        shutil.copyfileobj(source, file)
        file.truncate()
        _flush_to_disk(file)
    os.unlink(draft)


def _append_to(draft: str, target: str) -> None:
    """Add a file to the end of another, wholly or not at all."""
    old_size = os.path.getsize(target)
    try:
        with open(draft, "rb") as source, open(target, "ab") as file:
            shutil.copyfileobj(source, file)
            _flush_to_disk(file)
    except BaseException:
        os.truncate(target, old_size)
        raise
    os.unlink(draft)


def _sync_all(paths: list[str]) -> None:
    def sync(first: int) -> None:
        for path in paths[first::_SYNCING_THREADS]:
            file = os.open(path, os.O_RDONLY)
            try:
                os.fsync(file)
            finally:
                os.close(file)

    with Workers(_SYNCING_THREADS * (len(paths) > 1), "gpuops-sync") as workers:
        list(workers.map(sync, range(min(len(paths), _SYNCING_THREADS))))


def _flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
