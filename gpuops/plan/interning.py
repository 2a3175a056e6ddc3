"""Immutable values of which equal ones are the same object.

Comparing and hashing them takes constant time however deep they nest, and a subplan or a
subexpression that was written twice is found to be shared without a search.
"""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

# What a plan calls a column.
Name = Hashable

_alive: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_own_keys: set[type] = {str, type(None)}  # The types whose values equal nothing of another type.


class _Interning(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        made = super().__call__(*args, **kwargs)
        key = cls, _keys(vars(made).values())
        if (known := _alive.get(key)) is not None:
            return known
        vars(made).update(made.derived())
        _alive[key] = made
        return made


class Interned(metaclass=_Interning):
    """The base of frozen dataclasses with `eq=False`. A dict among their fields never changes."""

    def derived(self) -> dict[str, Any]:
        """Return attributes that follow from the fields, and would take a recursion later."""
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, repr=False)
class Symbol(Interned):
    """The name of a computed column. Columns that are defined alike get the same one."""

    definition: tuple[Any, ...]


def symbol(*definition: Any) -> Name:
    """Return the name for a column, given whatever tells it apart from the others."""
    return Symbol(definition)


def _keys(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple([each if type(each) in _own_keys else _key(each) for each in values])


def _key(value: Any) -> Any:
    kind: Any = type(value)
    if kind is int or kind is bool:
        return kind, value
    if kind is dict:
        return tuple(value.items())
    if kind is tuple:
        return _keys(value)
    if kind is partial:
        return value.func, _keys(value.args), _keys(value.keywords.items())
    if kind.__eq__ is object.__eq__ and kind.__hash__ is object.__hash__:
        _own_keys.add(kind)
        return value
    if isinstance(value, np.generic | float):  # By their bits: 0.0 == -0.0, and NaN != NaN.
        return np.asarray(value).dtype, np.asarray(value).tobytes()
    try:
        hash(value)
    except TypeError:
        return id(value)  # which is not reused while the entry lives, as that holds the value
    return kind, value
