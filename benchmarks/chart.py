"""Draw the README's chart of whole jobs and single calls, from the benchmarks' JSON files."""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

PEERS = "over Polars or DuckDB", "over cuDF"
BAR_HEIGHT = 0.4
NAMES = {
    "tpchgen": "tpchgen-cli's Parquet",
    "pyarrow": "pyarrow's Parquet",
    "duckdb": "DuckDB's Parquet",
    "polars": "Polars' Parquet (ZSTD)",
    "csv": "CSV",
    "parquet": "from Parquet",
}


class Bars(NamedTuple):
    """A piece of work, and its speedup over each of the `PEERS`, where that was measured."""

    label: str
    ratios: tuple[float | None, float | None]


def read(path: Path, label: str, *columns: str, only: str = "") -> list[Bars]:
    """Return the rows of a run whose case starts with `only`. The rest of that fills `label`."""
    rows = json.loads(path.read_text(encoding="utf-8"))["rows"]
    cases = {row["case"].removeprefix(only): row for row in rows if row["case"].startswith(only)}
    return [
        Bars(label.format(NAMES.get(case, case)), tuple(map(row.get, columns)))
        for case, row in cases.items()
    ]


def draw(axes: Axes, title: str, rows: list[Bars]) -> None:
    """Draw bars that grow from the line where the peer is as fast."""
    for number, peer in enumerate(PEERS):
        known = {at: row.ratios[number] for at, row in enumerate(rows) if row.ratios[number]}
        places = [at + (number - 0.5) * BAR_HEIGHT for at in known]
        bars = axes.barh(places, [x - 1 for x in known.values()], BAR_HEIGHT, left=1, label=peer)
        axes.bar_label(bars, [f"{ratio:.1f}" for ratio in known.values()], padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), [row.label for row in rows])
    axes.set(xscale="log", xlim=(0.25, 50), ylim=(len(rows) - 0.4, -0.6), title=title)
    axes.set_xlabel("times as fast")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    """Draw the runs in a folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="has scripts, tpch, files and frames, as .json")
    parser.add_argument("chart", type=Path, help="the SVG or PNG file to write")
    flags = parser.parse_args()
    jobs = [
        *read(flags.runs / "scripts.json", "script: {}", "over polars", "over cudf"),
        *read(
            flags.runs / "tpch.json", "TPC-H, {}", "speedup", "over cudf", only="geometric mean, "
        ),
        *read(flags.runs / "files.json", "read {}", "over polars", "over cudf"),
    ]
    calls = read(flags.runs / "frames.json", "{}", "speedup", "over cudf")
    figure = Figure(figsize=(10, 0.36 * max(len(jobs), len(calls)) + 1.2), layout="constrained")
    left, right = figure.subplots(1, 2)
    draw(left, "Whole jobs", jobs)
    draw(right, "Single calls on 20M rows", calls)
    figure.legend(
        *left.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(flags.chart)


if __name__ == "__main__":
    main()
