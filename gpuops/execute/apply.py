"""Running one table operation that is no step of a plan, since its columns differ in length."""

from collections.abc import Callable, Sequence
from typing import Any

from ..runtime.launch.placement import Work, place, run_or_spill
from ..runtime.memory.spaces import HOST, Array, Space, to_host
from ..table.columns.layouts import Column, Loaded
from ..table.columns.loading import load


def apply(
    operation: Callable[..., Sequence[Loaded | Array]],
    columns: Sequence[Column],
    bytes_out: int,
    traffic_per_byte: float,
) -> list[Any]:
    """Place the operation, call it on the loaded columns, and bring its results to the host.

    `traffic_per_byte` is its work, in streamed bytes, for each byte that goes in or comes out.
    """
    bytes_in = sum(column.nbytes for column in columns)
    space = place(Work(bytes_in, bytes_out, (bytes_in + bytes_out) * traffic_per_byte)).space

    def run(space: Space) -> list[Any]:
        results = operation(*(load(column, space) for column in columns))
        return [load(each, HOST) if isinstance(each, Loaded) else to_host(each) for each in results]

    return run_or_spill(space, run)
