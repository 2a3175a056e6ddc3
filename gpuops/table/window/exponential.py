"""Means and variances of float64 in which each earlier row weighs less. Only finite values count.

Two stretches of rows merge as two weighted samples do (Chan), so this is a scan like any other.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ...runtime.language.core import Items, choose, device, is_null, struct
from ...runtime.launch.kernels import for_each
from ...runtime.memory.spaces import Array, absent
from ...thread.records import State
from ..columns.layouts import FixedColumn
from ..columns.missing import Finite
from ..scalar.arithmetic import power
from .partition import Partition
from .running import scanned

_LONE = -1.0  # in place of the unbiased variance of one value
_NEGLIGIBLE = 1e-290  # Smaller factors would soon be subnormal, which slows a CPU down.


@dataclass(frozen=True)
class Decay:
    """How the weights fall.

    Attributes:
        alpha: The share of its weight that a value loses with each later row.
        adjusts: Whether each new value has the weight 1. If not it has `alpha`, beside the 1 of
            all that came before it.
        skips_missing: Whether only the rows that have a value count as later ones.
    """

    alpha: float
    adjusts: bool = True
    skips_missing: bool = False


def ages(partition: Partition, column: FixedColumn) -> Array:
    """Return how many rows ago each row's group had its last value before it, or 0 if never."""
    return scanned(partition, _Age(Finite(column.values)))


def exponential_mean(
    partition: Partition, column: FixedColumn, decay: Decay, since: Array | None, least: int
) -> FixedColumn:
    """Return the mean so far, or NaN with fewer than `least` values.

    `since` has the `ages`. It may be None for a decay that adjusts, if no missing row counts.
    """
    record = _Mean(_sample(column, decay, since), least)
    return FixedColumn(scanned(partition, record), sentinel=True)


def exponential_variance(
    partition: Partition,
    column: FixedColumn,
    decay: Decay,
    since: Array | None,
    least: int,
    is_biased: bool,
    root: bool,
    lone: np.ndarray | None = None,
) -> FixedColumn:
    """As `exponential_mean`, for the variance or its `root`.

    Unless it `is_biased`, that of one value is NaN, or in later rows `lone[age]` if that is given.
    """
    record = _Variance(_sample(column, decay, since), least, is_biased, root)
    results = scanned(partition, record)
    if not is_biased and least == 1:
        table = absent(np.float64) if lone is None else partition.space.put(lone)
        rows = absent(np.int64) if since is None else since
        for_each(_replace_lone, partition.size, column.values, rows, table, results)
    return FixedColumn(results, sentinel=True)


def _sample(column: FixedColumn, decay: Decay, since: Array | None) -> Items:
    if since is None:
        return _Even(column.values, 1.0 - decay.alpha)
    return _Aged(column.values, since, decay.alpha, decay.adjusts, decay.skips_missing)


@struct
class _Even:
    """For each row: what it leaves of the earlier weights, its own weight, and its value."""

    values: Items
    factor: float

    def __getitem__(self, row: int) -> tuple[float, float, float]:
        return self.factor, 1.0, self.values[row]


@struct
class _Aged:
    """As `_Even`, where a value also makes up for the missing rows before it."""

    values: Items
    ages: Items
    alpha: float
    adjusts: bool
    skips_missing: bool

    def __getitem__(self, row: int) -> tuple[float, float, float]:
        age = self.ages[row]
        if age == 1:
            return 1.0 - self.alpha, choose(self.adjusts, 1.0, self.alpha), self.values[row]
        rows = choose(self.skips_missing, np.int64(1), age)
        left = choose(age > 0, power(1.0 - self.alpha, rows), 0.0)
        if self.adjusts:
            return left, 1.0, self.values[row]
        share = 1.0 / (left + self.alpha)
        return left * share, self.alpha * share, self.values[row]


@device
def _replace_lone(row: int, values: Items, since: Items, table: Items, results: Items) -> None:
    if results[row] == _LONE:
        is_later = not is_null(table) and not abs(values[row]) < np.inf
        results[row] = table[since[row]] if is_later else np.nan


@struct
class _Age:
    """State: the age of the last row, the rows from the last value on, and all rows."""

    result: ClassVar = np.int64
    present: Items

    def start(self) -> State:
        return np.int64(0), np.int64(0), np.int64(0)

    def update(self, state: State, row: int) -> State:
        return self.merge(state, (np.int64(0), np.int64(self.present[row]), np.int64(1)))

    def merge(self, a: State, b: State) -> State:
        carried = choose(a[1] > 0, a[1] + b[2], np.int64(0))
        age = choose(b[0] > 0, b[0], max(carried - 1, 0))
        return choose(b[2] > 0, age, a[0]), choose(b[1] > 0, b[1], carried), a[2] + b[2]

    def finish(self, state: State) -> State:
        return (state[0],)


@device
def _merge_means(a: State, b: State) -> State:
    """State: what is left of earlier weights, its own weight, mean, count. `b` has a value."""
    left, earlier = a[0] * b[0], a[1] * b[0]
    weight = earlier + b[1]
    share = 1.0 / weight
    mean = a[2] * (earlier * share) + b[2] * (b[1] * share)
    is_latest = (a[2] == b[2]) | (earlier == 0.0)
    return choose(left < _NEGLIGIBLE, 0.0, left), weight, choose(is_latest, b[2], mean), a[3] + b[3]


@struct
class _Mean:
    result: ClassVar = np.float64
    sample: Items
    least: int

    def start(self) -> State:
        return 1.0, 0.0, 0.0, np.int64(0)

    def update(self, state: State, row: int) -> State:
        left, weight, value = self.sample[row]
        if not abs(value) < np.inf:
            return state
        return _merge_means(state, (left, weight, value, np.int64(1)))

    def merge(self, a: State, b: State) -> State:
        return a if b[3] == 0 else _merge_means(a, b)

    def finish(self, state: State) -> State:
        return (choose(state[3] >= self.least, state[2], np.nan),)


@struct
class _Variance:
    """State: that of a mean, the weighted squares, and the products of all different weights."""

    result: ClassVar = np.float64
    sample: Items
    least: int
    is_biased: bool
    root: bool

    def start(self) -> State:
        return 1.0, 0.0, 0.0, np.int64(0), 0.0, 0.0

    def update(self, state: State, row: int) -> State:
        left, weight, value = self.sample[row]
        return self.merge(state, (left, weight, value, np.int64(abs(value) < np.inf), 0.0, 0.0))

    def merge(self, a: State, b: State) -> State:
        if b[3] == 0:
            return a
        left, weight, mean, count = _merge_means((a[0], a[1], a[2], a[3]), (b[0], b[1], b[2], b[3]))
        both, gap = a[1] * b[0] * b[1], b[2] - a[2]
        squares = a[4] * b[0] + b[4] + gap * gap * (both * (1.0 / weight))
        return left, weight, mean, count, squares, a[5] * b[0] * b[0] + b[5] + 2.0 * both

    def finish(self, state: State) -> State:
        if state[3] < self.least:
            return (np.nan,)
        if state[3] == 1:
            return (choose(self.is_biased, 0.0, _LONE),)
        variance = state[4] * state[1] / choose(self.is_biased, state[1] * state[1], state[5])
        return (math.sqrt(variance) if self.root else variance,)
