"""Time reading TPC-H's `orders` whole, as Parquet and as CSV, beside pyarrow, Polars and cuDF.

gpuops and cuDF leave the result on the GPU, if there is one. Every answer is checked against
pyarrow's. The case `q1` reads only the columns of `lineitem` that query 1 needs.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import gpuops
from gpuops.accessors import scan_csv, scan_parquet

from . import harness, in_cudf
from .cudf_site import call_apart
from .in_cudf import DATE
from .phases import Phases, show_phases

Q1_COLUMNS = [
    f"l_{name}"
    for name in "quantity extendedprice discount tax returnflag linestatus shipdate".split()  # noqa: SIM905
]
WRITERS: dict[str, Callable[[str, str], Any]] = {
    "pyarrow": lambda source, path: pq.write_table(pq.read_table(source), path),
    "duckdb": lambda source, path: duckdb.read_parquet(source).write_parquet(path),
    "polars": lambda source, path: pl.read_parquet(source).write_parquet(path),
}
CASES = {
    "tpchgen": ("orders", None),
    **{writer: (f"orders-{writer}", None) for writer in WRITERS},
    "q1": ("lineitem", Q1_COLUMNS),
    "csv": ("orders.csv", None),
}
PARQUET_PHASES = Phases(
    {
        "host": "io.parquet.decoder.Decoder.start",
        "- read": "io.parquet.fetch._read",
        "- survey pages": "io.parquet.headers.survey",
        "- list pages": "io.parquet.headers.list_pages",
        "- codecs": "io.parquet.codecs.unpack",
        "- dictionaries": "io.parquet.to_columns._codebooks",
        "decode": "io.parquet.to_columns._decode",
        "- place pages": "io.parquet.to_columns._place",
        "- copy strings": "io.parquet.to_columns.copy_strings",
    },
    ["cuda.parquet.launch", "io.parquet.to_columns.copy_strings"],
)
CSV_PHASES = Phases(
    {
        "sample": "accessors.pandas.scans.csv_origin.CsvOrigin.sampled",
        "buffer": "io.csv.reading.blocks.buffer_for",
        "read": "io.csv.reading.files.Rows.fill",
        "census": "io.csv.reading.blocks.take_census",
        "parse": "io.csv.reading.reader._Scan._parse",
        "- cut": "io.csv.reading.convert.Converter.cut",
        "- convert": "io.csv.reading.convert.Converter.convert",
        "- - copy strings": "io.csv.reading.convert.copy_strings",
        "join": "execute.stream.load",
    },
    [
        f"io.csv.reading.{x}"
        for x in ("fields.for_each", "convert.for_each", "convert.copy_strings")
    ],
)


def make_file(name: str, folder: Path, flags: Any) -> str:
    """Return the path of a table, or of a writer's copy of one, and make it if it is not there."""
    name, _, kind = name.partition(".")
    kind = kind or "parquet"
    path, (table, _, writer) = folder / f"{name}.{kind}", name.partition("-")
    if not path.exists() and writer:
        WRITERS[writer](make_file(table, folder, flags), str(path))
    elif not path.exists():
        choices = [f"--scale-factor={flags.scale}", f"--tables={table}", f"--output-dir={folder}"]
        subprocess.run([flags.tpchgen, kind, *choices], check=True)
    return str(path)


def readers(path: str, columns: list[str] | None) -> dict[str, Callable[[], Any]]:
    """Return each engine's read. In CSV all infer the types, but are told which is the date."""
    if path.endswith(".csv"):
        return {
            "pyarrow": partial(pyarrow.csv.read_csv, path),
            "polars": partial(pl.read_csv, path, schema_overrides={DATE: pl.Date}),
            "gpuops": lambda: scan_csv(path, parse_dates=[DATE]).persist(),
        }
    return {
        "pyarrow": partial(pq.read_table, path, columns=columns),
        "polars": partial(pl.read_parquet, path, columns=columns),
        "gpuops": lambda: scan_parquet(path, columns).persist(),
    }


def check(answer: pa.Table, expected: pa.Table) -> None:
    """Raise WrongAnswerError unless the tables have the same values."""
    for name in expected.column_names:
        if not answer[name].cast(expected[name].type).equals(expected[name]):
            raise harness.WrongAnswerError(f"other values in {name}")


def main() -> None:
    """Make the files, and read those that the command line chooses."""
    parser = harness.argument_parser(__doc__, list(CASES), seconds=0.5)
    parser.add_argument("--scale", default="10", help="the scale factor; default: 10")
    parser.add_argument("--tpchgen", default="tpchgen-cli", help="the path of the generator")
    parser.add_argument("--data", type=Path, help="keep the files under this folder, for next time")
    parser.add_argument("--cudf-site", type=Path, help="a folder with cuDF's wheels unpacked")
    parser.add_argument("--phases", action="store_true", help="show where our time goes")
    flags = parser.parse_args()

    setting = f"Milliseconds at scale factor {flags.scale}, {harness.machine()}"
    titles = ["case", "MB", "gpuops", "pyarrow", "polars", "cudf", "over polars", "over cudf"]
    report = harness.Report(setting, titles, flags)
    with tempfile.TemporaryDirectory() as scratch, gpuops.options(fallback="error"):
        folder = Path(flags.data or scratch, f"tpch-{flags.scale}")
        for case, (name, columns) in harness.chosen_cases(CASES, flags).items():
            path = make_file(name, folder, flags)
            row: dict[str, Any] = {"case": case, "MB": os.path.getsize(path) // 10**6}
            engines = readers(path, columns)
            expected = engines["pyarrow"]()
            for engine, call in engines.items():
                with report.attempt(row, engine):
                    is_ours = engine == "gpuops"
                    row[engine], answer = harness.measure(call, flags.seconds, compiles=is_ours)
                    check(answer if engine == "pyarrow" else answer.to_arrow(), expected)
                    del answer
            if flags.cudf_site:
                with report.attempt(row, "cudf"):
                    arguments = path, columns, flags.seconds
                    row["cudf"] = call_apart(flags.cudf_site, in_cudf.read, *arguments)
            report.add(
                row | {f"over {p}": harness.speedup(row, "gpuops", [p]) for p in ("polars", "cudf")}
            )
            if flags.phases:
                show_phases(engines["gpuops"], CSV_PHASES if case == "csv" else PARQUET_PHASES)
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
