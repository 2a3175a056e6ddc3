"""Aggregations as records, which serve a thread, a block, a chunk or a batch alike.

A record holds its inputs and has four methods. `start()` is the state of no rows,
`update(state, row)` adds a row, `merge(a, b)` joins two states in either order, and
`finish(state)` gives a value of the type `result` and the number of rows behind it.
`present[row]` says whether a row counts.
"""

from typing import Any, ClassVar

import numpy as np

from ..runtime.language.core import Items, Scalar, choose, device, map_pairs, map_tuple, struct
from ..runtime.launch.kernels import item_dtype
from .strings import CONTINUES

Record = Any
State = tuple[Any, ...]

NO_ROW = np.int64(np.iinfo(np.int64).max)


class Uncounted:
    """Marks a record whose `finish` gives 0 in place of a count, which makes its state smaller."""


@struct
class FirstRow(Uncounted):
    """The lowest row, or `NO_ROW`."""

    result: ClassVar = np.int64

    def start(self) -> State:
        return (NO_ROW,)

    def update(self, state: State, row: int) -> State:
        return (min(state[0], row),)

    def merge(self, a: State, b: State) -> State:
        return (min(a[0], b[0]),)

    def finish(self, state: State) -> State:
        return state[0], np.int64(0)


@struct
class IntegerSum:
    """The wrapping sum of int64 values. State: sum, count."""

    result: ClassVar = np.int64
    values: Items
    present: Items

    def start(self) -> State:
        return np.int64(0), np.int64(0)

    def update(self, state: State, row: int) -> State:
        present = np.int64(self.present[row])
        return state[0] + (self.values[row] & -present), state[1] + present

    def merge(self, a: State, b: State) -> State:
        return a[0] + b[0], a[1] + b[1]

    def finish(self, state: State) -> State:
        return state


@struct
class BareIntegerSum(Uncounted):
    """`IntegerSum` without the count."""

    result: ClassVar = np.int64
    values: Items
    present: Items

    def start(self) -> State:
        return (np.int64(0),)

    def update(self, state: State, row: int) -> State:
        return (state[0] + (self.values[row] & -np.int64(self.present[row])),)

    def merge(self, a: State, b: State) -> State:
        return (a[0] + b[0],)

    def finish(self, state: State) -> State:
        return state[0], np.int64(0)


@struct
class FloatSum:
    """The sum of float64 values. State: sum, what rounding has lost from it, count."""

    result: ClassVar = np.float64
    values: Items
    present: Items

    def start(self) -> State:
        return 0.0, 0.0, np.int64(0)

    def update(self, state: State, row: int) -> State:
        present = self.present[row]
        total, lost = add_compensated(state[0], state[1], choose(present, self.values[row], 0.0))
        return total, lost, state[2] + np.int64(present)

    def merge(self, a: State, b: State) -> State:
        total, lost = add_compensated(a[0], a[1] + b[1], b[0])
        return total, lost, a[2] + b[2]

    def finish(self, state: State) -> tuple[float, int]:
        return _corrected(state[0], state[1]), state[2]


@struct
class BareFloatSum(Uncounted):
    """`FloatSum` without the count."""

    result: ClassVar = np.float64
    values: Items
    present: Items

    def start(self) -> State:
        return 0.0, 0.0

    def update(self, state: State, row: int) -> State:
        return add_compensated(state[0], state[1], choose(self.present[row], self.values[row], 0.0))

    def merge(self, a: State, b: State) -> State:
        return add_compensated(a[0], a[1] + b[1], b[0])

    def finish(self, state: State) -> State:
        return _corrected(state[0], state[1]), np.int64(0)


@device
def add_compensated(total: float, lost: float, value: float) -> tuple[float, float]:
    """Add the value to `total`, and the exact error of that (Knuth) to `lost`."""
    rounded = total + value
    kept = rounded - total
    return rounded, lost + ((total - (rounded - kept)) + (value - kept))


@device
def _corrected(total: float, lost: float) -> float:
    # An infinity turns `lost` into NaN, but never reaches `total` that way.
    return choose(lost - lost == 0.0, total + lost, total)


