"""Float results are the same bits on every run."""

import numpy as np
import pandas as pd
import pytest

import gpuops
import gpuops.accessors


@pytest.fixture
def values(backend):
    """Magnitudes so unlike that any change in the order of a sum shows."""
    random = np.random.default_rng(0)
    size = {"cpu": 100_000, "cuda": 2_000_000, "emulator": 6_000}[backend]
    return random.normal(size=size) * 10.0 ** random.integers(-8, 9, size)


def distinct_results(call, backend):
    return len({np.asarray(call()).tobytes() for _ in range(3 if backend == "emulator" else 100)})


@pytest.mark.emulated
@pytest.mark.parametrize(("groups", "spacing"), [(7, 1), (40_000, 1), (900, 1 << 45)])
def test_groups(groups, spacing, values, backend):
    keys = np.random.default_rng(1).integers(0, groups, len(values)) * spacing
    grouped = pd.DataFrame({"k": keys, "v": values}).gpu.groupby("k")["v"]
    assert distinct_results(lambda: grouped.agg(["sum", "mean", "var"]), backend) == 1


@pytest.mark.emulated
@pytest.mark.parametrize("primitive", [gpuops.reduce, gpuops.inclusive_scan])
def test_primitives(primitive, values, backend):
    assert distinct_results(lambda: primitive(values), backend) == 1
