import numpy as np
import pytest

import gpuops
from tests.primitives.samples import (
    assert_same,
    compose,
    composed,
    draw,
    large,
    maps,
    offsets_for,
    pieces,
    run_keys,
    sizes,
    small_integers,
    starts_of,
)


@pytest.mark.emulated
def test_scans_at_every_size(backend):
    for size in sizes(backend):
        x = draw("i8", size)
        assert_same(gpuops.inclusive_scan(x), x.cumsum())
        assert_same(gpuops.exclusive_scan(x, initial=9), x.cumsum() - x + 9)


@pytest.mark.parametrize("dtype", ["?", "u1", "f2", "f4", "m8[s]"])
def test_sums_have_numpys_dtype(dtype):
    x = small_integers(1000, 3).astype(dtype)
    assert_same(gpuops.inclusive_scan(x), x.cumsum())


@pytest.mark.parametrize("dtype", ["?", "f8", "M8[s]"])
def test_running_maximum_spreads_missing_values(dtype):
    x = np.sort(draw(dtype, 50))[small_integers(50, 50)]
    np.testing.assert_array_equal(gpuops.inclusive_scan(x, "max"), np.maximum.accumulate(x))


def test_exclusive_scan_starts_from_the_identity():
    assert gpuops.exclusive_scan(np.array([3, 5, 1], "i2"), "min").tolist() == [32767, 3, 3]


@pytest.mark.emulated
def test_float_scans_are_repeatable(backend):
    x = np.random.default_rng(0).random(large(backend))
    first = gpuops.inclusive_scan(x)
    np.testing.assert_allclose(first, x.cumsum(), rtol=1e-12)
    assert_same(gpuops.inclusive_scan(x), first)


@pytest.mark.emulated
def test_a_users_operator_is_applied_in_order(backend):
    scales, shifts = maps(min(large(backend), 100_000))
    steps = gpuops.zip_iterator(scales, shifts)
    assert_same(gpuops.inclusive_scan(steps, compose), composed(scales, shifts))
    shifted = np.insert(scales[:-1], 0, 3), np.insert(shifts[:-1], 0, 4)
    assert_same(gpuops.exclusive_scan(steps, compose, initial=(3, 4)), composed(*shifted))


@pytest.mark.emulated
@pytest.mark.parametrize("mean_length", [1, 10, 100_000])
def test_scan_by_key_at_every_size(backend, mean_length):
    for size in sizes(backend):
        keys, x = run_keys(size, mean_length), draw("i8", size)
        starts, before = starts_of(keys), x.cumsum() - x
        expected = before - np.repeat(before[starts], np.diff(starts, append=size))
        assert_same(gpuops.scan_by_key(keys, x), expected + x)
        assert_same(gpuops.scan_by_key(keys, x, exclusive=True, initial=2), expected + 2)


@pytest.mark.emulated
def test_segmented_scan_keeps_order_within_segments(backend):
    scales, shifts = maps(min(large(backend), 150_000))
    offsets = offsets_for(len(scales), 3)
    parts = map(composed, pieces(scales, offsets), pieces(shifts, offsets))
    expected = tuple(map(np.concatenate, zip(*parts, strict=True)))
    got = gpuops.segmented_scan(gpuops.zip_iterator(scales, shifts), offsets, compose)
    assert_same(got, expected)
