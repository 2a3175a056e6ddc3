"""Reductions of a Series that give no number."""

from operator import methodcaller

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import install, scan, uninstall

CALLS = [
    *(methodcaller(name, min_count=5) for name in ("sum", "prod")),
    *(methodcaller(name, ddof=3) for name in ("var", "std", "sem")),
    *(
        methodcaller(name, skipna=skipna)
        for name in ("mean", "median", "min", "max", "var", "sem")
        for skipna in (True, False)
    ),
]
COLUMNS = [
    *((dtype, values) for dtype in ("int8", "bool", "float64") for values in ([], [1], [1, 0])),
    *(
        (dtype, values)
        for dtype in ("float32", "float64")
        for values in ([np.nan, np.nan], [1, np.nan], [np.inf, -np.inf])
    ),
]


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
@pytest.mark.parametrize(("dtype", "values"), COLUMNS)
def test_nan_has_the_type_that_pandas_gives_it(dtype, values):
    column = pd.Series(values, dtype=dtype, name="x")
    want = [repr(call(column)) for call in CALLS]
    assert [repr(call(column.gpu)) for call in CALLS] == want
    assert [repr(call(scan(column.to_frame()).x).collect()) for call in CALLS] == want
    rows = column.gpu.lazy().head(9)  # whose number is not known in advance
    assert [repr(call(rows).collect()) for call in CALLS] == want
    install()
    try:
        assert [repr(call(column)) for call in CALLS] == want
    finally:
        uninstall()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["var", "std"])
def test_too_high_a_ddof_for_nullable_numbers(name):
    column = pd.Series([1, 0, None, 4], dtype="Int64")
    assert getattr(column.gpu, name)(ddof=2) == pytest.approx(getattr(column, name)(ddof=2))
    with gpuops.options(fallback="allow"):
        assert repr(getattr(column.gpu, name)(ddof=3)) == repr(getattr(column, name)(ddof=3))
