"""Comparing a call through `.gpu` with the same call in pandas."""

import functools

import numpy as np
import pandas as pd

import gpuops.accessors  # noqa: F401


class Plain:
    """pandas with the two promises of `.gpu`: sorts are stable, and `filter` takes a mask."""

    def __init__(self, obj):
        self.sort_values = functools.partial(obj.sort_values, kind="stable")
        self.filter = obj.__getitem__
        self.sort_index = functools.partial(obj.sort_index, kind="stable")
        self._obj = obj

    def argsort(self):
        return self._obj.argsort(kind="stable")

    def __getattr__(self, name):
        return getattr(self._obj, name)


def assert_same(got, want, rtol=0.0):
    assert type(got) is type(want)
    assert got.attrs == want.attrs
    closeness = (
        {"check_exact": False, "rtol": rtol, "atol": rtol} if rtol else {"check_exact": True}
    )
    if isinstance(want, pd.Series):
        pd.testing.assert_series_equal(got, want, **closeness)
    else:
        pd.testing.assert_frame_equal(got, want, check_column_type=True, **closeness)


def assert_agrees(obj, call, rtol=0.0):
    """Check that `call` gives the same on `obj.gpu` as on pandas, and leaves `obj` alone."""
    before = obj.copy()
    got, want = call(obj.gpu), call(Plain(obj))
    assert_same(got, want, rtol)
    assert_same(obj, before)
    return got, want


def assert_same_rows(obj, call):
    """As `assert_agrees`, for calls that move rows: the index's class has to match too."""
    got, want = assert_agrees(obj, call)
    assert type(got.index) is type(want.index)


def with_row(**columns):
    """A frame whose last column tells where each row came from."""
    frame = pd.DataFrame(columns)
    return frame.assign(row=np.arange(len(frame)))
