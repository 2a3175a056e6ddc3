import numpy as np
import pytest

import gpuops
from tests.primitives.samples import assert_same, draw, large, sizes, small_integers


@pytest.mark.emulated
@pytest.mark.parametrize("percent", [0, 1, 50, 100])
def test_select_at_every_size(backend, percent):
    for size in sizes(backend):
        x, flags = draw("f8", size), small_integers(size) < percent
        assert gpuops.select(x, flags).tobytes() == x[flags].tobytes()


@pytest.mark.parametrize("by_lines", [False, True])
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8"])
def test_a_cpu_selects_alike_with_and_without_vectors(monkeypatch, dtype, by_lines):
    monkeypatch.setattr("gpuops.cpu.select.can_compress", lambda: by_lines)
    monkeypatch.setattr("gpuops.cpu.select._STREAMED_BYTES", 1 << 17)
    x = draw(dtype, 400_003)[1:]
    flags = small_integers(len(x)) < np.arange(len(x)) * 120 // len(x) - 10  # from none to all
    with gpuops.options(backend="cpu"):
        assert_same(gpuops.select(x, flags), x[flags])


@pytest.mark.parametrize("dtype", ["?", "f2", "i4", "M8[us]"])
def test_any_flag_that_is_not_zero_selects(dtype):
    x, flags = draw(dtype, 1000), (small_integers(1000, 3) - 1) << 40
    assert_same(gpuops.select(x, flags), x[flags != 0])


@pytest.mark.emulated
def test_select_if_sees_values():
    x = draw("f2", 5000)
    assert_same(gpuops.select_if(x, lambda v: v > 0.5), x[x > 0.5])


def test_a_predicate_follows_changes_to_its_variables():
    x = np.arange(10)

    def above(limit):
        return gpuops.select_if(x, lambda v: v > limit).tolist()

    assert (above(7), above(8)) == ([8, 9], [9])


@pytest.mark.emulated
def test_partitions_are_stable():
    x = small_integers(9000)
    even, low = x % 2 == 0, x < 30
    assert_same(gpuops.partition(x, even), (x[even], x[~even]))
    expected = x[even], x[~even & low], x[~even & ~low]
    assert_same(gpuops.partition(x, even, lambda v: v < 30), expected)


@pytest.mark.emulated
def test_find_if_names_the_first_match_or_the_length(backend):
    size = 2 * large(backend)
    for first in (0, 1, size // 2, size - 1, size):
        assert gpuops.find_if(np.arange(size) >= first, lambda hit: hit) == first
    assert gpuops.find_if(np.empty(0, bool), lambda hit: hit) == 0


def test_find_if_stops_early():
    assert gpuops.find_if(gpuops.counting_iterator(2**60), lambda i: i * i > 10**6) == 1001
