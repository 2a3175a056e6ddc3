"""Placing a plan, running it, and bringing its result to the host or keeping it where it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ..plan.dag import Node
from ..plan.interning import Name
from ..plan.nodes import Project, Scan
from ..plan.optimiser import optimise
from ..plan.schema import schema_of
from ..runtime import options
from ..runtime.launch import driver
from ..runtime.launch.placement import Placement, Work, choose, decide, run_or_spill, without_gpu
from ..runtime.memory.gpu import Gpu
from ..runtime.memory.spaces import HOST, Space
from ..table.columns.layouts import Column, FixedColumn, Loaded, RowNumbers
from ..table.columns.loading import load
from .batch import Batch
from .costs import work_of
from .executor import Executor
from .ownership import Owners
from .schedule import Layout, Schedule
from .stream import Stream

Result = TypeVar("Result")

_VALUES_AHEAD = 1 << 27
_layouts: WeakKeyDictionary[Node, Layout] = WeakKeyDictionary()
_runs = 0


@dataclass(frozen=True, eq=False)
class Table:
    """A plan's result: `size` rows of columns whose arrays are NumPy's.

    Attributes:
        lenders: For each column that no step changed, the source's column whose memory it shares.
            All other values are writable and belong to one column alone.
    """

    columns: dict[Name, Loaded]
    size: int
    lenders: Mapping[Name, Name] = field(default_factory=dict)


class Kept(NamedTuple):
    """A plan's result in the `home` where it was computed."""

    columns: dict[Name, Column]
    size: int
    home: Space


def collect(plan: Node, labels: Name = None) -> Table:
    """Run a plan and download its result. Its sources are never changed.

    The column `labels` comes back empty if it is known to be 0, 1, 2 and so on.

    Raises:
        UnsupportedError: If a step has no kernel for these dtypes or values.
    """
    names = names_of(plan)
    return run(plan, names, partial(_downloaded, names=names, labels=labels))


def persist(plan: Node, adopt: Callable[[Kept], Result]) -> Result:
    """Run a plan, on the GPU if there is one, and keep its result there in memory of its own.

    `adopt` takes that result while a GPU may still be at work on it, which hides its own time.
    """
    names = names_of(plan)

    def hold(batch: Batch, layout: Layout) -> Result:
        owners, columns, space = Owners(layout.source_memory), {}, batch.space
        for name, column in zip(names, batch.release_each(names), strict=True):
            kept = column if isinstance(column, RowNumbers) else load(column, space)
            columns[name], _ = owners.claim(kept, may_borrow=False)
        result = adopt(Kept(columns, batch.size, space))
        if isinstance(space, Gpu):
            space.synchronize()  # The next call may come on another stream.
        return result

    return run(plan, names, hold, stays=True)


def run(
    plan: Node,
    names: Sequence[Name],
    finish: Callable[[Batch, Layout], Result],
    *,
    stays: bool = False,
) -> Result:
    """Run a plan for these columns, and `finish` its rows where they are.

    If a GPU's memory runs out, all of that is done again on the CPU.
    """
    global _runs
    _runs += 1
    layout = laid_out(plan, names)

    def run_in(space: Space) -> Result:
        return finish(Executor(Schedule(layout, space)).run_whole(), layout)

    return run_or_spill(decide(placed(layout, stays=stays)).space, run_in)


def runs_so_far() -> int:
    """Return how often any thread has called `run`."""
    return _runs


def streams(plan: Node) -> bool:
    """Whether a plan's result comes in batches, each from one batch of a scan."""
    layout = laid_out(plan, names_of(plan))
    return layout.steps[-1] in Schedule(layout, HOST).streamed


def collect_batches(plan: Node, consume: Callable[[Iterator[Table]], Result]) -> Result:
    """Run a plan, and let `consume` take its result in one or more batches.

    If a GPU's memory runs out, `consume` is called again and gets all batches anew.
    """
    names = names_of(plan)
    layout = laid_out(plan, names)
    download = partial(_downloaded, layout=layout, names=names)

    def run_in(space: Space) -> Result:
        result = Executor(Schedule(layout, space)).run()
        if not isinstance(result, Stream):
            return consume(iter([download(result)]))
        with result.opened() as batches:
            return consume(map(download, batches))

    return run_or_spill(decide(placed(layout)).space, run_in)


def names_of(plan: Node) -> list[Name]:
    """Return the columns that a plan gives."""
    return list(plan.columns if type(plan) is Project or type(plan) is Scan else schema_of(plan))


def laid_out(plan: Node, names: Sequence[Name]) -> Layout:
    """Optimise a plan for these columns. The answer is kept for as long as the plan lives."""
    wanted, layout = set(names), _layouts.get(plan)
    if layout is None or layout.wanted[layout.steps[-1]] != wanted:
        layout = Layout(optimise(plan, wanted), wanted)
        if plan not in layout.steps:  # or it would keep the plan alive
            _layouts[plan] = layout
    return layout


def placed(layout: Layout, *, stays: bool = False) -> Placement:
    """Choose where a plan runs, given whether its result stays there."""
    backend = options.backend()
    for source in layout.sources if backend != "cpu" else ():
        if source.home.on_gpu:
            return Placement(source.home, "its columns are kept on the GPU")
    if backend == "auto" and (stays or driver.is_absent()):
        cause = driver.why_no_gpu()
        return without_gpu(cause) if cause else Placement(driver.current_gpu(), "to stay there")
    return choose(work_of(layout) if backend == "auto" else Work(0, 0, 0))


def _downloaded(batch: Batch, layout: Layout, names: Sequence[Name], labels: Name = None) -> Table:
    owners = Owners(layout.source_memory)
    columns: dict[Name, Any] = {}
    lenders = {}
    for name, column in zip(names, _made_ahead(batch, names), strict=True):
        if labels is not None and name == labels and isinstance(column, RowNumbers):
            column = FixedColumn(np.empty(0, np.int64))
        columns[name], lender = owners.claim(load(column, HOST), may_borrow=True)
        if lender is not None:
            lenders[name] = lender
    return Table(columns, batch.size, lenders)


def _made_ahead(batch: Batch, names: Sequence[Name]) -> Iterator[Column]:
    """Make several columns before one is downloaded, so that uploads overlap with their kernels."""
    has_room = batch.space.on_gpu and options.device_memory_limit() is None
    at_once = max(_VALUES_AHEAD // max(batch.size, 1), 1) if has_room else 1
    for start in range(0, len(names), at_once):
        made = batch.release_each(names[start : start + at_once])
        while made:
            yield made.pop(0)
