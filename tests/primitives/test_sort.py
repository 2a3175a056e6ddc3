import numpy as np
import pytest

import gpuops
from tests.primitives.samples import (
    assert_same,
    draw,
    large,
    offsets_for,
    sizes,
    small_integers,
    stable_order,
)

DTYPES = ["?", "i1", "u2", "f2", "i4", "f4", "i8", "u8", "f8", "M8[ns]", "m8[s]"]

SHAPES = {
    "all equal": lambda n: np.full(n, 7),
    "sorted": lambda n: np.arange(n) // 3,
    "reversed": lambda n: -np.arange(n) // 3,
    "sorted but for the last": lambda n: np.roll(np.arange(n), -1),
    "two values": lambda n: small_integers(n, 2) << 62,
    "narrow": lambda n: small_integers(n, 10**5) - 500,
    "high bits only": lambda n: small_integers(n, 1000) << 53,
    "outliers": lambda n: np.where(np.arange(n) % 997 == 1, 2**63 - 1, small_integers(n, 10**6)),
    "zipf": lambda n: np.random.default_rng(0).zipf(1.2, n),
    "nested clusters": lambda n: sum(small_integers(n, 3, at) << at for at in range(0, 62, 12)),
    "every magnitude": lambda n: small_integers(n, 2**62) >> small_integers(n, 62, seed=1),
}


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", ["u4", "f8"])
def test_sorts_agree_with_numpy_at_every_size(backend, dtype):
    for size in sizes(backend):
        keys = draw(dtype, size)
        rows = stable_order(keys)
        assert_same(gpuops.argsort(keys), rows)
        assert gpuops.sort(keys).tobytes() == keys[rows].tobytes()


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_sorts_stably_with_missing_last(dtype, descending):
    keys = draw(dtype, 20_000)
    assert_same(gpuops.argsort(keys, descending), stable_order(keys, descending))


@pytest.mark.emulated
@pytest.mark.parametrize("shape", SHAPES)
def test_skewed_keys(backend, shape):
    keys = SHAPES[shape](large(backend))
    assert_same(gpuops.argsort(keys), np.argsort(keys, kind="stable"))


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", ["i1", "f4", "M8[D]"])
def test_values_follow_their_keys(dtype):
    keys, values = small_integers(9000).astype("u4"), draw(dtype, 9000)
    rows = stable_order(keys, descending=True)
    assert_same(gpuops.sort_by_key(keys, values, descending=True), (keys[rows], values[rows]))


def order_within_segments(keys, offsets, descending=False):
    rows = stable_order(keys, descending)
    return rows[np.argsort(np.searchsorted(offsets, rows, "right"), kind="stable")]


@pytest.mark.emulated
@pytest.mark.parametrize("mean_length", [1, 8, 100, 1000, 5000, 200_000])
def test_segments_of_every_length(backend, mean_length):
    keys = draw("u4", large(backend) // 2)
    offsets = offsets_for(len(keys), len(keys) // mean_length)
    rows = order_within_segments(keys, offsets)
    assert_same(gpuops.segmented_sort(keys, offsets), keys[rows])
    assert_same(gpuops.segmented_argsort(keys, offsets), rows)


@pytest.mark.emulated
def test_segments_as_long_as_a_tile(backend):
    offsets = np.cumsum([0, *sizes(backend)], dtype="i4")
    keys, values = draw("f8", offsets[-1]), draw("u8", offsets[-1])
    rows = order_within_segments(keys, offsets, descending=True)
    got = gpuops.segmented_sort_by_key(keys, values, offsets, descending=True)
    assert_same(got, (keys[rows], values[rows]))


@pytest.mark.emulated
@pytest.mark.parametrize("segments", [1, 20, 3000])
def test_segments_of_few_keys(segments):
    keys, offsets = draw("f8", 190), offsets_for(190, segments)
    rows = order_within_segments(keys, offsets, descending=True)
    assert_same(gpuops.segmented_argsort(keys, offsets, descending=True), rows)


@pytest.mark.emulated
@pytest.mark.parametrize("size", [150, 30_000])
def test_faulty_offsets_are_refused_before_they_lead_anywhere(size):
    keys, starts = draw("u4", size), np.arange(0, size, 10)
    for fault, offsets in [
        ("not decrease", [0, 2**40, -(2**40), size]),
        ("not decrease", np.tile([0, size], 500)),
        ("start at 0", [*starts[1:], size]),
        ("end at the number", [*starts, size + 1]),
        ("end at the number", [0]),
    ]:
        with pytest.raises(ValueError, match=fault):
            gpuops.segmented_sort(keys, offsets)


def test_no_segments():
    assert_same(gpuops.segmented_sort(np.empty(0, "f4"), [0]), np.empty(0, "f4"))


@pytest.mark.emulated
@pytest.mark.parametrize("largest", [False, True])
def test_top_k_is_the_start_of_a_stable_sort(backend, largest):
    keys = draw("f8", large(backend))
    order = stable_order(keys, largest)
    for k in (0, 1, 100, len(keys) // 5, len(keys) + 1):
        assert_same(gpuops.top_k(keys, k, largest), (keys[order[:k]], order[:k]))


@pytest.mark.emulated
@pytest.mark.parametrize("shape", SHAPES)
def test_top_k_of_skewed_keys(backend, shape):
    keys = SHAPES[shape](large(backend))
    for k in (7, 512, 3000):
        assert_same(gpuops.top_k(keys, k, largest=False)[1], np.argsort(keys, kind="stable")[:k])


@pytest.mark.emulated
@pytest.mark.gpu_only
@pytest.mark.parametrize("dtype", ["i2", "u4", "i8"])
def test_a_gpu_finds_a_few_of_distinct_keys_without_sorting(dtype, monkeypatch):
    monkeypatch.setattr("gpuops.device.top_k.contenders", None)
    for size in (1024, 1500, 32_000):
        for keys in np.arange(size), np.random.default_rng(0).permutation(size):
            rows = np.argsort(-keys)[:300]
            assert_same(gpuops.top_k(keys.astype(dtype), 300), (keys[rows].astype(dtype), rows))
