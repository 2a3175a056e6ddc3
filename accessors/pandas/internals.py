"""Every use of pandas' private names.

Each is looked up when it is needed. If a newer pandas lacks one, only the calls that need it are
declined, and pandas runs them.
"""

import contextlib
import functools
import importlib
import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ...runtime.errors import MissingInternalError
from ...runtime.private_names import private

_private = functools.partial(private, pd)

with contextlib.suppress(ImportError):  # pandas 3.0 does not import this itself.
    importlib.import_module("pandas.api.internals")

MANAGER = "_mgr"  # the attribute in which a Series has its values and labels
COLUMN_MAKER = "_sanitize_column"  # gives the array for an assigned value, and its references

# From 3.1 on, pandas leaves decimals and dates to Arrow, and quantiles of Arrow arrays in Arrow.
REDUCES_IN_ARROW = hasattr(pd.arrays.ArrowExtensionArray, "_groupby_op_pyarrow")


class StrictArrowArray(pd.arrays.ArrowExtensionArray):  # type: ignore[misc]
    """Lets Arrow change no value: neither text into a date, nor a result to a decimal's scale."""

    @staticmethod
    def works() -> bool:
        """Whether this pandas has the method through which it learns of such a value."""
        try:
            return bool(_private(pd.arrays.ArrowExtensionArray, "_box_pa_scalar"))
        except MissingInternalError:
            return False

    @classmethod
    def _box_pa_scalar(cls, value: Any, pa_type: pa.DataType | None = None) -> pa.Scalar:
        is_time = isinstance(value, pd.Timestamp | pd.Timedelta)
        if is_time and pa_type is not None and not hasattr(pa_type, "unit"):  # pandas 3.0 asks it.
            raise TypeError(f"{value!r} is not a value of type {pa_type}")
        held = _private(super(), "_box_pa_scalar")(value, pa_type)
        is_converted = pa_type is not None and pd.api.types.is_scalar(value) and held.is_valid
        if is_converted and held.as_py() != value:
            raise TypeError(f"{value!r} is not a value of type {pa_type}")
        return held

    def shift(self: Any, periods: int = 1, fill_value: Any = None) -> Any:
        self._box_pa_scalar(fill_value, self.dtype.pyarrow_dtype)
        return super().shift(periods, fill_value)

    def _reduce(self, name: str, *, skipna: bool = True, keepdims: bool = False, **how: Any) -> Any:
        if not self._would_round(name):
            return _private(super(), "_reduce")(name, skipna=skipna, keepdims=keepdims, **how)
        result = getattr(self._as_objects(), name)(skipna=skipna, **how)
        return np.array([result]) if keepdims else result

    def _groupby_op(self, *, how: str, **options: Any) -> Any:
        if not self._would_round(how):
            return _private(super(), "_groupby_op")(how=how, **options)
        keys = pd.Categorical.from_codes(options["ids"], pd.RangeIndex(options["ngroups"]))
        groups = self._as_objects().groupby(keys, observed=False)
        skipna = options.get("skipna", True)
        if how == "mean":
            return pd.array(groups.mean(skipna=skipna).astype(float), "double[pyarrow]")
        return groups.prod(skipna=skipna, min_count=options["min_count"]).to_numpy(copy=True)

    def _as_objects(self: Any) -> Any:
        return pd.Series(self.to_numpy(object, na_value=None), dtype=object)

    def _would_round(self: Any, reduction: str) -> bool:
        return reduction in ("mean", "prod") and pa.types.is_decimal(self.dtype.pyarrow_dtype)


def register_arrow_types() -> None:
    """Teach pyarrow the types of periods and intervals, as pandas does when it reads a file."""
    with contextlib.suppress(ImportError):
        importlib.import_module("pandas.core.arrays.arrow.extension_types")


def values_of(obj: pd.Series | pd.Index) -> Any:
    """Return the NumPy or extension array inside a Series or an Index, without a copy."""
    return _private(obj, "_values")


