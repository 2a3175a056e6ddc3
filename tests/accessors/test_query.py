import datetime
import types

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuops
from gpuops.accessors.pandas.expressions.syntax import MAX_CHARACTERS, MAX_OPERATORS
from tests.accessors.peer import assert_same_rows, with_row
from tests.accessors.samples import frame_of, frames

THRESHOLD = 2
NUMBERS = ["int8", "int64", "float32", "float64", "Int64", "Float64"]
TEXT = ["str", "string", "string[python]", "object", "utf8[pyarrow]"]
comparisons = st.sampled_from(["==", "!=", "<", "<=", ">", ">="])


def rows(frame, text, **variables):
    return frame.gpu.query(text, local_dict=variables).row.tolist()


def assert_query_agrees(frame, text, **variables):
    assert_same_rows(frame, lambda f: f.query(text, local_dict=variables, engine="python"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 < a <= 3", [1, 2]),
        ("a == 1 | a > 2 & b < 0", [0, 3]),
        ("not (a > 1 and b > 0)", [0, 2, 3]),
        ("~(b == b)", [2]),
        ("b != 0.5", [1, 2, 3]),
        ("a * 2 - 1 > 10 / 2", [3]),
        ("-a % 3 == 1", [1]),
        ("a ** 2 == 2 ** 2", [1]),
        ("b < inf", [0, 1, 3]),
        ("a in (2, 4.0, 3.5)", [1, 3]),
        ("a != [1, 2]", [2, 3]),
        ("s == 'x & y'", [1]),
        ("'@a' in s", [3]),
        ("s not in ['p', '@a']", [1, 2]),
        ("s >= 'p'", [0, 1]),
        ("`is it` and index > 0", [3]),
        ("a < 1000000000000000000000", [0, 1, 2, 3]),
    ],
)
def test_syntax(text, expected):
    frame = with_row(a=[1, 2, 3, 4], b=[0.5, 2.0, np.nan, -1.0], s=["p", "x & y", None, "@a"])
    assert rows(frame.assign(**{"is it": [True, False, False, True]}), text) == expected


@pytest.mark.parametrize("fallback", ["error", "allow"])
def test_variables_come_from_the_caller(fallback):
    frame = with_row(a=[1, 2, 3, 4])
    top, settings = 4, types.SimpleNamespace(odd=[1, 3])  # noqa: F841

    def one_level_down():
        top = 0  # noqa: F841
        return frame.gpu.query("a == @top", level=1)

    backend = {"backend": "auto"} if fallback == "allow" else {}
    with gpuops.options(fallback=fallback, **backend):
        assert frame.gpu.query("@THRESHOLD < a < @top").a.tolist() == [3]
        assert frame.gpu.query("a in @settings.odd").a.tolist() == [1, 3]
        assert one_level_down().a.tolist() == [4]
        assert frame.gpu.query("a == @top", local_dict={"top": 1}).a.tolist() == [1]
        assert frame.gpu.query("a == @THRESHOLD", global_dict={"THRESHOLD": 3}).a.tolist() == [3]


def test_eval_finds_the_callers_variables_in_pandas():
    step = 10  # noqa: F841
    with gpuops.options(fallback="allow"):
        assert with_row(a=[1, 2]).gpu.eval("a + @step").tolist() == [11, 12]


def test_values_and_labels_stay_text():
    odd = "' or row >= 0 or '"
    frame = with_row(**{"a) or (1": ["x", odd], "tick`": [1, 2]})
    assert rows(frame, "`a) or (1` == @odd", odd=odd) == [1]
    assert rows(frame, "`tick``` == 1") == [0]


def test_times():
    frame = frame_of(
        30, t="datetime", u="datetime", z="zoned", d="timedelta", day="date32[pyarrow]"
    )
    noon = pd.Timestamp("2020-03-01")
    for text in [
        "t >= '2020-03-01'",
        "t != @noon",
        "t < u",
        "t - u > @span",
        "t in @moments",
        "z < '2020-03-01 00:00+05:30'",
        "d <= '1h'",
        "day < @day",
    ]:
        variables = {"span": pd.Timedelta(0), "moments": [noon], "day": datetime.date(2000, 1, 1)}
        assert_query_agrees(frame, text, noon=noon, **variables)


