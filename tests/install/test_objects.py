"""Python strings that many rows share."""

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import install
from gpuops.accessors.pandas.frames.repeats import distinct_objects
from tests.accessors.peer import assert_same


@pytest.fixture
def words():
    few = np.array(["Straße 1", "b 22", None, np.nan, "", "ΣΑΣ"], object)
    rows = np.random.default_rng(0).integers(0, len(few), 40_000)
    series = pd.Series(few[rows], pd.Index(rows, name="row"), object, "word")
    series.attrs = {"unit": "none"}
    return series


@pytest.mark.host_only
@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.str.upper(),
        lambda s: s.str.len(),
        lambda s: s.str[1],
        lambda s: s.str.contains("b"),
        lambda s: s.str.extract(r"(\w+) (\d+)"),
        lambda s: s.str.split(expand=True),
        lambda s: s == "b 22",
        lambda s: s != "",
    ],
)
def test_method_runs_once_for_each_object(call, words):
    expected = call(words)
    install()
    with gpuops.profile() as profile:
        result = call(words)
    assert [each.why for each in profile.calls] == ["once for each of 6 distinct objects"]
    assert_same(result, expected)


@pytest.mark.host_only
def test_rows_share_no_list(words):
    install()
    assert len(set(map(id, words.str.findall("b").dropna()))) == words.count()


def test_pieces_are_shared_and_can_be_keys(words):
    texts = words.astype("str")
    pieces = texts.gpu.lazy().str.split(" ").str[0].collect()
    assert_same(pieces, texts.str.split(" ").str[0])
    assert len(distinct_objects(pieces.to_numpy())[0]) == 5
    keys = pieces.to_frame("key")
    assert_same(keys.gpu.sort_values("key"), keys.sort_values("key", kind="stable"))
