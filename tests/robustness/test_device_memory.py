"""Allocations that fail, or could never succeed."""

import itertools

import numpy as np
import pytest

import gpuops
from gpuops.runtime.errors import DeviceMemoryError
from gpuops.runtime.memory.spaces import to_host
from tests.robustness.workload import Workload

pytestmark = pytest.mark.emulated


def fail_each_allocation(gpu, monkeypatch):
    """Yield once for each allocation of the loop's body, which is the one that fails that time."""
    allocate = gpu.allocate

    def unreliable(nbytes):
        if next(made) == doomed:
            raise DeviceMemoryError("an injected failure")
        return allocate(nbytes)

    monkeypatch.setattr(gpu, "allocate", unreliable)
    before = gpu.used_bytes()
    for doomed in itertools.count():
        made = itertools.count()
        yield
        assert gpu.used_bytes() <= before
        if next(made) <= doomed:
            assert doomed > 1
            return


@pytest.mark.gpu_only
@pytest.mark.parametrize("name", ["primitive", "sort", "groupby", "plan", "arrow"])
def test_host_data_goes_to_the_cpu_untouched_and_nothing_leaks(name, space, monkeypatch):
    workload = Workload(20_000)
    before = workload.frame.copy()
    for _ in fail_each_allocation(space, monkeypatch):
        workload.check(name)
        assert workload.frame.equals(before)


@pytest.mark.gpu_only
def test_device_data_raises_untouched_and_nothing_leaks(space, monkeypatch):
    workload, failures = Workload(20_000), 0
    keys = space.put(workload.values)
    for _ in fail_each_allocation(space, monkeypatch):
        try:
            np.testing.assert_array_equal(to_host(gpuops.sort(keys)), workload.answers["primitive"])
        except MemoryError:
            failures += 1
        np.testing.assert_array_equal(to_host(keys), workload.values)
    assert failures > 1


@pytest.mark.parametrize("size", [2**50, 2**61 - 1, 2**63 - 1])
def test_a_result_past_any_memory_is_refused(size):
    with pytest.raises(MemoryError, match="GB of memory"):
        gpuops.inclusive_scan(gpuops.counting_iterator(size))


@pytest.mark.gpu_only
def test_a_profile_shows_a_primitives_second_try():
    with gpuops.options(device_memory_limit=1_000), gpuops.profile() as profile:
        Workload(5_000).check("primitive")
    (call,) = profile.calls
    assert (call.call, call.rows, call.where) == ("sort", 5_000, "cuda+cpu")
    assert "device_memory_limit" in call.why
