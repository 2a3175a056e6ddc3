"""`python -m gpuops run`, and the extension for notebooks."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gpuops

pytestmark = pytest.mark.host_only

SCRIPT = """\
import sys, time
import pandas as pd
import neighbour
df = pd.DataFrame({"a": [2, 1], "z": [1j, 2j]})
print(__name__, sys.argv[1:], df.sort_values("a").a.tolist(), hasattr(pd.cut, "__wrapped__"))
if "slow" in sys.argv:
    df.sort_values("z", key=lambda z: time.sleep(0.3) or z)
    for _ in range(3000): df.to_dict()
if "fail" in sys.argv:
    raise ValueError("its own")
sys.exit(3)
"""


@pytest.fixture
def command(tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/etl.py").write_text(SCRIPT)
    (tmp_path / "job/neighbour.py").touch()
    path = os.pathsep.join([str(Path(gpuops.__file__).parents[1]), *sys.path])
    env = os.environ | {"GPUOPS_BACKEND": "cpu", "PYTHONPATH": path}

    def run(*words, folder=""):
        words = [sys.executable, "-m", "gpuops", *words]
        return subprocess.run(words, cwd=tmp_path / folder, env=env, capture_output=True, text=True)

    return run


def test_script_and_module(command):
    script = command("run", "job/etl.py", "-m", "--profile")
    module = command("run", "-m", "etl", "-m", "--profile", folder="job")
    for done in script, module:
        assert (done.returncode, done.stderr) == (3, "")
        assert done.stdout == "__main__ ['-m', '--profile'] [1, 2] True\n"


def test_traceback_starts_in_the_script(command):
    done = command("run", "job/etl.py", "fail")
    lines = done.stderr.splitlines()
    assert done.returncode == 1
    assert lines[1].endswith('etl.py", line 10, in <module>')
    assert lines[-1] == "ValueError: its own"


def test_absent_script(command):
    assert "No such file or directory: 'absent.py'" in command("run", "absent.py").stderr


def test_profile(command):
    report = command("run", "--profile", "job/etl.py", "slow").stderr
    assert "etl.py:7  df.sort_values" in report
    assert "DataFrame.sort_values: a function or an iterator" in report
    assert "to_dict: no native version" in report


def test_notebook(capsys, monkeypatch, tmp_path):
    shells = pytest.importorskip("IPython.core.interactiveshell")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = shells.InteractiveShell()
    shell.run_cell("%load_ext gpuops\nimport time, pandas as pd")
    shell.run_cell("%%gpuops.profile\ntime.sleep(0.2)\nran = hasattr(pd.cut, '__wrapped__')")
    assert shell.user_ns["ran"]
    assert "time.sleep(0.2)" in capsys.readouterr().out
    shell.run_cell("%unload_ext gpuops\nran = hasattr(pd.cut, '__wrapped__')")
    assert not shell.user_ns["ran"]
