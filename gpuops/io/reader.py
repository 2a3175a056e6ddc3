"""What a scan asks of its source, and reading that ahead on all cores."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..runtime.threads.pool import thread_count
from ..table.groupby.aggregate import FUSED_ROWS

PIECE_ROWS = 5 * FUSED_ROWS // 4  # so that a run of row groups is long enough for fused kernels
_PIECE_BYTES = 128 << 20


class Piece(NamedTuple):
    """`size` rows from row `start` of the source on. Any thread may `read` a column of them."""

    start: int
    size: int
    read: Callable[[str], pa.ChunkedArray]


Pieces = Generator[Piece, None, None]


class Extent(NamedTuple):
    """For each of some parts of a source, a column's lowest and highest value, or null."""

    lowest: pa.Array
    highest: pa.Array


# Tells which of a number of parts may have a wanted row, given a way to get a column's extent.
Sieve = Callable[[int, Callable[[str], Extent | None]], np.ndarray]


class Reader(ABC):
    """Rows that can be read any number of times.

    Attributes:
        title: What to call them in a plan.
        size: Their number, if that is known before reading.
        shares_memory: Whether the arrays that it gives may be the user's own.
        reads_by_column: Whether one column can be read without paying for the others.
    """

    title: str
    schema: pa.Schema
    size: int | None = None
    shares_memory = True
    reads_by_column = True

    @abstractmethod
    def pieces(self, names: Sequence[str], sieve: Sieve | None) -> Pieces:
        """Yield the rows in order, for reading these columns. The sieve may be ignored."""

    def has_nulls(self, name: str) -> bool | None:
        """Tell whether a column has a null, or return None if only reading it can tell."""
        return None if self.schema.field(name).nullable else False

    def is_constant(self, name: str) -> bool:
        """Tell whether a column has one value in each part that a sieve is asked about."""
        return False

    def width(self, name: str) -> float:
        """Estimate a column's bytes a row."""
        kind = self.schema.field(name).type
        is_fixed = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
        return kind.bit_width / 8 if is_fixed else 24

    def effort(self, name: str) -> float:
        """Estimate the time to read a column, in any unit that is the same for all."""
        return 1

    def in_hand(self, names: Sequence[str]) -> int:
        """Return how many pieces must be under way to keep all cores busy.

        A piece's columns are read side by side, so one that is slow needs many pieces at once.
        """
        efforts = [self.effort(name) for name in names] or [1]
        return int(thread_count() * max(efforts) / sum(efforts)) + 2

    def piece_rows(self, names: Iterable[str]) -> int:
        """Return how many rows of these columns to read at a time."""
        return max(1, min(PIECE_ROWS, int(_PIECE_BYTES / max(sum(map(self.width, names)), 1))))


@contextmanager
def read_ahead(
    reader: Reader, tasks: Mapping[str, Callable[[Piece], Any]], sieve: Sieve | None = None
) -> Iterator[Iterator[tuple[Piece, dict[str, Any]]]]:
    """Start on the pieces, and give each with the result of each column's task.

    One thread steps through the pieces, which may block, and a pool runs their tasks.
    """
    names = sorted(tasks, key=reader.effort, reverse=True)
    pieces = reader.pieces(names, sieve)
    feeder = ThreadPoolExecutor(1, "gpuops-scan")
    workers = ThreadPoolExecutor(thread_count(), "gpuops-read")

    def start() -> tuple[Piece, dict[str, Future]] | None:
        piece = next(pieces, None)
        return piece and (piece, {name: workers.submit(tasks[name], piece) for name in names})

    def finished(queue: deque[Future]) -> Iterator[tuple[Piece, dict[str, Any]]]:
        while started := queue.popleft().result():
            queue.append(feeder.submit(start))
            piece, running = started
            yield piece, {name: running.pop(name).result() for name in names}

    try:
        yield finished(deque(feeder.submit(start) for _ in range(reader.in_hand(names))))
    finally:
        feeder.shutdown(cancel_futures=True)
        workers.shutdown(cancel_futures=True)
        pieces.close()  # or a traceback would keep its file open


def pieces_of(tables: Iterable[pa.Table], start: int = 0) -> Pieces:
    """Yield consecutive tables as pieces."""
    for table in tables:
        yield Piece(start, len(table), table.column)
        start += len(table)


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Let an error in reading a file say which it is."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        kind = type(error) if isinstance(error, OSError) else OSError
        raise kind(f"cannot read {path}: {error}") from error
