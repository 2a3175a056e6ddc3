"""Seeded Arrow inputs in every layout, and the comparison with pyarrow's answer."""

import datetime
import decimal
import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from gpuops.accessors import compute as gc

FLOATS = [0.0, -0.0, math.nan, math.inf, -math.inf, 1.5, -2.25, 7.0, 3.0, -8.0]
WORDS = ["", "a", "a\0", "b", "twelve bytes", "thirteen bytes", "thirteen bytes and more", "é"]
DECIMAL = pa.decimal128(30, 2)
DICTIONARY = pa.dictionary(pa.int8(), pa.string())

NUMBERS = [pa.int8(), pa.int64(), pa.uint64(), pa.float64()]
FLAT = [*NUMBERS, pa.bool_(), pa.string(), pa.large_binary(), pa.timestamp("s", "UTC"), DECIMAL]
NESTED = [
    pa.list_(pa.int64()),
    pa.large_list(pa.list_(pa.string())),
    pa.list_(pa.int8(), 2),
    pa.struct([("a", pa.string()), ("b", pa.list_(pa.float64()))]),
    pa.map_(pa.string(), pa.int64()),
]
OTHERS = [DICTIONARY, pa.null(), pa.binary(2), pa.decimal64(12, 2), pa.uuid()]


def draw_value(random, kind, nulls):
    def pick(values):
        return values[random.integers(len(values))]

    types = pa.types
    if random.random() < nulls or types.is_null(kind):
        return None
    if types.is_map(kind):
        return [(word, draw_value(random, kind.item_type, nulls)) for word in WORDS[: pick([0, 2])]]
    if types.is_struct(kind):
        return {field.name: draw_value(random, field.type, nulls) for field in kind}
    if kind.num_fields:
        size = getattr(kind, "list_size", pick([0, 1, 3, 9]))
        return [draw_value(random, kind.value_type, nulls) for _ in range(size)]
    if types.is_floating(kind):
        return pick(FLOATS[5:] if random.random() < 0.8 else FLOATS)
    if types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        return pick([limits.min, limits.max, *range(20)])
    if types.is_decimal(kind):
        return decimal.Decimal(pick([-(10 ** (kind.precision - 4)), *range(-5, 9)])).scaleb(-2)
    if types.is_boolean(kind):
        return pick([True, False])
    if types.is_date(kind):
        return datetime.date(2000, 1, pick(range(1, 9)))
    if types.is_temporal(kind):
        return pick(range(9))
    if kind == pa.uuid() or types.is_fixed_size_binary(kind):
        return pick([b"a", b"b", b"\xff"]) * kind.byte_width
    return pick(WORDS)


def draw(random, kind, size, chunked=None):
    """Return slices at odd offsets, as an array or as chunks of which some are empty."""
    nulls = random.choice([0, 0.3, 0.3, 1], p=[0.35, 0.3, 0.3, 0.05])

    def piece(length):
        skipped = random.integers(11)
        values = [draw_value(random, kind, nulls) for _ in range(skipped + length + 1)]
        return pa.array(values, kind).slice(skipped, length)

    if not (random.random() < 0.5 if chunked is None else chunked):
        return piece(size)
    cuts = np.sort(random.integers(size + 1, size=3))
    return pa.chunked_array([*map(piece, np.diff([0, cuts[0], *cuts, size]))], kind)


def rounds(count=6):
    """Yield a generator and a size for each round."""
    for seed in range(count):
        random = np.random.default_rng(seed)
        yield random, [0, 1][seed] if seed < 2 else int(random.integers(2, 200))


def over(kinds):
    return pytest.mark.parametrize("kind", kinds, ids=str)


def plain(value, close):
    """Python values that compare as Arrow's do: NaN with NaN, and the two zeros apart."""
    if isinstance(value, list | tuple):
        return [plain(each, close) for each in value]
    if isinstance(value, dict):
        return {name: plain(each, close) for name, each in value.items()}
    if isinstance(value, float):
        # An irrational factor keeps round numbers away from where their rounding could tip.
        return f"{value * math.pi + 0.0:.8g}" if close else repr(value)
    return value


def assert_same(got, expected, close=False):
    assert type(got) is type(expected)
    got.validate(full=True)
    if isinstance(got, pa.Table | pa.RecordBatch):
        assert got.schema.equals(expected.schema, check_metadata=True)
        for ours, theirs in zip(got.columns, expected.columns, strict=True):
            assert_same(ours, theirs, close)
        return
    assert got.type == expected.type, (got.type, expected.type)
    ours, theirs = (
        x.as_py() if isinstance(x, pa.Scalar) else x.to_pylist() for x in (got, expected)
    )
    assert plain(ours, close) == plain(theirs, close), f"{ours} instead of {theirs}"


def check(name, *args, close=False, **kwargs):
    """Assert that a function gives pyarrow's result, or raises what pyarrow raises."""
    try:
        expected = getattr(pc, name)(*args, **kwargs)
    except pa.ArrowException as error:
        if len(args[0]):
            with pytest.raises(type(error)):
                getattr(gc, name)(*args, **kwargs)
        return
    assert_same(getattr(gc, name)(*args, **kwargs), expected, close)
