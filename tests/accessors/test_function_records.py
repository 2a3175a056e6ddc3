"""A function that is one record in one file reaches every interface."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from gpuops.accessors import compute
from gpuops.table.scalar.function import named_functions
from tests.accessors.peer import assert_same

WORDS = ["plain", "", "blåbær", None, "eight by", "eight byt€", "a much longer one, in ASCII"]


@pytest.mark.emulated
@pytest.mark.parametrize("dtype", ["str", "string", pd.ArrowDtype(pa.string())])
def test_isascii_in_pandas(dtype):
    frame = pd.DataFrame({"word": pd.Series(WORDS, dtype=dtype)})
    assert_same(frame.word.gpu.str.isascii(), frame.word.str.isascii())
    assert_same(frame.gpu.eval("word.str.isascii()"), frame.eval("word.str.isascii()"))
    for test in pd.col("word").str.isascii(), lambda rows: rows.word.str.isascii():
        assert_same(frame.gpu.lazy().assign(ok=test).collect(), frame.assign(ok=test))


def test_isascii_in_dask():
    dd = pytest.importorskip("dask.dataframe")
    import gpuops.accessors.dask  # noqa: F401

    rows = dd.from_pandas(pd.DataFrame({"word": WORDS}).dropna(), 2)
    found = rows.gpu.query("word.str.isascii()").compute(scheduler="synchronous")
    assert found.word.tolist() == [word for word in WORDS if word is not None and word.isascii()]


@pytest.mark.parametrize("name", [each.arrow for each in named_functions() if each.arrow])
@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_arrow_has_each_function_that_names_itself(name, kind):
    words = pa.array(WORDS, kind)
    assert getattr(compute, name) is not getattr(pc, name)
    for values in words, words[3:], words[:0], pa.chunked_array([words, words]):
        assert getattr(compute, name)(values).equals(getattr(pc, name)(values))


def test_a_namespace_has_all_of_pandas_names():
    days = pd.Series(pd.date_range("2024-02-27", periods=5))
    assert_same(days.gpu.dt.day, days.dt.day)
    assert_same(days.gpu.dt.strftime("%m"), days.dt.strftime("%m"))
    assert_same(pd.Series(WORDS).gpu.str[:2], pd.Series(WORDS).str[:2])


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_inplace_returns_what_pandas_does():
    got, want = pd.Series([1.0, 2.0]), pd.Series([1.0, 2.0])
    returned = got.gpu.where(got > 1, 0, inplace=True), want.where(want > 1, 0, inplace=True)
    assert (returned[0] is got) == (returned[1] is want)
    assert_same(got, want)
    assert got.to_frame().gpu.drop_duplicates(inplace=True) is None
