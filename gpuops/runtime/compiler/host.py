"""Compile a kernel to an object file for this CPU."""

from typing import Any

from .entry import Linker

_C_MATH = "a?(sin|cos|tan)h?|atan2|exp2?|expm1|log(2|10|1p)?|pow|hypot|cbrt|erfc?|[lt]gamma|fabs"
_AVAILABLE = rf"llvm\.|({_C_MATH})f?$"
_PAUSES = {
    "x86_64": "call void @llvm.x86.sse2.pause()",
    "aarch64": "call void @llvm.aarch64.isb(i32 15)",
    "arm64": "call void @llvm.aarch64.isb(i32 15)",
}


def compile_for_host(call: Any, symbol: str, machine: Any) -> bytes:
    """Return an object file that defines `void symbol(i64 task, ptr words)`."""
    linker = Linker(call, machine, takes_task=True)
    pause = _PAUSES.get(machine.triple.partition("-")[0], "")
    definitions = f"""
        define i32 @simt_pause() alwaysinline {{ {pause} ret i32 0 }}
        define i32 @simt_prefetch(ptr %at) alwaysinline {{
          call void @llvm.prefetch.p0(ptr %at, i32 0, i32 3, i32 1)
          ret i32 0
        }}
        define i64 @simt_load_word(ptr %at) alwaysinline {{
          %word = load i64, ptr %at, align 1
          ret i64 %word
        }}
        declare void @simt_body(i64, ptr)
        define void @{symbol}(i64 %task, ptr noalias readonly %words) {{
          call void @simt_body(i64 %task, ptr %words)
          ret void
        }}"""
    linker.complete(definitions, symbol)
    linker.optimise(3)
    linker.require_only(_AVAILABLE, "a CPU")
    return bytes(machine.emit_object(linker.module))
