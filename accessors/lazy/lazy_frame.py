"""The object that users write a pipeline on."""

from __future__ import annotations

import html
import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...runtime.errors import UnsupportedError
from ..frame import Frame
from ..groups.grouped import Grouped
from ..outcome import Outcome
from ..pace import NO_CHOICE
from ..query.functions import PROPERTIES
from ..registry import ADAPTERS, attributes_of
from .chain import Chain, Step
from .describing import explanation, schema
from .formulas import METHODS, SPECIAL_METHODS, Formula, traced
from .parquet_output import write_parquet
from .persisting import shared_array
from .snapshots import snapshot, variables

_TAKE_FORMULAS = ("assign", "filter", "__getitem__")
# The attributes that lead on to more steps. Any other is pandas' own value.
_LEAD_ON = ("loc", "iloc", "str", "dt", "cat", "T")
_ITSELF = Formula("itself")


class LazyFrame:
    """A DataFrame, Series, groupby or single value whose steps have not run yet.

    It has the methods of the pandas object that it stands for. Each returns a new pipeline, and
    none changes this one.
    """

    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to our operators

    def __init__(self, chain: Chain, origin: tuple[Chain, Formula] | None = None) -> None:
        self._chain = chain
        # A Series is also a formula over an earlier result, whose rows others may share.
        self._origin = origin or (chain, _ITSELF)

    @classmethod
    def of(cls, obj: pd.DataFrame | pd.Series) -> LazyFrame:
        """Start from a pandas object as it is now."""
        return cls(Chain.of(obj))

    @classmethod
    def start(cls, frame: Frame) -> LazyFrame:
        """Start from a plan that reads its own rows."""
        return cls(Chain(frame, int(frame.plan.estimate(set()).rows), NO_CHOICE))

    def collect(self) -> Any:
        """Run the pipeline, and return what the same calls give in pandas."""
        return self._chain.value()

    def to_arrow(self, *, index: bool | None = None) -> pa.Table:
        """Run the pipeline, and return its result as an Arrow table.

        Args:
            index: Whether the row labels become columns. By default, unless they are a range.
        """
        result = self.collect()
        if not isinstance(result, pd.DataFrame | pd.Series):
            raise TypeError(f"a {type(result).__name__} is no table; use collect()")
        return pa.Table.from_pandas(pd.DataFrame(result), preserve_index=index)

    def to_parquet(
        self, path: str | os.PathLike[str], *, index: bool | None = None, **options: Any
    ) -> None:
        """Run the pipeline and write its result. `path` ends up whole and new, or as it was.

        Args:
            path: The file to write.
            index: As for `to_arrow`.
            **options: Those of `pyarrow.parquet.write_table`, such as `compression`.
        """
        write_parquet(self.to_arrow(index=index), path, **options)

    def persist(self) -> LazyFrame:
        """Run the pipeline, and return one that starts from the result, kept on the GPU.

        Without a GPU, or if the result does not fit there, it is kept in host memory.
        """
        return LazyFrame(self._chain.persisted())

    def explain(self) -> None:
        """Print the steps as they will run, where, and the bytes that will cross the bus."""
        print(explanation(self._chain))

    def __repr__(self) -> str:
        return f"{schema(self._chain)}\n\n{explanation(self._chain)}"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for name in self._attributes if name[0] != "_")]

    def __getattr__(self, name: str) -> Any:
        state, missing = self._chain.state if name[:1] != "_" else None, object()
        if isinstance(state, Outcome):
            return self._of_result(name)
        if isinstance(state, Frame):
            if name in ("columns", "name", "dtypes", "dtype", "ndim"):
                return getattr(state.without_rows(), name)
            if name == "shape":
                return (len(self), *state.without_rows().shape[1:])
            if state.is_series and name in ("str", "dt"):
                return _Namespace(self, name)
        member = missing if state is None else self._attributes.get(name, missing)
        if isinstance(member, FunctionType) or (name == "nth" and member is not missing):
            return self._bound(name, member.__doc__)
        if member is not missing:
            result = self._then(Step(name, None))
            return result if name in _LEAD_ON else result.collect()
        frame = state.frame if isinstance(state, Grouped) else state
        if frame is not None and frame.columns is not None and name in frame.columns:
            return self[name]
        raise AttributeError(f"the pipeline has no method or column {name!r}")

    def __getitem__(self, key: Any) -> LazyFrame:
        result = self._call("__getitem__", (key,), {})
        is_column = self._chain.owner == "DataFrame" and result._chain.owner == "Series"
        if is_column and result._chain.last is not None and result._chain.last[0] is self._chain:
            return LazyFrame(result._chain, (self._chain, Formula("[]", (key,))))
        return result

    def __len__(self) -> int:
        state = self._chain.state
        if not isinstance(state, Frame):
            return len(self.collect())
        return self._then(Step("__len__")).collect() if state.size is None else state.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self.columns if self._chain.owner == "DataFrame" else self.collect())

    def __bool__(self) -> bool:
        raise ValueError("a pipeline is neither true nor false; use & and |, or collect() it")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.collect(), dtype, copy=copy)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __dlpack__(self, **options: Any) -> Any:
        return shared_array(self._chain.state).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return shared_array(self._chain.state).__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        try:
            return shared_array(self._chain.state).__cuda_array_interface__
        except BufferError as error:
            raise AttributeError(str(error)) from None

    @property
    def _attributes(self) -> dict[str, Any]:
        return {} if isinstance(self._chain.state, Outcome) else attributes_of(self._chain.owner)

    def _of_result(self, name: str) -> Any:
        """Return an attribute of a result that no plan can go on from."""
        done = LazyFrame(Chain.of(result := self.collect()))
        if isinstance(result, pd.DataFrame | pd.Series):
            return getattr(done, name)
        if callable(member := getattr(result, name)):
            return done._bound(name, member.__doc__)
        return done._then(Step(name, None))

    def _bound(self, name: str, doc: str | None) -> Callable[..., LazyFrame]:
        def call(*args: Any, **kwargs: Any) -> LazyFrame:
            return self._call(name, args, _adapted(name, sys._getframe(1), args, kwargs))

        call.__name__, call.__doc__ = name, doc
        return call

    def _call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> LazyFrame:
        if kwargs.pop("inplace", False):
            raise ValueError("a pipeline never changes; leave `inplace` out and use the result")
        if name in METHODS and (result := self._computed(name, self, *args, **kwargs)) is not None:
            return result
        keywords = {key: self._argument(name, value) for key, value in kwargs.items()}
        return self._then(Step(name, tuple(self._argument(name, each) for each in args), keywords))

    def _argument(self, name: str, value: Any) -> Any:
        """Return an argument of the method `name` as a step holds it."""
        takes_formulas = name in _TAKE_FORMULAS and isinstance(self._chain.state, Frame)
        if isinstance(value, LazyFrame):
            base, formula = value._origin
            if base is self._chain and name == "groupby" and formula.name == "[]":
                return formula.args[0]  # pandas, too, knows its own column as a key
            return formula if takes_formulas and base is self._chain else value._chain
        if type(value) is list and any(isinstance(each, LazyFrame) for each in value):
            return [self._argument(name, a) if isinstance(a, LazyFrame) else a for a in value]
        if name == "merge" and isinstance(value, pd.DataFrame):
            return Chain.of(value)
        if takes_formulas:
            value = traced(value, of_series=self._chain.owner == "Series")
        return snapshot(value)

    def _then(self, step: Step) -> LazyFrame:
        return LazyFrame(self._chain.then(step))

    def _computed(self, name: str, /, *args: Any, **kwargs: Any) -> LazyFrame | None:
        """Apply an operation to Series over the same rows, or return None if these are not."""
        if self._chain.owner != "Series":
            return None
        base, _ = self._origin
        args = tuple(map(_as_constant, args))
        operands = [each for each in (*args, *kwargs.values()) if isinstance(each, LazyFrame)]
        if any(each._chain.owner != "Series" or each._origin[0] is not base for each in operands):
            return None
        if name == "isin" and len(operands) > 1:
            return None

        def recorded(each: Any) -> Any:
            return each._origin[1] if isinstance(each, LazyFrame) else each

        try:
            keywords = {key: recorded(each) for key, each in kwargs.items()}
            formula = Formula.of(name, *map(recorded, args), **keywords)
        except UnsupportedError:
            return None
        return LazyFrame(base.then(Step("pipe", (formula,))), (base, formula))


