"""Reading a scan's rows in batches, on all cores and ahead of the steps that use them."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa

from ..io import reader as readers
from ..io.reader import Demand, Loader, Piece, Reader, Target, read_ahead
from ..io.scan_columns import ScanColumn
from ..plan.expressions import Reference, call
from ..plan.interning import Name
from ..plan.nodes import Extend, Scan
from ..runtime.memory.spaces import Space
from ..runtime.threads.pool import thread_count
from ..table.columns.layouts import FixedColumn, Loaded
from ..table.columns.loading import row_numbers
from ..table.scalar.decimals import WIDE_DECIMAL
from .batch import Batch
from .budget import spare_bytes
from .operators.projecting import project
from .row_group_pruning import pruning_for
from .stream import chunked

# The pieces in a batch. A GPU needs long ones to make up for its launches, and so do many cores.
_GPU_PIECES, _CORE_PIECES = 8, 0.2
_QUIET_SECONDS = 2

_Loaders = dict[str, dict[ScanColumn, Loader]]
_Prepared = Generator[tuple[Piece, _Loaders], None, None]


def scan(step: Scan, space: Space, demand: Demand) -> Generator[Batch, None, None]:
    """Yield ever longer batches, so that a plan that needs few rows reads few."""
    reader = step.reader.decoding(targets_of(step), space, demand)
    return batches_of(step, prepared(step, reader, space), space)


def batches_of(step: Scan, pieces: _Prepared, space: Space) -> Generator[Batch, None, None]:
    """Yield the batches that a scan's `prepared` pieces make."""
    narrow = (name for name in step.stored if name.is_short)
    widen = project(Extend(step, {name: call(WIDE_DECIMAL, Reference(name)) for name in narrow}))
    pieces_a_batch = _GPU_PIECES if space.on_gpu else _CORE_PIECES * thread_count()
    longest = int(readers.PIECE_ROWS * pieces_a_batch)
    held: list[dict[Name, Loaded]] = []
    size = nbytes = wanted = 0
    with contextlib.closing(pieces):
        for piece, loaders in pieces:
            held.append({name: _loaded(name, piece, loaders, space) for name in step.columns})
            size += piece.size
            nbytes += sum(column.nbytes for column in held[-1].values())
            is_worth_no_copy = piece.size > readers.PIECE_ROWS and not space.on_gpu
            is_long = size >= wanted or is_worth_no_copy
            if len(held) == 1 and not is_long:  # Asking a GPU is slow, so each batch asks once.
                most_bytes = spare_bytes(space)
            if is_long or nbytes > most_bytes:
                yield widen(_joined(held, size, space))
                wanted = min(2 * size, longest)
                held, size, nbytes = [], 0, 0
    if held:
        yield widen(_joined(held, size, space))


def targets_of(step: Scan) -> dict[str, Target]:
    """Return what the reader may decode each column to, unless it is wanted in several forms."""
    forms = Counter(name.label for name in step.stored)
    targets = {name.label: name.target() for name in step.stored if forms[name.label] == 1}
    return {label: target for label, target in targets.items() if target}


def prepared(step: Scan, reader: Reader, space: Space) -> _Prepared:
    """Yield each piece with its columns as far as the readers' threads take them. There is one."""
    is_empty = True

    def prepare(label: str, piece: Piece) -> dict[ScanColumn, Loader]:
        values, is_shared = piece.read(label), reader.shares_memory
        return {each: each.prepare(values, space, is_shared=is_shared) for each in forms[label]}

    forms: dict[str, list[ScanColumn]] = {}  # A column that is wanted in two forms is read once.
    for column in step.stored:
        forms.setdefault(column.label, []).append(column)
    tasks = {label: partial(prepare, label) for label in forms}
    pruning = pruning_for(step)
    with _progress(reader) as show, read_ahead(reader, tasks, pruning) as pieces:
        for piece, loaders in pieces:
            is_empty = False
            yield piece, loaders
            show(piece.start + piece.size)
    if is_empty:
        empty = {column.label: pa.chunked_array([], column.kind) for column in step.stored}
        piece = Piece(0, 0, lambda _: empty)
        yield piece, {label: task(piece) for label, task in tasks.items()}


def _loaded(name: Name, piece: Piece, loaders: _Loaders, space: Space) -> Loaded:
    if isinstance(name, ScanColumn):
        return (piece.decoded.get(name.label) or loaders[name.label].pop(name))()
    return FixedColumn(row_numbers(piece.size, space, piece.start))


def _joined(pieces: Sequence[Mapping[Name, Loaded]], size: int, space: Space) -> Batch:
    columns = {name: chunked([each[name] for each in pieces]) for name in pieces[0]}
    return Batch.of(space, size, columns)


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
