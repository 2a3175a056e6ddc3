"""Long inputs evaluate an expression in one pass, with the results of one pass for each step."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpuops.accessors import scan
from gpuops.device.marked import Marked
from gpuops.execute import evaluation
from gpuops.execute.operators import projecting
from gpuops.table.columns import computed
from gpuops.table.groupby import aggregate

ROWS = 300


@pytest.fixture(autouse=True)
def stores(monkeypatch):
    """Fuse at any size. The list gets the length of each column that an expression stores."""
    sizes, store = [], computed._stored
    monkeypatch.setattr(evaluation, "FUSED_ROWS", 0)
    monkeypatch.setattr(computed, "_stored", lambda *args: sizes.append(args[2]) or store(*args))
    return sizes


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    n = rng.integers(-128, 128, ROWS)
    return pd.DataFrame(
        {
            "small": n.astype(np.int8),
            "x": np.where(n % 7, rng.random(ROWS), np.nan).astype(np.float32),
            "masked": pd.Series(n, dtype="Int64").mask(n % 5 == 0),
            "when": pd.Series(n.astype("M8[D]").astype("M8[s]")).mask(n % 3 == 0),
        }
    )


@pytest.mark.emulated
@pytest.mark.parametrize(
    "text",
    [
        "(small * small + small) // 3",  # which wraps at each step
        "-x * x + abs(x - 0.1) ** 0.5",
        "x < 0.5 and not small > 9 or when > '1970-01-03'",
    ],
)
def test_an_expression_stores_only_its_result(frame, stores, text):
    pd.testing.assert_series_equal(frame.gpu.eval(text), frame.eval(text))
    assert stores == [ROWS]


@pytest.mark.emulated
def test_masks_follow_a_fused_expression_through_a_filter(frame):
    def chain(rows):
        return rows.assign(twice=pd.col("masked") * 2 + 1).query("twice > 0 or small < -100")

    pd.testing.assert_frame_equal(chain(frame.gpu.lazy()).collect(), chain(frame))


def test_a_long_expression_is_cut_into_several_kernels(frame, stores, monkeypatch):
    monkeypatch.setattr(computed, "_MOST_STEPS", 3)
    text = " + ".join(["small"] * 10)
    pd.testing.assert_series_equal(frame.gpu.eval(text), frame.eval(text))
    assert len(stores) == 3


@pytest.mark.emulated
def test_only_the_rows_that_a_filter_keeps_are_converted(stores, space):
    prices = pa.array([None, *(Decimal(n) / 100 for n in range(1, ROWS))], pa.decimal128(15, 2))
    days = pa.array(np.arange(ROWS, dtype=np.int32)).cast(pa.date32())
    source = scan(pa.table({"price": prices, "day": days}))
    converted = source.astype({"price": "float64", "day": "datetime64[s]"})
    result = converted.query("day < '1970-01-04'").collect()
    np.testing.assert_array_equal(result.price, [np.nan, 0.01, 0.02])
    np.testing.assert_array_equal(result.day, np.arange(3).astype("M8[D]"))
    assert stores == ([3, 3] if space.on_gpu else [ROWS, 3, 3])  # A CPU stores the condition.


@pytest.fixture
def fused_filters(monkeypatch):
    for module in projecting, aggregate:
        monkeypatch.setattr(module, "FUSED_ROWS", 1)


@pytest.mark.usefixtures("fused_filters")
@pytest.mark.gpu_only
@pytest.mark.emulated
def test_few_groups_read_the_rows_that_a_filter_keeps_where_they_are(frame, stores, monkeypatch):
    def chain(rows):
        kept = rows.query("small > -90").assign(cost=pd.col("x") * (1 - pd.col("masked")))
        return kept.groupby("is_odd").agg(cost=("cost", "sum"), x=("x", "mean"))

    selected, select = [], Marked.select
    monkeypatch.setattr(Marked, "select", lambda *args: selected.append(args[1]) or select(*args))
    frame = frame.astype({"x": "float64", "masked": "float64"}).assign(is_odd=frame.small % 2 == 1)
    pd.testing.assert_frame_equal(chain(frame.gpu.lazy().persist()).collect(), chain(frame))
    assert not stores
    assert [each.itemsize for each in selected] == [1]  # the key


@pytest.mark.parametrize(
    "name", ["sum", "mean", "max", "first", "median", "nunique", "std", "count"]
)
@pytest.mark.parametrize("column", ["small", "x", "masked", "big"])
@pytest.mark.usefixtures("fused_filters")
def test_any_reduction_takes_a_column_that_is_still_to_be_computed(frame, column, name):
    def chain(rows):
        kept = rows.query("small > -90").assign(twice=pd.col(column) + pd.col(column))
        return kept.groupby("is_odd")[[column, "twice"]].agg(name)

    frame = frame.assign(is_odd=frame.small % 2 == 1, big=frame.small.astype("uint64") // 2**20)
    found = chain(frame.gpu.lazy().persist()).collect()
    pd.testing.assert_frame_equal(found, chain(frame), rtol=1e-5)


@pytest.mark.usefixtures("fused_filters")
@pytest.mark.gpu_only
@pytest.mark.emulated
@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize(("dtype", "step"), [("int16", 3), ("int64", 10**15), ("M8[s]", 10**6)])
def test_a_probe_reads_the_keys_that_a_filter_keeps_where_they_are(
    frame, how, dtype, step, monkeypatch
):
    selected, select = [], Marked.select
    monkeypatch.setattr(Marked, "select", lambda *args: selected.append(args[1]) or select(*args))
    frame = frame[["x"]].assign(key=(frame.small.to_numpy(np.int64) * step).astype(dtype))
    known = pd.DataFrame({"key": frame.key.unique()[:40], "weight": np.arange(40.0)})

    def chain(rows):
        return rows.query("x < 0.8").merge(known, on="key", how=how)[["weight"]]

    pd.testing.assert_frame_equal(chain(frame.gpu.lazy().persist()).collect(), chain(frame))
    assert len(selected) == (dtype == "M8[s]")  # Times need a mask of their NaT.
