import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from gpuops.accessors import compute as gc
from gpuops.accessors.compute import selection

from .arrays import (
    DICTIONARY,
    FLAT,
    NESTED,
    NUMBERS,
    OTHERS,
    assert_same,
    check,
    draw,
    over,
    rounds,
)


@over([*FLAT, *NESTED, *OTHERS])
def test_rows_are_chosen_as_in_pyarrow(kind):
    for random, size in rounds():
        values, mask = draw(random, kind, size), draw(random, pa.bool_(), size)
        rows = random.integers(max(size, 1), size=30)
        lacking = random.random(30) < (random.choice([0, 0.3]) if size else 1)
        check("filter", values, mask)
        check("filter", values, mask, "emit_null")
        check("take", values, pa.array(rows, random.choice([pa.uint8(), pa.int64()]), mask=lacking))
        check("drop_null", values)


@pytest.mark.emulated
def test_tables_keep_their_schema_and_chunks_their_dictionaries():
    for random, size in rounds(4):
        kinds = {"n": pa.int64(), "d": DICTIONARY, "l": NESTED[0]}
        table = pa.table({name: draw(random, kind, size, True) for name, kind in kinds.items()})
        table, mask = table.replace_schema_metadata({"a": "b"}), draw(random, pa.bool_(), size)
        for data in (table, *table.combine_chunks().to_batches()):
            check("filter", data, mask, options=pc.FilterOptions("emit_null"))
            check("take", data, pa.array([size - 1, None, 0]))
            check("drop_null", data)
            assert gc.filter(data, mask).equals(data.filter(mask))


def test_an_expression_filters_in_order():
    table = pa.table({"a": np.arange(200_000), "b": np.arange(200_000) % 7})
    assert gc.filter(table, pc.field("b") > 2).equals(table.filter(pc.greater(table["b"], 2)))
    batch = table.slice(0, 9).to_batches()[0]
    assert_same(gc.filter(batch, pc.field("b") > 2), batch.filter(pc.field("b") > 2))
    with pytest.raises(pa.ArrowTypeError, match="bool"):
        gc.filter(table, pc.field("b") + 2)


@pytest.mark.parametrize(
    "expression",
    [
        (pc.field("n") > 1) & ~pc.field("a\nb").isin(["x", "y"]),
        pc.field("n").is_null() | (pc.scalar(0.5) <= pc.field("x")),
        pc.field("x").is_valid() & (pc.field("x") != pc.field("x")),
        (pc.field("day") < datetime.date(1970, 1, 3)) | (pc.field("a\nb") == ""),
    ],
)
def test_plain_expressions_need_no_acero(expression, monkeypatch):
    monkeypatch.delattr(selection, "_evaluate")
    days = pa.array([0, 1, None, 3, 4], pa.int32())
    columns = {"n": days[::-1], "x": [0.5, np.nan, None, 0.0, 2.0], "day": days.view(pa.date32())}
    table = pa.table(columns | {"a\nb": ["x", None, "z", "", "y"]})
    assert_same(gc.filter(table, expression), table.filter(expression))


@pytest.mark.parametrize("index", [-1, 3, 2**63 - 1])
def test_the_first_index_out_of_bounds_is_named(index):
    with pytest.raises(pa.ArrowIndexError, match=f"Index {index} out of bounds"):
        gc.take(pa.array([1, 2, 3]), [0, None, index, 7])


@pytest.mark.emulated
@over([pa.string(), pa.bool_(), pa.string_view()])
def test_a_few_rows_come_from_long_chunks(kind):
    short = draw(np.random.default_rng(3), kind, 100, chunked=False)
    long = pa.concat_arrays([short] * 500)
    values, rows = pa.chunked_array([long[3:], short[:0], long]), [99_000, 5, 49_996, 5, 49_997]
    assert gc.take(values, rows).to_pylist() == [values[row].as_py() for row in rows]


@over([*NUMBERS, pa.bool_()])
def test_indices_nonzero(kind):
    for random, size in rounds():
        check("indices_nonzero", draw(random, kind, size))


@over([*FLAT, *OTHERS[:3]])
def test_values_are_looked_up_as_in_pyarrow(kind):
    for random, size in rounds():
        values, members = draw(random, kind, size), draw(random, kind, 5, chunked=False)
        for name in ("is_in", "index_in"):
            check(name, values, members)
            check(name, values, value_set=pa.chunked_array([members[:0], members]), skip_nulls=True)
            check(name, values, options=pc.SetLookupOptions(members, skip_nulls=size % 2))


@pytest.mark.emulated
def test_a_set_of_another_type_is_cast():
    check("index_in", pa.array([1, 2, None], pa.int8()), pa.array([2.0, None]))
    check("is_in", pa.array(["a", "b"], pa.large_string()), pa.array(["b"]))


@pytest.mark.parametrize("kind", [pa.int32(), pa.string(), pa.string_view(), pa.bool_()])
@pytest.mark.parametrize("one_in", [2, 100])
def test_many_short_chunks(kind, one_in):
    whole = pa.array(np.arange(600) % 7, mask=np.arange(600) % 9 == 0).cast(kind)
    chunks = pa.chunked_array(whole[start : start + 20] for start in (*range(0, 600, 20), 600))
    mask = np.arange(600) % one_in == 0
    assert gc.filter(chunks, pa.array(mask)).to_pylist() == whole.to_pylist()[::one_in]


@pytest.mark.emulated
@pytest.mark.parametrize("count", [1, 8, 9])
def test_few_members_and_strings_that_only_end_alike(count):
    numbers = np.arange(300) % 40
    texts = [None if each == 3 else f"{each:02} has a long ending" for each in numbers]
    short = ["x" * (each % 11) for each in numbers]
    for values in (pa.array(numbers, mask=numbers == 3), pa.array(texts), pa.array(short)):
        for members in (values[2 : 2 + count], values[:count], values[:0], values[50:150]):
            assert gc.is_in(values, members).equals(pc.is_in(values, members))
            assert gc.index_in(values, members).equals(pc.index_in(values, members))
