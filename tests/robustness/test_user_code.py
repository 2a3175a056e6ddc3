"""Functions and queries that users write, sensible or not."""

import builtins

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
        "a" + "|a" * 1_001,
        "a > 1" + " " * 10**6,
    ],
    ids=["deep", "unary", "long", "huge"],
)
@pytest.mark.parametrize("fallback", ["allow", "error"])
def test_an_outsize_query_is_refused(query, fallback):
    frame = pd.DataFrame({"a": [1]})
    for call in (frame.gpu.query, frame.gpu.lazy().query, lambda q: frame.gpu.eval(f"b = {q}")):
        with (
            gpuops.options(backend="auto", fallback=fallback),
            pytest.raises(ValueError, match=r"1,000 operators|1,000,000 characters"),
        ):
            call(query)
