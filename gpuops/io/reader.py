"""What a scan asks of its source, and reading that ahead on all cores."""

import enum
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..runtime.memory.spaces import Space
from ..runtime.threads.pool import thread_count
from ..table.columns.layouts import Loaded
from ..table.groupby.aggregate import FUSED_ROWS
from .workers import Workers

PIECE_ROWS = 5 * FUSED_ROWS // 4  # so that a run of row groups is long enough for fused kernels
_PIECE_BYTES = 128 << 20
_JOINED_BYTES = 32 << 20
_CHUNK_BYTES = 1 << 10  # Arrow's objects for one column of a batch, which may outweigh its rows
_JOBS_A_THREAD = 4


Loader = Callable[[], Loaded]


class Demand(enum.IntEnum):
    """What a plan does with a scan's rows. The more it needs, the less short pieces can save."""

    SOME = 0  # It may stop early.
    ALL = 1
    KEPT = 2  # It holds them all at once, or has a GPU to itself.


class Target(NamedTuple):
    """The column that a scan wants, for a reader that can decode straight to it.

    Attributes:
        kind: The `plain_type` of its values.
        sentinel: Whether NaN or NaT stands for null, in place of a mask.
        is_short: Whether decimals come as the int64 of their digits.
        is_filled: Whether a null is an error, since the source has said that there is none.
        categories: If given, strings come as their positions among these, or -1, of `code_dtype`.
    """

    kind: pa.DataType
    sentinel: bool = False
    is_short: bool = False
    is_filled: bool = False
    categories: pa.Array | None = None
    code_dtype: np.dtype | None = None


class Piece(NamedTuple):
    """`size` rows from row `start` of the source on. Any thread may read columns of them.

    Attributes:
        most_jobs: Among how many jobs it pays to share out its columns.
        decoded: What makes each column that the reader decodes to its `Target`.
        decode: If given, what returns those, on any thread.
    """

    start: int
    size: int
    read_columns: Callable[[Sequence[str]], Mapping[str, pa.ChunkedArray]]
    most_jobs: int = sys.maxsize
    decoded: Mapping[str, Loader] = MappingProxyType({})
    decode: Callable[[], Mapping[str, Loader]] | None = None

    def read(self, name: str) -> pa.ChunkedArray:
        """Read one column."""
        return self.read_columns([name])[name]


Pieces = Generator[Piece, None, None]


class Extent(NamedTuple):
    """For each of some row groups, a column's lowest and highest value, or null."""

    lowest: pa.Array
    highest: pa.Array


# Tells which of these row groups may have a wanted row, given a way to get a column's extent.
Pruning = Callable[[range, Callable[[str], Extent | None]], np.ndarray]


class Reader(ABC):
    """Rows that can be read any number of times.

    Attributes:
        title: What to call them in a plan.
        size: Their number, if that is known before reading.
        shares_memory: Whether the arrays that it gives may be the user's own.
        reads_by_column: Whether one column can be read without paying for the others.
        may_be_endless: Whether reading all of them might never finish.
        parsed_bytes: The text in a row, which is parsed where the plan runs.
        decoding_threads: How many pieces may `decode` at once.
        widened: The columns whose type is not the one that they have in their `origin`.
    """

    title: str
    schema: pa.Schema
    size: int | None = None
    shares_memory = True
    reads_by_column = True
    may_be_endless = False
    parsed_bytes = 0.0
    decoding_threads = 1
    widened: Sequence[str] = ()

    @abstractmethod
    def pieces(self, names: Sequence[str], pruning: Pruning | None) -> Pieces:
        """Yield the rows in order, for reading these columns. Pruning is optional."""

    @cached_property
    def fields(self) -> dict[str, pa.Field]:
        """The schema's fields, which pyarrow would make anew for each look."""
        return dict(zip(self.schema.names, self.schema, strict=True))

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        """Each column's type."""
        return {name: field.type for name, field in self.fields.items()}

    @property
    def can_be_abandoned(self) -> bool:
        """Whether it decodes on other threads, and `abandon` soon ends that."""
        return False

    @property
    def expected_size(self) -> int | None:
        """About the number of rows, if there is anything to go by."""
        return self.size

    def decoding(self, targets: Mapping[str, Target], space: Space, demand: Demand) -> "Reader":
        """Return a reader of the same rows, whose pieces have these `decoded` where it can."""
        return self

    def abandon(self) -> None:  # noqa: B027 (most have nothing to do)
        """Let the pieces of a `decoding` reader fail from now on, since nobody wants them."""

    def left_to_pyarrow(self, names: Sequence[str], targets: Mapping[str, Target]) -> list[str]:
        """Return those of the columns of which pyarrow has to decode some or all rows."""
        return []

    def find_nulls(self, names: Sequence[str]) -> dict[str, bool]:
        """Tell whether each of these columns has a null. Leave out those of which it is unknown."""
        return {name: False for name in names if not self.fields[name].nullable}

    def origin(self, name: str) -> pa.Schema:
        """Return the schema in which a column first appears, whose metadata describes it."""
        return self.schema

    def dictionary(self, name: str) -> pa.Array | None:
        """Return all the values of a dictionary column, if they are known without reading it."""
        return None

    def some_bounds(self, name: str) -> Extent | None:
        """Return a column's bounds in some row groups from all over, if they are at hand."""
        return None

    def is_constant(self, name: str) -> bool:
        """Tell whether a column has one value in each row group."""
        return False

    def width(self, name: str) -> float:
        """Estimate a column's bytes a row."""
        kind = self.types[name]
        is_fixed = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
        return kind.bit_width / 8 if is_fixed else 24

    def packed_width(self, name: str) -> float | None:
        """Estimate a column's stored bytes a row, if our kernels are likely to decode those."""
        return None

    def effort(self, name: str) -> float:
        """Estimate the time to read a column, in any unit that is the same for all."""
        return 1

    def in_hand(self, names: Sequence[str]) -> int:
        """Return how many pieces must be under way to keep all cores busy.

        A piece's columns are read side by side, so one that is slow needs many pieces at once.
        """
        efforts = [self.effort(name) for name in names] or [1]
        return int(thread_count() * max(efforts) / sum(efforts)) + 2

    def reads_ahead(self, names: Sequence[str]) -> bool:
        """Guess whether it pays to have other threads step through the pieces."""
        return self.size is None or self.size > self.piece_rows(names)

    def piece_rows(self, names: Iterable[str], nbytes: float = 0) -> int:
        """Return how many rows of these columns to read at a time. `nbytes` may allow for more."""
        width = max(sum(map(self.width, names)), 1)
        return max(1, min(PIECE_ROWS, int(max(_PIECE_BYTES, nbytes) / width)))


