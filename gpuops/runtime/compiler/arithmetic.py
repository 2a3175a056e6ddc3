"""Operators on numbers, with NumPy 2's result types where Numba would widen to 64 bits."""

import functools
import math
import operator
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype, from_dtype

from ..language.core import Scalar, choose, device, type_of
from .emitter import I64, IMPLEMENTATIONS, Emitter, Value, implements
from .kinds import Constant, WeakFloat, WeakInteger
from .weak_integers import folded_type, is_weak_integer, lies_within, require_constants

# The IRBuilder methods for integers and for floats.
_INSTRUCTIONS = {
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: (None, "fdiv"),
    operator.and_: ("and_", None),
    operator.or_: ("or_", None),
    operator.xor: ("xor", None),
}
_COMPARISONS = {
    operator.eq: "==",
    operator.ne: "!=",
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
}
_BITWISE = (operator.and_, operator.or_, operator.xor)
_SHIFTS = (operator.lshift, operator.rshift)


def _is_number(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Float | types.Boolean) or _is_weak_float(kind)


def _is_weak_float(kind: Any) -> bool:
    is_known = isinstance(kind, Constant) and isinstance(kind.value, float)
    return is_known or isinstance(kind, WeakFloat)


def common_type(left: Any, right: Any) -> Any:
    """Return the type that two numbers are converted to before they meet."""
    for weak, strong in ((left, right), (right, left)):
        if _is_weak_float(weak):
            return strong if isinstance(strong, types.Float) else types.float64
        if is_weak_integer(weak) and not isinstance(strong, types.Literal | WeakInteger):
            if isinstance(strong, types.Float):
                return strong
            is_integer = isinstance(strong, types.Integer)
            if is_integer and lies_within(weak, strong.minval, strong.maxval):
                return strong
    left, right = types.unliteral(left), types.unliteral(right)
    if _is_weak_float(right):
        return types.float64
    kind = from_dtype(np.result_type(as_dtype(left), as_dtype(right)))
    if isinstance(kind, types.Float) and not any(isinstance(k, types.Float) for k in (left, right)):
        raise TypingError(f"{left} and {right} have no common integer type; convert one of them")
    return kind


def _binary(operation: Any, emit: Emitter, left: Value, right: Value) -> Value:
    if not (_is_number(left.kind) and _is_number(right.kind)):
        return _on_tuples(operation, emit, left, right)
    if all(isinstance(side.kind, types.IntegerLiteral) for side in (left, right)):
        folded = operation(left.kind.literal_value, right.kind.literal_value)
        if -(2**63) <= folded < 2**64:
            return emit.constant(folded)
    elif is_weak_integer(left.kind) and is_weak_integer(right.kind):
        return _on_weak_integers(operation, emit, left, right)
    if operation in _SHIFTS:
        return _shift(operation, emit, left, right)
    if operation is operator.and_ and is_weak_integer(right.kind):
        is_mask = isinstance(left.kind, types.Integer) and lies_within(right.kind, -(2**63), -1)
        right = emit.cast(right, types.unliteral(left.kind)) if is_mask else right
    if operation is operator.pow and isinstance(right.kind, WeakInteger):
        require_constants(right.kind)
    if operation in _COMPARISONS:
        left, right = _comparable(emit, left, right.kind), _comparable(emit, right, left.kind)

    kind = common_type(left.kind, right.kind)
    if operation is operator.truediv and not isinstance(kind, types.Float):
        kind = types.float64
    elif kind == types.boolean and operation not in (*_BITWISE, *_COMPARISONS):
        kind = types.int64
    is_float, exponent = isinstance(kind, types.Float), getattr(right.kind, "literal_value", 0)
    left, right = emit.cast(left, kind), emit.cast(right, kind)
    if operation in _COMPARISONS:
        return _compare(_COMPARISONS[operation], emit, left, right)
    if operation is operator.pow and 1 <= exponent <= 4:
        return functools.reduce(functools.partial(_binary, operator.mul, emit), [left] * exponent)
    if is_float and operation in (operator.floordiv, operator.mod):
        return emit.unpack(emit.call(_float_divmod, left, right))[operation is operator.mod]
    if instruction := _INSTRUCTIONS.get(operation, (None, None))[is_float]:
        return Value(kind, getattr(emit.builder, instruction)(left.ir, right.ir))
    return emit.cast(emit.call_numba(operation, left, right), kind)


