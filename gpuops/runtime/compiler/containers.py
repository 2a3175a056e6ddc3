"""Indexing, attributes and other operations on arrays, tuples and structs."""

import inspect
import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError

from ..language import core as language
from .arithmetic import common_type
from .calls import signature_of
from .emitter import I8, I32, I64, Emitter, Value, implements, literal_of, named_type
from .kinds import Constant, LocalArray, Struct, plain, tuple_of
from .weak_integers import is_weak_integer

_EMPTY = tuple_of(())  # Arrays of this are never touched: LLVM mishandles memory of size zero.


@implements(getattr)
def _attribute(emit: Emitter, owner: Value, name: str) -> Value:
    kind = owner.kind
    if isinstance(kind, Struct) and name in kind.names:
        return emit.unpack(owner)[kind.names.index(name)]
    if not (isinstance(kind, Struct) and hasattr(kind.cls.value, name)):
        raise TypingError(f"{kind} has no attribute {name!r} in a kernel")
    member = inspect.getattr_static(kind.cls.value, name)
    if isinstance(member, property):
        return emit.call(member.fget, owner)
    if inspect.isfunction(member):
        return Value(Struct(kind.cls, kind.fields, name), owner.ir)
    return emit.constant(getattr(kind.cls.value, name))


@implements(operator.getitem)
def _get_item(emit: Emitter, source: Value, index: Value) -> Value:
    kind = source.kind
    if isinstance(kind, Struct):
        return emit.call(_attribute(emit, source, "__getitem__"), index)
    if isinstance(kind, types.CPointer):
        if kind.dtype == _EMPTY:
            return emit.blank(_EMPTY)
        item = emit.context.unpack_value(emit.builder, kind.dtype, emit.address(source, index))
        return Value(kind.dtype, item)
    if not isinstance(kind, types.BaseTuple):
        return emit.call_numba(operator.getitem, source, index)
    parts = emit.unpack(source)
    if is_weak_integer(index.kind):
        if not -len(parts) <= literal_of(index) < len(parts):
            raise TypingError(f"{kind} has no item {literal_of(index)}")
        return parts[literal_of(index)]
    found = parts[0]
    for position, part in enumerate(parts):
        is_here = emit.call(operator.eq, index, emit.constant(position))
        found = emit.call(language.choose, is_here, part, found)
    return found


@implements(operator.setitem)
def _set_item(emit: Emitter, target: Value, index: Value, value: Value) -> None:
    if isinstance(target.kind, Struct):
        emit.call(_attribute(emit, target, "__setitem__"), index, value)
    elif value.kind != _EMPTY:
        address, item = emit.address(target, index), target.kind.dtype
        emit.context.pack_value(emit.builder, item, emit.convert(value, item), address)


@implements(len)
def _length(emit: Emitter, sized: Value) -> Value:
    kind = sized.kind
    if not isinstance(kind, LocalArray | types.BaseTuple):
        raise TypingError(f"{kind} has no length in a kernel")
    return emit.constant(kind.size if isinstance(kind, LocalArray) else len(kind))


@implements(language.map_tuple)
def _map_tuple(emit: Emitter, function: Value, items: Value, *args: Value) -> Value:
    return emit.pack([emit.call(function, item, *args) for item in emit.unpack(items)])


@implements(language.map_pairs)
def _map_pairs(emit: Emitter, function: Value, a: Value, b: Value, *args: Value) -> Value:
    pairs = zip(emit.unpack(a), emit.unpack(b), strict=True)
    return emit.pack([emit.call(function, *pair, *args) for pair in pairs])


@implements(language.item_type)
def _item_type(emit: Emitter, source: Value) -> Value:
    getitem = emit.constant(operator.getitem).kind
    item = signature_of(getitem, (source.kind, types.int64), ()).return_type
    return emit.blank(Constant(plain(item)))


@implements(language.local_array)
def _local_array(emit: Emitter, size: Value, kind: Value) -> Value:
    item, count = named_type(kind), literal_of(size)
    if item == _EMPTY:
        return emit.blank(LocalArray(item, count))
    storage = cgutils.alloca_once(emit.builder, emit.context.get_data_type(item), count)
    return Value(LocalArray(item, count), storage)


@implements(language.advance)
def _advance(emit: Emitter, array: Value, count: Value) -> Value:
    address = emit.address(array, count)
    return Value(types.CPointer(array.kind.dtype), address)


@implements(language.reinterpret)
def _reinterpret(emit: Emitter, array: Value, kind: Value) -> Value:
    return as_array(emit, array.ir, named_type(kind))


def as_array(emit: Emitter, pointer: Any, item: Any) -> Value:
    """Return an LLVM pointer as an array of the given items."""
    kind = types.CPointer(item)
    return Value(kind, emit.builder.bitcast(pointer, emit.context.get_value_type(kind)))


@implements(language.array_at)
def _array_at(emit: Emitter, address: Value) -> Value:
    pointer = emit.builder.inttoptr(emit.convert(address, types.int64), I8.as_pointer())
    return as_array(emit, pointer, types.uint8)


@implements(language.is_null)
def _is_null(emit: Emitter, array: Value) -> Value:
    return Value(types.boolean, cgutils.is_null(emit.builder, array.ir))


@implements(language.load_unaligned)
def _load_unaligned(emit: Emitter, data: Value, at: Value, kind: Value) -> Value:
    array = as_array(emit, emit.address(data, at), named_type(kind))
    if array.kind.dtype == types.uint64:
        address = as_array(emit, array.ir, types.uint8)
        return Value(types.uint64, emit.call_symbol("simt_load_word", I64, address.ir))
    return Value(array.kind.dtype, emit.builder.load(array.ir, align=1))


@implements(language.copy_bytes)
def _copy_bytes(emit: Emitter, target: Value, source: Value, count: Value) -> None:
    cgutils.raw_memcpy(emit.builder, target.ir, source.ir, emit.convert(count, types.int64), 1)


@implements(language.move_bytes)
def _move_bytes(emit: Emitter, target: Value, source: Value, count: Value) -> None:
    cgutils.raw_memmove(emit.builder, target.ir, source.ir, emit.convert(count, types.int64), 1)


@implements(language.prefetch)
def _prefetch(emit: Emitter, source: Value, index: Value) -> None:
    if isinstance(source.kind, types.CPointer):
        address = as_array(emit, emit.address(source, index), types.uint8)
        emit.call_symbol("simt_prefetch", I32, address.ir)
    elif isinstance(source.kind, Struct):
        for name in getattr(source.kind.cls.value, "streamed", ()):
            _prefetch(emit, _attribute(emit, source, name), index)
    elif isinstance(source.kind, types.BaseTuple):
        for part in emit.unpack(source):
            _prefetch(emit, part, index)


@implements(language.choose)
def _choose(emit: Emitter, condition: Value, if_true: Value, if_false: Value) -> Value:
    kind = _shared_type(if_true.kind, if_false.kind)
    sides = emit.convert(if_true, kind), emit.convert(if_false, kind)
    return Value(kind, emit.builder.select(emit.convert(condition, types.boolean), *sides))


def _shared_type(a: Any, b: Any) -> Any:
    if a == b:
        return a
    if isinstance(a, types.BaseTuple) and isinstance(b, types.BaseTuple):
        return tuple_of(map(_shared_type, a, b))
    return common_type(a, b)
