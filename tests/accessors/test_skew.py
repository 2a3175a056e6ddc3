"""Skewness, whose one record has to serve every way of asking for it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops.accessors import compute as gc
from gpuops.accessors import scan
from tests.accessors.peer import assert_agrees, assert_same

DTYPES = ["f8", "f4", "i2", "bool", "Float64", "Int16", "double[pyarrow]", "int16[pyarrow]"]


def rows(dtype="f8", size=3000):
    """Large groups, and groups of one value, of two, and of a constant."""
    random = np.random.default_rng(0)
    keys = [*random.integers(4, size=size), 4, 5, 5, 6, 6, 6]
    values = pd.Series([*random.poisson(2, size), 1, 1, 2, 3, 3, 3]).astype(dtype)
    if dtype not in ("i2", "bool"):
        values[7] = None
    return pd.DataFrame({"k": keys, "v": values})


@pytest.mark.emulated
def test_skew_keeps_its_digits_far_from_zero():
    values = pd.Series([1, 2, 7] * 500) + 10**14
    got = values.gpu.groupby(np.zeros(1500)).skew().iloc[0]
    assert got == pytest.approx(0.6309038567106235 * (1500 * 1499) ** 0.5 / 1498, rel=1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
def test_skew_of_groups(dtype):
    for call in (
        lambda x: x.groupby("k").skew(),
        lambda x: x.groupby("k").v.skew(skipna=False),
        lambda x: x.groupby("k").agg(a=("v", "skew"), b=("v", "sum")),
        lambda x: x.groupby("k").v.transform("skew"),
    ):
        assert_agrees(rows(dtype), call, rtol=1e-6 if dtype == "f4" else 1e-12)


def test_skew_with_an_infinity_or_an_empty_group():
    values = pd.Series([np.inf, 1, 2, 1, 2, -np.inf])
    keys = pd.Categorical([0, 0, 0, 1, 1, 1], [0, 1, 2])
    assert_agrees(values, lambda x: x.groupby(keys, observed=False).skew())


@pytest.mark.parametrize("dtype", DTYPES)
def test_skew_of_whole_columns(dtype):
    frame = rows(dtype)
    goes_to_pandas = "pyarrow" in dtype and pd.__version__.startswith("3.0.")
    with gpuops.options(fallback="allow" if goes_to_pandas else "error"):
        assert_same(frame.gpu.lazy().skew().collect(), frame.skew(), rtol=1e-5)
        assert frame.gpu.lazy().v.skew().collect() == pytest.approx(frame.v.skew(), rel=1e-5)


def test_skew_of_batches():
    frame = rows()
    table = pa.Table.from_pandas(frame)
    batches = pa.RecordBatchReader.from_batches(table.schema, table.to_batches(700))
    assert_same(scan(batches).groupby("k").skew().collect(), frame.groupby("k").skew(), rtol=1e-12)


def test_skew_of_partitions():
    dd = pytest.importorskip("dask.dataframe")
    pytest.importorskip("gpuops.accessors.dask")
    frame = rows()
    got = dd.from_pandas(frame, npartitions=3).gpu.groupby("k").skew().compute(scheduler="sync")
    assert_same(got, frame.groupby("k").skew(), rtol=1e-12)


@pytest.mark.parametrize(
    "options", [{}, {"biased": False}, {"skip_nulls": False}, {"min_count": 3}]
)
def test_skew_in_arrow(options):
    table = pa.Table.from_pandas(rows())
    asked = [("v", "skew", pc.SkewOptions(**options))]
    got, want = (
        groups.aggregate(asked).sort_by("k")["v_skew"].to_pylist()
        for groups in (gc.group_by(table, "k"), table.group_by("k"))
    )
    assert got == pytest.approx(want, nan_ok=True)
    assert gc.skew(table["v"], **options).as_py() == pytest.approx(
        pc.skew(table["v"], **options).as_py()
    )


@pytest.mark.parametrize("dtype", ["int64", "Int8"])
def test_whole_skews_of_integers_have_pandas_dtype(dtype):
    frame = pd.DataFrame({"k": 0, "v": pd.Series([0, 1, 0, 1], dtype=dtype)})
    with gpuops.options(fallback="allow"):
        assert_agrees(frame, lambda x: x.groupby("k").v.skew())
        assert_agrees(frame, lambda x: x.groupby("k").v.transform("skew"))
