"""Items so wide that the usual tiles would not fit the emulator's 64 KB of shared memory."""

import numpy as np
import pytest

import gpuops
from gpuops.cuda import tuning
from gpuops.emulator.gpu import EmulatedGpu
from gpuops.language import static
from gpuops.runtime.errors import DeviceMemoryError
from gpuops.runtime.language.core import map_pairs
from gpuops.runtime.launch import driver

pytestmark = [pytest.mark.emulated, pytest.mark.gpu_only]


def rows(fields, size=700):
    table = np.random.default_rng(0).integers(0, 50, (fields, size))
    return table, gpuops.zip_iterator(*table)


def by_first(a, b):
    return a[0] < b[0]


def plus(a, b):
    return a + b


def add_fields(a, b):
    return map_pairs(plus, a, b)


def on_the_gpu(call, *arguments, **keywords):
    with gpuops.profile() as profile:
        result = call(*arguments, **keywords)
    assert [each.where for each in profile.calls] == ["cuda"]
    return result


@pytest.mark.parametrize("fields", [17, 33])
def test_merge_sort(fields):
    table, items = rows(fields)
    ordered = on_the_gpu(gpuops.merge_sort, items, by_first)
    np.testing.assert_array_equal(ordered, table[:, table[0].argsort(kind="stable")])


def test_merge():
    table = np.sort(rows(17)[0])
    items = gpuops.zip_iterator(*table)
    merged = on_the_gpu(gpuops.merge, items, items, by_first)
    both = np.hstack([table, table])
    np.testing.assert_array_equal(merged, both[:, both[0].argsort(kind="stable")])


@pytest.fixture
def small_gpu():
    """The emulator takes minutes to compile a scan of the 33 fields that overflow 64 KB."""
    with driver.standing_in(EmulatedGpu(12 << 10)):
        yield


def test_scan(small_gpu):
    table, items = rows(3)
    totals = on_the_gpu(gpuops.inclusive_scan, items, add_fields)
    np.testing.assert_array_equal(totals, table.cumsum(axis=1))


def test_reduce_by_key(small_gpu):
    table, items = rows(3)
    _, totals = on_the_gpu(gpuops.reduce_by_key, np.arange(700) // 7, items, add_fields)
    np.testing.assert_array_equal(totals, table.reshape(3, -1, 7).sum(axis=2))


def test_items_that_fit_no_tile_are_refused_as_too_large():
    with pytest.raises(DeviceMemoryError, match="3,000 bytes"):
        tuning.merge(3000, 64 << 10)


def test_a_kernel_with_too_much_shared_memory_is_refused(space):
    @gpuops.kernel(32)
    def hungry(out, size):
        shared = gpuops.simt.shared_array(size, np.uint8)
        shared[gpuops.simt.thread_index() * 7] = 1
        gpuops.simt.barrier()
        out[0] = shared[7]

    out = np.zeros(1, np.int64)
    hungry[1](out, static(space.shared_bytes))
    assert out[0] == 1
    with pytest.raises(gpuops.CompileError, match="shared memory"):
        hungry[1](out, static(space.shared_bytes + 1))
