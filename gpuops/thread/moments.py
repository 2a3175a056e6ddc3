"""The records of variances, covariances and correlations. See `records` for what a record is."""

import math
from typing import ClassVar

import numpy as np

from ..runtime.language.core import Items, choose, struct
from .records import State


@struct
class Deviations:
    """The sum of squared deviations of float64 values (Welford; Chan).

    State: mean, sum, count, origin. The mean counts from the origin, which is the first value, so
    that it keeps the digits in which close values differ.
    """

    result: ClassVar = np.float64
    values: Items
    present: Items

    def start(self) -> State:
        return 0.0, 0.0, np.int64(0), 0.0

    def update(self, state: State, row: int) -> State:
        if not self.present[row]:
            return state
        origin = choose(state[2] == 0, self.values[row], state[3])
        value, count = self.values[row] - origin, state[2] + 1
        step = value - state[0]
        mean = state[0] + step / np.float64(count)
        return mean, state[1] + step * (value - mean), count, origin

    def merge(self, a: State, b: State) -> State:
        if a[2] == 0 or b[2] == 0:
            return b if a[2] == 0 else a
        count, gap = a[2] + b[2], (b[3] - a[3]) + (b[0] - a[0])
        step = gap * (np.float64(b[2]) / np.float64(count))
        return a[0] + step, a[1] + b[1] + gap * step * np.float64(a[2]), count, a[3]

    def finish(self, state: State) -> tuple[float, int]:
        return state[1], state[2]


@struct
class SelfCorrelation(Deviations):
    """What `CoDeviations` gives for a column and itself, in a smaller state."""

    def finish(self, state: State) -> State:
        return (0.0, np.int64(0)) if state[1] == 0.0 else (state[1] / state[1], state[2])


@struct
class CoDeviations:
    """The sum of products of deviations of float64 pairs, or their correlation if `normalized`.

    State: both means, both sums of squares, the sum of products, count, both origins.
    """

    result: ClassVar = np.float64
    pairs: Items
    present: Items
    normalized: bool

    def start(self) -> State:
        return 0.0, 0.0, 0.0, 0.0, 0.0, np.int64(0), 0.0, 0.0

    def update(self, state: State, row: int) -> State:
        if not self.present[row]:
            return state
        x, y = self.pairs[row]
        origin = choose(state[5] == 0, x, state[6]), choose(state[5] == 0, y, state[7])
        x, y = x - origin[0], y - origin[1]
        count, x_step, y_step = state[5] + 1, x - state[0], y - state[1]
        share = 1.0 / np.float64(count)
        x_mean, y_mean = state[0] + x_step * share, state[1] + y_step * share
        x_rest, y_rest = x - x_mean, y - y_mean  # NaN if the value is infinite
        squares = state[2] + x_step * x_rest, state[3] + y_step * y_rest
        products = state[4] + choose(x_rest == x_rest, x_step * y_rest, x_rest)
        return x_mean, y_mean, squares[0], squares[1], products, count, origin[0], origin[1]

    def merge(self, a: State, b: State) -> State:
        if a[5] == 0 or b[5] == 0:
            return b if a[5] == 0 else a
        x_gap, y_gap = (b[6] - a[6]) + (b[0] - a[0]), (b[7] - a[7]) + (b[1] - a[1])
        count = a[5] + b[5]
        share = np.float64(b[5]) / np.float64(count)
        weight = share * np.float64(a[5])
        return (
            a[0] + x_gap * share,
            a[1] + y_gap * share,
            a[2] + b[2] + x_gap * x_gap * weight,
            a[3] + b[3] + y_gap * y_gap * weight,
            a[4] + b[4] + x_gap * y_gap * weight,
            count,
            a[6],
            a[7],
        )

    def finish(self, state: State) -> State:
        if not self.normalized or state[4] != state[4]:
            return state[4], state[5]
        spread = math.sqrt(state[2] * state[3])
        if spread == 0.0 or math.isinf(spread):  # the product may be out of range
            spread = math.sqrt(state[2]) * math.sqrt(state[3])
        if spread == 0.0:
            return 0.0, np.int64(0)
        ratio = state[4] / spread
        return choose(ratio > 1.0, 1.0, choose(ratio < -1.0, -1.0, ratio)), state[5]
