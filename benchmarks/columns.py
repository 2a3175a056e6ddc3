"""Time making one new column, beside pandas, Polars and cuDF. All answers are held to pandas'.

"host" takes a pandas frame and gives a Series, as Polars does with its own. "persisted" leaves
both on the GPU, if there is one, as cuDF does. Polars gets the faster of its two engines.
"""

import sys
import tempfile
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

import gpuops
from gpuops import accessors

from . import harness, in_cudf
from .column_cases import CASES, Case, agree, make_table
from .cudf_site import call_apart

RATIOS = {"over polars": ("host", "polars"), "over cudf": ("persisted", "cudf")}


def time_gpuops(case: Case, frame: pd.DataFrame, seconds: float, held: bool) -> tuple[float, Any]:
    """Time a pipeline from its first step to its result, and return that too."""
    if not held:
        return harness.measure(
            lambda: case.pandas(frame.gpu.lazy(), accessors).collect(), seconds, compiles=True
        )
    rows = frame.gpu.lazy().persist()
    time, answer = harness.measure(
        lambda: case.pandas(rows, accessors).persist(), seconds, compiles=True
    )
    return time, answer.collect()


def time_polars(case: Case, table: pa.Table, seconds: float) -> tuple[float, pa.Array]:
    """Time the faster engine, on a frame that is in Polars' own layout already."""
    query = pl.DataFrame(table).rechunk().lazy().select(case.polars(pl.col(case.reads[0]), pl))
    calls = (partial(query.collect, engine=engine) for engine in ("streaming", "in-memory"))
    timed = (harness.measure(call, seconds, compiles=False) for call in calls)
    time, answer = min(timed, key=itemgetter(0))
    return time, answer.to_series().rechunk().to_arrow()


def time_cudf(site: Path, name: str, table: pa.Table, want: pa.Array, seconds: float) -> float:
    """Time cuDF, which checks its own answer."""
    both = table.append_column("answer", want)
    with tempfile.NamedTemporaryFile() as file:
        with pa.ipc.new_file(file.name, both.schema) as writer:
            writer.write(both)
        return call_apart(site, in_cudf.column, name, file.name, seconds)


def run_case(name: str, report: harness.Report, flags: Any) -> None:
    """Add a case's row to the report."""
    case, row = CASES[name], dict[str, Any](case=name)
    table = make_table(case.reads, flags.rows)
    frame, dtype = table.to_pandas(), None
    row["polars"], want = time_polars(case, table, flags.seconds)
    if not flags.without_pandas:
        row["pandas"], theirs = harness.measure(partial(case.pandas, frame, pd), 0, compiles=False)
        with report.attempt(row, "polars"):
            if not agree(want, pa.array(theirs)):
                raise harness.WrongAnswerError("other values than pandas'")
        want, dtype = pa.array(theirs), theirs.dtype
    for column in "host", "persisted":
        with report.attempt(row, column), gpuops.options(fallback="error"):
            row[column], answer = time_gpuops(case, frame, flags.seconds, column == "persisted")
            if (dtype is not None and answer.dtype != dtype) or not agree(pa.array(answer), want):
                raise harness.WrongAnswerError("other values than the reference")
    if flags.cudf_site and case.is_in_cudf:
        with report.attempt(row, "cudf"):
            row["cudf"] = time_cudf(flags.cudf_site, name, table, want, flags.seconds)
    ratios = {title: harness.speedup(row, ours, [peer]) for title, (ours, peer) in RATIOS.items()}
    report.add(row | ratios)


def main() -> None:
    """Run the cases that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.3)
    parser.add_argument("--rows", type=harness.count, default="20M", help="default: 20M")
    parser.add_argument("--cudf-site", type=Path, help="a folder with cuDF's wheels unpacked")
    parser.add_argument("--without-pandas", action="store_true", help="check against Polars")
    flags = parser.parse_args()

    setting = f"Milliseconds for {flags.rows:,} rows, {harness.machine()}"
    titles = ["case", "host", "persisted", "pandas", "polars", "cudf", *RATIOS]
    report = harness.Report(setting, titles, flags)
    for name in harness.chosen_cases(CASES, flags):
        run_case(name, report, flags)
    report.show_means(RATIOS)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
