"""One call in a pipeline, as it was written."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...dispatch.arguments import any_within, is_code
from ..registry import METHODS, STEPS
from .formulas import Formula


class Pending:
    """The result of other steps, as an argument of this one."""

    def value(self) -> Any:
        """Run those steps and return their result, as pandas has it."""
        raise NotImplementedError


class Step:
    """A call of a method of the pandas class `owner`. With no `args` it is an attribute.

    Attributes:
        method: Its native version, if it has one.
    """

    __slots__ = ("args", "kwargs", "method", "name", "owner")

    def __init__(
        self, owner: Any, name: str, args: Sequence[Any] | None, kwargs: Mapping[str, Any] = {}
    ) -> None:
        self.owner, self.name, self.args, self.kwargs = owner, name, args, kwargs
        key = owner, name
        self.method = None if args is None else STEPS.get(key) or METHODS.get(key)

    def __str__(self) -> str:
        if self.name == "pipe" and self.args and isinstance(self.args[0], Formula):
            return f"Series.{self.args[0].name}"
        return f"{self.owner}.{self.name}"

    @property
    def arguments(self) -> list[Any]:
        """All the values that are passed."""
        return [*(self.args or ()), *self.kwargs.values()]

    @property
    def runs_code(self) -> bool:
        """Whether an argument is code of the user's, which may not do the same twice."""
        return any_within(
            self.arguments, lambda a: is_code(a) and not isinstance(a, Formula | type)
        )

    def given(self, value_of: Callable[[Any], Any]) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """Return the arguments, with each pending one replaced."""
        args, kwargs = self.args or (), self.kwargs
        for each in *args, *kwargs.values():
            if isinstance(each, Pending) or (type(each) is list and holds(each, Pending)):
                break
        else:
            return args, kwargs

        def value(each: Any) -> Any:
            if type(each) is list:
                return [item.value() if isinstance(item, Pending) else item for item in each]
            return value_of(each) if isinstance(each, Pending) else each

        return [*map(value, args)], {key: value(each) for key, each in kwargs.items()}

    def in_pandas(self, obj: Any, value_of: Callable[[Any], Any] = lambda a: a.value()) -> Any:
        """Make the call on a pandas object."""
        if self.args is None:
            return getattr(obj, self.name)
        args, kwargs = self.given(value_of)
        if self.method and self.method.in_pandas:
            return self.method.in_pandas(obj, *args, **kwargs)
        return getattr(obj, self.name)(*args, **kwargs)


def holds(values: list[Any], kind: type) -> bool:
    """Whether a list, which may be as long as a frame, has an item of this class."""
    return any(issubclass(each, kind) for each in set(map(type, values)))
