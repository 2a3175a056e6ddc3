"""The functions of strings, on text from all of Unicode: at once, in pipelines and in Arrow."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gpuops import accessors
from gpuops.accessors import compute
from tests.fuzz.chains import Chain
from tests.fuzz.equality import assert_same
from tests.fuzz.outcomes import NoOracleError, assert_same_outcome, outcome
from tests.fuzz.pandas_cases import source

_DTYPES = [
    *["str"] * 5,
    *("string", "category", object, "string[python]"),
    *(pd.ArrowDtype(kind) for kind in (pa.string(), pa.large_string())),
]
# Letters whose cases differ in length or between Arrow and Python, and odd digits and spaces.
_ALPHABETS = [
    *("abcXYZ", "ab -", "019+-", " \t\n\x1c", "_.,'?\0@[`{", "éÉøÅ", "приВЕТ", "日本😀𐐀𐐨"),
    *("ßẞİıſǅǆŉΐﬁⱥȺK", "ΣσςΑα", "٣²½Ⅷⅷ〇", "\x85\xa0\u2003\u2028\u200b\u3000", "ªʰ\u0345\u0301"),
]
_CASES = ["lower", "upper", "swapcase", "capitalize", "title"]
_CLASSES = ["alnum", "alpha", "decimal", "digit", "numeric", "space", "lower", "upper", "title"]


class _Texts:
    """Strings over a few alphabets, so that what a call looks for is often there."""

    def __init__(self, dice):
        self.dice, self.letters = dice, "".join(dice.some(_ALPHABETS, 4))
        if dice.chance(0.2):
            self.letters += "".join(chr(dice.between(0x80, 0x2FFF)) for _ in range(20))

    def one(self, most=3, fewest=0):
        at = self.dice.random.integers(len(self.letters), size=self.dice.between(fewest, most))
        return "".join(self.letters[each] for each in at)

    def column(self, size):
        dice, most = self.dice, self.dice.pick([1, 3, 9, 9, 30, 90])
        pool = [self.one(most) for _ in range(min(dice.variety(size), 300))]
        pool += [self.one(5) * dice.between(200, 1500)] * (size < 500 and dice.chance(0.2))
        values = dice.spread(np.array(pool, object), size)
        values[dice.gaps(size)] = None
        return values

    def position(self):
        return self.dice.pick([self.dice.between(-3, 3)] * 3 + [self.dice.between(-40, 40), 2000])

    def bound(self):
        return self.dice.pick([None, self.position(), self.position()])

    def splitting(self, **more):
        name, options = self.dice.pick(["split", "rsplit"]), self.dice.options(n=[-1, 0, 1, 2, 3])
        options |= self.dice.options(regex=[True, False]) if name == "split" else {}
        separator = self.dice.pick([None, self.one(1, 1), self.one(1, 1) * 2, self.one(3, 1)])
        return _call(name, separator, **options, **more)

    def change(self):
        """The text of a call that gives strings."""
        dice, width = self.dice, self.dice.between(0, 40)  # With less, Arrow overruns its buffer.
        return dice.pick(
            [
                *[_call(dice.pick([*_CASES, "casefold"]))] * 3,
                _call(dice.pick(["strip", "lstrip", "rstrip"]), dice.pick([None, self.one(9)])),
                _call(dice.pick(["removeprefix", "removesuffix"]), self.one(2)),
                _call("slice", self.bound(), self.bound(), dice.pick([None] * 5 + [1, 2, -1])),
                f".str[{self.position()}]",
                dice.pick(
                    [_call("replace", self.one(2, 1), ""), _call("extract", "(a.)", 0, False)]
                ),
                _call("pad", width, dice.pick(["left", "right", "both"]), self.one(1, 1)),
                _call(dice.pick(["zfill", "center", "ljust", "rjust"]), width),
                *[f"{self.splitting()}.str[{dice.between(-3, 3)}]"] * 2,
                f".str.cat(t, sep={self.one()!r}, na_rep={dice.pick([None, self.one()])!r})",
                dice.pick([".add(t)", f".add({self.one()!r})", f".radd({self.one()!r})"]),
            ]
        )

    def last(self):
        """The text of any call."""
        dice = self.dice
        bounds = [self.bound(), self.bound()][: dice.between(0, 2)]
        return dice.pick(
            [
                *[self.change()] * 6,
                *[_call(f"is{dice.pick([*_CLASSES, 'ascii'])}")] * 2,
                _call(dice.pick(["find", "rfind"]), self.one(4), *bounds),
                dice.pick(["", self.splitting()]) + _call("len"),
                dice.pick([self.splitting(), *[self.splitting(expand=True)] * 3]),
            ]
        )


def _call(name, *args, **kwargs):
    words = [*map(repr, args), *(f"{key}={each!r}" for key, each in kwargs.items())]
    return f".str.{name}({', '.join(words)})"


def assert_identical(got, want):
    """As `assert_same`, but objects must also be missing in the same way."""
    assert_same(got, want)
    if want.ndim == 1 and want.dtype == object:
        assert list(map(type, got)) == list(map(type, want)), "other kinds of object"


def check_calls(case, frame, calls="", function=None, **options):
    """Make calls on the column `s`, or give it to a function, in one of the ways that there are."""
    dice, ways = case.dice, ["eager", "series", "series", "assigned", "eval"]
    way = dice.pick(ways[:-1] if function else ways)
    case.tell(f"{frame.head(8).to_dict('list')!a:.600} {frame.shape} {[*frame.dtypes]} ")
    case.tell(f"{way} {function}(s, **{options})" if function else f"{way} s{calls!a}")

    def made(rows, first=lambda series: series):
        library = pd if isinstance(s := first(rows["s"]), pd.Series) else accessors
        if function is not None:
            return getattr(library, function)(rows["s"], **options)
        return eval(f"s{calls}", {"s": s, "t": rows["t"], "pd": pd, "pa": pa})  # noqa: S307

    if way == "eager":
        got, want = outcome(made, frame, lambda series: series.gpu), outcome(made, frame)
    elif way == "eval":
        got, want = (outcome(each.eval, f"s{calls}") for each in (frame.gpu, frame))
    else:
        plan, rows = source(case, frame, dice.pick(["frame", "frame", "file"]))
        got, want = outcome(lambda: made(plan).collect()), outcome(made, rows)
        if way == "assigned" and isinstance(want, pd.Series) and "split" not in calls[-25:]:
            chain = Chain(rows.assign(made=want)[["made", "row"]]).grow(dice, dice.between(1, 3))
            case.tell(" as made, then ", chain)
            plan = plan.assign(made=made)[["made", "row"]]
            chain.check(
                outcome(lambda: chain(plan.persist() if dice.chance(0.2) else plan).collect())
            )
    if isinstance(want, pa.ArrowInvalid) and "cannot construct ChunkedArray" in str(want):
        raise NoOracleError("pandas 3.0 fails on an array without chunks")
    assert_same_outcome(got, want, assert_identical)


def frame_of(dice, s, t):
    dtype = dice.pick(_DTYPES)
    other = dtype if dice.chance(0.8) else dice.pick(_DTYPES)
    columns = {"s": pd.Series(s, dtype=dtype), "t": pd.Series(t, dtype=other)}
    return pd.DataFrame(columns | {"row": np.arange(len(s))}).iloc[dice.pick([0, 0, 0, 1]) :]


def strings(case):
    dice, texts, size = case.dice, _Texts(case.dice), min(case.dice.height(), 20_000)
    if dice.chance(0.15):
        return _in_arrow(case, texts, size)
    frame = frame_of(dice, texts.column(size), texts.column(size))
    calls = [*(texts.change() for _ in range(dice.pick([0, 0, 0, 1, 2]))), texts.last()]
    return check_calls(case, frame, "".join(calls))


def _in_arrow(case, texts, size):
    dice, side = case.dice, case.dice.pick(["", "l", "r"])
    width, padding = dice.between(0, 30), texts.one(1, dice.chance(0.95))
    name, *args = dice.pick(
        [
            (f"utf8_{dice.pick(_CASES)}",),
            (f"utf8_is_{dice.pick(_CLASSES)}",),
            (f"utf8_{side}trim_whitespace",),
            (f"utf8_{side}trim", texts.one(9)),
            ("utf8_slice_codeunits", texts.position(), texts.bound(), dice.pick([1, 1, 1, 2])),
            (dice.pick(["utf8_lpad", "utf8_rpad", "utf8_center"]), width, padding, dice.chance()),
            ("utf8_zero_fill", width, padding),
            (dice.pick(["starts_with", "ends_with"]), texts.one(2)),
        ]
    )
    values = pa.array(texts.column(size), dice.pick([pa.string(), pa.large_string()]))
    cut = dice.between(0, size)
    values = dice.pick([values, values[cut:], pa.chunked_array([values[:cut], values[cut:]])])
    case.tell(f"{name}({values[:8].to_pylist()!a:.600}, *{args!a})")

    def assert_equal(got, want):
        assert type(got) is type(want)
        assert got.equals(want), f"{got[:8].to_pylist()!a} instead of {want[:8].to_pylist()!a}"

    got, want = (outcome(getattr(each, name), values, *args) for each in (compute, pc))
    assert_same_outcome(got, want, assert_equal)
