"""The object that users write a pipeline on."""

from __future__ import annotations

import html
import math
import sys
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...dispatch.dispatcher import unless_lacking
from ...dispatch.thresholds import ALWAYS
from ..frames.boxed import unmarked
from ..frames.frame import Frame
from ..output.tables import checked_rows, needs_plan, to_table
from ..registry import FRAMES, NAMESPACES, attributes_of, is_property
from . import pickling
from .describing import explanation, schema
from .numpy_protocols import NumpyProtocols
from .operators import Operators
from .persisting import persisted_step
from .pipeline import Pipeline
from .resolving import confirm_dtypes, finished, ready_state
from .sharing import shared_array
from .steps import NOT_RUN, Step
from .tracing import misnamed, refuse_while_tracing

_INDEXERS = ("loc", "iloc", "at", "iat")
_OF_SHAPE: dict[str, Callable[[tuple[int, ...]], Any]] = {
    "shape": tuple,
    "size": math.prod,
    "empty": lambda shape: 0 in shape,
}
_SETTABLE = ("columns", "index", "name", "attrs")
_IN_PLACE = {
    *["sort", "partition", "fill", "put", "resize"],
    *["append", "extend", "insert", "remove", "reverse", "pop", "clear", "update", "setdefault"],
}


class LazyFrame(Operators, NumpyProtocols):
    """A DataFrame, Series, groupby or single value whose steps have not run yet.

    It has the methods of the pandas object that it stands for, and each returns a new pipeline.
    What changes a pandas object changes this one alone, and no pipeline made from it before.
    """

    @classmethod
    def of(cls, obj: pd.DataFrame | pd.Series) -> LazyFrame:
        """Start from a pandas object as it is now."""
        return cls(Pipeline.of(obj))

    @classmethod
    def start(cls, step: Step) -> LazyFrame:
        """Start from a step that reads its own rows."""
        return cls(Pipeline(step))

    def collect(self) -> Any:
        """Run the pipeline, and return what the same calls give in pandas."""
        return unmarked(self._now.collect())

    def to_arrow(self, *, index: bool | None = None) -> pa.Table:
        """Run the pipeline, and return its result as an Arrow table.

        Args:
            index: Whether the row labels become columns. By default, unless they are a range.
        """
        return self._export(lambda result: to_table(result, index))

    def to_parquet(self, path: Any = None, **options: Any) -> bytes | None:
        """Run the pipeline and write its result. A failure leaves `path` as it was.

        Args:
            path: A path, a URL or a binary file. Without one, the bytes are returned.
            **options: Those of `DataFrame.to_parquet`, such as `index` and `partition_cols`.
                A scan's labels are written even if a filter happens to leave a range.
        """
        from ..output.parquet import to_parquet

        return self._write(to_parquet, path, options)

    def to_csv(self, path_or_buf: Any = None, **options: Any) -> str | None:
        """Run the pipeline and write its result as pandas would. A failure leaves a file as it was.

        Args:
            path_or_buf: A path, a URL or a file. Without one, the text is returned.
            **options: Those of `DataFrame.to_csv`, and `filesystem`.
        """
        from ..output.csv_file import to_csv

        return self._write(to_csv, path_or_buf, options)

    def _write(self, write: Callable[..., Any], path: Any, options: dict[str, Any]) -> Any:
        confirm_dtypes(self._now.step)  # What is written cannot be taken back.

        def native() -> Any:
            return self._export(lambda result: write(result, path, **options))

        def in_pandas() -> Any:
            rows = checked_rows(self.collect())
            frame = rows.to_frame() if isinstance(rows, pd.Series) else rows
            return getattr(frame, write.__name__)(path, **options)

        return unless_lacking(write.__name__, native, in_pandas)

    def _export(self, export: Callable[[Any], Any]) -> Any:
        """Call `export` on the result, or on its plan if that is more exact or can stream."""
        now = self._settled()
        is_planned = now.value is NOT_RUN and isinstance(now.state, Frame)
        if not (is_planned and needs_plan(now.state)):  # type: ignore[arg-type]
            return export(unmarked(now.collect()))

        def of_plan(step: Step) -> Any:
            return export(ready_state(step))

        return finished(now.step, of_plan, lambda value: export(unmarked(value)), ALWAYS)

    def persist(self) -> LazyFrame:
        """Run the pipeline, and return one that starts from the result, kept on the GPU.

        Without a GPU, or if the result does not fit there, it is kept in host memory.
        """
        step = self._now.start
        kept = persisted_step(step)
        # Files without rows hold no memory, and only they can explain the dtypes that they gave.
        kept.origins = frozenset(each for each in step.origins if each.is_empty)
        return LazyFrame(Pipeline(kept))

    def explain(self) -> None:
        """Print the steps as they will run, where, and the bytes that will cross the bus."""
        print(explanation(self._now))

    def __repr__(self) -> str:
        refuse_while_tracing()
        return f"{schema(self._now)}\n\n{explanation(self._now)}"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def __str__(self) -> str:
        return str(self.collect()) if self._is_result else repr(self)

    def __format__(self, specification: str) -> str:
        return format(self.collect() if self._is_result else repr(self), specification)

    def __dir__(self) -> list[str]:
        owner = self._now.owner
        names = [
            *(() if owner == "result" else attributes_of(owner)),
            *self._ipython_key_completions_(),
        ]
        return [
            *super().__dir__(),
            *(name for name in names if name.isidentifier() and name[0] != "_"),
        ]

    def _ipython_key_completions_(self) -> list[str]:
        columns = self._now.columns
        return [] if columns is None else [label for label in columns if isinstance(label, str)]

    def __getattr__(self, name: str) -> Any:
        if name[:1] == "_":
            if name[1:2] != "_" and name in self._ipython_key_completions_():  # such as `_merge`
                return self[name]
            raise AttributeError(f"the pipeline has no attribute {name!r}")
        now = self._settled()
        if now.owner == "result":
            if name == "ndim":  # With 0, pandas would put this object itself in a column.
                _refuse_pandas(sys._getframe(1))
            return self._of_result(name)
        attributes = attributes_of(now.owner)
        if name not in attributes and not (name in NAMESPACES and now.owner == "Series"):
            if (columns := now.columns) is not None and name in columns:
                return self[name]
            error = AttributeError(f"the pipeline has no method or column {name!r}")
            raise misnamed(error) if now.owner == "DataFrame" else error
        if isinstance(attributes.get(name), FunctionType) or name == "nth":
            return self._bound(name, attributes[name])
        if now.owner in FRAMES:
            if name in NAMESPACES and now.owner == "Series":
                return _Namespace(self, name)
            if name in _INDEXERS:
                return _Indexer(self, name)
            if name in ("dtypes", "dtype"):
                return getattr(unmarked(now.with_true_dtypes), name)
            if name in ("name", "ndim"):
                return getattr(now.without_rows(), name)
            if name in _OF_SHAPE:
                return _OF_SHAPE[name]((len(self), *now.without_rows().shape[1:]))
            if name in _SETTABLE:
                return self._lend(name)
            if name == "axes":
                return list(map(self._lend, ("index", "columns")[: self.ndim]))
        result = self._then(name, None)
        return result if name == "T" else result.collect()

    def __setattr__(self, name: str, value: Any) -> None:
        now = self._settled()
        if name in _SETTABLE and now.owner in FRAMES and name in attributes_of(now.owner):
            self._change("__setattr__", (name, value))
        elif now.owner == "DataFrame" and name in now.columns:  # type: ignore[operator]
            self[name] = value
        else:
            raise TypeError(f"cannot set {name!r} of a pipeline; for a new column, use brackets")

    def __getitem__(self, key: Any) -> LazyFrame:
        try:
            return self._call("__getitem__", (key,), {})
        except KeyError as error:
            if self._now.owner == "DataFrame" and isinstance(key, str):
                misnamed(error)
            raise

    def __setitem__(self, key: Any, value: Any) -> None:
        self._change("__setitem__", (key, value))

    def __delitem__(self, key: Any) -> None:
        self._change("__delitem__", (key,))

    def __contains__(self, key: Any) -> bool:
        now = self._now
        return key in (now.columns if now.owner == "DataFrame" else self.collect())  # type: ignore[operator]

    def __len__(self) -> int:
        now = self._now
        if now.value is not NOT_RUN or not isinstance(state := now.state, Frame):
            return len(self.collect())
        return self._then("__len__").collect() if state.size is None else state.size

    def __iter__(self) -> Iterator[Any]:
        now = self._now
        return iter(now.columns if now.owner == "DataFrame" else self.collect())  # type: ignore[arg-type]

    def __bool__(self) -> bool:
        if not self._is_result:
            raise ValueError("a pipeline is neither true nor false; use & and |, or collect() it")
        return bool(self.collect())

    def __copy__(self) -> LazyFrame:
        return LazyFrame(self._now)

    def __deepcopy__(self, memo: Any) -> LazyFrame:
        return LazyFrame(self._now)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (pickling.flattened(self._now),)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        _refuse_pandas(sys._getframe(1))  # It would ignore the labels.
        return np.array(self.collect(), dtype, copy=copy)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def __dlpack__(self, **options: Any) -> Any:
        return shared_array(self._now.state).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return shared_array(self._now.state).__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        try:
            return shared_array(self._now.state).__cuda_array_interface__
        except BufferError as error:
            raise AttributeError(str(error)) from None

    def _of_result(self, name: str) -> Any:
        """Return an attribute of a result that no plan can go on from."""
        done = LazyFrame(self._now.going_on(result := self._now.collect()))
        if name in _IN_PLACE and isinstance(result, np.ndarray | list | dict):
            raise TypeError(f"`{name}` cannot change the result of a pipeline; collect() it first")
        if callable(member := getattr(result, name)):
            return done._bound(name, member)
        return done._then(name, None)


