"""The `.str` methods and Arrow functions that take a pattern. The fuzzer draws random ones."""

import re
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops import UnsupportedError
from gpuops.accessors import compute as gc
from gpuops.accessors import scan_parquet
from tests.fuzz.equality import assert_same

TEXTS = [
    *["", None, "a", "special requests", "requests, special", "no special\nrequests", "ab12-345"],
    *["Straße 12", "STRASSE ٣", "\u212aelvin", "İi ıI", "日本語 abc", "😀 x=1&y=22&z=", "end\n"],
    "x" * 61 + "special" + "é" * 40 + "requests",
]
DTYPES = ["str", "string[pyarrow]", pd.ArrowDtype(pa.string()), pd.ArrowDtype(pa.large_string())]
CALLS = {
    "contains": lambda s: s.str.contains("special.*requests"),
    "plain": lambda s: s.str.contains("x=1&", regex=False),
    "any case": lambda s: s.str.contains("kelvin|straße|II", case=False, na=True),
    "classes": lambda s: s.str.contains(r"^\w+ \d+$"),
    "match": lambda s: s.str.match(r"[a-z]+\b"),
    "fullmatch": lambda s: s.str.fullmatch(r"end|a|.*\d"),
    "count": lambda s: s.str.count(r"\d+|é"),
    "replace": lambda s: s.str.replace(r"([a-z])=(\d+)?", r"\2→\1", regex=True),
    "replace twice": lambda s: s.str.replace("[aeé]", "", n=2, regex=True),
    "replace plain": lambda s: s.str.replace("s", r"\1"),
    "replace overlapping": lambda s: s.str.replace("xx", "é", n=29),
    "replace several": lambda s: s.str.replace({"a": "b", "b": "cc"}),
    "extract": lambda s: s.str.extract(r"(?P<word>[a-z]+)(?P<number>\d+)?"),
    "extract one": lambda s: s.str.extract(r"(?P<last>.)$", expand=False),
}


def series(dtype="str"):
    return pd.Series(TEXTS * 20, dtype=dtype, name="s", index=np.arange(20 * len(TEXTS))[::-1])


@pytest.mark.parametrize("dtype", [pytest.param("str", marks=pytest.mark.emulated), *DTYPES[1:]])
@pytest.mark.parametrize("name", CALLS)
def test_methods(name, dtype):
    assert_same(CALLS[name](series(dtype).gpu), CALLS[name](series(dtype)))


@pytest.mark.parametrize("dtype", [object, "string[python]", "category"])
@pytest.mark.parametrize("name", ["contains", "any case", "classes", "match", "fullmatch"])
def test_strings_that_python_matches(name, dtype):
    strings = series().dropna().astype(dtype)
    assert_same(CALLS[name](strings.gpu), CALLS[name](strings))


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.str.contains(r"^requests$", flags=re.MULTILINE),
        lambda s: s.str.fullmatch(re.compile("STRA.E.*", re.IGNORECASE)),
        lambda s: s.str.count(r"\b\w+\b"),
        lambda s: s.str.replace(r"(?P<d>\d)", r"\g<d>\g<0>", regex=True),
        lambda s: s.str.replace("I", "-", case=False),
        lambda s: s.str.extract(r"(\w)(?P<rest>\w*?)(s|$)"),
        lambda s: s.str.extract(r"(?:(\w) ?)+"),
        lambda s: s.str.extract(r"(\d*)", expand=False),
        lambda s: s.str.extract(r"(.)(.)(.)?(.)(.+)"),
        lambda s: s.str.split(r"[ ,&=]+|\d", expand=True),
        lambda s: s.str.split(re.compile("E|A", re.IGNORECASE), n=2, expand=True),
    ],
)
def test_flags_and_groups(call):
    assert_same(call(series().gpu), call(series()))


@pytest.mark.parametrize("name", ["count", "replace", "replace plain", "extract"])
def test_categoricals(name):
    assert_same(CALLS[name](series("category").gpu), CALLS[name](series("category")))


@pytest.mark.emulated
@pytest.mark.parametrize("most", [-1, 1500])
def test_pieces_of_a_split(most):
    frame = pd.concat([series(), pd.Series(["a, b" * 2000], name="s")]).to_frame()

    def pieces(rows):
        lists = rows.s.str.split(r",? |\d+", n=most)
        taken = {f"piece {at}": lists.str[at] for at in (0, 1, 1500, -1, -2)}
        return rows.assign(**taken, count=lists.str.len())

    assert_same(pieces(frame.gpu.lazy()).collect(), pieces(frame))


@pytest.mark.emulated
@pytest.mark.parametrize("name", ["contains", "classes", "count", "replace", "extract"])
def test_long_strings_among_short_ones(name):
    long = ["é-" * 7000 + "special" + "A 1 " * 3000 + tail for tail in ("requests x=12", "\n")]
    strings = pd.Series([*TEXTS, *long, "b" * 20_000 + " 1", "a1"], dtype="str")
    assert_same(CALLS[name](strings.gpu), CALLS[name](strings))


@pytest.mark.emulated
def test_a_long_string_whose_pieces_all_depend_on_the_start():
    strings = pd.Series(["a" * size for size in (18_000, 18_001, 18_002)], dtype="str")
    assert strings.gpu.str.fullmatch("(?:aaa)*").tolist() == [True, False, False]
    assert strings.gpu.str.count("a{7}").tolist() == [2571] * 3


