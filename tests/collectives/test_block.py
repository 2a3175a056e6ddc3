import numpy as np
import pytest

import gpuops
from gpuops import block, simt
from gpuops.language import item_type, local_array, static, unrolled
from gpuops.thread.operators import add

pytestmark = [pytest.mark.emulated, pytest.mark.gpu_only]
shapes = pytest.mark.parametrize(("threads", "per_thread"), [(32, 1), (96, 4), (320, 7)])


def on_tile(change, values, threads, per_thread):
    @gpuops.kernel(threads)
    def apply(values, size, per_thread):
        items = local_array(per_thread, item_type(values))
        block.load(items, values, 0, size)
        change(items)
        block.store(items, values, 0, size)

    result = values.copy()
    apply[1](result, len(values), static(per_thread))
    return result.tolist()


def draw(size, high=1000):
    return np.random.default_rng(size).integers(0, high, size, dtype=np.uint32)


@shapes
def test_exchange_gives_each_thread_consecutive_items(threads, per_thread):
    def subtract_place(items):
        block.to_blocked(items)
        for j in unrolled(len(items)):
            items[j] -= simt.thread_index() * len(items) + j
        block.to_warp_striped(items)

    values = draw(threads * per_thread)
    shifted = values + np.arange(len(values), dtype=np.uint32)
    assert on_tile(subtract_place, shifted, threads, per_thread) == values.tolist()


@shapes
def test_reduce_reaches_every_thread_twice_in_a_row(threads, per_thread):
    def total_less_largest(items):
        items[0] = block.reduce(items[0], add, 20) - block.reduce(items[0], max)

    values = draw(threads)
    expected = int(values[:20].sum() - values.max())
    assert on_tile(total_less_largest, values, threads, 1) == [expected] * threads


@shapes
def test_scan_restarts_at_flagged_heads(threads, per_thread):
    def count_along_runs(items):
        heads = block.flag_heads(items, differ)
        for j in unrolled(len(items)):
            items[j] = 1
        block.inclusive_scan(items, add, heads)

    values = (draw(threads * per_thread - 3, 50) == 0).cumsum()
    expected = np.arange(len(values)) - np.searchsorted(values, values) + 1
    assert on_tile(count_along_runs, values, threads, per_thread) == expected.tolist()


def differ(a, b):
    return a != b


def test_exclusive_sum_returns_the_total_too():
    def remaining(items):
        before, total = block.exclusive_sum(items[0])
        items[0] = total - before

    values = draw(128)
    assert on_tile(remaining, values, 128, 1) == values[::-1].cumsum()[::-1].tolist()


def last_digit(key):
    return key % 10


def without_last_digit(key):
    return key // 10


@shapes
def test_radix_rank_is_stable(threads, per_thread):
    def rank(items):
        places = local_array(len(items), np.uint32)
        block.radix_rank(places, items, last_digit)
        for j in unrolled(len(items)):
            items[j] = places[j]

    values = draw(threads * per_thread)
    expected = np.argsort(np.argsort(values % 10, kind="stable"))
    assert on_tile(rank, values, threads, per_thread) == expected.tolist()


@pytest.mark.parametrize("as_values", [False, True])
def test_radix_sort_is_stable(as_values):
    def sort_keys(items):
        block.radix_sort(items, without_last_digit)

    def sort_values(items):
        keys = local_array(len(items), np.uint32)
        for j in unrolled(len(items)):
            keys[j] = items[j]
        block.radix_sort(keys, without_last_digit, items)

    values = draw(96 * 3, 5000)
    expected = sorted(values.tolist(), key=without_last_digit)
    assert on_tile(sort_values if as_values else sort_keys, values, 96, 3) == expected


def test_histogram_skips_padding_and_bins_out_of_range():
    @gpuops.kernel(64)
    def count(values, size, out):
        counts, items = simt.shared_array(8, np.uint32), local_array(4, np.uint32)
        start = simt.block_index() * block.tile_size(4)
        block.clear(counts, 8)
        block.load(items, values, start, size - start)
        block.histogram(counts, 8, items, last_digit, size - start)
        block.flush(counts, 8, out)

    values, out = draw(700), np.zeros(8, np.int64)
    count[3](values, len(values), out)
    assert out.tolist() == np.bincount(values % 10)[:8].tolist()


@pytest.mark.parametrize("threads", [0, 48, 2048, "64"])
def test_block_size_is_checked(threads):
    with pytest.raises(ValueError, match="multiple of 32"):
        gpuops.kernel(threads)