class _Namespace:
    """The `str` or the `dt` of a Series in a pipeline."""

    def __init__(self, series: LazyFrame, prefix: str) -> None:
        self._series, self._prefix = series, prefix

    def __getattr__(self, name: str) -> Any:
        series, path = self._series, f"{self._prefix}.{name}"
        if path in PROPERTIES:
            return series._computed(path, series)
        if path in METHODS:
            return lambda *args, **kwargs: series._computed(path, series, *args, **kwargs)
        return getattr(series._then(Step(self._prefix, None)), name)

    def __getitem__(self, key: Any) -> LazyFrame:
        return self._series._then(Step(self._prefix, None))[key]


def _as_constant(value: Any) -> Any:
    """Run a reduction that is used as an operand."""
    is_result = isinstance(value, LazyFrame) and isinstance(value._chain.state, Outcome)
    return value.collect() if is_result else value


def _adapted(
    name: str, caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Return a call's keywords with nothing left in them of the caller's scope but values."""
    if name not in ADAPTERS:
        return kwargs
    kwargs = ADAPTERS[name](caller, args, kwargs)
    if "local_dict" not in kwargs:
        return kwargs
    text = args[0] if args else kwargs.get("expr")
    return kwargs | {"local_dict": variables(text, kwargs["local_dict"]), "global_dict": {}}


def _operator(special: str, name: str, is_swapped: bool) -> Callable[..., LazyFrame]:
    def apply(self: LazyFrame, *others: Any) -> LazyFrame:
        result = self._computed(name, *((*others, self) if is_swapped else (self, *others)))
        return self._call(special, others, {}) if result is None else result

    return apply


for _special, _meaning in SPECIAL_METHODS.items():
    setattr(LazyFrame, _special, _operator(_special, *_meaning))
