import itertools

import numpy as np
import pandas as pd
import pytest

from gpuops.execute import batch as running
from gpuops.execute import collect as collecting
from gpuops.plan.estimates import estimate_of
from gpuops.plan.nodes import Source
from gpuops.plan.optimiser.column_pruning import prune_columns
from gpuops.runtime import trace
from gpuops.table.columns.layouts import FixedColumn
from tests.accessors.peer import assert_same
from tests.pipelines.chains import assert_chain_agrees, ordered, orders, shops, titles

STEPS = [
    lambda q: q.query("price != 4 and shop > 0"),
    lambda q: q.query("stock != 2"),
    lambda q: ordered(q, "price", ascending=False),
    lambda q: q.head(120),
    lambda q: q.assign(price=pd.col("price") + 1),
    lambda q: q.reset_index(drop=True),
    lambda q: q.drop_duplicates(["shop", "count"]),
    lambda q: q.merge(shops(), on="shop").drop(columns="floors"),
    lambda q: (
        q.merge(shops(), on="shop", how="left")
        .assign(count=pd.col("floors"))
        .drop(columns="floors")
    ),
]


@pytest.mark.parametrize("first", range(len(STEPS)))
def test_rewritten_plan_gives_what_the_plain_one_does(first, monkeypatch):
    frame = orders()
    for second, third in itertools.permutations(STEPS[:6] + STEPS[7:8], 2):

        def chain(q, second=second, third=third):
            return third(second(STEPS[first](q)))

        rewritten = assert_chain_agrees(frame, chain)
        with monkeypatch.context() as patch:
            patch.setattr(collecting, "optimise", prune_columns)
            assert_same(rewritten, chain(frame.gpu.lazy()).collect())


def test_filters_join_and_go_before_a_sort():
    plan = orders().gpu.lazy().query("shop > 1").sort_values("price").query("count > 2")
    assert titles(plan) == ["Sort", "Filter", "Source"]


def test_filter_goes_before_a_join_only_if_its_labels_are_not_shown():
    plan = orders().gpu.lazy().merge(shops(), on="shop").query("floors > 1 and count > 2")
    assert titles(plan)[0] == "Filter"
    early = ["Inner", "Filter", "Source", "Filter", "Source"]
    assert titles(plan.reset_index(drop=True)) == early


def test_head_of_a_sort_is_a_top_k():
    plan = orders().gpu.lazy().sort_values("price").assign(twice=pd.col("price") * 2).head(3)
    assert titles(plan) == ["Compute", "Top", "Source"]
    renumbered = ordered(orders().gpu.lazy(), "price", ignore_index=True).head(3)
    assert titles(renumbered) == ["Compute", "Top", "Source"]
    assert_same(renumbered.collect(), ordered(orders(), "price", ignore_index=True).head(3))


def test_payload_is_gathered_once(monkeypatch):
    gathered, gather = [], running.gather
    monkeypatch.setattr(running, "gather", lambda *args: gathered.append(1) or gather(*args))
    frame = orders()[["shop", "price", "city"]].set_axis(np.arange(300) * 2)
    assert_chain_agrees(frame, lambda q: ordered(q.query("shop > 1"), "shop").head(-1))
    assert len(gathered) == 3  # price, city and the labels, each moved by three steps


@pytest.mark.emulated
def test_only_the_columns_used_are_uploaded_and_only_once(backend, capsys):
    frame = orders(10_000)
    totals = frame.gpu.lazy().eval("a = price * count").eval("b = stock + 1").query("price > 1")
    plan = totals.groupby("shop")[["a", "price"]].sum()
    with trace.recording() as recorded:
        plan.collect()
    plan.explain()
    text = capsys.readouterr().out
    assert "Source: count, price, shop " in text
    assert ("Moves 0 bytes" if backend == "cpu" else "Moves 240.0 kB") in text
    assert recorded.bytes_to_device // 1000 == (0 if backend == "cpu" else 240)


@pytest.mark.host_only
def test_notebook_shows_schema_and_plan_as_text():
    shown = pd.DataFrame({"<b>": [1.5]}).gpu.lazy().query("`<b>` > 1")._repr_html_()
    assert "<b>" not in shown
    assert "float64" in shown
    assert "Filter: (&lt;b&gt; &gt; 1.0)" in shown


@pytest.mark.host_only
@pytest.mark.parametrize(
    "draw", [lambda r, n: r.integers(3000, size=n), lambda r, n: r.zipf(1.2, n)]
)
def test_the_groups_are_estimated_from_even_and_from_skewed_keys(draw):
    keys = draw(np.random.default_rng(0), 1_000_000)
    groups = estimate_of(Source({"k": FixedColumn(keys)}, len(keys))).groups(["k"])
    assert 0.5 < groups / len(np.unique(keys)) < 2
