"""Compile a kernel to `advance(thread, words)`, which runs one thread up to its next wait."""

import re
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from ..runtime.memory.gpu import require_shared_memory
from ..runtime.threads import native

# The int64 fields of a thread. RESUME identifies the call site, and is zero after returning.
RESUME, INDEX, BLOCK, BLOCKS, THREADS, SHARED, WAIT, VALUE, OPERAND, RESULT, READY = range(11)
FRAME, THREAD_WORDS = 11, 12
START = 1  # RESUME, before the first step.

# What a thread can wait for. Those from SYNC_WARP on need the whole warp.
BARRIER, PAUSE, SYNC_WARP, BALLOT, MATCH_BIT, MATCH_WORD, SHUFFLE, SHUFFLE_UP = range(8)
_ARITIES = {
    "barrier": 0,
    "pause": 0,
    "sync_warp": 0,
    "ballot": 1,
    "match_bit": 2,
    "match_word": 1,
    "shuffle": 2,
    "shuffle_up": 2,
}
WAITS = tuple(_ARITIES)
SHARED_BYTES = 227 << 10  # The most of any GPU.

# A coroutine has one way out. A wait can jump there only once it is inlined, so a trap stands in.
_LEAVE = re.compile(r"call void @llvm\.debugtrap\(\).*\n +unreachable")
# A switched coroutine has one body. LLVM's other kinds copy it for each wait, which takes minutes.
_RUNTIME = f"""
@current = global ptr null
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @simt_body(i64, ptr)

define ptr @field(i32 %n) alwaysinline {{
  %me = load ptr, ptr @current
  %at = getelementptr i64, ptr %me, i32 %n
  ret ptr %at
}}
define i32 @read(i32 %n) alwaysinline {{
  %at = call ptr @field(i32 %n)  %value = load i32, ptr %at  ret i32 %value
}}
define ptr @call_site() noinline {{
  %site = call ptr @llvm.returnaddress(i32 0)  ret ptr %site
}}
define i32 @wait(i32 %wait, i32 %value, i32 %operand) alwaysinline {{
  %a = call ptr @field(i32 {WAIT})  store i32 %wait, ptr %a
  %b = call ptr @field(i32 {VALUE})  store i32 %value, ptr %b
  %c = call ptr @field(i32 {OPERAND})  store i32 %operand, ptr %c
  %d = call ptr @field(i32 {RESUME})  %site = call ptr @call_site()  store ptr %site, ptr %d
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %suspended [i8 0, label %resumed]
suspended:
  call void @llvm.debugtrap()  unreachable
resumed:
  %result = call i32 @read(i32 {RESULT})  ret i32 %result
}}
define i32 @simt_opaque(i32 %value) alwaysinline {{ ret i32 %value }}
define i32 @simt_prefetch(ptr %at) alwaysinline {{ ret i32 0 }}

define ptr @start(ptr %words) presplitcoroutine {{
  %id = call token @llvm.coro.id(i32 16, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()  %memory = call ptr @malloc(i64 %size)
  %frame = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %state, label %leave [i8 0, label %run]
run:
  call void @simt_body(i64 0, ptr %words)
  %resume = call ptr @field(i32 {RESUME})  store i64 0, ptr %resume
  call void @free(ptr %frame)  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)  ret ptr %frame
}}
define void @ADVANCE(ptr %me, ptr %words) {{
  store ptr %me, ptr @current
  %at = call ptr @field(i32 {FRAME})  %resume = load i64, ptr %me
  %new = icmp eq i64 %resume, {START}
  br i1 %new, label %begin, label %continue
begin:
  %started = call ptr @start(ptr %words)  store ptr %started, ptr %at  br label %continue
continue:
  %frame = load ptr, ptr %at  call void @llvm.coro.resume(ptr %frame)  ret void
}}
"""
_FIELDS = {
    "thread_index": INDEX,
    "block_index": BLOCK,
    "block_count": BLOCKS,
    "block_threads": THREADS,
}


def _definitions(shared_arrays: Iterable[tuple[str, int, int]]) -> Iterator[str]:
    yield _RUNTIME
    for name, field in _FIELDS.items():
        yield f"""define i32 @simt_{name}() alwaysinline {{
          %r = call i32 @read(i32 {field})  ret i32 %r }}"""
    for code, (name, arity) in enumerate(_ARITIES.items()):
        given = ["i32 %a", "i32 %b"][:arity]
        padded = [*given, "i32 0", "i32 0"][:2]
        yield f"""define i32 @simt_{name}({", ".join(given)}) alwaysinline {{
          %r = call i32 @wait(i32 {code}, {", ".join(padded)})  ret i32 %r }}"""
    for symbol, offset, _ in shared_arrays:
        yield f"""define ptr @{symbol}() alwaysinline {{
          %at = call ptr @field(i32 {SHARED})  %base = load ptr, ptr %at
          %array = getelementptr i8, ptr %base, i32 {offset}  ret ptr %array }}"""


def compile_coroutine(call: Hashable, threads: int, shared_bytes: int) -> native.NativeKernel:
    """Return `advance` for the description of a call."""

    def build(symbol: str) -> bytes:
        from ..runtime.compiler.entry import Linker
        from ..runtime.compiler.ptx import LOAD_WORD

        machine = native.host_machine(level=0)
        linker = Linker(call, machine, takes_task=False)
        arrays = linker.shared_arrays(threads)
        needed = max((array.offset + array.nbytes for array in arrays), default=0)
        require_shared_memory(linker.name, needed, shared_bytes)
        text = "\n".join([*_definitions(arrays), LOAD_WORD])
        linker.complete(text.replace("ADVANCE", symbol), symbol)
        linker.rewrite(_LEAVE, "br label %leave")
        linker.spill_empty_values()  # LLVM aborts if a register holds one across a wait.
        linker.optimise(0)  # Only splits the coroutine at each wait.
        # Whether a kernel may raise shows only when it is optimised, as it is for a real GPU.
        if any(function.name == "simt_raise" for function in linker.module.functions):
            linker.complete("define void @simt_raise() { call void @llvm.trap() ret void }", symbol)
        linker.require_only(r"llvm\.|malloc$|free$", "a GPU")
        return machine.emit_object(linker.module)

    return native.load((Path(__file__).read_text(), call, threads, shared_bytes), build)
