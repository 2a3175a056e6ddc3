"""The step of a plan that reads a source."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from ....io.reader import PIECE_ROWS, Loader, Piece, Reader, Target, read_ahead
from ....plan.batches import Batched, room_in
from ....plan.costs import STREAM_BYTE, Estimate
from ....plan.expressions import Expression, Reference
from ....plan.frame import Name
from ....plan.functions import WideDecimal
from ....plan.nodes import Extend, Node, Source
from ....runtime.memory.spaces import HOST, Space
from ....runtime.threads.pool import thread_count
from ....table.columns.layouts import ChunkedColumn, FixedColumn, Loaded
from ....table.columns.loading import row_numbers
from .columns import Scanned
from .skipping import pruning_for

# The pieces in a batch. A GPU needs long ones to make up for its launches, and so do many cores.
_GPU_PIECES, _CORE_PIECES = 8, 0.2
_HOST_BATCH_BYTES = 256 << 20
_ASSUMED_ROWS = 1 << 22
_QUIET_SECONDS = 2

_Loaders = dict[Scanned, Loader]
_Prepared = tuple[Piece, dict[str, _Loaders]]


@dataclass(frozen=True, eq=False)
class Scan(Batched):
    """Some of a reader's columns. One that is not `Scanned` holds each row's position in it.

    Attributes:
        unread: The reading that `begun` has started, until a run takes it over.
    """

    reader: Reader
    columns: tuple[Name, ...]
    predicate: Expression | None = None
    unread: list[Iterator[_Prepared]] = field(default_factory=list)

    @property
    def names(self) -> tuple[Name, ...]:
        return self.columns

    def describe(self) -> str:
        labels = [name.label for name in self._scanned]
        left = self.reader.left_to_pyarrow(labels, self._targets(HOST))
        return f"Scan {self.reader.title}" + (
            f" (pyarrow decodes {', '.join(left)})" if left else ""
        )

    def estimate(self, wanted: Set[Name]) -> Estimate:
        size = _ASSUMED_ROWS if self.reader.size is None else self.reader.size
        read = {name: self.reader.width(name.label) for name in wanted if isinstance(name, Scanned)}
        nbytes = int(size * sum(read.values()))
        # Decoding is left out: it takes as long wherever the plan runs.
        return Estimate(size, dict.fromkeys(wanted, 8.0) | read, {}, nbytes, nbytes * STREAM_BYTE)

    def narrowed(self, wanted: Set[Name], predicate: Expression | None) -> Batched:
        columns = tuple(name for name in self.columns if name in wanted)
        return replace(self, columns=columns, predicate=predicate)

    def batches(self, space: Space) -> Iterator[Node]:
        """Yield ever longer batches, so that a plan that needs few rows reads few."""
        held: list[dict[Name, Loaded]] = []
        size = nbytes = wanted = 0
        longest = int(PIECE_ROWS * (_GPU_PIECES if space.on_gpu else _CORE_PIECES * thread_count()))
        for piece, loaders in self._prepared(space):
            if not held:
                most_bytes = room_in(space) / 2 if space.on_gpu else _HOST_BATCH_BYTES
            held.append({name: self._load(name, piece, loaders, space) for name in self.columns})
            size += piece.size
            nbytes += sum(column.nbytes for column in held[-1].values())
            if size >= wanted or nbytes > most_bytes:
                yield self._joined(held, size, space)
                wanted = min(2 * size, longest)
                held, size, nbytes = [], 0, 0
        if held:
            yield self._joined(held, size, space)

    @contextlib.contextmanager
    def begun(self, space: Space) -> Iterator[Batched]:
        if self.reader.size is None:  # A stream's producer may not expect two readers at once.
            yield self
            return
        with self._reading(space) as ahead:
            yield replace(self, unread=[ahead])

    def _prepared(self, space: Space) -> Iterator[_Prepared]:
        reading = contextlib.nullcontext(self.unread.pop()) if self.unread else self._reading(space)
        is_empty = True
        with _progress(self.reader) as show, reading as ahead:
            for piece, loaders in ahead:
                is_empty = False
                yield piece, loaders
                show(piece.start + piece.size)
        if is_empty:
            empty = {name.label: pa.chunked_array([], name.kind) for name in self._scanned}
            piece = Piece(0, 0, lambda _: empty)
            yield piece, {label: task(piece) for label, task in self._tasks(space).items()}

    @property
    def _scanned(self) -> list[Scanned]:
        return [name for name in self.columns if isinstance(name, Scanned)]

    def _reading(self, space: Space) -> contextlib.AbstractContextManager[Iterator[_Prepared]]:
        reader = self.reader.decoding(self._targets(space), space)
        return read_ahead(reader, self._tasks(space), pruning_for(self.predicate, self.reader))

    def _targets(self, space: Space) -> dict[str, Target]:
        forms = Counter(name.label for name in self._scanned)
        targets = {n.label: n.target(space) for n in self._scanned if forms[n.label] == 1}
        return {label: target for label, target in targets.items() if target}

    def _tasks(self, space: Space) -> dict[str, Callable[[Piece], _Loaders]]:
        def prepare(label: str, piece: Piece) -> _Loaders:
            values, is_shared = piece.read(label), self.reader.shares_memory
            return {n: n.prepare(values, space, is_shared=is_shared) for n in forms[label]}

        forms: dict[str, list[Scanned]] = {}  # A column that is wanted in two forms is read once.
        for name in self._scanned:
            forms.setdefault(name.label, []).append(name)
        return {label: partial(prepare, label) for label in forms}

    def _load(self, name: Name, piece: Piece, loaders: dict[str, _Loaders], space: Space) -> Loaded:
        if isinstance(name, Scanned):
            return (piece.decoded.get(name.label) or loaders[name.label].pop(name))()
        return FixedColumn(row_numbers(piece.size, space, piece.start))

    def _joined(self, pieces: Sequence[Mapping[Name, Loaded]], size: int, space: Space) -> Node:
        columns = {name: ChunkedColumn(tuple(p[name] for p in pieces)) for name in self.columns}
        narrowed = (name for name in self._scanned if name.is_short and space.on_gpu)
        return Extend(Source(columns, size), {n: WideDecimal(Reference(n)) for n in narrowed})


@contextlib.contextmanager
def _progress(reader: Reader) -> Iterator[Callable[[int], None]]:
    """Give a function to call with the rows so far. A bar appears once the scan has proved long."""
    started, bar = time.monotonic(), None

    def show(rows: int) -> None:
        nonlocal bar
        if bar is not None:
            bar.update(rows - bar.n)
        elif time.monotonic() - started >= _QUIET_SECONDS:
            from tqdm.auto import tqdm

            bar = tqdm(
                desc=reader.title,
                total=reader.size,
                initial=rows,
                unit=" rows",
                unit_scale=True,
                leave=False,
                disable=None,  # unless on a terminal or in a notebook
            )

    try:
        yield show
    finally:
        if bar is not None:
            bar.close()
