"""The intrinsics that work on a whole vector register of a CPU."""

from typing import Any

from llvmlite import ir
from numba import types

from ..language import core as language
from .emitter import I8, I32, I64, Emitter, Value, implements
from .intrinsics import size_in_bytes

_LINE = ir.VectorType(I8, language.LINE_BYTES)


def _load(emit: Emitter, array: Value, vector: Any) -> Any:
    return emit.builder.load(emit.builder.bitcast(array.ir, vector.as_pointer()), align=1)


def _store(emit: Emitter, array: Value, vector: Any, align: int) -> Any:
    address = emit.builder.bitcast(array.ir, vector.type.as_pointer())
    return emit.builder.store(vector, address, align=align)


@implements(language.pack_line)
def _pack_line(emit: Emitter, flags: Value) -> Value:
    are_set = emit.builder.icmp_unsigned("!=", _load(emit, flags, _LINE), _LINE(None))
    return Value(types.uint64, emit.builder.bitcast(are_set, I64))


@implements(language.equal_in_line)
def _equal_in_line(emit: Emitter, source: Value, byte: Value, added: Value) -> Value:
    items = emit.builder.or_(_load(emit, source, _LINE), _repeated(emit, added))
    are_equal = emit.builder.icmp_unsigned("==", items, _repeated(emit, byte))
    return Value(types.uint64, emit.builder.bitcast(are_equal, I64))


def _repeated(emit: Emitter, byte: Value) -> Any:
    first = emit.builder.insert_element(_LINE(None), emit.convert(byte, types.uint8), I32(0))
    return emit.builder.shuffle_vector(first, first, ir.VectorType(I32, language.LINE_BYTES)(None))


@implements(language.compress_line)
def _compress_line(emit: Emitter, target: Value, source: Value, bits: Value) -> None:
    builder, width = emit.builder, size_in_bytes(emit, source.kind.dtype)
    lanes = language.LINE_BYTES // width
    vector = ir.VectorType(ir.IntType(8 * width), lanes)
    used = builder.trunc(emit.convert(bits, types.uint64), ir.IntType(lanes))
    mask = builder.bitcast(used, ir.VectorType(ir.IntType(1), lanes))
    items = _load(emit, source, vector)
    # A compress straight to memory is many times slower on AMD than this one and a plain store.
    name = f"llvm.experimental.vector.compress.v{lanes}i{8 * width}"
    _store(emit, target, emit.call_symbol(name, vector, items, mask, items), align=1)


@implements(language.stream_line)
def _stream_line(emit: Emitter, target: Value, source: Value) -> None:
    store = _store(emit, target, _load(emit, source, _LINE), align=language.LINE_BYTES)
    store.set_metadata("nontemporal", emit.builder.module.add_metadata([I32(1)]))
