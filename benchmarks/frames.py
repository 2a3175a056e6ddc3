"""Time sort, filter, groupby and join beside pandas, pyarrow, Polars and DuckDB.

Frames start and end in host memory, except that those of gpuops-persisted start and end on the
GPU. Every answer is checked against one from Polars. A speedup is the time of the fastest of
Polars and DuckDB over that of gpuops.
"""

import argparse
import statistics
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import polars as pl

from gpuops.runtime import trace

from . import harness
from .frame_cases import CASES, Case
from .frame_engines import ENGINES, load_arrow, load_pandas, load_persisted, load_polars

OURS = {"gpuops": "speedup", "gpuops-arrow": "arrow speedup", "gpuops-persisted": "kept speedup"}
PEERS = ["polars", "polars-streaming", "duckdb"]
# What a persisted frame is held to, as the geometric mean over the cases that have a target.
PERSISTED_TARGET = 20
# A sum of 20M rounded terms is no more exact than this, relative to its size or to one.
TOLERANCE = 1e-9


def check(case: Case, answer: pl.DataFrame, expected: pl.DataFrame, *, as_pandas: bool) -> None:
    """Raise WrongAnswerError unless the answer has the expected rows, in the promised order."""

    def require(holds: bool, complaint: str) -> None:
        if not holds:
            raise harness.WrongAnswerError(complaint)

    require(answer.shape == expected.shape, f"shape {answer.shape}, not {expected.shape}")
    # Engines name and type their columns differently.
    answer.columns = expected.columns
    answer = answer.cast(expected.schema)

    ordered = expected.columns if as_pandas and case.in_order else case.sorted_by
    for name in ordered:
        require(answer[name].equals(expected[name]), f"{name} differs, or is out of order")
    if len(ordered) == expected.width:
        return
    if not case.grouped_by:
        names = case.distinct_on or expected.columns
        ours, theirs = (frame.select(names).hash_rows().sum() for frame in (answer, expected))
        require(ours == theirs, "the rows differ")
        return
    if not case.sorted_by:
        # Any order serves that is the same for both, and hashes sort faster than the keys.
        key_hash = pl.struct(case.grouped_by).hash()
        answer, expected = answer.sort(key_hash), expected.sort(key_hash)
    for ours, theirs in zip(answer, expected, strict=True):
        if theirs.dtype.is_float():
            close = ours.is_close(theirs, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
            missing = ours.fill_nan(None).is_null() & theirs.fill_nan(None).is_null()
            require((close.fill_null(False) | missing).all(), f"{theirs.name} differs")
        else:
            require(ours.equals(theirs), f"{theirs.name} differs")


def where_it_ran(call: Callable[[], Any]) -> str:
    """Make a gpuops call once more, and say where it ran and what took the time."""
    with trace.recording() as recorded:
        call()
    return str(recorded)


def run_case(
    name: str, loaded: Callable[[Any], Any], report: harness.Report, flags: argparse.Namespace
) -> None:
    """Time one case on each chosen engine, and report its row."""
    case = CASES[name]
    row: dict[str, Any] = {"case": name, "target": case.target and f"{case.target:g}"}
    reference = cache(lambda: (case.in_order or case.polars)(loaded(load_polars)).collect())
    for column in flags.engines:
        engine = ENGINES[column]
        if engine.load is load_arrow and case.arrow is None:
            continue
        with report.attempt(row, column):
            call = partial(engine.run, case, loaded(engine.load))
            row[column], answer = harness.measure(call, flags.seconds, compiles=column in OURS)
            as_pandas = engine.load in (load_pandas, load_persisted)
            check(case, engine.read(answer), reference(), as_pandas=as_pandas)
            del answer
            if column in OURS and "gpuops ran on" not in row:
                row["gpuops ran on"] = where_it_ran(call)
    row |= {ratio: harness.speedup(row, ours, PEERS) for ours, ratio in OURS.items()}
    report.add(row)


def add_geometric_mean(report: harness.Report) -> None:
    """Sum up the persisted frame's speedups in the cases that have a target, if all have one."""
    ratio = OURS["gpuops-persisted"]
    speedups = [row[ratio] for row in report.rows if row["target"]]
    if speedups and all(speedups):
        mean = statistics.geometric_mean(speedups)
        report.add({"case": "geometric mean", ratio: mean, "target": str(PERSISTED_TARGET)})


def main() -> None:
    """Run the cases and engines that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.2)
    parser.add_argument("--rows", type=harness.count, default="20M", help="default: 20M")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=["gpuops", *PEERS])
    flags = parser.parse_args()
    cases = harness.chosen_cases(CASES, flags)

    versions = (f"{name} {version(name)}" for name in ("pandas", "pyarrow", "polars", "duckdb"))
    setting = f"Milliseconds for {flags.rows:,} rows, {harness.machine()}; {', '.join(versions)}"
    ratios = [ratio for ours, ratio in OURS.items() if ours in flags.engines]
    columns = ["case", *flags.engines, *ratios, "target", "gpuops ran on"]
    report = harness.Report(setting, columns, flags)

    # One set of tables is in memory at a time, converted once for each format that is used.
    for make_tables in dict.fromkeys(case.data for case in cases.values()):
        loaded = cache(partial(lambda tables, load: load(tables), make_tables(flags.rows)))
        for name, case in cases.items():
            if case.data is make_tables:
                run_case(name, loaded, report, flags)
    add_geometric_mean(report)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
