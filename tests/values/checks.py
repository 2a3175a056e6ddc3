"""One expression, held against pandas in a pipeline and on a Series."""

import numpy as np
import pandas as pd

import gpuops.accessors  # noqa: F401
from tests.fuzz.equality import assert_same


def check(call, **columns):
    """`call` takes a frame, or a pipeline in its place."""
    frame = pd.DataFrame(columns)
    want = call(frame)
    assert_same(call(frame.gpu.lazy()).collect(), want)
    if np.ndim(want) == 1:
        assert_same(frame.gpu.lazy().assign(new=call).collect(), frame.assign(new=call))


def check_series(call, values):
    series = pd.Series(values, name="s")
    assert_same(call(series.gpu), call(series))
    check(lambda rows: call(rows.s), s=series)
