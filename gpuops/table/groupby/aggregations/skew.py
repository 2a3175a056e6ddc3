"""The skewness: the third central moment over the cube of the standard deviation.

With the option `biased` that is all. Otherwise it is corrected for the size of the sample. The
option `of_constant` is the result for values that are all equal, by default NaN.
"""

import math
from typing import ClassVar

import numpy as np

from ....runtime.language.core import Items, struct
from ....thread.records import Record, State
from ...columns.layouts import Loaded
from ..definition import (
    AS_FLOATS,
    Aggregation,
    InArrow,
    InPandas,
)
from ..measures import (
    Measure,
    numbers,
)
from ..totals import Totals


@struct
class _Skewness:
    """The biased skewness, or infinity for a constant (Pébay's sums of powers of deviations).

    State: count, origin, mean, sum of squares, sum of cubes. The mean counts from the origin,
    which is the first value, so that it keeps the digits in which close values differ.
    """

    result: ClassVar = np.float64
    values: Items
    present: Items

    def start(self) -> State:
        return np.int64(0), 0.0, 0.0, 0.0, 0.0

    def update(self, state: State, row: int) -> State:
        if not self.present[row]:
            return state
        value = self.values[row]
        zero = value - value  # NaN if the value is infinite
        return self.merge(state, (np.int64(1), value, zero, zero, zero))

    def merge(self, a: State, b: State) -> State:
        if a[0] == 0 or b[0] == 0:
            return b if a[0] == 0 else a
        m, n = np.float64(a[0]), np.float64(b[0])
        gap = (b[1] - a[1]) + (b[2] - a[2])
        step = gap / (m + n)
        between = gap * step * m * n
        cubes = a[4] + b[4] + step * (between * (m - n) + 3.0 * (m * b[3] - n * a[3]))
        return a[0] + b[0], a[1], a[2] + step * n, a[3] + b[3] + between, cubes

    def finish(self, state: State) -> State:
        count, _, _, squares, cubes = state
        if squares == 0.0:
            return np.inf, count
        return math.sqrt(np.float64(count)) * cubes / (squares * math.sqrt(squares)), count


class _Moments(Measure):
    words = 5

    def record(self, in_place: bool) -> Record:
        return _Skewness(*self.inputs(np.float64, in_place))


@struct
class _Correction:
    is_biased: bool
    of_constant: float

    def __call__(self, skewness: float, count: int) -> float:
        if skewness == np.inf:
            return self.of_constant
        n = np.float64(max(count, 3))
        return skewness if self.is_biased else skewness * math.sqrt(n * (n - 1.0)) / (n - 2.0)


def _skew(totals: Totals) -> Loaded:
    how = totals.how
    return totals.computed(
        _Correction(how.option("biased", False), how.option("of_constant", np.nan))
    )


SKEW = Aggregation(
    "skew",
    lambda request: _Moments(numbers(request.column)),
    _skew,
    fewest=lambda how: 1 if how.option("biased", False) else 3,
    pandas=[
        InPandas(
            "skew",
            ("skipna", "numeric_only"),
            AS_FLOATS,
            whole="mean",
            learned={"of_constant": (1, 1, 1)},
        )
    ],
    arrow=[InArrow("skew", {"min_count": 0, "biased": True}, whole=True)],
)
