"""Time TPC-H's 22 queries beside DuckDB, Polars and cuDF, from Parquet and from memory.

Every engine casts decimals to float64 and dates to timestamps, and every answer is checked
against DuckDB's. A time runs from writing the query to having its result on the host.
"""

import statistics
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gpuops

from .. import harness
from . import eager, engines
from .engines import Runner
from .queries import QUERIES
from .tables import Tables, generator, tables_of

SOURCES = ["persisted", "parquet"]
EAGER = ["cudf", "pandas"]
RIVALS = ["duckdb", "polars", "polars-streaming"]


def refusal(run: Runner, query: str, expected: Any) -> str | None:
    """Return why a query cannot run wholly on gpuops' kernels. If it can, check that answer too."""
    try:
        with gpuops.options(fallback="error"):
            engines.check(run(query), expected)
    except gpuops.UnsupportedError as error:
        return str(error)
    return None


def time_query(
    query: str, source: str, runners: dict[str, Runner], report: harness.Report, seconds: float
) -> dict[str, Any]:
    """Return a query's row of the report."""
    row: dict[str, Any] = {"case": f"{query}-{source}"}
    expected = runners["duckdb"](query)
    for engine, run in runners.items():
        with report.attempt(row, engine):
            call = partial(run, query)
            row[engine], answer = harness.measure(call, seconds, compiles=engine == "gpuops")
            engines.check(answer() if engine in EAGER else answer, expected)
    row["answer"] = "right" if isinstance(row["gpuops"], float) else row["gpuops"]
    with report.attempt(row, "native"):
        cause = refusal(runners["gpuops"], query, expected)
        row["native"] = "yes" if cause is None else f"no: {cause}"
    row["speedup"] = harness.speedup(row, "gpuops", RIVALS)
    row["over cudf"] = harness.speedup(row, "gpuops", ["cudf"])
    return row


def time_source(source: str, queries: list[str], tables: Tables, report: harness.Report) -> None:
    """Report each query on one kind of source, and the geometric means of the speedups."""
    flags, persisted = report.flags, source == "persisted"
    runners = {
        "gpuops": engines.in_gpuops(tables, persisted=persisted),
        "duckdb": engines.in_duckdb(tables, persisted=persisted),
    }
    if "polars" in flags.peers:
        runners |= engines.in_polars(tables, persisted=persisted)
    for library in filter(flags.peers.__contains__, EAGER):
        site = flags.cudf_site if library == "cudf" else None
        runners[library] = eager.in_library(library, site, tables, persisted=persisted)
    for query in queries:
        report.add(time_query(query, source, runners, report, flags.seconds))
    means: dict[str, Any] = {"case": f"geometric mean, {source}"}
    for column in "speedup", "over cudf":
        ratios = [row[column] for row in report.rows[-len(queries) :]]
        means[column] = statistics.geometric_mean(ratios) if all(ratios) else None
    report.add(means)


def main() -> None:
    """Make the tables, and run the queries that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(QUERIES), seconds=0.5)
    add = parser.add_argument
    add("--scale", default="10", help="the scale factor; default: 10")
    add("--tpchgen", default=generator() or "tpchgen-cli", help="the path of the generator")
    add("--data", type=Path, help="keep the files under this folder, for next time")
    add("--sources", nargs="+", choices=SOURCES, default=SOURCES)
    add("--peers", nargs="*", choices=["polars", *EAGER], default=["polars"], help="beside DuckDB")
    add("--cudf-site", type=Path, help="a folder with cuDF's wheels unpacked, if not installed")
    flags = parser.parse_args()

    queries = list(harness.chosen_cases(QUERIES, flags))
    libraries = ["pandas", "pyarrow", "duckdb", *{"polars"}.intersection(flags.peers)]
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    setting = f"Milliseconds at scale factor {flags.scale}, {harness.machine()}; {versions}"
    peers = [name for name in (*RIVALS, *EAGER) if name.split("-")[0] in ("duckdb", *flags.peers)]
    ratios = ["speedup", "over cudf"] if "cudf" in peers else ["speedup"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(flags.data or scratch, f"tpch-{flags.scale}")
        tables = Tables(folder, tables_of(*queries), flags.scale, flags.tpchgen)
        columns = ["case", "gpuops", *peers, *ratios, "answer", "native"]
        report = harness.Report(setting, columns, flags)
        for source in flags.sources:
            time_source(source, queries, tables, report)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
