"""Streams that no usual compressor writes, and damaged ones, as one page of bytes."""

import numpy as np
import pyarrow as pa
import pytest

from gpuops.device.unchecked import backend
from gpuops.runtime.memory.spaces import to_host
from gpuops.thread.parquet import tables as t
from gpuops.thread.snappy import BLOCK_BYTES

pytestmark = pytest.mark.emulated


def literal(data, extra=0):
    if not extra:
        return bytes([len(data) - 1 << 2]) + data
    return bytes([59 + extra << 2]) + (len(data) - 1).to_bytes(extra, "little") + data


def copy(length, distance, width=2):
    if width == 1:
        return bytes([distance >> 8 << 5 | length - 4 << 2 | 1, distance & 255])
    return bytes([length - 1 << 2 | 1 + width // 2]) + distance.to_bytes(width, "little")


def expand(tags, size, space):
    """Return the bytes that the tags stand for, or None if they are refused."""
    packed, plain = (
        space.put(np.frombuffer(tags + bytes(t.PADDING), np.uint8)),
        space.zeros(size, "u1"),
    )
    source, target = (a.address if space.on_gpu else a.ctypes.data for a in (packed, plain))
    page = np.zeros((1, t.PAGE_FIELDS), np.int64)
    page[0, [t.CODEC, t.AT, t.SIZE]] = t.SNAPPY, source, len(tags)
    page[0, [t.PLAIN, t.PLAIN_SIZE]] = target, size
    column = space.zeros(t.COLUMN_FIELDS, np.int64)
    backend("parquet", column).decode(page, 0, column)
    return None if to_host(column)[t.FAULT] else to_host(plain).tobytes()


def random_stream(size, seed):
    """Return tags of every form, whose copies reach anywhere back, and what they stand for."""
    rng, tags, plain = np.random.default_rng(seed), [literal(b"a")], bytearray(b"a")
    while len(plain) < size:
        form = int(rng.integers(8))
        if form < 3:
            extra = 0 if form else int(rng.integers(1, 5))
            data = rng.bytes(rng.integers(1, 256 if extra else 61))
            tags.append(literal(data, extra))
            plain += data
            continue
        width, reach = [(1, 2047), (2, 9), (2, 70), (2, 65535), (4, size)][form - 3]
        length = int(rng.integers(4, 12) if width == 1 else rng.integers(1, 65))
        distance = int(rng.integers(min(reach, len(plain)))) + 1
        tags.append(copy(length, distance, width))
        for _ in range(length):
            plain.append(plain[-distance])
    return b"".join(tags), bytes(plain)


@pytest.mark.parametrize("size", [1, 200, 5000, BLOCK_BYTES + 3000])
def test_every_form_of_tag(size, space):
    tags, plain = random_stream(size, size)
    assert expand(tags, len(plain), space) == plain


def test_a_copy_from_the_block_before(space):
    first = np.random.default_rng(0).bytes(BLOCK_BYTES)
    assert expand(literal(first, 2) + copy(9, 9), BLOCK_BYTES + 9, space) == first + first[-9:]


def test_a_compressors_blocks(space):
    plain = np.arange(BLOCK_BYTES // 4 + 5).tobytes()
    assert expand(pa.compress(plain, "snappy", asbytes=True)[3:], len(plain), space) == plain


@pytest.mark.parametrize("padding", [0, 20])
@pytest.mark.parametrize(
    ("tags", "size"),
    [
        (literal(b"abcd") + copy(4, 0), 8),
        (literal(b"abcd") + copy(4, 5), 8),
        (literal(b"abcd") + copy(4, 2**32 - 1, 4), 8),
        (literal(b"abcd") + copy(4, 4), 7),
        (literal(b"abcd") + copy(4, 4), 9),
        (literal(b"abcd")[:-1], 4),
        (bytes([63 << 2, 255, 255, 255, 255]), 4),
    ],
)
def test_damage_is_refused(tags, size, padding, space):
    assert expand(tags + padding * literal(bytes(20)), size + 20 * padding, space) is None
