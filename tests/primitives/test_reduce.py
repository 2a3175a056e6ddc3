import math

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

EXTREMES = ["min", "max", "argmin", "argmax"]


@pytest.mark.emulated
def test_sums_wrap_as_numpys_at_every_size(backend):
    for size in sizes(backend):
        x = draw("i8", size)
        assert_same(gpuops.reduce(x), x.sum())


@pytest.mark.parametrize("dtype", ["?", "i1", "u4"])
def test_integer_sums_and_products_widen(dtype):
    x = draw(dtype, 1000)
    assert_same(gpuops.reduce(x), x.sum())
    assert_same(gpuops.reduce(x[x != 0][:5], "prod"), x[x != 0][:5].prod())


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_float_sums_are_accurate_and_repeatable(backend, dtype):
    x = (np.random.default_rng(0).random(large(backend)) / 100).astype(dtype)
    totals = {gpuops.reduce(x) for _ in range(5)}
    (total,) = totals
    assert total.dtype == dtype
    assert float(total) == pytest.approx(math.fsum(x.tolist()), rel=8 * float(np.finfo(dtype).eps))


@pytest.mark.parametrize("op", EXTREMES)
@pytest.mark.parametrize("dtype", ["?", "u8", "f4", "M8[s]"])
def test_extremes_with_and_without_missing_values(dtype, op):
    x = draw(dtype, 70_000)
    for values in (x, x[x == x]):
        assert_same(gpuops.reduce(values, op), getattr(np, op)(values))


@pytest.mark.emulated
def test_argmax_names_the_first_of_equals():
    x = small_integers(20_000, 3000)
    assert gpuops.reduce(x, "argmax") == x.argmax()


def test_nat_spreads_through_a_sum():
    x = np.array([5, "NaT", 7], "m8[s]")
    assert np.isnat(gpuops.reduce(x))
    assert_same(gpuops.reduce(x[::2]), np.timedelta64(12, "s"))


def test_initial_counts_once_and_stands_for_no_items():
    assert gpuops.reduce(np.ones(100_000, "i8"), initial=5) == 100_005
    assert_same(gpuops.reduce(np.empty(0, "f4"), "max", initial=2), np.float32(2))
    assert_same(gpuops.reduce(np.empty(0, "u1"), np.multiply), np.uint64(1))


@pytest.mark.emulated
def test_a_users_operator_is_applied_in_order(backend):
    scales, shifts = maps(min(large(backend), 100_000))
    expected = tuple(totals[-1] for totals in composed(scales, shifts))
    assert_same(gpuops.reduce(gpuops.zip_iterator(scales, shifts), compose), expected)


@pytest.mark.emulated
def test_a_users_operator_keeps_the_dtype():
    x = np.array([100, 100, 100], "i1")
    assert_same(gpuops.reduce(x, lambda a, b: np.int64(a) + b), np.int8(44))


@pytest.mark.emulated
@pytest.mark.parametrize("mean_length", [1, 10, 100_000])
def test_reduce_by_key_at_every_size(backend, mean_length):
    for size in sizes(backend):
        keys, values = run_keys(size, mean_length), draw("i8", size)
        starts = starts_of(keys)
        expected = keys[starts], np.add.reduceat(values, starts)
        assert_same(gpuops.reduce_by_key(keys, values), expected)


@pytest.mark.emulated
@pytest.mark.parametrize("mean_length", [1, 6, 40, 5000])
def test_reduce_by_key_keeps_the_order_of_wide_items(mean_length):
    """On a GPU a warp has 1,024 items and a tile 8,192. Short runs overflow a warp's memory."""
    for size in 1, 32, 1023, 1024, 1025, 8191, 8192, 17_001:
        keys, (scales, shifts) = run_keys(size, mean_length), maps(size)
        starts = starts_of(keys)
        runs = zip(*(pieces(each, [*starts, size]) for each in (scales, shifts)), strict=True)
        totals = np.array([[each[-1] for each in composed(*run)] for run in runs])
        got = gpuops.reduce_by_key(keys, gpuops.zip_iterator(scales, shifts), compose)
        assert_same(got, (keys[starts], tuple(totals.T)))


def test_reduce_by_key_finds_indices_and_parts_nan_keys():
    keys, values = np.array([-0.0, 0.0, np.nan, np.nan, 1]), np.array([4, 9, 1, 2, 3], "f4")
    expected = np.array([-0.0, np.nan, np.nan, 1]), np.array([1, 2, 3, 4])
    assert_same(gpuops.reduce_by_key(keys, values, "argmax"), expected)


@pytest.mark.emulated
@pytest.mark.parametrize("segments", [0, 50, 30_000])
def test_segmented_reduce(segments):
    x = draw("i8", 20_000)
    offsets = offsets_for(len(x), segments)
    expected = np.array([piece.sum(initial=3) for piece in pieces(x, offsets)])
    assert_same(gpuops.segmented_reduce(x, offsets, initial=3), expected)


@pytest.mark.parametrize(
    ("op", "expected"),
    [("sum", [3, 0, 5]), ("min", [1, np.inf, 5]), ("max", [2, -np.inf, 5]), ("argmax", [1, -1, 2])],
)
def test_an_empty_segment_gives_the_identity(op, expected):
    got = gpuops.segmented_reduce(np.array([1, 2, 5], "f4"), [0, 2, 2, 3], op)
    assert_same(got, np.array(expected, "i8" if op == "argmax" else "f4"))


def test_only_empty_segments():
    assert_same(gpuops.segmented_reduce(np.empty(0, "i8"), [0, 0, 0]), np.zeros(2, "i8"))
