"""One Python function to unoptimised LLVM IR, through the private parts of Numba's compiler.

Numba's own pipeline would optimise each function for the host, which clones barriers into
divergent branches. This one only types and lowers.
"""

import functools
import itertools
from typing import Any, NamedTuple

from llvmlite import ir as llvm_ir
from numba import types
from numba.core import callconv, compiler, funcdesc, ir, lowering, postproc, targetconfig
from numba.core.analysis import dead_branch_prune
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.core.ssa import reconstruct_ssa
from numba.core.typed_passes import PreLowerStripPhis, type_inference_stage
from numba.core.typing.templates import Signature

from ..language.fingerprint import Code, code_of
from .emitter import Emitter, Value
from .endings import with_endings_joined
from .kinds import UNROLLED_COUNTER, Callee, Constant
from .rewrite import require_constant_conditions, rewrite

_serial_numbers = itertools.count()


class Library:
    """One function's IR, and the libraries (ours or Numba's) of those it calls."""

    def __init__(self) -> None:
        self.text = ""
        self.needs: dict[Any, None] = {}

    def create_ir_module(self, name: str) -> Any:
        return llvm_ir.Module()

    def add_linking_library(self, library: Any) -> None:
        self.needs[library] = None

    def get_llvm_str(self) -> str:
        return self.text


class Compiled(NamedTuple):
    """A lowered function, as Numba needs it to emit a call."""

    descriptor: Any
    signature: Signature
    library: Library


@functools.cache
def target_context() -> Any:
    """Return Numba's CPU target, without reference counting and division checks."""
    host = cpu_target.target_context
    host.refresh()
    host.typing_context.refresh()
    errors = callconv.create_error_model("numpy", host)
    return host.subtarget(
        enable_nrt=False, enable_debuginfo=False, enable_boundscheck=False, error_model=errors
    )


@functools.cache
def compile_function(code: Code, arguments: tuple[types.Type, ...]) -> Compiled:
    """Compile a function for the given argument types."""
    context, library = target_context(), Library()
    flags: Any = compiler.Flags()
    flags.error_model = "numpy"
    with targetconfig.ConfigStack().enter(flags):
        function = compiler.run_frontend(with_endings_joined(code.value))
        require_constant_conditions(function)
        dead_branch_prune(function, arguments)
        rewrite(function, is_closure=len(arguments) > function.arg_count)
        function = reconstruct_ssa(function)
        postproc.PostProcessor(function).run()
        typed = type_inference_stage(context.typing_context, context, function, arguments, None)
        _reject_accidental_types(function, typed)
        function = PreLowerStripPhis()._strip_phi_nodes(function)
        postproc.PostProcessor(function).run()

        name = f"function{next(_serial_numbers)}"
        descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            function, *typed[:3], lambda *_, **__: name, inline=True, noalias=False, abi_tags=()
        )
        with context.push_code_library(library):
            lower = _Lower(context, library, descriptor, function)
            lower.lower_normal_function(descriptor)
    if code_of(code.value) is not code:  # Or the cache would keep it under the old digest.
        raise TypingError("another thread changed a variable that it reads while it was compiled")
    _mark_unrolled_loops(lower.module)
    library.text = str(lower.module)
    return Compiled(descriptor, Signature(typed.return_type, arguments, None), library)


class _Lower(lowering.Lower):
    genlower = None

    def lower_assign(self, kind: Any, statement: Any) -> Any:
        if isinstance(kind, Constant) and not isinstance(statement.value, ir.Expr):
            return self.context.get_value_type(kind)(None)
        return super().lower_assign(kind, statement)

    def lower_call(self, kind: Any, call: Any) -> Any:
        if not isinstance(self.typeof(call.func.name), Callee):
            return super().lower_call(kind, call)

        def read(variable: Any) -> Value:
            return Value(self.typeof(variable.name), self.loadvar(variable.name))

        emit = Emitter(self.context, self.builder)
        args = [*map(read, call.args), *(emit.unpack(read(call.vararg)) if call.vararg else ())]
        result = emit.call(read(call.func), *args, **{name: read(v) for name, v in call.kws})
        return self.context.cast(self.builder, result.ir, result.kind, kind)


def _reject_accidental_types(function: Any, typed: Any) -> None:
    """Numba makes a variable float64 if it holds both `0` and a uint64."""
    for block in function.blocks.values():
        for assign in block.find_insts(ir.Assign):
            value = assign.value
            is_phi = isinstance(value, ir.Expr) and value.op == "phi"
            sources = value.incoming_values if is_phi else [value]
            kinds = [typed.typemap[s.name] for s in sources if isinstance(s, ir.Var)]
            if isinstance(typed.typemap[assign.target.name], types.Float) and types.uint64 in kinds:
                name = assign.target.unversioned_name
                raise TypingError(f"{name!r} mixes uint64 with a signed integer", assign.loc)


def _mark_unrolled_loops(module: Any) -> None:
    """Put `llvm.loop.unroll.full` on the back edges of `unrolled` loops."""
    for function in module.functions:
        for header in function.blocks:
            if not any(step.name.startswith(UNROLLED_COUNTER) for step in header.instructions):
                continue
            loop = module.add_metadata([f"{function.name}.{header.name}"])
            loop.operands = (loop, module.add_metadata(["llvm.loop.unroll.full"]))
            outside = _reached_without(function, header)
            for block in function.blocks:
                if block not in outside and header in block.terminator.operands:
                    block.terminator.set_metadata("llvm.loop", loop)


def _reached_without(function: Any, avoided: Any) -> set[Any]:
    """Return the blocks that `avoided` does not dominate, which their order does not tell."""
    reached, pending = set(), [function.blocks[0]]
    while pending:
        if (block := pending.pop()) is not avoided and block not in reached:
            reached.add(block)
            pending += [to for to in block.terminator.operands if isinstance(to, llvm_ir.Block)]
    return reached
