"""Time every public function beside pandas, pyarrow or NumPy, on inputs that nothing was tuned to.

gpuops runs with its default options. A speedup is the peer's time over ours, and the list at the
end goes from the worst to the best. A call is "slow" if it loses more than 30% and 50 µs.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any

import gpuops
from gpuops.accessors import FallbackWarning
from gpuops.runtime import driver, trace

from . import harness
from .survey_cases import CASES, Case
from .survey_inputs import INPUTS, Data

ALLOWED_FACTOR, ALLOWED_MILLISECONDS = 1.3, 0.05
_TRIAL_ROWS = 1000
_START = """
import time, numpy, pandas, pyarrow
df = pandas.DataFrame({"x": numpy.random.default_rng(0).random(1_000_000), "y": 0})
began = time.perf_counter()
import gpuops.accessors
imported = time.perf_counter()
df.gpu.sort_values("x")
print(imported - began, time.perf_counter() - imported)
"""


def trials(flags: argparse.Namespace) -> Iterator[tuple[dict[str, Any], Case, Data]]:
    """Yield each case of this shard with each input that its peer accepts, size after size."""
    shard, shards = flags.shard
    cases = list(harness.chosen_cases(CASES, flags).items())
    for rows in flags.sizes:
        for at, input_name in enumerate(flags.inputs):
            source = INPUTS[input_name]
            data, trial = Data(source, rows), Data(source, _TRIAL_ROWS)
            for name, case in cases[(shard + at) % shards :: shards]:
                if rows <= source.most_rows and is_accepted(case, trial):
                    yield {"case": name, "input": input_name, "items": rows}, case, data


def is_accepted(case: Case, data: Data) -> bool:
    """Whether the peer has this function for this kind of input."""
    try:
        case.theirs(data)
    except (TypeError, ValueError, NotImplementedError):
        return False
    return True


def length(answer: Any) -> int | None:
    """Return the rows of an answer, or of its first part."""
    answer = answer[0] if isinstance(answer, tuple) else answer
    return len(answer) if hasattr(answer, "__len__") else None


def time_case(row: dict[str, Any], case: Case, data: Data, flags: argparse.Namespace) -> None:
    """Fill in a row. The first call of ours makes the input and loads the kernels."""
    with trace.recording() as recorded:
        case.ours(data)
    row["ran on"] = "+".join(dict.fromkeys(each.where for each in recorded.decisions))
    calls = {"gpuops": partial(case.ours, data), "peer": partial(case.theirs, data)}
    if flags.native:
        calls["native"] = partial(natively, flags.native, case, data)
    if flags.polars and case.polars:
        with contextlib.suppress(Exception):  # Polars lacks it for this dtype.
            case.polars(data)
            calls["polars"] = partial(case.polars, data)
    row |= harness.race(calls, flags.seconds, partial(require_equal_lengths, {}))
    row["speedup"] = harness.speedup(row, "gpuops", ["peer"])
    row["over polars"] = harness.speedup(row, "gpuops", ["polars"])
    allowed = max(row["peer"] * ALLOWED_FACTOR, row["peer"] + ALLOWED_MILLISECONDS)
    row["verdict"] = "slow" if row["gpuops"] > allowed else None


def natively(backend: str, case: Case, data: Data) -> Any:
    """Make our call on one backend, whether or not that is the faster way."""
    with gpuops.options(backend=backend):
        return case.ours(data)


def require_equal_lengths(seen: dict[str, int | None], name: str, answer: Any) -> None:
    """Raise WrongAnswerError unless the peer's answer has as many rows as ours."""
    seen[name] = length(answer)
    if name == "peer" and seen["peer"] != seen["gpuops"]:
        raise harness.WrongAnswerError(f"{seen['gpuops']} rows, not {seen['peer']}")


def warm(flags: argparse.Namespace) -> None:
    """Compile the kernels of every backend, by making each call once."""
    backends = ["cpu"] if driver.why_no_gpu() else ["cpu", "cuda"]
    for _, case, data in trials(flags):
        for backend in backends:
            natively(backend, case, data)


def report_start() -> None:
    """Print what a new process waits for, with an empty kernel cache and then with a filled one."""
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("an empty", "a filled"):
            environment = os.environ | {"GPUOPS_CACHE_DIR": folder}
            output = subprocess.check_output([sys.executable, "-c", _START], env=environment)
            imported, first = map(float, output.split())
            print(f"With {cache} cache: import {imported:.3f} s, first sort {first:.3f} s")


def report_worst(report: harness.Report, shown: int) -> None:
    """Print the speedups from the worst on, leaving out differences too small to matter."""
    rows = sorted((r for r in report.rows if r.get("speedup")), key=lambda r: r["speedup"])
    slow = sum(bool(row["verdict"]) for row in rows)
    print(f"\n{slow} of {len(rows)} calls are slow. From the worst on:\n")
    differing = [row for row in rows if abs(row["gpuops"] - row["peer"]) > ALLOWED_MILLISECONDS]
    for row in differing[:shown]:
        report.show(row)


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.02)
    add = parser.add_argument
    add("--sizes", nargs="+", type=harness.count, default=[1000, 100_000], metavar="ROWS")
    add("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    add("--polars", action="store_true", help="time Polars too, where it has the same call")
    add("--native", choices=["cpu", "cuda"], help="time this backend too, even where it loses")
    add("--start", action="store_true", help="only time the import and the first sort")
    add("--warm", action="store_true", help="only compile the kernels")
    add("--shard", type=lambda text: [*map(int, text.split("/"))], default="0/1", metavar="I/N")
    add("--limit", type=float, default=float("inf"), help="start no call after so many seconds")
    add("--worst", type=int, default=40, help="how many calls the last list shows")
    return parser.parse_args()


def main() -> None:
    """Run the cases, inputs and sizes that the command line chooses."""
    flags = parse_flags()
    warnings.simplefilter("ignore", FallbackWarning)
    if flags.start or flags.warm:
        return report_start() if flags.start else warm(flags)
    versions = (f"{name} {version(name)}" for name in ("pandas", "pyarrow", "numpy"))
    setting = f"Milliseconds on {harness.machine()}; {', '.join(versions)}"
    extras = ["native"] * bool(flags.native) + ["polars", "over polars"] * flags.polars
    columns = ["case", "input", "items", "gpuops", "peer", "speedup", *extras, "ran on", "verdict"]
    report = harness.Report(setting, columns, flags)
    deadline = time.monotonic() + flags.limit
    for row, case, data in trials(flags):
        if time.monotonic() > deadline:
            print("Stopped at the time limit.")
            break
        with report.attempt(row, "gpuops"):
            time_case(row, case, data, flags)
        report.add(row)
    report_worst(report, flags.worst)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
