"""The check of circles in `.ci/check_imports.py`."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.host_only

CHECK = runpy.run_path(str(Path(__file__).parent.parent / ".ci/check_imports.py"))


@pytest.fixture
def violations(tmp_path):
    def of(files):
        for name, text in {"__init__": "", **files}.items():
            path = tmp_path / f"{name}.py"
            path.parent.mkdir(exist_ok=True)
            (path.parent / "__init__.py").touch()
            path.write_text(text)
        return list(CHECK["violations"](CHECK["read_modules"]({"gpuops.table": tmp_path})))

    return of


@pytest.mark.parametrize(
    "back",
    [
        "from . import a",
        "import gpuops.table.a",
        "def late():\n    from .a import f",
        "if TYPE_CHECKING:\n    from .a import f",
        "from . import renamed",
    ],
)
def test_a_circle_of_modules_is_refused(violations, back):
    files = {"__init__": "from .a import f as renamed", "a": "from .b import g", "b": back}
    (message,) = violations(files)
    assert "circle of modules" in message
    assert "table.a -> gpuops.table.b" in message


def test_a_package_that_re_exports_and_registers_is_no_circle(violations):
    package = "from . import a\nfrom .b import g"
    assert violations({"__init__": package, "a": "from . import b, g", "b": ""}) == []


def test_a_package_that_defines_what_its_module_needs_is_one(violations):
    assert len(violations({"__init__": "from . import a\nN = 1", "a": "from . import N"})) == 1


def test_a_circle_of_folders_is_refused_though_no_modules_form_one(violations):
    files = {"x/a": "from ..y import b", "y/b": "", "y/c": "from ..x.d import f", "x/d": ""}
    (message,) = violations(files)
    assert "circle of folders" in message
