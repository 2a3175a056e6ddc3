"""Measure the peak host memory of a filter and a groupby over Parquet, at several sizes.

The data has four 8-byte columns, so 100M rows are 3.2 GB. Each size runs in a process of its
own, and its answer is checked against pandas'. Linux only.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

import gpuops
from gpuops.accessors import scan_parquet
from gpuops.runtime import trace

from . import harness

GROUP_ROWS = 1_000_000


def row_group() -> pd.DataFrame:
    """Return the rows that are repeated. Their values are few, so that they are quick to write."""
    rng = np.random.default_rng(0)
    shop, day, units, price = (rng.integers(0, top, GROUP_ROWS) for top in (1000, 365, 10, 400))
    return pd.DataFrame({"shop": shop, "day": day, "units": units, "price": price / 4})


def totals(sales: Any) -> Any:
    """Run the query, on a pipeline or a DataFrame."""
    return sales.query("day >= 100").groupby("shop")[["units", "price"]].sum()


def measure(folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the answer for the files in a folder, and what it took this process."""
    started = time.perf_counter()
    with gpuops.options(fallback="error"), trace.recording() as recorded:
        answer = totals(scan_parquet(folder)).collect()
    seconds = time.perf_counter() - started
    kibibytes = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    peak = int(kibibytes) * 1024 / 1e9
    return answer, {"peak GB": peak, "seconds": seconds, "gpuops ran on": str(recorded)}


def main() -> None:
    """Write one file, and scan folders with more and more links to it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=harness.count, default="100M", help="in the file")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10], help="default: 1 10")
    flags = parser.parse_args(namespace=argparse.Namespace(json=None, markdown=None))
    rows, groups = row_group(), max(flags.rows // GROUP_ROWS, 1)
    columns = ["case", "columns GB", "peak GB", "seconds", "gpuops ran on"]
    report = harness.Report("A first run, with the loading of kernels", columns, flags)

    with tempfile.TemporaryDirectory() as scratch:
        file, table = Path(scratch, "sales.parquet"), pa.table(rows)
        with pq.ParquetWriter(file, table.schema) as writer:
            for _ in range(groups):
                writer.write_table(table)
        for times in flags.times:
            folder, repeats = Path(tempfile.mkdtemp(dir=scratch)), groups * times
            for number in range(times):
                (folder / f"{number}.parquet").hardlink_to(file)
            row = {
                "case": f"{repeats * GROUP_ROWS:,} rows",
                "columns GB": repeats * table.nbytes / 1e9,
            }
            fresh = multiprocessing.get_context("spawn")
            with report.attempt(row, "peak GB"), ProcessPoolExecutor(1, fresh) as process:
                answer, figures = process.submit(measure, folder).result()
                pd.testing.assert_frame_equal(answer, totals(rows) * repeats)
                row |= figures
            report.add(row)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
