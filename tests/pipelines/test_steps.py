import dataclasses

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import scan
from gpuops.runtime import trace
from tests.accessors.peer import assert_same
from tests.pipelines.chains import assert_chain_agrees, ordered, orders, shops

CHAINS = {
    "no step": lambda q: q,
    "columns": lambda q: q[["price", "shop", "price"]],
    "one column": lambda q: q.query("count > 2").city,
    "mask of columns": lambda q: q[(q.price > 2) & ~q["city"].isin(["Oslo"])],
    "mask of a lambda": lambda q: q[lambda d: d.price.between(2, 5) | d.stock.isna()],
    "mask of a series": lambda q: q.price[lambda s: s > 3],
    "assign": lambda q: q.assign(a=lambda d: 1 - d.price * d["count"], b=pd.col("a") / 2, c="x"),
    "assign over a column": lambda q: q.assign(shop=q.shop % 3).groupby("shop").price.sum(),
    "swap": lambda q: (r := q.head(99)).assign(shop=r.price, price=r.shop + 1),
    "series arithmetic": lambda q: np.float64(2) * (-q.price).abs() + q.shop,
    "names of series": lambda q: q.shop + q.shop,
    "eval": lambda q: q.eval("total = price * count").query("total > 3").head(20),
    "rename and drop": lambda q: q.rename(columns=str.upper).drop(columns="NOTE").query("SHOP > 3"),
    "astype": lambda q: q.astype({"shop": "float32", "count": "Int64", "stock": float}),
    "astype to integers": lambda q: q.dropna(subset="price").astype({"price": "int32"}),
    "fillna": lambda q: q.fillna({"price": 0, "stock": 9, "city": "?", "day": "2000-01-01"}),
    "reset_index": lambda q: q.query("shop > 4").reset_index().query("index > 100"),
    "rows of a new index": lambda q: ordered(q, "price", ignore_index=True).query("shop == 2"),
    "head": lambda q: q.query("shop != 3").head(-7).head(50),
    "top rows": lambda q: ordered(q, ["city", "price"], ascending=False).head(9),
    "filter after a sort": lambda q: ordered(q, "day").query("stock != 2").drop_duplicates("shop"),
    "groups as rows": lambda q: ordered(
        q.groupby(["city", "shop"], as_index=False).agg(p=("price", "mean")), "p"
    ).query("shop > 2"),
    "groups as labels": lambda q: q.groupby(["city", "shop"]).price.max().head(9).reset_index(),
    "column as a key": lambda q: (r := q[["shop", "price"]].head(99)).groupby([r.shop]).sum(),
    "reduction as an operand": lambda q: q[q.price > q.price.mean()],
    "groups of groups": lambda q: q.groupby(["shop", "count"]).size().groupby("shop").max(),
    "picked objects": lambda q: q.groupby("shop")[["note", "count"]].first().query("count > 0"),
    "merge": lambda q: q.merge(shops(), on="shop").query("floors > 1 and price < 8"),
    "counts": lambda q: q.query("count > 0").shop.value_counts().head(3),
    "sum": lambda q: q.query("count > 0").price.sum(),
    "sum of nothing": lambda q: q.query("count > 99")[["shop", "price"]].sum(),
    "min of nothing": lambda q: q.query("count > 99").shop.min(),
    "means": lambda q: q.mean(numeric_only=True),
    "latest": lambda q: q.day.max(),
    "missing sum": lambda q: q.stock.sum(skipna=False),
    "spread": lambda q: q[["shop", "price"]].std(ddof=0),
    "median": lambda q: q.price.median(),
    "filled counts": lambda q: q.count(),
    "any": lambda q: (q.price > 9).any(),
}


@pytest.mark.parametrize("name", CHAINS)
def test_chain_gives_what_pandas_does(name):
    assert_chain_agrees(orders(), CHAINS[name])


@pytest.mark.emulated
def test_report_over_two_plans():
    def report(sales, places):
        joined = sales.query("count > 0").merge(places.query("floors < 4"), on="shop")
        totals = joined.assign(paid=pd.col("price") * pd.col("count")).groupby("floors").paid.sum()
        return totals.sort_values(kind="stable").head(2)

    got = report(orders().gpu.lazy(), shops().gpu.lazy()).collect()
    assert_same(got, report(orders(), shops()), rtol=1e-12)


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(900, 0, -3, name="n"),
        pd.date_range("2020", periods=300),
        pd.MultiIndex.from_product([list("abc"), range(100)]),
    ],
    ids=["range", "frequency", "levels"],
)
def test_labels_follow_their_rows(index):
    frame = orders().set_axis(index)
    assert_chain_agrees(frame, lambda q: q.query("shop > 5").head(2))
    assert_chain_agrees(frame, lambda q: ordered(q.query("shop > 5"), "price").reset_index())


