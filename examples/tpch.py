"""TPC-H's pricing summary (Q1), straight from Parquet and then from a persisted frame.

The data is made on the spot by tpchgen-cli. Give a scale factor as the only argument; at the
default of 1, `lineitem` has six million rows.
"""

import shutil
import subprocess
import sys
import sysconfig
import tempfile
import timeit
from typing import Any

import pandas as pd

from gpuops.accessors import scan_parquet

DTYPES = {
    "l_returnflag": "str",
    "l_linestatus": "str",
    "l_shipdate": "datetime64[s]",
    "l_quantity": "float64",
    "l_extendedprice": "float64",
    "l_discount": "float64",
    "l_tax": "float64",
}


def pricing_summary(lineitem: Any) -> Any:
    """Total the shipped items by flag and status. This takes a pipeline or a DataFrame."""
    return (
        lineitem.query("l_shipdate <= '1998-09-02'")
        .assign(net=pd.col("l_extendedprice") * (1 - pd.col("l_discount")))
        .assign(charge=pd.col("net") * (1 + pd.col("l_tax")))
        .groupby(["l_returnflag", "l_linestatus"])
        .agg(
            sum_qty=("l_quantity", "sum"),
            sum_base_price=("l_extendedprice", "sum"),
            sum_disc_price=("net", "sum"),
            sum_charge=("charge", "sum"),
            avg_qty=("l_quantity", "mean"),
            avg_price=("l_extendedprice", "mean"),
            avg_disc=("l_discount", "mean"),
            count_order=("l_quantity", "size"),
        )
    )


def main() -> None:
    """Make the table, and run the query on it in three ways."""
    scale = sys.argv[1] if sys.argv[1:] else "1"
    with tempfile.TemporaryDirectory() as folder:
        beside_python = shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts"))
        generator = beside_python or "tpchgen-cli"
        flags = [f"--scale-factor={scale}", "--tables=lineitem", f"--output-dir={folder}"]
        subprocess.run([generator, "parquet", *flags], check=True)

        lineitem = scan_parquet(f"{folder}/lineitem.parquet")[list(DTYPES)].astype(DTYPES)
        pricing_summary(lineitem).explain()
        summary = pricing_summary(lineitem).collect()
        print(f"\n{summary}\n")

        persisted, frame = lineitem.persist(), lineitem.collect()
        for title, run in {
            "gpuops, from Parquet": lambda: pricing_summary(lineitem).collect(),
            "gpuops, persisted": lambda: pricing_summary(persisted).collect(),
            "pandas, in memory": lambda: pricing_summary(frame),
        }.items():
            pd.testing.assert_frame_equal(run(), summary, rtol=1e-9)
            print(f"{title}: {min(timeit.repeat(run, number=1, repeat=3)) * 1e3:,.0f} ms")


if __name__ == "__main__":
    main()
