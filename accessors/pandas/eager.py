"""The objects that users call: each call builds one step and collects it at once."""

from __future__ import annotations

import functools
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from operator import attrgetter
from types import FunctionType, MethodType
from typing import Any

import pandas as pd

from ...runtime import trace
from ...runtime.errors import UnsupportedError
from ..dispatch.arguments import SAMPLE_ROWS, any_within, is_array, is_code, is_used_up
from ..dispatch.dispatcher import Call, dispatch, unless_lacking
from ..dispatch.fallback import decline, yield_to_faster
from ..dispatch.first_runs import is_rehearsal, without_waiting
from ..dispatch.thresholds import ALWAYS, Gain
from . import internals, methods  # noqa: F401 (registers the methods)
from .adapters import ADAPTERS
from .frames.arguments import as_in_place
from .frames.frame import Frame
from .gains import gains_alone, saving_of, surely_fits
from .groups.grouped import Grouped
from .pipelines import LazyFrame
from .pipelines.snapshots import collected
from .registry import METHODS, Method, Owner, attributes_of, documented, is_property

# A call with its arguments, waiting for the pandas object to make it on.
Step = Callable[[Any], Any]

_PREPARING = ("groupby", "__getitem__", "rolling", "expanding", "ewm", "resample")
_OF_THE_TARGET = ("partition_cols", "filesystem", "storage_options")
_REHEARSED_ROWS = 1 << 20


class _StandIn(ABC):
    """Takes the place of a pandas object: registered methods run here, the others there."""

    _obj: Any
    _owner: Owner
    _arguments: tuple[Any, ...] = ()
    _saving = 0.0  # by the steps that made this

    @abstractmethod
    def _native(self, name: str) -> Frame | Grouped:
        """Return what the registered method `name` is called on."""

    @abstractmethod
    def _original(self) -> Any:
        """Return the pandas object."""

    @abstractmethod
    def _sample(self, rows: int) -> Any:
        """Return the pandas object over the first rows only."""

    @abstractmethod
    def _group(self, grouped: Grouped, step: Step, arguments: tuple[Any, ...]) -> GroupBy:
        """Wrap `grouped`, which `step` makes from the pandas object, given these arguments."""

    def __getitem__(self, key: Any) -> Any:
        return self._call("__getitem__", (key,), {})

    def __iter__(self) -> Iterator[Any]:
        return self._call("__iter__", (), {})

    def __len__(self) -> int:
        return self._call("__len__", (), {})

    def _bind(self, name: str, original: Any) -> Callable[..., Any]:
        def call(*args: Any, **kwargs: Any) -> Any:
            if name in ADAPTERS:
                kwargs = ADAPTERS[name](sys._getframe(1), args, kwargs)
            keywords = {key: collected(value) for key, value in kwargs.items()}
            return self._call(name, tuple(map(collected, args)), keywords)

        return documented(call, name, original, self)

    def _call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        method = METHODS.get((self._owner, name))

        def step(target: Any) -> Any:
            if method and method.in_pandas:
                return method.in_pandas(target, *args, **kwargs)
            member = attrgetter(name)(target)
            return member if "." in name and is_property(name) else member(*args, **kwargs)

        if method is None:
            return self._hand_over(name, step)
        rows = len(self._obj)
        saving = self._saving + saving_of(self._owner, name, self._obj, args, kwargs)
        saving = saving if gains_alone(self._owner, name, rows) else 0
        arguments = [*args, *kwargs.values()]
        native = functools.partial(self._run, name, method, step, args, kwargs, saving)
        # Preparing costs little beside a call of this size, and the method that follows may gain.
        prepares = name in _PREPARING and rows >= Gain.MODEST.rows
        # A call with the user's code must not be given up half way, and begun again in pandas.
        if prepares or (saving and any(map(is_code, arguments))):
            saving = ALWAYS
        check = functools.partial(self._check, step, arguments)
        is_safe = functools.partial(surely_fits, self._owner, name, self._obj, args, kwargs)
        can_repeat = saving and not is_used_up(args, kwargs)
        return self._dispatch(name, native, step, saving, check, is_safe if can_repeat else None)

    def _check(self, step: Step, arguments: list[Any]) -> None:
        """Let pandas raise on a sample, unless the arguments need all rows or would run code."""
        arguments = [*self._arguments, *arguments]
        fits = len(self._obj) <= SAMPLE_ROWS or not any_within(arguments, is_array)
        if fits and not any_within(arguments, is_code):
            with warnings.catch_warnings(action="ignore"):
                step(self._sample(SAMPLE_ROWS))

    def _run(
        self,
        name: str,
        method: Method,
        step: Step,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        saving: float,
    ) -> Any:
        keywords = {key: value for key, value in kwargs.items() if key != "inplace"}
        if "inplace" in kwargs and any_within(keywords.values(), callable):
            raise UnsupportedError("`inplace` together with a Python function")
        if kwargs.get("inplace"):
            args, keywords = as_in_place(name, args, keywords)
        result = method.build(self._native(name), *args, **keywords)
        if isinstance(result, Grouped):
            groups = self._group(result, step, (*self._arguments, *args, *kwargs.values()))
            groups._saving = saving
            return groups
        if result.no_gain:
            yield_to_faster(result.no_gain)
        result = result.collect()
        if "inplace" in kwargs:
            # pandas checks the keyword, and warns where it is deprecated.
            returned = step(sample := self._sample(0))
            if kwargs["inplace"]:
                internals.update_in_place(self._obj, result)
                return self._obj if returned is sample else None
        return result

    def _hand_over(self, name: str, step: Step) -> Any:
        return self._dispatch(name, decline, step)

    def _dispatch(
        self,
        name: str,
        native: Callable[[], Any],
        step: Step,
        saving: float = ALWAYS,
        check: Callable[[], None] | None = None,
        is_safe: Callable[[], bool] | None = None,
    ) -> Any:
        def original() -> Any:
            return step(self._original())

        spelled, rows = f"{self._owner}.{name}", len(self._obj)
        return dispatch(Call(spelled, "pandas", rows, native, original, saving, check, is_safe))


