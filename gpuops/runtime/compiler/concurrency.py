"""Atomics, and the GPU intrinsics. The latter call `simt_*` symbols that each target defines."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.errors import TypingError

from ..language import atomic, simt
from .containers import as_array
from .emitter import I8, I32, IMPLEMENTATIONS, Emitter, Value, implements, literal_of, named_type
from .intrinsics import size_in_bytes
from .kinds import plain

# NVPTX drops any stronger ordering from a read-modify-write, so order comes from `fence` alone.
_RELAXED = "monotonic"
_shared_serial_numbers = itertools.count()


def _atomic_item(array: Value) -> Any:
    item = getattr(array.kind, "dtype", None)
    if not (isinstance(item, types.Integer) and item.bitwidth >= 32):
        raise TypingError(f"atomics need an array of 32- or 64-bit integers, not {array.kind}")
    return item


def _modify(signed: str, unsigned: str, emit: Emitter, *args: Value) -> Value:
    array, index, value = args
    item = _atomic_item(array)
    operands = emit.address(array, index), emit.convert(value, item)
    return Value(
        item, emit.builder.atomic_rmw(signed if item.signed else unsigned, *operands, _RELAXED)
    )


for _function, _names in {
    atomic.add: ("add", "add"),
    atomic.minimum: ("min", "umin"),
    atomic.maximum: ("max", "umax"),
    atomic.bitwise_or: ("or", "or"),
    atomic.exchange: ("xchg", "xchg"),
}.items():
    IMPLEMENTATIONS[_function] = functools.partial(_modify, *_names)


@implements(atomic.compare_and_swap)
def _compare_and_swap(emit: Emitter, array: Value, index: Value, *values: Value) -> Value:
    item = _atomic_item(array)
    operands = emit.address(array, index), *(emit.convert(value, item) for value in values)
    return Value(item, emit.builder.extract_value(emit.builder.cmpxchg(*operands, _RELAXED), 0))


@implements(atomic.load)
def _load(emit: Emitter, array: Value, index: Value) -> Value:
    item, address = _atomic_item(array), emit.address(array, index)
    return Value(item, emit.builder.load_atomic(address, _RELAXED, item.bitwidth // 8))


@implements(atomic.store)
def _store(emit: Emitter, array: Value, index: Value, value: Value) -> None:
    item, address = _atomic_item(array), emit.address(array, index)
    emit.builder.store_atomic(emit.convert(value, item), address, _RELAXED, item.bitwidth // 8)


@implements(atomic.fence)
def _fence(emit: Emitter) -> None:
    emit.builder.fence("seq_cst")


def _primitive(name: str, emit: Emitter, *args: Value) -> Value:
    operands = [emit.convert(arg, types.uint32) for arg in args]
    return Value(types.uint32, emit.call_symbol(f"simt_{name}", I32, *operands))


for _name in ("thread_index", "block_index", "block_count", "block_threads", "barrier"):
    IMPLEMENTATIONS[getattr(simt, _name)] = functools.partial(_primitive, _name)
for _name in ("sync_warp", "match_bit", "match_word", "opaque"):
    IMPLEMENTATIONS[getattr(simt, _name)] = functools.partial(_primitive, _name)
IMPLEMENTATIONS[atomic.pause] = functools.partial(_primitive, "pause")


@implements(simt.ballot)
def _ballot(emit: Emitter, vote: Value) -> Value:
    return _primitive("ballot", emit, emit.cast(vote, types.boolean))


def _split(emit: Emitter, value: Value) -> Iterator[Value]:
    if isinstance(value.kind, types.BaseTuple):
        for part in emit.unpack(value):
            yield from _split(emit, part)
        return
    builder, bits = emit.builder, getattr(value.kind, "bitwidth", 1)
    padded = builder.zext(builder.bitcast(value.ir, ir.IntType(bits)), ir.IntType(max(bits, 32)))
    for offset in range(0, bits, 32):
        yield Value(types.uint32, builder.trunc(builder.lshr(padded, padded.type(offset)), I32))


def _join(emit: Emitter, words: Iterator[Value], kind: Any) -> Value:
    if isinstance(kind, types.BaseTuple):
        return emit.pack([_join(emit, words, part) for part in kind])
    builder, bits = emit.builder, getattr(kind, "bitwidth", 1)
    padded = ir.IntType(max(bits, 32))(0)
    for offset in range(0, bits, 32):
        word = builder.zext(next(words).ir, padded.type)
        padded = builder.or_(padded, builder.shl(word, padded.type(offset)))
    exact = builder.trunc(padded, ir.IntType(bits))
    return Value(kind, builder.bitcast(exact, emit.context.get_value_type(kind)))


@implements(simt.to_words)
def _to_words(emit: Emitter, value: Value) -> Value:
    return emit.pack(list(_split(emit, value)))


@implements(simt.from_words)
def _from_words(emit: Emitter, words: Value, kind: Value) -> Value:
    addresses = (emit.address(words, emit.constant(i)) for i in itertools.count())
    loaded = (Value(types.uint32, emit.builder.load(address)) for address in addresses)
    return _join(emit, loaded, named_type(kind))


def _shuffle(name: str, emit: Emitter, value: Value, lane: Value) -> Value:
    moved = (_primitive(name, emit, word, lane) for word in _split(emit, value))
    return _join(emit, moved, plain(value.kind))


def _shared(per_warp: bool, emit: Emitter, size: Value, kind: Value) -> Value:
    """The symbol's name carries the size; `entry.Linker` lays the arrays out."""
    item = named_type(kind)
    nbytes = literal_of(size) * size_in_bytes(emit, item)
    name = f"simt_shared.{next(_shared_serial_numbers)}.{nbytes}.{per_warp:d}"
    return as_array(emit, emit.call_symbol(name, I8.as_pointer()), item)


IMPLEMENTATIONS[simt.shuffle] = functools.partial(_shuffle, "shuffle")
IMPLEMENTATIONS[simt.shuffle_up] = functools.partial(_shuffle, "shuffle_up")
IMPLEMENTATIONS[simt.shared_array] = functools.partial(_shared, False)
IMPLEMENTATIONS[simt.shared_per_warp] = functools.partial(_shared, True)
