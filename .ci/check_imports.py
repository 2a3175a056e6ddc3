"""Check that imports point down the layers, and that each library stays in its own folder."""

import ast
import sys
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PACKAGES = {"gpuops": CHECKOUT / "gpuops", "gpuops.accessors": CHECKOUT / "accessors"}

# From the top down. Folders on one line may not import each other.
LAYERS = [
    ("accessors",),
    ("execute",),
    ("plan",),
    ("io",),
    ("table",),
    ("device",),
    ("cuda", "cpu"),
    ("block",),
    ("warp",),
    ("thread", "emulator"),
    ("runtime",),
]
DEPTH = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}

# What may be imported only from inside the packages named.
CONFINED = {
    "pandas": ["gpuops.accessors"],
    "dask": ["gpuops.accessors.dask"],
    "distributed": ["gpuops.accessors.dask"],
    "numba": ["gpuops.runtime.compiler"],
    "llvmlite": ["gpuops.runtime"],
    "cupy": ["gpuops.runtime"],
    "cupyx": ["gpuops.runtime"],
    "gpuops.cpu": ["gpuops.cpu", "gpuops.device"],
    "gpuops.cuda": ["gpuops.cuda", "gpuops.device"],
}


def imports_of(path: Path, package: str) -> Iterator[tuple[int, str]]:
    """Yield the line and absolute name of each import, those inside functions too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((node.lineno, f"{origin}.{alias.name}") for alias in node.names)


def is_inside(name: str, package: str) -> bool:
    """Tell whether a dotted name is the package or something in it."""
    return f"{name}.".startswith(f"{package}.")


def objection(package: str, imported: str) -> str | None:
    """Say why a module of `package` may not import `imported`, or return None if it may."""
    for confined, homes in CONFINED.items():
        if is_inside(imported, confined) and not any(is_inside(package, home) for home in homes):
            return f"only {' and '.join(homes)} may import {confined}"
    if package == "gpuops" or not is_inside(imported, "gpuops"):
        return None
    own, other = (f"{name}.".split(".")[1] for name in (package, imported))
    if own not in DEPTH:
        return f"{own}/ has no place among the layers"
    if other != own and DEPTH.get(other, -1) <= DEPTH[own]:
        return f"it is not in a layer below {own}/"
    return None


def violations() -> Iterator[str]:
    """Yield a message for each import that breaks a rule."""
    for root_name, root in PACKAGES.items():
        for path in sorted(root.rglob("*.py")):
            package = ".".join([root_name, *path.parent.relative_to(root).parts])
            for line, imported in imports_of(path, package):
                if reason := objection(package, imported):
                    yield f"{path.relative_to(CHECKOUT)}:{line}: imports {imported}, but {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(violations()) or None)