def _on_weak_integers(operation: Any, emit: Emitter, left: Value, right: Value) -> Value:
    """Compute at run time what would be folded if both were literals."""
    if operation in _COMPARISONS:
        folded_type(max, left.kind, right.kind)  # Both must fit int64.
        kind = types.boolean
    else:
        kind = folded_type(operation, left.kind, right.kind)
    result = _binary(operation, emit, emit.cast(left, types.int64), emit.cast(right, types.int64))
    return Value(kind, result.ir)


def _comparable(emit: Emitter, value: Value, other: Any) -> Value:
    """Widen a weak integer that may not fit a narrow type: either way the answer is the same."""
    if isinstance(value.kind, WeakInteger) and isinstance(other, types.Integer):
        low, high = value.kind.bounds
        may_overflow = low < other.minval or other.maxval < high <= types.int64.maxval
        if other.bitwidth < 64 and may_overflow:
            return emit.cast(value, types.int64)
    return value


def _on_tuples(operation: Any, emit: Emitter, left: Value, right: Value) -> Value:
    if operation is operator.add:
        return emit.pack([*emit.unpack(left), *emit.unpack(right)])
    return emit.call_numba(operation, left, right)


def _compare(symbol: str, emit: Emitter, left: Value, right: Value) -> Value:
    builder = emit.builder
    if isinstance(left.kind, types.Float):
        compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    else:
        signed = isinstance(left.kind, types.Integer) and left.kind.signed
        compare = builder.icmp_signed if signed else builder.icmp_unsigned
    return Value(types.boolean, compare(symbol, left.ir, right.ir))


def _shift(operation: Any, emit: Emitter, left: Value, right: Value) -> Value:
    """The count must be less than the width of the left operand, whose type the result has."""
    is_weak = is_weak_integer(left.kind) or isinstance(left.kind, types.Boolean)
    kind = common_type(left.kind, right.kind) if is_weak else left.kind
    if not isinstance(kind, types.Integer):
        raise TypingError(f"{kind} cannot be shifted")
    name = "shl" if operation is operator.lshift else "ashr" if kind.signed else "lshr"
    shift = getattr(emit.builder, name)
    return Value(kind, shift(emit.convert(left, kind), emit.convert(right, kind)))


for _operation in (*_INSTRUCTIONS, *_COMPARISONS, *_SHIFTS):
    IMPLEMENTATIONS[_operation] = functools.partial(_binary, _operation)
for _operation in (operator.floordiv, operator.mod, operator.pow):
    IMPLEMENTATIONS[_operation] = functools.partial(_binary, _operation)


def _saturating_shift(operation: Any, emit: Emitter, left: Value, right: Value) -> Value:
    """As in NumPy, a count that is negative or past the width shifts every bit out."""
    shifted = _binary(operation, emit, left, right)
    if is_weak_integer(shifted.kind):
        return shifted
    builder, kind = emit.builder, shifted.kind
    rest = shifted.ir.type(0)
    if operation is operator.rshift and kind.signed:
        rest = builder.ashr(emit.convert(left, kind), rest.type(kind.bitwidth - 1))
    fits = builder.icmp_unsigned("<", emit.convert(right, types.int64), I64(kind.bitwidth))
    return Value(kind, builder.select(fits, shifted.ir, rest))


# For users' functions. The library's own counts are in range, and it saves the comparison.
SATURATING_SHIFTS = {shift: functools.partial(_saturating_shift, shift) for shift in _SHIFTS}


@implements(operator.neg)
def _negate(emit: Emitter, value: Value) -> Value:
    if isinstance(value.kind, types.Integer):
        return _binary(operator.sub, emit, emit.constant(0), value)
    value = emit.cast(value, common_type(value.kind, value.kind))
    return Value(value.kind, emit.builder.fneg(value.ir))


