"""Time `.gpu` on a Dask DataFrame beside plain Dask, on one LocalCluster, and check the answers.

The data is made on the workers and persisted. A time is that of persisting the result. Each
side has a first run that is not counted, and is timed with only the input in the workers' memory.
"""

import argparse
import functools
import gc
import logging
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd

import gpuops.accessors.dask  # noqa: F401
from gpuops.runtime import capacity

from . import harness


def partition(number: int, rows: int, groups: int) -> pd.DataFrame:
    """Make one partition: a key, two floats and each row's number."""
    random = np.random.default_rng(number)
    index = pd.RangeIndex(number * rows, (number + 1) * rows)
    columns = {
        "key": random.integers(groups, size=rows),
        "x": random.random(rows),
        "y": random.random(rows),
        "row": index.to_numpy(),
    }
    return pd.DataFrame(columns, index)


def check_groups(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    """Compare the aggregates with Dask's."""
    try:
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)
    except AssertionError as error:
        raise harness.WrongAnswerError(error) from None


def digest(rows: pd.DataFrame) -> pd.DataFrame:
    """Describe a sorted partition: its ends, whether it is in stable order, and a sum of hashes."""
    x, row = rows.x.to_numpy(), rows.row.to_numpy()
    is_stable = ((x[1:] > x[:-1]) | ((x[1:] == x[:-1]) & (row[1:] > row[:-1]))).all()
    hashes = pd.util.hash_pandas_object(rows).to_numpy().sum()
    found = {"first": x[:1], "last": x[-1:], "stable": is_stable, "rows": len(x), "hashes": hashes}
    return pd.DataFrame(found)


def digests(rows: Any) -> pd.DataFrame:
    """Fetch the digest of each partition."""
    return rows.map_partitions(digest, meta=digest(partition(0, 1, 1))[:0]).compute()


def check_order(got: pd.DataFrame, want: pd.DataFrame) -> None:
    """Check that the rows are Dask's, and in order within and across the partitions."""
    totals = [each[["rows", "hashes"]].to_numpy(np.uint64).sum(axis=0) for each in (got, want)]
    in_order = (
        got.stable.all() and (got["first"].to_numpy()[1:] >= got["last"].to_numpy()[:-1]).all()
    )
    if not in_order or not np.array_equal(*totals):
        raise harness.WrongAnswerError("the rows are out of order, or are not Dask's")


class Case(NamedTuple):
    """A job, given a Dask DataFrame or its `.gpu`, and the speedup that it should reach.

    `answer` fetches as much of a result as `check` needs.
    """

    job: Callable[[Any], Any]
    answer: Callable[[Any], pd.DataFrame]
    check: Callable[[pd.DataFrame, pd.DataFrame], None]
    target: float


CASES = {
    "groupby": Case(
        lambda on: on.groupby("key", sort=True).agg({"x": "sum", "y": "mean"}),
        lambda groups: groups.compute(),
        check_groups,
        3.0,
    ),
    "sort": Case(lambda on: on.sort_values("x"), digests, check_order, 1.0),
}


def persisted(lazy: Any) -> Any:
    """Compute a collection, and leave it on the workers."""
    result = lazy.persist()
    distributed.wait(result)
    for future in distributed.futures_of(result):
        if future.status == "error":
            future.result()
    return result


def timed(case: Case, on: Any, seconds: float) -> tuple[float, pd.DataFrame]:
    """Return the median milliseconds of the runs that fit `seconds`, and the answer.

    The first run is not counted. In it the workers import what they need, and load any kernels.
    """
    client, times, answer = distributed.get_client(), [], None
    while answer is None:
        start = time.perf_counter()
        result = persisted(case.job(on))
        times.append(time.perf_counter() - start)
        if len(times) > 1 and sum(times[1:]) >= seconds:
            answer = case.answer(result)
        # A result that stayed would answer the next run, or take memory from the other side.
        keys = {future.key for future in distributed.futures_of(result)}
        del result
        gc.collect()
        while keys & client.who_has().keys():
            time.sleep(0.01)
    return statistics.median(times[1:]) * 1e3, answer


def run(flags: argparse.Namespace) -> bool:
    """Run the chosen cases on the current cluster. Return whether all went well."""
    make = functools.partial(dd.from_map, partition, groups=flags.groups, meta=partition(0, 0, 1))
    size = flags.rows // flags.partitions
    frame = persisted(make(range(flags.partitions), rows=size))
    setting = (
        f"Milliseconds for {size * flags.partitions:,} rows in {flags.partitions} partitions, "
        f"{flags.groups:,} groups; {flags.workers} workers of {flags.threads} threads; "
        f"dask {distributed.__version__}, pandas {pd.__version__}"
    )
    report = harness.Report(setting, ["case", "gpuops", "dask", "speedup", "target"], flags)
    for name, case in harness.chosen_cases(CASES, flags).items():
        row: dict[str, Any] = {"case": name, "target": case.target}
        with report.attempt(row, "gpuops"):
            row["gpuops"], ours = timed(case, frame.gpu, flags.seconds)
            row["dask"], theirs = timed(case, frame, flags.seconds)
            case.check(ours, theirs)
        report.add(row | {"speedup": harness.speedup(row, "gpuops", ["dask"])})
    return not report.failures


def main() -> None:
    """Start the cluster and run."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=2)
    add = parser.add_argument
    add("--rows", type=harness.count, default="100M")
    add("--groups", type=harness.count, default="1M")
    add("--workers", type=int, default=min(4, capacity.cores()), help="processes")
    add("--partitions", type=int, default=16)
    flags = parser.parse_args()
    flags.threads = max(capacity.cores() // flags.workers, 1)
    local = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    with (
        distributed.LocalCluster(
            n_workers=flags.workers, threads_per_worker=flags.threads, **local
        ) as cluster,
        distributed.Client(cluster),
    ):
        succeeded = run(flags)
    sys.exit(not succeeded)


if __name__ == "__main__":
    main()
