"""Time sort, filter, groupby and join with and without a limit on GPU memory.

The limit is a share of the size of the frame. The results with and without it must agree.
"""

import sys
from functools import partial

import pandas as pd

import gpuops

from . import frame_data, harness
from .frame_cases import CASES as FRAME_CASES
from .frame_engines import ENGINES
from .frames import TOLERANCE, where_it_ran

NAMES = ["sort-float", "filter-query", "groupby-100", "groupby-200k", "join", "plan"]
CASES = {name: FRAME_CASES[name] for name in NAMES}


def check(limited: pd.DataFrame, unlimited: pd.DataFrame, *, is_rounded: bool) -> None:
    """Raise WrongAnswerError unless the two agree: exactly, except for sums of floats."""
    if limited.equals(unlimited):
        return
    if not is_rounded:
        raise harness.WrongAnswerError("the rows differ")
    try:
        pd.testing.assert_frame_equal(limited, unlimited, rtol=TOLERANCE, atol=TOLERANCE)
    except AssertionError as error:
        raise harness.WrongAnswerError(str(error)) from None


def main() -> None:
    """Run the cases that the command line chooses."""
    parser = harness.argument_parser(__doc__, NAMES, seconds=0.2)
    parser.add_argument("--rows", type=harness.count, default="20M", help="default: 20M")
    parser.add_argument("--share", type=float, default=0.1, help="of the frame; default: 0.1")
    flags = parser.parse_args()

    engine = ENGINES["gpuops"]
    tables = engine.load(frame_data.numbers(flags.rows))
    limit = int(tables.facts.memory_usage().sum() * flags.share)
    setting = (
        f"Milliseconds for {flags.rows:,} rows, with a limit of {limit / 1e6:,.0f} MB, "
        f"{harness.machine()}"
    )
    columns = ["case", "unlimited", "limited", "slowdown", "with the limit it ran on"]
    report = harness.Report(setting, columns, flags)
    for name, case in harness.chosen_cases(CASES, flags).items():
        row, call = {"case": name}, partial(engine.run, case, tables)
        with report.attempt(row, "limited"):
            row["unlimited"], expected = harness.measure(call, flags.seconds, compiles=True)
            with gpuops.options(device_memory_limit=limit, fallback="error"):
                row["limited"], answer = harness.measure(call, flags.seconds, compiles=True)
                row[columns[-1]] = where_it_ran(call)
            check(answer, expected, is_rounded=bool(case.grouped_by))
            row["slowdown"] = row["limited"] / row["unlimited"]
            del answer, expected
        report.add(row)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
