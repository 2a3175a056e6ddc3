"""The rows of several files as one stream of bytes."""

import contextlib
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import fs

from ...paths import encoded
from ...positional import read_parts
from ...reader import naming
from .dialect import Dialect, IrregularError
from .preamble import Preamble, find_preamble, lines

_START_BYTES, _LONGEST_PREAMBLE = 1 << 16, 1 << 24
_FEWEST_SHARED_BYTES = 2 << 20

# Fills as much of an array as it can, and returns how much that is: 0 only at the end.
Fill = Callable[[np.ndarray], int]


class CsvFile(NamedTuple):
    """A file, and pyarrow's name for its codec if it is compressed."""

    filesystem: fs.FileSystem
    path: str
    codec: str | None = None

    @property
    def is_read_by_all_threads(self) -> bool:
        """Whether it is local and not compressed."""
        return self.codec is None and isinstance(self.filesystem, fs.LocalFileSystem)

    @contextlib.contextmanager
    def open(self) -> Iterator[Fill]:
        """Give what reads the text from its start on."""
        with naming(self.path):
            if self.is_read_by_all_threads:
                with open(self.path, "rb", buffering=0) as file:
                    yield lambda into: _fill_from_local(file.fileno(), into)
            else:
                with self.filesystem.open_input_stream(encoded(self.path), self.codec) as stream:
                    yield partial(_expand, stream) if self.codec else stream.readinto


def _expand(stream: pa.NativeFile, into: np.ndarray) -> int:
    try:
        return stream.readinto(into)
    except OSError as error:  # Python's own codecs accept more, such as padding at the end.
        raise IrregularError(f"compressed data that pyarrow refuses ({error})") from error


def _fill_from_local(file: int, into: np.ndarray) -> int:
    if len(into) < _FEWEST_SHARED_BYTES:
        return os.readv(file, [into.data])
    offset = os.lseek(file, 0, os.SEEK_CUR)
    size = max(min(len(into), os.fstat(file).st_size - offset), 0)
    read_parts(into[:size], np.array([[file, offset, size]]))
    os.lseek(file, size, os.SEEK_CUR)
    return size


def read_start(fill: Fill, dialect: Dialect, *, with_a_row: bool = False) -> tuple[bytes, Preamble]:
    """Read a file's preamble and some more. At the file's end, a line feed is added."""
    start = b""
    while len(start) <= _LONGEST_PREAMBLE:
        more = np.empty(max(len(start), _START_BYTES), np.uint8)
        count = fill(more)
        start += more[:count].tobytes() if count else b"\n"
        preamble = find_preamble(start, dialect)
        if preamble and (
            not with_a_row or any(row[1] for row in lines(start, preamble.size, dialect))
        ):
            return start, preamble
        if not count:
            break
    raise IrregularError("a header or a first row that is missing or irregular")


class Rows:
    """Reads what follows each file's preamble, with a line feed between two files."""

    def __init__(self, files: Sequence[CsvFile], dialect: Dialect) -> None:
        self._files, self._dialect = files, dialect
        self._parts = self._all_parts()
        self._part: np.ndarray | Fill = np.empty(0, np.uint8)

    def fill(self, into: np.ndarray) -> int:
        """Fill an array, or its start if the last file ends. Return the number of bytes."""
        done = 0
        while done < len(into):
            if isinstance(self._part, np.ndarray):
                count = min(len(self._part), len(into) - done)
                into[done : done + count], self._part = self._part[:count], self._part[count:]
            else:
                try:
                    count = self._part(into[done:])
                except Exception as error:
                    self._parts.throw(error)  # for the open file to add its name
            done += count
            if not count:
                if (part := next(self._parts, None)) is None:
                    self._part = np.empty(0, np.uint8)
                    break
                self._part = part
        return done

    def close(self) -> None:
        """Close the file that is open."""
        self._parts.close()

    def _all_parts(self) -> Generator[np.ndarray | Fill, None, None]:
        for file in self._files:
            with file.open() as fill:
                start, preamble = read_start(fill, self._dialect)
                if preamble.header != self._dialect.header_text:
                    raise IrregularError(f"another header in {file.path}")
                yield np.frombuffer(start, np.uint8, offset=preamble.size)
                yield fill
            yield np.frombuffer(b"\n", np.uint8)
