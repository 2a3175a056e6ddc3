"""Time the primitives beside CUB, on the same arrays in GPU memory.

Both are timed by the wall clock, up to a synchronise. gpuops' time is the whole public call, with
its checks and allocations. CUB gets its output and scratch beforehand, and leaves the length of
its result on the GPU. Calls are repeated, so gpuops prepares those that it can, unless told not to.
"% of copy" is gpuops' input and output bytes per second, as a share of the bytes that a plain copy
reads and writes per second.
"""

import argparse
import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy

from gpuops.device.calling import prepared

from . import cub, harness
from .primitive_cases import CASES, Arrays, Trial
from .primitive_data import DISTRIBUTIONS, random_words

COLUMNS = ["case", "keys", "items", "gpuops", "CUB", "speedup", "target", "% of copy"]
TARGET_SIZE = 100_000_000


def measure(call: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Return the median milliseconds until the GPU has finished a call, and the call's answer."""
    synchronize = cupy.cuda.runtime.deviceSynchronize

    def finished_call() -> Any:
        answer = call()
        synchronize()
        return answer

    # The first call compiles or loads kernels, and waits for whatever made its input.
    return harness.measure(finished_call, seconds, compiles=True)


def copy_bandwidth() -> float:
    """Measure the bytes read and written per millisecond by a copy within GPU memory."""
    source = random_words(TARGET_SIZE, seed=0)
    target = cupy.empty_like(source)
    milliseconds, _ = measure(lambda: cupy.copyto(target, source), seconds=0.05)
    return 2 * source.nbytes / milliseconds


def check(trial: Trial, answer: Arrays) -> None:
    """Raise WrongAnswerError unless gpuops' results are those of CUB's last call."""
    for place, (ours, theirs) in enumerate(zip(answer, trial.expected(), strict=True)):
        if ours.shape != theirs.shape:
            raise harness.WrongAnswerError(f"result {place}: {ours.shape}, not {theirs.shape}")
        if trial.rounds and ours.dtype.kind == "f":
            right = cupy.abs(ours - theirs) <= 1e-9 * cupy.abs(theirs)
        else:
            right = ours == theirs
        if not right.all():
            wrong = cupy.flatnonzero(~right)
            raise harness.WrongAnswerError(
                f"result {place}: {len(wrong):,} items differ, the first at {wrong[0]}"
            )


def run_trial(
    trial: Trial, library: cub.Cub, row: dict[str, Any], flags: argparse.Namespace
) -> int:
    """Enter both sides' times in the row, check the answer, and return the bytes in and out."""
    row["CUB"] = min(
        measure(library.prepare(name, *trial.arguments), flags.seconds)[0]
        for name in trial.algorithms
    )
    row["gpuops"], answer = measure(trial.ours, flags.seconds)
    parts = answer if isinstance(answer, tuple) else (answer,)
    results = tuple(cupy.asarray(part).ravel() for part in parts)
    check(trial, results)
    return sum(array.nbytes for array in trial.inputs + results)


def main() -> None:
    """Run the cases, sizes and distributions that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.05)
    add = parser.add_argument
    add("--sizes", nargs="+", type=harness.count, default=[TARGET_SIZE], help="such as 10k 1M 1B")
    add("--keys", nargs="+", choices=DISTRIBUTIONS, default=["random"])
    add("--library", type=Path, help="cub_calls.cu already compiled; else nvcc builds it")
    add("--unprepared", action="store_true", help="time calls as if each had a new length")
    flags = parser.parse_args()
    if flags.unprepared:
        vars(prepared)["_prepare"] = lambda *_: None
    if not all(0 < size <= cub.MOST_ITEMS for size in flags.sizes):
        parser.error(f"--sizes must be from 1 to {cub.MOST_ITEMS:,}")
    cases = harness.chosen_cases(CASES, flags)

    library = cub.Cub(flags.library or cub.build())
    bandwidth = copy_bandwidth()
    gpu = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
    setting = f"Milliseconds on {gpu}, copying {bandwidth / 1e6:,.0f} GB/s; CUB {library.version}"
    report = harness.Report(setting, COLUMNS, flags)

    for size, (name, case) in itertools.product(flags.sizes, cases.items()):
        for keys in [case.only] if case.only else flags.keys:
            row: dict[str, Any] = {"case": name, "keys": keys, "items": size}
            if case.target and size == TARGET_SIZE and keys == (case.only or "random"):
                row["target"] = f"{case.target:g}"
            with report.attempt(row, "gpuops"):
                moved = run_trial(case.trial(size, keys), library, row, flags)
                row["speedup"] = harness.speedup(row, "gpuops", ["CUB"])
                row["% of copy"] = 100 * moved / row["gpuops"] / bandwidth
            report.add(row)
            # Blocks split up by earlier rows would leave no room for the largest sizes.
            cupy.get_default_memory_pool().free_all_blocks()
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