@pytest.mark.parametrize(
    "chain",
    [
        # The rows that made these floats are gone by the end.
        lambda q: q.merge(shops(), on="shop", how="left").query("floors > 1"),
        lambda q: q.merge(shops(), on="shop", how="left").assign(x=pd.col("floors") // 2).head(),
        lambda q: q.query("shop == 7").merge(shops(), on="shop", how="left").query("floors > 0"),
        lambda q: q.merge(shops(), on="shop", how="left").dropna(subset="floors").shop,
        lambda q: q.merge(shops(), how="left").eval("x = floors + 1").dropna(subset="x").shop,
        lambda q: q.query("shop == 7").merge(shops(), on="shop", how="left").dropna().shop,
        lambda q: q.assign(year=lambda d: d.day.dt.year).query("year > 0"),
        lambda q: q.astype({"shop": "int8"}).groupby("count").shop.sum().head(1) * 2,
        lambda q: q.astype({"count": "int8"}).groupby("shop")["count"].sum().head(1) * 2,
    ],
)
def test_dtype_is_decided_by_the_rows_of_its_own_step(chain):
    assert_chain_agrees(orders(), chain)


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (lambda q: q["prize"], KeyError),
        (lambda q: q[["shop", "prize"]], KeyError),
        (lambda q: q.prize, AttributeError),
        (lambda q: q.query("prize > 1"), NameError),
        (lambda q: q.assign(a=pd.col("prize") + 1), ValueError),
        (lambda q: q.assign(a=lambda d: d.prize), AttributeError),
        (lambda q: q.sort_values("prize"), KeyError),
        (lambda q: q.groupby("prize"), KeyError),
        (lambda q: q.groupby("shop").agg(a=("prize", "sum")), KeyError),
        (lambda q: q.drop(columns="prize"), KeyError),
        (lambda q: q.astype({"prize": float}), KeyError),
        (lambda q: q.merge(shops().gpu.lazy(), on="prize"), KeyError),
    ],
)
@pytest.mark.parametrize("fallback", ["allow", "error"])
def test_wrong_name_fails_at_its_step_and_runs_nothing(step, error, fallback):
    plan = orders().gpu.lazy().query("count > 0")
    refusal = pytest.raises(error, match="prize")
    with gpuops.options(fallback=fallback), trace.recording() as recorded, refusal:
        step(plan)
    assert {each.where for each in recorded.decisions} <= {"pandas"}