@implements(operator.invert)
def _invert(emit: Emitter, value: Value) -> Value:
    if isinstance(value.kind, types.IntegerLiteral):
        return emit.constant(~value.kind.literal_value)
    if isinstance(value.kind, WeakInteger):
        return _binary(operator.sub, emit, emit.constant(-1), value)
    if not isinstance(value.kind, types.Integer | types.Boolean):
        raise TypingError(f"{value.kind} cannot be inverted")
    return Value(types.unliteral(value.kind), emit.builder.not_(value.ir))


@implements(operator.not_)
def _not(emit: Emitter, value: Value) -> Value:
    return _invert(emit, emit.cast(value, types.boolean))


@implements(abs)
def _absolute(emit: Emitter, value: Value) -> Value:
    if isinstance(value.kind, types.Float):
        name = f"llvm.fabs.f{value.kind.bitwidth}"
        return Value(value.kind, emit.call_symbol(name, value.ir.type, value.ir))
    is_negative = _binary(operator.lt, emit, value, emit.constant(0))
    return emit.call(choose, is_negative, _negate(emit, value), value)


def _extreme(builtin: Any, beats: Any, emit: Emitter, *values: Value) -> Value:
    """Python's `min` and `max`: the first value wins unless a later one beats it."""
    best, *others = emit.unpack(values[0]) if len(values) == 1 else values
    if all(isinstance(value.kind, types.IntegerLiteral) for value in (best, *others)):
        return emit.constant(builtin(value.kind.literal_value for value in (best, *others)))
    kinds = [value.kind for value in (best, *others)]
    for other in others:
        best = emit.call(choose, _binary(beats, emit, other, best), other, best)
    if all(map(is_weak_integer, kinds)):
        return Value(functools.reduce(functools.partial(folded_type, builtin), kinds), best.ir)
    return best


IMPLEMENTATIONS[min] = functools.partial(_extreme, min, operator.lt)
IMPLEMENTATIONS[max] = functools.partial(_extreme, max, operator.gt)


@device
def _float_divmod(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
    """NumPy's `divmod`, by exact long division: NVPTX's own remainder is inexact."""
    kind, rest, step = type_of(a), abs(a), abs(b)
    if not (step > 0 and rest < math.inf):
        return a / b if b == 0 else kind(math.nan), kind(math.nan)
    if rest >= step:
        while step + step <= rest:
            step += step
        while step >= abs(b):
            rest -= step if rest >= step else kind(0)
            step *= 0.5
    rest = math.copysign(rest, a)
    quotient = (a - rest) / b
    if rest == 0:
        rest = math.copysign(rest, b)
    elif (rest < 0) != (b < 0):
        rest, quotient = rest + b, quotient - 1
    if quotient == 0:
        return math.copysign(quotient, a / b), rest
    whole = np.floor(quotient)
    return whole + 1 if quotient - whole > 0.5 else whole, rest


def _float_intrinsic(name: str, emit: Emitter, *values: Value) -> Value:
    kind = values[0].kind if isinstance(values[0].kind, types.Float) else types.float64
    operands = [emit.convert(value, kind) for value in values]
    symbol = f"llvm.{name}.f{kind.bitwidth}"
    return Value(kind, emit.call_symbol(symbol, operands[0].type, *operands))


# Numba would call the C library for these, which a GPU does not have.
for _name in ("sqrt", "floor", "ceil", "trunc", "rint", "copysign"):
    IMPLEMENTATIONS[getattr(np, _name)] = functools.partial(_float_intrinsic, _name)
for _name in ("sqrt", "copysign"):
    IMPLEMENTATIONS[getattr(math, _name)] = IMPLEMENTATIONS[getattr(np, _name)]


def _rounded(function: Any, emit: Emitter, value: Value) -> Value:
    if isinstance(value.kind, types.Integer):
        return value
    return emit.cast(emit.call(function, value), types.int64)


for _name in ("floor", "ceil", "trunc"):
    IMPLEMENTATIONS[getattr(math, _name)] = functools.partial(_rounded, getattr(np, _name))
