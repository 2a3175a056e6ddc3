"""Sort, filter, group and join Arrow tables with gpuops' stand-in for pyarrow.compute.

Run it with `python examples/arrow.py`. It makes its own data, and checks each step against pyarrow.
"""

import time
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from gpuops.accessors import compute as gc

ROWS, SHOPS = 2_000_000, 5_000


def make_tables() -> tuple[pa.Table, pa.Table]:
    """Return orders, some without a price, and the shops that took them."""
    random = np.random.default_rng(0)
    orders = {
        "shop": random.integers(SHOPS, size=ROWS),
        "cents": pa.array(random.integers(100_000, size=ROWS), mask=random.random(ROWS) < 0.02),
        "minutes": random.exponential(30, ROWS),
    }
    shops = {"shop": np.arange(SHOPS), "town": [f"town {n % 40}" for n in range(SHOPS)]}
    return pa.table(orders), pa.table(shops)


def compare(
    step: str, ours: Callable[[], pa.Table], theirs: Callable[[], pa.Table], ordered: bool = True
) -> pa.Table:
    """Time a step both ways, check that they agree, and return its result."""
    ours()  # The first call compiles its kernels, which are then kept on disk.
    results, seconds = [], []
    for run in (ours, theirs):
        began = time.perf_counter()
        results.append(run())
        seconds.append(time.perf_counter() - began)
    keys = [(name, "ascending") for name in results[0].column_names]
    got, expected = results if ordered else (gc.sort_by(each, keys) for each in results)
    assert got.equals(expected)
    print(f"{step:9} gpuops {seconds[0] * 1e3:7.1f} ms   pyarrow {seconds[1] * 1e3:7.1f} ms")
    return results[0]


def main() -> None:
    """Find the takings of quick orders by town."""
    orders, shops = make_tables()
    is_quick = gc.field("minutes") < 20
    quick = compare("filter", lambda: gc.filter(orders, is_quick), lambda: orders.filter(is_quick))
    keys = [("cents", "descending"), ("minutes", "ascending")]
    compare("sort", lambda: gc.sort_by(quick, keys), lambda: quick.sort_by(keys))
    placed = compare(
        "join", lambda: gc.join(quick, shops, "shop"), lambda: quick.join(shops, "shop"), False
    )
    wanted = [("cents", "sum"), ([], "count_all")]
    towns = compare(
        "group_by",
        lambda: gc.group_by(placed, "town").aggregate(wanted),
        lambda: placed.group_by("town").aggregate(wanted),
        ordered=False,
    )
    best = gc.select_k_unstable(towns, 3, [("cents_sum", "descending")])
    print(gc.take(towns, best).to_pylist())

    # pyarrow has neither of these.
    prices = gc.group_by(orders.slice(0, 20_000), "shop").aggregate([("cents", "list")])
    print("one shop's prices:", gc.list_sort(prices["cents_list"], "descending")[0].as_py())
    counts, _ = gc.histogram(orders["minutes"], bins=6, range=(0, 60))
    print("orders by ten minutes of waiting:", counts.to_pylist())


if __name__ == "__main__":
    main()
