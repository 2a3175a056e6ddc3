"""The order of queued work, several GPUs, and who owns a result's memory."""

import threading

import numpy as np
import pandas as pd
import pytest

import gpuops
import gpuops.accessors
from gpuops.io import reader
from gpuops.runtime.language.core import struct
from gpuops.runtime.launch import driver
from gpuops.runtime.memory.spaces import to_host
from gpuops.runtime.memory.transfer import BUFFER_BYTES, BUFFERS
from tests.robustness.fake_gpus import Contexts, CupyArray, ForeignArray, GpuWithContexts, QueuedGpu
from tests.robustness.workload import Workload


@pytest.fixture
def gpus(cupy):
    driver._gpus.update({number: QueuedGpu(number) for number in (0, 1)})
    first, second = driver._gpus.values()
    first.memory = second.memory
    with gpuops.options(backend="cuda"):
        yield first, second


@struct
class Counter:
    counts: np.ndarray


@gpuops.kernel(32)
def count_threads(counter, others):
    gpuops.atomic.add(counter.counts, 0, 1)


@pytest.mark.host_only
def test_no_result_is_read_before_its_work_is_done(gpus):
    Workload(40_000).check()


@pytest.mark.host_only
def test_a_pinned_buffer_is_not_reused_while_it_is_queued(gpus):
    data = np.arange((BUFFERS + 2) * BUFFER_BYTES // 8)
    first, second = gpus[0].put(data), gpus[0].put(data[::-1])
    np.testing.assert_array_equal(to_host(second), data[::-1])
    np.testing.assert_array_equal(to_host(first), data)


@pytest.mark.host_only
def test_the_source_of_a_small_upload_lives_until_it_is_copied(gpus):
    uploaded = [gpus[0].put(np.full(500, n)) for n in range(100)]
    assert [set(to_host(array)) for array in uploaded] == [{n} for n in range(100)]


@pytest.mark.host_only
def test_a_scan_for_the_second_gpu_starts_no_context_on_the_first(cupy, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "PIECE_ROWS", 100)
    monkeypatch.setattr("gpuops.io.parquet.to_columns._FEWEST_GPU_BYTES", 0)
    pd.DataFrame({"x": np.arange(50_000)}).to_parquet(tmp_path / "x.parquet", row_group_size=5000)
    contexts = Contexts(cupy, started=set())
    gpu = driver._gpus[1] = GpuWithContexts(1, cupy, contexts)
    contexts.use(1)
    with gpuops.options(backend="cuda"):
        kept = gpuops.accessors.scan_parquet(tmp_path / "x.parquet").query("x < 3").collect()
    assert kept.x.tolist() == [0, 1, 2]
    assert gpu.pinned_by - {threading.current_thread()}
    assert contexts.started == {1}


@pytest.mark.host_only
def test_a_second_gpus_array_is_computed_there_in_order_and_without_waiting(gpus):
    result = gpuops.sort(gpus[1].array([3, 1, 2]))
    assert (result.device.id, gpus[0].queue, gpus[1].done) == (1, [], 0)
    gpus[1].synchronize()
    assert result.peek().tolist() == [1, 2, 3]


@pytest.mark.host_only
def test_arrays_of_two_gpus_meet_only_when_both_are_ready(gpus):
    _, values = gpuops.sort_by_key(gpus[0].array([3, 1, 2]), gpus[1].array([30, 10, 20]))
    gpus[0].synchronize()
    assert values.peek().tolist() == [10, 20, 30]
    with pytest.raises(ValueError, match="same GPU"):
        count_threads[1](Counter(gpus[0].array([0])), gpus[1].array([0]))


@pytest.mark.host_only
def test_another_library_may_reuse_its_memory_as_soon_as_we_return(gpus):
    keys = gpus[0].array([3, 1, 2])
    result = gpuops.sort(ForeignArray(keys))
    keys.peek()[:] = 0
    assert isinstance(result, CupyArray)
    assert result.peek().tolist() == [1, 2, 3]
    count_threads[2](Counter(ForeignArray(keys)), None)
    assert keys.peek()[0] == 64


@pytest.mark.host_only
def test_a_persisted_frame_is_ready_for_any_stream(gpus):
    Workload(1_000).frame.gpu.lazy().sort_values("k").persist()
    assert 0 < gpus[0].done == len(gpus[0].queue)


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_a_host_array_inside_a_struct_is_uploaded():
    counter = Counter(np.zeros(1, np.int64))
    with gpuops.runtime.trace.recording() as recorded:
        count_threads[2](counter, None)
    assert (counter.counts[0], recorded.bytes_to_device) == (64, 8)


@pytest.mark.emulated
def test_later_calls_leave_earlier_results_alone():
    first = Workload(40_000)
    results = {name: call() for name, call in first.calls.items()}
    Workload(40_000, seed=1).check()
    for name, result in results.items():
        np.testing.assert_array_equal(result, first.answers[name], name)


@pytest.mark.gpu_only
def test_threads_with_streams_of_their_own():
    from tests.robustness.test_concurrency import in_threads

    real_cupy = pytest.importorskip("cupy")

    def work():
        with real_cupy.cuda.Stream(non_blocking=True):
            Workload(2_000_000).check()

    in_threads(*[work] * 4)


@pytest.mark.gpu_only
def test_pieces_decoded_side_by_side_spare_memory_that_the_plan_still_reads(tmp_path, monkeypatch):
    real_cupy = pytest.importorskip("cupy")
    monkeypatch.setattr(reader, "PIECE_ROWS", 20_000)
    frame = pd.DataFrame({"x": np.arange(4_000_000)})
    frame.to_parquet(tmp_path / "x.parquet", row_group_size=20_000)
    rows = gpuops.accessors.scan_parquet(tmp_path / "x.parquet")
    for stream in real_cupy.cuda.Stream.null, real_cupy.cuda.Stream(non_blocking=True):
        with stream:
            pd.testing.assert_frame_equal(rows.eval("y = 3 * x").collect(), frame.eval("y = 3 * x"))


@pytest.mark.gpu_only
def test_pytorchs_side_stream():
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(20_000_000, dtype=torch.int64, device="cuda")
        for _ in range(200):
            x += 1
        totals = gpuops.inclusive_scan(x + 1)
        x.zero_()
        assert totals[-1].item() == 201 * len(x)
