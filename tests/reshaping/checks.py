"""One call, held against pandas both eagerly and in a pipeline."""

import pandas as pd

import gpuops.accessors
from tests.accessors.peer import assert_same


def check(frame, call, rtol=0.0):
    """`call` takes the frame's accessor, a pipeline or the frame."""
    want = call(frame)
    for got in call(frame.gpu), call(frame.gpu.lazy()).collect():
        assert_same(got, want, rtol)
    return want


def check_function(frame, call):
    """`call` takes the module that has pandas' functions, and the frame or a pipeline."""
    want = call(pd, frame)
    assert_same(call(gpuops.accessors, frame), want)
    assert_same(call(gpuops.accessors, frame.gpu.lazy()).collect(), want)
    return want
