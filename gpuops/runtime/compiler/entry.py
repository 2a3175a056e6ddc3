"""Compile a call into one LLVM module, which a target then completes and optimises."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from ..errors import CompileError, ConstantsNeededError
from ..language.arguments import captured_variables, type_of_call
from ..language.closures import Closure
from .calls import signature_of, trim_compiled_functions
from .emitter import I64, Emitter, Value
from .frontend import Library, target_context
from .kinds import Constant, Struct, WeakInteger, describe_item, kind_of

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_DATA_LAYOUT = re.compile(r"^target datalayout = .*", re.MULTILINE)
_EXPLAINED = {
    "simt_raise": "it may raise (as a range with a variable step does)",
    "numba_gil_ensure": "it needs the interpreter",
    "numba.dynamic.globals": "it captures a large array",
}


class SharedArray(NamedTuple):
    """A function that must return the address of shared memory, and that memory's place."""

    symbol: str
    offset: int
    nbytes: int


def name_of(call: Any) -> str:
    """Return the name of the function in the type of `(function, *arguments)`."""
    callee = kind_of(call[1])
    is_closure = isinstance(callee, Struct) and callee.cls.value is Closure
    return str(callee.fields[0] if is_closure else callee).partition("(")[0]


def _refusal(call: Any, message: str) -> Exception:
    """What fails with numbers as arguments may work with constants, as the step of a range does."""
    variables = sorted(set(captured_variables(call)))
    return ConstantsNeededError(variables) if variables else CompileError(message)


@contextlib.contextmanager
def _compiling(call: Any) -> Iterator[None]:
    try:
        with global_compiler_lock:
            trim_compiled_functions()
            yield
    except (NumbaError, UnsupportedBytecodeError, RecursionError, NotImplementedError) as error:
        message = _COLOURS.sub("", str(error)).strip()
        raise _refusal(call, f"cannot compile {name_of(call)}: {message}") from None


def describe_result(description: Any) -> Any:
    """Return the type that a described call returns."""
    call = type_of_call(description)
    with _compiling(call):
        callee, *arguments = kind_of(call)
        result = signature_of(callee, tuple(arguments), ()).return_type
    if (item := describe_item(result)) is None:
        raise CompileError(f"expected a number or a tuple of numbers, but the result is {result}")
    return item


