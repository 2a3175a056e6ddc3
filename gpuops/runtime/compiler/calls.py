"""Type and lower calls. A call is typed by emitting it into a function that is thrown away."""

import functools
import inspect
import operator
from collections.abc import Mapping, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError
from numba.core.typing.templates import Signature

from ..language.closures import Closure, Parameter
from ..language.fingerprint import Code, code_of, is_compiled
from .emitter import IMPLEMENTATIONS, Emitter, Value, implements, named_type, scalar_type
from .frontend import Library, compile_function, target_context
from .kinds import Callee, Constant, Struct

_MOST_FUNCTIONS = 10_000


@functools.cache
def signature_of(callee: Any, args: tuple[Any, ...], keywords: tuple[Any, ...]) -> Signature:
    """Return the signature of a call, as Numba's type inference wants it."""
    context = target_context()
    # Numba's built-ins expect the result and exception pointers of its calling convention.
    function = ir.Function(ir.Module(), context.call_conv.get_function_type(types.none, ()), "f")
    emit = Emitter(context, ir.IRBuilder(function.append_basic_block()))
    with context.push_code_library(Library()):
        named = {name: emit.blank(kind) for name, kind in keywords}
        result = apply(emit, emit.blank(callee), *map(emit.blank, args), **named)
    return Signature(result.kind, args, None)


Callee.resolver = signature_of


def trim_compiled_functions() -> None:
    """Forget all functions if there are too many. Call it only between kernels.

    A shared array belongs to its function, so one kernel must not link two copies of that.
    """
    if compile_function.cache_info().currsize > _MOST_FUNCTIONS:
        compile_function.cache_clear()
        signature_of.cache_clear()


@implements(operator.call)
def apply(emit: Emitter, callee: Value, /, *args: Value, **keywords: Value) -> Value:
    """Emit a call of a function, intrinsic, type, struct class, struct or bound method."""
    kind = callee.kind
    if isinstance(kind, Struct) and kind.cls.value is Closure:
        template, captured = emit.unpack(callee)
        return _call_python(emit, template.kind.value, args, keywords, captured)
    if isinstance(kind, Struct):
        method = getattr(kind.cls.value, kind.method, None)
        if not inspect.isfunction(method):
            raise TypingError(f"{kind} has no {kind.method}")
        instance = Value(Struct(kind.cls, kind.fields), callee.ir)
        return _call_python(emit, code_of(method), [instance, *args], keywords)
    if not isinstance(kind, Constant):
        raise TypingError(f"{kind} is not callable")

    function = kind.value.value if isinstance(kind.value, Code) else kind.value
    if isinstance(function, types.Type) or scalar_type(function):
        return emit.cast(args[0], named_type(callee))
    if function in IMPLEMENTATIONS:
        return IMPLEMENTATIONS[function](emit, *args, **keywords) or emit.blank(types.none)
    if not isinstance(kind.value, Code):
        return function(emit, *args)
    if not is_compiled(function):
        return emit.call_numba(function, *args)
    if isinstance(function, type):
        fields = _bind(emit, function, args, keywords)
        return emit.pack(fields, Struct(kind.value, tuple(field.kind for field in fields)))
    return _call_python(emit, kind.value, args, keywords)


def _call_python(
    emit: Emitter,
    code: Code,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
    captured: Value | None = None,
) -> Value:
    """A closure takes the tuple of its `captured` values after its own arguments."""
    args = _bind(emit, code.value, args, keywords, captured) + ([captured] if captured else [])
    compiled = compile_function(code, tuple(arg.kind for arg in args))
    emit.context.add_linking_libs([compiled.library])
    status, result = emit.context.call_internal_no_propagate(
        emit.builder, compiled.descriptor, compiled.signature, [arg.ir for arg in args]
    )
    # No target defines this symbol, so a kernel that may raise is refused when it is linked.
    with emit.builder.if_then(status.is_error):
        emit.call_symbol("simt_raise", ir.VoidType())
    return Value(compiled.signature.return_type, result)


def _bind(
    emit: Emitter,
    function: Any,
    args: Sequence[Value],
    keywords: Mapping[str, Value],
    captured: Value | None = None,
) -> list[Value]:
    """Return one value for each parameter, with defaults filled in and *args as a tuple."""
    try:
        bound = inspect.signature(function).bind(*args, **keywords)
    except TypeError as error:
        raise TypingError(f"{function.__name__}(): {error}") from None
    bound.apply_defaults()
    values = []
    for name, given in bound.arguments.items():
        if bound.signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL:
            values.append(emit.pack(given))
        elif captured and isinstance(given, Parameter):
            values.append(emit.unpack(captured)[given.index])
        else:
            values.append(given if isinstance(given, Value) else emit.constant(given))
    return values
