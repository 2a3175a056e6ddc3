import numpy as np
import pytest

import gpuops
from gpuops import simt, warp

pytestmark = [pytest.mark.emulated, pytest.mark.gpu_only]


def each_lane(collective, values, dtype=None):
    @gpuops.kernel(threads=len(values))
    def apply(values, out):
        out[simt.thread_index()] = collective(values[simt.thread_index()])

    out = np.zeros(len(values), dtype or values.dtype)
    apply[1](values, out)
    return out


def append_digits(a, b):
    """Associative but not commutative: (number, 10 ** its digits), modulo 2 ** 64."""
    return a[0] * b[1] + b[0], a[1] * b[1]


def test_reduce_keeps_the_order_of_the_valid_lanes():
    out = each_lane(lambda x: warp.reduce((x, x * 0 + 10), append_digits, 9)[0], np.arange(1, 33))
    assert out[0] == 123456789


def test_scan_restarts_at_heads():
    out = each_lane(lambda x: warp.inclusive_scan(x, max, 1 << 20), np.arange(64.0) % 7)
    runs = np.split(np.arange(64.0) % 7, [20, 32, 52])
    assert out.tolist() == np.concatenate([np.maximum.accumulate(run) for run in runs]).tolist()


@pytest.mark.parametrize(("match", "mask"), [(warp.match, -1), (warp.match_byte, 255)])
def test_match_finds_equal_lanes(match, mask):
    values = np.random.default_rng(0).choice([1, 2, 257, 2**40 + 1], 32)
    expected = ((values[:, None] & mask) == (values & mask)) @ (1 << np.arange(32))
    assert each_lane(match, values).tolist() == expected.tolist()


def by_tens(a, b):
    return a // 10 < b // 10


def test_sort_is_stable():
    values = np.random.default_rng(1).integers(0, 60, 64, dtype=np.int16)
    expected = [sorted(half, key=lambda x: x // 10) for half in values.reshape(2, 32).tolist()]
    assert each_lane(lambda x: warp.sort(x, by_tens), values).reshape(2, 32).tolist() == expected
