"""Run each test on the CPU backend, on the GPU if there is one, and if marked on the emulator."""

import contextlib

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import gpuops
from gpuops.runtime import start_up
from gpuops.runtime.launch import driver
from tests import emulator
from tests.emulator import ptxas

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of the modules imported so far, which would make a test's
# examples depend on the tests before it.
providers._get_local_constants = lambda: providers._local_constants
# Otherwise where a call runs would depend on the tests before it.
start_up.forgo(float("inf"))


def pytest_addoption(parser):
    parser.addoption("--backend", help="run only on this backend: cpu, cuda or emulator")
    parser.addoption("--emulate", action="store_true", help="run all tests on the emulator alone")
    parser.addoption(
        "--assemble",
        action="store_true",
        help="run only emulated tests, and assemble each kernel they launch with ptxas",
    )


def _backends(test, config):
    if test.get_closest_marker("host_only"):
        names = ["cpu"]
    elif config.getoption("emulate"):
        names = ["emulator"]
    else:
        names = [] if test.get_closest_marker("gpu_only") else ["cpu"]
        names += ["cuda"] if driver.why_no_gpu() is None else []
        names += ["emulator"]
    only = "emulator" if config.getoption("assemble") else config.getoption("backend")
    return [name for name in names if only in (None, name)]


def pytest_generate_tests(metafunc):
    metafunc.parametrize("backend", _backends(metafunc.definition, metafunc.config), indirect=True)


def pytest_collection_modifyitems(config, items):
    """Only now are the marks of single cases known, and so which of them are emulated."""

    def runs(item):
        name = item.callspec.params["backend"]
        if name == "emulator":
            return config.getoption("emulate") or item.get_closest_marker("emulated")
        return isinstance(name, str)  # and not the placeholder for a test with no backend

    items[:] = filter(runs, items)


@pytest.fixture(autouse=True)
def backend(request):
    """The name of the backend under test. Nothing may fall back to pandas."""
    name, already_loaded = request.param, len(emulator.GPU.loaded)
    with (
        emulator.emulating() if name == "emulator" else contextlib.nullcontext(),
        gpuops.options(backend="cpu" if name == "cpu" else "cuda", fallback="error"),
    ):
        yield name
    if request.config.getoption("assemble"):
        for call, shape in emulator.GPU.loaded[already_loaded:]:
            for architecture in ptxas.ARCHITECTURES:
                ptxas.assemble(call, shape, architecture)


@pytest.fixture(autouse=True)
def _small_files_as_large_ones(backend, monkeypatch):
    """A GPU is to decode them, and in several pieces if a test shortens `PIECE_ROWS`."""
    if backend != "cpu":
        monkeypatch.setattr("gpuops.io.parquet.to_columns._FEWEST_GPU_BYTES", 0)
        monkeypatch.setattr("gpuops.io.parquet.dataset._GPU_FACTOR", 2)


@pytest.fixture
def space(backend):
    """Where the backend under test keeps its arrays."""
    from gpuops.runtime.memory.spaces import HOST

    return HOST if backend == "cpu" else driver.current_gpu()