def test_a_literal_is_found_at_every_place_in_a_line():
    texts = ["." * before + "needle"[:size] for before in range(140) for size in (5, 6, 0)]
    strings = pd.Series([text + after for text in texts for after in ("", "e")], dtype="str")
    assert_same(strings.gpu.str.contains("needle"), strings.str.contains("needle"))


@pytest.mark.host_only
def test_time_is_linear_in_the_text():
    """Backtracking takes for ever on the first, and searching again is quadratic on the second."""
    strings = pd.Series(["a" * 2_000_000], dtype="str")
    for _ in range(2):  # The first round compiles.
        start = time.process_time()
        assert strings.gpu.str.extract("(a+)+[bc]", expand=False).isna().all()
        assert strings.gpu.str.count("a*b|a").tolist() == [2_000_000]
        assert strings.gpu.str.replace("a*b|a", "", regex=True).tolist() == [""]
    assert time.process_time() - start < 5


def test_bytes_that_are_not_utf8_do_no_harm():
    junk = np.random.default_rng(0).choice([0xFF, 0xF7, 0xE0, 0xC3, 0x80, 97, 61, 49], (500, 19))
    array = pa.array([bytes(row.tolist()) for row in junk], pa.large_binary())
    strings = pd.Series(pd.arrays.ArrowExtensionArray(array.view(pa.large_string())))
    for call in CALLS.values():
        assert len(call(strings.gpu)) == len(strings)


def test_in_queries_and_pipelines(tmp_path):
    frame = series().reset_index(drop=True).to_frame()
    query = "s.str.match('[a-z]') and s.str.count('e') > 1"
    assert_same(frame.gpu.query(query), frame.query(query))

    def steps(rows):
        rows = rows[~rows.s.str.contains("special.*requests")]
        return rows.assign(
            number=pd.col("s").str.extract(r"(\d+)", expand=False),
            word=lambda each: each.s.str.extract(r"(\d)|(\w+)")[1],
            count=lambda each: each.s.str.replace("[aeiou]", "_", regex=True).str.count("_"),
            tail=lambda each: each.s.str[1:].str.replace("e", "ee"),
        )

    assert_same(steps(frame.gpu.lazy()).collect(), steps(frame))
    frame.to_parquet(tmp_path / "dictionary.parquet")
    assert_same(steps(scan_parquet(tmp_path / "dictionary.parquet")).collect(), steps(frame))


@pytest.mark.host_only
@pytest.mark.parametrize("dtype", ["str", object])
def test_default_options_run_large_inputs_natively(dtype):
    strings = pd.Series(["a1", "b"] * 150_000, dtype=dtype)
    with gpuops.options(backend="auto", fallback="allow"), gpuops.profile() as profile:
        strings.gpu.str.contains(r"\d")
        strings.gpu.str.count(r"\d")
    assert {call.where for call in profile.calls} <= {"cpu", "cuda"}


def test_groups_in_contains_warn_as_in_pandas():
    with pytest.warns(UserWarning, match="has match groups") as caught:
        series().gpu.str.contains("(a|b)c")
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.str.contains(r"(?<=a)b"),
        lambda s: s.str.match(r"(a)\1"),
        lambda s: s.str.contains(r"\B"),
        lambda s: s.str.contains("e{,2}n"),
        lambda s: s.str.contains("a.{30}b"),
        lambda s: s.str.count("[Kk]|x"),  # which RE2 finds in the Kelvin sign
        lambda s: s.str.fullmatch("^a|d$"),
        lambda s: s.str.count("a*"),
        lambda s: s.str.replace(r"\d", lambda match: "x", regex=True),
        lambda s: s.str.extract("(a*)*b"),
    ],
)
def test_what_no_table_does_exactly_goes_to_pandas(call):
    with pytest.raises(UnsupportedError):
        call(series().gpu)
    with gpuops.options(fallback="allow"):
        assert_same(call(series().gpu), call(series()))


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.str.contains("("),
        lambda s: s.str.extract("a"),
        lambda s: s.str.replace("(a)", r"\2", regex=True),
        lambda s: s.str.replace(re.compile("a"), "b"),
        lambda s: s.str.count("a{1001}"),
    ],
)
def test_bad_arguments_raise_pandas_errors(call):
    with pytest.raises(Exception) as theirs:
        call(series())
    with pytest.raises(theirs.type, match=re.escape(str(theirs.value))):
        call(series().gpu)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
@pytest.mark.parametrize(
    ("name", "args", "options"),
    [
        ("match_substring", ["STRAẞE"], {"ignore_case": True}),
        ("match_substring_regex", [r"^\w+$"], {}),
        ("match_like", ["%special%re_uests"], {}),
        ("count_substring", ["s"], {}),
        ("count_substring_regex", [r"^[a-z]"], {}),
        ("replace_substring", ["e", "\\"], {"max_replacements": 1}),
        ("replace_substring_regex", [r"(\d)(x)?", r"\2\0\1"], {}),
        ("extract_regex", [r"(?P<a>[a-z])=(?P<b>2+)?"], {}),
    ],
)
def test_arrow_functions(name, args, options, kind):
    array = pa.array(TEXTS, kind)
    for values in (array, pa.chunked_array([array[3:], array])):
        got, want = (getattr(module, name)(values, *args, **options) for module in (gc, pc))
        assert got.equals(want)
