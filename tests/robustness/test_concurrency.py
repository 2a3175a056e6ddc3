"""Threads, child processes and Ctrl-C."""

import contextvars
import functools
import itertools
import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gpuops
from gpuops.runtime import options
from gpuops.runtime.launch import driver
from gpuops.runtime.setup_lock import undisturbed
from tests.robustness.workload import Workload, finish, start_python


@pytest.fixture
def rows(backend):
    return 3_000 if backend == "emulator" else 200_000


def in_threads(*tasks):
    with ThreadPoolExecutor(len(tasks)) as pool:
        started = [pool.submit(contextvars.copy_context().run, task) for task in tasks]
        return [each.result() for each in started]


@pytest.mark.emulated
def test_eight_threads_at_once(rows):
    together = threading.Barrier(8)

    def work(seed):
        workload = Workload(rows + seed, seed)
        together.wait()
        for _ in range(2):
            workload.check()

    in_threads(*(functools.partial(work, seed) for seed in range(8)))


@pytest.mark.host_only
def test_options_and_profiles_belong_to_one_thread():
    together, workload = threading.Barrier(2), Workload(2_000)

    def work(limit, calls):
        with gpuops.options(device_memory_limit=limit), gpuops.profile() as profile:
            together.wait(60)
            workload.check(*["primitive"] * calls)
            seen = options.device_memory_limit()
            together.wait(60)
        return seen, len(profile.calls)

    assert in_threads(lambda: work(1_000, 1), lambda: work(2_000, 3)) == [(1_000, 1), (2_000, 3)]


@pytest.mark.host_only
def test_a_thread_compiles_its_own_closure():
    """Two closures are equal for a moment, and one changes before the other is compiled."""
    from gpuops.runtime.language.fingerprint import code_of

    def make(limit):
        return lambda x: x > limit

    mine, theirs = make(3), make(3)
    code = code_of(mine)
    in_threads(lambda: code_of(theirs))
    theirs.__closure__[0].cell_contents = 4
    assert code.value(4)


def check_in_child(seed):
    with gpuops.options(backend="auto", fallback="error"):
        Workload(200_000, seed).check("primitive", "sort")
    return driver.why_no_gpu()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_started_while_other_threads_are_in_mid_call(method, backend):
    workload, stop = Workload(200_000), threading.Event()
    workload.check()

    def keep_busy():
        while not stop.is_set():
            workload.check("primitive")
            with undisturbed():
                stop.wait(0.002)

    def start_children():
        try:
            with multiprocessing.get_context(method).Pool(3 if method == "fork" else 1) as pool:
                return pool.map_async(check_in_child, range(3)).get(timeout=120)
        finally:
            stop.set()

    causes = in_threads(start_children, keep_busy)[0]
    if backend == "cuda":
        assert all("forked" in cause if method == "fork" else cause is None for cause in causes)
    workload.check()


def interrupted(call, countdown):
    """Raise KeyboardInterrupt at the n-th place where Python would look for signals."""

    def press(frame, event, argument):
        nonlocal countdown
        # Only 3.14 looks between `__enter__` and its block: github.com/python/cpython/issues/148874
        if event == "c_return" and argument.__name__ == "__enter__":
            return
        if event in ("call", "c_return") and frame.f_globals["__name__"].startswith("gpuops"):
            countdown -= 1
            if countdown == 0:
                signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.setprofile(press)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        signal.signal(signal.SIGINT, handler)
    return False


@pytest.mark.emulated
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(("name", "step"), [("primitive", 13), ("groupby", 61)])
def test_ctrl_c_anywhere_leaves_the_next_call_working(name, step, rows, space):
    workload = Workload(rows // 2)
    workload.check(name)
    before, presses = space.on_gpu and space.used_bytes(), 0
    for countdown in itertools.count(1, step):
        if not interrupted(workload.calls[name], countdown):
            break
        presses += 1
        workload.check(name)
    assert presses > 5
    assert not space.on_gpu or space.used_bytes() <= before


@pytest.mark.host_only
def test_ctrl_c_while_the_compiler_is_imported(tmp_path):
    script = """
        import signal, sys
        import gpuops

        def press(event, arguments):
            if event == "import" and arguments[0] == "numba.core.registry":
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(press)
        try:
            gpuops.reduce([1, 2])
        except KeyboardInterrupt:
            print("interrupted", gpuops.reduce([1, 2]))
    """
    assert finish(start_python(script, GPUOPS_CACHE_DIR=str(tmp_path)))[0] == "interrupted 3"


@pytest.mark.host_only
def test_a_process_that_cannot_start_threads(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr("gpuops.runtime.threads.pool._started", {})
    assert gpuops.reduce(np.arange(1_000_000)) == 499_999_500_000
