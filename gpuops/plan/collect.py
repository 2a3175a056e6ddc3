"""Placing a plan, running it, and bringing its result to the host or keeping it where it is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..runtime import options
from ..runtime.launch import driver
from ..runtime.launch.placement import Placement, Work, choose, decide, run_or_spill, without_gpu
from ..runtime.memory.spaces import HOST, Space
from ..table.columns.layouts import Column, FixedColumn, Loaded, RowNumbers
from ..table.columns.loading import load
from .batches import InBatches, hold
from .cutting import batched, in_batches
from .frame import Frame, Name
from .nodes import Node, Source
from .rewrites import optimise

Result = TypeVar("Result")

_VALUES_AHEAD = 1 << 27


@dataclass(frozen=True, eq=False)
class Table:
    """A plan's result: `size` rows of columns whose arrays are NumPy's.

    What a step made is new and writable, and no two columns share their values. A source's
    column that no step changed may be passed on in the same memory.
    """

    columns: dict[Name, Loaded]
    size: int


def collect(plan: Node, labels: Name = None) -> Table:
    """Run a plan and download its result. Its sources are never changed.

    The column `labels` comes back empty if it is known to be 0, 1, 2 and so on.

    Raises:
        UnsupportedError: If a step has no kernel for these dtypes or values.
    """

    def download(steps: Node, space: Space) -> Table:
        return _downloaded(steps.run(space), plan.names, labels)

    return _run(plan, download, stays=False)


def streams(plan: Node) -> bool:
    """Whether a plan's result comes in batches, each from one batch of a scan."""
    names = set(plan.names)
    return isinstance(in_batches(optimise(plan, names), names, HOST), InBatches)


def collect_batches(plan: Node, consume: Callable[[Iterator[Table]], Result]) -> Result:
    """Run a plan that `streams`, and let `consume` take the batches, of which there is one or more.

    If a GPU's memory runs out, `consume` is called again and gets all batches anew.
    """

    def run(steps: Node, space: Space) -> Result:
        assert isinstance(steps, InBatches)
        with closing(steps.frames(space)) as frames:
            return consume(map(partial(_downloaded, names=plan.names), frames))

    return _run(plan, run, stays=False)


def persist(plan: Node) -> Source:
    """Run a plan, on the GPU if there is one, and keep its result there."""
    names = set(plan.names)
    return _run(plan, lambda steps, space: hold(steps.run(space), names), stays=True)


def placed(plan: Node, *, stays: bool = False) -> Placement:
    """Choose where a plan runs, given whether its result stays there."""
    backend = options.backend()
    homes = (step.home for step in plan.walk() if isinstance(step, Source))
    if backend != "cpu" and (home := next((each for each in homes if each.on_gpu), None)):
        return Placement(home, "its columns are kept on the GPU")
    if backend == "auto" and stays:
        cause = driver.why_no_gpu()
        return without_gpu(cause) if cause else Placement(driver.current_gpu(), "to stay there")
    return choose(work(plan))


def work(plan: Node) -> Work:
    """Estimate the bytes that a plan moves and its traffic."""
    names = set(plan.names)
    estimate = plan.estimate(names)
    bytes_out = int(estimate.nbytes(names))
    return Work(estimate.bytes_in, bytes_out, estimate.traffic, is_divisible=True)


def _run(plan: Node, finish: Callable[[Node, Space], Result], *, stays: bool) -> Result:
    names = set(plan.names)
    plan = optimise(plan, names)
    space = decide(placed(plan, stays=stays)).space

    def run(space: Space) -> Result:
        with batched(plan, names, space) as steps:
            return finish(steps, space)

    return run_or_spill(space, run)


def _downloaded(frame: Frame, names: Sequence[Name], labels: Name = None) -> Table:
    def loaded(name: Name, column: Column) -> Loaded:
        is_implied = labels is not None and name == labels and isinstance(column, RowNumbers)
        return FixedColumn(np.empty(0, np.int64)) if is_implied else load(column, HOST)

    columns = _unshared(map(loaded, names, _made_ahead(frame, names)))
    return Table(dict(zip(names, columns, strict=True)), frame.size)


def _made_ahead(frame: Frame, names: Sequence[Name]) -> Iterator[Column]:
    """Make several columns before one is downloaded, so that uploads overlap with their kernels."""
    has_room = frame.space.on_gpu and options.device_memory_limit() is None
    at_once = max(_VALUES_AHEAD // max(frame.size, 1), 1) if has_room else 1
    for start in range(0, len(names), at_once):
        made = [frame.release(name) for name in names[start : start + at_once]]
        while made:
            yield made.pop(0)


def _unshared(columns: Iterator[Loaded]) -> Iterator[Loaded]:
    """Copy values that an earlier column has too, for a write to one would show in both."""
    seen: dict[int, Any] = {}
    for column in columns:
        if isinstance(column, FixedColumn):
            values = np.asarray(column.values)
            address = values.__array_interface__["data"][0]
            if address in seen:
                column = replace(column, values=values.copy())
            seen[address] = values
        yield column
