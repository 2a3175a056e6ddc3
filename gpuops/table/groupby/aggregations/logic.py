"""`any` and `all`, which follow Kleene's logic if missing values are not skipped."""

import numpy as np

from ....runtime.language.core import Items, Scalar, device
from ....runtime.launch.kernels import for_each
from ....runtime.memory.spaces import space_of
from ....thread.iterators import Transform
from ....thread.records import IntegerSum, Record
from ...columns.layouts import FixedColumn, Loaded
from ...columns.operands import items_of
from ..definition import (
    Aggregation,
    Gives,
    InArrow,
    InPandas,
    as_bool,
)
from ..measures import (
    Measure,
    numbers,
    presence,
)
from ..totals import Enough, Totals


class _Truths(Measure):
    """The number of values that are not zero."""

    words = 2
    is_tallied = True

    def record(self, in_place: bool) -> Record:
        truths = Transform(_is_true, items_of(numbers(self.column)))
        return IntegerSum(self.read(truths, np.int64, in_place), presence(self.column, in_place))


def _logical(name: str, decisive: bool) -> Aggregation:
    def finish(totals: Totals) -> Loaded:
        space, size = space_of(totals.values), len(totals.values)
        values, known = space.empty(size, np.bool_), space.empty(size, np.bool_)
        for_each(_decide, size, totals.values, totals.enough, decisive, values, known)
        return FixedColumn(values, known if totals.least or not totals.how.skip_missing else None)

    return Aggregation(
        name,
        lambda request: _Truths(numbers(request.column)),
        finish,
        as_bool,
        when_empty=int(not decisive),
        pandas=[InPandas(name, ["skipna"], dict.fromkeys("biufm", Gives.BOOL), whole=name)],
        arrow=[InArrow(name)],
    )


@device
def _is_true(value: Scalar) -> np.int64:
    return np.int64(value != 0)


@device
def _decide(
    group: int, truths: Items, enough: Enough, decisive: bool, values: Items, known: Items
) -> None:
    """One true value settles `any` and one false value `all`, whatever the missing ones are."""
    count = enough.counts[group]
    is_settled = truths[group] > 0 if decisive else truths[group] < count
    values[group] = is_settled == decisive
    known[group] = enough[group] or (is_settled and count >= enough.least)


ANY = _logical("any", decisive=True)
ALL = _logical("all", decisive=False)
