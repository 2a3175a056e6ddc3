"""Identify kernel code by its content: its own and that of everything it reaches."""

import functools
import hashlib
import inspect
import math
import os
import threading
import weakref
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .core import STRUCT_FIELDS

_PACKAGE = __name__.partition(".")[0]


class Placeholder:
    """Takes the place of a variable's value in a function. Its `repr` identifies it."""


_PLAIN = (int, float, complex, str, bytes, np.generic, np.dtype, np.ufunc, type(None), Placeholder)


class Code:
    """Stands for all functions or classes with the same content."""

    def __init__(self, digest: str) -> None:
        self.digest, self._own = digest, threading.local()
        self._latest: Any = None

    @property
    def value(self) -> Any:
        """The latest one that this thread met. Another thread may since have changed its own."""
        return getattr(self._own, "value", self._latest)

    @value.setter
    def value(self, value: Any) -> None:
        self._own.value = self._latest = value

    def __repr__(self) -> str:
        return f"Code(digest={self.digest!r})"


_by_digest = weakref.WeakValueDictionary[str, Code]()  # The tables of kernels keep them alive.
_library_code: dict[Any, Code] = {}
_interning = threading.RLock()
os.register_at_fork(after_in_child=_interning._at_fork_reinit)  # type: ignore[attr-defined]


def code_of(value: Any) -> Code:
    """Return the identity of a function, struct class or NumPy type."""
    if (known := _library_code.get(value)) is not None:
        return known
    if is_self_contained(value):
        return _self_contained_code(value.__code__, value.__name__, tuple(_modules_read(value)))
    return _fingerprint(value)


def is_self_contained(value: Any) -> bool:
    """Tell whether a user's function reads nothing from outside but built-ins, NumPy and math."""
    return (
        type(value) is FunctionType
        and not (value.__closure__ or value.__defaults__ or value.__kwdefaults__)
        and not is_library_code(value)
        and all(module is np or module is math for _, module in _modules_read(value))
    )


def _modules_read(function: FunctionType) -> list[tuple[str, Any]]:
    found = function.__globals__
    return [(name, found[name]) for name in function.__code__.co_names if name in found]


@functools.lru_cache(maxsize=256)
def _self_contained_code(code: CodeType, name: str, modules: tuple[Any, ...]) -> Code:
    """Hashing such a function at each launch would take longer than the launch."""
    return _fingerprint(FunctionType(code, dict(modules, __name__="__main__"), name))


def _fingerprint(value: Any) -> Code:
    digest, seen, pending = hashlib.sha256(), {id(value): 0}, [value]
    for item in pending:
        text, references = _library_outline(item) if is_fixed(item) else _outline(item)
        for reference in references:
            if id(reference) not in seen:
                seen[id(reference)] = len(seen)
                pending.append(reference)
        digest.update(f"{text}{[seen[id(reference)] for reference in references]}".encode())
    # A user's globals and closures may change between calls, so only the latest value is known
    # to have this content, and only the library's own functions are remembered.
    name = digest.hexdigest()
    with _interning:
        code = _by_digest.get(name) or _by_digest.setdefault(name, Code(name))
    code.value = getattr(value, "py_func", value)
    if is_fixed(value):
        _library_code[value] = code
    return code


def is_fingerprinted(value: Any) -> bool:
    """Tell whether a digest covers all that a global means. A kernel may use no other kind."""
    if isinstance(value, tuple):
        return all(map(is_fingerprinted, value))
    named = np.ndarray, ModuleType, BuiltinFunctionType, type
    return isinstance(value, (*_PLAIN, *named)) or is_compiled(value) or _is_numpys(value)


def _is_numpys(value: Any) -> bool:
    return getattr(np, getattr(value, "__name__", ""), None) is value


def is_library_code(function: FunctionType) -> bool:
    """Tell whether a function is part of gpuops."""
    return function.__globals__.get("__name__", "").partition(".")[0] == _PACKAGE


def is_fixed(value: Any) -> bool:
    """Tell whether a function or class means the same for the life of the process."""
    owner = (getattr(value, "__module__", None) or "").partition(".")[0]
    return owner in (_PACKAGE, "numpy") and "<locals>" not in getattr(value, "__qualname__", "")


def _outline(value: Any) -> tuple[str, list[Any]]:
    """Return the text of a value's own content, and the functions and structs it refers to."""
    references: list[Any] = []

    def text(part: Any) -> str:
        if isinstance(part, _PLAIN):
            return repr(part)
        if isinstance(part, tuple):
            return f"({', '.join(map(text, part))})"
        if isinstance(part, np.ndarray):
            return f"{part.dtype}{part.shape}{hashlib.sha256(part.tobytes()).hexdigest()}"
        if isinstance(part, CodeType):
            shape = part.co_argcount, part.co_flags, part.co_varnames, part.co_names
            return f"{part.co_code.hex()}{shape}{text(part.co_consts)}"
        if is_compiled(part):
            references.append(part)
            return "@"
        return _name_of(part)

    value = getattr(value, "py_func", value)
    if not is_compiled(value):
        return _name_of(value), references
    if isinstance(value, type):
        return text((getattr(value, STRUCT_FIELDS), *_members(value))), references
    defaults = value.__defaults__, tuple((value.__kwdefaults__ or {}).items())
    return text((value.__name__, value.__code__, defaults, *_variables(value))), references


_library_outline = functools.cache(_outline)


def is_compiled(value: Any) -> bool:
    """Tell whether a kernel that uses `value` compiles it from Python source."""
    if isinstance(value, type):
        return hasattr(value, STRUCT_FIELDS)
    return isinstance(getattr(value, "py_func", value), FunctionType)


def _name_of(value: Any) -> str:
    named = value if hasattr(value, "__name__") else type(value)
    return f"{getattr(named, '__module__', '')}.{named.__name__}"


def _members(cls: type) -> Iterator[tuple[str, Any]]:
    for name in dir(cls):
        if not name.startswith("__") or name in ("__call__", "__getitem__", "__setitem__"):
            member = inspect.getattr_static(cls, name)
            yield name, getattr(member, "fget", getattr(member, "__func__", member))


def _variables(function: FunctionType) -> Iterator[Any]:
    """Yield the globals and closure variables that a function reads, looking into modules."""
    names = function.__code__.co_names
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    opened = {np}  # It is fixed, but gains attributes as its parts are imported.
    for value in values:
        if isinstance(value, ModuleType) and value not in opened:
            opened.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]
        yield value
