"""Which input values went into a cell of a step's result, so that its rounding can be judged."""

import functools
import itertools

import numpy as np
import pandas as pd

from tests.fuzz import rounding


class Cells:
    """The result of a reduction or a window: of whole columns, or of groups."""

    def __init__(self, step, obj):
        self.step, self.obj = step, obj
        self.calls = {name: (args, kwargs) for name, args, kwargs in step.calls}
        self.method, self.args, self.options = step.calls[-1]

    def assert_right(self, row, column, got, want):
        """Judge one cell. `column` counts from the end, since keys may come first."""
        if self.method == "cov":
            group, other = divmod(row, len(self.step.inputs))
            name, rows = "cov", self._rows(group)
            inputs = [self.step.inputs[column], self.step.inputs[other]]
        elif "groupby" in self.calls:
            (values, name), rows = self._sources[column], self._rows(row)
            inputs = [values]
        else:
            name, rows, inputs = self.method, slice(None), [self.step.inputs[row]]
        present = np.all([x.iloc[rows].notna() for x in inputs], axis=0)
        columns, earlier = [_numbers(x.iloc[rows][present]) for x in inputs], ()
        if "rolling" in self.calls:  # which takes an infinity for a missing value
            columns, earlier = [x[np.isfinite(x)] for x in columns], _numbers(inputs[0].dropna())
        rounding.assert_right(name, got, want, columns, self.options.get("ddof", 1), earlier)

    @property
    def _sources(self):
        """The input and the function of each column."""
        if self.method == "agg" and not self.args:
            return list(zip(self.step.inputs, self.step.computes, strict=True))
        return list(itertools.product(self.step.inputs, self.step.computes))

    def _rows(self, row):
        first, last = (each[row] for each in self._ends)
        if np.isnan(first):
            return []
        rows = np.arange(int(first), int(last) + 1)
        return rows[self._groups[rows] == self._groups[int(first)]]

    @functools.cached_property
    def _ends(self):
        """The first and last input row of each result row: the same call, on row numbers."""
        if "rolling" in self.calls:
            args, options = self.calls["rolling"]
            windows = self._row_numbers.rolling(*args, **options | {"min_periods": 0})
            ends = windows.min(), windows.max()
        elif self.step.computes[0].startswith("cum"):
            ends = self._row_numbers.cummin(), self._row_numbers.cummax()
        elif self.method == "transform":
            ends = map(self._row_numbers.transform, ["min", "max"])
        else:
            ends = self._row_numbers.min(), self._row_numbers.max()
        return [_last_column(each) for each in ends]

    @functools.cached_property
    def _groups(self):
        """Each input row's group, named by its first row."""
        args, _ = self.calls["groupby"]
        if not (args and isinstance(args[0][0], pd.Grouper)):
            return _last_column(self._row_numbers.transform("min"))
        # Here `transform` may put its rows in another order.
        groups = np.full(len(self.obj), np.nan)
        for rows in _last_column(self._row_numbers.agg(list)):
            if isinstance(rows, list) and rows:
                groups[np.array(rows, int)] = min(rows)
        return groups

    @functools.cached_property
    def _row_numbers(self):
        (args, options), numbers = self.calls["groupby"], np.arange(len(self.obj), dtype=float)
        if self.obj.ndim == 1:
            return pd.Series(numbers, self.obj.index).groupby(*args, **options)
        numbered = self.obj.assign(row_number=numbers)
        return numbered.groupby(*args, **options)[[numbered.columns[-1]]]


def _last_column(obj):
    return pd.DataFrame(obj).iloc[:, -1].to_numpy()


def _numbers(values):
    if values.dtype.kind not in "biuf":
        return values.to_numpy(float)
    return values.to_numpy(getattr(values.dtype, "numpy_dtype", None))
