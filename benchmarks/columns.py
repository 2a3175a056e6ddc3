"""Time making one new column, beside pandas, Polars and cuDF. All answers are held to pandas'.

"host" takes a pandas frame and gives a Series, as Polars does with its own. "persisted" leaves
both on the GPU, if there is one, as cuDF does. Polars gets the faster of its two engines.
"""

import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather

import gpuops
from gpuops import accessors

from . import harness
from .column_cases import CASES, Case, agree, make_table
from .cudf_site import environment_with

RATIOS = {"over polars": ("host", "polars"), "over cudf": ("persisted", "cudf")}


def time_gpuops(case: Case, frame: pd.DataFrame, want: Any, seconds: float, held: bool) -> float:
    """Time a pipeline from its first step to its result."""
    if held:
        rows = frame.gpu.lazy().persist()
        time, answer = harness.measure(
            lambda: case.pandas(rows, accessors).persist(), seconds, compiles=True
        )
    else:
        time, answer = harness.measure(
            lambda: case.pandas(frame.gpu.lazy(), accessors).collect(), seconds, compiles=True
        )
    answer = answer.collect() if held else answer
    if answer.dtype != want.dtype or not agree(pa.array(answer), pa.array(want)):
        raise harness.WrongAnswerError("other values than pandas'")
    return time


def time_polars(case: Case, table: pa.Table, want: Any, seconds: float) -> float:
    """Time both engines, on a frame that is in Polars' own layout already."""
    query = pl.DataFrame(table).rechunk().lazy().select(case.polars(pl.col(case.reads[0]), pl))
    times = []
    for engine in "streaming", "in-memory":
        time, answer = harness.measure(
            partial(query.collect, engine=engine), seconds, compiles=False
        )
        if not agree(answer.to_series().to_arrow(), pa.array(want)):
            raise harness.WrongAnswerError("other values than pandas'")
        times.append(time)
    return min(times)


def time_cudf(site: Path, name: str, table: pa.Table, want: Any, seconds: float) -> float:
    """Time cuDF in a process of its own, since it needs other versions of pandas and Numba."""
    with tempfile.NamedTemporaryFile() as file:
        both = table.append_column("answer", pa.array(want))
        pyarrow.feather.write_feather(both, file.name, compression="uncompressed")
        command = [sys.executable, "-m", f"{__package__}.columns_cudf", site, name, file.name]
        printed = subprocess.check_output([*command, str(seconds)], env=environment_with(site))
    return float(printed.split()[-1])


def run_case(name: str, report: harness.Report, flags: Any) -> None:
    """Add a case's row to the report."""
    case, row = CASES[name], dict[str, Any](case=name)
    table = make_table(case, flags.rows)
    frame = table.to_pandas()
    row["pandas"], want = harness.measure(partial(case.pandas, frame, pd), 0, compiles=False)
    for column in "host", "persisted":
        with report.attempt(row, column), gpuops.options(fallback="error"):
            try:
                row[column] = time_gpuops(case, frame, want, flags.seconds, column == "persisted")
            except gpuops.UnsupportedError:
                row[column] = "in pandas"
    with report.attempt(row, "polars"):
        row["polars"] = time_polars(case, table, want, flags.seconds)
    if flags.cudf_site and case.is_in_cudf:
        with report.attempt(row, "cudf"):
            row["cudf"] = time_cudf(flags.cudf_site.resolve(), name, table, want, flags.seconds)
    ratios = {title: harness.speedup(row, ours, [peer]) for title, (ours, peer) in RATIOS.items()}
    report.add(row | ratios)


def main() -> None:
    """Run the cases that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.3)
    parser.add_argument("--rows", type=harness.count, default="20M", help="default: 20M")
    parser.add_argument("--cudf-site", type=Path, help="a folder with cuDF's wheels unpacked")
    flags = parser.parse_args()

    setting = f"Milliseconds for {flags.rows:,} rows, {harness.machine()}"
    titles = ["case", "host", "persisted", "pandas", "polars", "cudf", *RATIOS]
    report = harness.Report(setting, titles, flags)
    for name in harness.chosen_cases(CASES, flags):
        run_case(name, report, flags)
    ratios = {title: [row[title] for row in report.rows if row[title]] for title in RATIOS}
    means = {title: statistics.geometric_mean(each) for title, each in ratios.items() if each}
    report.show({"case": "mean of the native cases", **means})
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
