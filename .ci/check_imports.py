"""Check that imports point down the layers, with no circles, and that libraries stay confined."""

import ast
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
PACKAGES = {"gpuops": CHECKOUT / "gpuops", "gpuops.accessors": CHECKOUT / "accessors"}

# From the top down. Folders on one line may not import each other.
LAYERS = [
    ("accessors",),
    ("execute",),
    ("plan",),
    ("io",),
    ("table",),
    ("device", "automata"),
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

# Inside these, and inside their folders, sibling folders may not import each other in a circle.
ORDERED_FOLDERS = ("gpuops.runtime", "gpuops.table", "gpuops.accessors")

Graph = dict[str, set[str]]


class Import(NamedTuple):
    """One imported name: its line, its absolute name, and what the module calls it."""

    line: int
    name: str
    alias: str


class Module(NamedTuple):
    """A source file, and the package that its relative imports start from."""

    path: Path
    package: str
    imports: list[Import]


def read_modules(packages: dict[str, Path]) -> dict[str, Module]:
    """Return each module by its dotted name. A package's is its `__init__.py`."""
    modules = {}
    for root_name, root in packages.items():
        for path in sorted(root.rglob("*.py")):
            package = ".".join([root_name, *path.parent.relative_to(root).parts])
            name = package if path.stem == "__init__" else f"{package}.{path.stem}"
            modules[name] = Module(path, package, list(imports_of(path, package)))
    return modules


def imports_of(path: Path, package: str) -> Iterator[Import]:
    """Yield each import, those inside functions and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = ""
            if isinstance(node, ast.ImportFrom):
                origin = resolve_name("." * node.level + (node.module or ""), package) + "."
            for each in node.names:
                yield Import(node.lineno, origin + each.name, each.asname or each.name)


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


def source_of(name: str, modules: dict[str, Module]) -> str | None:
    """Return our module that an imported name comes from, past any package that re-exports it."""
    followed = set()
    while name not in modules:
        owner, _, alias = name.rpartition(".")
        if owner not in modules:
            return None
        followed.add(name)
        exports = modules[owner].imports if modules[owner].package == owner else []
        origins = (each.name for each in exports if each.alias == alias)
        name = next((origin for origin in origins if origin not in followed), owner)
    return name


def module_graph(modules: dict[str, Module]) -> Graph:
    """Return the modules that each one imports."""
    return {
        name: {source for each in module.imports if (source := source_of(each.name, modules))}
        - {name}
        for name, module in modules.items()
    }


def folder_graph(graph: Graph, modules: dict[str, Module]) -> Graph:
    """Return the sibling folders that each folder imports from."""
    folders: Graph = defaultdict(set)
    for name, sources in graph.items():
        for source in sources:
            own, other = (modules[each].package.split(".") for each in (name, source))
            for depth, (a, b) in enumerate(zip(own, other, strict=False)):
                if a != b:
                    parent = ".".join(own[:depth])
                    if any(is_inside(parent, each) for each in ORDERED_FOLDERS):
                        folders[f"{parent}.{a}"].add(f"{parent}.{b}")
                    break
    return folders


def circles(graph: Graph) -> Iterator[str]:
    """Yield circles until the graph would have none without one import of each."""
    left = {name: sorted(sources) for name, sources in sorted(graph.items())}
    while True:
        try:
            TopologicalSorter(left).prepare()
            return
        except CycleError as error:
            circle = error.args[1][::-1]
        yield " -> ".join(circle)
        left[circle[0]].remove(circle[1])


def violations(modules: dict[str, Module]) -> Iterator[str]:
    """Yield a message for each import that breaks a rule, and for each circle."""
    for module in modules.values():
        for line, imported, _ in module.imports:
            if reason := objection(module.package, imported):
                yield f"{os.path.relpath(module.path)}:{line}: imports {imported}, but {reason}"
    graph = module_graph(modules)
    yield from (f"a circle of modules: {circle}" for circle in circles(graph))
    folders = folder_graph(graph, modules)
    yield from (f"a circle of folders: {circle}" for circle in circles(folders))


if __name__ == "__main__":
    sys.exit("\n".join(violations(read_modules(PACKAGES))) or None)
