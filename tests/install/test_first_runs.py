"""With an empty cache pandas answers, and the kernels are compiled later."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gpuops
from gpuops.accessors.dispatch import first_runs
from gpuops.runtime import cache

pytestmark = pytest.mark.host_only

SCRIPT = """\
import os, sys, time
import numpy as np, pandas as pd
import gpuops
from gpuops.runtime import background, start_up

background.spare_cores = lambda: int(sys.argv[1] != "alone")
sys.modules["cupy"] = None
start_up.forgo(10)
numbers = pd.Series(np.arange(200_000.0))
with gpuops.profile() as profile:
    assert numbers.apply(lambda x: x + 1).sum() == 20_000_100_000
print(profile.calls[0].where.split("+")[-1], "numba" in sys.modules, *background._children)
if sys.argv[1] == "patient":
    os.wait()
if sys.argv[1] == "killed":
    sys.stdout.flush()
    os._exit(0)
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)
    path = os.pathsep.join([str(Path(gpuops.__file__).parents[1]), *sys.path])
    env = {name: value for name, value in os.environ.items() if not name.startswith("GPUOPS")}
    env |= {"GPUOPS_CACHE_DIR": str(tmp_path / "cache"), "PYTHONPATH": path}

    def run(*words):
        words = [sys.executable, "-m", "gpuops", *words]
        hidden = {"CUDA_VISIBLE_DEVICES": ""}
        return subprocess.check_output(words, cwd=tmp_path, env=env | hidden, text=True).split()

    return run


def test_second_run_compiles(run):
    assert run("run", "job.py", "alone") == ["pandas", "False"]
    assert run("run", "job.py", "alone") == ["cpu", "True"]
    assert run("run", "job.py", "alone") == ["cpu", "False"]


def test_child_compiles_for_the_next_run(run):
    assert run("run", "job.py", "patient")[:2] == ["pandas", "False"]
    assert run("run", "job.py", "alone") == ["cpu", "False"]


def test_warmup_of_a_script(run):
    assert run("warmup", "job.py", "alone")[:2] == ["cpu", "True"]
    assert run("run", "job.py", "alone") == ["cpu", "False"]


@pytest.mark.parametrize("end", ["exits", "killed"])
def test_child_ends_with_the_job(end, run, tmp_path):
    def is_alive(child):
        try:
            return Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    _, _, child = run("run", "job.py", end)
    while is_alive(child):
        time.sleep(0.01)
    assert run("run", "job.py", "alone") == ["cpu", "True"]  # It did not get to its end.


def test_loop_waits_in_its_third_round(monkeypatch, tmp_path):
    run = first_runs._Run()
    monkeypatch.setattr(cache, "_compiling_seconds", 0.0)

    def waits_at(seconds, number=1):
        monkeypatch.setattr(first_runs, "monotonic", lambda: seconds)
        waits = run.is_time_to_wait(run.visit(("job.py", number, 0)))
        run.note_miss("job.py")
        return waits

    with gpuops.options(cache_dir=tmp_path):
        assert [*map(waits_at, [10, 10.1, 10.2, 11, 12, 12.1])] == [False] * 4 + [True] * 2
        assert [waits_at(12.1, 2), waits_at(13, 2)] == [False, True]
        monkeypatch.setattr(cache, "_compiling_seconds", 2.0)
        assert not waits_at(14)


def test_with_no_kernel_and_no_spare_core_the_native_code_is_not_even_imported(run, tmp_path):
    more = "print(any('gpuops.execute' in name for name in sys.modules))"
    (tmp_path / "job.py").write_text(f"{SCRIPT}pd.Series(numbers).sort_values()\n{more}")
    assert run("run", "job.py", "alone")[-1] == "False"


def test_pyarrow_encodes_a_first_parquet_file(run, tmp_path):
    call = "numbers.to_frame('x').gpu.to_parquet('x') is None"
    check = "assert pd.read_parquet('x').x.equals(numbers)"
    script = SCRIPT.replace("numbers.apply(lambda x: x + 1).sum() == 20_000_100_000", call)
    (tmp_path / "job.py").write_text(script + check)
    assert run("run", "job.py", "alone")[1] == "False"


def test_a_call_of_gpu_does_not_wait_either(run, tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT.replace("numbers.apply", "numbers.gpu.apply"))
    assert run("run", "job.py", "alone") == ["pandas", "False"]
    assert run("run", "job.py", "alone") == ["cpu", "True"]
