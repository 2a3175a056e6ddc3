"""Telling from its bytecode that a function only computes, so that calling it leaves no trace."""

import builtins
import dis
import marshal
import math
import re
from dataclasses import dataclass
from types import CellType, FunctionType
from typing import Any

import numpy as np

# Locals, constants, operators, calls and forward jumps. No other instruction is let through.
_HARMLESS = re.compile(
    r"RESUME|NOP|NOT_TAKEN|EXTENDED_ARG|COPY|SWAP|POP_TOP|PUSH_NULL|COPY_FREE_VARS|PRECALL|CALL"
    r"|(LOAD|STORE)_FAST\w*|LOAD_(CONST|SMALL_INT|GLOBAL|DEREF|ATTR)|RETURN_(VALUE|CONST)"
    r"|BINARY_OP|COMPARE_OP|CONTAINS_OP|UNARY_(NEGATIVE|NOT)|TO_BOOL"
    r"|JUMP_FORWARD|JUMP_IF_\w+_OR_POP|POP_JUMP_(FORWARD_)?IF_(TRUE|FALSE)"
)
_CALLABLES = (abs, min, max)
_ATTRIBUTES = ("nan", "inf", "pi", "e")
_MOST_BYTES = 4096


class _Constants:
    """All that a function gets to see of `math` and of NumPy."""

    nan, inf, pi, e = math.nan, math.inf, math.pi, math.e


@dataclass(frozen=True)
class PureFunction:
    """A function of one value, with the values that it reads from outside. It can be pickled."""

    code: bytes
    names: dict[str, Any]
    cells: tuple[Any, ...]

    def function(self) -> FunctionType:
        """Return it as a function, which later changes to its variables do not reach."""
        code = marshal.loads(self.code)
        return FunctionType(code, dict(self.names), closure=tuple(map(CellType, self.cells)))


def as_pure(function: Any) -> PureFunction | None:
    """Return a function as it is now, or None if it may have an effect, loop or read an object."""
    if type(function) is not FunctionType or len((code := function.__code__).co_code) > _MOST_BYTES:
        return None
    steps = list(dis.get_instructions(code))
    takes_one = code.co_argcount == 1 and not (code.co_kwonlyargcount or function.__defaults__)
    if not takes_one or not all(_HARMLESS.fullmatch(each.opname) for each in steps):
        return None
    if any(each.opname == "LOAD_ATTR" and each.argval not in _ATTRIBUTES for each in steps):
        return None
    scope = function.__globals__
    try:
        read = (each.argval for each in steps if each.opname == "LOAD_GLOBAL")
        names = {n: _plain(scope[n] if n in scope else vars(builtins)[n]) for n in read}
        cells = tuple(_plain(cell.cell_contents) for cell in function.__closure__ or ())
    except (KeyError, ValueError):
        return None
    return PureFunction(marshal.dumps(code), names, cells)


def _plain(value: Any) -> Any:
    if value is math or value is np or value is _Constants:
        return _Constants
    if type(value) in (bool, int, float, str) or any(value is each for each in _CALLABLES):
        return value
    raise ValueError("an object that may change, or run code")
