"""A refusal names the method, and the argument or the column at fault."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpuops
from gpuops.accessors import compute as gc

pytestmark = pytest.mark.host_only

FRAME = pd.DataFrame({"k": [1, 1, 2], "x": [1.0, 3, 2], "z": np.array([1j, 2, 3])})
NUMBERS = FRAME[["k", "x"]]
WIDE_DECIMALS = pa.table({"d": pa.array([2, 1], pa.decimal256(40))})


@pytest.mark.parametrize(
    ("call", "method", "fault"),
    [
        (lambda: FRAME.gpu.sort_values("z"), "DataFrame.sort_values", "the column 'z' has values"),
        (lambda: FRAME.z.gpu.unique(), "Series.unique", "the column 'z' has values of dtype"),
        (lambda: FRAME.k.astype("category").gpu.rank(), "Series.rank", "in the column 'k'"),
        (lambda: FRAME.gpu.groupby("z").size(), "DataFrameGroupBy.size", "the column 'z'"),
        (lambda: FRAME.gpu.groupby("k").sum(), "DataFrameGroupBy.sum", "in the column 'z'"),
        (lambda: NUMBERS.gpu.sort_values(0, axis=1), "DataFrame.sort_values", "`axis=1`"),
        (lambda: NUMBERS.gpu.rank(axis="columns"), "DataFrame.rank", "`axis='columns'`"),
        (lambda: FRAME.x.gpu.value_counts(bins=2), "Series.value_counts", "`bins=2`"),
        (
            lambda: NUMBERS.gpu.groupby("k").corr("spearman"),
            "DataFrameGroupBy.corr",
            "`method='spearman'`",
        ),
        (
            lambda: NUMBERS.gpu.groupby("k").rolling(2, win_type="boxcar"),
            "DataFrameGroupBy.rolling",
            "`win_type='boxcar'`",
        ),
        (
            lambda: NUMBERS.gpu.groupby("k").nth(0, dropna="any"),
            "DataFrameGroupBy.nth",
            "`dropna='any'`",
        ),
        (lambda: NUMBERS.gpu.lazy().sum(axis=1), "DataFrame.sum", "`axis=1`"),
        (
            lambda: NUMBERS.gpu.lazy()[lambda rows: pd.isna(rows.x)],
            "DataFrame.__getitem__",
            "a function that needs the real rows",
        ),
        (lambda: NUMBERS.gpu.lazy().fillna(0, limit=1), "DataFrame.fillna", "`limit=1`"),
        (
            lambda: (NUMBERS.gpu.lazy().k // pd.Series([0, 1, 2])).sum().collect(),
            "Series.sum",
            "an integer division by zero, in the column 'k'",
        ),
        (lambda: gc.sort_by(WIDE_DECIMALS, "d"), "compute.sort_by", "the column 'd' has values"),
    ],
)
def test_refusal_names_what_is_at_fault(call, method, fault):
    with pytest.raises(gpuops.UnsupportedError, match=f"^{method} .*{re.escape(fault)}"):
        call()