class Accessor(_StandIn):
    """`df.gpu` and `series.gpu`: every name of the pandas object, with pandas' results."""

    def __init__(self, obj: pd.DataFrame | pd.Series) -> None:
        self._obj = obj
        self._owner = "DataFrame" if obj.ndim == 2 else "Series"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        value = getattr(self._obj, name)
        if name in ("str", "dt") and self._owner == "Series":
            return _Namespace(self, name, value)
        return self._bind(name, value.__func__) if isinstance(value, MethodType) else value

    def __dir__(self) -> list[str]:
        return [*dir(self._obj), "lazy"]

    def lazy(self) -> LazyFrame:
        """Start a pipeline from the rows as they are now. It runs, as one plan, when collected."""
        return LazyFrame.of(self._obj)

    def to_parquet(self, path: Any = None, **options: Any) -> bytes | None:
        """Write as pandas does, on all threads. A failure leaves `path` as it was."""

        def native() -> bytes | None:
            self._require_inherited("to_parquet")
            return write("to_parquet", self._obj, path, options)

        return self._dispatch("to_parquet", native, lambda obj: obj.to_parquet(path, **options))

    def to_csv(self, path_or_buf: Any = None, **options: Any) -> str | None:
        """Write the bytes that pandas does. A failure leaves a file as it was."""
        if self._is_overridden("to_csv"):
            return self._hand_over("to_csv", lambda obj: obj.to_csv(path_or_buf, **options))
        with trace.call(f"{self._owner}.to_csv", len(self._obj)):  # Each batch is dispatched.
            return unless_lacking(
                f"{self._owner}.to_csv",
                lambda: write("to_csv", self._obj, path_or_buf, options),
                lambda: self._obj.to_csv(path_or_buf, **options),
            )

    def _is_overridden(self, name: str) -> bool:
        base = getattr(pd, self._owner)
        return getattr(type(self._obj), name, None) is not getattr(base, name, None)

    def _require_inherited(self, name: str) -> None:
        if self._is_overridden(name):
            raise UnsupportedError(f"{type(self._obj).__name__} overrides it")

    def _native(self, name: str) -> Frame:
        self._require_inherited(name.partition(".")[0])
        return Frame.of(self._obj)

    def _original(self) -> Any:
        return self._obj

    def _sample(self, rows: int) -> Any:
        return self._obj.iloc[:rows].copy()

    def _group(self, grouped: Grouped, step: Step, arguments: tuple[Any, ...]) -> GroupBy:
        # As in pandas, the keys are those of this moment, and the values those of each later call.
        obj, snapshot = self._obj, self._obj.copy(deep=False)

        def original() -> Any:
            groups = step(snapshot)
            if groups.obj is snapshot:  # a Grouper may have sorted the rows
                groups.obj = obj
            return groups

        return GroupBy(obj, grouped, arguments, original, lambda rows: step(snapshot.iloc[:rows]))


