"""Time unchanged pandas jobs from file to file: plainly, installed, in cudf.pandas and Polars."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gpuops
from gpuops.accessors import install, uninstall

from .. import harness, in_cudf
from ..cudf_site import call_apart
from . import in_polars, inputs, jobs

PEERS = ("pandas", "polars", "cudf")
CASES = {
    name: getattr(jobs, name) for name in ("sales", "cleaning", "sensors", "cohorts", "ratings")
}


def check_numbers(answer: Any, want: pd.DataFrame, tolerance: float) -> None:
    """Raise WrongAnswerError unless a peer's frame has the same columns of numbers."""
    numbers = want.select_dtypes(["integer", "floating"])
    found = answer[list(numbers.columns)].to_numpy().astype(float)
    if found.shape != numbers.shape or not np.allclose(found, numbers, tolerance, equal_nan=True):
        raise harness.WrongAnswerError("other numbers than pandas'")


def run_case(name: str, folder: Path, report: harness.Report, flags: argparse.Namespace) -> None:
    """Add a job's row to the report."""
    seconds = flags.seconds
    job, row = partial(CASES[name], folder), dict[str, Any](case=name)
    row["pandas"], want = harness.measure(job, seconds, compiles=False)
    install()
    with report.attempt(row, "gpuops"), gpuops.options(compile="now"):
        row["gpuops"], answer = harness.measure(job, seconds, compiles=True)
        pd.testing.assert_frame_equal(answer, want, rtol=1e-9)
    uninstall()
    with report.attempt(row, "polars"):
        rewritten = partial(getattr(in_polars, name), folder)
        row["polars"], answer = harness.measure(rewritten, seconds, compiles=False)
        check_numbers(answer, want, 1e-9)
    if flags.cudf_site:
        with report.attempt(row, "cudf"):
            saved = folder / "cudf_answer.parquet"
            row["cudf"] = call_apart(flags.cudf_site, in_cudf.script, name, folder, saved, seconds)
            with report.attempt(row, "cudf agrees"):  # Its time is of interest either way.
                check_numbers(pd.read_parquet(saved), want, 1e-6)
                row["cudf agrees"] = "yes"
    report.add(row | {f"over {peer}": harness.speedup(row, "gpuops", [peer]) for peer in PEERS})


def main() -> None:
    """Run the jobs that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=1.5)
    parser.add_argument("--rows", type=harness.count, default="5M", help="default: 5M")
    parser.add_argument("--cudf-site", type=Path, help="a folder with cuDF's wheels unpacked")
    flags = parser.parse_args()

    peers = PEERS if flags.cudf_site else PEERS[:-1]
    ratios = [f"over {peer}" for peer in peers]
    titles = ["case", "gpuops", *peers, *ratios, *(["cudf agrees"] if flags.cudf_site else [])]
    setting = f"Milliseconds for {flags.rows:,} rows, {harness.machine()}"
    report = harness.Report(setting, titles, flags)
    for name in harness.chosen_cases(CASES, flags):
        with tempfile.TemporaryDirectory() as folder:
            getattr(inputs, name)(Path(folder), flags.rows)
            run_case(name, Path(folder), report, flags)
    report.show_means(ratios)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
