"""cuDF's side of the other benchmarks, for `call_apart`. Each function returns milliseconds."""

from collections.abc import Callable
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq

from .column_cases import CASES, agree
from .cudf_site import import_cudf, install_cudf_pandas, measure_on_gpu
from .written import measure_write

DATE = "o_orderdate"


def read(path: str, columns: list[str] | None, seconds: float) -> float:
    """Time a read of `files.py`, and check its result."""
    cudf, is_text = import_cudf(), path.endswith(".csv")
    if is_text:
        call, expected = partial(cudf.read_csv, parse_dates=[DATE]), pyarrow.csv.read_csv(path)
    else:
        call = partial(cudf.read_parquet, columns=columns)
        expected = pq.read_table(path, columns=columns)
    time, rows = measure_on_gpu(partial(call, path), seconds)
    found = rows.to_arrow()
    for name in expected.column_names:
        theirs, right = found[name].cast(expected[name].type), expected[name]
        is_parsed = is_text and right.type == "double"  # Its last bits may be off.
        if not (np.allclose(theirs, right, 1e-14, 0) if is_parsed else theirs.equals(right)):
            raise ValueError(f"cuDF has other values in {name}")
    return time


def write(source: Path, path: Path, kind: str, seconds: float) -> float:
    """Time a write of `writes.py`, of the rows in a Parquet file."""
    rows = import_cudf().read_parquet(source)
    return measure_write(partial(getattr(rows, f"to_{kind}"), index=False), path, seconds)


def column(name: str, path: str, seconds: float) -> float:
    """Time a case of `columns.py` on an Arrow file, whose last column is the answer."""
    cudf, case = import_cudf(), CASES[name]
    table = pyarrow.ipc.open_file(pyarrow.memory_map(path)).read_all()
    rows = cudf.DataFrame.from_arrow(table.select(list(case.reads)))
    time, answer = measure_on_gpu(partial(case.cudf or case.pandas, rows, cudf), seconds)
    if not agree(answer.to_arrow(), table.columns[-1]):
        raise ValueError("cuDF has other values")
    return time


def frame(name: str, rows: int, answer_file: str, seconds: float) -> float:
    """Time a case of `frames.py`, and save its answer as an Arrow file."""
    case = import_module(f"{__package__}.frame_cases").CASES[name]
    call = case.cudf or partial(case.pandas, lambda each: each)
    time, answer = measure_on_gpu(partial(call, _frames(case.data, rows)), seconds)
    table = answer.reset_index(drop=list(answer.index.names) == [None]).to_arrow(
        preserve_index=False
    )
    with pyarrow.ipc.new_file(answer_file, table.schema) as writer:
        writer.write(table)
    return time


@lru_cache(maxsize=1)
def _frames(make_tables: Callable[[int], dict], rows: int) -> SimpleNamespace:
    load = import_cudf().DataFrame.from_arrow
    return SimpleNamespace(**{name: load(table) for name, table in make_tables(rows).items()})


def script(name: str, folder: Path, answer_file: Path, seconds: float) -> float:
    """Time a job of `scripts` under cudf.pandas, and save its result."""
    install_cudf_pandas()
    job = getattr(import_module(f"{__package__}.scripts.jobs"), name)
    time, answer = measure_on_gpu(partial(job, folder), seconds)
    answer.to_parquet(answer_file, index=False)
    return time
