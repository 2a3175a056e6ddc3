import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.runtime import options, trace
from gpuops.runtime.errors import DeviceMemoryError
from gpuops.runtime.launch import driver, placement
from gpuops.runtime.memory import staging
from tests.accessors.peer import Plain, assert_same
from tests.pipelines.chains import assert_chain_agrees, ordered, orders, shops

ROWS = 20_000


def sales():
    frame = orders(ROWS).drop(columns="note")
    return frame.assign(city=frame.city.astype("string[pyarrow]"))


def limited(nbytes):
    """Allow this much beyond what other tests have left alive."""
    return gpuops.options(device_memory_limit=driver.current_gpu().used_bytes() + nbytes)


STREAMED = {
    "filter": lambda q: q.query("price > 8 and city != 'Oslo'"),
    "groupby": lambda q: q.groupby("city", sort=False).agg({"price": "mean", "day": "last"}),
    "reduction": lambda q: q.eval("paid = price * count").paid.sum(),
    "top rows": lambda q: ordered(q, "price").head(5),
    "head": lambda q: q.query("shop == 1").head(500),
    "join": lambda q: q.merge(shops(), on="shop", how="left").groupby("count").floors.sum(),
}


@pytest.mark.emulated
@pytest.mark.gpu_only
@pytest.mark.parametrize("name", STREAMED)
def test_work_that_streams_stays_on_the_gpu(name, monkeypatch):
    monkeypatch.setattr(staging, "_FEWEST_BYTES", 1)
    with limited(150_000), trace.recording() as recorded:
        assert_chain_agrees(sales(), STREAMED[name])
    assert {each.where for each in recorded.decisions} == {"cuda"}


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_sort_moves_its_payload_one_column_at_a_time():
    wide = pd.DataFrame(np.random.default_rng(0).integers(99, size=(5000, 40)))
    with limited(wide.memory_usage().sum() // 4), trace.recording() as recorded:
        assert_same(wide.gpu.sort_values(3), ordered(wide, 3))
    assert {each.where for each in recorded.decisions} == {"cuda"}


@pytest.mark.emulated
@pytest.mark.gpu_only
@pytest.mark.parametrize(
    "call",
    [
        lambda on: on.sort_values("price"),
        lambda on: on.groupby("shop").price.median(),
        lambda on: on.query("shop > 3"),
    ],
)
def test_what_cannot_fit_runs_on_the_cpu(call):
    frame = sales()
    with limited(1000), trace.recording() as recorded:
        assert_same(call(frame.gpu), call(Plain(frame)))
    assert recorded.decisions[-1].where == "cpu"
    assert "device_memory_limit" in str(recorded)


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_too_many_groups_go_to_the_cpu_before_any_upload():
    keys = np.random.default_rng(0).integers(20_000, size=300_000)
    frame = pd.DataFrame({"key": keys, "value": keys % 7})
    with limited(1_000_000), trace.recording() as recorded:
        assert_same(frame.gpu.groupby("key").value.sum(), frame.groupby("key").value.sum())
    assert recorded.decisions[-1].where == "cpu"
    assert recorded.bytes_to_device == 0


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_result_too_large_to_stay_is_kept_on_the_host():
    with limited(1000):
        assert_chain_agrees(sales(), lambda q: q.query("shop > 3"), lambda plan: plan.persist())


@pytest.mark.emulated
@pytest.mark.gpu_only
@pytest.mark.parametrize("failing", [0, 2, 3])
def test_failed_allocation_ends_in_the_right_answer(failing, monkeypatch):
    gpu, frame = driver.current_gpu(), sales()
    allocate, left = gpu.allocate, []

    def scarce(nbytes):
        if not left:
            raise DeviceMemoryError("another process took the memory")
        left.pop()
        return allocate(nbytes)

    monkeypatch.setattr(gpu, "allocate", scarce)
    monkeypatch.setattr(placement, "_saving", lambda *_: 1)
    for call, want in [
        (lambda: frame.gpu.sort_values("price").shop, ordered(frame, "price").shop),
        (lambda: frame.price.gpu.factorize()[0], frame.price.factorize()[0]),
        (lambda: gpuops.argsort(frame.shop.to_numpy()), frame.shop.argsort(kind="stable")),
    ]:
        left[:] = [True] * failing
        with gpuops.options(backend="auto"), trace.recording() as recorded:
            np.testing.assert_array_equal(call(), want)
        assert recorded.decisions[0].where == "cuda"
        assert recorded.decisions[-1].where == "cpu"


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_memory_counts_until_its_last_view_is_dropped(space):
    with limited(1000):
        part = space.empty(800, np.uint8)[:8]
        with pytest.raises(DeviceMemoryError):
            space.empty(800, np.uint8)
        del part
        assert len(space.empty(800, np.uint8)) == 800


@pytest.mark.host_only
@pytest.mark.parametrize(
    ("given", "nbytes"), [(0, 0), (6.4e7, 64_000_000), ("1.5 GB", 1_500_000_000), ("2MiB", 2 << 20)]
)
def test_limit_is_bytes_or_a_size(given, nbytes):
    with gpuops.options(device_memory_limit=given):
        assert options.device_memory_limit() == nbytes


@pytest.mark.host_only
@pytest.mark.parametrize("given", [-1, "plenty", True, float("inf")])
def test_other_limits_are_refused(given):
    with pytest.raises(ValueError, match="device_memory_limit must be"):
        gpuops.options(device_memory_limit=given).__enter__()
