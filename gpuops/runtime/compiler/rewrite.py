"""Turn a function's operators, indexing and attributes into calls that `calls.apply` handles."""

import functools
import operator
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from numba.core import ir
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions, get_definition, guard

from ..language.closures import Parameter
from ..language.fingerprint import code_of, is_fingerprinted, is_library_code
from .arithmetic import SATURATING_SHIFTS
from .emitter import IMPLEMENTATIONS, Emitter, Value, constant_for
from .kinds import Constant, WeakFloat

_FIXED = ir.Global, ir.FreeVar, ir.Const


@dataclass(frozen=True)
class _Typed:
    """A global whose type is already known. Numba reads this attribute."""

    _numba_type_: Constant


@dataclass(frozen=True)
class _GetAttribute:
    name: str

    def __call__(self, emit: Emitter, owner: Value) -> Any:
        return IMPLEMENTATIONS[getattr](emit, owner, self.name)


@dataclass(frozen=True)
class _GetCaptured:
    index: int

    def __call__(self, emit: Emitter, captured: Value) -> Value:
        return emit.unpack(captured)[self.index]


def _as_weak_float(emit: Emitter, number: Value) -> Value:
    return Value(WeakFloat("float"), number.ir)


def rewrite(function: Any, is_closure: bool) -> None:
    """Rewrite Numba's untyped IR of a function, in place."""
    captured = _add_argument(function, "$captured") if is_closure else None
    definitions = build_definitions(function.blocks)
    known: dict[str, Any] = {}
    replaced = {} if is_library_code(function.func_id.func) else SATURATING_SHIFTS
    for _, block in sorted(function.blocks.items()):
        statements, block.body = block.body, []
        for statement in statements:
            if isinstance(statement, ir.Raise | ir.StaticRaise):
                raise TypingError("a kernel cannot raise or assert", statement.loc)
            if isinstance(statement, ir.SetItem):
                operands = [statement.target, statement.index, statement.value]
                call = _call(block, Constant(code_of(operator.setitem)), operands, statement.loc)
                _define(block, call)
                continue
            if isinstance(statement, ir.Assign):
                value = _fold_module_attribute(statement.value, known)
                is_fixed = isinstance(value, _FIXED)
                if is_fixed and len(definitions[statement.target.name]) == 1:
                    known[statement.target.name] = value.value
                if is_fixed and isinstance(value.value, Parameter):
                    getter = Constant(_GetCaptured(value.value.index))
                    statement.value = _call(block, getter, [captured], value.loc)
                else:
                    statement.value = _rewrite_value(block, value, known, replaced)
            block.body.append(statement)
    function._definitions = build_definitions(function.blocks)


def require_constant_conditions(function: Any) -> None:
    """Ask for the captured numbers that alone decide a branch, as in `if MODE == 1`.

    Numba then drops the dead branch, whose types do not count toward the result's.
    """
    definition: Any = functools.partial(guard, get_definition, function)
    for block in function.blocks.values():
        test = (
            definition(block.terminator.cond) if isinstance(block.terminator, ir.Branch) else None
        )
        if not (isinstance(test, ir.Expr) and test.op == "call" and test.args):  # of `bool`
            continue
        condition = definition(test.args[0])
        is_binary = getattr(condition, "op", None) == "binop"
        sides = [*map(definition, (condition.lhs, condition.rhs))] if is_binary else [condition]
        if all(isinstance(side, _FIXED) and side.value is not None for side in sides):
            for side in sides:
                if isinstance(side.value, Parameter):
                    side.value.require_constant()


def _add_argument(function: Any, name: str) -> Any:
    """Give a function one more argument, and return the variable that holds it."""
    entry = function.blocks[min(function.blocks)]
    variable = entry.scope.make_temp(entry.loc)
    entry.prepend(ir.Assign(ir.Arg(name, function.arg_count, entry.loc), variable, entry.loc))
    function.arg_names = (*function.arg_names, name)
    function.arg_count += 1
    return variable


def _fold_module_attribute(value: Any, known: dict[str, Any]) -> Any:
    if isinstance(value, ir.Expr) and value.op == "getattr":
        owner = known.get(value.value.name)
        if isinstance(owner, ModuleType):
            return ir.Global(f"module.{value.attr}", getattr(owner, value.attr), value.loc)
    return value


def _rewrite_value(block: Any, value: Any, known: dict[str, Any], replaced: dict[Any, Any]) -> Any:
    if isinstance(value, ir.Global | ir.FreeVar):
        if not is_fingerprinted(value.value):
            found = type(value.value).__name__
            raise TypingError(f"a kernel cannot use {value.name}, of type {found}", value.loc)
        kind = constant_for(value.value)
        return value if kind is None else _global(kind, value.loc)
    if not isinstance(value, ir.Expr):
        return value
    if value.op == "getattr":
        return _call(block, Constant(_GetAttribute(value.attr)), [value.value], value.loc)
    if value.op == "getitem":
        function, operands = operator.getitem, [value.value, value.index]
    elif value.op == "unary":
        function, operands = value.fn, [value.value]
    elif value.op in ("binop", "inplace_binop"):
        function, operands = value._kws.get("immutable_fn", value.fn), [value.lhs, value.rhs]
    else:
        return value
    if function not in IMPLEMENTATIONS:
        return value
    for position, operand in enumerate(operands):
        # As in NumPy 2, a Python float takes the other operand's precision.
        if type(number := known.get(operand.name)) is float:
            operands[position] = _define(block, _global(Constant(number), value.loc))
        elif isinstance(number, Parameter):
            if function is operator.pow and position == 1:
                number.require_constant()  # Some exponents become products or square roots.
            if number.is_float:
                weak = _call(block, Constant(_as_weak_float), [operand], value.loc)
                operands[position] = _define(block, weak)
    callee = Constant(replaced.get(function) or code_of(function))
    return _call(block, callee, operands, value.loc)


def _global(kind: Constant, at: Any) -> Any:
    return ir.Global("constant", _Typed(kind), at)


def _define(block: Any, value: Any) -> Any:
    variable = block.scope.make_temp(value.loc)
    block.body.append(ir.Assign(value, variable, value.loc))
    return variable


def _call(block: Any, callee: Constant, operands: list[Any], at: Any) -> Any:
    return ir.Expr.call(_define(block, _global(callee, at)), operands, (), at)
