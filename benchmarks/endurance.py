"""Check that a long run leaks nothing, and that time and memory grow in step with the input."""

import contextlib
import functools
import gc
import itertools
import sys
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc

import gpuops
from gpuops.accessors.warmup import everyday_calls, sample_frame
from gpuops.runtime import options
from gpuops.runtime.launch import driver
from gpuops.runtime.memory.gpu import Gpu

from .harness import Report, argument_parser, chosen_cases, count, measure

COLUMNS = ["case", "operation", "items", "ms", "ms at 10x", "growth", "MB", "MB at 10x", "verdict"]
# Ten times the input may cost this many times as much: it also falls out of the caches.
MOST_GROWTH = {"ms": 30, "MB": 15}
NOISE = {"ms": 20, "MB": 16}
ALLOWED_DRIFT = {"host MB": 32, "Arrow MB": 1, "device MB": 0, "threads": 0, "files": 0}

_counting_pools = []  # A pool must outlive its buffers.


def keyed(keys: Any) -> pd.DataFrame:
    """Return a frame with a float beside each key."""
    return pd.DataFrame({"key": keys, "value": np.random.default_rng(0).random(len(keys))})


def shuffled(rows: int) -> np.ndarray:
    """Return each number below `rows` once."""
    return np.random.default_rng(1).permutation(rows)


def prefixed(rows: int) -> pd.DataFrame:
    """Return strings that differ only after 1,000 characters."""
    tails = pa.array(shuffled(rows) // 3).cast(pa.string())
    return keyed(pd.array(pc.binary_join_element_wise("x" * 1000, tails, ""), "str"))


def one_long(nbytes: int) -> pd.DataFrame:
    """Return one long string among short ones."""
    return keyed(pd.array(["b", "x" * nbytes, "a", "y"] + ["c", "d"] * 5000, "str"))


def wide(columns: int) -> pd.DataFrame:
    """Return a thousand rows of many columns."""
    others = pd.DataFrame(np.ones((1000, columns))).add_prefix("c")
    return pd.concat([keyed(shuffled(1000) // 10), others], axis=1)


# Each takes the larger of the two sizes as a function of --rows, and makes a frame of a size.
SHAPES: dict[str, tuple[Callable[[int], int], Callable[[int], pd.DataFrame]]] = {
    "usual": (lambda rows: rows, lambda size: keyed(shuffled(size) % 1000)),
    "one-group": (lambda rows: rows, lambda size: keyed(np.zeros(size, np.int64))),
    "all-distinct": (lambda rows: rows, lambda size: keyed(shuffled(size) * 1_000_003)),
    "high-bits": (lambda rows: rows, lambda size: keyed(shuffled(size) // 8 << 40)),
    "common-prefix": (lambda rows: rows // 50, prefixed),
    "one-long-string": (lambda rows: 100_000_000, one_long),
    "many-columns": (lambda rows: 5000, wide),
}
OPERATIONS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "sort": lambda frame: frame.gpu.sort_values("key"),
    "sum": lambda frame: frame.gpu.groupby("key").sum(),
    "median": lambda frame: frame.gpu.groupby("key")["value"].median(),
    "dedupe": lambda frame: frame.gpu.drop_duplicates("key"),
    "filter": lambda frame: frame.gpu.query("value > 0.2"),
}


def gpu_in_use() -> Gpu | None:
    """Return the GPU that calls may run on, if there is one."""
    is_used = options.backend() != "cpu" and driver.why_no_gpu() is None
    return driver.current_gpu() if is_used else None


def peak_megabytes(call: Callable[[], Any]) -> float:
    """Return the most that one call's large host arrays took, plus the most for device arrays."""
    usual, gpu, on_device = pa.default_memory_pool(), gpu_in_use(), [0]
    counting = pa.proxy_memory_pool(usual)
    _counting_pools.append(counting)
    with contextlib.ExitStack() as undo:
        pa.set_memory_pool(counting)
        undo.callback(pa.set_memory_pool, usual)
        if gpu is not None:
            allocate, before = gpu.allocate, gpu.used_bytes()

            def noting(nbytes: int) -> Any:
                on_device.append(gpu.used_bytes() - before + nbytes)
                return allocate(nbytes)

            undo.enter_context(mock.patch.object(gpu, "allocate", noting))
        call()
    return (counting.max_memory() + max(on_device)) / 1e6


def check_growth(name: str, flags: Any, report: Report) -> None:
    """Run each operation at one size and at ten times that."""
    larger, make = SHAPES[name]
    size = larger(flags.rows) // 10
    frames = {"": make(size), " at 10x": make(10 * size)}
    for operation, run in OPERATIONS.items():
        row: dict[str, Any] = {"case": name, "operation": operation, "items": size}
        with report.attempt(row, "verdict"):
            for suffix, frame in frames.items():
                call = functools.partial(run, frame)
                row[f"ms{suffix}"] = measure(call, flags.seconds, compiles=True)[0]
                row[f"MB{suffix}"] = peak_megabytes(call)
            row["growth"], row["verdict"] = row["ms at 10x"] / row["ms"], "ok"
            for unit, factor in MOST_GROWTH.items():
                if row[f"{unit} at 10x"] > factor * row[unit] + NOISE[unit]:
                    raise AssertionError(f"{unit} grew more than {factor} times")
        report.add(row)


def resources() -> dict[str, float]:
    """Return what the process holds."""
    gc.collect()
    process, gpu = psutil.Process(), gpu_in_use()
    return {
        "host MB": process.memory_info().rss / 1e6,
        "Arrow MB": pa.total_allocated_bytes() / 1e6,
        "device MB": gpu.used_bytes() / 1e6 if gpu else 0,
        "threads": process.num_threads(),
        "files": process.num_fds(),
    }


def soak(flags: Any) -> bool:
    """Make many mixed calls, and tell whether all resources stayed flat after the first tenth."""
    frames = map(sample_frame, (1000, flags.soak_rows))
    calls = [call for frame in frames for call in everyday_calls(frame).values()]
    stream, readings = itertools.cycle(calls), []
    for number in (max(flags.calls // 10, 2 * len(calls)), flags.calls):
        for call in itertools.islice(stream, number):
            call()
        readings.append(resources())
    before, after = readings
    leaks = [name for name, most in ALLOWED_DRIFT.items() if after[name] - before[name] > most]
    print(f"\nBefore and after {flags.calls:,} calls:")
    for name in before:
        print(f"{name:<10}{before[name]:9.1f}{after[name]:9.1f}", "LEAKS" if name in leaks else "")
    return not leaks


def main() -> int:
    """Run the chosen checks on the backend that GPUOPS_BACKEND names."""
    cases = dict.fromkeys([*SHAPES, "soak"])
    parser = argument_parser(__doc__, list(cases), seconds=0)
    parser.add_argument("--rows", type=count, default="5M", help="the larger of the two sizes")
    parser.add_argument("--calls", type=count, default="10k", help="the length of the soak")
    parser.add_argument("--soak-rows", type=count, default="40k", help="its larger frame")
    flags = parser.parse_args()
    chosen, report = chosen_cases(cases, flags), Report(options.backend(), COLUMNS, flags)
    with gpuops.options(fallback="error"):
        for name in filter(SHAPES.__contains__, chosen):
            check_growth(name, flags, report)
        is_flat = "soak" not in chosen or soak(flags)
    return 0 if is_flat and not report.failures else 1


if __name__ == "__main__":
    sys.exit(main())
