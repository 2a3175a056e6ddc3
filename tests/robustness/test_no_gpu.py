"""Machines whose GPU cannot be used."""

import logging
import sys
from types import SimpleNamespace

import pytest

import gpuops
from gpuops.runtime import start_up
from gpuops.runtime.launch import driver, placement
from tests.robustness.fake_gpus import CudaError, failing
from tests.robustness.workload import Workload, finish, start_python

pytestmark = pytest.mark.host_only


@pytest.fixture
def workload(monkeypatch):
    """Calls that would all be faster on a GPU."""
    monkeypatch.setattr(placement, "_GPU_CALL_SECONDS", -1)
    with gpuops.options(backend="auto"):
        yield Workload(3_000)


def calls_on_cpu_for(cause, profile):
    return sum(call.where.endswith("cpu") and cause in call.why for call in profile.calls)


def no_cupy(cupy):
    sys.modules["cupy"] = None


def no_driver(cupy):
    cupy.cuda.Device = failing(CudaError(35))


def no_device(cupy):
    cupy.cuda.Device = failing(CudaError(100))


def old_gpu(cupy):
    cupy.cuda.Device = lambda: SimpleNamespace(compute_capability="61")


def full_before_we_start(cupy):
    cupy.cuda.runtime.memGetInfo = failing(CudaError(2))


def full_after_we_start(cupy):
    cupy.cuda.runtime.memGetInfo = lambda: (1_000, 1 << 34)
    cupy.cuda.alloc = failing(MemoryError())


@pytest.mark.parametrize(
    ("fault", "cause", "cure"),
    [
        (no_cupy, "CuPy cannot be imported", "install gpuops"),
        (no_driver, "driver is missing or too old", "install a newer driver"),
        (no_device, "no GPU is visible", "CUDA_VISIBLE_DEVICES"),
        (old_gpu, "compute capability 6.1", "7.5 or later"),
        (full_before_we_start, "memory", "free it"),
        (full_after_we_start, "GPU", "memory is full.*free it"),
    ],
)
def test_the_cpu_answers_and_says_why_once(fault, cause, cure, cupy, workload, caplog):
    fault(cupy)
    with caplog.at_level(logging.INFO, "gpuops"), gpuops.profile() as profile:
        workload.check()
    (message,) = caplog.messages
    assert cause in message
    assert calls_on_cpu_for(cause, profile) == len(workload.calls)
    for call in workload.calls.values():
        with gpuops.options(backend="cuda"), pytest.raises(gpuops.NoGpuError, match=cure) as caught:
            call()
        assert cause in str(caught.value)


def test_it_warns_only_where_a_gpu_was_meant_to_be_used(cupy, workload, caplog, monkeypatch):
    monkeypatch.setattr(driver, "_DRIVER_DEVICE", __file__)
    no_cupy(cupy)
    workload.check("primitive")
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not driver.is_gpu_intended()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr(driver, "_DRIVER_DEVICE", __file__ + ".absent")
    assert not driver.is_gpu_intended()


def answer_with(status, cupy, monkeypatch):
    """Have the driver's calls that queue work return `status()`."""
    calls = dict.fromkeys(("clear", "copy", "record"), lambda *arguments: status())
    monkeypatch.setattr(driver, "Driver", lambda: SimpleNamespace(**calls))
    cupy.cuda.get_current_stream = lambda: SimpleNamespace(ptr=0)
    cupy.cuda.driver = SimpleNamespace(ctxGetCurrent=lambda: 1, CUDADriverError=CudaError)


def test_a_thread_without_a_context_gets_one_when_the_driver_misses_it(cupy, monkeypatch):
    contexts, statuses = [], []
    answer_with(lambda: statuses.append(0 if contexts else 201) or statuses[-1], cupy, monkeypatch)
    cupy.cuda.driver.ctxGetCurrent, cupy.cuda.runtime.free = contexts.__len__, contexts.append
    driver.current_gpu().clear(0, 8)
    driver.current_gpu().clear(0, 8)
    assert statuses == [201, 0, 0]


def test_memory_that_runs_out_in_the_driver_rather_than_the_pool(cupy, workload, monkeypatch):
    answer_with(lambda: 2, cupy, monkeypatch)
    cupy.cuda.alloc = lambda nbytes: SimpleNamespace(ptr=0)
    cupy.cuda.PinnedMemory = failing(CudaError(2))
    with gpuops.profile() as profile:
        workload.check()
    assert calls_on_cpu_for("out of memory", profile) == len(workload.calls)


def test_other_cuda_errors_are_not_hidden(cupy, workload):
    cupy.cuda.alloc = failing(CudaError(700))
    with pytest.raises(CudaError):
        workload.check("primitive")


def test_cuda_starts_once_it_would_have_saved_as_long_as_that_takes(cupy, monkeypatch):
    monkeypatch.delitem(sys.modules, "cupy")
    monkeypatch.setattr(driver, "_has_cupy", lambda: True)
    monkeypatch.setattr(driver, "_start_cuda", lambda: "it was tried")
    monkeypatch.setattr(start_up, "_forgone", 0.0)
    monkeypatch.setattr(placement, "_saving", lambda *_: 0.4)
    with gpuops.options(backend="auto"):
        work = placement.Work(0, 0, traffic=1e9)
        explained = [placement.choose(work).reason for _ in range(9)]
        reasons = [placement.place(work).reason for _ in range(5)]
    assert all("starting a GPU" in reason for reason in explained + reasons[:3])
    assert reasons[3:] == ["it was tried"] * 2


def test_a_forked_child_leaves_its_parents_gpu_alone(cupy, monkeypatch):
    assert driver.why_no_gpu() is None
    monkeypatch.setattr(driver, "os", SimpleNamespace(getpid=lambda: -1))
    assert "spawn" in driver.why_no_gpu()


def test_a_forked_child_is_told_why_its_parents_arrays_are_of_no_use(cupy, monkeypatch):
    gpu = driver.current_gpu()
    monkeypatch.setattr(driver, "os", SimpleNamespace(getpid=lambda: -1))
    cupy.cuda.runtime.getDevice = failing(CudaError(3))
    for use in gpu.stream, lambda: gpu.empty(1, bool), lambda: gpu.clear(0, 1):
        with pytest.raises(gpuops.NoGpuError, match="spawn"):
            use()


def test_info_names_the_cause_and_the_cache(tmp_path):
    script = "import runpy; runpy.run_module('gpuops', run_name='__main__')"
    variables = {"CUDA_VISIBLE_DEVICES": "", "GPUOPS_CACHE_DIR": str(tmp_path)}
    lines = finish(start_python(script, "info", **variables))[0].splitlines()
    shown = {line[:14].strip(): line[14:] for line in lines}
    assert shown["GPU"].startswith(("not in use: CuPy", "not in use: no GPU is visible"))
    assert shown["kernel cache"] == f"{tmp_path} (0 files, 0.0 MB)"
    assert shown["bandwidths"].startswith("host memory, one core")
    assert shown["pandas"] == sys.modules["pandas"].__version__
