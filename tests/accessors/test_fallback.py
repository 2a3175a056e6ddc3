import copy
import warnings

import numpy as np
import pandas as pd
import pytest

import gpuops
from gpuops.accessors import FallbackWarning
from gpuops.accessors.dispatch import dispatcher
from gpuops.accessors.pandas.frames import frame as frame_module
from gpuops.runtime import trace
from tests.accessors.peer import assert_same, with_row

pytestmark = pytest.mark.host_only


@pytest.fixture
def allowed(monkeypatch):
    monkeypatch.setattr(dispatcher, "_warned", set())
    with gpuops.options(fallback="allow", backend="auto"), trace.recording() as record:
        yield record


@pytest.fixture
def large():
    return with_row(k=np.arange(300_000) % 7)


def test_small_input_goes_to_pandas_silently_and_sorts_stably(allowed):
    frame = with_row(k=np.arange(500) % 3)
    with warnings.catch_warnings(action="error"):
        assert_same(frame.gpu.sort_values("k"), frame.sort_values("k", kind="stable"))
    assert allowed.decisions == [("pandas", "the input is too small to gain")]


def test_small_input_runs_natively_on_a_chosen_backend(allowed):
    with gpuops.options(backend="cpu"):
        assert with_row(k=[2, 1]).gpu.sort_values("k").row.tolist() == [1, 0]
    assert [each.where for each in allowed.decisions] == ["cpu"]


def test_query_on_python_strings_is_left_to_pandas_silently(allowed):
    frame = with_row(s=pd.Series(["a", "b"] * 500_000, dtype=object))
    with warnings.catch_warnings(action="error"):
        assert len(frame.gpu.query("s == 'a'")) == 500_000
    assert [each.where for each in allowed.decisions] == ["pandas"]
    assert "Python strings" in allowed.decisions[0].reason


def test_large_input_warns_once_and_names_the_cause(allowed, large):
    numbers = large.astype({"k": object})
    with pytest.warns(FallbackWarning, match="sort_values.*Python objects") as caught:
        results = [numbers.gpu.sort_values("k") for _ in range(2)]
    assert [each.filename for each in caught] == [__file__]
    assert_same(results[1], numbers.sort_values("k", kind="stable"))
    assert allowed.decisions[-1] == (
        "pandas",
        "the column 'k' has Python objects other than strings",
    )


@pytest.mark.filterwarnings("ignore::gpuops.accessors.FallbackWarning")
def test_any_other_name_works(allowed, large):
    assert_same(large.gpu.kurt(numeric_only=True), large.kurt(numeric_only=True))
    assert_same(large.gpu.loc[:3], large.loc[:3])
    assert_same(large.gpu["k"], large.k)
    assert large.gpu.shape == large.shape
    groups, theirs = large.gpu.groupby("k"), large.groupby("k")
    assert_same(groups.row.kurt(), theirs.row.kurt())
    assert_same(groups.agg(lambda s: s.iloc[0]), theirs.first())
    assert len(groups) == groups.ngroups == 7
    assert [key for key, _ in groups] == list(range(7))
    assert_same(copy.copy(groups).size(), theirs.size())
    assert "sort_values" in dir(large.gpu)
    assert not hasattr(large.gpu, "absent")


def test_error_mode_hands_nothing_over():
    frame = with_row(k=[2, 1])
    with pytest.raises(gpuops.UnsupportedError, match=r"DataFrame\.kurt"):
        frame.gpu.kurt()
    with pytest.raises(gpuops.UnsupportedError, match="may have an effect"):
        frame.gpu.groupby("k").agg(lambda s: pytest.fail("the function ran"))


def test_error_mode_does_not_blame_an_array_for_the_size_of_the_sample(large):
    with pytest.raises(gpuops.UnsupportedError):
        large.gpu.groupby(large.k.to_numpy()).agg(["sum", "kurt"])


def test_a_bug_is_not_swallowed(allowed, large, monkeypatch):
    def broken(*args):
        raise NotImplementedError("a bug")

    monkeypatch.setattr(frame_module, "collect", broken)
    with pytest.raises(NotImplementedError, match="a bug"):
        large.gpu.sort_values("k")


def test_bad_arguments_do_not_warn(allowed, large):
    with warnings.catch_warnings(action="error"), pytest.raises(KeyError):
        large.gpu.sort_values("absent")


def test_other_sorts_are_stable_in_pandas_too(allowed):
    series = pd.Series(np.arange(500), index=np.arange(500) % 3)
    assert_same(series.gpu.sort_index(), series.sort_index(kind="stable"))


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"on": "k"},
        {"left_on": "k", "right_index": True},
        {"left_on": ["k"], "right_on": ["k"]},
    ],
)
def test_merge_is_left_to_pandas_only_if_no_row_can_multiply(allowed, keys):
    left = pd.DataFrame({"k": np.arange(20_000)})
    assert_same(left.gpu.merge(left, **keys), left.merge(left, **keys))
    assert allowed.decisions[-1].where == "pandas"
    twice = (left // 2).set_axis(left.k.to_numpy() // 2)
    assert_same(twice.gpu.merge(twice, **keys), twice.merge(twice, **keys))
    assert allowed.decisions[-1].where != "pandas"


def test_merge_is_judged_by_its_longer_side(allowed):
    short, long = with_row(k=np.arange(7)), pd.DataFrame({"k": np.arange(1_000_000) % 50})
    assert_same(short.gpu.merge(long, on="k"), short.merge(long, on="k"))
    assert allowed.decisions[-1].where != "pandas"
