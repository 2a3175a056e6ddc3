"""The inputs and the cases of `columns.py`. cuDF's process imports this too."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SECTIONS = ["Shop", "blog", "News", "help", "cart", "Über"]
_SHARES = [0.3, 0.25, 0.2, 0.15, 0.09, 0.01]
_GROUPS = 200_000

Expression = Callable[[Any, Any], Any]


class Case(NamedTuple):
    """One new column.

    Attributes:
        reads: The columns that it needs.
        pandas: Takes a frame, and the module that has `to_numeric`. It serves gpuops too.
        polars: Takes the first column as an expression, and the module.
        cudf: For cuDF, if it has a better way than pandas'.
        is_in_cudf: Whether it has any.
    """

    reads: tuple[str, ...]
    pandas: Expression
    polars: Expression
    cudf: Expression | None = None
    is_in_cudf: bool = True


def _z_score(rows: Any, _: Any) -> Any:
    groups = rows.groupby("key")["x"]
    return (rows.x - groups.transform("mean")) / groups.transform("std")


def _in_row_order(windows: Callable[[Any], Any]) -> Expression:
    """cuDF takes no function here, and gives its windows group after group."""
    return lambda rows, _: windows(rows).reset_index(level=0, drop=True).sort_index()


_FIRST_PIECE = Case(
    ("url",),
    lambda rows, _: rows.url.str.split("?").str[0],
    lambda url, _: url.str.splitn("?", 2).struct.field("field_0"),
    lambda rows, _: rows.url.str.split("?", n=1).list.get(0),
)
CASES = {
    "lower": Case(
        ("url",), lambda rows, _: rows.url.str.lower(), lambda c, _: c.str.to_lowercase()
    ),
    "strip": Case(
        ("spaced",), lambda rows, _: rows.spaced.str.strip(), lambda c, _: c.str.strip_chars()
    ),
    "slice": Case(("url",), lambda rows, _: rows.url.str[1:5], lambda c, _: c.str.slice(1, 4)),
    # pandas gives Python objects here, which take longer to make than all the rest.
    "split": _FIRST_PIECE,
    "split as str": _FIRST_PIECE._replace(
        pandas=lambda rows, _: rows.url.str.split("?").str[0].astype("str")
    ),
    "contains": Case(
        ("url",),
        lambda rows, _: rows.url.str.contains("/[0-9]+7[?]ref=[0-4]"),
        lambda c, _: c.str.contains("/[0-9]+7[?]ref=[0-4]"),
    ),
    "extract": Case(
        ("url",),
        lambda rows, _: rows.url.str.extract("ref=([0-9]+)", expand=False),
        lambda c, _: c.str.extract("ref=([0-9]+)"),
    ),
    "replace": Case(
        ("url",),
        lambda rows, _: rows.url.str.replace("[0-9]+", "#", regex=True),
        lambda c, _: c.str.replace_all("[0-9]+", "#"),
    ),
    "to_numeric": Case(
        ("price",), lambda rows, lib: lib.to_numeric(rows.price), lambda c, pl: c.cast(pl.Float64)
    ),
    "to_datetime": Case(
        ("stamp",),
        lambda rows, lib: lib.to_datetime(rows.stamp, format="%Y-%m-%d %H:%M:%S"),
        lambda c, _: c.str.to_datetime("%Y-%m-%d %H:%M:%S"),
    ),
    "floor": Case(
        ("time",), lambda rows, _: rows.time.dt.floor("h"), lambda c, _: c.dt.truncate("1h")
    ),
    "where and clip": Case(
        ("x",),
        lambda rows, _: rows.x.where(rows.x > -1, 0.0).clip(upper=1.5),
        lambda x, pl: pl.when(x > -1).then(x).otherwise(0.0).clip(upper_bound=1.5),
    ),
    "z-score": Case(
        ("x", "key"), _z_score, lambda x, _: (x - x.mean().over("key")) / x.std().over("key")
    ),
    "z-score lambda": Case(
        ("x", "key"),
        lambda rows, _: rows.groupby("key")["x"].transform(lambda s: (s - s.mean()) / s.std()),
        lambda x, _: (x - x.mean().over("key")) / x.std().over("key"),
        _z_score,
    ),
    "rolling lambda": Case(
        ("x", "key"),
        lambda rows, _: rows.groupby("key")["x"].transform(lambda s: s.shift().rolling(7).mean()),
        lambda x, _: x.shift().rolling_mean(7).over("key"),
        _in_row_order(
            lambda rows: rows.groupby("key")["x"].shift().groupby(rows.key).rolling(7).mean()
        ),
    ),
    "rolling std": Case(
        ("x",), lambda rows, _: rows.x.rolling(100).std(), lambda x, _: x.rolling_std(100)
    ),
    "rolling median": Case(
        ("x",),
        lambda rows, _: rows.x.rolling(100).median(),
        lambda x, _: x.rolling_median(100),
        is_in_cudf=False,
    ),
    "time window": Case(
        ("x", "tick"),
        lambda rows, _: rows.rolling("1h", on="tick")["x"].mean(),
        lambda x, _: x.rolling_mean_by("tick", "1h"),
        lambda rows, _: rows.set_index("tick")["x"].rolling("1h").mean(),
    ),
    "time window in groups": Case(
        ("x", "key", "tick"),
        lambda rows, _: (
            rows.set_index("tick").groupby("key")["x"].transform(lambda s: s.rolling("30D").mean())
        ),
        lambda x, _: x.rolling_mean_by("tick", "30d").over("key"),
        _in_row_order(
            lambda rows: rows.set_index("tick").groupby("key")["x"].rolling("30D").mean()
        ),
    ),
    "ewm": Case(
        ("x",), lambda rows, _: rows.x.ewm(span=20).mean(), lambda x, _: x.ewm_mean(span=20)
    ),
    "ewm in groups": Case(
        ("x", "key"),
        lambda rows, _: rows.groupby("key")["x"].transform(lambda s: s.ewm(span=20).mean()),
        lambda x, _: x.ewm_mean(span=20).over("key"),
        is_in_cudf=False,
    ),
}


@functools.lru_cache(maxsize=1)
def make_table(names: tuple[str, ...], rows: int) -> pa.Table:
    """Return the columns that a case reads. Texts have about 25 bytes, and nearly all differ."""
    random = np.random.default_rng(0)

    def joined(*parts: Any) -> pa.Array:
        texts = [each if isinstance(each, str) else each.cast(pa.string()) for each in parts]
        return pc.binary_join_element_wise(*texts, "").cast(pa.large_string())

    def numbers(low: int, high: int) -> pa.Array:
        return pa.array(random.integers(low, high, rows))

    def among(words: list[str], shares: list[float] | None = None) -> pa.Array:
        return pa.array(words).take(random.choice(len(words), rows, p=shares))

    def url() -> pa.Array:
        return joined(
            "/", among(_SECTIONS, _SHARES), "/", numbers(0, 10**9), "?ref=", numbers(0, 10**5)
        )

    def times() -> pa.Array:
        return numbers(1_500_000_000, 1_800_000_000).cast(pa.timestamp("s"))

    makers = {
        "url": url,
        "spaced": lambda: joined(among(["", " ", "  "]), url(), among(["", " ", "\n"])),
        "price": lambda: joined(numbers(0, 10**6), ".", numbers(10, 100)),
        "stamp": lambda: joined(times()),
        "time": lambda: times().cast(pa.timestamp("us")),
        "tick": lambda: pa.array(np.cumsum(random.integers(1, 20, rows)), pa.timestamp("s")).cast(
            pa.timestamp("us")
        ),
        "x": lambda: pa.array(random.normal(size=rows)),
        "key": lambda: numbers(0, min(_GROUPS, rows // 100)),
    }
    return pa.table({name: makers[name]() for name in names})


def agree(answer: Any, expected: Any) -> bool:
    """Whether two Arrow columns have the same values, floats up to their last digits."""
    answer, expected = (pa.table([each], [""]).column(0) for each in (answer, expected))
    answer = answer.cast(expected.type)
    if pa.types.is_floating(expected.type):
        return np.allclose(answer, expected, rtol=1e-9, atol=1e-12, equal_nan=True)
    return answer.equals(expected)
