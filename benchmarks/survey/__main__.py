"""Time every public function beside pandas, pyarrow, Dask or NumPy, on varied inputs.

gpuops runs with its default options. A speedup is the fastest peer's time over ours, and the list
at the end goes from the worst to the best. A call is "slow" if it loses more than 30% and 50 µs to
the library that it stands in for.

Where a call runs was tuned to the default inputs. Nothing was tuned to those of `--held-out`.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import partial
from importlib.metadata import version
from typing import Any

import gpuops
import gpuops.accessors
from gpuops.runtime import trace
from gpuops.runtime.launch import driver

from .. import harness
from .answers import Digest, digest, require_same
from .cases import CASES, UNORDERED, Case
from .inputs import HELD_OUT, INPUTS, TUNED_TO, Data

ALLOWED_FACTOR, ALLOWED_MILLISECONDS = 1.3, 0.05
_SAMPLE_SHARE = 100
_START = """
import time, numpy, pandas, pyarrow
df = pandas.DataFrame({"x": numpy.random.default_rng(0).random(1_000_000), "y": 0})
began = time.perf_counter()
import gpuops.accessors
imported = time.perf_counter()
df.gpu.sort_values("x")
print(imported - began, time.perf_counter() - imported)
"""


def trials(flags: argparse.Namespace) -> Iterator[tuple[dict[str, Any], Data, Data]]:
    """Yield a row for each case of this shard with each input that its peer accepts.

    With it come the input, and a sample of that kind.
    """
    shard, shards = flags.shard
    cases = list(harness.chosen_cases(CASES, flags).items())
    for rows in flags.sizes:
        for at, input_name in enumerate(flags.inputs):
            source = INPUTS[input_name]
            data, sample = Data(source, rows), Data(source, max(rows // _SAMPLE_SHARE, 1000))
            for name, case in cases[(shard + at) % shards :: shards]:
                if rows <= source.most_rows and is_accepted(case, sample):
                    yield {"case": name, "input": input_name, "items": rows}, data, sample


def is_accepted(case: Case, data: Data) -> bool:
    """Whether the library has this function for this kind of input."""
    try:
        for call in filter(None, [case.expected, case.theirs]):
            call(data)
    except (TypeError, ValueError, AttributeError, NotImplementedError):
        return False
    return True


def time_case(row: dict[str, Any], data: Data, sample: Data, flags: argparse.Namespace) -> None:
    """Fill in a row. A first call of each of ours makes the input and loads the kernels."""
    case = CASES[row["case"]]
    calls = {"gpuops": partial(case.ours, data)}
    calls |= {backend: partial(natively, backend, case, data) for backend in flags.native}
    with setting_of(case):
        with trace.recording() as recorded:
            calls["gpuops"]()
        for backend in flags.native:
            calls[backend]()
        ours = timeit.timeit(calls["gpuops"], number=1)
    row["ran on"] = "+".join(dict.fromkeys(each.where for each in recorded.decisions))
    peers = in_polars(row["case"], data, sample) if flags.polars else {}
    predicted = timeit.timeit(partial(case.theirs, sample), number=1) * data.rows / sample.rows
    # Dask's fixed costs are most of a sample's time, and so would be counted many times.
    if predicted < max(flags.patience, 3 * ours) or row["case"].startswith("dask."):
        peers["library"] = partial(case.theirs, data)
    race = partial(harness.race, seconds=flags.seconds, check=partial(check, row["case"], data, []))
    with setting_of(case):
        row |= race(calls if case.is_installed else calls | peers)
    if case.is_installed:  # Plain pandas cannot take turns with that.
        row |= race(peers)
    row["speedup"] = harness.speedup(row, "gpuops", ["library", "polars"])
    if theirs := row.get("library"):
        allowed = max(theirs * ALLOWED_FACTOR, theirs + ALLOWED_MILLISECONDS)
        row["verdict"] = "slow" if row["gpuops"] > allowed else None


@contextlib.contextmanager
def setting_of(case: Case) -> Iterator[None]:
    """Install gpuops for a while, if our call needs that."""
    if case.is_installed:
        gpuops.accessors.install()
    try:
        yield
    finally:
        gpuops.accessors.uninstall()


def in_polars(name: str, data: Data, sample: Data) -> dict[str, Any]:
    """Return Polars' call, with its input made, if it has one for this kind of input."""
    from polars.exceptions import PanicException, PolarsError

    from .in_polars import POLARS

    name = name.replace("installed.", "pandas.")
    with contextlib.suppress(KeyError, TypeError, PolarsError, PanicException):
        POLARS[name](sample)
        _ = data.polars, data.lookup_polars, data.masks_polars
        return {"polars": partial(POLARS[name], data)}
    return {}


