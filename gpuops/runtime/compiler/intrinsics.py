"""The intrinsics for types, bits and loops."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError

from ..language import core as language
from .emitter import I32, I64, Emitter, Value, implements, named_type
from .kinds import Constant, Unrolled, WeakInteger, plain
from .weak_integers import require_constants


@implements(language.unrolled)
def _unrolled(emit: Emitter, count: Value) -> Value:
    if isinstance(count.kind, WeakInteger):
        require_constants(count.kind)
    counter = Value(Unrolled.fields[0], cgutils.alloca_once_value(emit.builder, I32(0)))
    return emit.pack([counter, emit.cast(count, types.uint32)], Unrolled("unrolled", types.uint32))


@implements(language.type_of)
def _type_of(emit: Emitter, value: Value) -> Value:
    return emit.blank(Constant(plain(value.kind)))


@implements(language.zero_of)
def _zero_of(emit: Emitter, kind: Value) -> Value:
    return emit.blank(named_type(kind))


def size_in_bytes(emit: Emitter, kind: Any) -> int:
    """Return the room that an item of a type takes in an array."""
    return int(emit.context.get_abi_sizeof(emit.context.get_data_type(kind)))


@implements(language.bit_width)
def _bit_width(emit: Emitter, value: Value) -> Value:
    kind = named_type(value) if isinstance(value.kind, Constant) else value.kind
    return emit.constant(8 * size_in_bytes(emit, kind))


@implements(language.bitcast)
def _bitcast(emit: Emitter, value: Value, kind: Value) -> Value:
    target = named_type(kind)
    if size_in_bytes(emit, value.kind) != size_in_bytes(emit, target):
        raise TypingError(f"{value.kind} and {target} differ in width")
    if types.boolean in (value.kind, target):
        return emit.cast(value, target)
    return Value(target, emit.builder.bitcast(value.ir, emit.context.get_value_type(target)))


@implements(language.popcount)
def _popcount(emit: Emitter, value: Value) -> Value:
    return Value(plain(value.kind), emit.builder.ctpop(value.ir))


@implements(language.leading_zeros)
def _leading_zeros(emit: Emitter, value: Value) -> Value:
    return Value(plain(value.kind), emit.builder.ctlz(value.ir, cgutils.false_bit))


@implements(language.trailing_zeros)
def _trailing_zeros(emit: Emitter, value: Value) -> Value:
    return Value(plain(value.kind), emit.builder.cttz(value.ir, cgutils.false_bit))


@implements(language.byte_swap)
def _byte_swap(emit: Emitter, value: Value) -> Value:
    return Value(plain(value.kind), emit.builder.bswap(value.ir))


@implements(language.multiply_high)
def _multiply_high(emit: Emitter, a: Value, b: Value) -> Value:
    builder, wide = emit.builder, ir.IntType(128)
    product = builder.mul(*(builder.zext(emit.convert(x, types.uint64), wide) for x in (a, b)))
    return Value(types.uint64, builder.trunc(builder.lshr(product, wide(64)), I64))


@implements(language.call_address)
def _call_address(emit: Emitter, *words: Value) -> Value:
    address, *arguments = (emit.convert(word, types.int64) for word in words)
    function = ir.FunctionType(I64, [I64] * len(arguments)).as_pointer()
    result = emit.builder.call(emit.builder.inttoptr(address, function), arguments)
    return Value(types.int64, result)
