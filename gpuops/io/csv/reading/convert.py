"""From a block's text to columns, in either space.

All columns of one form are read by one launch, and the host waits once, to hear how that went.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ....runtime.language import atomic
from ....runtime.language.core import Items, Scalar, device, item_type, static, struct
from ....runtime.launch.kernels import for_each
from ....runtime.memory.gpu import Gpu
from ....runtime.memory.spaces import Array, Space, to_host
from ....table.columns.layouts import FixedColumn, Loaded
from ....table.columns.strings import copy_strings
from ....thread.parsing.text import MISSING, PARSED, REJECTED, UNSURE
from ....thread.strings import Strings
from .census import Census
from .dialect import Dialect, IrregularError
from .fields import IRREGULARITIES, Fields, find_fields, note
from .forms import TEXT, Form, Halves, parser_of
from .missing import Missing, MissingTest, missing_test

_ALIGNMENT = 16
# The threads that take consecutive runs of rows in one column, and the rows in a run.
_GPU_SHAPE, _CPU_SHAPE = (32, 1), (1, 256)
_FIELD_NANOSECONDS = 6


class Request(NamedTuple):
    """A column to read. One that is not kept is only checked."""

    position: int
    form: Form
    missing: Missing
    is_kept: bool = False


class Report(NamedTuple):
    """How reading a column went.

    Attributes:
        failed_row: The first that does not have the form, if any. Nothing else counts then.
        is_unsure: Whether another parser might have read that row in this form.
    """

    has_values: bool
    has_missing: bool
    failed_row: int | None
    is_unsure: bool
    column: Loaded | None


class Converter:
    """Reads blocks of `width` columns in one space, where it keeps the parsers' tables."""

    def __init__(self, dialect: Dialect, width: int, space: Space) -> None:
        self._dialect, self._width, self._space = dialect, width, space
        self._tools: dict[tuple[Form, Missing], tuple[Callable, MissingTest]] = {}

    def cut(self, data: Array, census: Census) -> Fields:
        """Start on finding the fields of a text."""
        return find_fields(data, census, self._dialect, self._width, self._space.zeros(1, np.int64))

    def convert(self, fields: Fields, requests: Sequence[Request]) -> list[Report]:
        """Read columns, each at most once as `TEXT`. Raise IrregularError if the block is so."""
        groups: dict[tuple[Form, Missing], list[int]] = {}
        for at, request in sorted(enumerate(requests), key=lambda each: not each[1].is_kept):
            groups.setdefault((request.form, request.missing), []).append(at)
        order = [at for group in groups.values() for at in group]
        # After the block's notes come a position, the outcomes and the failure of each column.
        table = np.zeros(1 + 3 * len(order), np.int64)
        table[1::3] = [requests[at].position for at in order]
        placed, first = self._space.put(table), 1
        arrays: dict[int, tuple[Array, Array]] = {}
        for key, group in groups.items():
            kept = sum(requests[at].is_kept for at in group)
            made = self._launch(fields, key, placed[first:], len(group), kept)
            arrays |= zip(group, made, strict=False)
            first += 3 * len(group)
        for_each(_copy_notes, 1, fields, placed)
        if isinstance(self._space, Gpu):  # Threads read back in turn, and none should wait in it.
            self._space.synchronize()
        table = to_host(placed)
        for bit, what in IRREGULARITIES.items():
            if table[0] & bit:
                raise IrregularError(what)
        rows = dict(zip(order, table[1:].reshape(-1, 3).tolist(), strict=True))
        return [
            _report(fields, request.form, rows[at][1], rows[at][2], arrays.get(at))
            for at, request in enumerate(requests)
        ]

    def _launch(
        self, fields: Fields, key: tuple[Form, Missing], table: Array, count: int, kept: int
    ) -> list[tuple[Array, Array]]:
        """Start on `count` columns. Return the values and the validity of the first `kept`."""
        (form, missing), space, rows = key, self._space, fields.rows
        if key not in self._tools:
            self._tools[key] = parser_of(form, self._dialect, space), missing_test(missing, space)
        stride = rows + -rows % _ALIGNMENT
        values = space.empty(kept * stride, form.dtype)
        validity = space.empty(kept * stride * form.is_masked, np.bool_)
        fill = np.array(0 if form.is_masked else "nan" if form.dtype.kind == "f" else "nat")
        fill = fill.astype(form.dtype).reshape(1)
        ticks = np.int64 if form.syntax == "time" else form.dtype
        output = _Output(
            values.view(ticks), validity, fill.view(ticks)[0], static(form.is_masked), kept, stride
        )
        lanes, run = _GPU_SHAPE if space.on_gpu else _CPU_SHAPE
        size = -(-rows // (lanes * run)) * lanes * count
        layout = static(lanes), static(run), count
        cost = _FIELD_NANOSECONDS * min(run, rows + 1)
        for_each(_read_run, size, layout, fields, *self._tools[key], table, output, cost=cost)
        starts = (at * stride for at in range(kept))
        return [(values[at : at + rows], validity[at : at + rows]) for at in starts]


def _report(
    fields: Fields, form: Form, outcomes: int, failure: int, arrays: tuple[Array, Array] | None
) -> Report:
    has_values, has_missing = bool(outcomes >> PARSED & 1), bool(outcomes >> MISSING & 1)
    if failure:
        return Report(True, has_missing, fields.rows - (failure >> 1), bool(failure & 1), None)
    column: Loaded | None = None
    if arrays:
        values, validity = arrays[0], arrays[1] if has_missing and form.is_masked else None
        if form == TEXT:
            starts, stops = Halves(values, fields.rows, 32), Halves(values, fields.rows, 0)
            column = copy_strings(Strings(starts, stops, fields.data, fields.limit), validity)
        else:
            column = FixedColumn(values, validity, sentinel=not form.is_masked)
    return Report(has_values, has_missing, None, False, column)


@struct
class _Output:
    """The first `kept` columns of a launch, `stride` items apart."""

    values: Items
    validity: Items
    fill: Scalar
    is_masked: int
    kept: int
    stride: int

    def store(self, column: int, row: int, value: Scalar, is_valid: bool) -> None:
        if column < self.kept:
            self.values[column * self.stride + row] = value if is_valid else self.fill
            if self.is_masked:
                self.validity[column * self.stride + row] = is_valid


@device
def _read_run(
    item: int,
    layout: tuple[int, int, int],
    fields: Fields,
    parse: Callable,
    missing: MissingTest,
    table: Items,
    output: _Output,
) -> None:
    """Neighbouring items read the same rows' other columns, so the text is still in the cache."""
    lanes, run, count = layout
    stretch, column = item // lanes // count, item // lanes % count
    first = (stretch * lanes + item % lanes) * run
    position, outcomes = table[3 * column], np.int64(0)
    for row in range(first, min(first + run, fields.rows)):
        text = fields.text(row, position)
        outcome, value = np.int64(MISSING), output.fill
        if not missing.has_text(text):
            outcome, parsed = parse(text, fields, missing)
            value = item_type(output.values)(parsed)
        if outcome >= REJECTED:
            failure = (fields.rows - row) << 1 | (outcome == UNSURE)  # highest for the first row
            if failure > atomic.load(table, 3 * column + 2):
                atomic.maximum(table, 3 * column + 2, failure)
            return
        outcomes |= 1 << outcome
        output.store(column, row, value, outcome == PARSED)
    note(table, 3 * column + 1, outcomes)


@device
def _copy_notes(_: int, fields: Fields, table: Items) -> None:
    table[0] = fields.notes[0]
