"""Everyday calls on made-up data. Running them puts their kernels in the cache."""

import contextlib
import functools
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..device.reduce import reduce
from ..device.scan import inclusive_scan
from ..device.select import select
from ..device.sort import argsort, sort
from ..emulator.gpu import EmulatedGpu
from ..runtime import options
from ..runtime.launch import driver
from ..table.groupby.aggregate import FUSED_ROWS
from . import compute
from .pandas.scans import scan_parquet

_KEYS = ("few", "many", "sparse", "real", "time", "text")
_AGGREGATES = ("sum", "mean", "min", "max", "count", "std")
# Large inputs take other kernels than small ones. On the emulator, less is large.
_ROWS = {
    "cpu": (2_000, 2_000_000),
    "cuda": (2_000, 300_000, 5_000_000),
    "emulated": (100, 10_000, 40_000, FUSED_ROWS),
}
_MOST_PROCESSES = 4
_SCANNED_ROWS = 20_000  # Longer files take the same kernels.


def fill_cache(emulated_kilobytes: int) -> Iterator[str]:
    """Make the calls on each backend, in several processes, and yield a line as each is done.

    Args:
        emulated_kilobytes: The shared memory of the GPU to emulate, or 0 to use a real one.
    """
    gpu = "emulated" if emulated_kilobytes else "cuda"
    targets = ["cpu"] if options.backend() == "cpu" else [gpu, "cpu"]
    names = everyday_calls(sample_frame(1))
    jobs = [(target, rows, name) for target in targets for rows in _ROWS[target] for name in names]
    run = functools.partial(_make_call, options.overrides(), emulated_kilobytes)
    processes = min(options.cpu_threads(), _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(run, *zip(*jobs, strict=True))


def _make_call(settings: dict[str, Any], kilobytes: int, target: str, rows: int, name: str) -> str:
    call, began = _calls_on(rows)[name], time.perf_counter()
    settings |= {"backend": "cpu" if target == "cpu" else "cuda", "fallback": "error"}
    gpu = _compiling_for(kilobytes) if target == "emulated" else contextlib.nullcontext()
    with options.options(**settings), gpu:
        call()
    return f"{target:<9}{rows:>10,} rows  {name:<20}{time.perf_counter() - began:5.1f} s"


@functools.lru_cache(maxsize=1)
def _calls_on(rows: int) -> dict[str, Callable[[], Any]]:
    return everyday_calls(sample_frame(rows))


@contextlib.contextmanager
def _compiling_for(shared_kilobytes: int) -> Iterator[None]:
    """Find out on the emulator which kernels the block launches, and compile those to PTX."""
    gpu = EmulatedGpu(shared_kilobytes << 10)
    with driver.standing_in(gpu):
        yield
    for kernel in gpu.loaded:
        driver.ptx_for(*kernel)


def sample_frame(rows: int) -> pd.DataFrame:
    """Return a column for each kind of key that takes its own path through the kernels."""
    random = np.random.default_rng(0)
    many = random.integers(0, max(rows // 20, 1), rows)
    return pd.DataFrame(
        {
            "few": random.integers(0, 100, rows),
            "many": many,
            "sparse": random.integers(0, 1 << 62, max(rows // 20, 1))[many],
            "real": random.normal(size=rows),
            "time": random.integers(1 << 50, 1 << 51, rows).view("M8[us]"),
            "text": pd.array(pa.array(many * 7919).cast(pa.large_string()), "str"),
        }
    )


def everyday_calls(frame: Any) -> dict[str, Callable[[], Any]]:
    """Return calls on a `sample_frame`, by name, through pandas, Arrow, plans and primitives."""
    table, lookup = pa.table(frame), frame[["many", "real"]].drop_duplicates("many")
    real, many = frame["real"].to_numpy(), frame["many"].to_numpy()

    def aggregate(key: Any, values: str = "real") -> Any:
        return [frame.gpu.groupby(key)[values].agg(name) for name in _AGGREGATES]

    def pipeline() -> Any:
        totals = frame.gpu.lazy().query("real > 0").groupby("many").agg(total=("real", "sum"))
        return totals.sort_values("total").collect()

    def scan() -> Any:
        with tempfile.NamedTemporaryFile() as file:
            pq.write_table(table[:_SCANNED_ROWS], file.name)
            return scan_parquet(file.name).collect()

    return {
        **{f"sort by {key}": functools.partial(frame.gpu.sort_values, key) for key in _KEYS},
        "sort by two keys": lambda: frame.gpu.sort_values(["few", "many"]),
        **{f"group by {key}": functools.partial(aggregate, key) for key in ("few", "many")},
        "group integers": lambda: aggregate("few", "many"),
        "group by sparse": lambda: frame.gpu.groupby("sparse")["real"].sum(),
        "group by text": lambda: frame.gpu.groupby("text")["real"].sum(),
        "group by two keys": lambda: frame.gpu.groupby(["few", "many"])["real"].sum(),
        "group median": lambda: frame.gpu.groupby("many")["real"].median(),
        "filter": lambda: frame.gpu.filter(real > 0),
        "query": lambda: frame.gpu.query("real > 0 and few < 50"),
        "top rows": lambda: frame.gpu.nlargest(10, "real"),
        "drop duplicates": lambda: frame.gpu.drop_duplicates(["few", "many"]),
        "merge": lambda: frame.gpu.merge(lookup, on="many"),
        "pipeline": pipeline,
        "scan Parquet": scan,
        "Arrow sort": lambda: compute.sort_indices(table, sort_keys=[("real", "ascending")]),
        "Arrow group": lambda: compute.group_by(table, "many").aggregate([("real", "sum")]),
        "primitive sort": lambda: [sort(real), sort(many), argsort(real), argsort(many)],
        "primitive sum": lambda: [reduce(real), reduce(many), inclusive_scan(many)],
        "primitive select": lambda: select(real, real > 0),
    }
