"""The kernel language, and each trap of Numba and NVPTX that the compiler has to avoid."""

import ctypes
import math
import operator
import re

import numpy as np
import pytest

import gpuops
from gpuops.emulator.gpu import DeadlockError
from gpuops.runtime.language import atomic, simt
from gpuops.runtime.language.arguments import describe
from gpuops.runtime.language.core import (
    advance,
    call_address,
    local_array,
    move_bytes,
    struct,
    unrolled,
)
from gpuops.runtime.launch import driver
from gpuops.runtime.launch.kernels import for_each, result_dtype
from gpuops.runtime.memory.gpu import BlockShape
from gpuops.runtime.memory.spaces import to_host


def _apply(i, function, a, b, out):
    out[i] = function(a[i], b[i])


def elementwise(space, function, a, b):
    out = space.empty(len(a), result_dtype(function, a[0], b[0]))
    for_each(_apply, len(a), function, space.put(a), space.put(b), out)
    return to_host(out)


def ptx_of(function, *args):
    return driver.ptx_for(describe((function, *args), []), BlockShape(64))[0]


EXPRESSIONS = {
    "narrow integers wrap": (lambda a, b: a * b + 200, np.uint8([200, 7]), np.uint8([3, 9])),
    "uint64 is compared exactly": (
        lambda a, b: (a == 2**63 + 1) | (a < b),
        np.uint64([2**63, 2**63 + 1, 5]),
        np.uint64([2**63, 0, 6]),
    ),
    "literals keep float32": (lambda a, b: a * 0.1 + b, np.float32([3, 7]), np.float32([1, -1])),
    "division rounds down": (
        lambda a, b: a // b * 100 + a % b,
        np.int32([-7, 7]),
        np.int32([2, -2]),
    ),
    "multiply-add is not fused": (
        lambda a, b: a * a + b,
        np.array([0.1, 1 / 3]),
        -np.square([0.1, 1 / 3]),
    ),
}


@pytest.mark.emulated
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_arithmetic_is_numpys(name, space):
    function, a, b = EXPRESSIONS[name]
    np.testing.assert_array_equal(elementwise(space, function, a, b), function(a, b), strict=True)


@pytest.mark.emulated
@pytest.mark.parametrize("function", [operator.mod, operator.floordiv])
def test_float_remainders_are_exact(function, space):
    values = [1e17, -7.5, 3.0, 0.1, -0.0, 0.0, math.inf, -math.inf, math.nan, 5e-324]
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    with np.errstate(all="ignore"):
        assert list(map(repr, elementwise(space, function, a, b))) == list(
            map(repr, function(a, b))
        )


@pytest.mark.emulated
def test_min_of_uint64_and_a_literal_stays_exact(space):
    big = np.uint64([2**63 + 1])
    assert elementwise(space, lambda a, b: min(a, b, 2**64 - 1), big, big).tolist() == [2**63 + 1]


@struct
class Affine:
    scale: int
    offset: int = 1

    @property
    def doubled(self):
        return Affine(2 * self.scale, offset=self.offset)

    def __call__(self, a, b):
        return self.doubled.apply(a), self.apply(b)

    def apply(self, x):
        return self.scale * x + self.offset


@pytest.mark.emulated
def test_structs_have_methods_properties_and_defaults(space):
    assert elementwise(space, Affine(3), np.array([1]), np.array([2])).tolist() == [(7, 7)]


def mixes_signs(a, b):
    return a + np.int64(b)


def sums_into_a_signed_zero(a, b):
    total = 0
    if b:
        total = a
    return total


def raises(a, b):
    if a:
        raise ValueError
    return b


@pytest.mark.emulated
@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (mixes_signs, "no common integer type"),
        (sums_into_a_signed_zero, "mixes uint64|Can't unify"),
        (raises, "cannot raise"),
        (lambda a, b: a.missing, "no attribute 'missing'"),
        (lambda a, b: sorted([a, b])[0], "cannot"),
    ],
)
def test_what_cannot_be_compiled_says_why(function, cause, space):
    with pytest.raises(gpuops.CompileError, match=cause):
        elementwise(space, function, np.uint64([1]), np.uint64([1]))


