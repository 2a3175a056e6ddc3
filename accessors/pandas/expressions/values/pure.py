"""Telling from its bytecode that a function only computes, so that calling it leaves no trace."""

import builtins
import dis
import importlib
import marshal
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

# Locals, constants, operators, calls and forward jumps.
PLAIN_INSTRUCTIONS = (
    r"RESUME|NOP|NOT_TAKEN|EXTENDED_ARG|COPY|SWAP|POP_TOP|PUSH_NULL|COPY_FREE_VARS|PRECALL|CALL"
    r"|(LOAD|STORE)_FAST\w*|LOAD_(CONST|SMALL_INT|GLOBAL|DEREF|ATTR)|RETURN_(VALUE|CONST)"
    r"|BINARY_OP|COMPARE_OP|CONTAINS_OP|UNARY_(NEGATIVE|NOT)|TO_BOOL"
    r"|JUMP_FORWARD|JUMP_IF_\w+_OR_POP|POP_JUMP_(FORWARD_)?IF_(TRUE|FALSE)"
)
_MOST_BYTES, _MOST_DEPTH = 4096, 4


class Dialect(NamedTuple):
    """All that a function may contain.

    Attributes:
        instructions: A pattern for the names of its instructions.
        attributes: A pattern for the attributes that it reads.
        admits: Tests each value that it reads from outside, other than a function of its kind.
    """

    instructions: str
    attributes: str
    admits: Callable[[Any], bool]


def _suits_numbers(value: Any) -> bool:
    is_known = any(value is each for each in (abs, min, max, math, np))
    return is_known or type(value) in (bool, int, float, str)


OF_NUMBERS = Dialect(PLAIN_INSTRUCTIONS, "nan|inf|pi|e", _suits_numbers)


@dataclass(frozen=True)
class _Module:
    name: str


@dataclass(frozen=True, eq=False)
class PureFunction:
    """A function, with the values that it reads from outside as they were. It can be pickled."""

    name: str
    code: bytes
    names: Mapping[str, Any]
    cells: tuple[Any, ...]
    defaults: tuple[Any, ...]

    @property
    def text(self) -> tuple[Any, ...] | None:
        """All that decides what it does, if it reads nothing from outside but modules."""
        if self.cells or self.defaults or any(type(v) is not _Module for v in self.names.values()):
            return None
        return self.name, self.code, *self.names.items()

    def function(self, meaning: Callable[[Any], Any] = lambda value: value) -> FunctionType:
        """Return it as a function that sees the `meaning` of each of those values."""

        def seen(value: Any) -> Any:
            if isinstance(value, PureFunction):
                return value.function(meaning)
            is_module = isinstance(value, _Module)
            return meaning(importlib.import_module(value.name) if is_module else value)

        names = {name: seen(value) for name, value in self.names.items()}
        names["__builtins__"] = builtins  # NumPy imports through its caller's.
        cells = tuple(CellType(seen(value)) for value in self.cells)
        defaults = tuple(map(seen, self.defaults)) or None
        return FunctionType(marshal.loads(self.code), names, self.name, defaults, cells)


def as_pure(function: Any, dialect: Dialect = OF_NUMBERS) -> PureFunction | None:
    """Return a function as it is now, or None if it may have an effect, loop or read an object."""
    try:
        return _pure(function, dialect, _MOST_DEPTH)
    except (KeyError, ValueError):  # also of a name or a cell that has no value
        return None


def _pure(function: Any, dialect: Dialect, depth: int) -> PureFunction:
    if type(function) is not FunctionType or function.__kwdefaults__ or not depth:
        raise ValueError("an object that may change, or run code")

    def held(value: Any) -> Any:
        if not dialect.admits(value):
            return _pure(value, dialect, depth - 1)
        return _Module(value.__name__) if isinstance(value, ModuleType) else value

    code, scope = function.__code__, function.__globals__
    read = _globals_read(code, dialect)
    names = {n: held(scope[n] if n in scope else vars(builtins)[n]) for n in read}
    cells = tuple(held(cell.cell_contents) for cell in function.__closure__ or ())
    defaults = tuple(map(held, function.__defaults__ or ()))
    return PureFunction(function.__name__, marshal.dumps(code), names, cells, defaults)


@lru_cache(maxsize=256)
def _globals_read(code: CodeType, dialect: Dialect) -> frozenset[str]:
    if len(code.co_code) > _MOST_BYTES:
        raise ValueError("a long function")
    steps = list(dis.get_instructions(code))
    attributes = (each.argval for each in steps if each.opname in ("LOAD_ATTR", "LOAD_METHOD"))
    if not all(re.fullmatch(dialect.instructions, each.opname) for each in steps):
        raise ValueError("an instruction that may have an effect")
    if not all(re.fullmatch(dialect.attributes, name) for name in attributes):
        raise ValueError("an attribute that may lead to one")
    return frozenset(each.argval for each in steps if each.opname == "LOAD_GLOBAL")
