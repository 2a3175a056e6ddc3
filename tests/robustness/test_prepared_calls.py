"""Calls that are repeated with alike arguments, on other arrays and other values."""

import operator

import numpy as np
import pytest

import gpuops
from gpuops.runtime.launch import driver
from gpuops.runtime.launch.rehearsal import Rehearsal
from tests.primitives.samples import assert_same, small_integers
from tests.robustness.fake_gpus import QueuedGpu

pytestmark = [pytest.mark.emulated, pytest.mark.gpu_only]
SIZE = 9_000


class Gpu:
    """Real CuPy on a real GPU, and else a fake one."""

    def __init__(self, request, backend):
        if backend == "cuda":
            self.array, self.fetch = pytest.importorskip("cupy").asarray, lambda array: array.get()
            return
        request.getfixturevalue("cupy")
        gpu = driver._gpus[0] = QueuedGpu(0)
        self.array, self.fetch = gpu.array, lambda array: gpu.synchronize() or array.peek().copy()

    def agrees(self, primitive, *arguments, **keywords):
        """Hold a call on GPU arrays against the same on CPU threads."""
        placed = [self.array(each) if isinstance(each, np.ndarray) else each for each in arguments]
        got = primitive(*placed, **keywords)
        with gpuops.options(backend="cpu"):
            expected = primitive(*arguments, **keywords)
        if isinstance(expected, np.generic):
            assert_same(np.asarray(got), np.asarray(expected))
        else:
            assert_same(tuple(map(self.fetch, parts(got))), parts(expected))


@pytest.fixture
def gpu(request, backend):
    return Gpu(request, backend)


@pytest.fixture
def performances(monkeypatch):
    """Has an entry for each call that went straight to launching."""
    made, perform = [], Rehearsal.perform
    monkeypatch.setattr(Rehearsal, "perform", lambda *args: made.append(1) or perform(*args))
    return made


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def keys(seed, size=SIZE):
    return small_integers(size, 10**6, seed)


def runs(seed):
    """The last has so few runs that the results are copied out of their buffers."""
    return np.cumsum(small_integers(SIZE, 3**seed, seed) == 0)


def is_odd(item):
    return item & 1 == 1


PREPARED = {
    "reduce": lambda seed: (keys(seed).astype(np.float32), "argmax"),
    "inclusive_scan": lambda seed: (keys(seed),),
    "exclusive_scan": lambda seed: (keys(seed), "sum", 5),
    "scan_by_key": lambda seed: (runs(seed), keys(seed)),
    "select": lambda seed: (keys(seed), keys(seed) % 3**seed == 0),
    "select_if": lambda seed: (keys(seed), is_odd),
    "unique": lambda seed: (runs(seed),),
    "unique_by_key": lambda seed: (runs(seed), keys(seed)),
    "run_length_encode": lambda seed: (runs(seed),),
    "reduce_by_key": lambda seed: (runs(seed), keys(seed)),
    "top_k": lambda seed: (keys(seed), 20),
    "histogram": lambda seed: (keys(seed), 100, (0, 1e6)),
    "merge_sort": lambda seed: (keys(seed, 20_000), operator.gt),
    "merge": lambda seed: (np.sort(keys(seed)), np.sort(keys(seed + 9))),
    "lower_bound": lambda seed: (np.sort(keys(seed)), keys(seed + 9)),
    "transform": lambda seed: (keys(seed), is_odd),
    "adjacent_difference": lambda seed: (keys(seed),),
    "sort": lambda seed: (keys(seed, 14_000).astype(np.uint32) >> 5 * seed,),
    "argsort": lambda seed: (keys(seed, 150),),
    "sort_by_key": lambda seed: (keys(seed, 150), keys(seed, 150) > 500_000),
    "segmented_argsort": lambda seed: (keys(seed, 150), np.array([0, 9 * seed, 99, 150])),
}
DEPENDING_ON_VALUES = {
    "sort": lambda seed: (keys(seed, 20_001) >> 5 * seed,),
    "segmented_sort": lambda seed: (keys(seed, 20_000), np.array([0, 20**seed % 20_000, 20_000])),
    "histogram": lambda seed: (keys(seed) >> seed, 100),
    "reduce_by_key": lambda seed: (runs(seed), keys(seed), "argmin"),
    "top_k": lambda seed: (keys(seed, 20_000), 600),
}


