"""A random regular expression over text in several scripts, against pandas and pyarrow."""

import contextlib
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuops.accessors import compute as gc
from tests.fuzz.equality import assert_same
from tests.fuzz.outcomes import assert_same_outcome, outcome

# Each case draws from a few of these, so that patterns often match. Many have odd rules of case.
_SCRIPTS = ["ab", "abAB", "a1 ", "a\n", "k-_.", "éÉß", "sSſkK\u212a", "iIİı", "σςΣ"]
_SCRIPTS += ["日本٣\u2003", "😀𐐀𐐨\0\v"]
_SETS = [".", ".", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", "[a-z]", r"[^\W\d]", "[À-я]", "[Kk]"]
_ANCHORS = ["^", "$", r"\b", r"\b", r"\A", r"\Z"]
_REPEATS = ["*", "+", "+", "?", "{2}", "{1,3}", "{0,2}", "{2,}", "*?", "+?", "??", "{1,2}?"]
_ODDITIES = ["(?=a)", r"\1", "a{,2}", "[[:alpha:]]", r"\u00e9", "a++", "(", r"\pL", "a{01}"]
_REPLACEMENTS = ["", "x", "é" * 30, r"<\1>", r"\2\1", r"\g<0>-", r"\0", r"\\", r"\n", r"\1\3."]
_DTYPES = [*["str"] * 5, "string[pyarrow]", "string[python]", object, "category"]
_DTYPES += [pd.ArrowDtype(pa.string()), pd.ArrowDtype(pa.large_string())]
_METHODS = ["contains", "match", "fullmatch", "count", "extract", "replace", "replace", "split"]
_FLAGS = [re.IGNORECASE, re.MULTILINE, re.DOTALL, re.ASCII, re.VERBOSE, re.ASCII | re.IGNORECASE]


class Writer:
    """Draws patterns, and texts of the same few characters."""

    def __init__(self, dice):
        self.dice, self.groups = dice, 0
        self.letters = "".join(dice.some(_SCRIPTS[:5] if dice.chance(0.3) else _SCRIPTS))
        self.named = 0  # The share of groups that have a name, or None if none may capture.
        # Loops in loops take `re` exponential time, so they come only with short texts.
        self.nests_loops = dice.chance(0.4)

    def text(self, most=18):
        most = min(most, self.dice.pick([2, 5] if self.nests_loops else [2, 8, 18]))
        size = self.dice.between(0, most)
        return "".join(
            self.letters[at] for at in self.dice.random.integers(len(self.letters), size=size)
        )

    def pattern(self, with_group=False):
        self.groups = 0
        flags = self.dice.pick([*[""] * 12, "(?i)", "(?m)", "(?s)"])
        start, end = ("^" * self.dice.chance(0.1), "$" * self.dice.chance(0.1))
        body = self._alternatives(2)
        if with_group and not self.groups:
            body = self._sequence(0) + self._group(body)
        return flags + start + body + end

    def _alternatives(self, depth):
        return "|".join(self._sequence(depth) for _ in range(self.dice.pick([1, 1, 1, 2, 3])))

    def _sequence(self, depth):
        return "".join(
            self._part(depth) for _ in range(self.dice.pick([0, *[1, 1, 2, 2, 3, 4] * 3]))
        )

    def _part(self, depth):
        dice = self.dice
        if dice.chance(0.08):
            return dice.pick(_ODDITIES if dice.chance(0.1) else _ANCHORS)
        repeats = _REPEATS
        if depth and dice.chance(0.25):
            repeats = _REPEATS if self.nests_loops else ["?", "??"]
            body = self._alternatives(depth - 1)
            atom = (
                self._group(body)
                if dice.chance(0.7)
                else f"(?{dice.pick(['', '', 'i', 's'])}:{body})"
            )
        else:
            some = re.escape("".join(dice.some(self.letters)))
            one = re.escape(dice.pick(self.letters))
            atom = dice.pick(
                [one, one, one, one, f"[{some}]", f"[^{some}]", dice.pick(_SETS), dice.pick(_SETS)]
            )
        return atom + (dice.pick(repeats) if dice.chance(0.35) else "")

    def _group(self, body):
        if self.named is None:
            return f"(?:{body})"
        self.groups += 1
        return f"(?P<g{self.groups}>{body})" if self.dice.chance(self.named) else f"({body})"


def patterns(case):
    dice, writer = case.dice, Writer(case.dice)
    pool = np.array([writer.text() for _ in range(60)], object)
    texts = dice.spread(pool, min(dice.height(), 3000))
    texts[dice.gaps(len(texts))] = None
    for _ in range(8):
        writer.named = dice.pick([0, 0, 0.5, 1])
        case.story[:] = [f"{len(texts)} texts of {writer.letters!r}"]
        (_in_arrow if dice.chance(0.25) else _in_pandas)(case, writer, texts)


def _in_pandas(case, writer, texts):
    dice = case.dice
    series = pd.Series(texts, dtype=dice.pick(_DTYPES), name="s")[dice.between(0, 1) :]
    name = dice.pick(_METHODS)
    if name == "split" and isinstance(series.dtype, pd.ArrowDtype):
        return  # pyarrow cuts at an empty match until it has no memory left.
    args, options = [writer.pattern(with_group=name == "extract")], {}
    if name in ("contains", "match", "fullmatch"):
        options = dice.options(case=[False, False, True], na=[False, True])
    if name == "replace":
        args.append(dice.pick(_REPLACEMENTS))
        options = dice.options(n=[1, 2, 0, -1], case=[False, True]) | {"regex": True}
    if name == "extract":
        options = dice.options(expand=[False])
    if name == "split":
        writer.named = None
        args, options = [writer.pattern()], dice.options(n=[1, 2, 0], regex=[True], expand=[True])
    piece = dice.between(-3, 3) if name == "split" and "expand" not in options else None
    if name in ("contains", "replace") and dice.chance(0.2):
        args[0], options["regex"] = writer.text(3), False
    if dice.chance(0.12):
        options["flags"] = dice.pick(_FLAGS)
    if dice.chance(0.08):
        with contextlib.suppress(re.error):
            args[0] = re.compile(args[0], dice.pick([0, 0, *_FLAGS]))
    case.tell(f" as {repr(series.dtype)[:60]}: .str.{name}(*{args!r}, **{options!r})")
    case.tell(f".str[{piece}]" * (piece is not None))

    def run(obj):
        result = getattr(obj.str, name)(*args, **options)
        return result if piece is None else result.str[piece]

    got = outcome(lambda: run(series.gpu) if piece is None else run(series.gpu.lazy()).collect())
    assert_same_outcome(got, outcome(run, series), assert_same)


def _in_arrow(case, writer, texts):
    dice = case.dice
    array = pa.array(texts, dice.pick([pa.string(), pa.large_string()]))
    if dice.chance():
        array = pa.chunked_array([array[1:3], array[3:]])
    name = dice.pick(["match", "count", "replace"]) + dice.pick(["_substring", "_substring_regex"])
    name = dice.pick([name, name, name, "match_like", "extract_regex"])
    writer.named = 1 if name == "extract_regex" else writer.named
    pattern = writer.pattern(name == "extract_regex") if "regex" in name else writer.text(3)
    if name == "match_like":
        pattern = "".join(
            dice.pick(["%", "%", "_", *writer.letters]) for _ in range(dice.between(0, 5))
        )
    options = {} if name == "extract_regex" else dice.options(ignore_case=[True])
    if name.startswith("replace"):
        options = {"replacement": dice.pick(_REPLACEMENTS), **dice.options(max_replacements=[0, 2])}
        if not pattern:  # pyarrow then runs until it has no memory left.
            return
    case.tell(f" as {array.type}: {name}({pattern!r}, **{options!r})")
    got, want = (
        outcome(lambda x: getattr(x, name)(array, pattern, **options), x) for x in (gc, pc)
    )
    assert_same_outcome(got, want, _assert_same_arrays)


def _assert_same_arrays(got, want):
    assert type(got) is type(want)
    assert got.type == want.type
    for ours, theirs in zip(got.to_pylist(), want.to_pylist(), strict=True):
        assert ours == theirs, f"{ours!r} instead of {theirs!r}"
