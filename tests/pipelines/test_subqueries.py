"""Pipelines as operands of pipelines, and work that several steps share."""

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.execute import executor
from gpuops.execute.operators import aggregating, ordering
from tests.accessors.peer import assert_same
from tests.pipelines.chains import assert_chain_agrees, counting, ordered, orders, titles

CHAINS = [
    lambda q: q[q.price == q.groupby("shop").price.transform("min")],
    lambda q: q[lambda rows: rows.price > rows.price.mean()],
    lambda q: q.price.sum() / q.shop.sum(),
    lambda q: 1 - q.shop.max() ** 2 + q[q.shop > 3].price.min(),
    lambda q: q.assign(share=lambda rows: rows.price / rows.price.sum()),
    lambda q: q.assign(z=(pd.col("price") - pd.col("price").mean()) / pd.col("price").std()),
    lambda q: q.assign(run=lambda rows: rows.groupby("count").shop.cumsum() - rows.shop),
    lambda q: q.price.fillna(q.price.median()),
    lambda q: q.price.where(q.shop > 2, q.price.max()),
    lambda q: q[q.day == q.day.max()],
    lambda q: q[q.price.between(q.price.min() + 1, q.price.max() - 1)],
    lambda q: q[q.price > q[q.shop > 99].price.mean()],
    lambda q: q.assign(known=q.shop.isin(q.head(3).shop)),
    lambda q: q.pipe(lambda rows, floor: rows[rows.shop > rows.shop.min() + floor], 2),
]


@pytest.mark.parametrize("chain", CHAINS)
def test_one_plan_gives_the_answer_and_only_when_it_is_collected(chain, monkeypatch):
    with counting(monkeypatch, executor.Executor, "run") as runs:
        plan = chain(orders().gpu.lazy())
        assert not runs
        plan.collect()
        assert len(runs) == 1
    assert_chain_agrees(orders(), chain)


def test_reductions_of_the_same_rows_share_a_pass(monkeypatch):
    q = orders().gpu.lazy().query("shop > 2")
    with counting(monkeypatch, aggregating, "aggregate") as passes:
        (q.price.sum() / q.shop.max() + q.price.min()).collect()
    assert len(passes) == 1


def test_a_shared_step_runs_once(monkeypatch):
    def chain(q):
        q = ordered(q[["shop", "price"]], "price").drop_duplicates("shop")
        for _ in range(25):
            q = q.merge(q, on="shop", suffixes=("", "_again")).drop(columns="price_again")
        return q

    with counting(monkeypatch, ordering, "sort") as sorts:
        assert_chain_agrees(orders(), chain)
    assert len(sorts) == 1


def test_a_step_that_was_written_twice_is_shared():
    q = orders().gpu.lazy()
    left, right = (q.groupby("shop", as_index=False).price.sum() for _ in range(2))
    assert titles(left.merge(right, on="shop")).count("Aggregate") == 1


def test_a_shared_subexpression_is_computed_once():
    def chain(q):
        x = q.price
        for _ in range(60):
            x = (x + x) / 2
        return x

    assert_chain_agrees(orders(), chain)


def test_a_single_value_is_collected_where_python_needs_it():
    total, want = orders().gpu.lazy().shop.sum(), orders().shop.sum()
    assert (float(total), int(total), round(total / 7, 1)) == (want, want, round(want / 7, 1))
    assert (f"{total:,d}", str(total), bool(total > 0)) == (f"{want:,d}", str(want), True)
    with pytest.raises(TypeError, match="no single number"):
        float(orders().gpu.lazy().shop)


@pytest.mark.filterwarnings("ignore::gpuops.accessors.FallbackWarning")
def test_a_step_that_pandas_does_is_done_once_and_on_its_column_alone():
    seen = []

    def chain(q):
        q = q.assign(big=q.city.map(lambda city: seen.append(city) or city))
        return q[q.big == "Oslo"].groupby("shop").price.sum()

    with gpuops.options(fallback="allow"):
        plan = chain(orders().gpu.lazy())
        results = [plan.collect(), plan.collect()]
    assert len(seen) == len(orders())
    assert_same(results[1], chain(orders()))


@pytest.mark.filterwarnings("ignore::gpuops.accessors.FallbackWarning")
def test_pipelines_with_other_rows_are_aligned_by_label():
    with gpuops.options(fallback="allow"):
        assert_chain_agrees(orders(), lambda q: q.assign(x=ordered(q, "price").head(9).price))
        assert_chain_agrees(orders(), lambda q: q.price + q[q.shop > 5].price)


def test_a_value_that_does_not_fit_the_column_does_not_wrap():
    q = pd.DataFrame({"small": np.int8([1, 2]), "large": [1, 1000]}).gpu.lazy()
    with gpuops.options(fallback="allow"), pytest.raises(OverflowError):
        (q.small + q.large.max()).collect()


def test_a_refusal_names_the_method():
    with pytest.raises(gpuops.UnsupportedError, match=r"Series\.str\.wrap"):
        orders().gpu.lazy().city.str.wrap(3)