def column_values(obj: Any, position: int) -> Any:
    """Return the array of a DataFrame's column, or that of a Series."""
    return values_of(obj) if obj.ndim == 1 else _private(obj, "_get_column_array")(position)


def width_of(obj: Any) -> int:
    """Return the number of columns, which is one for a Series."""
    return len(obj.columns) if obj.ndim == 2 else 1


def arrays_in(obj: Any) -> list[Any]:
    """Return the arrays of a DataFrame or a Series, of which one may hold several columns."""
    try:
        return [block.values for block in _private(obj, "_mgr.blocks")]
    except MissingInternalError:  # Results from pandas are looked into too, so this cannot decline.
        return [column.array for _, column in pd.DataFrame(obj).items()]


def with_views(obj: Any, view: Callable[[Any], Any]) -> Any:
    """Replace each array by a view of it, so that copy-on-write still knows who shares them."""
    result = obj.copy(deep=False)
    for block in _private(result, "_mgr.blocks"):
        block.values = view(block.values)
    return result


def with_copies(obj: Any, copy: Callable[[Any], Any]) -> Any:
    """Replace each array by a new one, which may have another dtype."""
    manager = _private(obj, "_mgr.apply")(copy)
    result = _private(obj, "_constructor_from_mgr")(manager, _private(manager, "axes"))
    return result.__finalize__(obj)


def ticks_of(times: Any) -> np.ndarray:
    """Return the NumPy array inside an array of datetimes, timedeltas or periods."""
    return _private(times, "_ndarray")


def numbers_of(masked: Any) -> np.ndarray:
    """Return the values of a nullable array, with anything at all where one is missing."""
    return _private(masked, "_data")


def mask_of(masked: Any) -> np.ndarray:
    """Return where the values of a nullable array are missing."""
    return _private(masked, "_mask")


def concatenated(arrays: Sequence[Any]) -> Any:
    """Join extension arrays of one dtype."""
    return _private(type(arrays[0]), "_concat_same_type")(arrays)


def references_of(obj: Any, position: int) -> Any:
    """Return copy-on-write's record of who holds the memory of a column."""
    return _private(_block_of(obj, position), "refs")


def share_references(obj: Any, position: int, references: Any) -> None:
    """Note that a column holds that memory too, so whichever holder is written to copies first."""
    block = _block_of(obj, position)
    _private(references, "add_reference")(block)
    block.refs = references


def is_same_column(a: pd.Series, b: pd.Series) -> bool:
    """Whether two Series are views of one column."""
    return _private(a, "_mgr.references_same_values")(_private(b, "_mgr"), 0)


def new_series(template: Any, values: Any, index: pd.Index) -> Any:
    """Wrap an array, unchecked and uncopied, in the Series class that goes with `template`."""
    manager = _private(pd, "core.internals.SingleBlockManager.from_array")(values, index)
    constructor = "_constructor_from_mgr" if template.ndim == 1 else "_constructor_sliced_from_mgr"
    return _private(template, constructor)(manager, _private(manager, "axes"))


def new_frame(template: Any, arrays: Sequence[Any], index: pd.Index, columns: pd.Index) -> Any:
    """Wrap arrays, unchecked and uncopied, in the DataFrame class that goes with `template`."""
    blocks = [
        (each.reshape(1, -1) if isinstance(each, np.ndarray) else each, np.array([at]))
        for at, each in enumerate(arrays)
    ]
    try:
        frame = _private(pd, "api.internals.create_dataframe_from_blocks")(blocks, index, columns)
    except MissingInternalError:  # A scan has no pandas object to go back to.
        parts = (pd.Series(each, dtype=each.dtype, copy=False) for each in arrays)
        frame = pd.DataFrame(dict(enumerate(parts)), pd.RangeIndex(len(index)), copy=False)
        frame.index, frame.columns = index, columns
    if type(template) in (pd.DataFrame, pd.Series):
        return frame
    constructor = "_constructor" if template.ndim == 2 else "_constructor_expanddim"
    return _private(template, constructor)(frame)


