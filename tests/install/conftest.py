import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import install, uninstall


@pytest.fixture(autouse=True)
def _uninstalling():
    yield
    uninstall()


@pytest.fixture
def df():
    random = np.random.default_rng(0)
    rows = 300
    return pd.DataFrame(
        {
            "key": random.integers(0, 7, rows),
            "x": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "url": [f"/Shop/{n % 5}?page={n % 3}" if n % 11 else None for n in range(rows)],
            "time": pd.Timestamp("2026-01-01") + pd.to_timedelta(random.permutation(rows), "h"),
        }
    )


@pytest.fixture
def both():
    """Run a function plainly and installed. Give both results, and where each call then ran."""

    def run(function):
        uninstall()
        expected = function()
        install()
        with gpuops.profile() as profile:
            result = function()
        return expected, result, {call.call: call.where for call in profile.calls}

    return run