@pytest.mark.parametrize(
    "chain",
    [
        lambda q: q.query("shop > 1").assign(a=lambda d: d.price - d.price.mean()).query("a > 0"),
        lambda q: q.assign(a=lambda d: np.where(d.shop > 3, 1, 2), b=lambda d: len(d)),
        lambda q: q.assign(a=lambda d: d.shop if d.shop.max() > 3 else 0),
        lambda q: q.assign(a=lambda d: f"{d.shop}"),
        lambda q: q.assign(a=pd.col("shop") // pd.col("count")).query("count != 0"),
        lambda q: q.query("shop > 1").tail(30).groupby("shop").price.agg(np.ptp).head(3),
        lambda q: q.loc[5:20, ["shop", "city"]].query("shop > 1").city.str.upper(),
        lambda q: q.price.sum() / q.price,
        lambda q: q.astype({"price": "float32"})[["shop", "price"]] * 2,
    ],
)
def test_what_cannot_be_planned_is_left_to_pandas(chain):
    with gpuops.options(fallback="allow"):
        assert_chain_agrees(orders(), chain)


def test_what_cannot_be_planned_is_refused_on_request():
    with pytest.raises(gpuops.UnsupportedError, match=r"DataFrame\.tail"):
        orders().gpu.lazy().tail()


def test_array_fits_the_rows_of_a_later_step():
    def chain(q):
        kept = q.query("shop > 5")
        return kept.assign(n=np.arange(len(kept)))[np.arange(len(kept)) % 2 == 0]

    assert_chain_agrees(orders(), chain)


@pytest.mark.parametrize("options", [{}, {"backend": "auto", "fallback": "allow"}])
def test_plan_keeps_what_it_saw_when_it_was_written(options):
    frame, wanted, factor = orders(), [1, 2], 2
    limits = dataclasses.make_dataclass("Limits", ["low"])(3)

    def chain(q):
        return q.query("shop in @wanted and price > @limits.low", local_dict=scope).assign(
            more=lambda d: d.price * factor
        )

    scope = {"wanted": wanted, "limits": limits}
    want = chain(frame)
    with gpuops.options(**options):
        plan = chain(frame.gpu.lazy())
        frame.loc[:, "price"] = 0.0
        wanted.append(3)
        factor = limits.low = 5
        assert_same(plan.collect(), want)


def test_columns_of_a_result_are_its_own():
    frame = orders()
    plan = frame.gpu.lazy().assign(twin=pd.col("shop"))[["shop", "twin", "shop"]]
    for each in plan, plan.persist():
        result = each.collect()
        result.iloc[:, 0] = -1
        assert (result.iloc[:, 1:] >= 0).all(axis=None)
        assert (each.collect() >= 0).all(axis=None)
    assert_same(frame, orders())


def test_long_chain():
    def chain(q):
        for _ in range(300):
            q = q.assign(shop=pd.col("shop") + 1)
        return q

    assert_chain_agrees(orders(), chain)


@pytest.mark.parametrize(
    ("chain", "freq"),
    [
        (lambda q: q[q.shop % 2 == 0].shop, "2D"),
        (lambda q: q.shop[lambda s: s % 2 == 0], None),
        (lambda q: q.shop[lambda s: s % 2 == 0].sort_index(), None),
        (lambda q: q.shop.sort_index()[lambda s: s % 2 == 0], None),
    ],
)
def test_frequency_depends_on_what_was_filtered(chain, freq):
    frame = pd.DataFrame({"shop": range(6)}, pd.date_range("2020", periods=6))
    assert assert_chain_agrees(frame, chain).index.freqstr == freq


def test_keys_of_two_dtypes_meet_as_in_pandas_when_no_rows_are_left():
    frame = pd.DataFrame({"shop": [True, False]})
    with gpuops.options(fallback="allow"):
        merged = assert_chain_agrees(frame, lambda q: q.head(0).merge(shops().head(0), on="shop"))
    assert merged.shop.dtype == object


@pytest.mark.parametrize("rows", ["n > 5", "n > 1"])
def test_object_keys_stay_objects_when_no_string_is_left(rows):
    frame = pd.DataFrame({"word": pd.Series(["a", None], dtype=object), "n": [1, 2]})
    with gpuops.options(fallback="allow"):
        assert_chain_agrees(frame, lambda q: q.query(rows).groupby("word", dropna=False).n.sum())


def test_counts_of_objects_that_earlier_steps_made():
    words = pd.DataFrame({"shop": [1, 2], "word": pd.Series(["a", None], dtype=object)})
    levels = orders(9).set_index(["city", "count"])
    with gpuops.options(fallback="allow"):
        assert_chain_agrees(
            shops(), lambda q: q.merge(words, how="left").word.value_counts(dropna=False)
        )
        assert_chain_agrees(
            levels, lambda q: q.groupby("shop").shop.idxmax().value_counts(dropna=False)
        )


def test_levels_that_went_through_a_merge_can_move_again():
    frame, places = orders().set_index(["city", "count"]), shops().set_index("shop")
    assert_chain_agrees(
        frame, lambda q: ordered(q.merge(places, left_on="shop", right_index=True), "price")
    )


def test_sum_of_both_infinities_in_arrow_is_nan_and_not_missing():
    with gpuops.options(fallback="allow"):
        total = pd.Series([np.inf, -np.inf], dtype="double[pyarrow]").gpu.lazy().sum().collect()
    assert isinstance(total, float)
    assert np.isnan(total)


def test_floor_division_meets_the_zero_that_pandas_hides_in_a_gap():
    frame = pd.DataFrame({"k": [1, 1], "n": pd.array([None, 4], "Int64")})
    with gpuops.options(fallback="allow"):
        assert_chain_agrees(frame, lambda q: q.groupby("k").cummax().eval("x = 9 // n"))


def test_a_missing_group_key_sorts_by_its_code():
    frame = pd.DataFrame({"a": [1.0, None, 2.0], "b": [4, 60, 52], "c": [1, 2, 3]})
    totals = frame.gpu.lazy().groupby(["b", "a"], dropna=False).sum()
    with gpuops.options(fallback="allow"):
        assert totals.sort_index(level=[1, 0], ascending=False).collect().c.tolist() == [2, 3, 1]


@pytest.mark.parametrize(("query", "attrs"), [("a > 0", {"unit": "m"}), ("a > 9", {})])
def test_duplicated_keeps_attrs_unless_no_row_is_left(query, attrs):
    frame = pd.DataFrame({"a": [1, 1], "b": [2, 3]})
    frame.attrs = {"unit": "m"}
    with gpuops.options(fallback="allow"):
        assert frame.gpu.lazy().query(query).duplicated().collect().attrs == attrs


def test_nullable_floats_made_from_integers_are_missing_where_a_merge_has_no_row():
    others = pd.DataFrame({"shop": [1, 99]})
    assert_chain_agrees(
        orders(), lambda q: q.astype({"count": "Float64"}).merge(others, "right", on="shop")
    )


def test_a_nan_from_nullable_integers_is_a_value_if_pandas_tells_them_apart():
    def chain(q):
        return q.assign(x=lambda d: d.n.fillna(0) / 0).dropna(subset="x")

    with pd.option_context("future.distinguish_nan_and_na", True):
        frame = pd.DataFrame({"n": pd.array([0, None, 1])})
        assert len(chain(frame.gpu.lazy()).collect()) == len(chain(frame)) == 3


def test_reductions_of_arrow_bool_follow_arrow():
    frame = pd.DataFrame({"flag": pd.array([True, None, False], "bool[pyarrow]")})
    assert frame.gpu.lazy().flag.sum().collect() == 1
    with gpuops.options(fallback="allow"):
        assert_same(frame.gpu.lazy().sum().collect(), frame.sum())
        with pytest.raises(TypeError):
            frame.gpu.lazy().std().collect()


def test_counts_of_one_column_and_then_of_another():
    frame = pd.DataFrame({"shop": [1, 2]})
    q = frame.gpu.lazy()
    assert_same(q.shop.value_counts().collect(), frame.shop.value_counts())
    late = np.arange(len(frame)) % 3  # which the source gains only now
    got, want = (x.assign(late=late).late.value_counts() for x in (q, frame))
    assert_same(got.collect(), want)


@pytest.mark.parametrize("how", ["inner", "left", "outer"])
def test_merges_that_repeat_keep_their_columns_apart(how):
    def chain(q):
        once = q.merge(q[q.floors > 2], on="shop", how=how, indicator="first")
        twice = once.merge(q[q.floors > 3], on="shop", how=how, indicator="second")
        return twice.merge(once, on="shop", how=how, suffixes=("", "_again"))

    assert_chain_agrees(shops(), chain)


def test_drop_takes_either_columns_or_an_axis():
    with gpuops.options(fallback="allow"), pytest.raises(ValueError, match="Cannot specify both"):
        shops().gpu.lazy().drop(columns="floors", axis=1)


def test_a_series_as_a_key_may_have_the_name_of_a_new_column():
    key = pd.Series([0, 1, 0, 1, 0], name="new")
    assert_chain_agrees(shops(), lambda q: q.assign(new=1).groupby(key).sum())


@pytest.mark.parametrize(
    "call", [lambda q: q.head(True), lambda q: q.n.head(False), lambda q: q.nlargest(True, "n")]
)
def test_a_bool_is_no_count_of_rows(call):
    frame = pd.DataFrame({"n": [3, 1, 2]})
    for rows in frame, frame.gpu.lazy():
        with gpuops.options(fallback="allow"), pytest.raises(TypeError, match="of type bool"):
            call(rows).collect()


@pytest.mark.parametrize("name", ["idxmax", "idxmin", "first_valid_index", "last_valid_index"])
@pytest.mark.parametrize("first", ["n != 3", "n != 9", "n > 0"])
@pytest.mark.parametrize(
    "then",
    [
        lambda q: q.n,
        lambda q: q.head(2).n,
        lambda q: q.query("k == 0").n,
        lambda q: q.n.head(4).head(2),
        lambda q: q.groupby("k").head(1).n,
        lambda q: q.reset_index(drop=True).head(2).n,
    ],
)
def test_a_single_label_has_pandas_type(name, first, then):
    frame = pd.DataFrame({"n": [1, 5, 3, 7, 2, 9], "k": [0, 0, 1, 1, 2, 2]})
    want = getattr(then(frame.query(first)), name)()
    with gpuops.options(fallback="allow"):
        got = getattr(then(frame.gpu.lazy().query(first)), name)().collect()
    assert (got, type(got)) == (want, type(want))


@pytest.mark.parametrize("first", ["k == 1", "n > 0"], ids=["uneven", "even"])
@pytest.mark.parametrize("persists_first", [False, True])
def test_persisted_labels_are_a_range_only_if_every_step_left_one(first, persists_first):
    frame = pd.DataFrame({"k": [0, 1, 1, 0, 1, 1, 0, 1], "n": [2, 7, 2, 4, 5, 6, 8, 9]})
    rows, want = scan(frame).persist().query(first), frame.query(first).query("n % 2 == 1")
    rows = (rows.persist() if persists_first else rows).query("n % 2 == 1")
    for kept in rows.persist(), rows.persist():  # The second goes by what the first has found.
        assert type(kept.collect().index) is type(want.index)
        with gpuops.options(fallback="allow"):
            labels = kept.n.idxmax().collect(), kept.head(2).n.idxmax().collect()
        assert repr(labels) == repr((want.n.idxmax(), want.head(2).n.idxmax()))
