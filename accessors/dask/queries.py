"""Preparing the text of `query` and `eval` to run on one partition at a time."""

import ast
import re
from collections.abc import Hashable
from typing import Any

import dask
import numpy as np
import pandas as pd

from ...runtime.errors import UnsupportedError
from ..pandas.expressions.syntax import Name, Syntax, statements, variable_names
from .arguments import snapshot
from .stages import Collection, meta_of

# The attributes of a column whose value in a row depends on that row alone.
_BY_ROW = frozenset(
    {"abs", "apply", "astype", "between", "clip", "combine_first", "fillna", "get_level_values"}
    | {"isin", "isna", "isnull", "map", "mask", "notna", "notnull", "replace", "round", "where"}
    | {"eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "mul", "div", "truediv", "floordiv"}
    | {"mod", "pow", "dt", "str", "index", "values", "array", "to_numpy", "to_series"}
    | {*dir(pd.Series(dtype="M8[s]").dt), *dir(pd.Series(dtype="m8[s]").dt)}
) - {"freq"}
# These look a row's value up in all of their argument.
_LOOK_UPS = ("isin", "map", "replace", "apply")
_BY_ROW_FUNCTIONS = (pd.isna, pd.notna, np.where, np.isclose, np.round, np.clip, abs)
_BUILT_IN = ("inf", "Inf", "list", "tuple")
_FIXED = "_gpuops_fixed_"
_ADVICE = "compute it with Dask, and pass a scalar as an `@variable` or a mask to `filter`"


def prepared(frame: Collection, text: Any, keywords: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return text and keywords that hold today's values, and mean the same on every partition.

    Raises:
        UnsupportedError: A row's result would depend on other rows. Dask's own `query` and `eval`
            would give each partition its own answer, so such a call must not be handed over.
    """
    keywords = snapshot(keywords | {"global_dict": {}})
    if not isinstance(text, str):
        return text, keywords
    given = {name: x for each in keywords.get("resolvers") or () for name, x in each.items()}
    try:
        parsed = statements(text, limited=False)
    except UnsupportedError:
        _on_no_rows(frame, text, keywords)  # raises if the text is at fault
        raise
    lines = []
    for label, syntax in parsed:
        line = _Line(syntax, meta_of(frame), keywords, given.keys())
        tree = line.fixed(syntax.tree)
        whole = line.whole_column(tree) if frame.npartitions > 1 else None
        if whole is not None:
            raise UnsupportedError(f"`{line.text(whole)}` may read a whole column: {_ADVICE}")
        lines.append(line.text(tree) if label is None else f"{label} = {line.text(tree)}")
    text = "\n".join(lines)
    used = set(variable_names(text))
    variables = {name: x for name, x in keywords["local_dict"].items() if name in used}
    if any(
        dask.is_dask_collection(x) and getattr(x, "ndim", None) != 0 for x in variables.values()
    ):
        raise UnsupportedError(f"a variable is a whole Dask collection: {_ADVICE}")
    return text, keywords | {"local_dict": variables}


def check_condition(frame: Collection, text: Any, keywords: dict[str, Any]) -> None:
    """Refuse a query whose values are not bools, for pandas looks those up among all the labels."""
    dtype: Any = getattr(_on_no_rows(frame, text, keywords), "dtype", None)
    is_mask = pd.api.types.is_bool_dtype(dtype) or dtype == np.dtype(object)
    if frame.npartitions > 1 and not is_mask:
        raise UnsupportedError("the query does not give a bool for each row")


def check_no_function(frame: Collection, *args: Any, **kwargs: Any) -> None:
    """Refuse a function of the whole frame, which Dask would call on each partition."""
    if frame.npartitions > 1 and any(map(callable, [*args, *kwargs.values()])):
        raise UnsupportedError("a function may read a whole column: pass `function(ddf)` instead")


def _on_no_rows(frame: Collection, text: Any, keywords: dict[str, Any]) -> Any:
    variables = {
        name: meta_of(x) if dask.is_dask_collection(x) else x
        for name, x in keywords["local_dict"].items()
    }
    others = {name: x for name, x in keywords.items() if name != "inplace"}
    return meta_of(frame).eval(text, **others | {"local_dict": variables})


class _Line:
    """One expression, and the variables that it reads."""

    def __init__(self, syntax: Syntax, meta: Any, keywords: dict[str, Any], given: Any) -> None:
        self.names = dict(syntax.stand_ins)
        self.meta, self.variables = meta, keywords["local_dict"]
        self.resolvers = keywords.get("resolvers") or ()
        self.constants: set[Hashable] = {*_BUILT_IN, *given} - {*meta.columns}

    def fixed(self, node: Any) -> Any:
        """Return a tree in which the likes of `@config.limit` and `@f(3)` have become values."""
        if isinstance(node, ast.Attribute | ast.Subscript | ast.Call) and self._is_constant(node):
            scope = {"local_dict": self.variables, "global_dict": {}, "resolvers": self.resolvers}
            name = f"{_FIXED}{len(self.variables)}"
            self.variables[name] = snapshot(
                self.meta.eval(self.text(node), engine="python", **scope)
            )
            self.names[name] = Name(name, is_variable=True)
            return ast.Name(name)
        fields = {
            field: [self.fixed(x) for x in value] if isinstance(value, list) else self.fixed(value)
            for field, value in (ast.iter_fields(node) if isinstance(node, ast.AST) else ())
        }
        return type(node)(**fields) if fields else node

    def whole_column(self, tree: ast.expr) -> ast.AST | None:
        """Return a part of the tree that may read other rows than the one at hand."""
        return next((node for node in ast.walk(tree) if not self._is_by_row(node)), None)

    def text(self, node: ast.AST) -> str:
        """Write a tree in pandas' language again."""

        def spelled(word: re.Match[str]) -> str:
            if word[0] not in self.names:
                return word[0]
            text, is_variable = self.names[word[0]]
            return f"@{text}" if is_variable else "`{}`".format(text.replace("`", "``"))

        return re.sub(r"\w+", spelled, ast.unparse(node))

    def _is_by_row(self, node: ast.AST) -> bool:
        match node:
            case ast.Attribute(ast.Attribute(_, "str"), name):
                return name != "get_dummies"
            case ast.Attribute(_, name):
                return name in _BY_ROW and not name.startswith("_")
            case ast.Subscript(value):
                return isinstance(value, ast.Attribute) and value.attr == "str"
            case ast.Call(ast.Attribute(ast.Attribute(_, "str"), "cat"), args, keywords):
                return bool(args) or any(each.arg == "others" for each in keywords)
            case ast.Call(ast.Attribute(_, name), args, keywords) if name in _LOOK_UPS:
                return all(map(self._is_constant, [*args, *keywords]))
            case ast.Call(ast.Name(name)) if name in self.names:
                function = self.variables.get(self.names[name].text)
                is_ufunc = isinstance(function, np.ufunc) and function.signature is None
                return is_ufunc or any(function is each for each in _BY_ROW_FUNCTIONS)
            case ast.Call(ast.Name(name)):  # The others are pandas' functions of one number.
                return name not in self.constants
            case ast.Compare(left, operators, rights):
                links = zip(operators, [left, *rights], rights, strict=False)
                tests = [sides for op, *sides in links if isinstance(op, ast.In | ast.NotIn)]
                return all(self._is_membership(*sides) for sides in tests)
            case ast.List() | ast.Tuple():
                return self._is_constant(node)
        return True

    def _is_membership(self, left: ast.expr, right: ast.expr) -> bool:
        """pandas reads `"x" in a` and `[1, 2] in a` the other way round, but not `1 in a`."""
        is_variable = isinstance(left, ast.Name) and left.id in self.names
        value = self.variables.get(self.names[left.id].text) if is_variable else None  # type: ignore[attr-defined]
        value = left.value if isinstance(left, ast.Constant) else value
        is_reversed = isinstance(value, str | list) or isinstance(left, ast.List | ast.Tuple)
        return self._is_constant(right) or (is_reversed and isinstance(right, ast.Name))

    def _is_constant(self, tree: ast.AST) -> bool:
        return all(
            self.names[node.id].is_variable if node.id in self.names else node.id in self.constants
            for node in ast.walk(tree)
            if isinstance(node, ast.Name)
        )