class _Namespace:
    """The `str`, the `dt` or another such attribute of a Series in a pipeline."""

    __slots__ = ("_prefix", "_series")

    def __init__(self, series: LazyFrame, prefix: str) -> None:
        self._series, self._prefix = series.__copy__(), prefix

    def __dir__(self) -> list[str]:
        return [name for name in dir(getattr(pd.Series, self._prefix)) if name[0] != "_"]

    def __getattr__(self, name: str) -> Any:
        path, member = f"{self._prefix}.{name}", getattr(getattr(pd.Series, self._prefix), name)
        return (
            self._series._then(path, None)
            if is_property(path)
            else self._series._bound(path, member)
        )

    def __getitem__(self, key: Any) -> LazyFrame:
        return self._series._call(f"{self._prefix}.__getitem__", (key,), {})


class _Indexer:
    """The `loc` or the `iloc` of a pipeline, or their kin for single values."""

    __slots__ = ("_name", "_rows")

    def __init__(self, rows: LazyFrame, name: str) -> None:
        self._rows, self._name = rows, name

    def __getitem__(self, key: Any) -> LazyFrame:
        return self._rows._call(f"{self._name}.__getitem__", self._keys(key), {})

    def __setitem__(self, key: Any, value: Any) -> None:
        self._rows._change(f"{self._name}.__setitem__", (*self._keys(key), value))

    def _keys(self, key: Any) -> tuple[Any, ...]:
        """`loc` takes the keys of rows and of columns apart, since either may be a pipeline."""
        return key if self._name == "loc" and type(key) is tuple and len(key) == 2 else (key,)


def _refuse_pandas(caller: FrameType) -> None:
    if caller.f_globals.get("__name__", "").startswith("pandas."):
        raise TypeError("plain pandas cannot use a pipeline; collect() it first")


def _unpickled(records: list[Any]) -> LazyFrame:
    return LazyFrame(pickling.restored(records))
