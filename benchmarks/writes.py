"""Time writing Parquet and CSV beside pyarrow, and beside Polars, DuckDB and cuDF where installed.

Each starts from its own frame in memory, cuDF's on the GPU, and writes a new file. Only gpuops
waits for the disk; "disk" is the time to write and sync the same bytes. Files are read back.
"""

import importlib
import importlib.util
import os
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import gpuops
from gpuops.accessors import scan_parquet

from . import harness, in_cudf
from .cudf_site import call_apart
from .phases import Phases, show_phases
from .tpch import tables
from .written import measure_write

Writer = Callable[[str], object]

CASES = [f"{name} {kind}" for name in ("orders", "numbers") for kind in ("parquet", "csv")]
CASES += ["wide parquet", "wide csv", "small folders"]
PEERS = ["pyarrow", "polars", "duckdb", "cudf"]
_FILE_PHASES = {
    "write": "io.atomic._SyncingFile.writelines",
    "wait for the disk": "io.atomic._SyncingFile.finish",
}
PARQUET_PHASES = Phases(
    {
        "to Arrow": "accessors.pandas.output.tables.to_table",
        "encode": "io.parquet.writer._encode",
        "- values": "io.parquet.pages.stored_values",
        "- dictionary": "io.parquet.pages.dictionary_of",
        "- runs": "io.parquet.pages.run_length_encoded",
        "plain": "io.parquet.pages.plain_pages",
        "compress": "io.parquet.pages._stored",
    }
    | _FILE_PHASES
)
CSV_PHASES = Phases(
    {
        "batch": "accessors.pandas.output.csv_text._natively",
        "- format": "accessors.pandas.output.csv_text.format_rows",
        "- - load": "io.csv.writing.formatter.Records.__init__",
        "- - download": "io.csv.writing.formatter.to_host",
    }
    | _FILE_PHASES,
    ["io.csv.writing.formatter.for_each", "io.csv.writing.formatter.copy_strings"],
)


