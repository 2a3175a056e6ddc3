import numpy as np
import pytest

from gpuops.runtime.memory.spaces import to_host
from gpuops.runtime.memory.staging import stage
from gpuops.runtime.memory.transfer import BUFFER_BYTES, BUFFERS

pytestmark = pytest.mark.emulated


@pytest.mark.parametrize("size", [0, 1, 300_000, BUFFER_BYTES, (BUFFERS + 1) * BUFFER_BYTES + 1])
def test_round_trip(size, space):
    data = np.frombuffer(np.random.default_rng(size).bytes(size), np.uint8)
    np.testing.assert_array_equal(to_host(space.put(data)), data)


def test_pieces_are_joined_across_buffers(space):
    whole = np.arange(3 * BUFFER_BYTES // 8)
    pieces = np.split(whole, [0, 5, 5, BUFFER_BYTES // 8, BUFFER_BYTES // 8 + 3])
    np.testing.assert_array_equal(to_host(space.concatenate(pieces)), whole)
    np.testing.assert_array_equal(
        to_host(space.concatenate([space.put(whole[:9]), whole[9:]])), whole
    )


@pytest.mark.gpu_only
def test_neither_side_aliases_the_ring(space):
    source = np.arange(1_000_000)
    uploaded = space.put(source)
    source[:] = -1
    first = to_host(uploaded)
    to_host(space.put(source))
    np.testing.assert_array_equal(first, np.arange(1_000_000))


@pytest.mark.gpu_only
@pytest.mark.emulated
@pytest.mark.parametrize("size", [10, 300_001])
def test_staged_values_arrive_whatever_is_staged_after_them(space, size):
    arrays = [np.arange(2 * size)[::2] + shift for shift in range(3)]
    first, second = (stage(space, each) for each in arrays[:2])
    uploaded = [first(), stage(space, arrays[2])(), second()]
    for result, expected in zip(uploaded, (arrays[0], arrays[2], arrays[1]), strict=True):
        np.testing.assert_array_equal(to_host(result), expected)
