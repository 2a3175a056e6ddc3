"""Zeroed scratch from a GPU's arena, and results that kernels write to the host."""

import numpy as np
import pytest

import gpuops
from gpuops.runtime.launch.kernels import for_each
from gpuops.runtime.memory.spaces import to_host
from gpuops.thread.iterators import Counting, copy_item

pytestmark = [pytest.mark.emulated, pytest.mark.gpu_only]
INT64 = np.dtype(np.int64)


def test_scratch_is_zero_and_stays_its_holders(space):
    held = []
    for start, size in enumerate([1, 33, 30_000, 50_000] * 12):
        held.append(space.scratch(size, INT64))
        assert not to_host(held[-1]).any()
        for_each(copy_item, size, Counting(start), held[-1])
    for start, array in enumerate(held):
        np.testing.assert_array_equal(to_host(array), start + np.arange(len(array)))


def test_another_stream_gets_scratch_that_was_cleared_on_it(space, monkeypatch):
    first = space.scratch(1, INT64)
    monkeypatch.setattr(space, "stream", object)
    assert space.scratch(1, INT64).owner is not first.owner


def test_scratch_counts_toward_a_memory_limit(space):
    with gpuops.options(device_memory_limit=space.used_bytes() + 800), pytest.raises(MemoryError):
        space.scratch(101, INT64)


def test_a_received_result_starts_as_zeros_and_outlives_the_next(space):
    first = space.receive(3, INT64, lambda out: for_each(copy_item, 3, Counting(5), out))
    second = space.receive(3, INT64, lambda out: for_each(copy_item, 1, Counting(9), out))
    assert (first.tolist(), second.tolist()) == ([5, 6, 7], [9, 0, 0])
