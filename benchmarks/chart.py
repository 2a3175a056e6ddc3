"""Draw the speedups of a run of `benchmarks.frames --json`, as the README shows them."""

import argparse
import json
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

SERIES = {"speedup": "host frame in and out", "kept speedup": "frame kept on the GPU"}
BAR_HEIGHT = 0.4


def draw(rows: list[dict]) -> Figure:
    """Return a bar for each case and series, growing from the line where the peer is as fast."""
    figure = Figure(figsize=(7.5, 0.36 * len(rows) + 0.9), layout="constrained")
    axes = figure.subplots()
    for number, (column, label) in enumerate(SERIES.items()):
        places = [at + (number - 0.5) * BAR_HEIGHT for at in range(len(rows))]
        ratios = [row[column] for row in rows]
        bars = axes.barh(places, [ratio - 1 for ratio in ratios], BAR_HEIGHT, left=1, label=label)
        axes.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], padding=2, fontsize=8)
    axes.set_yticks(range(len(rows)), [row["case"] for row in rows])
    axes.set(xscale="log", xlim=(0.5, 200), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("times as fast as the faster of Polars and DuckDB")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(SERIES), frameon=False)
    return figure


def main() -> None:
    """Draw the cases that have a target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a run with gpuops and gpuops-persisted")
    parser.add_argument("chart", type=Path, help="the SVG or PNG file to write")
    flags = parser.parse_args()
    rows = json.loads(flags.results.read_text(encoding="utf-8"))["rows"]
    with rc_context({"svg.fonttype": "none"}):
        draw([row for row in rows if row["target"] and row.get("speedup")]).savefig(flags.chart)


if __name__ == "__main__":
    main()
