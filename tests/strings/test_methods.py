import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import gpuops
from gpuops.accessors import compute
from tests.accessors.peer import assert_same

from .samples import DTYPES, SHORT, WORDS, check

CASES = ["lower", "upper", "swapcase", "capitalize", "title"]
TESTS = ["isalnum", "isalpha", "isdecimal", "isdigit", "isnumeric", "isspace"]
TESTS += ["islower", "isupper", "istitle"]
CALLS = {
    "strip": lambda s: s.str.strip(),
    "lstrip": lambda s: s.str.lstrip(" \tZéa?x1"),
    "rstrip": lambda s: s.str.rstrip("€? "),
    "removeprefix": lambda s: s.str.removeprefix("seven b"),
    "removesuffix": lambda s: s.str.removesuffix("€"),
    "title": lambda s: s.str.title(),
    "islower": lambda s: s.str.islower(),
    "istitle": lambda s: s.str.istitle(),
    "center": lambda s: s.str.center(13, "€"),
    "ljust": lambda s: s.str.ljust(2000, "é"),
    "zfill": lambda s: s.str.zfill(5),
}


@pytest.mark.emulated
@pytest.mark.parametrize("name", CALLS)
def test_short_and_long_strings(name):
    check(CALLS[name])


@pytest.mark.parametrize("words", [SHORT, [], [None], [""]])
def test_every_dtype(words):
    for call in CALLS.values():
        check(call, words, DTYPES)


@pytest.mark.emulated
def test_letters_that_change_their_length():
    check(lambda s: s.str.upper(), [*WORDS, "Straße ıſ", "ⱥ"])
    check(lambda s: s.str.casefold(), ["Straße", "İSTANBUL", None, "ΐﬁ"])


@pytest.mark.emulated
@pytest.mark.parametrize("sub", ["?", "--", "😀 b--A", "e"])
def test_find(sub):
    check(lambda s: s.str.find(sub))
    check(lambda s: s.str.rfind(sub, 1, -1), dtypes=DTYPES[:2])


@pytest.mark.emulated
def test_joining():
    frame = pd.DataFrame({"a": WORDS, "b": WORDS[::-1]})
    columns = {
        "sum": "<" + pd.col("a") + "–" + pd.col("b"),
        "cat": lambda rows: rows.a.str.cat(rows.b, sep=", ", na_rep="?"),
    }
    assert_same(frame.gpu.lazy().assign(**columns).collect(), frame.assign(**columns))


@pytest.fixture(scope="module")
def every_character():
    """The planes in use, and a sample of the others."""
    points = *range(0xD800), *range(0xE000, 0x40000), *range(0x40000, sys.maxunicode, 251)
    return pa.array(map(chr, points))


@pytest.mark.parametrize("name", CASES + TESTS)
def test_all_of_unicode_as_in_arrow(name, every_character):
    name = f"utf8_is_{name[2:]}" if name in TESTS else f"utf8_{name}"
    for before, after in ("", ""), ("A", "b"), ("1", "B"), ("a", ""):
        texts = pc.binary_join_element_wise(before, every_character, after, "")
        assert getattr(compute, name)(texts).equals(getattr(pc, name)(texts))


@pytest.mark.emulated
@pytest.mark.parametrize("name", ["swapcase", "title"])
@pytest.mark.parametrize("letters", ["aZ éЖ東𐐀😀", "aZ éßı東"], ids=["same size", "resized"])
def test_letters_of_every_width_at_every_place_in_a_word(name, letters):
    random = np.random.default_rng(0)
    texts = pa.array(["".join(random.choice([*letters], length % 19)) for length in range(300)])
    assert getattr(compute, f"utf8_{name}")(texts).equals(getattr(pc, f"utf8_{name}")(texts))


@pytest.mark.parametrize("name", [*CASES, "casefold", "strip", *TESTS])
def test_categories_follow_python(name):
    letters = [each for each in map(chr, range(0x3100)) if each != "Σ"]
    words = [*letters, *(f"A{each}b" for each in letters), None]
    check(lambda s: getattr(s.str, name)(), words, ["category"])


def test_a_final_sigma_is_left_to_pandas():
    words = pd.Series(["ΟΔΟΣ"], dtype="category")
    with pytest.raises(gpuops.UnsupportedError, match="sigma"):
        words.gpu.str.lower()
    with gpuops.options(fallback="allow"):
        assert words.gpu.str.lower().tolist() == ["οδος"]


@pytest.mark.host_only
def test_default_options_run_a_long_column_natively():
    words = pd.Series(SHORT * 25_000)
    with gpuops.options(backend="auto", fallback="allow"), gpuops.profile() as profile:
        assert_same(words.gpu.str.lower(), words.str.lower())
    assert [call.where in ("cpu", "cuda") for call in profile.calls] == [True]
