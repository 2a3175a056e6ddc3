"""Which pandas methods run natively. The files in `methods/` fill these tables."""

import functools
import inspect
import operator
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, NamedTuple, TypeVar

import pandas as pd

from ...runtime.errors import UnsupportedError

# The name of a pandas class, or "result" for any that has no native methods.
Owner = str
FRAMES: tuple[Owner, ...] = ("DataFrame", "Series")
GROUPS: tuple[Owner, ...] = ("DataFrameGroupBy", "SeriesGroupBy")
ROLLING: tuple[Owner, ...] = ("Rolling", "Expanding", "RollingGroupBy", "ExpandingGroupBy")
EXPONENTIAL: tuple[Owner, ...] = ("ExponentialMovingWindow", "ExponentialMovingWindowGroupBy")
WINDOWS = (*ROLLING, *EXPONENTIAL)
# The attributes of a Series that hold further methods, which are registered as "str.len".
NAMESPACES = ("str", "dt", "cat", "list", "struct")

Function = TypeVar("Function", bound=Callable[..., Any])


class Method(NamedTuple):
    """A pandas method that gpuops implements.

    Attributes:
        build: Takes a `Frame` or a `Grouped`, then pandas' arguments except `inplace`. Returns
            the same with one more step, without running it. Raises UnsupportedError for whatever
            it cannot do exactly, bad arguments included: pandas then names the fault.
        in_pandas: The same call on a pandas object, if that is not its method of the same name.
        takes_pipelines: Whether other pipelines may come as they are planned, as a `Frame` or a
            `Scalar`. It raises RowsNeededError if it needs their results instead.
    """

    build: Callable[..., Any]
    in_pandas: Callable[..., Any] | None = None
    takes_pipelines: bool = False


METHODS: dict[tuple[Owner, str], Method] = {}
# Methods that only pipelines have: on their own, pandas does them as fast.
STEPS: dict[tuple[Owner, str], Method] = {}


def _register(
    table: dict[tuple[Owner, str], Method],
    *owners: Owner,
    name: str | None = None,
    in_pandas: Callable[..., Any] | None = None,
    takes_pipelines: bool = False,
) -> Callable[[Function], Function]:
    """Register a function as the method of its name, or of `name`, on these pandas classes."""

    def register(build: Function) -> Function:
        for owner in owners:
            table[owner, name or build.__name__] = Method(
                declining(build), in_pandas, takes_pipelines
            )
        return build

    return register


method = functools.partial(_register, METHODS)
step = functools.partial(_register, STEPS)


def declining(build: Callable[..., Any]) -> Callable[..., Any]:
    """Leave arguments that `build` does not take to pandas, which may, or else names the fault."""

    @functools.wraps(build)
    def checked(*args: Any, **kwargs: Any) -> Any:
        try:
            _check_binding(build, len(args), tuple(kwargs))
        except TypeError as error:
            raise UnsupportedError(str(error)) from error
        return build(*args, **kwargs)

    return checked


@functools.lru_cache(maxsize=1024)
def _check_binding(build: Callable[..., Any], positional: int, keywords: tuple[str, ...]) -> None:
    inspect.signature(build).bind(*range(positional), **dict.fromkeys(keywords))


def window_method(owner: Owner) -> str:
    """Return the name of the method that makes one of the `WINDOWS`."""
    return "ewm" if owner in EXPONENTIAL else owner.removesuffix("GroupBy").lower()


@functools.cache
def attributes_of(owner: str) -> dict[str, Any]:
    """Return the names that such a pandas object answers to, with what its class holds for each."""
    if owner == "Resampler":  # Some of its names are only listed by the one for groups.
        obj: Any = pd.Series([0], pd.DatetimeIndex([0]))
        both = obj.groupby([0]).resample("D"), obj.resample("D")
        return {name: getattr(type(x), name, None) for x in both for name in object.__dir__(x)}
    obj = (pd.Series if owner.startswith("Series") else pd.DataFrame)([0])
    obj = obj.groupby(level=0) if owner.endswith("GroupBy") else obj
    obj = getattr(obj, window_method(owner))(1) if owner in WINDOWS else obj
    return {name: getattr(type(obj), name, None) for name in object.__dir__(obj)}


@functools.cache
def is_property(name: str) -> bool:
    """Whether a name of a Series, such as "dt.year", is read and not called."""
    return not inspect.isfunction(operator.attrgetter(name)(pd.Series))


def documented(call: Function, name: str, original: Any, receiver: object) -> Function:
    """Give what stands in for a method of `receiver` that method's name, text and signature."""
    call.__name__, call.__doc__ = name.rpartition(".")[2], original.__doc__
    if isinstance(original, FunctionType):
        call.__wrapped__ = MethodType(original, receiver)  # type: ignore[attr-defined]
    return call
