"""The Numba types of kernel values, beyond numbers, tuples and pointers."""

from collections.abc import Callable
from typing import Any, ClassVar

from numba import types
from numba.core import cgutils, imputils
from numba.core.datamodel import models
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, register_model

from ..language.arguments import ARRAY, CAPTURED, CONSTANT, LITERAL, STRUCT, TUPLE
from ..language.core import STRUCT_FIELDS
from ..language.fingerprint import Code


class Callee(types.Callable):
    """A type whose calls `calls.apply` types and lowers, instead of Numba's templates."""

    resolver: ClassVar[Callable[..., Any]]  # Set by `calls`: (callee, args, keywords) to signature.

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return Callee.resolver(self, tuple(args), tuple(dict(kws).items()))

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


class WeakInteger(types.Integer):
    """A Python integer within `bounds` that is promoted as a literal, but known only at launch.

    It is computed from `origins`: captured variables, each with a position if it is a tuple.
    """

    literal_type = types.int64  # With this, Numba knows that it is not None.

    def __init__(self, bounds: tuple[int, int], origins: frozenset[tuple[str, int]]) -> None:
        self.bounds, self.origins = bounds, origins
        super().__init__("int", bitwidth=64, signed=True)

    @property
    def key(self) -> Any:
        return self.bounds, self.origins

    def __unliteral__(self) -> types.Type:
        return types.int64

    def can_convert_to(self, context: Any, other: Any) -> Any:
        conversion = context.can_convert(types.int64, other)
        return None if conversion is None else max(conversion, Conversion.promote)


class WeakFloat(types.Type):
    """An operand that is a Python float, known only at launch. It is held as a float64."""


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
register_model(WeakInteger)(models.IntegerModel)
register_model(WeakFloat)(lambda manager, kind: models.FloatModel(manager, types.float64))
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
    """Return the type for what `arguments.type_of_call` returned, or a part of it."""
    if description is None:
        return types.none
    if isinstance(description, str):
        return types.boolean if description == "bool" else getattr(types, description)
    tag, *parts = description
    if tag == ARRAY:
        return types.CPointer(kind_of(parts[0]))
    if tag == STRUCT:
        return Struct(parts[0], tuple(map(kind_of, parts[1:])))
    if tag == CAPTURED:
        variable, position, bounds, stored = parts
        return WeakInteger(bounds, frozenset([(variable, position)])) if bounds else kind_of(stored)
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