def wide_frame(arrays: Sequence[Any], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    """Wrap arrays, uncopied, each of which holds one or more columns end to end."""
    blocks, height, at = [], len(index), 0
    for values in arrays:
        starts = range(0, len(values), height)
        if isinstance(values, np.ndarray):
            blocks.append((values.reshape(-1, height), np.arange(at, at + len(starts))))
        else:
            blocks += [(values[s : s + height], np.array([i])) for i, s in enumerate(starts, at)]
        at += len(starts)
    return _private(pd, "api.internals.create_dataframe_from_blocks")(blocks, index, columns)


def new_index(numbers: np.ndarray, name: Hashable) -> pd.Index:
    """Wrap NumPy's bool or numbers as an Index, unchecked and uncopied."""
    try:
        return _private(pd.Index, "_simple_new")(numbers, name)
    except MissingInternalError:
        return pd.Index(numbers, name=name, copy=False)


def with_own_categories(dtype: pd.CategoricalDtype) -> pd.CategoricalDtype:
    """Return an equal dtype whose categories can be given a name without renaming these."""
    if dtype.categories is None:
        return dtype
    try:
        own = _private(dtype, "_from_fastpath")(dtype.categories.view(), dtype.ordered)
    except MissingInternalError:
        return pd.CategoricalDtype(dtype.categories.view(), dtype.ordered)
    # pandas keeps the hash of the categories here, which a merge or a comparison would redo.
    vars(own)["_cache"] = vars(dtype).setdefault("_cache", {})
    return own


def update_in_place(obj: Any, result: Any) -> None:
    """Give a DataFrame or a Series the contents of another, as `inplace=True` does."""
    _private(obj, "_update_inplace")(result)


def with_sorted_levels(index: pd.Index) -> pd.MultiIndex:
    """Return an equal MultiIndex whose codes sort as its labels do."""
    return _private(index, "_sort_levels_monotonic")()


def without_frequency(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Return the same times with no `freq`."""
    return _private(times, "_with_freq")(None)


def time_bins(grouper: pd.Grouper, times: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray, Any]:
    """Bin sorted times. Return the edges as ticks, the rows up to each edge, and the labels."""
    edges, rows_so_far, labels = _private(grouper, "_get_time_bins")(times)
    _, ticks = _private(grouper, "_adjust_bin_edges")(edges, ticks_of(values_of(times)).view("i8"))
    return ticks, rows_so_far, labels


def evaluate(expression: Any, obj: Any) -> Any:
    """Compute an expression of `pd.col` on a frame."""
    return _private(expression, "_eval_expression")(obj)


def is_group_reduction(name: str) -> bool:
    """Whether `transform` takes this name for a method that gives one value a group."""
    return name in _private(pd, "core.groupby.base.reduction_kernels")


def is_group_transformation(name: str) -> bool:
    """Whether `transform` takes this name for a method that gives one value a row."""
    return name in _private(pd, "core.groupby.base.transformation_kernels")


def is_range_indexer(rows: np.ndarray, size: int) -> bool:
    """Whether these are the numbers from 0 up to `size`, in order."""
    return _private(pd, "_libs.lib.is_range_indexer")(rows, size)


def is_sequence_range(numbers: np.ndarray, step: int) -> bool:
    """Whether each number is `step` more than the one before."""
    return _private(pd, "_libs.lib.is_sequence_range")(numbers, step)


def is_bool_list(items: list[Any]) -> bool:
    """Whether a list is known to hold only bool. Callers have a slower way to tell."""
    try:
        return _private(pd, "_libs.lib.is_bool_list")(items)
    except MissingInternalError:
        return False


def resolve_destination(path: Any, filesystem: Any, storage_options: Any) -> tuple[Any, Any]:
    """Return the path or file that `to_parquet` would write, and its file system. Opens nothing."""
    resolve = _private(pd, "io.parquet._get_path_or_handle")
    target, _, filesystem = resolve(path, filesystem, storage_options, "wb", is_dir=True)
    return target, filesystem


def compression_of(path: Any, compression: Any) -> tuple[str | None, dict[str, Any]]:
    """Return the method with which `to_csv` would compress this path, and its arguments."""
    method, arguments = _private(pd, "io.common.get_compression_method")(compression)
    return _private(pd, "io.common.infer_compression")(path, method), arguments


def open_text(target: Any, mode: str, **options: Any) -> Any:
    """Open a path or a file as `to_csv` and `read_csv` do. The result's `handle` is for text."""
    return _private(pd, "io.common.get_handle")(target, mode, **options)


def csv_options(reader: Any) -> dict[str, Any]:
    """Return the arguments as the iterator of `read_csv` has worked them out."""
    return _private(reader, "options")


def csv_labels(labels: pd.Index, date_format: str | None) -> pd.Index:
    """Return labels as the strings that `to_csv` makes of them."""
    return pd.Index(_private(labels, "_get_values_for_csv")(date_format=date_format), dtype=object)


def namespace_classes() -> dict[str, tuple[type, ...]]:
    """Return the classes of `Series.str` and of `Series.dt`."""
    kinds = "DatetimeProperties", "TimedeltaProperties"
    times = tuple(_private(pd, f"core.indexes.accessors.{kind}") for kind in kinds)
    return {"str": (_private(pd, "core.strings.accessor.StringMethods"),), "dt": times}


def series_behind(namespace: Any) -> Any:
    """Return the Series or the Index of a `.str` or a `.dt`, or None if pandas has converted it."""
    if hasattr(namespace, "orig"):
        return getattr(namespace, "_parent", None) if namespace.orig is None else None
    return getattr(namespace, "_orig", None)


def mask_methods() -> list[tuple[type, str]]:
    """Return the methods that keep rows by a mask, for a DataFrame, a Series and `loc`."""
    return [
        (pd.DataFrame, "_getitem_bool_array"),
        (pd.Series, "_get_rows_with_mask"),
        (_private(pd, "core.indexing._LocIndexer"), "_getbool_axis"),
    ]


def warns_of_chaining(method: Any) -> bool:
    """Whether a method counts references, to warn of `df["a"].f(inplace=True)`."""
    return "getrefcount" in inspect.unwrap(method).__code__.co_names


def chaining_check() -> tuple[int, Callable[[Any], bool], tuple[str, type[Warning]]]:
    """Return the count up to which it warns, the test that excuses a variable, and the warning."""
    text = _private(pd, "errors.cow._chained_assignment_method_msg")
    return (
        _private(pd, "compat._constants.REF_COUNT_METHOD"),
        _private(pd, "core.common.is_local_in_caller_frame"),
        (text, _private(pd, "errors.ChainedAssignmentError")),
    )


def parquet_engine() -> str:
    """Return the option `io.parquet.engine`, without the warning that it is deprecated."""
    return _private(pd, "_config.config._get_root")("io.parquet.engine")[0]["engine"]


def option_values() -> tuple[Any, ...] | None:
    """Return the options that bear on results. `pd.get_option` takes as long for each one."""
    try:
        groups = pd._config.config._global_config  # type: ignore[attr-defined]
        return *groups["future"].values(), *groups["mode"].values(), *groups["compute"].values()
    except (AttributeError, KeyError):
        return None


def blocks_in(obj: Any) -> int:
    """Return the number of arrays that count toward the warning that a frame is fragmented."""
    return sum(not _private(block, "is_extension") for block in _private(obj, "_mgr.blocks"))


def consolidate(frame: pd.DataFrame) -> None:
    """Copy the columns of each NumPy dtype into one array."""
    _private(frame, "_consolidate_inplace")()


def _block_of(obj: Any, position: int) -> Any:
    number = 0 if obj.ndim == 1 else _private(obj, "_mgr.blknos")[position]
    return _private(obj, "_mgr.blocks")[number]
