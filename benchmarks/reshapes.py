"""Time resampling, as-of joins and pivots, beside pandas and Polars. Answers are held to pandas'.

Each library takes a frame of its own and gives one. Polars gets the faster of its two engines, and
is told which columns are sorted.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

import gpuops
from gpuops import accessors

from . import harness

_SHOPS, _PRODUCTS = 1000, 50


class Case(NamedTuple):
    """One call on the trades, and perhaps the quotes.

    Attributes:
        reads: The columns of the trades that it needs.
        pandas: Takes the trades, the quotes, and the module that has `merge_asof`.
        polars: Takes both as lazy frames. The last columns of its result are those of pandas'.
    """

    reads: str
    pandas: Callable[[Any, Any, Any], Any]
    polars: Callable[[Any, Any], Any]


def _as_of(reads: str, **options: Any) -> Case:
    strategy, by = options.get("direction", "backward"), options.get("by")
    quoted = ["time", "bid"] + ([by] if by else [])
    return Case(
        reads,
        lambda trades, quotes, lib: lib.merge_asof(trades, quotes[quoted], on="time", **options),
        lambda trades, quotes: trades.join_asof(
            quotes.select(quoted), on="time", by=by, strategy=strategy, check_sortedness=not by
        ),
    )


def _pivoted(index: str) -> Case:
    products = list(range(_PRODUCTS))
    return Case(
        f"{index} product price",
        lambda trades, *_: trades.pivot_table("price", index, "product", "mean"),
        lambda trades, _: (
            trades.group_by(index, "product")
            .agg(pl.col("price").mean())
            .pivot("product", products, index=index, values="price")
            .sort(index)
        ),
    )


_PRICE = pl.col("price")
_OHLC = {"o": _PRICE.first(), "h": _PRICE.max(), "l": _PRICE.min(), "c": _PRICE.last()}
CASES = {
    "merge_asof": _as_of("time price"),
    "merge_asof by number": _as_of("time shop price", by="shop"),
    "merge_asof by text, nearest": _as_of("time name price", by="name", direction="nearest"),
    "resample mean": Case(
        "time price",
        lambda trades, *_: trades.resample("h", on="time").mean(),
        lambda trades, _: trades.group_by_dynamic("time", every="1h").agg(_PRICE.mean()),
    ),
    "resample ohlc": Case(
        "time price",
        lambda trades, *_: trades.resample("5min", on="time").ohlc(),
        lambda trades, _: trades.group_by_dynamic("time", every="5m").agg(**_OHLC),
    ),
    "resample in groups": Case(
        "time shop price",
        lambda trades, *_: trades.groupby("shop").resample("D", on="time").sum(),
        lambda trades, _: (
            trades.group_by("shop", pl.col("time").dt.truncate("1d"))
            .agg(_PRICE.sum())
            .sort("shop", "time")
        ),
    ),
    "pivot_table": _pivoted("shop"),
    "pivot_table, long": _pivoted("customer"),
}


def make_frames(rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return trades, about one a second and in the order of time, and a quarter as many quotes."""
    random = np.random.default_rng(0)
    names = pd.array([f"shop {number}" for number in range(_SHOPS)], "str")

    def events(count: int) -> pd.DataFrame:
        ticks = np.sort(random.integers(0, rows * 10**6, count)) + 1_700_006_400 * 10**6
        shops = random.integers(_SHOPS, size=count)
        return pd.DataFrame({"time": ticks.view("M8[us]"), "shop": shops, "name": names[shops]})

    trades = events(rows).assign(
        product=random.integers(_PRODUCTS, size=rows),
        customer=random.integers(rows // 100, size=rows),
        price=random.random(rows),
    )
    return trades, events(rows // 4).assign(bid=random.random(rows // 4))


def check(answer: pd.DataFrame, want: pd.DataFrame) -> None:
    """Compare the floats of a result with pandas', which stand in its last columns."""
    floats = want.select_dtypes(float).to_numpy()
    found = answer.iloc[:, -floats.shape[1] :].to_numpy()
    if answer.shape[0] != len(want) or not np.allclose(found, floats, 1e-9, equal_nan=True):
        raise harness.WrongAnswerError("other values than pandas'")


def run_case(name: str, frames: Any, report: harness.Report, seconds: float) -> None:
    """Add a case's row to the report."""
    case, row = CASES[name], dict[str, Any](case=name)
    trades, quotes = frames[0][case.reads.split()], frames[1]
    row["pandas"], want = harness.measure(
        partial(case.pandas, trades, quotes, pd), 0, compiles=False
    )
    with report.attempt(row, "gpuops"), gpuops.options(fallback="error"):
        row["gpuops"], answer = harness.measure(
            lambda: case.pandas(trades.gpu.lazy(), quotes, accessors).collect(),
            seconds,
            compiles=True,
        )
        pd.testing.assert_frame_equal(answer, want, rtol=1e-9)
    with report.attempt(row, "polars"):
        theirs = (pl.from_pandas(each).rechunk() for each in (trades, quotes))
        query = case.polars(
            *(x.lazy().set_sorted("time") if "time" in x else x.lazy() for x in theirs)
        )
        times = []
        for engine in "streaming", "in-memory":
            time, answer = harness.measure(
                partial(query.collect, engine=engine), seconds, compiles=False
            )
            check(answer.to_pandas(), want)
            times.append(time)
        row["polars"] = min(times)
    report.add(row | {"over polars": harness.speedup(row, "gpuops", ["polars"])})


def main() -> None:
    """Run the cases that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.3)
    parser.add_argument("--rows", type=harness.count, default="20M", help="default: 20M")
    flags = parser.parse_args()

    setting = f"Milliseconds for {flags.rows:,} rows, {harness.machine()}"
    report = harness.Report(setting, ["case", "gpuops", "pandas", "polars", "over polars"], flags)
    frames = make_frames(flags.rows)
    for name in harness.chosen_cases(CASES, flags):
        run_case(name, frames, report, flags.seconds)
    report.show_means(["over polars"])
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
