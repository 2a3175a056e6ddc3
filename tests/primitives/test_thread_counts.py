"""The CPU backend cuts its work by the number of threads, whatever cores the tests have."""

import numpy as np
import pytest

import gpuops
from tests.primitives.samples import assert_same, draw, small_integers, stable_order

pytestmark = pytest.mark.host_only

SIZE = 500_009


@pytest.fixture(autouse=True, params=[1, 7])
def threads(request, monkeypatch):
    monkeypatch.setattr("gpuops.runtime.options.cpu_threads", lambda: request.param)


@pytest.mark.parametrize("places", [3, SIZE // 2])
def test_the_last_of_equal_indices_wins_in_every_threads_range(places):
    indices, rows = small_integers(SIZE, places), np.arange(SIZE)
    expected = np.full(places, -1)
    np.maximum.at(expected, indices, rows)
    assert_same(gpuops.scatter(rows, indices, np.full(places, -1)), expected)


@pytest.mark.parametrize("bins", [100, SIZE])
def test_each_item_is_counted_once(bins):
    ids = small_integers(SIZE, bins)
    assert_same(gpuops.bincount(ids), np.bincount(ids))


def test_selected_items_meet_where_the_threads_shares_do():
    x, flags = draw("f8", SIZE), small_integers(SIZE) < 60
    flags[SIZE // 3 : SIZE // 2] = False
    assert_same(gpuops.select(x, flags), x[flags])


def test_a_sort_is_stable_in_buckets_that_must_be_split_again():
    keys = small_integers(SIZE, 5000)
    keys[::1000] = draw("i8", len(keys[::1000]))
    assert_same(gpuops.argsort(keys), stable_order(keys))