@pytest.mark.parametrize("name", PREPARED)
def test_each_repeat_reads_its_own_arrays(name, gpu, performances):
    for seed in range(4):
        gpu.agrees(getattr(gpuops, name), *PREPARED[name](seed))
    assert len(performances) == 3


@pytest.mark.parametrize("name", DEPENDING_ON_VALUES)
def test_a_call_whose_kernels_depend_on_the_values_is_made_in_full(
    name, gpu, performances, monkeypatch
):
    monkeypatch.setattr("gpuops.cuda.sorting.onesweep._UNSEEN_SHARE", 0)
    monkeypatch.setattr("gpuops.cuda.sorting.rank_sort._KEYS_A_MULTIPROCESSOR", 0)
    for seed in range(4):
        gpu.agrees(getattr(gpuops, name), *DEPENDING_ON_VALUES[name](seed))
    assert not performances


def test_arguments_that_only_compare_equal_are_not_alike(gpu):
    for initial in [0.0, 0.0, -0.0, -0.0]:
        gpu.agrees(gpuops.exclusive_scan, np.ones(3), initial=initial)
    for limit in range(4):
        gpu.agrees(gpuops.select_if, np.arange(9), lambda item, limit=limit: item > limit)


def test_a_number_that_looks_like_an_address_stays_a_number(gpu):
    for _ in range(3):
        gpu.agrees(gpuops.exclusive_scan, np.arange(5), initial=(0x5EED << 48) + (3 << 40))


def test_values_are_still_checked(gpu):
    for _ in range(3):
        gpu.agrees(gpuops.segmented_sort, keys(0, 10), np.array([0, 4, 10]))
        gpu.agrees(gpuops.top_k, keys(0, 5000), 3)
    with pytest.raises(ValueError, match="offsets must not decrease"):
        gpuops.segmented_sort(gpu.array(keys(0, 10)), gpu.array([0, 11, 10]))
    gpu.agrees(gpuops.top_k, np.zeros(5000, np.int64), 3)


def test_out_is_still_filled_and_checked_for_overlap(gpu, performances):
    for seed in range(3):
        memory = gpu.array(np.array([1, 1, 2 - seed % 2, 7, 7, 7]))
        kept = gpuops.unique(memory[:3], out=memory[3:])
        assert gpu.fetch(kept).tolist() == [1, 2][: 2 - seed % 2]
        assert kept.data.ptr == memory[3:].data.ptr
    assert len(performances) == 2
    for out in memory[2:5], memory[:3]:
        with pytest.raises(ValueError, match="overlaps an input"):
            gpuops.unique(memory[1:4], out=out)


def test_limits_and_profiles_still_apply(gpu):
    x = gpu.array(keys(0))
    for _ in range(3):
        gpuops.inclusive_scan(x)
    with gpuops.options(device_memory_limit=100), pytest.raises(MemoryError):
        gpuops.inclusive_scan(x)
    with gpuops.profile() as profile:
        gpuops.inclusive_scan(x)
    assert [call.call for call in profile.calls] == ["inclusive_scan"]


def test_short_segments_are_sorted_without_a_wait_until_many_are_long(
    gpu, performances, monkeypatch
):
    monkeypatch.setattr("gpuops.cuda.sorting.rank_sort._KEYS_A_MULTIPROCESSOR", 0)
    monkeypatch.setattr("gpuops.cuda.segmented_sort._SPARED_BLOCKS", 2)

    def offsets(*long_lengths):
        ends = np.cumsum([0, *long_lengths])
        return np.r_[ends[:-1], np.linspace(ends[-1], SIZE, 1000 - len(long_lengths)).astype(int)]

    for seed, lengths in enumerate([(), (70,), (65, 200), (70, 80, 90), (70,)]):
        gpu.agrees(gpuops.segmented_sort, keys(seed), offsets(*lengths))
    assert len(performances) == 3
    gpu.agrees(gpuops.segmented_sort, keys(0), offsets(100, 5000))
    faulty = offsets(70)
    faulty[500] = 10**9
    with pytest.raises(ValueError, match="offsets must not decrease"):
        gpuops.segmented_sort(gpu.array(keys(0)), gpu.array(faulty))
