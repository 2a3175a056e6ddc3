import gc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpuops.runtime import trace
from tests.accessors.peer import assert_same
from tests.pipelines.chains import assert_chain_agrees, ordered, orders, shops

BEFORE = [
    lambda q: q,
    lambda q: ordered(q.query("count > 0"), "price"),
    lambda q: ordered(q, "price"),
    lambda q: q.merge(shops(), on="shop", how="left"),
    lambda q: q.groupby(["city", "count"]).agg(shop=("shop", "max"), price=("price", "mean")),
]


@pytest.mark.parametrize("before", BEFORE)
@pytest.mark.parametrize("labels", [None, "city", "note", ["city", "count"]])
def test_queries_go_on_from_a_persisted_result(before, labels):
    frame = orders()
    frame = frame if labels is None else frame.set_index(labels, drop=False)
    frame = frame.rename_axis([None] * frame.index.nlevels)
    kept, want = before(frame.gpu.lazy()).persist(), before(frame)
    for query in (
        lambda q: q,
        lambda q: ordered(q.query("shop > 3"), "price"),
        lambda q: q.groupby("shop").price.sum(),
    ):
        assert_same(query(kept).collect(), query(want), rtol=1e-12)


@pytest.mark.emulated
def test_no_column_crosses_the_bus_again():
    frame = orders(5000).drop(columns="note").set_axis(np.arange(5000) * 3)
    kept, places = frame.gpu.lazy().persist(), shops().gpu.lazy().persist()
    with trace.recording() as recorded:
        rows = kept.query("price > 2").persist()
        totals = rows.merge(places, on="shop").groupby("floors").price.sum().persist()
    assert recorded.bytes_to_device + recorded.bytes_to_host < 5000
    assert_same(rows.collect(), frame.query("price > 2"))
    want = frame.query("price > 2").merge(shops(), on="shop").groupby("floors").price.sum()
    assert_same(totals.collect(), want, rtol=1e-12)


@pytest.mark.emulated
def test_labels_that_were_a_column_stay_where_they_are():
    frame = orders(5000).drop(columns="note")
    kept, want = frame.gpu.lazy().persist(), frame.set_index("day")
    with trace.recording() as recorded:
        by_day = kept.set_index("day").persist()
    assert recorded.bytes_to_host < 5000
    assert_same(by_day.collect(), want)
    assert_same(by_day[(want.shop > 3).to_numpy()].collect(), want[want.shop > 3])
    assert_same(by_day.assign(twice=want.shop * 2).collect(), want.assign(twice=want.shop * 2))


@pytest.mark.emulated
def test_several_keys_of_groups_stay_where_they_are():
    frame = pd.DataFrame({"a": np.arange(5000) % 70, "b": np.arange(5000) % 71, "x": 1})
    kept = frame.gpu.lazy().persist()
    with trace.recording() as recorded:
        totals = kept.groupby(["a", "b"], sort=False).sum().persist()
    assert recorded.bytes_to_host < 20_000
    assert_same(totals.collect(), frame.groupby(["a", "b"], sort=False).sum())


def test_persisted_frame_outlives_changes_to_its_source():
    frame = orders()
    kept = frame.gpu.lazy().persist()
    frame.iloc[:, 0] = 0
    assert_same(kept.collect(), orders())


def test_mask_of_the_source_fits_a_persisted_frame():
    frame = orders()
    assert_same(frame.gpu.lazy().persist()[frame.shop > 3].collect(), frame[frame.shop > 3])


def test_numbers_pass_to_other_libraries_without_a_copy(backend):
    library = np if backend == "cpu" else pytest.importorskip("cupy")
    kept = orders().gpu.lazy().query("count > 0").persist()
    first, second = library.from_dlpack(kept["shop"]), library.from_dlpack(kept["shop"])
    assert library.may_share_memory(first, second)
    assert first.tolist() == orders().query("count > 0").shop.tolist()
    if backend == "cuda":
        assert library.asarray(kept["shop"]).data.ptr == first.data.ptr


def test_only_persisted_plain_numbers_are_shared():
    plan = orders().gpu.lazy().query("count > 0")
    with pytest.raises(BufferError, match=r"call persist\(\) first"):
        np.from_dlpack(plan["shop"])
    with pytest.raises(BufferError, match="Int64 values are not plain numbers"):
        np.from_dlpack(plan.persist()["stock"])


def test_to_arrow_keeps_the_labels_unless_told_not_to():
    frame = orders().drop(columns="note")
    want = assert_chain_agrees(frame, lambda q: q.groupby("city")[["price", "day"]].max())
    plan = frame.gpu.lazy().groupby("city")[["price", "day"]].max()
    pd.testing.assert_frame_equal(plan.to_arrow().to_pandas(), want)
    assert plan.to_arrow(index=False).column_names == ["price", "day"]
    assert pa.table(plan).equals(plan.to_arrow())


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_memory_is_freed_with_the_last_pipeline_that_uses_it(space):
    def use():
        kept = orders().gpu.lazy().query("count > 0").persist()
        kept.merge(shops(), on="shop", how="left").query("floors > 1").head(3).collect()
        return space.used_bytes()

    use()  # compiling leaves cycles behind
    gc.collect()
    before = space.used_bytes()
    gc.disable()
    try:
        assert use() > before
        assert space.used_bytes() == before
    finally:
        gc.enable()


def test_time_bins_can_be_persisted():
    frame = pd.DataFrame({"t": pd.to_datetime(["2024-01-01", "2024-01-03"]), "v": [1, 2]})
    by_day = frame.gpu.lazy().groupby(pd.Grouper(key="t", freq="D")).sum().persist()
    assert_same(by_day.collect(), frame.groupby(pd.Grouper(key="t", freq="D")).sum())