class Linker:
    """A module that defines `simt_body(i64 task, ptr words)`, with all that it calls.

    Args:
        description: That of `(function, *arguments)`.
        machine: The LLVM target.
        takes_task: Whether the function takes the task's number before its arguments.
        address_space: Where the arrays among the arguments live.
    """

    def __init__(
        self, description: Any, machine: Any, takes_task: bool, address_space: int = 0
    ) -> None:
        call = type_of_call(description)
        self.name, self.machine, self.word_count = name_of(call), machine, 0
        self._call, self._address_space = call, address_space
        with _compiling(call):
            library = self._build_body(kind_of(call), takes_task)
        self.module = self._parse(library.text)
        libraries = [library]
        for needed in libraries:
            libraries += [n for n in getattr(needed, "needs", ()) if n not in libraries]
        for needed in libraries[1:]:
            self.module.link_in(self._parse(needed.get_llvm_str()))

    def _parse(self, text: str) -> Any:
        # The parser fixes each access's alignment. Without a layout, 64-bit integers get four
        # bytes, and a GPU then moves them in two halves.
        layout = f'target datalayout = "{self.machine.target_data}"\n'
        module = llvm.parse_assembly(layout + _DATA_LAYOUT.sub("", text))
        module.triple = self.machine.triple
        return module

    def _build_body(self, call: Any, takes_task: bool) -> Library:
        context, library, module = target_context(), Library(), ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [I64, I64.as_pointer()])
        function = ir.Function(module, signature, "simt_body")
        function.attributes.add("alwaysinline")
        emit = Emitter(context, ir.IRBuilder(function.append_basic_block()))
        task, words = function.args
        with context.push_code_library(library):
            callee, *arguments = (self._read(emit, kind, words) for kind in call)
            emit.call(callee, *([Value(types.int64, task)] if takes_task else []), *arguments)
        emit.builder.ret_void()
        library.text = str(module)
        return library

    def _read(self, emit: Emitter, kind: Any, words: Any) -> Value:
        """Rebuild one argument from the words that `arguments.describe` made of it."""
        if isinstance(kind, Struct | types.BaseTuple):
            parts = kind.fields if isinstance(kind, Struct) else kind
            return emit.pack([self._read(emit, part, words) for part in parts], kind)
        if isinstance(kind, types.IntegerLiteral):
            return emit.constant(kind.literal_value)
        if isinstance(kind, Constant | types.NoneType):
            return emit.blank(kind)
        builder = emit.builder
        word = builder.load(builder.gep(words, [I64(self.word_count)]))
        self.word_count += 1
        if isinstance(kind, types.CPointer):
            generic = emit.context.get_value_type(kind)
            pointer = builder.inttoptr(word, generic.pointee.as_pointer(self._address_space))
            placed = builder.addrspacecast(pointer, generic) if self._address_space else pointer
            return Value(kind, placed)
        if isinstance(kind, types.Float):
            return emit.cast(Value(types.float64, builder.bitcast(word, ir.DoubleType())), kind)
        if isinstance(kind, WeakInteger):
            return Value(kind, word)
        return emit.cast(Value(types.int64, word), kind)

    def shared_arrays(self, threads: int) -> list[SharedArray]:
        """Lay out the shared arrays end to end, each aligned to 16 bytes."""
        arrays, offset = [], 0
        for function in self.module.functions:
            if function.name.startswith("simt_shared."):
                _, _, size, per_warp = function.name.split(".")
                nbytes = int(size) * (threads // 32 if per_warp == "1" else 1)
                arrays.append(SharedArray(function.name, offset, nbytes))
                offset += -(-nbytes // 16) * 16
        return arrays

    def complete(self, definitions: str, entry: str) -> None:
        """Add the target's definitions, then inline everything into the function `entry`.

        Inlining must come first: only the primitives are marked convergent, not their callers.
        """
        self.module.link_in(self._parse(definitions))
        for value in (*self.module.functions, *self.module.global_variables):
            if not value.is_declaration and value.name != entry:
                value.linkage = "internal"
        passes = llvm.create_new_module_pass_manager()
        passes.add_always_inliner_pass()
        passes.add_global_dead_code_eliminate_pass()
        passes.add_sroa_pass()
        self._run(passes)

    def rewrite(self, pattern: re.Pattern[str], replacement: str) -> None:
        """Replace each match in the module's text."""
        self.module = llvm.parse_assembly(pattern.sub(replacement, str(self.module)))

    def spill_empty_values(self) -> None:
        """Keep values of no bytes, such as a lambda, in memory."""
        passes = llvm.create_new_module_pass_manager()
        passes.add_register_to_memory_pass()
        passes.add_sroa_pass()  # which takes all other values back to registers
        self._run(passes)

    def _run(self, passes: llvm.ModulePassManager) -> None:
        tuning = llvm.create_pipeline_tuning_options()
        passes.run(self.module, llvm.create_pass_builder(self.machine, tuning))

    def optimise(self, level: int) -> None:
        """Run LLVM's standard pipeline."""
        tuning = llvm.create_pipeline_tuning_options(level)
        builder = llvm.create_pass_builder(self.machine, tuning)
        builder.getModulePassManager().run(self.module, builder)

    def require_only(self, available: str, target: str) -> None:
        """Refuse symbols that the pattern does not match: LLVM would abort the process."""
        symbols = (*self.module.functions, *self.module.global_variables)
        for symbol in symbols:
            captured = symbol.name.startswith("numba.dynamic.globals")
            if captured or (symbol.is_declaration and not re.match(available, symbol.name)):
                known = (why for name, why in _EXPLAINED.items() if symbol.name.startswith(name))
                why = next(known, f"it needs {symbol.name}")
                raise _refusal(self._call, f"{self.name} cannot run on {target}: {why}")