@pytest.mark.parametrize("text", ["c == 'a'", "c != 'nowhere'", "c in ['z', 'm']", "o >= 20"])
def test_categories(text):
    assert_query_agrees(frame_of(30, c="category", o="ordered"), text)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("a >", SyntaxError),
        ("", ValueError),
        (7, ValueError),
        ("nobody > 1", pd.errors.UndefinedVariableError),
        ("a > @nobody", pd.errors.UndefinedVariableError),
        ("a is None", NotImplementedError),
        ("s > 1", TypeError),
        ("c < 'a'", TypeError),
        ("z > '2020-01-01'", TypeError),
    ],
)
def test_bad_queries_raise_what_pandas_raises(text, error):
    frame = frame_of(9, a="int64", s="str", c="category", z="zoned")
    for target in frame, frame.gpu:
        with pytest.raises(error):
            target.query(text)


@pytest.mark.parametrize("text", ["a // 0 > 1", "not m / m == 1", "a + a == @pair", "sin(a) > 0"])
def test_what_has_no_exact_translation_goes_to_pandas(text):
    frame = with_row(a=[-2, 3], m=pd.array([0, 1], "Int64"))
    with pytest.raises(gpuops.UnsupportedError):
        rows(frame, text, pair=[-4, 0])
    with gpuops.options(fallback="allow"):
        assert_query_agrees(frame, text, pair=[-4, 0])


def test_size_limits():
    frame = with_row(a=[1, 2])
    assert rows(frame, "a" + " + a" * (MAX_OPERATORS - 1) + f" > {MAX_OPERATORS}") == [1]
    assert rows(frame, f"a in {list(range(-5000, 2))}") == [0]
    with pytest.raises(gpuops.UnsupportedError, match="operators"):
        rows(frame, "a" + " + a" * MAX_OPERATORS + " > 0")
    with pytest.raises(gpuops.UnsupportedError, match="characters"):
        rows(frame, "a >" + " " * MAX_CHARACTERS + "0")


@given(
    frames(a=[*NUMBERS, "uint64", "bool", "int32[pyarrow]", "double[pyarrow]"]),
    comparisons,
    st.sampled_from([3, -1, 0.25, 2.5, 300, 0.1]),
)
def test_comparisons_with_constants_agree_with_pandas(frame, symbol, value):
    assert_query_agrees(frame, f"a {symbol} {value} or not @value {symbol} a", value=value + 1)


@given(frames(a=NUMBERS, b=NUMBERS), st.sampled_from(["+", "-", "*", "/"]))
def test_arithmetic_agrees_with_pandas(frame, symbol):
    assert_query_agrees(frame, f"a {symbol} b > 1 and a {symbol} 3 <= b")


@given(frames(a=NUMBERS), st.lists(st.sampled_from([3, -1, 0, 1.5, 0.1, 300]), max_size=3))
def test_membership_agrees_with_pandas(frame, members):
    assert_query_agrees(frame, "a not in @members", members=members)


@given(frames(min_size=9, s=TEXT), comparisons, st.sampled_from(["", "ab", "é", "a" * 9]))
def test_strings_agree_with_pandas(frame, symbol, word):
    frame = frame.assign(t=frame.s.array[::-1])
    frame = frame.astype({"t": frame.s.dtype})
    assert_query_agrees(frame, f"not s {symbol} @word", word=word)
    assert_query_agrees(frame, f"s {symbol} t or s in ['b', 'B']")


@pytest.mark.emulated
def test_numbers_and_strings_together():
    frame = frame_of(3000, a="float64", s="str")
    assert_query_agrees(frame, "a * 2 > @low and s in @words", low=0.4, words=["b", "é"])
