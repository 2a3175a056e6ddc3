import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.host_only

CHECKOUT = Path(__file__).resolve().parent.parent
INSTALLED_AS = {"gpuops": "gpuops", "accessors": "gpuops/accessors"}


def run_python(*arguments, cwd, **variables):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the unpacked wheel, built through the source distribution."""
    source = tmp_path_factory.mktemp("source")
    for folder in INSTALLED_AS:
        shutil.copytree(CHECKOUT / folder, source / folder)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / file, source)
    run_python("-m", "build", "--no-isolation", cwd=source)
    (wheel,) = source.glob("dist/*.whl")
    site = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


def test_wheel_holds_every_module_and_no_other(site):
    expected = {
        installed / path.relative_to(CHECKOUT / folder)
        for folder, installed in INSTALLED_AS.items()
        for path in (CHECKOUT / folder).rglob("*.py")
    }
    assert {path.relative_to(site) for path in site.rglob("*.py")} == expected
    assert (site / "gpuops" / "py.typed").is_file()


def test_installed_wheel_sorts_filters_and_groups(site, tmp_path):
    script = """
import pandas as pd
import gpuops.accessors

df = pd.DataFrame({"key": [2, 1, 2, 1], "value": [1.0, 2.0, 3.0, 4.0]})
print(gpuops.accessors.__file__)
print(df.gpu.sort_values("key").index.tolist())
print(df.gpu.query("value > 2").index.tolist())
print(df.gpu.groupby("key").agg(total=("value", "sum"))["total"].tolist())
"""
    variables = {"PYTHONPATH": str(site), "GPUOPS_BACKEND": "cpu", "GPUOPS_FALLBACK": "error"}
    origin, *answers = run_python("-c", script, cwd=tmp_path, **variables)
    assert Path(origin).is_relative_to(site)
    assert answers == ["[1, 3, 0, 2]", "[2, 3]", "[6.0, 4.0]"]


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("gpuops", {"numba", "llvmlite", "cupy", "pandas"}),
        ("gpuops.accessors", {"numba", "llvmlite", "cupy"}),
    ],
)
def test_import_loads_no_heavy_library(module, unwanted, tmp_path):
    # An empty stand-in shows an attempt to import CuPy on machines that don't have it.
    (tmp_path / "cupy.py").touch()
    script = f"import sys, {module}; print(*sys.modules, sep='\\n')"
    loaded = run_python("-c", script, cwd=CHECKOUT, PYTHONPATH=str(tmp_path))
    assert module in loaded
    assert unwanted.isdisjoint(loaded)


def test_a_checkout_shows_no_other_folder_as_a_subpackage():
    script = """
import importlib.util, gpuops
for name in ("accessors", "gpuops", "tests", "benchmarks"):
    print(importlib.util.find_spec(f"gpuops.{name}") is not None)
"""
    assert run_python("-c", script, cwd=CHECKOUT) == ["True", "False", "False", "False"]
