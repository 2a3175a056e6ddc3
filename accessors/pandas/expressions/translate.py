"""From the syntax tree of a query to the term that computes what pandas computes."""

import ast
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ....runtime.errors import UnsupportedError
from ..frames import quirks
from ..frames.columns import Storage, is_text, storage_of
from ..frames.fields import Field
from ..frames.frame import Frame
from .arithmetic import calculate, negate
from .comparison import compare
from .functions import PROPERTIES, absolute, call_method, isin
from .logic import invert, join
from .syntax import Syntax
from .terms import Term, mismatch, term_of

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


def translate(syntax: Syntax, frame: Frame, variables: Mapping[str, Any]) -> tuple[Any, Hashable]:
    """Return the term or the constant that a query stands for, and what pandas names it."""
    translator = _Translator(syntax, frame, variables)
    value = translator.visit(syntax.tree)
    return value, translator.labels.pop() if len(translator.labels) == 1 else None


@dataclass(frozen=True)
class _Translator:
    syntax: Syntax
    frame: Frame
    variables: Mapping[str, Any]
    labels: set[Hashable] = field(default_factory=set)

    def visit(self, node: ast.expr) -> Any:
        """Return the `Term` or the constant that a node stands for."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name():
                return self._resolve(*self.syntax.name(node))
            case ast.Call(ast.Name("abs"), [operand], []) if self._is_free("abs"):
                return absolute(self.visit(operand))
            case ast.Call(ast.Attribute(ast.Attribute(value, "str" | "dt" as prefix), name)):
                return self._call(node, value, f"{prefix}.{name}")
            case ast.Call(ast.Attribute(value, name)):
                return self._call(node, value, name)
            case ast.Subscript(ast.Attribute(value, "str"), key):
                return call_method("str.__getitem__", self._column(value), self._key(key))
            case ast.Attribute(ast.Attribute(value, "dt"), name) if f"dt.{name}" in PROPERTIES:
                return PROPERTIES[f"dt.{name}"](self._column(value))
            case ast.Attribute(value, name):
                return _attribute(self.visit(value), name)
            case ast.List(items) | ast.Tuple(items):
                return [self.visit(item) for item in items]
            case ast.UnaryOp(ast.USub(), operand):
                return negate(self.visit(operand))
            case ast.UnaryOp(ast.Not() | ast.Invert(), operand):
                return invert(self.visit(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _SYMBOLS:
                return _calculated(_SYMBOLS[type(operator)], self.visit(left), self.visit(right))
            case ast.BoolOp(operator, operands):
                return join(_SYMBOLS[type(operator)], [self.visit(each) for each in operands])
            case ast.Compare(left, operators, rights) if _SYMBOLS.keys() >= {*map(type, operators)}:
                values = [self.visit(each) for each in (left, *rights)]
                links = zip(operators, values, values[1:], rights, strict=False)
                return join("&", [_relate(_SYMBOLS[type(op)], *sides) for op, *sides in links])
        raise UnsupportedError(f"this kind of syntax in a query ({type(node).__name__})")

    def _call(self, node: ast.Call, receiver: ast.expr, name: str) -> Term:
        # Only those of `between` have a say in the name of the result, among a method's arguments.
        visit = self.visit if name == "between" else replace(self, labels=set()).visit
        keywords = {str(each.arg): visit(each.value) for each in node.keywords}
        return call_method(name, self._column(receiver), *map(visit, node.args), **keywords)

    def _key(self, node: ast.expr) -> Any:
        if not isinstance(node, ast.Slice):
            return self.visit(node)
        bounds = node.lower, node.upper, node.step
        are_plain = all(isinstance(each, ast.Constant | ast.Name | None) for each in bounds)
        if not (are_plain and quirks.queries_take_slices()):
            raise UnsupportedError("a slice that pandas cannot parse")
        return slice(*(each and self.visit(each) for each in bounds))

    def _column(self, node: ast.expr) -> Term:
        value = self.visit(node)
        if not isinstance(value, Term):
            raise UnsupportedError("a method of something that is no column")
        return value

    def _is_free(self, name: str) -> bool:
        """Whether no column or index level hides the function of this name."""
        return self.frame.position(name) is None and name not in self.frame.index.names

    def _resolve(self, name: str, is_variable: bool) -> Any:
        if is_variable or name in _CONSTANTS:
            if name not in self.variables and name not in _CONSTANTS:
                raise UnsupportedError("a variable that is not defined")
            return self.variables.get(name, _CONSTANTS.get(name))
        found, label = self._find(name)
        self.labels.add(label)
        return term_of(found)

    def _find(self, name: str) -> tuple[Field, Hashable]:
        """Return the column or else the index level of this name, and its label."""
        frame = self.frame
        assert frame.columns is not None
        if name in _RESERVED or frame.columns.inferred_type not in ("string", "empty"):
            raise UnsupportedError("a reserved name, or column labels that are not strings")
        column = frame.position(name)
        if column is not None:
            return frame.fields[column], name
        levels = [
            f"ilevel_{at}" if each is None else each for at, each in enumerate(frame.index.names)
        ]
        if name == "index" and len(levels) == 1:
            return frame.index.level(0), frame.index.names[0]
        if levels.count(name) != 1 or name in ("index", "columns", *frame.columns.names):
            raise UnsupportedError("a name that is not exactly one column or index level")
        level = levels.index(name)
        return frame.index.level(level), frame.index.names[level]


def _calculated(symbol: str, left: Any, right: Any) -> Any:
    """A query refuses some operands that the operators take: those with no type in common."""
    terms = [each for each in (left, right) if isinstance(each, Term)]
    are_alike = len(terms) == 2 and left.dtype == right.dtype
    are_plain = all(isinstance(each.dtype, np.dtype) for each in terms)
    kinds = {each.dtype.kind for each in terms}
    are_texts = len(terms) == 2 and all(is_text(each.dtype) for each in terms)
    if (
        kinds <= set("iuf")
        or are_alike
        or are_texts
        or (are_plain and (len(terms) == 2 or kinds == {"b"}))
    ):
        return calculate(symbol, left, right)
    raise mismatch(symbol, left, right)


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
    found = isin(left, right)
    return found if symbol in ("==", "in") else invert(found)


def _check_listed(term: Any, members: Any, node: ast.List | ast.Tuple) -> None:
    """Some versions of pandas compare names in a list one by one. Decline where that shows."""
    if not any(isinstance(item, ast.Name) for item in node.elts):
        return
    is_plain = isinstance(term, Term) and (
        is_text(term.dtype) or (storage_of(term.dtype) is Storage.NUMPY and term.dtype.kind in "iu")
    )
    if not is_plain or any(isinstance(each, Term) or pd.isna(each) is True for each in members):
        raise UnsupportedError("names inside a list")
