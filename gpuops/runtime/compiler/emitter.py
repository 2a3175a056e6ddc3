"""Emit LLVM IR for typed values. Intrinsics are written against this."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import Signature
from numba.np.numpy_support import from_dtype

from ..language.fingerprint import Code, code_of, is_compiled
from .kinds import Constant, Struct, WeakFloat, WeakInteger, tuple_of
from .weak_integers import require_constants

F = TypeVar("F", bound=Callable[..., Any])

# For each intrinsic, a function of an Emitter and Values that returns a Value or None.
IMPLEMENTATIONS: dict[Any, Callable[..., Any]] = {}

I8, I32, I64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_BUILTIN_TYPES = {int: types.int64, float: types.float64, bool: types.boolean}


def implements(function: Any) -> Callable[[F], F]:
    """Register the implementation of an intrinsic or built-in."""
    return lambda implementation: IMPLEMENTATIONS.setdefault(function, implementation)  # type: ignore[return-value]


class Value(NamedTuple):
    """An LLVM value with its Numba type."""

    kind: Any
    ir: Any


def scalar_type(value: Any) -> Any:
    """Return the Numba type that a Python or NumPy scalar class stands for, or None."""
    if isinstance(value, type) and issubclass(value, np.integer | np.floating | np.bool_):
        return from_dtype(np.dtype(value))
    return _BUILTIN_TYPES.get(value) if isinstance(value, type) else None


def constant_for(value: Any) -> Constant | None:
    """Return the type of a global that we, rather than Numba, give a meaning to."""
    if callable(value) and (is_compiled(value) or scalar_type(value) or value in IMPLEMENTATIONS):
        return Constant(code_of(value))
    return None


def named_type(value: Value) -> Any:
    """Return the type that an argument such as `np.uint32` or `type_of(x)` names."""
    known = value.kind.value if isinstance(value.kind, Constant) else None
    kind = scalar_type(known.value) if isinstance(known, Code) else known
    if not isinstance(kind, types.Type):
        raise TypingError(f"expected a type, not {value.kind}")
    return kind


def literal_of(value: Value) -> int:
    """Return the value of an integer that must be known at compile time."""
    if isinstance(value.kind, WeakInteger):
        require_constants(value.kind)
    if not isinstance(value.kind, types.IntegerLiteral):
        raise TypingError("this size must be a compile-time constant")
    return int(value.kind.literal_value)


class Emitter:
    """Appends typed operations to the function that is being built."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def blank(self, kind: Any) -> Value:
        """Return the zero of a type, which is the only value of one that takes no room."""
        return Value(kind, self.context.get_value_type(kind)(None))

    def constant(self, value: Any) -> Value:
        """Return a Python value, typed as it would be as a global."""
        if (kind := constant_for(value)) is not None:
            return self.blank(kind)
        kind = self.context.typing_context.resolve_value_type_prefer_literal(value)
        return Value(kind, self.context.get_constant_generic(self.builder, kind, value))

    def convert(self, value: Value, kind: Any) -> Any:
        """Return the LLVM value after a C-style conversion."""
        if isinstance(value.kind, Constant) and isinstance(value.kind.value, float):
            value = self.constant(value.kind.value)
        elif isinstance(value.kind, WeakFloat):
            value = Value(types.float64, value.ir)
        if value.kind == kind:
            return value.ir
        if isinstance(kind, types.BaseTuple) and isinstance(value.kind, types.BaseTuple):
            if len(kind) == len(value.kind):
                parts = zip(self.unpack(value), kind, strict=True)
                return self.pack([Value(k, self.convert(part, k)) for part, k in parts]).ir
        elif isinstance(kind, _NUMBER) and isinstance(value.kind, _NUMBER):
            return self.context.cast(self.builder, value.ir, types.unliteral(value.kind), kind)
        raise TypingError(f"cannot convert {value.kind} to {kind}")

    def cast(self, value: Value, kind: Any) -> Value:
        """Return the value after a C-style conversion."""
        return Value(kind, self.convert(value, kind))

    def pack(self, parts: Sequence[Value], kind: Any = None) -> Value:
        """Build a tuple, or a struct of type `kind`."""
        whole = self.blank(tuple_of(part.kind for part in parts) if kind is None else kind)
        packed = whole.ir
        for position, part in enumerate(parts):
            packed = self.builder.insert_value(packed, part.ir, position)
        return Value(whole.kind, packed)

    def unpack(self, whole: Value) -> list[Value]:
        """Return the items of a tuple or the fields of a struct."""
        if not isinstance(whole.kind, Struct | types.BaseTuple):
            raise TypingError(f"expected a tuple, not {whole.kind}")
        kinds = whole.kind.fields if isinstance(whole.kind, Struct) else whole.kind
        return [Value(k, self.builder.extract_value(whole.ir, i)) for i, k in enumerate(kinds)]

    def address(self, array: Value, index: Value) -> Any:
        """Return the LLVM pointer to an array's item."""
        if not isinstance(array.kind, types.CPointer):
            raise TypingError(f"expected an array, not {array.kind}")
        if not isinstance(index.kind, types.Integer | types.Boolean):
            raise TypingError(f"an index must be an integer, not {index.kind}")
        return self.builder.gep(array.ir, [self.convert(index, types.int64)])

    def call(self, function: Any, /, *args: Value, **keywords: Value) -> Value:
        """Call a Python function, or a Value that is callable."""
        callee = (
            function if isinstance(function, Value) else self.blank(Constant(code_of(function)))
        )
        return IMPLEMENTATIONS[operator.call](self, callee, *args, **keywords)

    def call_numba(self, function: Any, *args: Value) -> Value:
        """Call Numba's own implementation of a function or operator."""
        typing, kinds = self.context.typing_context, tuple(arg.kind for arg in args)
        callee = typing.resolve_value_type(function)
        signature: Signature | None = typing.resolve_function_type(callee, kinds, {})
        if signature is None:
            raise TypingError(f"{function.__name__} cannot take {', '.join(map(str, kinds))}")
        pairs = zip(args, signature.args, strict=True)
        operands = [self.context.cast(self.builder, a.ir, a.kind, kind) for a, kind in pairs]
        implementation = self.context.get_function(callee, signature)
        return Value(signature.return_type, implementation(self.builder, operands))

    def call_symbol(self, name: str, result: Any, *operands: Any) -> Any:
        """Call an LLVM intrinsic, or a `simt_*` function that each target defines."""
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, operands)


_NUMBER = (types.Integer, types.Float, types.Boolean)
