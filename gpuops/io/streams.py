"""The reader of an Arrow stream."""

import contextlib
import itertools
import multiprocessing
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from typing import IO, Any

import pyarrow as pa

from .reader import Pieces, Pruning, Reader, joined_batches, pieces_of

_SPOOLED_IN_MEMORY = 128 << 20
_LONGEST_READ = 1 << 30  # One system call gives less than 2 GiB.


class StreamReader(Reader):
    """A stream, whose rows are kept as they pass: a plan may have to start again.

    Only the process that was given the stream reads it, for it may come from a file or a socket
    that a fork would share. A forked child asks its parent for the rows that it has not inherited.
    """

    title = "an Arrow stream"
    reads_by_column = False
    may_be_endless = True

    def __init__(self, source: Any) -> None:
        stream = pa.RecordBatchReader.from_stream(source)
        self.schema = stream.schema
        _require_spoolable(self.schema)
        self._unread = joined_batches(stream, self.piece_rows(self.schema.names))
        self._spool = _Spool()
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._parent: Connection | None = None
        self._has_ended = False
        _READERS.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        batches = [batch for table in self._tables() for batch in table.to_batches()]
        return StreamReader, (pa.Table.from_batches(batches, self.schema),)

    def pieces(self, names: Sequence[str], pruning: Pruning | None) -> Pieces:
        return pieces_of(self._tables())

    def _tables(self) -> Iterator[pa.Table]:
        messages = itertools.takewhile(len, map(self._message, itertools.count()))
        return (pa.ipc.open_stream(message).read_all() for message in messages)

    def _message(self, position: int) -> bytes:
        """Return one table in Arrow's IPC format, or after the last one nothing."""
        with self._lock:
            if position < len(self._spool):
                return self._spool[position]
            if self._failure is not None:  # What follows a failure would pass for the end.
                raise self._failure
            if self._has_ended:
                return b""
            try:
                return self._read_on() if self._parent is None else _ask(self._parent, position)
            except BaseException as failure:
                self._failure = failure
                raise

    def _read_on(self) -> bytes:
        table = next(self._unread, None)
        if table is None:
            self._has_ended, self.may_be_endless = True, False
            return b""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, self.schema) as writer:
            writer.write_table(table)
        self._spool.append(message := sink.getvalue())
        return message

    def _serve(self, child: Connection) -> None:
        with child, contextlib.suppress(EOFError, OSError):  # until the child ends
            while True:
                position = child.recv()
                try:
                    answer: bytes | str = bytes(self._message(position))
                except Exception as error:
                    answer = repr(error)
                child.send(answer)


def _require_spoolable(schema: pa.Schema) -> None:
    """From Arrow's IPC format, a dictionary of extension values comes back as its bare codes."""
    for name, kind in zip(schema.names, schema.types, strict=True):
        if pa.types.is_dictionary(kind) and isinstance(kind.value_type, pa.BaseExtensionType):
            raise TypeError(
                f"the categories of {name!r} are of an extension type, which a stream cannot keep; "
                "read it into a Table first"
            )


def _ask(parent: Connection, position: int) -> bytes:
    try:
        parent.send(position)
        answer = parent.recv()
    except (EOFError, OSError):
        answer = "the process that reads it has ended"
    if isinstance(answer, str):
        raise OSError(f"cannot read the stream: {answer}")
    return answer


class _Spool:
    """Messages, of which the first stay in memory and the rest go to a temporary file."""

    def __init__(self) -> None:
        self._messages: list[Any] = []  # each itself, or its offset and length in the file
        self._nbytes = 0
        self._file: IO[bytes] | None = None

    def __len__(self) -> int:
        return len(self._messages)

    def __getitem__(self, position: int) -> Any:
        message = self._messages[position]
        if self._file is None or not isinstance(message, tuple):
            return message
        # Forked processes share the file's position, so it must not be moved.
        offset, length = message
        blocks = range(offset, offset + length, _LONGEST_READ)
        sizes = ((at, min(_LONGEST_READ, offset + length - at)) for at in blocks)
        return b"".join(os.pread(self._file.fileno(), size, at) for at, size in sizes)

    def append(self, message: pa.Buffer) -> None:
        self._nbytes += len(message)
        if self._nbytes <= _SPOOLED_IN_MEMORY:
            self._messages.append(message)
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        offset, unwritten = self._file.tell(), memoryview(message)
        while unwritten:  # Unbuffered, or a forked child could write the same bytes again.
            unwritten = unwritten[self._file.write(unwritten) :]
        self._messages.append((offset, len(message)))


_READERS: weakref.WeakSet[StreamReader] = weakref.WeakSet()
_SERVED: weakref.WeakSet[Connection] = weakref.WeakSet()
_forking = threading.local()


def _before_fork() -> None:
    unfinished = [reader for reader in _READERS if not reader._has_ended]
    _forking.pipes = [(reader, *multiprocessing.Pipe()) for reader in unfinished]


def _after_fork_in_parent() -> None:
    for reader, ours, theirs in vars(_forking).pop("pipes", ()):
        theirs.close()
        _SERVED.add(ours)
        threading.Thread(
            target=reader._serve, args=(ours,), name="gpuops-stream", daemon=True
        ).start()


def _after_fork_in_child() -> None:
    for reader in _READERS:
        reader._lock = threading.Lock()  # A thread of the parent may have held it.
    for connection in _SERVED:  # or a sibling would not see the parent end
        connection.close()
    for reader, theirs, ours in vars(_forking).pop("pipes", ()):
        theirs.close()
        reader._parent = ours


os.register_at_fork(
    before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child
)
