"""Tables of every flat type, and reading a file with our kernels alone."""

import decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuops.io.arrow_columns import plain_type, to_arrow
from gpuops.io.parquet.decoder import Decoder
from gpuops.io.parquet.file import ParquetFile
from gpuops.io.reader import Target
from gpuops.runtime.memory.spaces import HOST
from gpuops.table.columns.loading import load

_WORDS = ["", "a", "deposits", "żółw", "furiously ironic requests sleep", "\0\0\0\0", "x" * 90]


def table_of_all_types(rows, seed=0, null_share=0.2):
    """Return columns with many distinct values, with few, and in runs."""
    rng = np.random.default_rng(seed)

    def integers(dtype):
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, rows, dtype, endpoint=True)

    def decimals(precision):
        digits = (int.from_bytes(rng.bytes(16)) % (2 * 10**precision - 1) for _ in range(rows))
        values = [decimal.Decimal(f"{each - 10**precision + 1}e-2") for each in digits]
        return pa.array(values, pa.decimal128(precision, 2))

    words = np.array(_WORDS, object)[rng.integers(len(_WORDS), size=(3, rows))]
    columns = {
        **{name: integers(name) for name in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")},
        **{name: rng.normal(size=rows).astype(name) for name in ("f2", "f4", "f8")},
        **{f"decimal{digits}": decimals(digits) for digits in (4, 9, 18, 19, 38)},
        "bool": rng.random(rows) < 0.5,
        "bool_runs": np.arange(rows) % 97 < 50,
        "constant": np.full(rows, 7),
        "runs": np.sort(rng.integers(40, size=rows)),
        "counting": np.arange(rows),
        "date": pa.array(integers("i2").astype("i4"), pa.date32()),
        "time": pa.array(integers("u2").astype("i4"), pa.time32("ms")),
        "timestamp": pa.array(integers("i8") >> 1, pa.timestamp("ns")),
        "duration": pa.array(integers("i8"), pa.duration("s")),
        "word": words[0],
        "text": words[1] + integers("u2").astype(str).astype(object) + words[2],
        "binary": [rng.bytes(size) for size in rng.integers(6, size=rows)],
    }
    table = pa.table(columns)
    if null_share is None:
        return table.cast(pa.schema(field.with_nullable(False) for field in table.schema))
    # Nulls come singly and in long runs.
    kept = (rng.random(rows) >= null_share) & (np.arange(rows) % 1000 < 1000 - 999 * null_share)
    taken = pa.array(np.arange(rows), mask=~kept)
    return pa.table({name: pc.take(table[name], taken) for name in table.column_names})


def decoded_columns(path, space, **options):
    """Return the columns that our kernels decode, in the space."""
    file = ParquetFile(str(path))
    targets = {field.name: Target(plain_type(field.type), **options) for field in file.schema}
    loaders = Decoder(targets, space).start([(file, range(len(file.group_sizes)))])
    return {name: loader() for name, loader in loaders.items()}


def decoded_arrays(path, space):
    """Return those columns as Arrow arrays of their `plain_type`."""
    schema = ParquetFile(str(path)).schema
    return {
        name: to_arrow(load(column, HOST), plain_type(schema.field(name).type))
        for name, column in decoded_columns(path, space).items()
    }


def is_same(ours, theirs):
    """Compare floats by their bits, so that NaN equals itself."""
    ours, theirs = ours.combine_chunks(), theirs.cast(ours.type).combine_chunks()
    if pa.types.is_floating(ours.type):
        bits = pa.from_numpy_dtype(f"i{ours.type.byte_width}")
        ours, theirs = ours.view(bits), theirs.view(bits)
    return ours.equals(theirs)