@struct
class Product:
    """The product of values of the type of `one`; integers wrap. State: product, count."""

    values: Items
    present: Items
    one: Scalar

    @property
    def result(self) -> np.dtype:
        return self.one.dtype

    def start(self) -> State:
        return self.one, np.int64(0)

    def update(self, state: State, row: int) -> State:
        present = self.present[row]
        return state[0] * choose(present, self.values[row], self.one), state[1] + np.int64(present)

    def merge(self, a: State, b: State) -> State:
        return a[0] * b[0], a[1] + b[1]

    def finish(self, state: State) -> State:
        return state


@struct
class LowestRow:
    """The first row with the lowest uint64 word, or row 0 if none. State: word, row, count.

    With the right words this is min, max, first or last, of any type.
    """

    result: ClassVar = np.int64
    values: Items
    present: Items

    def start(self) -> State:
        return ~np.uint64(0), NO_ROW, np.int64(0)

    def update(self, state: State, row: int) -> State:
        present, word = self.present[row], self.values[row]
        wins = present & ((word < state[0]) | ((word == state[0]) & (row < state[1])))
        count = state[2] + np.int64(present)
        return choose(wins, word, state[0]), choose(wins, row, state[1]), count

    def merge(self, a: State, b: State) -> State:
        keep = (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
        return choose(keep, a[0], b[0]), choose(keep, a[1], b[1]), a[2] + b[2]

    def finish(self, state: State) -> tuple[int, int]:
        return choose(state[2] > 0, state[1], 0), state[2]


@struct
class LowestString(LowestRow):
    """`LowestRow` of `Strings`, or with all bits of `flip` set the highest. A word is a prefix."""

    flip: np.uint64

    def update(self, state: State, row: int) -> State:
        if not self.present[row]:
            return state
        return self.merge(state, (self.values.prefix(row, 0) ^ self.flip, row, np.int64(1)))

    def merge(self, a: State, b: State) -> State:
        keep = (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] < b[1]))
        if a[0] == b[0] and (a[0] ^ self.flip) & CONTINUES != 0 and a[2] > 0 and b[2] > 0:
            order = self.values.compare(a[1], self.values, b[1])
            keep = keep if order == 0 else (order < 0) == (self.flip == 0)
        return choose(keep, a[0], b[0]), choose(keep, a[1], b[1]), a[2] + b[2]


@struct
class Unfinished:
    """Merges `states[row]`, which are states of `record`, and has a state as its result."""

    record: Record
    states: Items

    @property
    def result(self) -> np.dtype:
        return item_dtype(self.states)

    def start(self) -> State:
        return self.record.start()

    def update(self, state: State, row: int) -> State:
        return self.record.merge(state, self.states[row])

    def merge(self, a: State, b: State) -> State:
        return self.record.merge(a, b)

    def finish(self, state: State) -> State:
        return state, np.int64(0)


@struct
class FromRows(Unfinished):
    """Adds a row as its record does, which is faster than merging the row's state."""

    def update(self, state: State, row: int) -> State:
        return self.record.update(state, row)


@struct
class Together:
    """Several records as one, so that a single pass over the rows serves them all."""

    records: tuple[Record, ...]

    def start(self) -> State:
        return map_tuple(_start, self.records)

    def update(self, state: State, row: int) -> State:
        return map_pairs(_update, self.records, state, row)

    def merge(self, a: State, b: State) -> State:
        return map_pairs(_merge, self.records, map_pairs(_pair, a, b))

    def finish(self, state: State) -> State:
        return map_pairs(_finish, self.records, state)


@device
def _start(record: Record) -> State:
    return record.start()


@device
def _update(record: Record, state: State, row: int) -> State:
    return record.update(state, row)


@device
def _pair(a: State, b: State) -> tuple[State, State]:
    return a, b


@device
def _merge(record: Record, states: tuple[State, State]) -> State:
    return record.merge(states[0], states[1])


@device
def _finish(record: Record, state: State) -> State:
    return record.finish(state)


@struct
class RowStates:
    """The state of each of `rows` alone: the items that `Merge` reduces or scans."""

    record: Record
    rows: Items

    def __getitem__(self, i: int) -> Scalar:
        return self.record.update(self.record.start(), self.rows[i])


@struct
class Merge:
    """A record's `merge` as an operator."""

    record: Record

    def __call__(self, a: State, b: State) -> State:
        return self.record.merge(a, b)
