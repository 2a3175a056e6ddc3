"""How the values of groups lie among the rows. These tests share the pass of a mean of floats."""

from ....device import unchecked
from ....runtime.language.core import Items, struct
from ...columns.layouts import FixedColumn, Loaded
from ..definition import (
    Aggregation,
    Request,
    as_bool,
)
from ..measures import (
    FloatTotal,
    Measure,
    numbers,
)
from ..totals import Totals


def _total(request: Request) -> Measure:
    return FloatTotal(numbers(request.column))


def _is_complete(totals: Totals) -> Loaded:
    """Whether no value is missing, given `skip_missing=False`."""
    return FixedColumn(unchecked.materialize(totals.enough, len(totals.counts)))


def _is_stretch(totals: Totals) -> Loaded:
    """Whether the values fill the rows from the group's first to the next one's, or to the end.

    If all groups' do, and one `is_tail`, the rows are sorted by group and none lacks a value.
    """
    return _abutting(totals, last=len(totals.counts) - 1)


def _is_tail(totals: Totals) -> Loaded:
    """Whether the values fill the rows from the group's first to the end."""
    return _abutting(totals, last=0)


def _abutting(totals: Totals, last: int) -> Loaded:
    flags = _Abuts(totals.starts, totals.counts, last, totals.size)
    return FixedColumn(unchecked.materialize(flags, len(totals.counts)))


@struct
class _Abuts:
    starts: Items
    counts: Items
    last: int
    size: int

    def __getitem__(self, group: int) -> bool:
        stop = self.starts[group] + self.counts[group]
        return stop == self.size or (group < self.last and stop == self.starts[group + 1])


IS_COMPLETE = Aggregation("is_complete", _total, _is_complete, as_bool, when_empty=1)
IS_STRETCH = Aggregation(
    "is_stretch", _total, _is_stretch, as_bool, when_empty=1, follows_order=True
)
IS_TAIL = Aggregation("is_tail", _total, _is_tail, as_bool, when_empty=0, follows_order=True)
