"""Placing a plan, running it and bringing its result to the host."""

from dataclasses import dataclass

from ..runtime.memory import HOST
from ..runtime.placement import Work, place
from ..table.columns import Loaded
from ..table.loading import load
from .frame import Name
from .nodes import Node


@dataclass(frozen=True, eq=False)
class Table:
    """A plan's result: `size` rows of columns whose arrays are NumPy's.

    What a filter, a sort or an aggregation made is new and writable, and no two columns share
    it, except sorted `RowNumbers`. A `Project` may pass on its child's values and masks.
    """

    columns: dict[Name, Loaded]
    size: int


def work(plan: Node) -> Work:
    """Estimate the bytes that a plan moves and its time on one core."""
    names = set(plan.names)
    estimate = plan.estimate(names)
    return Work(estimate.bytes_in, int(estimate.nbytes(names)), estimate.cpu_seconds)


def collect(plan: Node) -> Table:
    """Run a plan, all of it in one place. Its sources are never changed.

    Raises:
        UnsupportedError: If a step has no kernel for these dtypes or values.
    """
    frame = plan.run(place(work(plan)).space)
    return Table({name: load(frame.release(name), HOST) for name in frame.names}, frame.size)
