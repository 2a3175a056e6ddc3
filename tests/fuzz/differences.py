"""The calls on which gpuops differs from pandas on purpose, as docs/pandas.md lists them."""

import functools

import numpy as np
import pandas as pd

from tests.fuzz.outcomes import outcome

IS_PANDAS_3_0 = pd.__version__.startswith("3.0.")
# pandas trips over its own labels, where there is a plain answer.
_ACCIDENTS = (
    "boolean value of NA is ambiguous",
    "occurs multiple times, use a level number",
    "Index -1 out of bounds",
    "Categorical categories must be unique",
    "Cannot yet unify dictionaries with nulls",
    "not 'datetime.date'",
    "decimal.InvalidOperation",
    "truth value of an array with more than one element",
    "'Series' object has no attribute 'columns'",
    "cannot do a non-empty take from an empty axes",
)


def is_accident(result):
    """Whether pandas failed on a call that is in order, or 3.0 lost an Arrow column's type."""
    if IS_PANDAS_3_0 and isinstance(result, pd.DataFrame | pd.Series):
        return any(dtype == "null[pyarrow]" for dtype in pd.DataFrame(result).dtypes)
    return isinstance(result, Exception) and any(text in str(result) for text in _ACCIDENTS)


def apply_to(step, obj):
    """Whether pandas' answer to a step is not the one to expect."""
    call = _Call(step, obj)
    return any(test(call) for test in (_IN_PANDAS_3_0 if IS_PANDAS_3_0 else _LATER) + _ALWAYS)


class _Call:
    """A step, as the tests below ask about it."""

    def __init__(self, step, obj):
        self.obj, self.inputs = obj, step.inputs
        self.name, self.args, _ = step.calls[0]
        self.names = {*step.computes, *(name for name, _, _ in step.calls)}
        self.options = {key: each for _, _, kwargs in step.calls for key, each in kwargs.items()}
        self._first = step.calls[0]

    @functools.cached_property
    def keys(self):
        """The columns and levels that the first argument or `subset` names."""
        labels = self.args[0] if self.args else self.options.get("subset")
        labels = labels if isinstance(labels, list) and self.name != "isin" else []
        found = [
            self.obj[label] if label in self.obj else self.obj.index.get_level_values(label)
            for label in labels
            if isinstance(label, str | int | tuple) and self.obj.index.names.count(label) < 2
        ]
        return [each for each in found if each.ndim == 1]

    @functools.cached_property
    def groups(self):
        """Each row's group, or NaN, if this is a groupby that pandas accepts."""
        name, args, kwargs = self._first
        try:
            return getattr(self.obj, name)(*args, **kwargs).ngroup()
        except Exception:
            return pd.Series([], dtype=float)


def _floats(columns):
    return [x.to_numpy(float, na_value=np.nan) for x in columns if x.dtype.kind == "f"]


def _infinity_in_running_sum(call):
    return "cumsum" in call.names and any(np.isinf(x).any() for x in _floats(call.inputs))


def _times_with_missing_keys(call):
    has_times = any(x.dtype.kind in "mM" or x.dtype == "period[D]" for x in call.inputs)
    return has_times and call.names & {"cumsum", "cummin", "cummax", "rank"} and call.groups.hasnans


def _has_both_zeros(keys):
    return any(len(set(np.signbit(x[x == 0]))) > 1 for x in _floats(keys))


def _both_zeros_in_one_of_several_keys(call):
    return (
        call.name == "groupby"
        and len(call.args[0] if call.args else ()) > 1
        and _has_both_zeros(call.keys)
    )


def _rolling_rows_lost_to_the_other_zero(call):
    in_arrow = [x for x in call.keys if isinstance(x.dtype, pd.ArrowDtype)]
    return "rolling" in call.names and _has_both_zeros(in_arrow)