@contextmanager
def read_ahead(
    reader: Reader, tasks: Mapping[str, Callable[[Piece], Any]], pruning: Pruning | None = None
) -> Iterator[Iterator[tuple[Piece, dict[str, Any]]]]:
    """Start on the pieces, and give each with the result of each column's task.

    One thread steps through the pieces, which may block, and a pool runs their tasks. The task
    of a column that a piece has `decoded` is not run.
    """
    names = sorted(tasks, key=reader.effort, reverse=True)
    pieces = reader.pieces(names, pruning)
    is_long = reader.reads_ahead(names)
    feeder = Workers(int(is_long), "gpuops-scan")
    decoders = Workers(reader.decoding_threads * is_long, "gpuops-decode")
    workers = Workers(thread_count(), "gpuops-read")
    most_jobs = _JOBS_A_THREAD * thread_count()

    def run(piece: Piece, share: Sequence[str]) -> dict[str, Any]:
        if len(share) > 1:  # One read for all, which opens a file only once.
            columns = piece.read_columns(share)
            piece = piece._replace(read_columns=lambda _: columns)
        return {name: tasks[name](piece) for name in share}

    def start() -> Callable[[], tuple[Piece, list[Future]]] | None:
        piece = next(pieces, None)
        if piece is None:
            return None
        if decode := piece.decode:
            return decoders.submit(lambda: share_out(piece._replace(decoded=decode()))).result
        shared = share_out(piece)
        return lambda: shared

    def share_out(piece: Piece) -> tuple[Piece, list[Future]]:
        rest = [name for name in names if name not in piece.decoded]
        jobs = min(piece.most_jobs, len(rest), most_jobs)
        return piece, [workers.submit(run, piece, rest[at::jobs]) for at in range(jobs)]

    def finished(queue: deque[Future]) -> Iterator[tuple[Piece, dict[str, Any]]]:
        while started := queue.popleft().result():
            piece, running = started()
            queue.append(feeder.submit(start))
            results: dict[str, Any] = {}
            while running:
                results |= running.pop().result()
            yield piece, results

    try:
        yield finished(deque(feeder.submit(start) for _ in range(reader.in_hand(names))))
    finally:
        reader.abandon()
        feeder.shutdown(cancel_futures=True)
        decoders.shutdown(cancel_futures=True)
        workers.shutdown(cancel_futures=True)
        pieces.close()  # or a traceback would keep its file open


def pieces_of(tables: Iterable[pa.Table], start: int = 0) -> Pieces:
    """Yield consecutive tables as pieces."""
    for table in tables:
        yield Piece(start, len(table), partial(_columns, table))
        start += len(table)


def _columns(table: pa.Table, names: Sequence[str]) -> dict[str, pa.ChunkedArray]:
    return {name: table[name] for name in names}


def joined_batches(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Yield the batches as tables of about this many rows."""
    held: list[pa.RecordBatch] = []
    size = nbytes = 0
    for batch in batches:
        for start in range(0, len(batch), rows):
            held.append(part := batch.slice(start, min(rows, len(batch) - start)))
            size += len(part)
            nbytes += part.get_total_buffer_size() + _CHUNK_BYTES * part.num_columns
            if size >= rows or nbytes >= _JOINED_BYTES:
                yield pa.Table.from_batches(held)
                held, size, nbytes = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)


@contextmanager
def naming(path: str, columns: Sequence[str] = ()) -> Iterator[None]:
    """Let an error in reading a file say which it is, and which columns were being read."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        kind = type(error) if isinstance(error, OSError) else OSError
        listed = " or ".join(map(repr, columns))
        raise kind(f"cannot read {path}: {listed and f'column {listed}: '}{error}") from error
