"""Damage the pages or the footers of generated Parquet files, and read them with our kernels.

    python -m tests.io.parquet_fuzz --seconds 1200 [--backend cpu|cuda|emulator] [--seed N]

A read must raise an OSError that names the file and any damaged column, or agree with pyarrow
where that reads the file. Host arrays end at a page that cannot be touched, as the emulator's do.
"""

import argparse
import contextlib
import ctypes
import functools
import io
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpuops.io.parquet import to_columns
from gpuops.io.parquet.file import ParquetFile
from gpuops.runtime.launch import driver
from gpuops.runtime.memory.spaces import HOST
from tests import emulator
from tests.io.parquet_samples import decoded_arrays, is_same, table_of_all_types

_MOST_BYTES = 1 << 24  # Far more than any of these files can need at once.
_EXTREMES = [b"\0" * 4, b"\xff" * 6, b"\xfe\xff\xff\xff\x07", b"\xff\xff\xff\x7f", b"\x80" * 12]
_tables = functools.cache(table_of_all_types)


def damaged_file(seed):
    """Return the bytes of a file with one damaged chunk or else footer, and whether the latter."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    table = _tables(pick(20, 300, 300, 300, 300, 2000), 0, pick(None, 0, 0.3))
    names = {pick(*table.column_names), pick("text", "word", "bool_runs", "runs", "counting")}
    sink = io.BytesIO()
    pq.write_table(
        table.select(sorted(names)),
        sink,
        compression=pick("none", "none", "snappy", "snappy", "snappy", "zstd", "gzip"),
        data_page_version=pick("1.0", "2.0"),
        use_dictionary=pick(True, False),
        write_batch_size=100,
        row_group_size=len(table) // pick(1, 1, 1, 10),
        store_schema=pick(True, False),
        data_page_size=pick(200, 1 << 20),
        dictionary_pagesize_limit=pick(300, 1 << 20),
        write_statistics=pick(True, False),
        write_page_checksum=rng.random() < 0.1,
    )
    data = bytearray(sink.getvalue())
    footer, is_in_footer = pq.read_metadata(sink), rng.random() < 0.2
    group = footer.row_group(int(rng.integers(footer.num_row_groups)))
    chunk = group.column(int(rng.integers(len(names))))
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    stop = start + chunk.total_compressed_size
    for _ in range(pick(1, 1, 2, 5)):
        # Headers, levels and the first runs are where the lengths are.
        low = pick(start, chunk.data_page_offset)
        at = int(rng.integers(low, pick(stop, min(low + 50, stop))))
        if is_in_footer:
            at = len(data) - 1 - int(rng.integers(footer.serialized_size + 8))
            data[at] = pick(data[at] ^ 1 << rng.integers(8), rng.integers(256))
            continue
        patch = pick(
            bytes([data[at] ^ 1 << rng.integers(8)]),
            rng.bytes(pick(1, 1, 4, 30)),
            pick(*_EXTREMES),
            pick(bytes(stop - at), bytes(data[at + 1 : stop])),
        )[: stop - at]
        data[at : at + len(patch)] = patch
    return data, is_in_footer


def check(seed, path, space):
    """Read one damaged file, and return the outcome in a few words."""
    data, is_in_footer = damaged_file(seed)
    path.write_bytes(data)
    try:
        with (
            mock.patch.object(HOST, "empty", guarded_array),
            mock.patch.object(to_columns, "_FEWEST_GPU_BYTES", 0),
        ):
            ours, file = decoded_arrays(path, space), ParquetFile(str(path))
            for name in ours:
                file.bounds(range(len(file.group_sizes)), name)
    except OSError as error:
        start, message = f"cannot read {path}: ", str(error)
        if is_in_footer and message.startswith(start):
            return "the footer is refused"
        assert message.startswith(f"{start}column "), f"seed {seed}: {message}"
        return message.partition("': ")[2].partition(" (")[0]
    try:
        theirs = pq.ParquetFile(path).read(list(ours))
    except (OSError, pa.ArrowException):
        return "read, though pyarrow refuses"
    if len(theirs) != sum(file.group_sizes):
        return "read, though pyarrow drops rows"
    for name, values in ours.items():
        assert is_same(values, theirs[name]), f"seed {seed}: other values than pyarrow's in {name}"
    return "read as by pyarrow"


def guarded_array(size, dtype):
    nbytes = int(size) * np.dtype(dtype).itemsize
    assert nbytes < _MOST_BYTES, f"{nbytes:,} bytes were allocated"
    address, owner = emulator.GPU.allocate(nbytes)
    memory = (ctypes.c_byte * nbytes).from_address(address)
    memory.owner = owner
    return np.frombuffer(memory, dtype)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--backend", choices=["cpu", "cuda", "emulator"], default="cpu")
    options, outcomes = parser.parse_args(), Counter()
    emulating = emulator.emulating if options.backend == "emulator" else contextlib.nullcontext
    with tempfile.TemporaryDirectory() as folder, emulating():
        space = HOST if options.backend == "cpu" else driver.current_gpu()
        end = time.monotonic() + options.seconds
        for seed in itertools.takewhile(
            lambda _: time.monotonic() < end, itertools.count(options.seed)
        ):
            try:
                outcomes[check(seed, Path(folder, "damaged.parquet"), space)] += 1
            except Exception as error:
                error.add_note(f"The seed is {seed}.")
                raise
    for outcome, count in outcomes.most_common():
        print(f"{count:8,}  {outcome}")


if __name__ == "__main__":
    main()
