import math
import operator

import numpy as np
import pyarrow as pa
import pytest

import gpuops
from gpuops.runtime.memory.spaces import to_host
from tests.primitives.samples import assert_same, draw, small_integers


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


KINDS = {
    "list": lambda x: x.tolist(),
    "strided": lambda x: np.repeat(x, 2)[::2],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1),
    "big-endian": lambda x: x.astype(">i8"),
    "arrow": pa.array,
    "dlpack": OnlyDlpack,
    "iterator": lambda x: gpuops.permutation_iterator(x, np.arange(len(x))),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_input(kind):
    x = draw("i8", 1000)
    assert_same(gpuops.sort(KINDS[kind](x)), np.sort(x))
    assert_same(gpuops.inclusive_scan(KINDS[kind](x)), x.cumsum())


@pytest.mark.parametrize("size", [1, 100_000])
def test_results_never_share_memory_with_inputs(size):
    x = np.arange(size)
    results = [
        gpuops.sort(x),
        *gpuops.sort_by_key(x, x),
        gpuops.segmented_sort(x, [0, size]),
        gpuops.select(x, x >= 0),
        gpuops.unique(x),
        gpuops.histogram(x, x)[1],
    ]
    assert not any(np.shares_memory(result, x) for result in results)
    assert all(result.flags.writeable for result in results)


@pytest.mark.emulated
def test_a_call_runs_where_its_device_input_lives(space):
    x, flags = np.arange(100), small_integers(100, 2) == 0
    with gpuops.options(backend="cpu"):
        kept = gpuops.select(space.put(x), flags)
    assert isinstance(kept, np.ndarray) != space.on_gpu
    assert_same(to_host(kept), x[flags])


@pytest.mark.emulated
def test_iterators_nest():
    x, indices = small_integers(500), small_integers(3000, 500, seed=1).astype("u2")
    pairs = gpuops.zip_iterator(
        gpuops.permutation_iterator(x, indices), gpuops.counting_iterator(3000, start=5)
    )
    products = gpuops.transform_iterator(pairs, lambda pair: pair[0] * pair[1])
    assert len(products) == 3000
    assert gpuops.reduce(products) == x[indices] @ np.arange(5, 3005)


@pytest.mark.emulated
def test_iterators_without_arrays():
    assert_same(gpuops.inclusive_scan(gpuops.constant_iterator(5000, 2)), np.arange(2, 10_001, 2))


def test_zipped_results_come_back_as_arrays_of_their_dtypes():
    a, b, c = draw("f2", 100), draw("M8[s]", 100), draw("?", 100)
    nested = gpuops.zip_iterator(gpuops.zip_iterator(a, b), c)
    assert_same(gpuops.select(nested, c), ((a[c], b[c]), c[c]))


@pytest.mark.host_only
def test_more_than_2_to_the_32_items():
    size = 2**32 + 5
    assert gpuops.reduce(gpuops.counting_iterator(size, np.uint64(0))) == size * (size - 1) // 2


@pytest.mark.emulated
def test_built_in_functions_serve_as_operators():
    x = np.array([1, 16, 4])
    assert gpuops.reduce(x, np.bitwise_or) == 21
    assert gpuops.inclusive_scan(x, max).tolist() == [1, 16, 16]
    assert gpuops.merge_sort(x, operator.gt).tolist() == [16, 4, 1]
    assert gpuops.transform(x, math.sqrt).tolist() == [1, 4, 2]
