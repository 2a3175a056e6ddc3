"""Find `gpuops.accessors` in a checkout, where it sits beside this package instead of inside it."""

from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


class AccessorsFinder:
    """A last resort for `sys.meta_path`. An installed package is found before it is asked."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """Answer for that one name."""
        if name != "gpuops.accessors":
            return None
        return PathFinder.find_spec(name, [str(Path(__file__).parent.parent)])