def _key_label_taken_for_a_level_number(call):
    if call.name != "groupby" or call.options.get("as_index", True):
        return False
    names = [key.name for key in call.keys]
    return any(at in names and names.index(at) != at for at in range(len(names)))


def _ignore_index_ignored_without_rows(call):
    return call.name == "drop_duplicates" and call.obj.empty and call.options.get("ignore_index")


def _nul_cut_from_the_end_of_a_variable(call):
    values = call.options.get("local_dict", {}).values()
    return any(isinstance(each, str) and each.endswith("\0") for each in values)


def _nan_in_arrow_among_the_largest(call):
    if not call.names & {"nlargest", "nsmallest"}:
        return False
    columns = (x for _, x in pd.DataFrame(call.obj).items() if x.dtype == "double[pyarrow]")
    return any(np.isnan(x).any() for x in _floats(x.dropna() for x in columns))


def _missing_label_in_the_only_group(call):
    is_best = call.name == "groupby" and call.names & {"nlargest", "nsmallest"}
    if not is_best or call.groups.nunique() != 1:
        return False
    index = call.obj.index
    return any(index.get_level_values(at).hasnans for at in range(index.nlevels))


def _integer_labels_as_floats(call):
    index = call.obj.index
    if not call.names & {"idxmin", "idxmax"} or index.nlevels == 1:
        return False
    levels = zip(index.levels, index.codes, strict=True)
    return any(np.asarray(level).dtype.kind in "iu" and -1 in codes for level, codes in levels)


def _nan_tied_with_infinity(call):
    is_at_risk = call.name == "sort_values" and call.options.get("na_position") == "first"
    return is_at_risk and any(np.isinf(x).any() and np.isnan(x).any() for x in _floats(call.keys))


def _float32_mean_of_sorted_groups(call):
    has_float32 = any(x.dtype == np.float32 for x in call.inputs)
    return "mean" in call.names and has_float32 and call.groups.is_monotonic_increasing


def _index_kept_by_a_sorted_series(call):
    if call.name != "sort_values" or call.obj.ndim > 1 or not call.options.get("ignore_index"):
        return False
    values = call.obj.reset_index(drop=True)
    return values.sort_values(**call.options | {"ignore_index": False}).index.equals(values.index)


def _index_lost_by_an_empty_frame(call):
    return call.name == "duplicated" and call.obj.empty


def _unobserved_groups_beside_missing_keys(call):
    lists_all = call.name == "value_counts" or call.options.get("observed") is False
    has_categories = any(isinstance(x.dtype, pd.CategoricalDtype) for x in call.keys)
    return lists_all and has_categories and any(x.hasnans for x in call.keys)


def _inner_merge_shuffled(call):
    """It takes as many rows as the left side has to mean one for each of them."""
    if call.name != "merge" or call.args[1] != "inner" or "on" not in call.options:
        return False
    sizes = [
        outcome(lambda how: len(call.obj.merge(call.args[0], how, call.options["on"])), how)
        for how in ("inner", "left")
    ]
    return sizes[0] == len(call.obj) != sizes[1]


def _integers_taken_for_missing(call):
    return call.names & {"idxmin", "idxmax"} and call.options.get("skipna") is False


_ALWAYS = [
    _infinity_in_running_sum,
    _times_with_missing_keys,
    _both_zeros_in_one_of_several_keys,
    _rolling_rows_lost_to_the_other_zero,
    _key_label_taken_for_a_level_number,
    _ignore_index_ignored_without_rows,
    _integer_labels_as_floats,
    _nan_in_arrow_among_the_largest,
    _missing_label_in_the_only_group,
    _nul_cut_from_the_end_of_a_variable,
]
_LATER = [_nan_tied_with_infinity, _float32_mean_of_sorted_groups]
_IN_PANDAS_3_0 = [
    _index_kept_by_a_sorted_series,
    _index_lost_by_an_empty_frame,
    _integers_taken_for_missing,
    _inner_merge_shuffled,
    _unobserved_groups_beside_missing_keys,
]