def counts_steps(a, b):
    total = 0
    for _ in range(0, a, b):
        total += 1
    return total


def test_a_kernel_that_may_raise_is_refused(space):
    with pytest.raises(gpuops.CompileError, match="may raise"):
        elementwise(space, counts_steps, np.int64([1]), np.int64([1]))


@pytest.mark.host_only
class TestPtx:
    words = np.zeros(1, np.int64)

    def test_a_barrier_is_not_cloned_into_divergent_branches(self):
        def kernel(x):
            if simt.thread_index() == 0:
                x[0] = 1
            simt.barrier()
            if simt.thread_index() == 0:
                x[1] = 2

        assert len(re.findall(r"bar(rier)?\.sync", ptx_of(kernel, self.words))) == 1

    def test_unrolled_arrays_stay_in_registers_and_move_whole(self):
        def kernel(x):
            items = local_array(40, np.int64)
            for j in unrolled(40):
                items[j] = x[2 * j]
            for j in unrolled(40):
                x[3 * j + 1] = items[39 - j] * j

        ptx = ptx_of(kernel, self.words)
        assert ".local" not in ptx
        assert set(re.findall(r"(?:ld|st)\.global\.\w(\d+)", ptx)) == {"64"}

    def test_atomics_have_the_scope_of_the_device(self):
        def kernel(x):
            atomic.store(x, 1, atomic.load(x, 0))

        assert re.findall(r"relaxed\.(\w+)", ptx_of(kernel, self.words)) == ["gpu", "gpu"]

    def test_large_shared_arrays_become_dynamic(self):
        def kernel(x):
            shared = simt.shared_per_warp(4000, np.int64)
            shared[x[0]] = 1
            x[1] = shared[x[2]]

        assert driver.ptx_for(describe((kernel, self.words), []), BlockShape(64))[1] == 64_000

    def test_a_missing_function_is_an_error_rather_than_an_abort(self):
        def kernel(x):
            x[0] = math.erf(x[1])

        with pytest.raises(gpuops.CompileError, match="needs erf"):
            ptx_of(kernel, self.words)


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_the_emulator_reports_a_divergent_barrier(backend):
    if backend != "emulator":
        pytest.skip("a GPU would hang")

    @gpuops.kernel(64)
    def kernel():
        if simt.thread_index() < 40:
            simt.barrier()

    with pytest.raises(DeadlockError, match=r"40 threads at a barrier, .* 24 threads returned"):
        kernel[1]()

    @gpuops.kernel(64)
    def two_barriers():
        if simt.thread_index() < 40:
            simt.barrier()
        else:
            simt.barrier()

    with pytest.raises(DeadlockError, match=r"40 threads at a barrier, .* 24 threads at a barrier"):
        two_barriers[1]()


def _as_last_argument(value):
    return simt.ballot(True if value % 3 else value > 20)


def _by_keyword(value):
    return simt.ballot(vote=True if value % 3 else value > 20)


def _after_three_branches(value):
    return simt.ballot(True if value % 3 == 1 else value > 0 if value % 3 else value > 20)


@pytest.mark.emulated
@pytest.mark.gpu_only
@pytest.mark.parametrize("vote", [_as_last_argument, _by_keyword, _after_three_branches])
def test_branches_meet_again_for_the_last_call_of_a_function(vote):
    @gpuops.kernel(32)
    def kernel(out):
        out[simt.thread_index()] = vote(simt.thread_index())

    kernel[1](out := np.zeros(32, np.uint32))
    assert set(out) == {sum(1 << lane for lane in range(32) if lane % 3 or lane > 20)}


def _slide(_, data, function, out):
    move_bytes(advance(data, 2), data, 6)
    out[0] = call_address(function, -7)


@pytest.mark.host_only
def test_overlapping_moves_and_results_of_c_functions():
    data, out = np.arange(8, dtype=np.uint8), np.zeros(1, np.int64)
    for_each(_slide, 1, data, ctypes.cast(ctypes.CDLL(None).labs, ctypes.c_void_p).value, out)
    assert (data.tolist(), out[0]) == ([0, 1, 0, 1, 2, 3, 4, 5], 7)
