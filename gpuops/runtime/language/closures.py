"""Closure conversion: the numbers that a user's function reads from outside become arguments.

So one kernel serves every value of a global, closure variable or default. A variable is compiled
in only once the compiler has asked for its value, as it does for the size of a local array.
"""

import bisect
import math
import zlib
from collections.abc import Iterable
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..errors import ConstantsNeededError
from .core import Function, struct
from .fingerprint import Placeholder, is_fixed, is_library_code, is_self_contained

# Between two of these, all integers fit the same types. 2**62 leaves room to add without overflow.
_EDGES = sorted(
    [0, *(-(2**n) for n in (7, 15, 31, 62, 63)), *(2**n for n in (7, 8, 15, 16, 31, 32, 62, 63))]
)
_LONGEST_TUPLE = 16  # Longer ones are tables, and a GPU kernel has room for only 512 arguments.

_constants: set[str] = set()  # The variables that are compiled in.


@struct
class Closure:
    """A function with a `Parameter` in the place of some variables, and their values."""

    function: Function
    captured: tuple[Any, ...]


class Captured(NamedTuple):
    """A number that was read from `variable`, or from item `position` of that tuple.

    Attributes:
        bounds: For an integer that takes the type of what it meets, as a literal does, the lowest
            and highest value that its kernel serves.
    """

    variable: str
    position: int
    value: Any
    bounds: tuple[int, int] | None


class Parameter(Placeholder):
    """Stands for item `index` of a closure's captured values."""

    def __init__(self, variable: str, index: int, is_float: bool) -> None:
        self.variable, self.index, self.is_float = variable, index, is_float

    def __repr__(self) -> str:
        return f"Parameter({self.variable!r}, {self.index}, {self.is_float})"

    def require_constant(self) -> NoReturn:
        """Have the kernel compiled again, with this variable's value in it."""
        raise ConstantsNeededError([self.variable])


def make_constant(variables: Iterable[str]) -> None:
    """Leave these variables in their functions from now on."""
    _constants.update(variables)


def convert(value: Any, callers: tuple[Any, ...] = ()) -> Closure | None:
    """Return a user's function as a closure, or None if it has no numbers to pass."""
    function = getattr(value, "py_func", value)
    if not isinstance(function, FunctionType) or is_library_code(function):
        return None
    if is_self_contained(function) or is_fixed(function) or function in callers:
        return None
    code, scope = function.__code__, _Scope(function, callers)
    names = [name for name in code.co_names if name in function.__globals__]
    variables = {name: scope.replace(name, function.__globals__[name]) for name in names}
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    defaults = enumerate(function.__defaults__ or ())
    template = FunctionType(
        code,
        {"__name__": function.__module__ or "", **variables},
        function.__name__,
        tuple(scope.replace(str(at), each, is_default=True) for at, each in defaults),
        tuple(CellType(scope.replace(name, cell.cell_contents)) for name, cell in cells),
    )
    template.__kwdefaults__ = {
        name: scope.replace(name, each, is_default=True)
        for name, each in (function.__kwdefaults__ or {}).items()
    }
    return Closure(template, tuple(scope.captured)) if scope.captured else None


class _Scope:
    """Collects what one function captures."""

    def __init__(self, function: FunctionType, callers: tuple[Any, ...]) -> None:
        self.captured: list[Any] = []
        self._names, self._callers = function.__code__.co_names, (*callers, function)
        self._owner = zlib.crc32(function.__code__.co_code)  # The same in every process.

    def replace(self, name: str, value: Any, is_default: bool = False) -> Any:
        """Return what the converted function sees in the place of a variable."""
        if isinstance(value, ModuleType):
            return value if "." in name else self._replace_attributes(name, value)
        variable = f"{name}@{self._owner:x}"
        if variable in _constants:
            return value
        passed: Any
        if _is_number(value):
            passed = Captured(variable, 0, value, _bounds(value) if type(value) is int else None)
        elif _is_short_tuple(value):
            # Numba types a tuple's integers as literals only in a global that holds nothing else.
            are_weak = not is_default and all(type(item) is int for item in value)
            passed = tuple(
                Captured(variable, at, item, _bounds(item) if are_weak else None)
                for at, item in enumerate(value)
            )
        elif (passed := convert(value, self._callers)) is None:
            return value
        self.captured.append(passed)
        return Parameter(variable, len(self.captured) - 1, type(value) is float)

    def _replace_attributes(self, name: str, module: ModuleType) -> ModuleType:
        if module in (math, np):
            return module
        copy, found = ModuleType(module.__name__), vars(module)
        for each in filter(found.__contains__, self._names):
            setattr(copy, each, self.replace(f"{name}.{each}", found[each]))
        return copy if any(isinstance(v, Parameter) for v in vars(copy).values()) else module


def _is_number(value: Any) -> bool:
    if type(value) is int:
        return _EDGES[0] <= value < _EDGES[-1]
    is_numpys = isinstance(value, np.generic) and value.dtype.kind in "iu"
    return is_numpys or type(value) in (float, np.float32, np.float64)


def _is_short_tuple(value: Any) -> bool:
    return type(value) is tuple and 0 < len(value) <= _LONGEST_TUPLE and all(map(_is_number, value))


def _bounds(value: int) -> tuple[int, int]:
    above = bisect.bisect(_EDGES, value)
    return _EDGES[above - 1], _EDGES[above] - 1
