import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops.accessors import scan_parquet
from gpuops.accessors.pandas.frames import quirks
from tests.accessors.peer import assert_same

from .samples import DTYPES, SHORT, WORDS, check

POSITIONS = [0, 1, 2, 7, 8, 9, 2999, 7000, -1, -2, -8, -9, -2600, -(10**6)]


@pytest.mark.emulated
@pytest.mark.parametrize("key", [slice(2), slice(1, -1), slice(-2600, 9000), 0, -2, 2999, -4000])
def test_short_and_long_strings(key):
    check(lambda s: s.str[key])


@pytest.mark.emulated
def test_length():
    check(lambda s: s.str.len())


def test_all_positions():
    for start in None, *POSITIONS:
        check(lambda s: s.str.get(start or 0))  # noqa: B023
        for stop in None, *POSITIONS:
            check(lambda s: s.str.slice(start, stop))  # noqa: B023


@pytest.mark.parametrize("words", [SHORT, [], [None], [""]])
def test_every_dtype(words):
    check(lambda s: s.str[1:].str[:-1], words, DTYPES)
    check(lambda s: s.str[1:].str[1], words, DTYPES)


@pytest.mark.parametrize("text", ["s.str[0]", "s.str[-1]", "s.str[1:3]", "s.str[:2] == 'se'"])
def test_in_a_query(text):
    frame = pd.DataFrame({"s": WORDS})
    if ":" in text and not quirks.queries_take_slices():
        with pytest.raises(ValueError, match="slice"), gpuops.options(fallback="allow"):
            frame.gpu.eval(text)
    else:
        assert_same(frame.gpu.eval(text), frame.eval(text))


def test_a_step_goes_to_pandas():
    with gpuops.options(fallback="allow"):
        check(lambda s: s.str[::-1])


@pytest.mark.emulated
def test_dictionary_strings(tmp_path):
    pq.write_table(pa.table({"s": SHORT * 200}), path := tmp_path / "words.parquet")

    def job(rows):
        cut = rows.assign(head=rows.s.str[:1], third=rows.s.str[2])
        return cut.groupby(["head", "third"], dropna=False).size()

    assert_same(job(scan_parquet(path)).collect(), job(pd.read_parquet(path)))
