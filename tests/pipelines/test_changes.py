"""Changing a pipeline as one would a DataFrame, and what it leaves alone."""

import copy
import gc
import inspect
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import scan_parquet
from gpuops.execute import collect
from tests.accessors.peer import assert_same
from tests.pipelines.chains import assert_chain_agrees, counting, orders, plan_lines, shops

CHANGES = [
    'q["twice"] = q.price * 2',
    'q["shop"] = 1',
    "q.shop += 1",
    "ratio = same = q.price; ratio /= q.shop + 1; q[same.name] = same",
    'q[["a", "b"]] = q[["shop", "price"]]',
    'q.loc[q.shop > 3, "price"] = 0',
    'q.loc[q.shop > 3, "city"] = "far"',
    'q.loc[q.shop > 3, "new"] = q.price',
    'q.loc[lambda rows: rows.price.isna(), "price"] = q.price.mean()',
    'mask = q.shop > 3; q["shop"] = -q.shop; q.loc[mask, "count"] = 0',
    'del q["price"]',
    'q.pop("city")',
    'q.insert(1, "one", 1.5)',
    'q.columns = list("abcdefg")',
    "q.columns = q.columns.str.upper()",
    'q.columns.name = "field"',
    'q.attrs["unit"] = "kr"',
    'q.dropna(subset="price", inplace=True)',
    'q.rename(columns={"shop": "store"}, inplace=True)',
    'q.drop(columns="shop", inplace=q.dtypes.notna().all())',
    'q["whole"], q["rest"] = divmod(100, q.price)',
]


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_reaches_that_object_and_nothing_made_from_it_before(change):
    source, want = orders(), orders()
    q = source.gpu.lazy()
    same, earlier = q, [q.head(300), q.copy(), copy.copy(q)]
    for each in q, want:
        exec(change, {"q": each})  # noqa: S102
    assert_same(same.collect(), want)
    for result in source, *(each.collect() for each in earlier):
        assert_same(result, orders())


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize(
    "change", ["s.sort_index(inplace=True)", "s.loc[3] = 0", "s[3] = 0", "s.name = 'n'", "s *= 2"]
)
def test_a_series_that_no_plan_gives_can_be_changed(change):
    got, want = orders().gpu.lazy().shop.value_counts(), orders().shop.value_counts()
    with gpuops.options(fallback="allow"):
        for each in got, want:
            exec(change, {"s": each})  # noqa: S102
        assert_same(got.collect(), want)


def test_a_change_to_an_array_is_refused():
    with pytest.raises(TypeError, match="collect"):
        orders().gpu.lazy().shop.unique().sort()


def test_a_query_that_gives_a_label_looks_up_that_row():
    with gpuops.options(fallback="allow"):
        assert_chain_agrees(orders(), lambda q: q.query("shop >= 0").reset_index().query("2"))


def test_augmented_assignment_keeps_the_labels_of_its_target():
    def chain(q):
        prices = q[q.shop > 3].price
        prices += q["count"]
        return prices

    with gpuops.options(fallback="allow"):
        assert_chain_agrees(orders(), chain)


