"""From the syntax tree of a query to a plan expression that keeps the rows that pandas keeps."""

import ast
import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...plan.expressions import Expression, Logical, Not, Reference
from ...runtime.errors import UnsupportedError
from ..fields import Field
from ..frame import Frame
from ..pandas_columns import Storage, is_text, storage_of
from .arithmetic import calculate, negate
from .comparison import compare
from .membership import is_in
from .syntax import Syntax
from .terms import BOOL, Term, combined, mismatch

_SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.And: "&",
    ast.Or: "|",
}
# pandas looks these up among the variables even without an `@`.
_CONSTANTS = {"inf": math.inf, "Inf": math.inf}
_RESERVED = ("Timestamp", "datetime", "list", "tuple")


def predicate(syntax: Syntax, frame: Frame, variables: Mapping[str, Any]) -> Expression:
    """Translate a query over the columns of `frame`, or raise UnsupportedError."""
    return _truth(_Translator(syntax, frame, variables).visit(syntax.tree)).expression


@dataclass(frozen=True)
class _Translator:
    syntax: Syntax
    frame: Frame
    variables: Mapping[str, Any]

    def visit(self, node: ast.expr) -> Any:
        """Return the `Term` or the constant that a node stands for."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name():
                return self._resolve(*self.syntax.name(node))
            case ast.Attribute(value, name):
                return _attribute(self.visit(value), name)
            case ast.List(items) | ast.Tuple(items):
                return [self.visit(item) for item in items]
            case ast.UnaryOp(ast.USub(), operand):
                return negate(self.visit(operand))
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return _invert(self.visit(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _SYMBOLS:
                return calculate(_SYMBOLS[type(operator)], self.visit(left), self.visit(right))
            case ast.BoolOp(operator, operands):
                return _join(_SYMBOLS[type(operator)], [self.visit(each) for each in operands])
            case ast.Compare(left, operators, rights) if _SYMBOLS.keys() >= {*map(type, operators)}:
                values = [self.visit(each) for each in (left, *rights)]
                links = zip(operators, values, values[1:], rights, strict=False)
                return _join("&", [_relate(_SYMBOLS[type(op)], *sides) for op, *sides in links])
        raise UnsupportedError(f"this kind of syntax in a query ({type(node).__name__})")

    def _resolve(self, name: str, is_variable: bool) -> Any:
        if is_variable or name in _CONSTANTS:
            if name not in self.variables and name not in _CONSTANTS:
                raise UnsupportedError("a variable that is not defined")
            return self.variables.get(name, _CONSTANTS.get(name))
        field = self._field(name)
        return Term(Reference(field.name), field.dtype, is_name=True)

    def _field(self, name: str) -> Field:
        """Find a name among the columns, and then among the index levels."""
        frame = self.frame
        assert frame.columns is not None
        if name in _RESERVED or not (is_text(frame.columns.dtype) and frame.columns.nlevels == 1):
            raise UnsupportedError("a reserved name, or column labels that are not strings")
        column = frame.position(name)
        if column is not None:
            return frame.fields[column]
        levels = [
            f"ilevel_{at}" if each is None else each for at, each in enumerate(frame.index.names)
        ]
        if name == "index" and len(levels) == 1:
            return frame.index.level(0)
        if levels.count(name) != 1 or name in ("index", "columns", *frame.columns.names):
            raise UnsupportedError("a name that is not exactly one column or index level")
        return frame.index.level(levels.index(name))


def _attribute(value: Any, name: str) -> Any:
    if isinstance(value, Term) or not hasattr(value, name):
        raise mismatch(f".{name}", value)
    return getattr(value, name)


def _relate(symbol: str, left: Any, right: Any, right_node: ast.expr) -> Term:
    """Translate one comparison. Between a column and a list or a string, `==` means `in`."""
    if symbol not in ("==", "!=", "in", "not in"):
        return compare(symbol, left, right)
    if isinstance(left, list | str):
        left, right = right, left
        if not (isinstance(left, Term) and left.is_name):
            raise mismatch(symbol, right, left)
    is_name = isinstance(left, Term) and left.is_name
    if is_name and isinstance(right, str):
        right = [right]
    elif symbol in ("==", "!=") and not (is_name and isinstance(right, list)):
        return compare(symbol, left, right)
    if isinstance(right_node, ast.List | ast.Tuple):
        _check_listed(left, right, right_node)
    found = is_in(left, right)
    return found if symbol in ("==", "in") else _invert(found)


def _check_listed(term: Any, members: Any, node: ast.List | ast.Tuple) -> None:
    """Some versions of pandas compare names in a list one by one. Decline where that shows."""
    if not any(isinstance(item, ast.Name) for item in node.elts):
        return
    is_plain = isinstance(term, Term) and (
        is_text(term.dtype) or (storage_of(term.dtype) is Storage.NUMPY and term.dtype.kind in "iu")
    )
    if not is_plain or any(isinstance(each, Term) or pd.isna(each) is True for each in members):
        raise UnsupportedError("names inside a list")


def _truth(value: Any) -> Term:
    if not isinstance(value, Term) or value.numbers is None or value.numbers != BOOL:
        raise UnsupportedError("a condition that is not a column of bool")
    return value


def _invert(value: Any) -> Term:
    if _truth(value).nan_for_missing:
        raise UnsupportedError("`not` over floats that are combined with nullable columns")
    return combined(Not(value.expression), BOOL, value)


def _join(symbol: str, operands: list[Any]) -> Term:
    def join(left: Term, right: Term) -> Term:
        if storage_of(left.dtype) is Storage.MASKED and right.in_arrow:
            raise mismatch(symbol, left, right)
        return combined(Logical(symbol, left.expression, right.expression), BOOL, left, right)

    return functools.reduce(join, map(_truth, operands))
