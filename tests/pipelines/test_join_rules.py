"""The optimiser's rules for joins, and the cases in which they must leave a plan alone."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gpuops.accessors import scan_parquet
from gpuops.execute import scanning
from gpuops.execute.operators import joining
from gpuops.io import reader
from tests.accessors.peer import assert_same
from tests.pipelines.chains import assert_chain_agrees, counting, orders, plan_lines, shops, titles


def star(wrap=lambda frame: frame):
    random = np.random.default_rng(0)
    sales = {key: random.integers(size, size=5000) for key, size in (("day", 400), ("item", 50))}
    days = {"day": np.arange(400), "week": np.arange(400) // 7}
    items = {"item": np.arange(50), "cost": np.arange(50) % 10}
    return [wrap(pd.DataFrame(each)) for each in (sales, days, items)]


def sources(plan):
    return [line.split(": ")[1].split("  ")[0] for line in plan_lines(plan) if "Source" in line]


@pytest.mark.parametrize(("flip", "title"), [(lambda mask: mask, "Semi"), (lambda m: ~m, "Anti")])
def test_isin_of_a_pipeline_is_a_join(flip, title):
    def chain(q):
        return q[flip(q.shop.isin(q[q.price > 9.5].shop))]

    assert titles(chain(orders().gpu.lazy()))[0] == title
    assert_chain_agrees(orders(), chain)


@pytest.mark.parametrize("column", ["price", "city", "day"])
def test_a_missing_member_matches_as_in_pandas(column):
    assert_chain_agrees(orders(), lambda q: q[q[column].isin(q[q.shop == 3][column])])
    assert_chain_agrees(orders(), lambda q: q[~q[column].isin(q[q.shop == 3][column].unique())])


def test_the_smaller_side_is_built_unless_the_order_shows():
    sales, _, items = star(lambda frame: frame.gpu.lazy())
    joined = items.merge(sales, on="item")
    assert sources(joined) == ["cost, item", "day, item"]
    assert sources(joined.groupby("cost").day.sum()) == ["day, item", "cost, item"]
    firsts = joined.groupby("cost").day.first()
    for shows_order in firsts, joined.groupby("day", sort=False).cost.sum():
        assert sources(shows_order) == ["cost, item", "day, item"]


@pytest.mark.parametrize(("reduction", "first"), [("sum", "cost, item"), ("last", "day, week")])
def test_the_join_that_drops_most_rows_comes_first_unless_the_order_shows(reduction, first):
    def chain(sales, days, items):
        rows = sales.merge(days, on="day").merge(items, on="item")
        return rows[rows.cost == 3].groupby("week").item.agg(reduction)

    plan = chain(*star(lambda frame: frame.gpu.lazy()))
    assert sources(plan)[1] == first
    assert_same(plan.collect(), chain(*star()))


def test_each_side_gets_what_an_or_demands_of_it():
    def chain(q):
        rows = q.merge(shops(), on="shop")
        wanted = (rows.floors == 1) & (rows.price > 3) | (rows.floors == 4) & (rows.price < 2)
        return rows[wanted].price.sum()

    assert titles(chain(orders().gpu.lazy())).count("Filter") == 3
    assert_chain_agrees(orders(), chain)


@pytest.mark.parametrize("how", ["left", "right", "outer"])
def test_no_filter_moves_to_a_side_that_may_lack_rows(how):
    def chain(q):
        rows = q[["shop", "price"]].merge(shops(), on="shop", how=how)
        return rows[rows.floors.isna() | rows.price.isna()].reset_index(drop=True)

    assert_chain_agrees(orders(), chain)


@pytest.fixture
def events(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 5000)
    table = pa.table({"id": np.arange(100_000), "size": np.arange(100_000) % 7})
    pq.write_table(table, tmp_path / "events.parquet", row_group_size=5000)
    return tmp_path / "events.parquet"


@pytest.mark.parametrize(
    "chain",
    [lambda q, few: q.merge(few, on="id")["size"], lambda q, few: q[q.id.isin(few.id)]["size"]],
)
def test_the_keys_of_a_built_side_skip_row_groups(events, monkeypatch, chain):
    few = pd.DataFrame({"id": [52_000, 51_000, 57_000]})
    with counting(monkeypatch, scanning, "_joined") as batches:
        got = chain(scan_parquet(events), few.gpu.lazy()).collect()
    assert sum(size for _, size, _ in batches) == 10_000
    assert_same(got, chain(pd.read_parquet(events), few))


def test_a_side_is_built_once_for_all_batches(events, monkeypatch):
    names = pd.DataFrame({"size": np.arange(7), "name": list("abcdefg")})
    with (
        counting(monkeypatch, joining, "BuiltSide") as built,
        counting(monkeypatch, scanning, "_joined") as batches,
    ):
        got = scan_parquet(events).merge(names).groupby("name").id.sum().collect()
    assert len(built) == 1 < len(batches)
    assert_same(got, pd.read_parquet(events).merge(names).groupby("name").id.sum())


@pytest.mark.host_only
@pytest.mark.parametrize("keys", [["id"], ["size", "id"]])
@pytest.mark.parametrize("ids", [[3, 3, 70_001, None, 10**5], [*range(9000), 99_999], [-1, -40]])
def test_a_bitmap_of_sparse_keys_rules_out_rows(events, keys, ids):
    few = pd.DataFrame({"id": pd.array(ids, "Int64"), "n": range(len(ids))})
    few["size"] = few.id % 7
    rows = pd.read_parquet(events).astype("Int64")
    rows.loc[::1000, "id"] = None
    rows.to_parquet(events, row_group_size=5000)
    for left in scan_parquet(events), rows.gpu.lazy():
        assert_same(left.merge(few, on=keys).collect(), rows.merge(few, on=keys))
        members = few.id.dropna()
        assert_same(left[~left.id.isin(members.gpu.lazy())].collect(), rows[~rows.id.isin(members)])
