import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import gpuops
import gpuops.accessors.dask
from tests.accessors.peer import assert_same

ROWS = pd.DataFrame(
    {
        "word": pd.array(["ab 1", None, "Cd 22", "e"] * 5, "string[pyarrow]"),
        "time": pd.date_range("2021-03-27 20:10", periods=20, freq="h", tz="Europe/Oslo"),
        "x": np.where(np.arange(20) % 7, np.arange(20) / 4, np.nan),
    }
)


@pytest.mark.parametrize(
    ("label", "call"),
    [
        ("word", lambda s, _: s.str.upper()),
        ("word", lambda s, _: s.str[1:3]),
        ("word", lambda s, _: s.str.extract("([a-z]+) ([0-9]+)")),
        ("time", lambda s, _: s.dt.floor("D")),
        ("time", lambda s, _: s.dt.hour),
        ("x", lambda s, rows: s.where(rows.x > 2, other=-rows.x)),
        ("x", lambda s, _: s.clip(1, 3)),
        ("x", lambda s, _: s.isin([0.25, 3])),
    ],
)
def test_a_function_of_a_column_runs_in_each_partition(label, call):
    rows = dd.from_pandas(ROWS, npartitions=3)
    lazy = call(rows[label].gpu, rows)
    with gpuops.profile() as profile:
        assert_same(lazy.compute(scheduler="sync"), call(ROWS[label], ROWS))
    assert lazy.divisions == rows.divisions
    assert sum(each.where in ("cpu", "cuda") for each in profile.calls) == 3


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: rows.word.gpu.str.split(" ", expand=True),
        lambda rows: rows.word.gpu.str.cat(sep=","),
        lambda rows: rows.x.gpu.where([True] * 20),
        lambda rows: rows.x.gpu.isin(rows.x),
        lambda rows: rows.time.gpu.dt.tz_localize(None, ambiguous="infer"),
    ],
)
def test_what_needs_all_rows_is_declined(call):
    with pytest.raises(gpuops.UnsupportedError):
        call(dd.from_pandas(ROWS, npartitions=3))