def make_table(name: str, scale: str, tpchgen: str, folder: Path) -> pa.Table:
    """Return TPC-H's `orders`, floats of all digits, 2,000 columns, or 10,000 values of `key`."""
    random = np.random.default_rng(0)
    if name == "orders":
        table = pq.read_table(
            tables.Tables(folder / f"tpch-{scale}", [name], scale, tpchgen).paths[name]
        )
        plain = {pa.string_view(): pa.large_string()}
        return table.cast(pa.schema({x.name: plain.get(x.type, x.type) for x in table.schema}))
    if name == "small":
        return pa.table({"key": np.arange(200_000) // 20, "value": random.random(200_000)})
    rows, columns = (5000, 2000) if name == "wide" else (int(float(scale) * 1e6), 4)
    return pa.table({f"c{at}": random.normal(size=rows) for at in range(columns)})


def our_writer(rows: Any, kind: str) -> Writer:
    """Return the call on `df.gpu` or a pipeline."""
    if kind == "csv":
        return partial(rows.to_csv, index=False)
    return partial(rows.to_parquet, partition_cols=["key"] if kind == "folders" else None)


def peer_writer(peer: str, table: pa.Table, kind: str) -> Writer | None:
    """Return a peer's call, if it is installed and takes part in this case."""
    if peer == "pyarrow":
        limits = {"max_partitions": 10_000, "max_open_files": 900}
        return {
            "csv": partial(pyarrow.csv.write_csv, table),
            "parquet": partial(pq.write_table, table),
            "folders": partial(pq.write_to_dataset, table, partition_cols=["key"], **limits),
        }[kind]
    if kind == "folders" or importlib.util.find_spec(peer) is None:
        return None
    library = importlib.import_module(peer)
    if peer == "duckdb":
        connection = library.connect()
        connection.from_arrow(table).to_table("written")
        rows = connection.table("written")
    else:
        rows = library.from_arrow(table)
    return rows.write_csv if kind == "csv" else partial(rows.write_parquet, compression="snappy")


def write_and_sync(data: bytes, path: str) -> None:
    """Do what is left of a write if the bytes cost nothing to make."""
    with open(path, "wb") as file:
        file.write(data)
        os.fsync(file.fileno())


def check(path: Path, kind: str, expected: pa.Table) -> None:
    """Raise WrongAnswerError unless pyarrow reads the same values back."""
    if kind == "csv":
        types = pyarrow.csv.ConvertOptions(column_types=expected.schema)
        found = pyarrow.csv.read_csv(path, convert_options=types)
    else:
        found = pq.read_table(path)
    found = found.select(expected.column_names).cast(expected.schema)
    if kind == "folders":
        found, expected = found.sort_by("value"), expected.sort_by("value")
    if not found.equals(expected):
        raise harness.WrongAnswerError("the file has other values")


def run_case(case: str, folder: Path, flags: Any, report: harness.Report) -> dict[str, Any]:
    """Time each engine, and check its file."""
    (name, kind), row = case.split(), dict[str, Any](case=case)
    table = make_table(name, flags.scale, flags.tpchgen, Path(flags.data or folder))
    path, source = folder / "out", folder / "source.parquet"
    frame = table.to_pandas(types_mapper=pd.ArrowDtype if name == "orders" else None)
    frame.gpu.to_parquet(source)

    writers: dict[str, Callable[[], Writer | None]] = {
        peer: partial(peer_writer, peer, table, kind) for peer in flags.peers if peer != "cudf"
    }
    writers["persisted"] = lambda: our_writer(scan_parquet(source).persist(), kind)
    writers["gpuops"] = lambda: our_writer(frame.gpu, kind)
    if "cudf" in flags.peers and flags.cudf_site and kind != "folders":
        with report.attempt(row, "cudf"):
            row["cudf"] = call_apart(
                flags.cudf_site, in_cudf.write, source, path, kind, flags.seconds
            )
    for engine, make in writers.items():
        with report.attempt(row, engine):
            if write := make():
                row[engine] = measure_write(write, path, flags.seconds)
                check(path, kind, table)
                row[f"{engine} MB"] = path.stat().st_size / 1e6 if path.is_file() else None
                if flags.phases and engine not in PEERS:
                    print(f"  {case}, {engine}:")
                    phases = CSV_PHASES if kind == "csv" else PARQUET_PHASES
                    show_phases(partial(write, str(folder / engine)), phases)
    if path.is_file():
        row["disk"] = measure_write(partial(write_and_sync, path.read_bytes()), path, 0)
    return row | {f"over {peer}": harness.speedup(row, "gpuops", [peer]) for peer in PEERS}


def main() -> None:
    """Run the cases that the command line chooses."""
    parser = harness.argument_parser(__doc__, CASES, seconds=2)
    add = parser.add_argument
    add("--scale", default="10", help="of `orders`, and the millions of `numbers`; default: 10")
    add("--peers", nargs="*", default=PEERS, choices=PEERS)
    add("--tpchgen", default=tables.generator(), help="the path of the generator")
    add("--data", type=Path, help="keep `orders` under this folder, for next time")
    add("--cudf-site", type=Path, help="a folder with cuDF's wheels unpacked")
    add("--phases", action="store_true", help="show where our time goes")
    flags = parser.parse_args()

    titles = ["case", "gpuops", "persisted", "disk", *flags.peers]
    titles += [*(f"over {peer}" for peer in flags.peers), "gpuops MB", "pyarrow MB"]
    setting = f"Milliseconds at scale {flags.scale}, {harness.machine()}"
    report = harness.Report(setting, titles, flags)
    with tempfile.TemporaryDirectory() as folder, gpuops.options(fallback="error"):
        for case in harness.chosen_cases(dict.fromkeys(CASES), flags):
            report.add(run_case(case, Path(folder), flags, report))
    sys.exit(bool(report.failures))


if __name__ == "__main__":
    main()
