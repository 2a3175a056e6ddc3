"""Immutable values of which equal ones are the same object.

Comparing and hashing them takes constant time however deep they nest, and a subplan or a
subexpression that was written twice is found to be shared without a search.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self
from weakref import WeakValueDictionary

import numpy as np

# What a plan calls a column.
Name = Hashable

_alive: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_own_keys: set[type] = {str, type(None)}  # The types whose values equal nothing of another type.


class Interned:
    """The base of frozen dataclasses with `eq=False`. A dict among their fields never changes.

    Attributes:
        given: The values of the fields, in order.
    """

    __match_args__: ClassVar[tuple[str, ...]]
    given: tuple[Any, ...]

    def __init_subclass__(cls) -> None:
        cls.__init__ = object.__init__  # type: ignore[method-assign]  # `__new__` sets the fields.
        _own_keys.add(cls)

    def __new__(cls, *given: Any, **named: Any) -> Self:
        """Return the value that has these fields, which is only made if none is alive."""
        names = cls.__match_args__
        if named or len(given) != len(names):
            given = _completed(cls, given, named)
        key: Any = cls, _keys(given)
        if (known := _alive.get(key)) is not None:
            return known
        made = object.__new__(cls)
        state = made.__dict__
        state.update(zip(names, given), given=given)  # noqa: B905 (a keyword would slow it)
        made.derive(state)
        _alive[key] = made
        return made

    def derive(self, state: dict[str, Any]) -> None:
        """Add the attributes that follow from the fields, and would take a recursion later."""

    def changed(self, **fields: Any) -> Self:
        """Return the same with other values in these fields."""
        return type(self)(*map(fields.get, self.__match_args__, self.given))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.given


@dataclass(frozen=True, eq=False, repr=False)
class Symbol(Interned):
    """The name of a computed column. Columns that are defined alike get the same one."""

    definition: tuple[Any, ...]


def symbol(*definition: Any) -> Name:
    """Return the name for a column, given whatever tells it apart from the others."""
    return Symbol(definition)


def _completed(cls: type[Interned], given: tuple, named: Mapping[str, Any]) -> tuple:
    """Return the values of all fields, those that have a default included."""
    rest = cls.__match_args__[len(given) :]
    if not rest or named.keys() - rest:
        raise TypeError(f"{cls.__name__} has the fields {cls.__match_args__}")
    return *given, *[named[name] if name in named else getattr(cls, name) for name in rest]


def _keys(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if _own_keys.issuperset(map(type, values)):
        return values
    return tuple([each if type(each) in _own_keys else _key(each) for each in values])


def _key(value: Any) -> Any:
    kind: Any = type(value)
    if kind is tuple:
        return _keys(value)
    if kind is dict:
        return tuple(value.items())
    if kind is int or kind is bool:
        return kind, value
    if kind is partial:
        return value.func, _keys(value.args), _keys(tuple(value.keywords.items()))
    if kind.__eq__ is object.__eq__ and kind.__hash__ is object.__hash__:
        _own_keys.add(kind)
        return value
    if isinstance(value, (np.generic, float)):  # By their bits: 0.0 == -0.0, and NaN != NaN.
        bits = np.asarray(value)
        return bits.dtype, bits.tobytes()
    try:
        hash(value)
    except TypeError:
        return id(value)  # which is not reused while the entry lives, as that holds the value
    return kind, value
