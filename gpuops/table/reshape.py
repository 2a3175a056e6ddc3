"""From long to wide: a cell for each pair of two numbers, or a column of flags for each code."""

import numpy as np

from ..device import unchecked
from ..runtime.capacity import require_room
from ..runtime.errors import UnsupportedError
from ..runtime.language.core import Items, Scalar, choose, device, struct
from ..runtime.launch.kernels import for_each
from ..runtime.memory.spaces import HOST, Array, Space, space_of
from ..thread.iterators import Constant, Transform, copy_item
from ..thread.operators import add

_RUN = 1 << 10


def require_room_for_table(space: Space, height: int, width: int, row_bytes: int) -> None:
    """Raise a MemoryError with the shape of a result that fits neither here nor on the host."""
    for each in dict.fromkeys([HOST, space]):
        require_room(each, height * row_bytes, f"a result of {height:,} rows and {width:,} columns")


def cell_rows(rows: Array, columns: Items, height: int, width: int) -> Array:
    """Return, column after column, the int64 position that has each cell's two numbers, or -1.

    Raises:
        UnsupportedError: If two positions have the same.
    """
    size, cells = len(rows), space_of(rows).empty(height * width, np.int64)
    for_each(copy_item, len(cells), Constant(np.int64(-1)), cells)
    for_each(_claim_cell, size, rows, columns, height, cells, cost=4)
    if unchecked.reduce(Transform(_is_claimed, cells), len(cells), add) < size:
        raise UnsupportedError("labels that repeat")
    return cells


def gather_or_fill(values: Array, rows: Array, fill: np.generic) -> Array:
    """Return `values[rows]` in the dtype of `fill`, which stands wherever a row is negative."""
    return unchecked.materialize(_OrFill(values, rows, fill, type(fill)), len(rows), cost=3)


def indicators(codes: Array, first: int, count: int, dtype: np.dtype) -> Array:
    """Return, for each of `count` codes from the `first` on, a column of 1 where a row has it."""
    space, size = space_of(codes), len(codes)
    out, run = space.empty(size * count, dtype), 1 if space.on_gpu else _RUN
    runs = -(-size // run)
    for_each(_flag_run, runs * count, codes, size, runs, run, first, out, cost=run / 8)
    return out


@device
def _claim_cell(i: int, rows: Items, columns: Items, height: int, cells: Items) -> None:
    cells[np.int64(columns[i]) * height + np.int64(rows[i])] = i


@device
def _is_claimed(row: np.int64) -> np.int64:
    return np.int64(row >= 0)


@struct
class _OrFill:
    values: Items
    rows: Items
    fill: Scalar
    scalar_type: type

    def __getitem__(self, i: int) -> Scalar:
        row = self.rows[i]
        return choose(row < 0, self.fill, self.scalar_type(self.values[max(row, 0)]))


@device
def _flag_run(i: int, codes: Items, size: int, runs: int, run: int, first: int, out: Items) -> None:
    column, start = i // runs, i % runs * run
    for row in range(start, min(start + run, size)):
        out[column * size + row] = codes[row] == first + column
