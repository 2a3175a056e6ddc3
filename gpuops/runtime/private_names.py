"""Reading the private names of other libraries, which any new version may drop."""

from types import ModuleType
from typing import Any

from .errors import MissingInternalError


def private(library: ModuleType, owner: Any, path: str) -> Any:
    """Return the attribute of `owner` at a dotted path, or decline the call that needs it."""
    try:
        for name in path.split("."):
            owner = getattr(owner, name)
    except AttributeError as error:
        version = f"{library.__name__} {library.__version__}"
        raise MissingInternalError(f"{version} lacks `{path}`, which gpuops relies on") from error
    return owner
