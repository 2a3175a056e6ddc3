"""Results that go to arrays of the caller's."""

import operator

import numpy as np
import pytest

import gpuops
from gpuops.runtime.memory.spaces import to_host
from tests.primitives.samples import assert_same, offsets_for, run_keys, small_integers

pytestmark = pytest.mark.emulated
SIZE = 9_000
KEYS, VALUES, RUNS = small_integers(SIZE, SIZE), small_integers(SIZE, seed=1), run_keys(SIZE, 5)
OFFSETS, FLAGS, IN_ORDER = offsets_for(SIZE, 100), VALUES < 30, np.sort(KEYS)


def is_odd(item):
    return item & 1 == 1


EXACT = {
    "sort": (KEYS,),
    "argsort": (KEYS,),
    "sort_by_key": (KEYS, VALUES),
    "segmented_sort": (KEYS, OFFSETS),
    "segmented_argsort": (KEYS, OFFSETS),
    "segmented_sort_by_key": (KEYS, FLAGS, OFFSETS),
    "top_k": (KEYS, 10),
    "merge_sort": (KEYS, operator.gt),
    "merge": (IN_ORDER, IN_ORDER),
    "lower_bound": (IN_ORDER, VALUES),
    "upper_bound": (IN_ORDER, VALUES),
    "segmented_reduce": (VALUES, OFFSETS),
    "inclusive_scan": (VALUES,),
    "exclusive_scan": (VALUES,),
    "scan_by_key": (RUNS, VALUES),
    "segmented_scan": (VALUES, OFFSETS),
    "adjacent_difference": (VALUES,),
    "run_length_decode": (KEYS, RUNS),
    "transform": (VALUES, is_odd),
    "gather": (VALUES, KEYS),
    "scatter": (VALUES, KEYS),
    "bincount": (VALUES,),
}
CUT = {
    "reduce_by_key": (RUNS, VALUES.astype(np.float32)),
    "run_length_encode": (np.arange(SIZE),),
    "unique": (RUNS,),
    "unique_by_key": (RUNS, VALUES),
    "select": (KEYS, VALUES == 0),
    "select_if": (KEYS, is_odd),
    "partition": (KEYS, FLAGS),
}


def parts(result):
    return result if isinstance(result, tuple) else (result,)


@pytest.mark.parametrize("name", [*EXACT, *CUT])
def test_each_result_goes_to_its_array(name, space):
    primitive, arguments = getattr(gpuops, name), (EXACT | CUT)[name]
    expected = parts(primitive(*arguments))
    for put in np.asarray, space.put:
        placed = [put(each) if isinstance(each, np.ndarray) else each for each in arguments]
        out = tuple(put(np.ones(SIZE if name in CUT else len(e), e.dtype)) for e in expected)
        results = parts(primitive(*placed, out=out if len(out) > 1 else out[0]))
        for result, given, wanted in zip(results, out, expected, strict=True):
            assert name in CUT or result is given
            assert_same(to_host(result), wanted)
            assert_same(to_host(given)[: len(wanted)], wanted)


@pytest.mark.gpu_only
@pytest.mark.parametrize("name", ["inclusive_scan", "gather", "select", "run_length_encode"])
def test_a_gpu_needs_no_memory_for_the_result(name, space):
    primitive, arguments = getattr(gpuops, name), [space.put(a) for a in (EXACT | CUT)[name]]
    out = tuple(space.empty(SIZE, each.dtype) for each in parts(primitive(*arguments)))
    with gpuops.options(device_memory_limit=space.used_bytes() + 2 * SIZE):
        primitive(*arguments, out=out if len(out) > 1 else out[0])
        with pytest.raises(MemoryError):
            primitive(*arguments)


@pytest.mark.parametrize(
    ("x", "op", "total"),
    [
        (VALUES, "sum", VALUES.sum()),
        (VALUES[:0], "sum", np.int64(0)),
        (VALUES.astype(np.float32), "sum", np.float32(VALUES.sum())),
        (VALUES, "argmax", VALUES.argmax()),
        (VALUES, operator.xor, np.bitwise_xor.reduce(VALUES)),
    ],
)
def test_a_total_goes_to_an_array_of_one(x, op, total, space):
    out = space.put(np.full(1, -1, total.dtype))
    assert gpuops.reduce(space.put(x), op, out=out) is out
    assert to_host(out)[0] == total


def test_a_histograms_counts_keep_their_shape():
    pixels, counts = np.array([[0, 255], [10, 200], [250, 130]], np.uint8), np.empty((2, 2), int)
    assert gpuops.histogram(pixels, 2, (0, 256), channels=True, out=counts)[0] is counts
    assert counts.tolist() == [[2, 1], [0, 3]]


def test_tuples_take_an_array_for_each_field_and_none_makes_a_new_one():
    fields = np.empty(3, np.int64), np.empty(3, np.float64)
    pairs = gpuops.zip_iterator([7, 8, 9], [0.5, 1.5, 2.5])
    keys, _ = gpuops.sort_by_key([2, 0, 1], pairs, out=(None, fields))
    assert [part.tolist() for part in (keys, *fields)] == [[0, 1, 2], [8, 9, 7], [1.5, 2.5, 0.5]]


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        ([0] * 4, TypeError, "out must be a NumPy, CuPy or PyTorch array"),
        (np.zeros(4, np.int32), TypeError, "out has dtype int32, but the result has int64"),
        (np.zeros(5, np.int64), ValueError, r"out has the shape \(5,\), but needs the shape \(4,"),
        (np.zeros((2, 2), np.int64), ValueError, "out has the shape"),
        (np.zeros(8, np.int64)[::2], ValueError, "out must be contiguous"),
        (np.frombuffer(bytes(32), np.int64), ValueError, "out is read-only"),
    ],
)
def test_an_unfit_array_is_refused_untouched(out, error, message):
    with pytest.raises(error, match=message):
        gpuops.sort([4, 3, 2, 1], out=out)
    assert not np.any(out)


def test_a_result_of_unknown_length_needs_room_for_all_items():
    with pytest.raises(ValueError, match="room for 3 items"):
        gpuops.select([1, 2, 3], [True, False, False], out=np.empty(2, np.int64))


def test_no_array_may_overlap_an_input_or_another(space):
    memory = space.put(np.arange(12))
    with pytest.raises(ValueError, match="out overlaps an input"):
        gpuops.inclusive_scan(gpuops.transform_iterator(memory[:4], abs), out=memory[3:7])
    with pytest.raises(ValueError, match=r"out\[1\] overlaps another"):
        gpuops.sort_by_key(memory[:4], memory[:4], out=(memory[4:8], memory[7:11]))
    with pytest.raises(TypeError, match="out must be a tuple of 2"):
        gpuops.sort_by_key(memory[:4], memory[:4], out=memory[4:8])
    gpuops.inclusive_scan(memory[:4], out=memory[4:8])
    assert to_host(memory).tolist() == [0, 1, 2, 3, 0, 1, 3, 6, 8, 9, 10, 11]


@pytest.mark.gpu_only
def test_it_has_to_be_where_the_inputs_are(space):
    with pytest.raises(ValueError, match="out must be on the GPU of the inputs"):
        gpuops.sort(space.put(KEYS), out=np.empty_like(KEYS))
    with pytest.raises(ValueError, match="out must be on the host"):
        gpuops.sort(KEYS, out=space.put(KEYS))
