"""Time unchanged pandas jobs from file to file: plainly, after `install()`, and in Polars."""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gpuops
from gpuops.accessors import install, uninstall

from .. import harness
from . import in_polars, inputs, jobs

CASES = {
    name: getattr(jobs, name) for name in ("sales", "cleaning", "sensors", "cohorts", "ratings")
}


def run_case(name: str, folder: Path, report: harness.Report, seconds: float) -> None:
    """Add a job's row to the report."""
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
        numbers = want.select_dtypes(["integer", "floating"])
        found = answer.select(*numbers.columns).to_numpy()
        if found.shape != numbers.shape or not np.allclose(found, numbers, 1e-9, equal_nan=True):
            raise harness.WrongAnswerError("other numbers than pandas'")
    ratios = {
        f"over {peer}": harness.speedup(row, "gpuops", [peer]) for peer in ("pandas", "polars")
    }
    report.add(row | ratios)


def main() -> None:
    """Run the jobs that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=1.5)
    parser.add_argument("--rows", type=harness.count, default="5M", help="default: 5M")
    flags = parser.parse_args()

    ratios = ["over pandas", "over polars"]
    setting = f"Milliseconds for {flags.rows:,} rows, {harness.machine()}"
    report = harness.Report(setting, ["case", "gpuops", "pandas", "polars", *ratios], flags)
    for name in harness.chosen_cases(CASES, flags):
        with tempfile.TemporaryDirectory() as folder:
            getattr(inputs, name)(Path(folder), flags.rows)
            run_case(name, Path(folder), report, flags.seconds)
    if not report.failures:
        means = {
            ratio: statistics.geometric_mean(r[ratio] for r in report.rows) for ratio in ratios
        }
        report.show({"case": "mean", **means})
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
