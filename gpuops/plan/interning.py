"""Immutable values of which equal ones are the same object.

Comparing and hashing them takes constant time however deep they nest, and a subplan or a
subexpression that was written twice is found to be shared without a search.
"""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

# What a plan calls a column.
Name = Hashable

_alive: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
_PLAIN = frozenset([str, int, bool, type(None)])


class _Interning(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        made = super().__call__(*args, **kwargs)
        key = (cls, *map(_key, vars(made).values()))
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


def _key(value: Any) -> Any:
    if isinstance(value, Interned):
        return value
    kind = type(value)
    if kind in _PLAIN:
        return kind, value
    if kind is dict:
        return tuple(value.items())
    if kind is tuple:
        return tuple(map(_key, value))
    if kind is partial:
        return value.func, _key(value.args), _key(tuple(value.keywords.items()))
    if isinstance(value, np.generic | float):  # By their bits: 0.0 == -0.0, and NaN != NaN.
        return np.asarray(value).dtype, np.asarray(value).tobytes()
    try:
        hash(value)
    except TypeError:
        return id(value)  # which is not reused while the entry lives, as that holds the value
    return kind, value
