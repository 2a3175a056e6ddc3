"""Measure the peak host memory of a filter and a groupby over files, at several sizes.

The data has four 8-byte columns, so 100M rows are 3.2 GB. A case with "to" in its name first
writes the filtered rows in the second format. Each size runs in a process of its own, and its
answer is checked against pandas'. Linux only.
"""

import itertools
import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import gpuops
from gpuops.accessors import scan_csv, scan_parquet
from gpuops.runtime import trace

from . import harness

GROUP_ROWS = 1_000_000
FILTER = "day >= 100"
SCANS: dict[str, Callable[[Path], Any]] = {"parquet": scan_parquet, "csv": scan_csv}
CASES = [*SCANS, "parquet to csv", "csv to parquet"]


def row_group() -> pd.DataFrame:
    """Return the rows that are repeated. Their values are few, so that they are quick to write."""
    rng = np.random.default_rng(0)
    shop, day, units, price = (rng.integers(0, top, GROUP_ROWS) for top in (1000, 365, 10, 400))
    return pd.DataFrame({"shop": shop, "day": day, "units": units, "price": price / 4})


def totals(sales: Any) -> Any:
    """Run the query, on a pipeline or a DataFrame."""
    return sales.query(FILTER).groupby("shop")[["units", "price"]].sum()


def measure(case: str, folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the answer for the files in a folder, and what it took this process."""
    started, (source, _, target) = time.perf_counter(), case.partition(" to ")
    with gpuops.options(fallback="error"), trace.recording() as recorded:
        sales = SCANS[source](folder)
        if target:
            getattr(sales.query(FILTER), f"to_{target}")(copy := folder / "_copy", index=False)
            sales = SCANS[target](copy)
        answer = totals(sales).collect()
    seconds = time.perf_counter() - started
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    peak, places = int(kibibytes) * 1024 / 1e9, {each.where for each in recorded.decisions}
    return answer, {"peak GB": peak, "seconds": seconds, "ran on": ", ".join(sorted(places))}


def source_file(folder: str, kind: str, table: pa.Table, repeats: int) -> Path:
    """Return a file with a table so many times over, and write it if it is not there."""
    if not (path := Path(folder, f"sales.{kind}")).exists():
        writer_type = pq.ParquetWriter if kind == "parquet" else pyarrow.csv.CSVWriter
        with writer_type(path, table.schema) as writer:
            for _ in range(repeats):
                writer.write_table(table)
    return path


def main() -> None:
    """Write one file, and scan folders with more and more links to it."""
    parser = harness.argument_parser(__doc__, CASES, seconds=0)
    parser.add_argument("--rows", type=harness.count, default="100M", help="in the file")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="default: 1 10")
    flags = parser.parse_args()
    rows, groups = row_group(), max(flags.rows // GROUP_ROWS, 1)
    columns = ["case", "items", "columns GB", "peak GB", "seconds", "ran on"]
    report = harness.Report("A first run, with the loading of kernels", columns, flags)

    cases, table = harness.chosen_cases(dict.fromkeys(CASES), flags), pa.table(rows)
    with tempfile.TemporaryDirectory() as scratch:
        for case, times in itertools.product(cases, flags.times):
            file, repeats = source_file(scratch, case.split()[0], table, groups), groups * times
            row: dict[str, Any] = {"case": case, "items": repeats * GROUP_ROWS}
            row["columns GB"] = repeats * table.nbytes / 1e9
            with (
                report.attempt(row, "peak GB"),
                tempfile.TemporaryDirectory() as folder,
                ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
            ):
                for number in range(times):
                    Path(folder, str(number)).hardlink_to(file)
                answer, figures = process.submit(measure, case, Path(folder)).result()
                pd.testing.assert_frame_equal(answer, totals(rows) * repeats)
                row |= figures
            report.add(row)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
