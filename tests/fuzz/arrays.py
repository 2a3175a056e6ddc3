"""Random Arrow arrays, sliced and chunked."""

import decimal

import numpy as np
import pyarrow as pa

NUMBERS = [pa.int8(), pa.uint16(), pa.int32(), pa.int64(), pa.uint64(), pa.float32(), pa.float64()]
TEXTS = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary()]
TIMES = [pa.timestamp("ms"), pa.timestamp("s", "UTC"), pa.duration("us"), pa.date32()]
DECIMALS = [pa.decimal128(9, 2), pa.decimal128(30, 2)]
FLAT = [*NUMBERS, *TEXTS, *TIMES, *DECIMALS, pa.bool_()]
DICTIONARY = pa.dictionary(pa.int32(), pa.string())
NESTED = [
    pa.list_(pa.int64()),
    pa.large_list(pa.string()),
    pa.struct([("a", pa.int8()), ("b", pa.string())]),
]


def array(dice, kind, size):
    """An array that starts at any bit of its buffers."""
    skipped = dice.pick([0, 0, 1, 8, 13])
    return _whole(dice, kind, skipped + size + dice.between(0, 1)).slice(skipped, size)


def column(dice, kind, size):
    """An array, or chunks of which some may be empty."""
    if dice.chance(0.6):
        return array(dice, kind, size)
    cuts = np.sort(dice.random.integers(size + 1, size=dice.between(0, 4)))
    lengths = np.diff([0, *cuts, size])
    if dice.chance(0.1 if kind == DICTIONARY else 0.5):
        return pa.chunked_array([array(dice, kind, int(length)) for length in lengths])
    whole = array(dice, kind, size)
    return pa.chunked_array(map(whole.slice, [0, *cuts], lengths))


def _whole(dice, kind, size):
    types, gaps = pa.types, dice.gaps(size)
    if types.is_dictionary(kind):
        return _whole(dice, kind.value_type, size).dictionary_encode()
    if types.is_struct(kind):
        fields = [array(dice, field.type, size) for field in kind]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=pa.array(gaps))
    if types.is_nested(kind):
        offsets = np.cumsum([0, *dice.random.integers(4, size=size)])
        items = array(dice, kind.value_type, int(offsets[-1]))
        return pa.LargeListArray.from_arrays(offsets, items, mask=pa.array(gaps)).cast(kind)
    if types.is_decimal(kind):
        scale = 10 ** dice.pick([0, kind.precision - 5])
        cents = dice.integers(np.int16, size).tolist()
        return pa.array([decimal.Decimal(f"{n * scale}e-2") for n in cents], kind, mask=gaps)
    if types.is_date(kind):
        return pa.array((dice.seconds(size) // 86_400).astype(np.int32), mask=gaps).view(kind)
    if types.is_temporal(kind):
        return pa.array(dice.seconds(size), mask=gaps).view(kind)
    if types.is_boolean(kind):
        return pa.array(dice.flags(size), mask=gaps)
    if kind in TEXTS:
        return pa.array(dice.words(size), pa.string(), mask=gaps).cast(kind)
    draw = dice.floats if types.is_floating(kind) else dice.integers
    return pa.array(draw(kind.to_pandas_dtype(), size), mask=gaps)
