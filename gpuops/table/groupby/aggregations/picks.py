"""The aggregations that pick a row: by its value, or by its place in the group.

min and max skip a NaN that is not missing, unless the group has nothing else. idxmin and idxmax
give the `other` column at the first row that has the min or the max.
"""

from dataclasses import dataclass

import numpy as np

from ....thread.iterators import Counting
from ....thread.key_bits import IntegerOrder
from ....thread.records import LowestRow, LowestString, Record
from ...columns.layouts import Loaded, StringColumn
from ...columns.missing import both_valid, mask, validity_of, with_validity
from ...columns.strings import strings_of
from ...keys.encoder import ValueWords, comparable, value_words
from ...specs import Ordering
from ..definition import (
    ENGINE,
    MIN_COUNT,
    Aggregation,
    Gives,
    InArrow,
    InPandas,
    Request,
    as_value,
)
from ..measures import (
    Measure,
    presence,
)
from ..totals import Totals, picked

_ORDERED = dict.fromkeys([*"biufMm", "text", "ordered"], Gives.SAME)


@dataclass(frozen=True, kw_only=True)
class _Extreme(Measure):
    """The first row with the lowest value, or the highest."""

    highest: bool

    picks = True

    @property
    def is_tallied(self) -> bool:  # type: ignore[override]
        return type(self.column) is not StringColumn

    def record(self, in_place: bool) -> Record:
        column = self.column
        if type(column) is StringColumn:
            return LowestString(strings_of(column), mask(column.validity), _flip(self.highest))
        words = value_words(comparable(column), Ordering(self.highest, nan_beside_missing=True))
        return LowestRow(self.read(words, np.uint64, in_place), presence(column, in_place))


@dataclass(frozen=True, kw_only=True)
class _End(Measure):
    """The first row, or the last, that has a value, or of `every_row`."""

    last: bool
    every_row: bool

    picks = is_tallied = True

    def record(self, in_place: bool) -> Record:
        words = ValueWords(Counting(np.uint64(0)), IntegerOrder(_flip(self.last)), np.uint64(0))
        present = mask(None) if self.every_row else presence(self.column, in_place)
        return LowestRow(self.read(words, np.uint64, in_place), present)


def _flip(reverses: bool) -> np.uint64:
    return ~np.uint64(0) if reverses else np.uint64(0)


def _pick(totals: Totals) -> Loaded:
    column = picked(totals.column if totals.labels is None else totals.labels, totals.values)
    validity = totals.validity()
    if totals.labels is not None or (isinstance(totals.measure, _End) and totals.measure.every_row):
        validity = both_valid(validity, validity_of(column))
    return with_validity(column, validity)


def _extreme(name: str, highest: bool) -> Aggregation:
    return Aggregation(
        name,
        lambda request: _Extreme(request.column, highest=highest),
        _pick,
        as_value,
        pandas=[InPandas(name, MIN_COUNT + ENGINE, _ORDERED, whole=name)],
        arrow=[InArrow(name)],
    )


def _label_of(extreme: Aggregation) -> Aggregation:
    name = f"idx{extreme.name}"
    return Aggregation(
        name,
        extreme.measure,
        _pick,
        lambda how, values, labels: labels,
        follows_order=True,
        pandas=[InPandas(name, ["skipna", "numeric_only"])],
    )


def _end(name: str, last: bool, *aliases: str) -> Aggregation:
    def measure(request: Request) -> Measure:
        return _End(request.column, last=last, every_row=not request.how.skip_missing)

    return Aggregation(
        name,
        measure,
        _pick,
        as_value,
        follows_order=True,
        pandas=[InPandas(name, MIN_COUNT, _ORDERED | {"other": Gives.SAME})],
        arrow=[InArrow(each) for each in (name, *aliases)],
    )


MIN, MAX = _extreme("min", highest=False), _extreme("max", highest=True)
IDXMIN, IDXMAX = _label_of(MIN), _label_of(MAX)
FIRST, LAST = _end("first", False, "one"), _end("last", True)
