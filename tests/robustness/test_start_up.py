"""Kernels are loaded and compiled once calls have shown that this pays."""

import pytest

from tests.robustness.workload import finish, start_python

pytestmark = pytest.mark.host_only

SORTING = """
    import sys, numpy, pandas, gpuops, gpuops.accessors

    def where(call):
        with gpuops.profile() as profile:
            assert call().index.equals(wanted)
        return profile.calls[-1].where.split("+")[-1]

    frame = pandas.DataFrame({"a": numpy.random.default_rng(0).random(int(sys.argv[1]))})
    wanted = frame.a.sort_values(kind="stable").index
    print(where(lambda: frame.gpu.sort_values("a")))
    print(where(frame.gpu.lazy().sort_values("a").collect))
    print("numba" in sys.modules or "llvmlite" in sys.modules)
    print(any(where(lambda: frame.gpu.sort_values("a")) == "cpu" for _ in range(2000)))
"""


def sort_in_a_new_process(rows):
    printed, _ = finish(start_python(SORTING, str(rows), CUDA_VISIBLE_DEVICES=""))
    return printed.split()


def test_small_gains_load_no_kernel_until_they_add_up():
    assert sort_in_a_new_process(100_000) == ["pandas", "pandas", "False", "True"]


def test_large_call_runs_natively_at_once():
    assert sort_in_a_new_process(1_000_000)[:2] == ["cpu", "cpu"]
