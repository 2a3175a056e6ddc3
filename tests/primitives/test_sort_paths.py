"""Inputs made to take each of the GPU sort's shortcuts, and to defeat it."""

import numpy as np
import pytest

import gpuops
from gpuops.cuda import radix_sort
from gpuops.cuda.sorting import onesweep
from gpuops.runtime.memory.spaces import to_host

pytestmark = pytest.mark.emulated
SIZE = 30_000


def correlated_bytes(random):
    """Every digit looks random, yet the top ones leave long runs of ties in no order."""
    return random.integers(0, 128, SIZE) * 0x0101010101010000 + random.integers(0, 1 << 16, SIZE)


def outlier_the_sample_misses(random):
    keys = random.integers(0, 1 << 58, SIZE)
    keys[1] = -1
    return keys


KEYS = {
    "few ties to finish": lambda random: random.integers(-(2**63), 2**63, SIZE),
    "long ties out of order": correlated_bytes,
    "one huge run of ties": lambda random: np.r_[
        random.integers(0, 2**63, SIZE), random.integers(0, 2**20, SIZE // 3)
    ],
    "the same, in an even number of passes": lambda random: np.r_[
        random.integers(0, 2**63, SIZE), random.integers(0, 2**12, SIZE // 3)
    ],
    "constant top bits": lambda random: random.random(SIZE),
    "outlier": outlier_the_sample_misses,
    "narrow": lambda random: random.integers(0, 10**6, SIZE),
    "narrow and negative": lambda random: -random.integers(1, 10**7, SIZE),
    "all equal": lambda _: np.full(SIZE, 7),
    "one block, long ties": lambda random: correlated_bytes(random)[:3000],
}


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("descending", [False, True])
def test_sort_is_stable(name, descending, monkeypatch):
    monkeypatch.setattr(radix_sort, "_LARGE_SHARE", 1)
    monkeypatch.setattr(onesweep, "_UNSEEN_SHARE", 0)
    keys = KEYS[name](np.random.default_rng(0))
    rows = np.argsort(-keys if descending else keys, kind="stable")
    result = gpuops.sort_by_key(keys, np.arange(len(keys), dtype=np.uint32), descending=descending)
    np.testing.assert_array_equal(result[0], keys[rows])
    np.testing.assert_array_equal(result[1], rows)


@pytest.mark.parametrize("varying", [0, 0xFF, 0xFF << 24, 0xF0_00_0F, 0xFF_00_FF_FF_00, 2**63 - 1])
def test_passes_find_their_digits_constant_without_a_wait(varying):
    keys = np.random.default_rng(0).integers(0, 2**63, 14_000) & varying
    np.testing.assert_array_equal(gpuops.argsort(keys), np.argsort(keys, kind="stable"))


@pytest.mark.gpu_only
@pytest.mark.parametrize("name", ["few ties to finish", "one huge run of ties"])
def test_scratch_memory_is_little_more_than_the_input(name, space, monkeypatch):
    monkeypatch.setattr(onesweep, "_UNSEEN_SHARE", 0)
    keys = np.concatenate([KEYS[name](np.random.default_rng(seed)) for seed in range(10)])
    on_gpu = space.put(keys)
    output_and_scratch = int((1 + 1.15) * keys.nbytes)
    with gpuops.options(device_memory_limit=space.used_bytes() + output_and_scratch):
        result = gpuops.sort(on_gpu)
    np.testing.assert_array_equal(to_host(result), np.sort(keys))
