"""Where work goes on machines with other buses and GPUs, all of them fakes."""

import functools
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuops
from gpuops.accessors import scan, scan_parquet
from gpuops.runtime import start_up
from gpuops.runtime.launch import bandwidths, driver, placement
from gpuops.runtime.launch.placement import Work
from gpuops.runtime.memory.gpu import Gpu

pytestmark = pytest.mark.host_only

H100, L4_ON_PCIE_3 = (55e9, 1.4e12), (12e9, 0.12e12)
GB = 10**9
new_gauge = bandwidths._gauge.__wrapped__
FILTER, GROUPBY, SORT = Work(GB, GB // 2, 1.2 * GB), Work(GB, 0, 3 * GB), Work(GB, GB, 30 * GB)


class TimedGpu(driver.CudaGpu):
    """It copies nothing, and adds up how long that would have taken."""

    PINNED = 1 << 40

    def __init__(self, bus, memory):
        Gpu.__init__(self)
        self.number, self.bus, self.memory, self.clock = 0, bus, memory, 0.0

    def allocate(self, nbytes):
        return 0, None

    def pin(self, nbytes):
        return self.PINNED, None

    def free_bytes(self):
        return 20 * GB

    def copy(self, target, source, nbytes):
        self.clock += nbytes / (self.bus if self.PINNED in (target, source) else self.memory)

    def synchronize(self):
        pass

    trim = clear = lambda *_: None

    def seconds_of(self, action):
        began = self.clock
        action()
        return self.clock - began


@pytest.fixture
def new_process(tmp_path, monkeypatch):
    """Return a function that starts afresh beside a GPU, on 16 cores and with one cache."""

    def start(figures):
        gpu = TimedGpu(*figures)
        monkeypatch.setattr(driver, "_stand_ins", [gpu])
        monkeypatch.setattr(bandwidths, "_gauge", functools.cache(new_gauge))
        monkeypatch.setattr(bandwidths, "_best_seconds", gpu.seconds_of)
        return gpu

    monkeypatch.setattr(bandwidths, "of_host", lambda: 10e9)
    monkeypatch.setattr(placement, "thread_count", lambda: 16)
    with gpuops.options(backend="auto", cache_dir=tmp_path):
        yield start


@pytest.mark.parametrize(
    ("figures", "wanted"), [(H100, [False, True, True]), (L4_ON_PCIE_3, [False, False, True])]
)
def test_gpu_gets_only_the_work_that_it_wins(new_process, figures, wanted):
    gpu = new_process(figures)
    assert [placement.choose(w).space is gpu for w in (FILTER, GROUPBY, SORT)] == wanted
    assert bandwidths.of_gpu(gpu) == pytest.approx(figures)


def test_cuda_is_not_started_to_measure(new_process, monkeypatch):
    new_process(L4_ON_PCIE_3)
    monkeypatch.setattr(start_up, "_forgone", 0.0)
    monkeypatch.setattr(driver, "is_slow_to_start", lambda: True)
    monkeypatch.setattr(driver, "why_no_gpu", lambda: pytest.fail("CUDA was started"))
    assert "less work" in placement.choose(FILTER).reason
    assert "starting a GPU" in placement.choose(GROUPBY).reason


def test_later_process_knows_a_slow_bus_without_starting_cuda(new_process, monkeypatch):
    new_process(L4_ON_PCIE_3)
    placement.choose(GROUPBY)
    new_process(L4_ON_PCIE_3)
    monkeypatch.setattr(driver, "why_no_gpu", lambda: pytest.fail("CUDA was started"))
    assert "less work" in placement.choose(GROUPBY).reason


def test_another_gpu_is_measured_anew(new_process, monkeypatch):
    bandwidths.of_gpu(new_process(L4_ON_PCIE_3))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    assert bandwidths.of_gpu(new_process(H100)) == pytest.approx(H100)


def test_measuring_keeps_within_the_memory_limit(new_process):
    gpu = new_process(H100)
    with gpuops.options(device_memory_limit=1000):
        assert bandwidths.of_gpu(gpu) == bandwidths.BEST_PLAUSIBLE
    with gpuops.options(device_memory_limit="100MB"):
        assert bandwidths.of_gpu(gpu) == pytest.approx(H100)


def test_host_is_measured_once_and_again_if_the_file_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(bandwidths, "_gauge", new_gauge)
    with gpuops.options(cache_dir=tmp_path):
        first = bandwidths.of_host()
        monkeypatch.setattr(bandwidths, "_measure_host", lambda: [7])
        assert bandwidths.of_host() == first > 1e7
        (file,) = tmp_path.iterdir()
        file.write_bytes(b"damaged")
        assert bandwidths.of_host() == 7


@pytest.mark.parametrize("is_one_process", [True, False])
def test_figure_from_a_busy_spell_is_soon_corrected(tmp_path, monkeypatch, is_one_process):
    clock, measured = SimpleNamespace(monotonic=lambda: now), []

    def measure():
        measured.append(now)
        return [10e9 if 1000 <= now < 5000 else 1e9]

    monkeypatch.setattr(bandwidths, "time", clock)
    monkeypatch.setattr(bandwidths, "_measure_host", measure)
    monkeypatch.setattr(bandwidths, "_gauge", functools.lru_cache(is_one_process)(new_gauge))
    with gpuops.options(cache_dir=tmp_path):
        for now in range(500, 100_000, 50):
            assert bandwidths.of_host() == 10e9 or now < 1500
    assert len(measured) < 15


def test_decoding_parquet_is_work_for_the_gpu(new_process, tmp_path, capsys):
    new_process(H100)
    pq.write_table(pa.table({"x": np.arange(8_000_000) % 1000}), tmp_path / "a.parquet")
    for rows in scan_parquet(tmp_path / "a.parquet"), scan(pq.read_table(tmp_path / "a.parquet")):
        rows.x.sum().explain()
    from_file, from_memory = (x for x in capsys.readouterr().out.splitlines() if "Runs on" in x)
    assert "on the GPU" in from_file
    assert "on the CPU" in from_memory