@pytest.mark.parametrize(
    "chain",
    [
        lambda q: q.merge(shops(), on="shop", how="left").query("shop == 7"),
        lambda q: q[q.shop == 7].merge(shops(), on="shop", how="left"),
        lambda q: q.merge(shops(), on="shop", how="left").assign(z=pd.col("floors") * 2),
        lambda q: q.assign(z=q.city.str.len()),
        lambda q: q.assign(z=q.shop // q["count"]),
        lambda q: q.assign(z=q[q.shop < 0].shop.max()),
        lambda q: q[q.shop < 0],
    ],
)
def test_attributes_are_those_of_the_result(chain):
    with gpuops.options(fallback="allow"):
        q, want = chain(orders().gpu.lazy()), chain(orders())
        assert_same(q.dtypes, want.dtypes)
    assert (q[["day"]].size, q.empty) == (len(want), want.empty)


def test_dtypes_that_the_values_cannot_change_run_nothing(monkeypatch):
    q = orders().gpu.lazy().merge(shops(), on="shop", how="left")
    with counting(monkeypatch, collect, "run") as runs:
        assert (q.price * q.shop).dtype == "float64"
    assert not runs


@pytest.mark.parametrize(
    "chain",
    [
        lambda q: q.loc[q.shop > 3, ["shop", "price"]],
        lambda q: q.loc[:, "shop":"price"],
        lambda q: q.copy().pipe(lambda rows: rows[rows.shop.gt(3) & rows.shop.ne(5)]),
        lambda q: q.set_index("shop"),
    ],
)
def test_these_steps_read_no_other_column(chain):
    def total(q):
        return chain(q).groupby("shop").price.sum()

    assert plan_lines(total(orders().gpu.lazy()))[-1].startswith("Source: price, shop ")
    assert_chain_agrees(orders(), total)
    assert_chain_agrees(orders(), chain)


@pytest.mark.host_only
def test_a_notebook_can_complete_columns_and_arguments():
    q = orders().gpu.lazy().assign(tax=1)
    assert {"tax", "groupby", "collect"} <= set(dir(q))
    assert "tax" in q._ipython_key_completions_()
    for obj in q, orders().gpu:
        assert inspect.signature(obj.sort_values) == inspect.signature(orders().sort_values)


@pytest.mark.parametrize("start", ["frame", "persisted", "scan"])
def test_a_pipeline_pickles(start, tmp_path):
    def chain(q):
        q = q.merge(shops(), on="shop").assign(cost=lambda rows: rows.price * rows.floors)
        return q[q.cost > q.cost.mean()].groupby("city").cost.sum()

    frame = orders().drop(columns="note")
    frame.to_parquet(tmp_path / "orders.parquet")
    q = scan_parquet(tmp_path / "orders.parquet") if start == "scan" else frame.gpu.lazy()
    q = q.persist() if start == "persisted" else q
    assert_same(pickle.loads(pickle.dumps(chain(q))).collect(), chain(frame))


@pytest.mark.parametrize(
    "chain",
    [
        lambda q: q.astype({"shop": "Int64"}),
        lambda q: q.assign(shop=q["count"], again=q["count"]),
        lambda q: q.query("shop >= 0"),
        lambda q: q.merge(shops(), on="shop", how="left"),
        lambda q: q.persist(),
    ],
)
def test_a_write_to_a_result_reaches_nothing_else(chain):
    source = orders()
    plan = chain(source.gpu.lazy())
    result, before = plan.collect(), plan.collect().copy()
    result.iloc[0, 0] = 77
    assert_same(result.iloc[:, 1:], before.iloc[:, 1:])
    assert_same(plan.collect(), before)
    assert_same(source, orders())


@pytest.mark.parametrize("dtype", ["Int64", "str"])
def test_a_write_to_notna_leaves_a_persisted_mask_alone(dtype):
    kept = pd.DataFrame({"x": pd.array([1, None], dtype)}).gpu.lazy().persist()
    flags = kept.x.notna().collect()
    flags.iloc[0] = False
    assert kept.collect().x.notna().tolist() == [True, False]


def test_the_axes_can_be_named():
    q = orders().gpu.lazy()
    with gpuops.options(fallback="allow"):
        q.axes[0].name, q.axes[1].name = "row", "field"
        assert [axis.name for axis in q.collect().axes] == ["row", "field"]


@pytest.mark.parametrize("sort", [True, False])
def test_counts_can_be_written_to(sort):
    counts = orders().gpu.value_counts(["shop", "city"], sort=sort)
    counts.iloc[0] = -1
    assert counts.min() == -1


@pytest.mark.parametrize("value", [lambda q: q.v.ewm(2).sum(), lambda q: q.v % q.v + 1 + 1])
def test_a_step_in_pandas_leaves_no_rows_to_the_garbage_collector(value):
    pytest.importorskip("tblib.pickling_support").install()  # as Dask does
    values = np.arange(1000)
    alive, q = weakref.ref(values), pd.DataFrame({"v": values}, copy=False).gpu.lazy()
    with gpuops.options(fallback="allow"):
        q.assign(z=value).collect()  # Compiling makes cycles of its own.
        gc.collect()
        gc.disable()
        try:
            q.assign(z=value).collect()
            del q, values
            assert alive() is None
        finally:
            gc.enable()


def test_a_persisted_result_lets_go_of_its_source():
    values = np.arange(1000.0)
    alive = weakref.ref(values)
    kept = pd.DataFrame({"v": values}, copy=False).gpu.lazy().query("v < 5").persist()
    del values
    gc.collect()
    assert alive() is None
    assert len(kept) == 5