class GroupBy(_StandIn):
    """`df.gpu.groupby(...)`. pandas' own object is only made if a call is handed over."""

    def __init__(
        self,
        obj: Any,
        grouped: Grouped,
        arguments: tuple[Any, ...],
        original: Callable[[], Any],
        sample: Callable[[int], Any],
    ) -> None:
        self._obj = obj
        self._owner = grouped.owner
        self._grouped = grouped
        self._arguments = arguments
        self._make_original = original
        self._made: Any = None
        self._make_sample = sample

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        attributes = attributes_of(self._owner)
        if name == "nth" and name in attributes:
            return _Nth(
                self._bind(name, attributes[name]),
                lambda key: self._hand_over("nth[]", lambda groups: groups.nth[key]),
            )
        if isinstance(attributes.get(name), FunctionType):
            return self._bind(name, attributes[name])
        if name in attributes:
            return self._hand_over(name, lambda groups: getattr(groups, name))
        if not self._grouped.frame.is_series and name in self._obj.columns:
            return self[name]
        raise AttributeError(f"'{self._owner}' object has no attribute '{name}'")

    def __dir__(self) -> list[str]:
        return list(attributes_of(self._owner))

    def _native(self, name: str) -> Grouped:
        return self._grouped.reread()

    def _original(self) -> Any:
        if self._made is None:
            self._made = self._make_original()
        return self._made

    def _sample(self, rows: int) -> Any:
        return self._make_sample(rows)

    def _group(self, grouped: Grouped, step: Step, arguments: tuple[Any, ...]) -> GroupBy:
        return GroupBy(
            self._obj,
            grouped,
            arguments,
            lambda: step(self._original()),
            lambda n: step(self._sample(n)),
        )


def write(name: str, obj: Any, path: Any, options: dict[str, Any]) -> Any:
    """Run `to_csv` or `to_parquet`. pandas or pyarrow does the parts that lack a kernel."""
    from .output import csv_file, parquet

    writer: Callable[..., Any] = csv_file.to_csv if name == "to_csv" else parquet.to_parquet
    if name == "to_parquet":
        parquet.require_known(options)

    def native() -> Any:
        if not is_rehearsal.get():
            return writer(obj, path, **options)
        kept = {key: value for key, value in options.items() if key not in _OF_THE_TARGET}
        return writer(obj.iloc[:_REHEARSED_ROWS], None, **kept)

    if any_within(options.values(), is_code):
        return native()
    return without_waiting(native, is_safe=lambda: False)  # pandas might leave half a file.


def native_names(result: Any) -> list[str]:
    """Return the native methods of a result that stands in for groups or windows, else none."""
    if not isinstance(result, _StandIn):
        return []
    return [name for owner, name in METHODS if owner == result._owner]


class _Namespace:
    """`series.gpu.str` and `series.gpu.dt`. What has no native version is pandas' own."""

    def __init__(self, series: Accessor, prefix: str, theirs: Any) -> None:
        self._series, self._prefix, self._theirs = series, prefix, theirs

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        path = f"{self._prefix}.{name}"
        if ("Series", path) not in METHODS:
            return getattr(self._theirs, name)
        if is_property(path):
            return self._series._call(path, (), {})
        return self._series._bind(path, getattr(self._theirs, name).__func__)

    def __dir__(self) -> list[str]:
        return dir(self._theirs)

    def __getitem__(self, key: Any) -> Any:
        if self._prefix != "str":
            return self._theirs[key]
        return self._series._call("str.__getitem__", (key,), {})

    __iter__ = None  # or Python would go through `__getitem__` without end


class _Nth:
    """`nth`, which is called like a method but also takes brackets."""

    def __init__(self, call: Callable[..., Any], subscript: Step) -> None:
        self._call, self._subscript = call, subscript

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        return self._subscript(key)
