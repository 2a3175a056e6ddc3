"""Sort, filter and group on a GPU, or on CPU threads where there is none."""

from pathlib import Path

from .runtime.errors import CompileError, NoGpuError, UnsupportedError
from .runtime.options import options

# In a checkout, `gpuops.accessors` sits beside this package instead of inside it.
_checkout = Path(__file__).parent.parent
if (_checkout / "accessors").is_dir() and not Path(__file__).with_name("accessors").is_dir():
    __path__.append(str(_checkout))

__all__ = ["CompileError", "NoGpuError", "UnsupportedError", "options"]
