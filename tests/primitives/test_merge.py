import numpy as np
import pytest

import gpuops
from tests.primitives.samples import assert_same, draw, sizes, small_integers, stable_order


def by_last_digit(a, b):
    return a % 10 < b % 10


@pytest.mark.emulated
def test_merge_sort_is_stable_under_a_users_comparison(backend):
    for size in sizes(backend):
        x = small_integers(size, 10**6)
        assert_same(gpuops.merge_sort(x, by_last_digit), x[np.argsort(x % 10, kind="stable")])


def test_merge_sort_of_long_stretches_that_are_in_order():
    x = np.concatenate([np.arange(9000), np.arange(9000)[::-1], np.arange(9000) // 3000]) * 10
    assert_same(gpuops.merge_sort(x, lambda a, b: a < b), np.sort(x))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", ["f2", "M8[s]"])
def test_default_order_is_that_of_sort(dtype, descending):
    x = draw(dtype, 3000)
    assert_same(gpuops.merge_sort(x, descending=descending), x[stable_order(x, descending)])


@pytest.mark.emulated
@pytest.mark.parametrize("descending", [False, True])
def test_tuples_sort_field_by_field_with_missing_last(descending):
    a, b = draw("f4", 3000), small_integers(3000, 5).astype("i2")
    rows = stable_order(b, descending)
    rows = rows[stable_order(a[rows], descending)]
    got = gpuops.merge_sort(gpuops.zip_iterator(a, b), descending=descending)
    assert_same(got, (a[rows], b[rows]))


@pytest.mark.emulated
def test_merge_takes_ties_from_the_first(backend):
    for size in sizes(backend):
        x = small_integers(size, 10**6)
        for cut in (0, size // 3, size):
            a, b = (part[np.argsort(part % 10, kind="stable")] for part in (x[:cut], x[cut:]))
            assert_same(gpuops.merge(a, b, by_last_digit), x[np.argsort(x % 10, kind="stable")])


def test_merge_promotes_dtypes():
    assert_same(gpuops.merge(np.array([1, 3], "i1"), [0.5, np.nan]), np.array([0.5, 1, 3, np.nan]))


@pytest.mark.emulated
def test_a_comparison_that_is_no_order_returns_only_items_of_the_input():
    x = small_integers(20_000, 10**9) + 1
    assert np.isin(gpuops.merge_sort(x, lambda a, b: (a ^ b) % 3 == 0), x).all()


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", ["f8", "M8[s]"])
def test_bounds_agree_with_searchsorted(dtype):
    for size in (0, 1, 2, 255, 256, 1000):
        x, values = np.sort(draw(dtype, size)), draw(dtype, 500)
        assert_same(gpuops.lower_bound(x, values), np.searchsorted(x, values, "left"))
        assert_same(gpuops.upper_bound(x, values), np.searchsorted(x, values, "right"))


def test_bounds_of_fractions_among_descending_integers():
    assert gpuops.lower_bound([5, 3, 3, 1], [3.5, 3.0, 2.5], descending=True).tolist() == [1, 1, 3]
