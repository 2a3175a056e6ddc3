"""A kernel cache that is damaged, unwritable, shared or open to others."""

import errno
import gc
import os
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpuops
from gpuops import __main__ as command_line
from gpuops.accessors import warmup
from gpuops.emulator.gpu import EmulatedGpu
from gpuops.runtime import cache, trace
from gpuops.runtime.language.arguments import describe
from gpuops.runtime.launch import driver
from gpuops.runtime.threads import native
from tests.robustness.fake_gpus import failing
from tests.robustness.workload import finish, start_python

pytestmark = pytest.mark.host_only


@pytest.fixture
def entry(tmp_path):
    """The file that holds b"old" under the key 1."""
    with gpuops.options(cache_dir=tmp_path / "kernels"):
        assert cache.cached(1, lambda: b"old") == b"old"
        assert look_up() == b"old"
        (path,) = (tmp_path / "kernels").iterdir()
        yield path


def look_up(key=1):
    return cache.cached(key, lambda: b"new")


def test_it_is_private_to_its_user(entry):
    assert entry.stat().st_mode & 0o077 == entry.parent.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"x"])
def test_a_damaged_file_is_replaced(entry, damage):
    entry.write_bytes(damage(entry.read_bytes()))
    assert look_up() == b"new"
    assert entry.read_bytes().endswith(b"new")


def test_a_file_under_another_kernels_name_is_not_used(entry):
    look_up(2)
    (other,) = set(entry.parent.iterdir()) - {entry}
    entry.replace(other)
    assert look_up(2) == b"new"


def test_another_versions_files_are_not_used(entry, monkeypatch):
    identity = cache._compiler_identity()
    monkeypatch.setattr(cache, "_compiler_identity", cache._compiler_identity.__wrapped__)
    assert cache._compiler_identity() == identity
    with monkeypatch.context() as patch:
        patch.setattr("importlib.metadata.version", lambda package: "99.0")
        assert look_up() == b"new"
    read = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"# An edit.")
    assert look_up() == b"new"


@pytest.mark.parametrize("code", [errno.EROFS, errno.ENOSPC])
@pytest.mark.parametrize("step", ["tempfile.mkstemp", "pathlib.Path.replace"])
def test_a_read_only_or_full_disk(entry, code, step, monkeypatch, caplog):
    monkeypatch.setattr(step, failing(OSError(code, os.strerror(code))))
    assert [look_up(1), look_up(2), look_up(3)] == [b"old", b"new", b"new"]
    assert list(entry.parent.iterdir()) == [entry]
    (message,) = caplog.messages
    assert os.strerror(code) in message


@pytest.mark.parametrize("mode", [0o770, 0o707, 0o1777])
def test_a_folder_that_others_can_write_is_neither_read_nor_written(entry, mode, caplog):
    entry.parent.chmod(mode)
    assert look_up() == b"new"
    assert entry.read_bytes().endswith(b"old")
    assert "other users" in caplog.text
    assert "not in use" in cache.describe()


def test_a_file_that_others_can_write_is_not_read(entry):
    entry.chmod(0o666)
    assert look_up() == b"new"


def test_another_users_folder_is_not_read(entry, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    assert look_up() == b"new"


def test_processes_share_a_cache_that_is_empty_then_full(tmp_path):
    script = "import sys, gpuops; print(gpuops.reduce([1, 2, 3]), 'numba' in sys.modules)"
    variables = {"GPUOPS_CACHE_DIR": str(tmp_path)}
    writers = [start_python(script, **variables) for _ in range(2)]
    assert [finish(writer)[0][0] for writer in writers] == ["6", "6"]
    assert finish(start_python(script, **variables))[0] == "6 False"


def test_warmup_compiles_for_a_gpu_that_is_not_there(tmp_path, monkeypatch, capsys):
    keys = np.arange(5.0)
    monkeypatch.setattr(warmup, "ProcessPoolExecutor", lambda *_: ThreadPoolExecutor(1))
    monkeypatch.setattr(warmup, "everyday_calls", lambda _: {"sum": lambda: gpuops.reduce(keys)})
    monkeypatch.setattr(warmup, "_calls_on", warmup._calls_on.__wrapped__)
    with gpuops.options(cache_dir=tmp_path, backend="auto"):
        command_line.warmup("8.0")
        with driver.standing_in(EmulatedGpu()) as gpu, gpuops.options(backend="cuda"):
            gpuops.reduce(keys)
        with trace.recording() as recorded:
            assert [".entry" in driver.ptx_for(*kernel)[0] for kernel in gpu.loaded] == [True]
    assert "compiling" not in recorded.seconds
    assert "compute capability 8.0" in capsys.readouterr().out


def test_warmup_refuses_an_open_folder(entry):
    entry.parent.chmod(0o777)
    with pytest.raises(PermissionError, match="other users"):
        command_line.warmup()


def test_the_entries_used_longest_ago_are_evicted(tmp_path):
    def fill(key):
        return cache.cached(key, lambda: bytes(1000))

    (tmp_path / "notes.txt").write_bytes(bytes(50_000))
    with gpuops.options(cache_dir=tmp_path, cache_limit="10kB"):
        for key in range(30):
            fill(key)
            for path in tmp_path.iterdir():  # An hour passes.
                os.utime(path, (0, path.stat().st_mtime - 3600))
            assert look_up(0) == bytes(1000)
            assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 60_000
        assert [look_up(29), look_up(25), look_up(1)] == [bytes(1000), bytes(1000), b"new"]
    assert (tmp_path / "notes.txt").exists()


def test_processes_evict_each_others_entries(tmp_path):
    script = """from gpuops.runtime.cache import cached
print(all(cached(n % 40, lambda: bytes([n % 40]) * 900)[0] == n % 40 for n in range(600)))"""
    variables = {"GPUOPS_CACHE_DIR": str(tmp_path), "GPUOPS_CACHE_LIMIT": "20kB"}
    for process in [start_python(script, **variables) for _ in range(2)]:
        assert [text.strip() for text in finish(process)] == ["True", ""]
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 20_000


def test_machine_code_is_freed_once_no_table_holds_it(monkeypatch):
    monkeypatch.setattr(native, "_KERNELS_AN_ENGINE", 1)
    call = describe((lambda task: None,), [])
    engine = weakref.ref(native.native_kernel.__wrapped__(call).engine)
    native.native_kernel.__wrapped__(call).call(0, None)
    gc.collect()
    assert engine() is None
