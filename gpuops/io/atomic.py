"""Writing files that no reader sees half done."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, Self

import pyarrow.fs as pafs


class Transaction:
    """Files that are written as hidden drafts, and get their names when the `with` block ends.

    If it ends in an error, the drafts and the folders that were made for them are removed.
    """

    def __init__(self, filesystem: pafs.FileSystem | None = None) -> None:
        self.filesystem = filesystem or pafs.LocalFileSystem()
        self._is_local = isinstance(self.filesystem, pafs.LocalFileSystem)
        self._commits: list[Callable[[], object]] = []
        self._rollback = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._rollback:
            if error_type is None:
                for commit in self._commits:
                    commit()
                self._rollback.pop_all()

    def make_folder(self, path: str) -> None:
        """Make a folder, and those above it that are missing."""
        if not self._is_local:
            self.filesystem.create_dir(path)
        elif not (folder := Path(path)).is_dir():
            self.make_folder(str(folder.parent))
            self._undo_with(folder.rmdir)
            folder.mkdir(exist_ok=True)

    def create(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Give the file to write, which will take the place of any that is at `path`."""
        kind = self.filesystem.get_file_info(path).type
        if kind not in (pafs.FileType.File, pafs.FileType.NotFound):
            raise OSError(f"cannot write {path}: it is not a file")
        if kind == pafs.FileType.NotFound:  # For when a later file fails to get its name.
            self._commits.append(partial(self._undo_with, self.filesystem.delete_file, path))
        return self._local_draft(path) if self._is_local else self._remote_draft(path)

    @contextmanager
    def _remote_draft(self, path: str) -> Iterator[BinaryIO]:
        draft = path.removesuffix(PurePosixPath(path).name) + _draft_name()
        self._undo_with(self.filesystem.delete_file, draft)
        with self.filesystem.open_output_stream(draft) as file:
            yield file
        self._commits.append(partial(self.filesystem.move, draft, path))

    @contextmanager
    def _local_draft(self, path: str) -> Iterator[BinaryIO]:
        target = Path(path).resolve()
        if not target.parent.is_dir():
            raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
        replaces = target.exists()
        if replaces and not os.access(target, os.W_OK, effective_ids=True):
            raise PermissionError(f"cannot write {path}: it is read-only")
        draft = target.with_name(_draft_name())
        self._undo_with(draft.unlink)
        # Until it has the old file's permissions, nobody else may open the draft.
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if replaces else 0o666)) as file:
            can_rename = not replaces or _copy_access(target, draft)
            yield file
            _flush_to_disk(file)
        self._commits.append(partial(os.replace if can_rename else _copy_into, draft, target))

    def _undo_with(self, action: Callable[..., object], *args: str) -> None:
        def undo() -> None:
            with suppress(OSError):  # The error that ended the transaction is the one to show.
                action(*args)

        self._rollback.callback(undo)


def _draft_name() -> str:
    return f".{secrets.token_hex(8)}.tmp"  # Readers of a folder skip names that start with a dot.


def _copy_access(old: Path, new: Path) -> bool:
    """Give a file another's owner, group, mode and ACL, or return False if this user may not."""
    wanted, given = old.stat(), new.stat()
    if (wanted.st_uid, wanted.st_gid) != (given.st_uid, given.st_gid):
        try:
            os.chown(new, wanted.st_uid, wanted.st_gid)
        except OSError:
            return False
    shutil.copystat(old, new)
    return True


def _copy_into(draft: Path, target: Path) -> None:
    """Overwrite a file in place, which is the only way to keep an owner that is someone else."""
    with draft.open("rb") as source, target.open("r+b") as file:
        old_size = target.stat().st_size
        try:  # A full disk should stop this before the first old byte is lost.
            os.posix_fallocate(file.fileno(), 0, max(draft.stat().st_size, 1))
        except OSError:
            file.truncate(old_size)
            raise
        shutil.copyfileobj(source, file)
        file.truncate()
        _flush_to_disk(file)
    draft.unlink()


def _flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
