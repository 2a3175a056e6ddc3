"""Arrays that are already on a GPU. These tests need a real one."""

import numpy as np
import pytest

import gpuops

pytestmark = pytest.mark.gpu_only
PAST_32_BITS = 2**32 + 12_345


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def test_cupy_in_gives_cupy_out_without_a_transfer(cupy):
    from gpuops.runtime import trace

    x = cupy.arange(100_000, 0, -1, dtype=np.int32)
    with trace.recording() as recorded:
        result = gpuops.inclusive_scan(x)
    assert isinstance(result, cupy.ndarray)
    assert recorded.bytes_to_device == recorded.bytes_to_host == 0
    np.testing.assert_array_equal(result.get(), x.get().cumsum())


def test_out_may_be_a_cupy_array_or_a_tensor(cupy):
    x, out = cupy.array([3, 1, 2]), cupy.zeros(5, np.int64)
    assert gpuops.sort(x, out=out[1:4]).tolist() == [1, 2, 3]
    assert gpuops.select(x, x > 2, out=out[2:]).tolist() == [3]
    assert out.tolist() == [0, 1, 3, 3, 0]
    with pytest.raises(ValueError, match="out must be contiguous"):
        gpuops.sort(x, out=out[::2])
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(3, dtype=torch.int64, device="cuda")
    assert gpuops.inclusive_scan(x, out=tensor) is tensor
    assert tensor.tolist() == [3, 4, 6]


def test_strided_and_offset_views(cupy):
    x = np.random.default_rng(0).random(50_001).astype(np.float16)
    for view in (slice(None, None, -3), slice(1, None)):
        np.testing.assert_array_equal(gpuops.sort(cupy.asarray(x)[view]).get(), np.sort(x[view]))


def test_pytorch_in_gives_pytorch_out():
    torch = pytest.importorskip("torch")
    x = torch.randn(100_000, device="cuda")
    result = gpuops.sort(x)
    assert result.is_cuda
    assert torch.equal(result, x.sort().values)


def test_jax_arrays_are_read(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x = jax.device_put(np.array([3, 1, 2], np.int32))
    assert gpuops.sort(x).tolist() == [1, 2, 3]


def test_the_cuda_array_interface_alone_is_enough(cupy):
    class Foreign:
        owner = cupy.array([3, 1, 2])
        __cuda_array_interface__ = owner.__cuda_array_interface__

    assert gpuops.sort(Foreign()).tolist() == [1, 2, 3]


def test_work_on_the_users_stream_is_ordered(cupy):
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(20_000_000, np.int64)
        for _ in range(200):
            x += 1
        assert gpuops.reduce(x) == 200 * len(x)
        assert (gpuops.inclusive_scan(x)[-1] == 200 * len(x)).get()


def test_a_second_gpus_arrays_stay_there(cupy):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    with cupy.cuda.Device(1):
        x = cupy.array([3, 1, 2])
    result = gpuops.sort(x)
    assert (result.device.id, result.tolist()) == (1, [1, 2, 3])


@gpuops.kernel(256)
def scramble(out, size):
    i = np.int64(gpuops.simt.block_index()) * 256 + gpuops.simt.thread_index()
    if i < size:
        out[i] = np.uint64(i) * 0x9E3779B97F4A7C15 >> 48


def test_more_than_32_bits_of_items(cupy):
    cupy.get_default_memory_pool().free_all_blocks()
    if cupy.cuda.Device().mem_info[0] < 60e9:
        pytest.skip("needs 60 GB of free GPU memory")
    x = cupy.empty(PAST_32_BITS, np.uint16)
    scramble[-(-len(x) // 256)](x, len(x))
    pieces = [x[start : start + 2**28] for start in range(0, len(x), 2**28)]
    counts = sum(cupy.bincount(piece.astype(np.int32), minlength=2**16) for piece in pieces)
    assert int(counts.sum()) == PAST_32_BITS
    assert (gpuops.histogram(x, 2**16, range=(0, 2**16))[0] == counts).all()

    in_order, ends = gpuops.sort(x), counts.cumsum()
    assert (in_order[1:] >= in_order[:-1]).all()
    assert (in_order[ends - 1] == cupy.arange(2**16)).all()
    assert (in_order[ends[:-1]] == cupy.arange(1, 2**16)).all()
    del in_order

    kept, start = gpuops.select(x, x != 0), 0
    for piece in pieces:
        expected = piece[piece != 0]
        assert (kept[start : start + len(expected)] == expected).all()
        start += len(expected)
    assert start == len(kept)
    del kept
    cupy.get_default_memory_pool().free_all_blocks()

    totals, before = gpuops.inclusive_scan(x), 0
    for k, piece in enumerate(pieces):
        expected = piece.cumsum(dtype=np.uint64) + before
        assert (totals[k * 2**28 : (k + 1) * 2**28] == expected).all()
        before = expected[-1]
    del totals, x, pieces
    cupy.get_default_memory_pool().free_all_blocks()
