import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops import accessors
from tests.reshaping.checks import check, check_function

RANDOM = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "shop": RANDOM.choice(list("dcab"), 60),
        "day": RANDOM.integers(1, 9, 60),
        "size": pd.Categorical(RANDOM.choice(["S", "L"], 60), ["S", "M", "L"]),
        "units": RANDOM.integers(0, 9, 60),
        "price": np.where(RANDOM.random(60) < 0.3, np.nan, RANDOM.integers(0, 40, 60) / 4),
    }
)
CELLS = SALES.drop_duplicates(["shop", "day"])


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"values": "price"}, marks=pytest.mark.emulated),
        {"values": "units", "aggfunc": "sum", "fill_value": 0},
        {"values": ["units", "price"], "aggfunc": ["max", "count"]},
        {"values": ["units", "price"], "aggfunc": {"units": "sum", "price": ["min", "max"]}},
        {"values": "price", "columns": ["size", "day"], "fill_value": -1},
        {"values": "units", "index": ["size", "shop"], "aggfunc": "sum", "observed": False},
        {"values": "price", "columns": None},
    ],
)
def test_pivot_table(options):
    options = {"index": "shop", "columns": "day"} | options
    check(SALES, lambda f: f.pivot_table(**options))
    check_function(SALES, lambda lib, f: lib.pivot_table(f, **options))


@pytest.mark.parametrize("values", [{"values": "units"}, {"values": "size"}, {}])
def test_pivot(values):
    check(CELLS, lambda f: f.pivot(index="day", columns="shop", **values))
    check_function(CELLS, lambda lib, f: lib.pivot(f, index="shop", columns="day", **values))


def test_two_values_for_one_cell_raise_as_in_pandas():
    with pytest.raises(ValueError, match="duplicate entries"):
        SALES.gpu.pivot(index="shop", columns="day", values="units")


@pytest.mark.parametrize("level", [-1, 0, "day", ["size", "shop"]])
def test_unstack(level):
    totals = SALES.groupby(["shop", "day", "size"]).sum()
    check(totals, lambda f: f.unstack(level))
    check(totals.units.iloc[::-3], lambda s: s.unstack(level, fill_value=0))


@pytest.mark.parametrize("options", [{}, {"normalize": "index"}, {"normalize": True}])
def test_crosstab(options):
    check_function(SALES, lambda lib, f: lib.crosstab(f.shop, f.day, **options))
    check_function(SALES, lambda lib, f: lib.crosstab(f.shop, f.day, f.units, aggfunc="sum"))


@pytest.mark.emulated
def test_melt():
    check(SALES, lambda f: f.melt(["shop", "size"], ["price", "units"], "what", "amount"))
    check_function(SALES[["day", "units"]], lambda lib, f: lib.melt(f))


@pytest.mark.emulated
@pytest.mark.parametrize(
    "options", [{}, {"dummy_na": True, "drop_first": True, "dtype": "int8", "prefix": "is"}]
)
def test_get_dummies(options):
    frame = SALES.assign(shop=SALES.shop.mask(SALES.day == 1))
    check_function(frame, lambda lib, f: lib.get_dummies(f, **options))
    check_function(frame, lambda lib, f: lib.get_dummies(f.day, **options))


@pytest.mark.parametrize(
    "reshape",
    [
        lambda f: f.gpu.pivot(index="a", columns="b", values="x"),
        lambda f: f.gpu.pivot_table("x", "a", "b"),
        lambda f: f.set_index(["a", "b"]).gpu.unstack(),
        lambda f: accessors.crosstab(f.a, f.b),
        lambda f: accessors.get_dummies(f.b),
    ],
)
@pytest.mark.parametrize("options", [{}, {"backend": "auto", "fallback": "allow"}])
def test_a_result_that_cannot_fit_is_refused_with_its_shape(reshape, options):
    numbers = np.arange(4_000_000)
    frame = pd.DataFrame({"a": numbers, "b": numbers, "x": 1.0})
    with (
        gpuops.options(**options),
        pytest.raises(MemoryError, match="4,000,000 rows and 4,000,000"),
    ):
        reshape(frame)


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize("persists", [True, False])
@pytest.mark.parametrize(
    "step", [lambda t: t[t.x > 0.9], lambda t: t.sort_values("x").head(6), lambda t: t[t.x >= 0]]
)
def test_unstack_goes_by_the_groups_that_a_pipeline_has_dropped(sort, persists, step):
    random = np.random.default_rng(1)
    keys = {"a": random.integers(5, size=30), "b": random.choice(list("vwxyz"), 30)}
    frame = pd.DataFrame({**keys, "x": random.random(30)})
    totals = frame.gpu.lazy().groupby(["a", "b"], sort=sort).sum()
    found = step(totals.persist() if persists else totals).unstack().collect()
    pd.testing.assert_frame_equal(found, step(frame.groupby(["a", "b"], sort=sort).sum()).unstack())
