import functools
import sys

import pytest

from gpuops.runtime import notices
from gpuops.runtime.launch import bandwidths, driver
from tests.robustness.fake_gpus import fake_cupy


@pytest.fixture(autouse=True)
def nothing_told_yet(monkeypatch):
    monkeypatch.setattr(notices, "_told", {})


@pytest.fixture
def cupy(monkeypatch):
    """A fake CuPy, in a process that has not looked for a GPU yet."""
    monkeypatch.setitem(sys.modules, "cupy", fake_cupy())
    monkeypatch.setattr(driver, "_probe", functools.cache(driver._probe.__wrapped__))
    monkeypatch.setattr(driver, "_gpus", {})
    monkeypatch.setattr(bandwidths, "expected", lambda: bandwidths.BEST_PLAUSIBLE)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return sys.modules["cupy"]