def natively(backend: str, case: Case, data: Data) -> Any:
    """Make our call on one backend, whether or not that is the faster way."""
    with gpuops.options(backend=backend):
        return case.ours(data)


def check(case: str, data: Data, ours: list[Digest], name: str, answer: Any) -> None:
    """Keep our answers until the library's comes, and then compare each with it."""
    if name == "library":
        is_ordered = not any(fnmatch(case, pattern) for pattern in UNORDERED)
        if expected := CASES[case].expected:
            answer = expected(data)
        for each in ours:
            require_same(each, digest(answer), is_ordered=is_ordered)
    elif name != "polars":
        ours.append(digest(answer))


def warm(flags: argparse.Namespace) -> None:
    """Compile the kernels of every backend, by making each call once."""
    backends = ["cpu"] if driver.why_no_gpu() else ["cpu", "cuda"]
    for row, data, _ in trials(flags):
        for backend in backends:
            with setting_of(case := CASES[row["case"]]):
                natively(backend, case, data)


def report_start() -> None:
    """Print what a new process waits for, with an empty kernel cache and then with a filled one."""
    with tempfile.TemporaryDirectory() as folder:
        for cache in ("an empty", "a filled"):
            environment = os.environ | {"GPUOPS_CACHE_DIR": folder, "GPUOPS_COMPILE": "now"}
            output = subprocess.check_output([sys.executable, "-c", _START], env=environment)
            imported, first = map(float, output.split())
            print(f"With {cache} cache: import {imported:.3f} s, first sort {first:.3f} s")


def report_worst(report: harness.Report, shown: int) -> None:
    """Print the speedups from the worst on, leaving out differences too small to matter."""
    rows = sorted((r for r in report.rows if r.get("speedup")), key=lambda r: r["speedup"])
    slow = sum(bool(row.get("verdict")) for row in rows)
    print(f"\n{slow} of {len(rows)} calls are slow. From the worst on:\n")
    differing = [r for r in rows if r["gpuops"] * abs(1 - r["speedup"]) > ALLOWED_MILLISECONDS]
    for row in differing[:shown]:
        report.show(row)


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.02)
    add = parser.add_argument
    add("--sizes", nargs="+", type=harness.count, default=[1000, 100_000], metavar="ROWS")
    add("--inputs", nargs="+", choices=INPUTS, default=list(TUNED_TO))
    held_out = {"dest": "inputs", "action": "store_const", "const": list(HELD_OUT)}
    add("--held-out", **held_out, help=f"take the inputs that nothing was tuned to: {[*HELD_OUT]}")
    add("--polars", action="store_true", help="time Polars too, where it has the same call")
    add("--native", nargs="+", choices=["cpu", "cuda"], default=[], help="time these backends too")
    add("--patience", type=float, default=1, help="seconds past which a slow library is left out")
    add("--start", action="store_true", help="only time the import and the first sort")
    add("--warm", action="store_true", help="only compile the kernels")
    add("--shard", type=lambda text: [*map(int, text.split("/"))], default="0/1", metavar="I/N")
    add("--limit", type=float, default=float("inf"), help="start no call after so many seconds")
    add("--worst", type=int, default=40, help="how many calls the last list shows")
    return parser.parse_args()


def main() -> None:
    """Run the cases, inputs and sizes that the command line chooses."""
    flags = parse_flags()
    warnings.simplefilter("ignore")
    if flags.start or flags.warm:
        return report_start() if flags.start else warm(flags)
    versions = (f"{name} {version(name)}" for name in ("pandas", "pyarrow", "numpy"))
    setting = f"Milliseconds on {harness.machine()}; {', '.join(versions)}; "
    setting += f"held-out inputs: {', '.join(n for n in flags.inputs if n in HELD_OUT) or 'none'}"
    times = ["gpuops", *flags.native, "library", *["polars"] * flags.polars]
    columns = ["case", "input", "items", *times, "speedup", "ran on", "verdict"]
    report = harness.Report(setting, columns, flags)
    deadline = time.monotonic() + flags.limit
    for row, data, sample in trials(flags):
        if time.monotonic() > deadline:
            print("Stopped at the time limit.")
            break
        with report.attempt(row, "gpuops"):
            time_case(row, data, sample, flags)
        report.add(row)
    report_worst(report, flags.worst)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
