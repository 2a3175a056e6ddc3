import pyarrow as pa
import pytest

from gpuops.accessors import compute as gc

from .arrays import DECIMAL, draw, over, plain, rounds

SIDES = [f"{side} {how}" for side in ("left", "right") for how in ("outer", "semi", "anti")]


def rows_of(table):
    return sorted(
        map(repr, zip(*(plain(c.to_pylist(), False) for c in table.columns), strict=True))
    )


@over([pa.int64(), pa.float64(), pa.string(), DECIMAL])
@pytest.mark.parametrize("how", ["inner", "full outer", *SIDES])
def test_joins_give_pyarrows_rows_and_names(kind, how):
    for random, size in rounds(5):
        kinds = {"v": pa.string(), "k": kind, "b": pa.bool_()}
        left, right = (
            pa.table({name: draw(random, each, rows) for name, each in kinds.items()})
            for rows in (size, 12)
        )
        for arguments in (
            ("k", None, how),
            (["b", "k"], None, how, "_l", "_r"),
            ("k", "k", how, None, "_r", False),
        ):
            got, expected = gc.join(left, right, *arguments), left.join(right, *arguments)
            got.validate(full=True)
            assert got.schema == expected.schema
            assert rows_of(got) == rows_of(expected)


def test_nested_columns_and_dictionary_keys():
    left = pa.table({"k": pa.array(["a", "b", None]).dictionary_encode(), "l": [[1], None, [2]]})
    right = pa.table({"k": ["b", "c"], "s": [{"x": 1}, {"x": 2}]})
    assert gc.join(left, right, "k").to_pydict() == {
        "k": ["a", "b", None],
        "l": [[1], None, [2]],
        "s": [None, {"x": 1}, None],
    }
