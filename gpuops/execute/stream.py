"""Rows that come a batch at a time, and the ways to use them up."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from ..plan.interning import Name
from ..plan.needs import Wanted
from ..runtime.memory.spaces import Space
from ..table.columns.layouts import ChunkedColumn, Column, Loaded
from ..table.columns.loading import load
from ..table.scalar.function import Reach
from .batch import Batch, Operator


class Stream(NamedTuple):
    """A source of one or more batches, and what is done to each. It can be read many times.

    Attributes:
        reach: The widest among the expressions that the operators compute.
        long_source: The same rows in longer batches, as long as the operators keep them all.
    """

    source: Callable[[], Generator[Batch, None, None]]
    operators: tuple[Operator, ...] = ()
    reach: Reach = Reach.ROW
    long_source: Callable[[], Generator[Batch, None, None]] | None = None

    def then(
        self, operator: Operator, reach: Reach = Reach.ROW, keeps_rows: bool = False
    ) -> Stream:
        """Return the stream with one more operator."""
        operators, long_source = (
            (*self.operators, operator),
            self.long_source if keeps_rows else None,
        )
        return Stream(self.source, operators, max(self.reach, reach), long_source)

    def to_be_joined(self) -> Stream:
        """Return the stream for a reader that keeps every row, and so saves nothing by batches."""
        return self._replace(source=self.long_source or self.source)

    def opened(self) -> closing[Generator[Batch, None, None]]:
        """Give the batches, and stop their source when the block ends."""
        return closing(self._batches())

    def _batches(self) -> Generator[Batch, None, None]:
        with closing(self.source()) as batches:
            for batch in batches:
                for operator in self.operators:
                    batch = operator(batch)
                yield batch
                del batch  # or it would outlast the making of the next


def concatenated(batches: Iterable[Batch], names: Wanted, space: Space, home: Space) -> Batch:
    """Join batches into one, whose columns wait in `home` until a step reads them."""
    pieces: dict[Name, list[Loaded]] = {name: [] for name in names}
    size = 0
    for batch in batches:
        size += batch.size
        for name, kept in pieces.items():
            kept += _chunks_in(home, batch.release(name))
        del batch
    columns = {name: load(chunked(pieces.pop(name)), home) for name in names}
    return Batch.of(space, size, columns)


def chunked(chunks: Sequence[Loaded]) -> Column:
    """Return one or more columns as one, to be joined when it is loaded."""
    return chunks[0] if len(chunks) == 1 else ChunkedColumn(tuple(chunks))


def _chunks_in(home: Space, column: Column) -> list[Loaded]:
    """Return a column in `home`. Chunks that are there stay apart, to be joined only once."""
    if type(column) is ChunkedColumn:
        at_home = [x for x in column.chunks if isinstance(x, Loaded) and x.space is home]
        if len(at_home) == len(column.chunks):
            return at_home
    return [load(column, home)]


def leading(
    batches: Iterator[Batch], count: int, names: Wanted, further: int | None
) -> Iterator[Batch]:
    """Yield batches until there are so many rows.

    `further` ones, or else all, are computed too, since their rows may change these or their dtype.
    """
    for batch in batches:
        count -= batch.size
        yield batch
        if count <= 0:
            break
    for batch in islice(batches, further):
        batch.made(names)
