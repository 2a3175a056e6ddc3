"""The Numba types of kernel values, beyond numbers, tuples and pointers."""

from typing import Any

from numba import types
from numba.core import cgutils, imputils
from numba.core.datamodel import models
from numba.extending import lower_builtin, register_model

from ..language.arguments import ARRAY, CONSTANT, LITERAL, STRUCT, TUPLE
from ..language.core import STRUCT_FIELDS
from ..language.fingerprint import Code


class Callee(types.Callable):
    """A type whose calls `calls.apply` types and lowers, instead of Numba's templates."""

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        from .calls import signature_of

        return signature_of(self, tuple(args), tuple(dict(kws).items()))

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self


class Constant(Callee):
    """Something known at compile time that takes no room: a function, class, type or float."""

    def __init__(self, value: Any) -> None:
        self.value = value
        shown = value.value if isinstance(value, Code) else value
        super().__init__(getattr(shown, "__name__", None) or str(shown))

    @property
    def key(self) -> Any:
        return repr(self.value) if isinstance(self.value, float) else self.value


class Struct(Callee):
    """An instance of a `@struct` class or, given `method`, one of its bound methods."""

    def __init__(self, cls: Code, fields: tuple[types.Type, ...], method: str = "__call__") -> None:
        self.cls, self.fields, self.method = cls, fields, method
        self.names: tuple[str, ...] = getattr(cls.value, STRUCT_FIELDS)
        super().__init__(f"{cls.value.__name__}({', '.join(map(str, fields))})")

    @property
    def key(self) -> Any:
        return self.cls, self.fields, self.method


class LocalArray(types.CPointer):
    """A pointer to a per-thread array whose length is part of its type."""

    def __init__(self, dtype: types.Type, size: int) -> None:
        super().__init__(dtype)
        self.size, self.name = size, f"{dtype}[{size}]"

    @property
    def key(self) -> Any:
        return self.dtype, self.size


class Unrolled(types.SimpleIteratorType):
    """The iterator of an `unrolled` loop: a pointer to its counter, and its end."""

    fields = (types.CPointer(types.uint32), types.uint32)


UNROLLED_COUNTER = "unrolled.index"  # Marks the loop's header in the LLVM IR.

register_model(Constant)(lambda manager, kind: models.TupleModel(manager, ()))
register_model(Struct)(lambda manager, kind: models.TupleModel(manager, kind.fields))
register_model(Unrolled)(lambda manager, kind: models.TupleModel(manager, kind.fields))
register_model(LocalArray)(models.PointerModel)


@lower_builtin("iternext", Unrolled)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_index(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    counter, stop = cgutils.unpack_tuple(builder, args[0], 2)
    index = builder.load(counter, name=UNROLLED_COUNTER)
    builder.store(builder.add(index, index.type(1)), counter)
    result.set_valid(builder.icmp_unsigned("<", index, stop))
    result.yield_(index)


def tuple_of(parts: Any) -> types.Type:
    """Return the type of a tuple with items of the given types."""
    return types.BaseTuple.from_types(list(parts))


def plain(kind: types.Type) -> types.Type:
    """Return a type without its literal values."""
    if isinstance(kind, types.BaseTuple):
        return tuple_of(map(plain, kind))
    return types.unliteral(kind)


def kind_of(description: Any) -> types.Type:
    """Return the type for what `arguments.describe` returned."""
    if description is None:
        return types.none
    if isinstance(description, str):
        return types.boolean if description == "bool" else getattr(types, description)
    tag, *parts = description
    if tag == ARRAY:
        return types.CPointer(kind_of(parts[0]))
    if tag == STRUCT:
        return Struct(parts[0], tuple(map(kind_of, parts[1:])))
    if tag == CONSTANT:
        return Constant(parts[0])
    return types.literal(parts[0]) if tag == LITERAL else tuple_of(map(kind_of, parts))


def describe_item(kind: types.Type) -> Any:
    """Return the description of a number or nested tuple of numbers, or None."""
    if isinstance(kind, types.BaseTuple):
        parts = [describe_item(part) for part in kind]
        return (TUPLE, *parts) if all(parts) else None
    is_number = isinstance(kind, types.Integer | types.Float | types.Boolean)
    return str(types.unliteral(kind)) if is_number else None
