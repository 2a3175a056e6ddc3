"""The Parquet files, and which of their columns a query reads."""

import inspect
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from .queries import QUERIES

_TEXT = Path(__file__).with_name("queries.sql").read_text(encoding="utf-8")
SQL: dict[str, str] = dict(re.findall(r"-- (q\d+)\n([^;]+);", _TEXT))


def generator() -> str | None:
    """Return the path of tpchgen-cli, if it is installed."""
    beside_python = shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts"))
    return beside_python or shutil.which("tpchgen-cli")


def tables_of(*queries: str) -> list[str]:
    """Return the tables that these queries take, in the order of their parameters."""
    names = (table for name in queries for table in inspect.signature(QUERIES[name]).parameters)
    return list(dict.fromkeys(names))


class Tables:
    """A folder with a file for each table. Those that are missing are made."""

    def __init__(self, folder: Path, names: list[str], scale: str, tpchgen: str) -> None:
        self.paths = {name: str(folder.resolve() / f"{name}.parquet") for name in names}
        if absent := [name for name, path in self.paths.items() if not Path(path).exists()]:
            flags = [f"--scale-factor={scale}", f"--tables={','.join(absent)}"]
            subprocess.run([tpchgen, "parquet", *flags, f"--output-dir={folder}"], check=True)
        self.schemas = {name: pq.read_schema(path) for name, path in self.paths.items()}

    def casts(
        self, table: str, for_decimals: Any = "float64", for_dates: Any = "datetime64[s]"
    ) -> dict[str, Any]:
        """Return the type that each column of decimals or dates is to have."""
        return {
            column.name: for_dates if pa.types.is_date(column.type) else for_decimals
            for column in self.schemas[table]
            if pa.types.is_date(column.type) or pa.types.is_decimal(column.type)
        }

    def columns(self, table: str, query: str) -> list[str]:
        """Return the columns of a table that a query reads."""
        return [name for name in self.schemas[table].names if name in SQL[query]]

    def read(self, library: Any, table: str, columns: list[str] | None = None) -> Any:
        """Return a DataFrame of pandas or cuDF."""
        rows = library.read_parquet(self.paths[table], columns=columns)
        return rows.astype({x: kind for x, kind in self.casts(table).items() if x in rows.columns})
