"""The object that users write a pipeline on."""

from __future__ import annotations

import html
import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import FrameType, FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from ....runtime import trace
from ....runtime.errors import UnsupportedError
from ...dispatch.thresholds import ALWAYS
from ..expressions.functions import PROPERTIES
from ..frames.boxed import unmarked
from ..frames.frame import Frame
from ..output.tables import needs_plan, to_table
from ..registry import ADAPTERS, FRAMES, attributes_of
from .ahead import Ahead
from .chain import Chain
from .describing import explanation, schema
from .formulas import METHODS, SPECIAL_METHODS, Formula, traced
from .persisting import shared_array
from .snapshots import CONSTANTS, Collectable, collected, snapshot, variables
from .steps import Step, holds

_TAKE_FORMULAS = ("assign", "filter", "__getitem__")
# The attributes that lead on to more steps. Any other is pandas' own value.
_LEAD_ON = ("loc", "iloc", "str", "dt", "cat", "T")
_OF_SCHEMA = ("columns", "name", "dtypes", "dtype", "ndim", "shape")
_ITSELF = Formula("itself")


class LazyFrame(Collectable):
    """A DataFrame, Series, groupby or single value whose steps have not run yet.

    It has the methods of the pandas object that it stands for. Each returns a new pipeline, and
    none changes this one.
    """

    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to our operators
    __pandas_priority__ = 5000  # and likewise a Series or a DataFrame

    _chain: Chain
    # A Series is also a formula over an earlier result, whose rows others may share.
    _origin: tuple[Chain, Formula]

    def __init__(self, chain: Chain, origin: tuple[Chain, Formula] | None = None) -> None:
        vars(self).update(_chain=chain, _origin=origin or (chain, _ITSELF))

    @classmethod
    def of(cls, obj: pd.DataFrame | pd.Series) -> LazyFrame:
        """Start from a pandas object as it is now."""
        return cls(Ahead.of(obj))

    @classmethod
    def start(cls, frame: Frame) -> LazyFrame:
        """Start from a plan that reads its own rows."""
        return cls(Chain(frame, int(frame.plan.estimate(set()).rows), ALWAYS))

    def collect(self) -> Any:
        """Run the pipeline, and return what the same calls give in pandas."""
        return unmarked(self._chain.collect())

    def to_arrow(self, *, index: bool | None = None) -> pa.Table:
        """Run the pipeline, and return its result as an Arrow table.

        Args:
            index: Whether the row labels become columns. By default, unless they are a range.
        """
        return self._export("to_arrow", lambda result: to_table(result, index))

    def to_parquet(self, path: Any = None, **options: Any) -> bytes | None:
        """Run the pipeline and write its result. A failure leaves `path` as it was.

        Args:
            path: A path, a URL or a binary file. Without one, the bytes are returned.
            **options: Those of `DataFrame.to_parquet`, such as `index` and `partition_cols`.
                A scan's labels are written even if a filter happens to leave a range.
        """
        from ..output.parquet import to_parquet

        return self._export("to_parquet", lambda result: to_parquet(result, path, **options))

    def _export(self, name: str, export: Callable[[Any], Any]) -> Any:
        """Call `export` on the result, or on its plan if that is more exact or can stream."""
        chain = self._chain
        if chain.known is None and isinstance(chain.state, Frame) and needs_plan(chain.state):
            # If this fails, collecting finds the step that pandas has to do.
            with suppress(UnsupportedError), trace.call(f"{chain.owner}.{name}", chain.rows):
                return chain.with_frame(export)
        return export(self.collect())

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
        names = () if self._chain.owner == "result" else attributes_of(self._chain.owner)
        return [*super().__dir__(), *(name for name in names if name[0] != "_")]

    def __getattr__(self, name: str) -> Any:
        owner = self._chain.owner if name[:1] != "_" else None
        if owner == "result":
            return self._of_result(name)
        if name in _OF_SCHEMA and owner in FRAMES:
            value = getattr(self._chain.without_rows(), name)
            return (len(self), *value[1:]) if name == "shape" else value
        if owner == "Series" and name in ("str", "dt"):
            return _Namespace(self, name)
        if owner and name in (attributes := attributes_of(owner)):
            if isinstance(attributes[name], FunctionType) or name == "nth":
                return self._bound(name, attributes[name].__doc__)
            result = self._attribute(name)
            return result if name in _LEAD_ON else result.collect()
        if owner and (columns := self._chain.columns) is not None and name in columns:
            return self[name]
        raise AttributeError(f"the pipeline has no method or column {name!r}")

    def __getitem__(self, key: Any) -> LazyFrame:
        base, key = self._chain, self._argument("__getitem__", key)
        result = base.then(Step(base.owner, "__getitem__", (key,)))
        is_column = base.owner == "DataFrame" and result.owner == "Series"
        if is_column and not (callable(key) or isinstance(key, Chain)):
            return LazyFrame(result, (base, Formula("[]", (key,), known=result.known)))
        return LazyFrame(result)

    def __setitem__(self, key: Any, value: Any) -> NoReturn:
        raise TypeError("a pipeline never changes; use the result of assign() or rename()")

    __setattr__ = __setitem__

    def __contains__(self, key: Any) -> bool:
        return key in (self.columns if self._chain.owner == "DataFrame" else self.collect())

    def __len__(self) -> int:
        state = self._chain.state
        if not isinstance(state, Frame):
            return len(self.collect())
        return self._call("__len__", (), {}).collect() if state.size is None else state.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self.columns if self._chain.owner == "DataFrame" else self.collect())

    def __bool__(self) -> bool:
        raise ValueError("a pipeline is neither true nor false; use & and |, or collect() it")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if sys._getframe(1).f_globals.get("__name__", "").startswith("pandas."):
            raise TypeError("pandas would ignore the labels of a pipeline; collect() it first")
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

    if TYPE_CHECKING:  # The operators are made at the end of this file.

        def __neg__(self) -> LazyFrame: ...
        def __add__(self, other: Any) -> LazyFrame: ...
        def __radd__(self, other: Any) -> Any: ...

        __invert__ = __abs__ = __neg__
        __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = __add__
        __and__ = __or__ = __lt__ = __le__ = __gt__ = __ge__ = __add__
        __eq__ = __ne__ = __add__  # type: ignore[assignment]
        __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = __radd__
        __rand__ = __ror__ = __radd__

    def _of_result(self, name: str) -> Any:
        """Return an attribute of a result that no plan can go on from."""
        done = LazyFrame(Ahead.of(result := self.collect()))
        if isinstance(result, pd.DataFrame | pd.Series):
            return getattr(done, name)
        if callable(member := getattr(result, name)):
            return done._bound(name, member.__doc__)
        return done._attribute(name)

    def _bound(self, name: str, doc: str | None) -> Callable[..., LazyFrame]:
        def call(*args: Any, **kwargs: Any) -> LazyFrame:
            if name in ADAPTERS:
                kwargs = _adapted(name, sys._getframe(1), args, kwargs)
            return self._call(name, args, kwargs)

        call.__name__, call.__doc__ = name, doc
        return call

    def _call(self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> LazyFrame:
        if kwargs.pop("inplace", False):
            raise ValueError("a pipeline never changes; leave `inplace` out and use the result")
        if name in METHODS and (result := self._computed(name, self, *args, **kwargs)) is not None:
            return result
        keywords: dict[str, Any] = {}
        for key, value in kwargs.items():
            keywords[key] = self._argument(name, value, assigned=keywords)
        held = [self._argument(name, each) for each in args]
        return LazyFrame(self._chain.then(Step(self._chain.owner, name, held, keywords)))

    def _attribute(self, name: str) -> LazyFrame:
        return LazyFrame(self._chain.then(Step(self._chain.owner, name, None)))

    def _argument(self, name: str, value: Any, assigned: Iterable[str] = ()) -> Any:
        """Return an argument of the method `name` as a step holds it."""
        if type(value) in CONSTANTS:
            return value
        takes_formulas = name in _TAKE_FORMULAS and self._chain.owner in FRAMES
        if isinstance(value, LazyFrame):
            base, formula = value._origin
            if base is not self._chain:
                return value._chain
            if name == "groupby" and formula.name == "[]":
                return formula.args[0]  # pandas, too, knows its own column as a key
            # A formula would read the column that an earlier keyword has just replaced.
            is_stale = assigned and not formula.labels().isdisjoint(assigned)
            return formula if takes_formulas and not is_stale else value._chain
        if type(value) is list and holds(value, LazyFrame):
            return [self._argument(name, each) for each in value]
        if name == "merge" and isinstance(value, pd.DataFrame):
            return Ahead.of(value)
        if takes_formulas:
            value = traced(value, of_series=self._chain.owner == "Series")
            if isinstance(value, FunctionType):
                return lambda rows: collected(value(rows))
        return snapshot(value)

    def _computed(self, name: str, /, *args: Any, **kwargs: Any) -> LazyFrame | None:
        """Apply an operation to Series over the same rows, or return None if these are not."""
        if self._chain.owner != "Series":
            return None
        base, _ = self._origin
        operands = [*map(_as_constant, args), *kwargs.values()]
        for at, each in enumerate(operands):
            if isinstance(each, LazyFrame):
                is_apart = each._chain.owner != "Series" or each._origin[0] is not base
                if is_apart or (name == "isin" and at):
                    return None
                operands[at] = each._origin[1]
        keywords = dict(zip(kwargs, operands[len(args) :], strict=True)) if kwargs else {}
        try:
            formula = Formula.of(name, *operands[: len(args)], **keywords)
        except UnsupportedError:
            return None
        result = base.then(Step(base.owner, "pipe", (formula,)))
        formula.known = result.known
        return LazyFrame(result, (base, formula))


class _Namespace:
    """The `str` or the `dt` of a Series in a pipeline."""

    def __init__(self, series: LazyFrame, prefix: str) -> None:
        self._series, self._prefix = series, prefix

    def __getattr__(self, name: str) -> Any:
        series, path = self._series, f"{self._prefix}.{name}"

        def in_pandas() -> Any:
            return getattr(series._attribute(self._prefix), name)

        def call(*args: Any, **kwargs: Any) -> LazyFrame:
            result = series._computed(path, series, *args, **kwargs)
            return in_pandas()(*args, **kwargs) if result is None else result

        if path in PROPERTIES:
            result = series._computed(path, series)
            return in_pandas() if result is None else result
        return call if path in METHODS else in_pandas()

    def __getitem__(self, key: Any) -> LazyFrame:
        return self._series._attribute(self._prefix)[key]


def _as_constant(value: Any) -> Any:
    """Run a reduction that is used as an operand."""
    is_result = isinstance(value, LazyFrame) and value._chain.owner == "result"
    return value.collect() if is_result else value


def _adapted(
    name: str, caller: FrameType, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, Any]:
    """Return a call's keywords with nothing left in them of the caller's scope but values."""
    kwargs = ADAPTERS[name](caller, args, kwargs)
    if "local_dict" not in kwargs:
        return kwargs
    text = args[0] if args else kwargs.get("expr")
    return kwargs | {"local_dict": variables(text, kwargs["local_dict"]), "global_dict": {}}


def _operator(special: str, name: str, is_swapped: bool) -> Callable[..., Any]:
    def apply(self: LazyFrame, *others: Any) -> Any:
        if is_swapped and isinstance(others[0], pd.DataFrame | pd.Series):
            return getattr(operator, name)(others[0], self.collect())  # pandas code goes on from it
        result = self._computed(name, *((*others, self) if is_swapped else (self, *others)))
        return self._call(special, others, {}) if result is None else result

    return apply


for _special, _meaning in SPECIAL_METHODS.items():
    setattr(LazyFrame, _special, _operator(_special, *_meaning))
