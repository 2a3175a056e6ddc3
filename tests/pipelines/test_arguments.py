"""A step keeps its arguments as they were, and no pipeline among them loses its row labels."""

from collections import Counter, OrderedDict, defaultdict, deque

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors.pandas.pipelines.snapshots import collected
from tests.accessors.peer import assert_same
from tests.pipelines.chains import ordered, orders, shops

pytestmark = pytest.mark.host_only


def with_members(make, add):
    def chain(q):
        owner = make()
        members = owner.keys() if type(owner) is dict else owner
        q = q.query("shop in @members").assign(few=lambda rows: rows["count"].isin(members))
        add(owner)
        return q

    return chain


def with_subclasses_of_dict(q):
    names, how = OrderedDict(shop="store"), defaultdict(list, price=["sum"])
    q = q.rename(columns=names).groupby("store").agg(how)
    names["shop"] = "branch"
    how["price"].append("max")
    return q


def with_keys(q):
    index, weeks = pd.Index(orders().shop), pd.Grouper(key="day", freq="W")
    q = q.dropna(subset="day").groupby(weeks).price.count() + q.groupby(index).price.count().sum()
    index.name = weeks.key = "other"
    return q


def planned_twice(step):
    """The gaps of the merge show only when it runs, and `sign` has changed by then."""

    def chain(q):
        sign = [1]
        q = step(q, sign).merge(shops(), on="shop", how="left")
        sign[0] = -1
        return q.assign(rooms=q.floors * 2)

    return chain


def with_function_as_key(q):
    size = 2
    groups = q.groupby(lambda label: label % size)
    size = 3
    return groups.price.kurt()


CHAINS = {
    "mapper": planned_twice(lambda q, sign: q.rename(columns=lambda name: name[:: sign[0]])),
    "key": planned_twice(lambda q, sign: ordered(q, "price", key=lambda x: x * sign[0])),
    "labels in an iterator": planned_twice(lambda q, _: q.drop(columns=iter(["city"]))),
    "function as a key": with_function_as_key,
    "view of a dict": with_members(lambda: {1: 0, 2: 0}, lambda each: each.update({5: 0})),
    "deque": with_members(lambda: deque([1, 2]), lambda each: each.append(5)),
    "counter": with_members(lambda: Counter([1, 2]), lambda each: each.update([5])),
    "subclasses of dict": with_subclasses_of_dict,
    "index and grouper": with_keys,
    "iterator": lambda q: q[q.shop.isin(iter([1, 2]))],
    "iterator in pd.col": lambda q: q.assign(few=pd.col("shop").isin(iter([1, 2]))),
    "results in a list": lambda q: q[q.shop.isin([q.shop.min(), q.shop.max()])],
    "result in a dict": lambda q: q.fillna({"price": q.price.max()}),
    "result in a lambda": lambda q: q.assign(gap=lambda rows: rows.shop - q.shop.max()),
    "result in a query": lambda q: q.query("shop < @top", local_dict={"top": q.shop.max()}),
    "result for a string": lambda q: q.city.str.startswith(q.city.dropna().iloc[0]),
    "result in a slice": lambda q: q.iloc[: q.shop.max()],
    "results in a Series": lambda q: q.pipe(lambda rows: pd.Series({"top": rows.shop.max()})),
    "result for pandas' operator": lambda q: orders()[orders().shop < q.shop.max()],
    "column that starts with _": lambda q: q.rename(columns={"shop": "_merge"})._merge,
    "column in pd.col": lambda q: ordered(q, "price").assign(gap=pd.col("count") - q.shop),
    "column from a lambda": lambda q: ordered(q, "price").assign(again=lambda rows: q.shop),
    "column in a function": lambda q: ordered(q, "price").assign(
        gap=lambda rows: rows.shop.cumsum() - q.shop
    ),
    "column in a dict": lambda q: q[["count"]].isin({"count": q.shop}),
    "mask in a tuple": lambda q: ordered(q, "price").loc[q.shop > 3, "count"],
    "pandas on the left": lambda q: orders().shop - ordered(q, "price")["count"],
}


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize(
    ("writing", "collecting"), [("auto",) * 2, ("auto", "cpu"), ("cpu", "auto")]
)
def test_chain(name, writing, collecting):
    with gpuops.options(backend=writing, fallback="allow"):
        plan = CHAINS[name](orders().gpu.lazy())
    with gpuops.options(backend=collecting, fallback="allow"):
        assert_same(collected(plan), CHAINS[name](orders()))


def test_single_call_aligns_a_pipeline():
    frame = orders()
    with pytest.warns(UserWarning, match="reindexed"):
        got = frame.gpu.filter(ordered(frame.gpu.lazy(), "price").shop > 3)
    assert_same(got, frame[frame.shop > 3])
    keys = [ordered(frame.gpu.lazy(), "price").shop]
    assert_same(frame.gpu.groupby(keys)["count"].sum(), frame.groupby("shop")["count"].sum())


def test_in_looks_among_the_labels():
    plan = orders().gpu.lazy()
    assert [200 in plan.shop, 3 in plan.shop.head(2), "shop" in plan] == [True, False, True]


def test_function_that_writes_leaves_the_pipeline_as_it_was():
    with gpuops.options(backend="auto", fallback="allow"):
        plan = orders().gpu.lazy()
        plan[lambda rows: rows.pop("shop") > 3]
        assert_same(plan.collect(), orders())


def test_memory_of_the_source_is_not_shared():
    with pytest.raises(BufferError, match=r"call persist\(\) first"):
        np.from_dlpack(orders().gpu.lazy()["shop"])


@pytest.mark.parametrize(
    "use",
    [
        lambda df, q: df.iloc[q.a > 1],
        lambda df, q: df.loc[q.a > 1],
        lambda df, q: df[q.a > 1],
        lambda df, q: df.__setitem__("z", q.a),
        lambda df, q: df.assign(z=q.a),
        lambda df, q: df.assign(z=q.a.sum()),
        lambda df, q: df.a.where(q.a > 1),
        lambda df, q: df.groupby(q.a).sum(),
        lambda df, q: pd.Series(q.a),
        lambda df, q: pd.DataFrame(q),
    ],
)
def test_plain_pandas_does_not_read_a_pipeline_by_position(use):
    df = pd.DataFrame({"a": [3, 1, 2]})
    q = df.gpu.lazy().sort_values("a")
    with pytest.raises(TypeError, match=r"collect\(\)"):
        use(df, q)
    assert np.asarray(q.a).tolist() == [1, 2, 3]


@pytest.mark.parametrize("text", ["x < inf", "when > datetime.datetime(2021, 1, 1)"])
@pytest.mark.parametrize("is_lazy", [False, True])
def test_some_names_are_variables_even_without_an_at(text, is_lazy):
    import datetime  # noqa: F401

    inf = 5  # noqa: F841
    frame = pd.DataFrame({"x": [1.0, 7, 3], "when": pd.to_datetime(["2020", "2021", "2022"])})
    with gpuops.options(fallback="allow"):
        found = frame.gpu.lazy().query(text).collect() if is_lazy else frame.gpu.query(text)
    pd.testing.assert_frame_equal(found, frame.query(text))
