"""Texts that sit on the edges of words, warps and characters, and a comparison on every dtype."""

import pandas as pd
import pyarrow as pa

from tests.accessors.peer import assert_same

DTYPES = ["str", "string", pd.ArrowDtype(pa.string()), pd.ArrowDtype(pa.large_string())]
SHORT = [
    *("", " ", "a", "Z", "é", "€", "😀", None, "seven b", "eight by", "nine byte", "seven b€"),
    *("  Two Words  ", "\tblå\u00a0BÆR\u2003", "a?b??c?", "?", "a--b---c", "-12", "+7", "١٢٣", "½"),
    *("it's o'clock", "ПРИВЕТ мир", "a\0b", "x1 y2_z3", "日本語 テキスト", "ǅungla", "ΟΔΟΣ"),
]
LONG = [" " * 1500 + "Aé?€😀 b--" * 700 + " " * 2500, "x" * 1025, "Z" * 300, "é" * 3000 + "?"]
WORDS = [*SHORT, *LONG[:2], *SHORT, *SHORT, *LONG[2:], "end€"]


def check(call, words=WORDS, dtypes=DTYPES[:1]):
    """Hold a call on a Series, made at once and in a pipeline, against pandas'."""
    for dtype in dtypes:
        series = pd.Series(words, dtype=dtype, name="word")
        want = call(series)
        assert_same(call(series.gpu), want)
        assert_same(call(series.gpu.lazy()).collect(), want)
