import math

import numpy as np
import pytest

import gpuops
from gpuops.thread.half import to_half
from tests.primitives.samples import assert_same, draw, sizes, small_integers


@pytest.mark.emulated
def test_gather_and_scatter_at_every_size(backend):
    for size in sizes(backend):
        x, indices = draw("f4", size), small_integers(size, max(size, 1))
        assert_same(gpuops.gather(x, indices), x[indices])
        expected = np.zeros_like(x)
        expected[indices] = x
        assert_same(gpuops.scatter(x, indices), expected)


def test_scatter_leaves_its_target_alone():
    into = np.arange(5)
    assert gpuops.scatter([7, 8, 9], np.array([4, 0, 4], "u8"), into).tolist() == [8, 1, 2, 3, 9]
    assert into.tolist() == [0, 1, 2, 3, 4]


def test_transform_returns_the_functions_type():
    x = np.arange(1000, dtype="i4")
    assert_same(gpuops.transform(x, lambda v: (v % 2 == 0, math.sqrt(v))), (x % 2 == 0, np.sqrt(x)))


def test_every_float16_converts_exactly():
    halves = np.arange(1 << 16, dtype="u2").view("f2")
    assert_same(gpuops.transform(halves, lambda v: v), halves.astype("f4"))


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "f8"])
def test_adjacent_difference_keeps_the_first_item(dtype):
    x = draw(dtype, 50_000)
    with np.errstate(all="ignore"):
        assert_same(gpuops.adjacent_difference(x), np.concatenate([x[:1], np.diff(x)]))


def test_differences_of_datetimes_are_timedeltas():
    x = np.array([10, 15, "NaT", 20], "M8[s]")
    assert_same(gpuops.adjacent_difference(x), np.array([10, 5, "NaT", "NaT"], "m8[s]"))


def test_adjacent_difference_passes_the_later_item_first():
    assert gpuops.adjacent_difference([2, 6, 30], lambda a, b: a // b).tolist() == [2, 3, 5]


@pytest.mark.emulated
def test_results_round_to_the_nearest_even_float16():
    halves = np.arange(0x7C00, dtype="u2").view("f2").astype("f8")
    ties = (halves + np.append(halves[1:], 65536)) / 2
    x = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), [np.nan]])
    x = np.concatenate([x, -x])
    with np.errstate(over="ignore"):
        expected = x.astype("f2")
    assert_same(gpuops.transform(x, to_half).view("f2"), expected)


@pytest.mark.host_only
def test_threads_share_out_the_places_of_a_scatter_and_of_many_bins():
    rows = np.random.default_rng(0).integers(300_001, size=400_000)
    values, expected = np.arange(len(rows)), np.full(300_001, -1)
    got = gpuops.scatter(values, rows, expected)
    expected[rows] = values
    assert_same(got, expected)
    assert_same(gpuops.bincount(rows), np.bincount(rows))
    assert_same(gpuops.gather(got, rows), got[rows])
