"""Reading a plan's larger tables onto a GPU from the start, while it works on the others."""

from collections.abc import Generator
from concurrent.futures import Future
from contextlib import closing
from typing import NamedTuple, Self

from ..io.reader import Demand, Reader
from ..io.workers import Workers
from ..plan.dag import Node
from ..plan.estimates import estimate_of
from ..plan.expressions import all_of, conjuncts
from ..plan.nodes import Scan
from ..runtime.memory.spaces import Space
from .batch import Batch
from .budget import spare_bytes
from .row_group_pruning import pruning_for
from .scanning import batches_of, prepared, scan, targets_of
from .schedule import Layout

_FEWEST_BYTES = 16 << 20  # Less is read in the time that it takes to hand it to a thread.
_THREADS = 2  # One has the bus while the other decodes.


class _Started(NamedTuple):
    reader: Reader
    pieces: Future


class EarlyScans:
    """The scans that are under way. None outlives the `with` block."""

    def __init__(self) -> None:
        self._workers, self._started = Workers(_THREADS, "gpuops-scan"), dict[Node, _Started]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for reader, _pieces in self._started.values():
            reader.abandon()
        self._workers.shutdown(cancel_futures=True)

    def start(self, layout: Layout, space: Space) -> None:
        """Start those that fit together. The short come first, as the sides that joins build."""
        scans = [step for step in layout.steps if isinstance(step, Scan)]
        if len(scans) < 2:
            return
        sizes = {step: estimate_of(step).nbytes(step.columns) for step in scans}
        room = spare_bytes(space)
        for step in sorted(scans, key=sizes.__getitem__):
            if _FEWEST_BYTES <= sizes[step] <= room:
                reader = step.reader.decoding(targets_of(step), space, Demand.KEPT)
                if reader.can_be_abandoned:
                    pieces = prepared(_without_subqueries(step), reader, space)
                    self._started[step] = _Started(reader, self._workers.submit(list, pieces))
                    room -= sizes[step]

    def scan(
        self, step: Node, ready: Scan, space: Space, demand: Demand
    ) -> Generator[Batch, None, None]:
        """Yield a scan's batches, given the same step with the results of its subqueries."""
        if started := self._started.get(step):
            reader, pieces = started
            if step.inputs and not pieces.done() and _skips_most(ready, reader):
                reader.abandon()
            # What has failed may lie in rows that are now known to be unwanted.
            has_failed = pieces.exception() is not None
            del self._started[step]
            if not has_failed:
                found = pieces.result()
                return (
                    yield from batches_of(ready, (found.pop(0) for _ in range(len(found))), space)
                )
        yield from scan(ready, space, demand)


def _without_subqueries(step: Scan) -> Scan:
    if step.predicate is None or not step.inputs:
        return step
    known = [each for each in conjuncts(step.predicate) if not each.subplans]
    return Scan(step.reader, step.columns, all_of(known) if known else None)


def _skips_most(step: Scan, reader: Reader) -> bool:
    with closing(reader.pieces([], pruning_for(step))) as pieces:
        return 2 * sum(piece.size for piece in pieces) < (reader.size or 0)
