import numpy as np
import pytest

import gpuops
from tests.primitives.samples import assert_same, draw, large, sizes, small_integers


@pytest.mark.emulated
def test_histogram_at_every_size(backend):
    for size in sizes(backend):
        x = np.random.default_rng(size).normal(size=size).astype("f4")
        assert_same(gpuops.histogram(x, 50), np.histogram(x, 50))


@pytest.mark.emulated
@pytest.mark.parametrize("bins", [1, 7, 256, 2048, 65_536, 100_003])
def test_few_bins_and_many(backend, bins):
    x = np.random.default_rng(bins).random(large(backend), "f4")
    assert_same(gpuops.histogram(x, bins, (0.1, 1)), np.histogram(x, bins, (0.1, 1)))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_values_on_and_beside_edges_follow_the_edges(dtype):
    rng = np.random.default_rng(0)
    for _ in range(100):
        low = float(rng.normal() * 10)
        span, bins = (low, low + float(rng.uniform(5, 50))), int(rng.integers(1, 100))
        edges = np.histogram_bin_edges(np.empty(0, dtype), bins, span)
        x = np.concatenate([edges, np.nextafter(edges, 1000), np.nextafter(edges, -1000)])
        assert_same(gpuops.histogram(x, bins, span), np.histogram(x, edges))


@pytest.mark.parametrize(
    ("span", "bins"), [((1e6, 1e6 + 1), 15), ((0, 1e-42), 100), ((-1.6e38, 1.6e38), 10)]
)
def test_bins_at_the_limits_of_float32(span, bins):
    x = np.linspace(*span, 1000).astype("f4")
    assert_same(gpuops.histogram(x, bins), np.histogram(x, np.histogram_bin_edges(x, bins)))


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8"])
def test_integers_over_their_whole_range(dtype):
    x = draw(dtype, 5000)
    assert_same(gpuops.histogram(x, 13), np.histogram(x, 13))


def test_a_range_of_large_integers_is_exact():
    x, span = np.array([2**60 - 1, 2**60, 2**61, 2**61 + 1]), (2**60, 2**61)
    assert gpuops.histogram(x, 2, span)[0].tolist() == [1, 1]


def test_values_outside_the_range_and_nan_are_skipped():
    x = draw("f8", 5000)
    assert_same(gpuops.histogram(x, 4, (-1, 1)), np.histogram(x, 4, (-1, 1)))


@pytest.mark.parametrize(
    "edges", [[-np.inf, -1, 0, 0, 2.5, np.inf], [-3, 0, 5, 5], [1.0], np.empty(0)], ids=str
)
def test_uneven_bins(edges):
    x = np.concatenate([draw("f8", 1000), small_integers(1000, 9) - 3])
    assert_same(gpuops.histogram(x, edges), np.histogram(x, edges))


def test_datetimes_between_dates():
    x = np.array(["2024-01-31T23", "2024-02-01", "NaT", "2024-03-01"], "M8[h]")
    edges = np.array(["2024-01-01", "2024-02-01", "2024-03-01"], "M8[D]")
    assert_same(gpuops.histogram(x, edges), (np.array([1, 2]), edges))


def test_changing_returned_edges_does_not_affect_the_next_call():
    x = np.arange(4.0)
    gpuops.histogram(x, 2, (0, 4))[1][:] = 0
    assert_same(gpuops.histogram(x, 2, (0, 4)), np.histogram(x, 2, (0, 4)))


@pytest.mark.emulated
@pytest.mark.parametrize("bins", [10, 300_000])
@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_weights_keep_their_dtype(dtype, bins):
    x, weights = small_integers(9000, 1200) / 1000, small_integers(9000, seed=1).astype(dtype)
    expected = np.histogram(x, bins, (0, 1), weights=weights)
    assert_same(gpuops.histogram(x, bins, (0, 1), weights), expected)


def test_each_channel_has_its_own_counts():
    image = small_integers(40 * 50 * 3, 256).astype("u1").reshape(40, 50, 3)
    expected = [np.histogram(image[..., channel], 16, (0, 200))[0] for channel in range(3)]
    assert_same(gpuops.histogram(image, 16, (0, 200), channels=True)[0], np.array(expected))
    assert_same(gpuops.histogram(image.T, 16), np.histogram(image, 16))


@pytest.mark.emulated
@pytest.mark.parametrize("high", [1, 300, 200_000])
def test_bincount(backend, high):
    x = small_integers(large(backend), high)
    weights = np.random.default_rng(0).random(len(x))
    assert_same(gpuops.bincount(x, minlength=5), np.bincount(x, minlength=5))
    totals = gpuops.bincount(x, weights)
    np.testing.assert_allclose(totals, np.bincount(x, weights), rtol=1e-12)
    assert_same(gpuops.bincount(x, weights), totals)


def test_bincount_of_nothing():
    assert_same(gpuops.bincount([], minlength=3), np.zeros(3, "i8"))


def test_a_range_may_be_given_as_arrays():
    x = np.arange(9.0)
    assert_same(gpuops.histogram(x, 4, (np.array(1.0), np.array(5.0))), np.histogram(x, 4, (1, 5)))
