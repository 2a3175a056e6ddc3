"""Comparing two pandas results. Unlike `pd.testing`, it sees the sign of a zero and Arrow's NaN."""

import numpy as np
import pandas as pd


def assert_same(got, want, rtol=0, atol=0, signed=True, times_round=False):
    """Check types, labels and values. The last four arguments apply to the values alone."""
    # pandas spells the NaN of a reduction now as a float, now as NumPy's.
    if all(isinstance(x, float | np.floating) and np.isnan(x) for x in (got, want)):
        return
    assert type(got) is type(want), f"{type(got)} instead of {type(want)}"
    if isinstance(want, tuple):
        for ours, theirs in zip(got, want, strict=True):
            assert_same(ours, theirs)
        return
    if not isinstance(want, pd.DataFrame | pd.Series):
        got, want = (pd.Series(x if np.ndim(x) else [x]) for x in (got, want))
    assert got.attrs == want.attrs, "attrs differ"
    _assert_same_labels(got.index, want.index)
    if want.ndim == 1:
        assert got.name == want.name, f"named {got.name!r} instead of {want.name!r}"
        got, want = got.to_frame(0), want.to_frame(0)
    pd.testing.assert_index_equal(got.columns, want.columns)
    for at, label in enumerate(want.columns):
        ours, theirs = (x.iloc[:, at].reset_index(drop=True) for x in (got, want))
        _assert_same_values(f"column {label}", ours, theirs, rtol, atol, signed, times_round)


def _assert_same_labels(got, want):
    def traits(index):
        kind = pd.Index if isinstance(index, pd.RangeIndex) else type(index)
        return kind.__name__, len(index), index.names, getattr(index, "freq", None)

    assert traits(got) == traits(want), f"index {traits(got)} instead of {traits(want)}"
    for level in range(want.nlevels):
        ours, theirs = (pd.Series(x.get_level_values(level)) for x in (got, want))
        _assert_same_values(f"level {level}", ours, theirs)
    if want.nlevels > 1:
        # A missing label may be the code -1 or a value of the level, and the two do not align.
        gaps = (np.array(x.codes) < 0 for x in (got, want))
        np.testing.assert_array_equal(*gaps, "codes of missing labels")


def _assert_same_values(what, got, want, rtol=0, atol=0, signed=True, times_round=False):
    assert got.dtype == want.dtype, f"{what} is {got.dtype} instead of {want.dtype}"
    np.testing.assert_array_equal(got.isna(), want.isna(), f"gaps of {what}")
    if want.dtype.kind == "f":
        got, want = (x.to_numpy(float, na_value=np.nan) for x in (got, want))
        np.testing.assert_allclose(got, want, rtol, atol, err_msg=what)
        if signed:
            signs = (np.signbit(x[want == 0]) for x in (got, want))
            np.testing.assert_array_equal(*signs, f"signs of the zeros of {what}")
    elif want.dtype.kind in "mM" and times_round and not isinstance(want.dtype, pd.ArrowDtype):
        # Means and spreads of times are computed in float64, then cut to whole ticks.
        got, want = (x.dropna().astype("int64").to_numpy() for x in (got, want))
        np.testing.assert_allclose(got, want, rtol=1e-13, atol=1, err_msg=what)
    elif isinstance(want.dtype, pd.CategoricalDtype):
        pd.testing.assert_index_equal(got.cat.categories, want.cat.categories, obj=what)
        np.testing.assert_array_equal(got.cat.codes, want.cat.codes, what)
    elif want.dtype == object and not rtol:
        # As text, None differs from NaN, and a NaN inside a tuple equals another.
        got, want = (np.array([repr(each) for each in x], object) for x in (got, want))
        np.testing.assert_array_equal(got, want, what)
    else:
        close = {"rtol": rtol, "atol": atol} if rtol and want.dtype == object else {}
        pd.testing.assert_series_equal(got, want, check_exact=not close, obj=what, **close)
