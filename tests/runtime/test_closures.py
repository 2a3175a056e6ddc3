"""Numbers that users' functions read from outside are arguments, typed as literals would be."""

import math
import types

import numpy as np
import pytest

import gpuops
from gpuops.language import local_array, unrolled
from gpuops.runtime import trace
from gpuops.runtime.language import closures
from gpuops.runtime.language.arguments import describe
from tests.robustness.workload import finish, start_python

settings = types.ModuleType("settings")
OFFSET = 0


def shifted(v, by=0):
    return v + OFFSET + by


def kernel_for(function):
    return describe((function,), [])


def arithmetic(k):
    def function(v):
        inside = v + k, v * (k + 1), v & ~k, v >> k, v > k, v // k, max(v, k), v + min(k, 9)
        return inside, (k, -k, k / 2, v + k // 2, k if v > 2 else v, math.sqrt(k + 1000), abs(k))

    return function


def with_floats(k):
    return lambda v: (v * k, k - v, v > k, v * (k + 1), max(v, k), -k, v**k, np.float32(k))


def with_tuple(k):
    pair, mixed = (k, 7), (k, 0.5)

    def function(v, default=k, defaults=pair):
        low, high = pair
        return v + low, v + high, v + pair[v & 1], v + mixed[0], v + default, v + defaults[0]

    return function


def with_branch(k):
    return lambda v: v if k > 2 else v * 0.5


def with_loops(k):
    steps = k, 2

    def function(v):
        total, count = k, 0
        while total < 50 and k is not None:
            total += k
        for i in range(k, k + 5):
            count += i % k
        for step in steps:
            count += step
        return total + v, count, int(k), float(k), bool(k), np.int8(k), round(v / 7), v in steps

    return function


def with_constants(k):
    def function(v):
        items, total = local_array(k, np.int64), 0
        for j in unrolled(k):
            items[j] = v * j
        for j in range(0, k, k - 1):
            total += items[j]
        return total + (1, 2.5, 3, 4)[k]

    return function


@pytest.mark.host_only
@pytest.mark.parametrize(
    ("make", "dtype", "k"),
    [
        (arithmetic, np.int8, 127),
        (arithmetic, np.int16, 3),
        (arithmetic, np.uint8, -200),
        (with_floats, np.float32, 0.1),
        (lambda k: lambda v: (v * k, v > k), np.float32, 0.1),
        (lambda k: lambda v: v * k, np.float32, np.float64(0.1)),
        (with_tuple, np.int8, 100),
        (with_branch, np.int8, 3),
        (with_loops, np.int8, 3),
        (with_constants, np.int8, 3),
    ],
)
def test_results_are_those_of_constants(make, dtype, k, monkeypatch):
    x = np.array([0, 1, 3, 100, 127], dtype)
    passed = gpuops.transform(x, make(k))
    monkeypatch.setattr(closures, "convert", lambda *_: None)
    assert repr(passed) == repr(gpuops.transform(x, make(k)))


@pytest.mark.emulated
def test_one_kernel_serves_every_value(monkeypatch):
    x, kernels = np.arange(4), set()
    for k in (3, 4, 100):
        scale, bounds, narrow = k / 8, (k, k + 1), np.int8(k)
        monkeypatch.setitem(globals(), "OFFSET", k)
        monkeypatch.setattr(settings, "step", k, raising=False)

        def function(v, first=k, *, second=k, scale=scale, bounds=bounds, narrow=narrow):
            return shifted(v, by=first) * scale + (second - 1) * settings.step + bounds[1] + narrow

        assert gpuops.transform(x, function).tolist() == list(map(function, x))
        kernels.add(kernel_for(function))
    assert len(kernels) == 1


@pytest.mark.host_only
def test_two_closures_of_one_function_keep_their_own_values():
    def adding(k):
        return lambda v: v + k

    first, second = adding(1), adding(20)
    assert gpuops.transform([0], lambda v: (first(v), second(v))) == (1, 20)


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_only_the_size_of_an_array_is_compiled_into_a_kernel():
    def filling(size, value):
        @gpuops.kernel(32)
        def fill(out):
            items = local_array(size, np.int64)
            for j in unrolled(size):
                items[j] = value
            gpuops.block.store(items, out, 0, 32 * size)

        out = np.zeros(96, np.int64)
        fill[1](out)
        return out.sum()

    assert [filling(2, 5), filling(3, 5)] == [64 * 5, 96 * 5]
    with trace.recording() as recorded:
        assert filling(3, 77) == 96 * 77
    assert "compiling" not in recorded.seconds


@pytest.mark.host_only
def test_a_later_process_needs_no_compiler_for_other_values(tmp_path):
    script = """import sys, gpuops
power, limit = 2, {}
print(len(gpuops.select_if([1, 2, 3], lambda v: v**power > limit)), 'numba' in sys.modules)"""
    for limit, printed in (1, "2 True"), (5, "1 False"):
        process = start_python(script.format(limit), GPUOPS_CACHE_DIR=str(tmp_path))
        assert finish(process)[0] == printed
