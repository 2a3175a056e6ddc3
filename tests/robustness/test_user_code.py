"""Functions and queries that users write, sensible or not."""

import builtins
import enum

import numba
import numpy as np
import pandas as pd
import pytest

import gpuops
import gpuops.accessors


def erratic(a, b):
    return (a * 7919 + b * 104_729) % 11 < 5


@pytest.mark.emulated
def test_an_inconsistent_comparator_stays_in_bounds():
    """The emulator crashes on a read past the end, and poisons what was never written."""
    x = np.random.default_rng(0).permutation(20_000) + 1
    assert np.isin(gpuops.merge_sort(x, erratic), x).all()
    for cut in (0, 7, 10_000, 19_999):
        assert np.isin(gpuops.merge(x[:cut], x[cut:], erratic), x).all()
    assert np.isin(gpuops.lower_bound(x, x, erratic), np.arange(len(x) + 1)).all()


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", [np.int8, np.uint64])
def test_shifts_past_the_width_follow_numpy(dtype):
    values, counts = (
        np.array(x).astype(dtype) for x in ([5, -5] * 4, [0, 3, 7, 8, 63, 64, 99, -1])
    )
    pairs = gpuops.zip_iterator(values, counts)
    left, right, fixed = gpuops.transform(pairs, lambda p: (p[0] << p[1], p[0] >> p[1], p[0] >> 64))
    np.testing.assert_array_equal(left, values << counts)
    np.testing.assert_array_equal(right, values >> counts)
    np.testing.assert_array_equal(fixed, values >> 64)


@pytest.mark.emulated
def test_integer_division_never_traps():
    a, b = np.array([7, -7, 0, -(2**63)]), np.array([0, 0, 0, -1])
    pairs = gpuops.zip_iterator(a, b)
    quotients, rests = gpuops.transform(pairs, lambda p: (p[0] // p[1], p[0] % p[1]))
    assert (quotients[:3].tolist(), rests.tolist()) == ([0] * 3, [0] * 4)


@pytest.mark.host_only
@pytest.mark.parametrize(
    "opaque", [numba.int8, numba.vectorize(lambda x: x), enum.Enum("Side", "LEFT").LEFT]
)
def test_a_variable_whose_changes_would_go_unseen_is_refused(opaque):
    with pytest.raises(gpuops.CompileError, match="cannot use opaque"):
        gpuops.transform([1], lambda x: opaque(x))


@pytest.mark.host_only
def test_a_function_that_changes_while_it_is_compiled_is_not_kept(monkeypatch, tmp_path):
    from gpuops.runtime.compiler import frontend

    step, run = np.array([1_001]), frontend.compiler.run_frontend

    def change_first(function):
        nonlocal step
        step = np.array([1_002])
        return run(function)

    def advanced(x):
        return x + step[0]

    with gpuops.options(cache_dir=tmp_path):
        with monkeypatch.context() as patch:
            patch.setattr(frontend.compiler, "run_frontend", change_first)
            with pytest.raises(gpuops.CompileError, match="changed"):
                gpuops.transform([0], advanced)
        step = np.array([1_001])
        assert gpuops.transform([0], advanced).tolist() == [1_001]


@pytest.mark.host_only
def test_a_query_runs_no_text(monkeypatch):
    text = "__import__('sys').exit(1)"
    frame = pd.DataFrame({text: [text, "other"]})
    query = f"`{text}` == @text"
    frame.gpu.query(query)  # The first call imports modules, which takes `exec`.
    with monkeypatch.context() as patch:
        for name in ("eval", "exec"):
            patch.setattr(builtins, name, None)
        kept = frame.gpu.query(f"({query})")
    assert kept.index.tolist() == [0]


@pytest.mark.host_only
@pytest.mark.parametrize(
    "query",
    [
        "(" * 5_000 + "a" + ")" * 5_000,
        "~" * 50_000 + "a",
        "a" + "|a" * 601,
        "a" + "+a" * 251,
        "a > 1" + " " * 10**6,
    ],
    ids=["deep", "unary", "long", "chained", "huge"],
)
@pytest.mark.parametrize("fallback", ["allow", "error"])
def test_an_outsize_query_is_refused(query, fallback):
    frame = pd.DataFrame({"a": [1]})
    for call in (frame.gpu.query, frame.gpu.lazy().query, lambda q: frame.gpu.eval(f"b = {q}")):
        with (
            gpuops.options(backend="auto", fallback=fallback),
            pytest.raises(ValueError, match=r"600 operators|1,000,000 characters"),
        ):
            call(query)


@pytest.mark.host_only
@pytest.mark.parametrize(
    "query",
    ["a" + " + a" * 64 + " > 65", "a >" + " " * 100_000 + "1", "a > 1" + " or a > 1" * 299],
    ids=["long", "wide", "nearly refused"],
)
def test_a_large_query_is_left_to_pandas(query):
    frame = pd.DataFrame({"a": [1, 2]})
    with pytest.raises(gpuops.UnsupportedError, match=r"64 operators|100,000 characters"):
        frame.gpu.query(query)
    with gpuops.options(fallback="allow"):
        assert frame.gpu.query(query).a.tolist() == [2]
