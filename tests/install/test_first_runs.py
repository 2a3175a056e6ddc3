"""With an empty cache pandas answers, and the kernels are compiled later."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gpuops
from gpuops.accessors.dispatch import first_runs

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
    run, line = first_runs._Run(), ("job.py", 1)

    def waits_at(seconds, line=line):
        monkeypatch.setattr(first_runs, "monotonic", lambda: seconds)
        waits = run.is_time_to_wait(line)
        run.note_miss(line)
        return waits

    with gpuops.options(cache_dir=tmp_path):
        assert [*map(waits_at, [10, 10.1, 10.2, 11, 12])] == [False, False, False, False, True]
        assert not waits_at(12.1, ("job.py", 2))
        run.waited = 2
        assert not waits_at(13)
