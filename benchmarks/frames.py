"""Time sort, filter, groupby and join beside pandas, pyarrow, Polars, DuckDB and cuDF.

Frames start and end in host memory, except that those of gpuops-persisted and of cuDF start and
end on the GPU. Every answer is checked against one from Polars. A speedup is the time of the
fastest of Polars and DuckDB over that of gpuops.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import polars as pl

import gpuops
from gpuops.runtime import trace

from . import harness, in_cudf
from .cudf_site import call_apart
from .frame_cases import CASES, Case
from .frame_engines import ENGINES, load_arrow, load_pandas, load_persisted, load_polars

OURS = ["gpuops", "gpuops-arrow", "gpuops-persisted"]
PEERS = ["polars", "polars-streaming", "duckdb"]
# Each is the time of the fastest of some peers, over one of ours.
RATIOS = {
    "speedup": ("gpuops", PEERS),
    "arrow speedup": ("gpuops-arrow", PEERS),
    "kept speedup": ("gpuops-persisted", PEERS),
    "over cudf": ("gpuops-persisted", ["cudf"]),
}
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
    row: dict[str, Any] = {"case": name}
    reference = cache(lambda: (case.in_order or case.polars)(loaded(load_polars)).collect())
    for column in flags.engines:
        engine = ENGINES[column]
        if engine.load is load_arrow and case.arrow is None:
            continue
        with report.attempt(row, column), gpuops.options(fallback="error"):
            call = partial(engine.run, case, loaded(engine.load))
            row[column], answer = harness.measure(call, flags.seconds, compiles=column in OURS)
            as_pandas = engine.load in (load_pandas, load_persisted)
            check(case, engine.read(answer), reference(), as_pandas=as_pandas)
            del answer
            if column in OURS and "gpuops ran on" not in row:
                row["gpuops ran on"] = where_it_ran(call)
    if flags.cudf_site:
        with report.attempt(row, "cudf"), tempfile.NamedTemporaryFile() as file:
            arguments = name, flags.rows, file.name, flags.seconds
            row["cudf"] = call_apart(flags.cudf_site, in_cudf.frame, *arguments)
            check(case, pl.read_ipc(file.name), reference(), as_pandas=False)
    report.add(row | {title: harness.speedup(row, *sides) for title, sides in RATIOS.items()})


def main() -> None:
    """Run the cases and engines that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.2)
    parser.add_argument("--rows", type=harness.count, default="20M", help="default: 20M")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=["gpuops", *PEERS])
    parser.add_argument("--cudf-site", type=Path, help="a folder with cuDF's wheels unpacked")
    flags = parser.parse_args()
    cases = harness.chosen_cases(CASES, flags)

    versions = (f"{name} {version(name)}" for name in ("pandas", "pyarrow", "polars", "duckdb"))
    setting = f"Milliseconds for {flags.rows:,} rows, {harness.machine()}; {', '.join(versions)}"
    engines = [*flags.engines, "cudf"] if flags.cudf_site else flags.engines
    ratios = [t for t, (ours, peers) in RATIOS.items() if ours in engines and {*peers} & {*engines}]
    columns = ["case", *engines, *ratios, "gpuops ran on"]
    report = harness.Report(setting, columns, flags)

    # One set of tables is in memory at a time, converted once for each format that is used.
    for make_tables in dict.fromkeys(case.data for case in cases.values()):
        loaded = cache(partial(lambda tables, load: load(tables), make_tables(flags.rows)))
        for name, case in cases.items():
            if case.data is make_tables:
                run_case(name, loaded, report, flags)
    report.show_means(ratios)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
