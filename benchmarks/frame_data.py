"""The tables that the frame benchmark runs on. Each function makes one set, by table name."""

import numpy as np
import pyarrow as pa

MANY = 200_000


def numbers(rows: int) -> dict[str, pa.Table]:
    """Four 8-byte columns, and a lookup table with one row for each value of `many`."""
    random = np.random.default_rng(1)
    facts = {
        "few": random.integers(100, size=rows),
        "many": random.integers(MANY, size=rows),
        "x": random.random(rows),
        "y": random.random(rows),
    }
    lookup = {"many": random.permutation(MANY), "weight": random.random(MANY)}
    return {"facts": pa.table(facts), "lookup": pa.table(lookup)}


def strings(rows: int) -> dict[str, pa.Table]:
    """The same columns, and one of 200,000 different 12-letter names."""
    random = np.random.default_rng(2)
    letters = random.integers(ord("a"), ord("z") + 1, size=(MANY, 12), dtype=np.uint8)
    names = pa.array(letters.view("S12").ravel()).cast(pa.string())
    column = names.take(random.integers(MANY, size=rows))
    return {"facts": numbers(rows)["facts"].append_column("name", column)}


def masked(rows: int) -> dict[str, pa.Table]:
    """The same columns, and one of booleans, half of them true."""
    facts = numbers(rows)["facts"]
    return {"facts": facts.append_column("keep", pa.array(facts["x"].to_numpy() < 0.5))}


def sparse(rows: int) -> dict[str, pa.Table]:
    """Four 8-byte columns, the first with 62-bit keys that come four times each on average."""
    random = np.random.default_rng(3)
    keys = random.choice(random.integers(2**62, size=max(rows // 4, 1)), size=rows)
    return {"facts": numbers(rows)["facts"].set_column(0, "sparse", pa.array(keys))}


def sparse_lookup(rows: int) -> dict[str, pa.Table]:
    """The tables of `numbers`, but `many` has 62-bit keys that come eight times each on average."""
    random = np.random.default_rng(5)
    keys = random.permutation(np.unique(random.integers(2**62, size=max(rows // 8, 1))))
    facts = numbers(rows)["facts"].set_column(1, "many", pa.array(random.choice(keys, size=rows)))
    return {"facts": facts, "lookup": pa.table({"many": keys, "weight": random.random(len(keys))})}


def db_benchmark(rows: int) -> dict[str, pa.Table]:
    """The groupby table of H2O.ai's db-benchmark with K = 100, its labels as plain strings."""
    random = np.random.default_rng(4)
    small_groups = max(rows // 100, 1)

    def integers(highest: int) -> np.ndarray:
        return random.integers(1, highest + 1, size=rows, dtype=np.int32)

    def labels(highest: int, digits: int) -> pa.Array:
        return pa.array([f"id{n:0{digits}}" for n in range(highest + 1)]).take(integers(highest))

    facts = {
        "id1": labels(100, digits=3),
        "id2": labels(100, digits=3),
        "id3": labels(small_groups, digits=10),
        "id4": integers(100),
        "id5": integers(100),
        "id6": integers(small_groups),
        "v1": integers(5),
        "v2": integers(15),
        "v3": random.uniform(0, 100, rows).round(6),
    }
    return {"facts": pa.table(facts)}
