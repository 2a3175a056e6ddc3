"""The examples, and the Python blocks of the docs, run as they stand."""

import re
import runpy
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_page(page, folder, **given):
    blocks = BLOCK.findall((CHECKOUT / page).read_text(encoding="utf-8"))
    assert blocks
    script = folder / "page.py"
    script.write_text("\n".join(blocks), encoding="utf-8")
    runpy.run_path(str(script), given)


@pytest.mark.emulated
@pytest.mark.gpu_only
def test_writing_kernels(tmp_path, capsys):
    run_page("docs/kernels.md", tmp_path)
    runpy.run_path(str(CHECKOUT / "examples/own_kernel.py"), run_name="__main__")
    assert "the same as NumPy's" in capsys.readouterr().out


@pytest.mark.gpu_only
def test_other_libraries(capsys):
    pytest.importorskip("torch")
    runpy.run_path(str(CHECKOUT / "examples/other_libraries.py"), run_name="__main__")
    assert "FFT: 24 cycles" in capsys.readouterr().out


def test_tpch(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["tpch.py", "0.01"])
    runpy.run_path(str(CHECKOUT / "examples/tpch.py"), run_name="__main__")
    assert "380456.0" in capsys.readouterr().out  # the quantity for flag A and status F
