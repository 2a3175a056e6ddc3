import types

import numpy as np
import pytest

import gpuops
from gpuops.runtime.language.fingerprint import code_of

pytestmark = pytest.mark.host_only

helpers = types.ModuleType("helpers")
LIMIT = 3


def through_a_module(x):
    return helpers.step(x) > LIMIT


def test_an_edit_to_any_helper_changes_the_key(monkeypatch):
    digests = []
    for step in (lambda x: x + 1, lambda x: x + 2, lambda x: x + 1):
        monkeypatch.setattr(helpers, "step", step, raising=False)
        digests.append(code_of(through_a_module).digest)
    assert digests[0] == digests[2] != digests[1]


def test_a_function_that_read_nothing_from_outside_may_come_to(monkeypatch):
    def magnitude(x):
        return abs(x)

    before = code_of(magnitude)
    assert code_of(magnitude) is before
    monkeypatch.setitem(globals(), "abs", lambda x: -x)
    assert code_of(magnitude).digest != before.digest


def test_importing_more_of_numpy_leaves_the_key_alone(monkeypatch):
    def read(columns):
        return np.int64(columns.imported_later)

    before = code_of(read)
    monkeypatch.setattr(np, "imported_later", helpers, raising=False)
    assert code_of(read) is before


def test_a_changed_global_is_seen(monkeypatch):
    monkeypatch.setattr(helpers, "step", abs, raising=False)
    assert gpuops.select_if(np.arange(6), through_a_module).tolist() == [4, 5]
    monkeypatch.setitem(globals(), "LIMIT", 4)
    assert gpuops.select_if(np.arange(6), through_a_module).tolist() == [5]


@pytest.mark.parametrize("dtype", [np.int64, np.int16])
def test_a_changed_closure_is_seen(dtype):
    def is_above(x):
        return x > limit

    for limit in (1, 2):
        assert gpuops.select_if(np.arange(4, dtype=dtype), is_above)[0] == limit + 1
