import numpy as np
import pytest

import gpuops
from tests.primitives.samples import assert_same, draw, run_keys, sizes, small_integers, starts_of


@pytest.mark.emulated
@pytest.mark.parametrize("mean_length", [1, 10, 100_000])
def test_encode_and_decode_at_every_size(backend, mean_length):
    for size in sizes(backend):
        x = run_keys(size, mean_length)
        starts = starts_of(x)
        values, counts = gpuops.run_length_encode(x)
        assert_same((values, counts), (x[starts], np.diff(starts, append=size)))
        assert_same(gpuops.run_length_decode(values, counts), x)


@pytest.mark.parametrize("dtype", ["?", "f2", "f8", "M8[s]"])
def test_zeros_share_a_run_and_missing_values_do_not(dtype):
    keys = np.sort(draw(dtype, 2000), kind="stable")
    starts = starts_of(keys)
    assert_same(gpuops.unique(keys), keys[starts])
    assert_same(gpuops.unique_by_key(keys, np.arange(2000)), (keys[starts], starts))


def test_zipped_keys_change_when_any_field_does():
    a, b = np.array([1, 1, 1, 2, 2, 2]), np.array([5, 5, 6, 6, "NaT", "NaT"], "m8[s]")
    firsts = [0, 2, 3, 4, 5]
    expected = (a[firsts], b[firsts]), np.array([2, 1, 1, 1, 1])
    assert_same(gpuops.run_length_encode(gpuops.zip_iterator(a, b)), expected)


def test_decode_skips_counts_of_zero():
    values, counts = draw("f2", 5000), small_integers(5000, 3).astype("u1")
    assert_same(gpuops.run_length_decode(values, counts), np.repeat(values, counts))
    assert_same(gpuops.run_length_decode(values, 0 * counts), values[:0])


@pytest.mark.emulated
@pytest.mark.gpu_only
@pytest.mark.parametrize("mean_length", [2, 10, 5000])
def test_the_long_walks_of_a_gpu_with_much_shared_memory(mean_length, space, monkeypatch):
    monkeypatch.setattr(space, "shared_bytes", 200 << 10)
    keys = run_keys(130_001, mean_length)
    values, starts = np.arange(len(keys)), starts_of(keys)
    assert_same(gpuops.run_length_encode(keys), (keys[starts], np.diff(starts, append=len(keys))))
    assert_same(gpuops.reduce_by_key(keys, values), (keys[starts], np.add.reduceat(values, starts)))
